"""The one entrance for tables: text with any separator, or a workbook."""

import csv
import io
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from priorscope.errors import InputError
from priorscope.readers.tables.header import Row, best_header
from priorscope.readers.tables.table import Table
from priorscope.readers.tables.workbook import workbook_rows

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
