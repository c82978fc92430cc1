"""The options that commands share, and how the text of an option's value is read."""

import io
import re
import runpy
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter, Token

from priorscope.analyses.result import Result
from priorscope.errors import InputError, suggest
from priorscope.report import files
from priorscope.report.wording import printable
from priorscope.tables.cells import to_number
from priorscope.tables.content import Stored
from priorscope.tables.read import read_table
from priorscope.tables.table import Table

# Text that may start with a minus sign.
Signed = Annotated[str | None, Parameter(allow_leading_hyphen=True)]
# Several values after one option.
Several = Annotated[list[str] | None, Parameter(consume_multiple=True)]


def _by_refit(_: Any, tokens: Sequence[Token]) -> list[dict[str, list[str]]]:
    """Each refit's own options. Only the order of the words says whose a prior is."""
    refits: list[dict[str, list[str]]] = []
    for token in tokens:
        if token.keyword == "--refit":
            refits += [{}] * (token.index == 0)
        elif not refits:
            raise InputError("Put each --refit-prior after the --refit that it belongs to.")
        refits[-1].setdefault("data" if token.keyword == "--refit" else "fitted", []).append(
            token.value
        )
    return refits


Refits = Annotated[list[str] | None, Parameter(consume_multiple=True, converter=_by_refit)]


@Parameter(name="*", group="Data file")
@dataclass(frozen=True)
class DataFile:
    data: Several = None
    "A table (text, xlsx or Parquet), or - for standard input."
    sheet: Signed = None
    "The sheet of a workbook."
    decimal: Literal["point", "comma"] | None = None
    "The decimal mark, for a file in which it is ambiguous."

    def table(self, columns: Sequence[str]) -> Table:
        if self.data is None:
            raise InputError(
                f"The column {columns[0]!r} needs a file: add --data FILE, or --data - for standard input."
            )
        if self.data[1:]:
            raise InputError("--data takes one file for this model.")
        decimal = {"point": ".", "comma": ",", None: None}[self.decimal]
        return read_table(self._stored, columns, decimal, self.sheet)

    @cached_property
    def _stored(self) -> Stored:
        """One for all, since each arm of a difference reads the file."""
        assert self.data
        return Stored(self.data[0])

    def column_in_place_of_number(self, text: str) -> str:
        """Text where a number could be. Without a file, it is more likely a mistyped number."""
        if self.data is None:
            raise InputError(
                f"{text!r} is not a number. Use a point for decimals; if it names a column, "
                "give the file with --data."
            )
        return text

    def lists(self, texts: Sequence[str]) -> dict[str, Any]:
        """By each text, the numbers that it lists or the column that it names."""
        found: dict[str, Any] = {text: listed_numbers(text) for text in texts}
        if columns := [self.column_in_place_of_number(t) for t in texts if found[t] is None]:
            table = self.table(columns)
            found |= {column: table.numbers(column) for column in columns}
        return found


@Parameter(name="*", group="Output")
@dataclass(frozen=True)
class Output:
    format: Literal["text", "json", "csv"] = "text"
    "How to print the result."
    plot: Path | None = None
    "Also save a plot here: .png, .svg or .pdf."

    def show(self, result: Result) -> None:
        if self.plot:
            files.save_plot(result, self.plot)
        if self.format == "json":
            files.write_json(result, sys.stdout)
        elif self.format == "csv":
            if isinstance(sys.stdout, io.TextIOWrapper):  # a code page would garble the labels
                sys.stdout.reconfigure(encoding="utf-8")
            files.write_csv(result, sys.stdout)
            for note in result.notes:
                print(f"Note: {printable(note)}", file=sys.stderr)
        else:
            print(result)


NO_FILE, TEXT = DataFile(), Output()


def dashed(name: str) -> str:
    return "--" + name.replace("_", "-")


def typed_number(text: str) -> float | None:
    """The number that an option's value spells. Commas are ambiguous, so it has none."""
    if text.casefold().lstrip("+-") in ("nan", "inf"):
        return float(text)
    return None if "," in text else to_number(text.strip(), ".")


def number(text: str, name: str) -> float:
    if (value := typed_number(text)) is None:
        raise InputError(f"{dashed(name)} must be a number; got {text!r}.")
    return value


def listed_numbers(text: str) -> list[float] | None:
    """The numbers in "1 2 3"; None for other text, such as a column's name."""
    values = [typed_number(part) for part in text.split()]
    numbers = [value for value in values if value is not None]
    return numbers if len(numbers) == len(values) else None


def interval(text: str) -> tuple[float | None, float | None]:
    """LOW:HIGH, where either may be left out."""
    parts = [part.strip() for part in text.split(":")]
    if len(parts) != 2 or any(part and typed_number(part) is None for part in parts):
        raise InputError(f"Can't read the range {text!r}. Write it as LOW:HIGH, such as 0:1.")
    return typed_number(parts[0]), typed_number(parts[1])


def null_value(text: str | None) -> Any:
    """A number, or LOW:HIGH, or within a fit NAME=VALUE."""
    if text is None:
        return None
    if "=" in text:
        entries = named(re.split(r",(?![^\[]*\])", text), "=", "b=0")
        return {name: number(value, "null") for name, value in entries.items()}
    value = typed_number(text)
    return interval(text) if value is None else value


def named(entries: Sequence[str], sign: str, example: str) -> dict[str, str]:
    """Entries such as "b ~ normal(0, 1)", by name."""
    found: dict[str, str] = {}
    for entry in entries:
        name, _, value = (part.strip() for part in entry.partition(sign))
        if not (name and value):
            raise InputError(f"Can't read {entry!r}. Write it as in {example!r}.")
        if name in found:
            raise InputError(f"{name} is given twice.")
        found[name] = value
    return found


def priors_by_name(entries: Sequence[str]) -> dict[str, str]:
    return named(entries, "~", "b ~ normal(0, 1)")


def load_object(reference: str) -> Any:
    """What FILE.py:NAME stands for, once that file has run."""
    path, _, name = reference.rpartition(":")
    if not path.endswith(".py"):
        raise InputError(f"Name the function as FILE.py:FUNCTION; got {reference!r}.")
    try:
        names = runpy.run_path(path)
    except Exception as error:
        raise InputError(f"Can't run {path}: {error!r}.") from None
    if name not in names:
        known = [key for key in names if not key.startswith("_")]
        raise InputError(f"{path} does not define {name!r}. {suggest(name, known)}")
    return names[name]


def predictor_columns(
    table: Table, chosen: Sequence[str] | None, taken: Sequence[str]
) -> dict[str, Any]:
    """The chosen columns, or else all but those taken."""
    headings = [table.heading(column) for column in taken]
    names = chosen or [name for name in table.header if name and name not in headings]
    try:
        return {name: table.numbers(name, yes_no=True) for name in names}
    except InputError as error:
        raise InputError(f"{error} Choose numeric columns with --predictors.") from None
