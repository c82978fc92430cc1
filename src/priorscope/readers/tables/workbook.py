"""The rows of a workbook's sheet."""

import io
import zipfile
from collections.abc import Iterator, Sequence
from typing import Any

from priorscope.errors import InputError, suggest
from priorscope.readers.tables.header import Row, best_header

MOST_UNPACKED_BYTES = 10**9


def workbook_rows(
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
    found = {title: best_header(rows, columns)[0] for title, rows in sheets.items()}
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
