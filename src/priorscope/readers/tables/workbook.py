"""The rows of a workbook's sheet."""

import io
import zipfile
from collections.abc import Iterator, Sequence
from typing import Any

from priorscope.errors import InputError, suggest
from priorscope.readers.limits import require_fits_in_memory, zip_entry_sizes
from priorscope.readers.tables.cells import MergedNumber, cell_text
from priorscope.readers.tables.header import HEADER_WITHIN, Row, best_header, header_score


def workbook_rows(
    content: bytes, name: str, columns: Sequence[str], sheet: str | None
) -> Iterator[Row]:
    from python_calamine import CalamineError, CalamineWorkbook

    # OpenDocument names itself in its first bytes, and calamine can't read its merged cells.
    merged = b"opendocument" not in content[:200]
    try:
        if content.startswith(b"PK"):
            require_fits_in_memory(
                name, sum(zip_entry_sizes(io.BytesIO(content))), "Save it as CSV."
            )
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        titles = [t for t in book.sheet_names if sheet is None or cell_text(t) == cell_text(sheet)]
        if sheet is not None and not titles:
            raise InputError(f"{name} has no sheet {sheet!r}. {suggest(sheet, book.sheet_names)}")
        sheets = {
            title: _sheet_rows(book.get_sheet_by_name(title, load_merged_cells=merged), columns)
            for title in titles
        }
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"Can't read {name} as a workbook: {error}.") from None
    found = {title: best_header(rows, columns)[0] for title, rows in sheets.items()}
    if len(full := [title for title in found if found[title] == len(columns)]) > 1:
        raise InputError(
            f"Several sheets of {name} fit: {', '.join(full)}. Choose one with --sheet."
        )
    return iter(sheets[max(found, key=lambda title: found[title])])


def _sheet_rows(sheet: Any, columns: Sequence[str]) -> list[Row]:
    # Only the used area, which may start a million rows down.
    rows, (first_row, first_column) = sheet.to_python(), sheet.start or (0, 0)
    header = max(
        range(len(rows[:HEADER_WITHIN])), key=lambda i: header_score(rows[i], columns), default=0
    )
    # Below the header, a label that is merged down a column belongs to each of its rows.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        block, column = rows[top - first_row : bottom - first_row + 1], left - first_column
        if top - first_row > header and block and 0 <= column < len(block[0]):
            label = block[0][column]
            for row in block[1:]:
                row[column] = label if isinstance(label, str) else MergedNumber(cell_text(label))
    return list(enumerate(rows, first_row + 1))
