"""The columns that the user names identify the header row, below any titles."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any
from unicodedata import normalize

from priorscope.readers.tables.cells import cell_text, is_filled

HEADER_WITHIN = 200
# A row's cells, after its line number. Workbook cells may already be numbers.
Row = tuple[int, Sequence[Any]]


def best_header(rows: Iterable[Row], columns: Sequence[str]) -> tuple[int, int]:
    scores = (header_score(cells, columns) for _, cells in islice(rows, HEADER_WITHIN))
    return max(scores, default=(0, 0))


def header_score(cells: Sequence[Any], columns: Sequence[str]) -> tuple[int, int]:
    """How many named columns a row holds, then how many cells it fills."""
    keys = [column_key(cell) for cell in cells if is_filled(cell)]
    return sum(column_key(column) in keys for column in columns), len(keys)


def column_key(cell: Any) -> str:
    """A name without what a typist can't see or need not match, such as the micro sign against mu."""
    return re.sub(r"[\s_]+", " ", normalize("NFKC", cell_text(cell))).casefold()
