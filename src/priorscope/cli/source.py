"""From the options given to a model, by way of the inputs that its class declares."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any

import numpy as np

import priorscope.api  # noqa: F401  (its models register their names as they load)
from priorscope.cli import options
from priorscope.cli.options import NO_FILE, DataFile, dashed
from priorscope.errors import InputError, suggest
from priorscope.models.inputs import COMMANDS, Input, Kind, Way
from priorscope.models.observations import Observations
from priorscope.priors.family import plain_name
from priorscope.report.wording import listing
from priorscope.tables.table import Table

# What holds for a fit's refits too. Its model does not, since that has the fit's priors in it.
_SHARED_WITH_REFITS = ("bounds", "weights", "burn", "uncentred")


def model_named(name: str) -> type[Any]:
    """The class with that command, whatever the letter case and separators."""
    for command, model in COMMANDS.items():
        if plain_name(command.replace("-", "")) == plain_name(name.replace("-", "")):
            return model
    raise InputError(f"Unknown model {name!r}. {suggest(name, COMMANDS)}")


def usage(model: type[Any]) -> str:
    """What each way in needs, as in "--successes and --n, or --column"."""
    needs = [listing([dashed(name) for name in way.required]) for way in model.ways_in()]
    return ", or ".join(filter(None, needs))


class Source:
    """A model's class, and the options given for it, by name and still as text."""

    def __init__(self, kind: type[Any], given: Mapping[str, Any], file: DataFile = NO_FILE) -> None:
        self.kind, self._file = kind, file
        self.given = {name: text for name, text in given.items() if text is not None}
        self._table: Table | None = None
        # The table's row for each row that an error could now name.
        self._rows: Sequence[int] = ()
        # This and the other arms in the same rows. A row that one can't use is left out of all.
        self._arms: Sequence[Source] = [self]

    def priors(self, entries: Sequence[str] | None, option: str) -> Any:
        """An option's priors as `resolve` takes them: one, a tuple by place, or a dict."""
        if not entries:
            return None
        if self.kind.open_places or any("~" in entry for entry in entries):
            return options.priors_by_name(entries)
        places = self.kind.places
        if len(entries) != len(places):
            order = f" for each of {listing(places)}, in that order" if places[1:] else ""
            raise InputError(f"For this model, give {option} once{order}.")
        return tuple(entries) if places[1:] else entries[0]

    def several_priors(self, entries: Sequence[str], option: str) -> list[Any]:
        """Priors for the whole model, one after another. An entry that names its place is one."""
        named = ["~" in entry for entry in entries]
        if any(named) and not all(named) and not self.kind.open_places:
            raise InputError(f'Write every {option} as "name ~ prior", or none.')
        each = 1 if self.kind.open_places or any(named) else len(self.kind.places)
        return [self.priors(entries[i : i + each], option) for i in range(0, len(entries), each)]

    def take_refit(self) -> Any:
        """The one refit, which is then not pooled into `model`; None if there is none."""
        refits = self.given.pop("refit", [])
        if refits[1:]:
            raise InputError(
                "With several refits, give the priors to try with --alternative. The runs are then "
                "pooled."
            )
        return self._refit(1, refits[0]) if refits else None

    def _refit(self, number: int, given: Mapping[str, Any]) -> Any:
        shared = {name: self.given.get(name) for name in _SHARED_WITH_REFITS}
        try:
            return Source(self.kind, {**shared, **given}).model
        except InputError as error:
            raise InputError(f"In refit {number}: {error}") from None

    @contextmanager
    def naming_lines(self) -> Iterator[None]:
        """An error in a row, of the model or of an analysis, comes out naming the file's line."""
        try:
            yield
        except InputError as error:
            if error.row is None or self._table is None or not self._rows:
                raise
            row = self._rows[error.row]
            place = f"line {self._table.lines[row]} of {self._table.name}"
            raise InputError(f"In row {row + 1} ({place}): {error.cause}") from None

    @cached_property
    def model(self) -> Any:
        way, arguments, table = self._inputs
        if table is None:
            return way.make(**arguments)
        self._rows = range(len(table.lines))
        with self.naming_lines():
            build = self._from_rows if way.by_row else self._from_columns
            return build(way, arguments, table).with_notes(*table.notes())

    @cached_property
    def _inputs(self) -> tuple[Way, dict[str, Any], Table | None]:
        way = self._choose_way()
        self._table = table = self._open_table(way)
        arguments = {
            argument: self._read(way, name)
            for name, argument in way.arguments.items()
            if name in self.given or name in way.options_of(Kind.PREDICTORS)
        }
        return way, arguments, table

    def _choose_way(self) -> Way:
        """The constructor that takes the options given, and needs no others."""
        given = [name for name in self.given if name not in self._for_inner_model]
        way = min(self.kind.ways_in(), key=lambda way: _misfit(way, given))
        unknown = [name for name in given if name not in way.options]
        if unknown:
            shared = [dashed(name) for name in way.options if name in given]
            mode = f" with {listing(shared)}" if shared else ""
            raise InputError(f"{dashed(unknown[0])} does not apply to {self.kind.command}{mode}.")
        if absent := [name for name in way.required if name not in given]:
            raise InputError(
                f"{dashed(absent[0])} is missing: {self.kind.command} needs {usage(self.kind)}."
            )
        return way

    @cached_property
    def _for_inner_model(self) -> dict[str, Any]:
        """If an input is a model, the options that are that model's."""
        own = self.kind.options()
        if not any(declared.kind is Kind.MODEL for declared in own.values()):
            return {}
        return {name: text for name, text in self.given.items() if name not in own}

    def _inner_model(self, name: str, /, **given: str) -> Any:
        way, arguments, _ = self._inputs
        inner = self._inner_source(name, given)
        arms = [arguments[way.arguments[option]] for option in way.options_of(Kind.OPTIONS)]
        others = [arm for arm in arms if arm.items() - given.items()]
        inner._arms = [inner, *(self._inner_source(name, arm) for arm in others)]
        return inner.model

    def _inner_source(self, name: str, given: Mapping[str, str]) -> "Source":
        if twice := given.keys() & self._for_inner_model.keys():
            raise InputError(f"{min(twice)} is given twice.")
        return Source(model_named(name), {**self._for_inner_model, **given}, self._file)

    def _open_table(self, way: Way) -> Table | None:
        """The data file, if the options name any of its columns, or may."""
        columns = []
        for name, declared in way.options.items():
            if name in self.given:
                columns += self._columns_in(self.given[name], declared.kind)
        if columns or (way.by_row and self._file.data):
            return self._file.table(columns)
        return None

    def _columns_in(self, text: Any, kind: Kind) -> list[str]:
        match kind:
            case Kind.COLUMN | Kind.LABELS:
                return [text]
            case Kind.PREDICTORS:
                return text
            case Kind.NUMBER if options.typed_number(text) is None:
                return [self._file.column_in_place_of_number(text)]
            case Kind.BY_GROUP if options.listed_numbers(text) is None:
                return [self._file.column_in_place_of_number(text)]
        return []

    def _read(self, way: Way, name: str) -> Any:
        """The value of one option, as the constructor takes it."""
        declared, text, table = way.options[name], self.given.get(name, ""), self._table
        if declared.kind is Kind.MODEL:
            return partial(self._inner_model, text)
        if declared.kind is Kind.REFITS:
            return [self._refit(number, given) for number, given in enumerate(text, 1)]
        if table and declared.kind is Kind.PREDICTORS:
            taken = [self.given[o] for o in way.options_of(Kind.COLUMN) if o in self.given]
            return options.predictor_columns(table, text, taken)
        if table and declared.kind is Kind.LABELS:
            return table.labels(text)
        # A number that is also a column's name is the column.
        is_heading = table and declared.kind is Kind.NUMBER and text in table.header
        if table and (is_heading or self._columns_in(text, declared.kind)):
            return table.numbers(text, declared.yes_no)
        return _typed_value(text, name, declared)

    def _from_columns(self, way: Way, arguments: dict[str, Any], table: Table) -> Any:
        """The model of whole columns. Its own rows, if it has any, are groups and not lines."""
        try:
            model = way.call(arguments, missing="drop")
        except InputError as error:
            if error.label is not None:
                self._rows = ()
            raise
        self._rows = ()
        return model

    def _from_rows(self, way: Way, arguments: dict[str, Any], table: Table) -> Any:
        """One analysis for each of the table's rows, or with --by for each group of them."""
        if not self._summaries:
            raise InputError("With --data, name a column: with --column, or in a summary's option.")
        by, arms = self.given.get("by"), [arm._summaries for arm in self._arms]
        size, outcome = self.kind.size_name, self.kind.outcome_name
        columns = {f"{k} {i}": v for i, arm in enumerate(arms) for k, v in arm.items()}
        pairs = [(f"{size} {i}", f"{outcome} {i}") for i in range(len(arms))]
        sizes = [pair for pair in pairs if {*pair} <= columns.keys()]
        rows = Observations(columns, by and table.labels(by), "drop", sizes)
        own = {name: rows.columns[f"{name} 0"] for name in self._summaries}
        self._rows = rows.kept.tolist()
        model = way.call(arguments | own, labels=(rows.kept + 1).tolist())
        if rows.labels is not None:
            if len(rows.labels) < rows.kept.size:
                self._require_rows_add_up(by)
                self._rows = ()
            totals = {name: rows.total(values) for name, values in own.items()}
            model = way.call(arguments | totals, labels=rows.labels)
        return model.with_notes(*rows.notes)

    @cached_property
    def _summaries(self) -> dict[str, Any]:
        """Each summary's value in each of the table's rows; empty unless a column holds one."""
        way, arguments, table = self._inputs
        names = [way.arguments[name] for name in way.options_of(Kind.NUMBER) if name in self.given]
        if not (table and way.by_row and any(np.ndim(arguments[name]) for name in names)):
            return {}
        return {name: np.broadcast_to(arguments[name], len(table.lines)) for name in names}

    def _require_rows_add_up(self, by: str | None) -> None:
        if not self.kind.rows_add_up:
            raise InputError(
                f"Rows share a value of {by!r}, and {self.kind.command} summaries can't be added "
                "up. Give one row a group, or leave out --by."
            )


def _misfit(way: Way, given: Sequence[str]) -> tuple[int, bool]:
    """How many of the options it can't take, and whether it needs others."""
    return len(set(given) - way.options.keys()), not set(way.required) <= set(given)


def _typed_value(text: Any, name: str, declared: Input) -> Any:
    """A value that is typed out in full, and not in the data file."""
    match declared.kind:
        case Kind.NUMBER | Kind.CONSTANT:
            return options.number(text, name)
        case Kind.BY_GROUP:
            return options.listed_numbers(text)
        case Kind.PYTHON | Kind.PROGRAM if not text.casefold().endswith(".stan"):
            return options.load_object(text)
        case Kind.PRIORS:
            return options.priors_by_name(text)
        case Kind.RANGES:
            ranges = options.named(text, "=", "tau=0:")
            return {key: options.interval(ends) for key, ends in ranges.items()}
        case Kind.FORMULAS:
            return options.named(text, "=", "ratio=a/b")
        case Kind.OPTIONS:
            entries = re.split(r"[,\s]+(?=[\w-]+=)", text.strip())
            found = options.named(entries, "=", "successes=14 n=24")
            return {key.replace("-", "_"): value for key, value in found.items()}
    return text
