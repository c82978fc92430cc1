"""A whole table as one array, for tables of numbers that may have thousands of columns."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from priorscope.errors import InputError
from priorscope.numerics.arrays import Array
from priorscope.tables.cells import MISSING, cell_text, to_number
from priorscope.tables.content import Stored
from priorscope.tables.frames import as_list, as_matrix, as_numbers, columns_of, is_missing
from priorscope.tables.kinds import require_table
from priorscope.tables.read import is_workbook, read_table
from priorscope.tables.table import SPACES, Table
from priorscope.tables.text import Text, decoded

_WORDS = (
    {"true": 1.0, "false": 0.0}
    | {sign + word: float(sign + word) for sign in ("", "+", "-") for word in ("inf", "infinity")}
    | {"-nan": np.nan}
)
# BEAST's comments, MrBayes' identifier and blank lines.
_PREAMBLE = re.compile(r"(?:(?:#[^\r\n]*|\[ID: [^\r\n]*|[ \t]*)(?:\r\n?|\n))*+")
_FRACTION = re.compile(r"\s*[-+]?(\d*\.\d+([eE][-+]?\d+)?|\d+[eE][-+]?\d+)\s*")


class Labels(NamedTuple):
    """A column that does not hold numbers: its distinct entries, and the error that says so."""

    levels: Sequence[str]
    refusal: InputError


@dataclass(frozen=True, eq=False)
class Grid:
    """For a column in `labels`, `values` holds each entry's place among the levels, or NaN."""

    names: Sequence[str]
    values: Array
    labels: Mapping[str, Labels] = field(default_factory=dict)

    def only(self, places: Sequence[int]) -> "Grid":
        names = [self.names[i] for i in places]
        labels = {name: self.labels[name] for name in names if name in self.labels}
        is_all = len(places) == len(self.names)
        return Grid(names, self.values if is_all else self.values.take(places, axis=1), labels)

    def text(self, place: int, value: float) -> str:
        if np.isnan(value):
            return "NA"
        labels = self.labels.get(self.names[place])
        return labels.levels[int(value)] if labels else cell_text(float(value))


def grid_of(frame: Any) -> Grid:
    """A column of equally long lists becomes one column an element, numbered from 0."""
    with suppress(InputError):
        return Grid(*as_matrix(frame, "The table"))
    names, columns, labels = [], [], {}
    for name, column in columns_of(frame).items():
        argument = f"The table's column {name!r}"
        try:
            values = as_numbers(column, argument)
        except InputError as refusal:
            entries = as_list(column)
            if entries and isinstance(entries[0], list | np.ndarray):
                values = as_numbers(entries, argument)
            else:
                levels, values = _coded(None if is_missing(e) else e for e in entries)
                labels[name] = Labels(levels, refusal)
        places = (",".join(map(str, index)) for index in np.ndindex(values.shape[1:]))
        names += [f"{name}[{place}]" if place else name for place in places]
        columns.append(values.reshape(len(values), -1))
    return Grid(names, np.hstack(columns), labels)


def _coded(entries: Iterable[Any]) -> tuple[list[str], Array]:
    places: dict[Any, float] = defaultdict(count().__next__, {None: np.nan})
    codes = np.array([places[entry] for entry in entries], dtype=float)
    return [cell_text(level) for level in list(places)[1:]], codes


def read_grid(file: Stored) -> Grid:
    """From text or a workbook. Columns without a name are left out."""
    if is_workbook(file):
        return _cell_by_cell(read_table(file, []))
    require_table(file.start, file.name)
    body, skipped = _without_comments(decoded(file.content(), file.name))
    text = Text(body, file.name, [], skipped)
    return _at_once(text, skipped) or _cell_by_cell(text.table())


def _without_comments(text: str) -> tuple[str, int]:
    """The text between those at its start and its end, and how many lines came before it."""
    preamble = _PREAMBLE.match(text)
    assert preamble
    lines, start, end = preamble[0].splitlines(keepends=True), preamble.end(), len(text)
    # NumPy's `savetxt` writes the header as a comment.
    if lines and lines[-1].startswith("#") and re.match(r"\s*[-+.]?\d", text[start : start + 99]):
        start -= len(lines.pop().lstrip("# \t"))
    while (last := text.rfind("\n", start, end - 1)) > 0 and text[last + 1] in "#\r\n":
        end = last + 1
    return text[start:end], len(lines)


def _at_once(text: Text, skipped: int) -> Grid | None:
    """As samplers write tables, and ten times as fast. None if a cell needs a closer look."""
    if text.separator == ";":  # 1.234 may then be a thousand
        return None
    top = text.table(top_only=True)
    first = top.first_row
    # Counters, flags and labels repeat, so each distinct entry is read once.
    codes: dict[int, dict[str, int]] = {
        place: defaultdict(count().__next__)
        for place, cell in enumerate(first)
        if not _FRACTION.fullmatch(cell)
    }
    try:
        values = np.loadtxt(
            text.text.splitlines()[top.lines[0] - skipped - 1 :],
            delimiter=None if text.separator == SPACES else text.separator,
            comments=None,
            quotechar='"',
            converters={place: seen.__getitem__ for place, seen in codes.items()},
            ndmin=2,
        )
    except ValueError:
        return None
    names, labels = [*top.header, *[""] * (len(first) - len(top.header))], {}
    if values.shape[1] != len(names):
        return None
    for place, seen in codes.items():
        numbers = [_plain_number(cell) for cell in seen]
        if None in numbers:
            if any(_is_any_number(cell) for cell in seen):
                return None
            levels, recoded = _coded(None if cell.strip() in ("", "NA") else cell for cell in seen)
            row = int((values[:, place] == numbers.index(None)).argmax())
            cause = f"column {names[place]!r}: {levels[0][:40]!r} is not a number."
            refusal = InputError(f"Line {top.lines[0] + row} of {text.name}, {cause}")
            numbers, labels[names[place]] = recoded.tolist(), Labels(levels, refusal)
        values[:, place] = np.array(numbers)[values[:, place].astype(int)]
    return Grid(names, values, labels).only(_named(top))


def _plain_number(cell: str) -> float | None:
    with suppress(ValueError):
        return float(cell)
    word = cell.strip().casefold()
    return np.nan if word in MISSING else _WORDS.get(word)


def _is_any_number(cell: str) -> bool:
    return any(to_number(cell.strip(), mark) is not None for mark in ".,")


def _named(table: Table) -> list[int]:
    """The places of the columns that have names."""
    places = [place for place, name in enumerate(table.header) if name]
    if all(_is_any_number(table.header[place]) for place in places):
        raise InputError(f"{table.name} has no header. Its first row must name the quantities.")
    return places


def _cell_by_cell(table: Table) -> Grid:
    names, columns, labels = [table.header[place] for place in _named(table)], [], {}
    for name in names:
        try:
            columns.append(table.numbers(name, words=_WORDS))
        except InputError as refusal:
            levels, codes = _coded(table.labels(name))
            columns.append(codes)
            labels[name] = Labels(levels, refusal)
    if len(labels) < len(names) and not table.last_row_is_whole:
        raise InputError(
            f"The last row of {table.name}, line {table.lines[-1]}, is short. The file may be "
            "truncated, or still being written."
        )
    return Grid(names, np.column_stack(columns), labels)
