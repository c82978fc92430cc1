"""The one entrance for tables in files: text with any separator, a workbook or Parquet."""

import io
import zipfile
from collections.abc import Iterator, Sequence
from typing import Any

from priorscope.errors import InputError, suggest
from priorscope.tables.cells import MergedNumber, cell_text
from priorscope.tables.content import Stored
from priorscope.tables.frames import as_list, is_missing
from priorscope.tables.kinds import require_table, zip_kind
from priorscope.tables.limits import require_fits_in_memory, zip_entry_sizes
from priorscope.tables.parquet import is_parquet, read_parquet
from priorscope.tables.table import HEADER_WITHIN, Row, Table, best_header, header_score
from priorscope.tables.text import Text, decoded


def read_table(
    file: Stored, columns: Sequence[str], decimal: str | None = None, sheet: str | None = None
) -> Table:
    name = file.name
    if is_workbook(file):
        return Table(
            name, workbook_rows(file.content(), name, columns, sheet), columns, decimal, ""
        )
    if is_parquet(file):
        return Table(name, _frame_rows(read_parquet(file)), columns, decimal, "")
    require_table(file.start, name)
    return Text(decoded(file.content(), name), name, columns).table(decimal)


def is_workbook(file: Stored) -> bool:
    if not file.start.startswith(b"PK\x03\x04"):
        return file.start.startswith(b"\xd0\xcf\x11\xe0")
    if zip_kind(io.BytesIO(file.content()), file.name) == "zarr":
        raise InputError(
            f"{file.name} is a zipped Zarr store, which is read only as a fit, by its own path."
        )
    return True


def _frame_rows(frame: Any) -> Iterator[Row]:
    """Numbered as in a CSV file, with the header on line 1."""
    if named := [name for name in frame.index.names if name and name not in frame.columns]:
        frame = frame.reset_index(named)
    columns = ([_cell(entry) for entry in as_list(frame[name])] for name in frame.columns)
    return enumerate([list(map(str, frame.columns)), *zip(*columns, strict=True)], 1)


def _cell(entry: Any) -> Any:
    return "" if is_missing(entry) else entry if isinstance(entry, int | float) else str(entry)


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
