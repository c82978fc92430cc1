"""A result as sentences and tables, and those as terminal text or HTML."""

import html
import textwrap
from collections.abc import Iterable, Sequence
from functools import singledispatch
from typing import NamedTuple

from priorscope.analyses.result import Result
from priorscope.report.wording import printable

MOST_ROWS = 40
_WIDTH = 100


class Table(NamedTuple):
    """Cells are text. The first column names the rows."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]


Block = str | Table


@singledispatch
def describe(result: Result) -> Iterable[Block]:
    """The result's paragraphs and tables, with its conclusion first."""
    raise NotImplementedError(type(result))


def blocks(result: Result) -> list[Block]:
    return [*describe(result), *(f"Note: {note}" for note in result.notes)]


def rows_left_out(count: int, shown: int = MOST_ROWS) -> list[str]:
    if count <= shown:
        return []
    return [f"{count - shown:,} more rows are in to_frame(), or with --format csv."]


def as_text(result: Result) -> str:
    return "\n\n".join(
        _table_text(block)
        if isinstance(block, Table)
        else textwrap.fill(printable(block), _WIDTH, break_on_hyphens=False, break_long_words=False)
        for block in blocks(result)
    )


def as_html(result: Result) -> str:
    return "\n".join(map(block_html, blocks(result)))


def block_html(block: Block) -> str:
    if isinstance(block, str):
        return f"<p>{html.escape(printable(block))}</p>"

    header = [html.escape(printable(cell)) for cell in block.header]
    # The label lets a narrow screen stack each row's cells.
    rows = (
        "".join(
            f'<td data-label="{label}">{html.escape(printable(cell))}</td>'
            for label, cell in zip(header, row, strict=True)
        )
        for row in block.rows
    )
    head = "".join(f'<th scope="col">{cell}</th>' for cell in header)
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def _table_text(table: Table) -> str:
    from rich.cells import cell_len

    rows = [[printable(cell) for cell in row] for row in (table.header, *table.rows)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    lines = []
    for row in rows:
        pads = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        rest = (pad + cell for pad, cell in zip(pads[1:], row[1:], strict=True))
        lines.append("  ".join([row[0] + pads[0], *rest]).rstrip())
    return "\n".join(lines)
