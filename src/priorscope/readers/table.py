"""A table as people save it. The columns that the user names identify its header row."""

import csv
import io
import re
import sys
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from priorscope.errors import InputError, suggest
from priorscope.numerics.arrays import Array
from priorscope.readers.cells import MISSING, YES_NO, proven_decimal_marks, to_number
from priorscope.readers.totals import summary_rows

_SEPARATORS = (";", "\t", ",", "|")
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_HEADER_WITHIN = 200
MOST_UNPACKED_BYTES = 10**9
_PLAIN = re.compile(r"[-+.0-9eE]*")

# A row's cells, after its line number. Workbook cells may already be numbers.
Row = tuple[int, Sequence[Any]]


def read_table(
    source: str | Path, columns: Sequence[str], decimal: str | None = None, sheet: str | None = None
) -> "Table":
    """Read CSV, TSV or a workbook from a path, or from standard input if `source` is "-"."""
    name = "standard input" if str(source) == "-" else str(source)
    try:
        content = sys.stdin.buffer.read() if str(source) == "-" else Path(source).read_bytes()
    except OSError as error:
        raise InputError(f"Can't read {name}: {error.strerror}.") from None
    if content.startswith(_WORKBOOK_SIGNATURES):
        return Table(name, _workbook_rows(content, name, columns, sheet), columns, decimal, "")
    text = _decoded(content, name)
    # The separator is the one that sets the named columns apart in the header.
    scores = {mark: _best_header(_text_rows(text, mark, name), columns) for mark in _SEPARATORS}
    separator = max(scores, key=lambda mark: scores[mark])
    single = scores[separator][1] == 1
    return Table(
        name,
        _text_rows(text, separator, name, strict=True),
        columns,
        decimal,
        "" if single else separator,
    )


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
        top = list(islice(rows, _HEADER_WITHIN))
        place = self._find_header(top, columns)
        self.header = [_text(cell) for cell in top[place][1]]
        self._places: dict[str, list[int]] = {}
        for i, cell in enumerate(self.header):
            self._places.setdefault(cell, []).append(i)
        self.lines: list[int] = []
        self._rows: list[Sequence[Any]] = []
        self._empty_rows = blanks = 0
        width, keys = len(self.header), [_key(cell) for cell in self.header]
        for line, cells in chain(top[place + 1 :], rows):
            if not any(map(_is_filled, cells)):
                blanks += 1
                continue
            self._empty_rows, blanks = self._empty_rows + blanks * bool(self._rows), 0
            if len(cells) > width and any(map(_is_filled, cells[width:])):
                raise InputError(
                    f"Line {line} of {name} has {len(cells)} cells, but the header has {width}. "
                    "If numbers have decimal commas, quote them or separate cells by semicolons."
                )
            if str(cells[0]).strip() == self.header[0] and list(map(_key, cells)) == keys:
                raise InputError(
                    f"Line {line} of {name} repeats the header. Give one table a file."
                )
            self.lines.append(line)
            self._rows.append(cells)
        self._summaries = [
            self._drop(row) for row in reversed(summary_rows(self._rows, self.lines, name))
        ]
        if not self._rows:
            raise InputError(f"{name} has a header but no rows.")

    def _drop(self, row: int) -> int:
        del self._rows[row]
        return self.lines.pop(row)

    def _find_header(self, top: list[Row], columns: Sequence[str]) -> int:
        if not any(_is_filled(cell) for _, cells in top for cell in cells):
            raise InputError(f"{self.name} is empty.")
        scores = [_header_score(cells, columns) for _, cells in top]
        named, filled = max(scores)
        # R leaves the corner above its row names empty.
        least = (named, filled - 1) if not columns and filled > 2 else (named, filled)
        best = next(row for row, score in zip(top, scores, strict=True) if score >= least)
        header = [_text(cell) for cell in best[1]]
        for column in columns:
            if _key(column) not in map(_key, header):
                known = [cell for cell in header if cell]
                raise InputError(f"{self.name} has no column {column!r}. {suggest(column, known)}")
        return top.index(best)

    @property
    def last_row_is_whole(self) -> bool:
        return len(self._rows[-1]) >= len(self._rows[0])

    def notes(self) -> list[str]:
        notes = [
            f"Skipped line {line}, which summarises the others." for line in self._summaries[::-1]
        ]
        # In a file of one column, a missing cell is an empty row.
        if len(self.header) == 1 and self._empty_rows:
            notes.append(f"Skipped {self._empty_rows} empty row(s), which may be missing values.")
        return notes

    def heading(self, column: str) -> str:
        """The column's name as the file spells it."""
        return self.header[self._place(column)]

    def cells(self, column: str) -> list[Any]:
        place = self._place(column)
        return [row[place] if place < len(row) else "" for row in self._rows]

    def _place(self, column: str) -> int:
        places = self._places.get(column.strip())
        places = places or [i for i, cell in enumerate(self.header) if _key(cell) == _key(column)]
        if len(places) > 1:
            raise InputError(f"{self.name} has {len(places)} columns named {column!r}. Rename one.")
        return places[0]

    def labels(self, column: str) -> list[str | None]:
        """A column as text, with None for an empty cell or NA."""
        texts = (" ".join(_text(cell).split()) for cell in self.cells(column))
        return [None if text in ("", "NA", "#N/A") else text for text in texts]

    def numbers(self, column: str, yes_no: bool = False) -> Array:
        """A column as floats, with NaN for a missing cell."""
        cells = self.cells(column)
        if self._separator == "," and self._decimal != "," and _PLAIN.fullmatch("".join(cells)):
            with suppress(ValueError):
                return np.array(cells, dtype=float)
        texts = {cell for cell in cells if not isinstance(cell, int | float)}
        decimal = self._decimal or self._decimal_mark(column, cells, texts)
        meanings = {}
        for cell in texts:
            text = _text(cell).casefold()
            if text in MISSING:
                meanings[cell] = np.nan
            elif yes_no and text in YES_NO:
                meanings[cell] = YES_NO[text]
            elif (value := to_number(text, decimal)) is not None:
                meanings[cell] = value
        if len(meanings) < len(texts):
            bad = next(cell for cell in cells if cell in texts and cell not in meanings)
            wanted = "1 or 0, yes or no, or true or false" if yes_no else "a number"
            raise self._error(column, cells, bad, f"is not {wanted}")
        return np.array([meanings.get(cell, cell) for cell in cells], dtype=float)

    def _decimal_mark(self, column: str, cells: list[Any], texts: set[Any]) -> str:
        marked = [cell for cell in texts if "," in str(cell) or "." in str(cell)]
        proven = proven_decimal_marks(map(_text, marked))
        if len(proven) == 2:
            bad = next(c for c in cells if c in texts and proven_decimal_marks([_text(c)]) == {","})
            raise self._error(
                column, cells, bad, "has a decimal comma, but other cells have points"
            )
        unclear = [cell for cell in marked if to_number(_text(cell), ".") is not None]
        if proven or not unclear:
            return proven.pop() if proven else "."
        # What is left looks like 1,234 or 1.234: a decimal, or a thousand?
        commas = any("," in cell for cell in unclear)
        if not commas and self._separator == ",":
            return "."
        proven = proven_decimal_marks({_text(c) for row in self._rows[:5000] for c in row})
        if len(proven) == 1 and self._separator != ",":
            return proven.pop()
        # 1.200 beside 950 is more likely a thousand than a decimal.
        hundreds = any(re.fullmatch("[1-9][0-9]{2}", _text(cell)) for cell in texts)
        if not (commas or proven or hundreds) and self._separator != ";":
            return "."
        bad = next(cell for cell in cells if cell in set(unclear))
        problem = (
            "could be a decimal or a number of thousands. Say which mark is decimal: --decimal"
        )
        raise self._error(column, cells, bad, f"{problem} point, or --decimal comma")

    def _error(self, column: str, cells: list[Any], cell: Any, problem: str) -> InputError:
        line = self.lines[cells.index(cell)]
        return InputError(
            f"Line {line} of {self.name}, column {column!r}: {_text(cell)[:40]!r} {problem}."
        )


def _decoded(content: bytes, name: str) -> str:
    from charset_normalizer import from_bytes

    match = from_bytes(content, cp_isolation=_ENCODINGS, threshold=1.0).best()
    if match is None or "\0" in (text := str(match)):
        raise InputError(f"{name} is not a table of text or a workbook. Save it as CSV in UTF-8.")
    return text


def _text_rows(text: str, separator: str, name: str, strict: bool = False) -> Iterator[Row]:
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=strict
    )
    try:
        for cells in reader:
            yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"Can't read line {reader.line_num} of {name}: {error}.") from None


def _workbook_rows(
    content: bytes, name: str, columns: Sequence[str], sheet: str | None
) -> Iterator[Row]:
    from python_calamine import CalamineError, CalamineWorkbook

    # OpenDocument names itself in its first bytes, and calamine can't read its merged cells.
    merged = b"opendocument" not in content[:200]
    try:
        if content.startswith(b"PK") and _unpacked_size(content) > MOST_UNPACKED_BYTES:
            raise InputError(
                f"{name} unpacks to more than the limit of {MOST_UNPACKED_BYTES:,} bytes. Save it as CSV."
            )
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"{name} has no sheet {sheet!r}. {suggest(sheet, book.sheet_names)}")
        sheets = {
            title: _sheet_rows(book.get_sheet_by_name(title, load_merged_cells=merged))
            for title in ([sheet] if sheet else book.sheet_names)
        }
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"Can't read {name} as a workbook: {error}.") from None
    found = {title: _best_header(rows, columns)[0] for title, rows in sheets.items()}
    if len(full := [title for title in found if found[title] == len(columns)]) > 1:
        raise InputError(
            f"Several sheets of {name} fit: {', '.join(full)}. Choose one with --sheet."
        )
    return iter(sheets[max(found, key=lambda title: found[title])])


def _unpacked_size(content: bytes) -> int:
    return sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(content)).infolist())


def _sheet_rows(sheet: Any) -> list[Row]:
    rows = sheet.to_python(skip_empty_area=False)
    # A label that is merged down a column belongs to each of its rows.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row) and isinstance(rows[top][left], str):
                row[left] = rows[top][left]
    return list(enumerate(rows, 1))


def _best_header(rows: Iterable[Row], columns: Sequence[str]) -> tuple[int, int]:
    scores = (_header_score(cells, columns) for _, cells in islice(rows, _HEADER_WITHIN))
    return max(scores, default=(0, 0))


def _header_score(cells: Sequence[Any], columns: Sequence[str]) -> tuple[int, int]:
    """How many named columns a row holds, then how many cells it fills."""
    keys = [_key(cell) for cell in cells if _is_filled(cell)]
    return sum(_key(column) in keys for column in columns), len(keys)


def _text(cell: Any) -> str:
    whole = isinstance(cell, float) and cell.is_integer()
    return str(int(cell) if whole else cell).strip()


def _is_filled(cell: Any) -> bool:
    return not isinstance(cell, str) or bool(cell.strip())


def _key(cell: Any) -> str:
    return re.sub(r"[\s_]+", " ", _text(cell)).casefold()
