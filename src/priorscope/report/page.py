"""A result as sentences and tables, and those as terminal text or HTML."""

import html
import itertools
import sys
import textwrap
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import singledispatch
from typing import NamedTuple

import numpy as np

from priorscope.analyses.result import Result
from priorscope.numerics.arrays import Array
from priorscope.report.wording import printable

MOST_ROWS = 40
MOST_QUANTITIES = 15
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
        else textwrap.fill(
            _for_terminal(block), _WIDTH, break_on_hyphens=False, break_long_words=False
        )
        for block in blocks(result)
    )


def _for_terminal(text: str) -> str:
    """Names such as σ are spelled out where `print` would fail, as on a Windows code page."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return printable(text).encode(encoding, "backslashreplace").decode(encoding)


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
    from rich import box, console
    from rich import table as rich_table
    from rich.text import Text

    rule = box.Box("    \n    \n -  \n    \n    \n    \n    \n    \n", ascii=True)
    layout = rich_table.Table(box=rule, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    # Text objects, so that nothing in a user's names is read as markup.
    for i, title in enumerate(table.header):
        layout.add_column(Text(_for_terminal(title)), justify="right" if i else "left")
    for row in table.rows:
        layout.add_row(*(Text(_for_terminal(cell)) for cell in row))
    lines = console.Console(width=10**6).render_lines(layout, pad=False)
    return "\n".join("".join(part.text for part in line).rstrip() for line in lines)


def worst_first(values: Array, most: int) -> Array:
    """The rows of the largest values. Withheld ones come last."""
    return np.argsort(-np.nan_to_num(values, nan=-1), kind="stable")[:most]


def most_telling(
    values: Array, names: Sequence[str], most: int, *featured: Collection[str]
) -> Array:
    """As `worst_first`, but no long vector crowds out the rest.

    A third of the rows are the worst of all. Then come the `featured` quantities or variables, up to
    a third for each kind, and then the variables take turns with their worst elements.
    """
    order = worst_first(values, len(names))
    if len(names) <= most:
        return order
    ranked = [names[row] for row in order]
    variables = [name.partition("[")[0] for name in ranked]
    counts: defaultdict[str, Iterator[int]] = defaultdict(itertools.count)
    by_turn = np.argsort([next(counts[variable]) for variable in variables], kind="stable").tolist()
    places = list(range(most // 3))
    for kind in featured:
        places += [i for i in by_turn if ranked[i] in kind or variables[i] in kind][: most // 3]
    return order[sorted(list(dict.fromkeys(places + by_turn[:most]))[:most])]
