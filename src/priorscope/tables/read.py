"""The one entrance for tables in files: text with any separator, or a workbook."""

import csv
import io
import sys
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from priorscope.errors import InputError, suggest
from priorscope.tables.cells import MergedNumber, cell_text
from priorscope.tables.limits import require_fits_in_memory, zip_entry_sizes
from priorscope.tables.table import HEADER_WITHIN, Row, Table, best_header, header_score

_SEPARATORS = (";", "\t", ",", "|")
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(
    source: str | Path, columns: Sequence[str], decimal: str | None = None, sheet: str | None = None
) -> Table:
    """Read CSV, TSV or a workbook from a path, or from standard input if `source` is "-"."""
    name = "standard input" if str(source) == "-" else str(source)
    try:
        content = sys.stdin.buffer.read() if str(source) == "-" else Path(source).read_bytes()
    except OSError as error:
        raise InputError(f"Can't read {name}: {error.strerror}.") from None
    if content.startswith(_WORKBOOK_SIGNATURES):
        return Table(name, workbook_rows(content, name, columns, sheet), columns, decimal, "")
    text = _decoded(content, name)
    # The separator is the one that sets the named columns apart. `csv.Sniffer` looks at all
    # rows alike, so titles and decimal commas mislead it.
    scores = {mark: best_header(_text_rows(text, mark, name), columns) for mark in _SEPARATORS}
    separator = max(scores, key=lambda mark: scores[mark])
    single = scores[separator][1] == 1
    return Table(
        name,
        _text_rows(text, separator, name, strict=True),
        columns,
        decimal,
        "" if single else separator,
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
