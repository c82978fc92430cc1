"""A table's rows below its header, and its columns as numbers or labels."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain, islice
from typing import Any
from unicodedata import normalize

import numpy as np

from priorscope.errors import InputError, suggest
from priorscope.notes import Note
from priorscope.numerics.arrays import Array
from priorscope.tables.cells import (
    MISSING,
    YES_NO,
    MergedNumber,
    cell_text,
    is_filled,
    proven_decimal_marks,
    to_number,
)

_PLAIN = re.compile(r"[-+.0-9eE]*")
HEADER_WITHIN = 200
# As a separator, this stands for any run of spaces and tabs.
SPACES = " "
# A row's cells, after its line number. Workbook cells may already be numbers.
Row = tuple[int, Sequence[Any]]
_LABEL = re.compile(r"\s*(grand |sub-?)?(totals?|sum|mean|average)\b", re.IGNORECASE)
_PLAINLY_A_TOTAL = re.compile(r"\s*(grand |sub-?)?totals?\s*:?\s*", re.IGNORECASE)


class Table:
    def __init__(
        self,
        name: str,
        rows: Iterator[Row],
        columns: Sequence[str],
        decimal: str | None,
        separator: str,
    ) -> None:
        self.name, self._decimal, self._separator = name, decimal, separator
        top = list(islice(rows, HEADER_WITHIN))
        place = self._find_header(top, columns)
        self.header = [cell_text(cell) for cell in top[place][1]]
        self._places: dict[str, list[int]] = {}
        for i, cell in enumerate(self.header):
            self._places.setdefault(cell, []).append(i)
        self.lines: list[int] = []
        self._rows: list[Sequence[Any]] = []
        self._empty_rows = 0
        self._add_rows(chain(top[place + 1 :], rows))
        self._summaries = [
            self._drop(row) for row in reversed(summary_rows(self._rows, self.lines, name))
        ]
        if not self._rows:
            raise InputError(f"{name} has a header but no rows.")

    def _add_rows(self, rows: Iterable[Row]) -> None:
        name, blanks = self.name, 0
        width, keys = len(self.header), [column_key(cell) for cell in self.header]
        for line, cells in rows:
            if not any(map(is_filled, cells)):
                blanks += 1
                continue
            self._empty_rows, blanks = self._empty_rows + blanks * bool(self._rows), 0
            # Spaces leave no trace of an empty cell, so the cells after it would be misplaced.
            if self._separator == SPACES and len(cells) != width:
                raise InputError(
                    f"Line {line} of {name} has {len(cells)} cells, but the header has {width}. "
                    "Where spaces separate cells, put text that holds spaces in double quotes, and "
                    "write NA for a missing value."
                )
            if len(cells) > width and any(map(is_filled, cells[width:])):
                raise InputError(
                    f"Line {line} of {name} has {len(cells)} cells, but the header has {width}. "
                    "If numbers have decimal commas, quote them or separate cells by semicolons."
                )
            if cell_text(cells[0]) == self.header[0] and list(map(column_key, cells)) == keys:
                raise InputError(
                    f"Line {line} of {name} repeats the header. Give one table a file."
                )
            self.lines.append(line)
            self._rows.append(cells)

    def _drop(self, row: int) -> int:
        del self._rows[row]
        return self.lines.pop(row)

    def _find_header(self, top: list[Row], columns: Sequence[str]) -> int:
        if not any(is_filled(cell) for _, cells in top for cell in cells):
            raise InputError(f"{self.name} is empty.")
        scores = [header_score(cells, columns) for _, cells in top]
        named, filled = max(scores)
        # R leaves the corner above its row names empty.
        least = (named, filled - 1) if not columns and filled > 2 else (named, filled)
        best = next(row for row, score in zip(top, scores, strict=True) if score >= least)
        header = [cell_text(cell) for cell in best[1]]
        for column in columns:
            if column_key(column) not in map(column_key, header):
                known = [cell for cell in header if cell]
                raise InputError(f"{self.name} has no column {column!r}. {suggest(column, known)}")
        return top.index(best)

    @property
    def first_row(self) -> Sequence[Any]:
        return self._rows[0]

    @property
    def last_row_is_whole(self) -> bool:
        return len(self._rows[-1]) >= len(self._rows[0])

    def notes(self) -> list[Note]:
        notes = [Note("summary_line_skipped", line=line) for line in self._summaries[::-1]]
        # In a file of one column, a missing cell is an empty row.
        if len(self.header) == 1 and self._empty_rows:
            notes.append(Note("empty_rows_skipped", count=self._empty_rows))
        return notes

    def heading(self, column: str) -> str:
        """The column's name as the file spells it."""
        return self.header[self._place(column)]

    def cells(self, column: str) -> list[Any]:
        place = self._place(column)
        return [row[place] if place < len(row) else "" for row in self._rows]

    def _place(self, column: str) -> int:
        places = self._places.get(cell_text(column))
        places = places or [
            i for i, cell in enumerate(self.header) if column_key(cell) == column_key(column)
        ]
        if len(places) > 1:
            raise InputError(f"{self.name} has {len(places)} columns named {column!r}. Rename one.")
        return places[0]

    def labels(self, column: str) -> list[str | None]:
        """A column as text, with None for an empty cell or NA."""

        @lru_cache(maxsize=None, typed=True)
        def label(cell: Any) -> str | None:
            text = " ".join(cell_text(cell).split())
            return None if text in ("", "NA", "#N/A") else text

        return list(map(label, self.cells(column)))

    def numbers(
        self, column: str, yes_no: bool = False, words: Mapping[str, float] | None = None
    ) -> Array:
        """A column as floats, with NaN for a missing cell. `words` stand for numbers."""
        words = YES_NO if yes_no else words or {}
        cells = ["" if type(cell) is MergedNumber else cell for cell in self.cells(column)]
        if self._separator == "," and self._decimal != "," and _PLAIN.fullmatch("".join(cells)):
            with suppress(ValueError):
                return np.array(cells, dtype=float)
        texts = {cell for cell in cells if not isinstance(cell, int | float)}
        decimal = self._decimal or self._decimal_mark(column, cells, texts)
        meanings = {}
        for cell in texts:
            text = cell_text(cell).casefold()
            if text in MISSING:
                meanings[cell] = np.nan
            elif text in words:
                meanings[cell] = words[text]
            elif (value := to_number(text, decimal)) is not None:
                meanings[cell] = value
        if len(meanings) < len(texts):
            bad = next(cell for cell in cells if cell in texts and cell not in meanings)
            wanted = "1 or 0, yes or no, or true or false" if yes_no else "a number"
            raise self._error(column, cells, bad, f"is not {wanted}")
        return np.array([meanings.get(cell, cell) for cell in cells], dtype=float)

    def _decimal_mark(self, column: str, cells: list[Any], texts: set[Any]) -> str:
        marked = [cell for cell in texts if "," in str(cell) or "." in str(cell)]
        proven = proven_decimal_marks(map(cell_text, marked))
        if len(proven) == 2:
            bad = next(
                c for c in cells if c in texts and proven_decimal_marks([cell_text(c)]) == {","}
            )
            raise self._error(
                column, cells, bad, "has a decimal comma, but other cells have points"
            )
        unclear = [cell for cell in marked if to_number(cell_text(cell), ".") is not None]
        if proven or not unclear:
            return proven.pop() if proven else "."
        # What is left looks like 1,234 or 1.234: a decimal, or a thousand?
        commas = any("," in cell for cell in unclear)
        if not commas and self._separator == ",":
            return "."
        proven = proven_decimal_marks({cell_text(c) for row in self._rows[:5000] for c in row})
        if len(proven) == 1 and self._separator != ",":
            return proven.pop()
        # 1.200 beside 950 is more likely a thousand than a decimal.
        hundreds = any(re.fullmatch("[1-9][0-9]{2}", cell_text(cell)) for cell in texts)
        if not (commas or proven or hundreds) and self._separator != ";":
            return "."
        bad = next(cell for cell in cells if cell in set(unclear))
        problem = (
            "could be a decimal or a number of thousands. Say which mark is decimal: --decimal point, "
            "or --decimal comma. Or save it with commas between cells, and decimal points"
        )
        raise self._error(column, cells, bad, problem)

    def _error(self, column: str, cells: list[Any], cell: Any, problem: str) -> InputError:
        line = self.lines[cells.index(cell)]
        return InputError(
            f"Line {line} of {self.name}, column {column!r}: {cell_text(cell)[:40]!r} {problem}."
        )


def best_header(rows: Iterable[Row], columns: Sequence[str]) -> tuple[int, int]:
    scores = (header_score(cells, columns) for _, cells in islice(rows, HEADER_WITHIN))
    return max(scores, default=(0, 0))


def header_score(cells: Sequence[Any], columns: Sequence[str]) -> tuple[int, int]:
    """How many named columns a row holds, then how many cells it fills."""
    filled = list(filter(is_filled, cells))
    keys = set(map(column_key, filled)) if columns else ()
    return sum(column_key(column) in keys for column in columns), len(filled)


def column_key(cell: Any) -> str:
    """A name without what a typist can't see or need not match, such as the micro sign against mu."""
    return re.sub(r"[\s_]+", " ", normalize("NFKC", cell_text(cell))).casefold()


def summary_rows(rows: Sequence[Sequence[Any]], lines: Sequence[int], name: str) -> list[int]:
    """The label only raises the suspicion, since "Average" may be a group. The numbers decide."""
    labels = {i: label for i, row in enumerate(rows) if _LABEL.match(label := _first(row))}
    if not labels or len(labels) == len(rows):
        return []
    used = Counter(labels.values())
    suspects = {i for i, label in labels.items() if used[label] == 1 and len(used) < 10}
    others, found = [row for i, row in enumerate(rows) if i not in suspects], []
    for i, label in labels.items():
        if i in suspects and _summarises(rows[i], others, label):
            found.append(i)
        elif _PLAINLY_A_TOTAL.fullmatch(label):
            raise InputError(
                f"Line {lines[i]} of {name} is labelled {label.strip()!r}, but does not add up the "
                "other rows. Remove it, or rename it if it is data."
            )
    return found


def _first(row: Sequence[Any]) -> str:
    return row[0] if isinstance(row[0], str) and row[0] else str(next(filter(None, row), ""))


def _summarises(row: Sequence[Any], others: Sequence[Sequence[Any]], label: str) -> bool:
    combine = np.mean if re.search("mean|average", label, re.IGNORECASE) else np.sum
    for mark in ".,":
        for column, cell in enumerate(row):
            if (value := to_number(str(cell).strip(), mark)) is not None:
                cells = (to_number(str(r[column]).strip(), mark) for r in others if column < len(r))
                numbers = [number for number in cells if number is not None]
                if numbers and np.isclose(combine(numbers), value, rtol=5e-3, atol=0):
                    return True
    return False
