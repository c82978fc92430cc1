"""From options to a model. Options are matched to the constructor's own argument names."""

import inspect
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields, replace
from typing import Any

import numpy as np

from priorscope.cli.building import columns
from priorscope.cli.building.catalogue import kind_named
from priorscope.cli.building.fits import fit_from
from priorscope.cli.data import Data, option, typed_number
from priorscope.cli.values import load_function, named
from priorscope.errors import InputError
from priorscope.fits.fit import Fit
from priorscope.models.conjugate import Binomial, Exponential, Poisson
from priorscope.models.difference import Difference
from priorscope.models.groups.one_way import OneWay
from priorscope.models.groups.variances import GroupVariances
from priorscope.models.likelihood import Likelihood
from priorscope.models.normal import Estimate, NormalSD, NormalVariance
from priorscope.models.observations import Observations
from priorscope.models.regression import Regression
from priorscope.models.t_test import TTest
from priorscope.notes import Note
from priorscope.tables.table import Table

_WHOLE_COLUMNS = {
    Fit: fit_from,
    OneWay: columns.one_way_from,
    GroupVariances: columns.variances_from,
}
# Rows of these models' summaries add up to a group's.
_ADDITIVE = (Binomial, Poisson, Exponential, NormalVariance, NormalSD)
_YES_NO_ARGUMENTS = ("outcomes", "events")


@contextmanager
def model_from(name: str, data: Data) -> Iterator[Any]:
    """The model. An error in a row, here or in the analysis, comes out naming the file's line."""
    builder = _Builder(name, data)
    try:
        yield builder.build()
    except InputError as error:
        if error.row is None or builder.table is None or builder.lines is None:
            raise
        cause = re.sub(r"^In row .*?: ", "", str(error), count=1)
        place = f"line {builder.lines[error.row]} of {builder.table.name}"
        row = builder.table.lines.index(builder.lines[error.row]) + 1
        raise InputError(f"In row {row} ({place}): {cause}") from None


class _Builder:
    def __init__(self, name: str, data: Data) -> None:
        self._name = name
        self._kind = kind_named(name)
        self._data = data
        self._given = data.given()
        self.table: Table | None = None
        # The file's line for each row that an error could now name, if rows are lines.
        self.lines: list[int] | None = None

    def build(self) -> Any:
        if self._kind in _WHOLE_COLUMNS:
            return _WHOLE_COLUMNS[self._kind](self._data)
        if self._kind is Difference:
            return self._two_arms()
        if self._kind is TTest and self._data.column:
            return columns.t_test_from_observations(self._data)
        if self._kind is Regression and self._data.column:
            predictors, response, notes = columns.predictors_and_response(self._data)
            return Regression.from_data(predictors, response, missing="drop").with_notes(*notes)
        if self._kind is Likelihood:
            self._check(Likelihood, self._given)
            return Likelihood(load_function(self._given["log_likelihood"]), self._given["support"])
        by = self._given.pop("by", None)
        if "column" in self._given:
            return self._from_observations(by)
        ratio = self._kind is Estimate and self._given.keys() & {"ratio", "low", "high"}
        make = Estimate.from_ratio if ratio else self._kind
        self._check(make, self._given)
        values = self._values(self._given, by)
        return self._from_rows(make, values, by) if self.table else make(**values)

    def _two_arms(self) -> Difference:
        data = self._data
        if data.arms is None:
            raise InputError("difference needs --arms, the model of each arm, such as binomial.")
        if data.first or data.second:
            data.allow("difference", "arms", "first", "second")
            arms = []
            for text in (data.first, data.second):
                options: dict[str, Any] = named(
                    re.split(r"[,\s]+(?=[\w-]+=)", (text or "").strip()), "=", "successes=14 n=24"
                )
                if unknown := options.keys() - {f.name for f in fields(Data)}:
                    raise InputError(f"{min(unknown)} is not one of an arm's summaries.")
                arms.append(
                    _Builder(
                        data.arms,
                        Data(data.data, sheet=data.sheet, decimal=data.decimal, **options),
                    ).build()
                )
            return Difference(*arms)
        both = _Builder(
            data.arms, replace(data, arms=None, group=None, by=data.group or data.by)
        ).build()
        if both.shape != (2,) or not (data.group or data.by):
            raise InputError(
                "Give --first and --second, as in 'successes=14 n=24', or --data and a --group with two values."
            )
        note = Note("difference_order", first=both.batch.labels[0], second=both.batch.labels[1])
        return Difference(both.row(0).with_notes(note), both.row(1))

    def _from_observations(self, by: str | None) -> Any:
        if self._data.data is None:
            raise InputError(
                "--column needs a file: add --data FILE, or --data - for standard input."
            )
        first, *_ = inspect.signature(self._kind.from_data).parameters
        column = self._given.pop("column")
        self._check(self._kind.from_data, {first: column, **self._given}, " with --column")
        values = self._values({first: column, **self._given}, by, always_column=first)
        assert self.table
        try:
            model = self._kind.from_data(**values, by=by and self.table.labels(by), missing="drop")
        except InputError as error:
            # Such an error counts groups; any other counts the file's rows.
            self.lines = self.lines if "counting from 0" in str(error) else None
            raise
        self.lines = None
        return model.with_notes(*self.table.notes())

    def _from_rows(self, make: Callable[..., Any], values: dict[str, Any], by: str | None) -> Any:
        assert self.table
        size = len(self.table.lines)
        full = {name: np.broadcast_to(value, size) for name, value in values.items()}
        rows = Observations({**full, "row": np.arange(size)}, by and self.table.labels(by), "drop")
        kept = rows.columns.pop("row").astype(int)
        self.lines = [self.table.lines[row] for row in kept]
        model = make(**rows.columns, labels=(kept + 1).tolist())
        if rows.labels is not None:
            if len(rows.labels) < kept.size:
                if self._kind not in _ADDITIVE:
                    raise InputError(
                        f"Rows share a value of {by!r}, and {self._name} summaries can't be added "
                        "up. Give one row a group, or leave out --by."
                    )
                self.lines = None
            model = make(**{k: rows.total(v) for k, v in rows.columns.items()}, labels=rows.labels)
        return model.with_notes(*rows.notes, *self.table.notes())

    def _values(
        self, given: Mapping[str, str], by: str | None, always_column: str = ""
    ) -> dict[str, Any]:
        values = {
            k: None if k == always_column else typed_number(text) for k, text in given.items()
        }
        named = {name: given[name] for name, value in values.items() if value is None}
        if named or self._data.data:
            self.table = self._data.table([*named.values(), *([by] if by else [])])
            self.lines = self.table.lines
            named |= {name: text for name, text in given.items() if text in self.table.header}
            read = {k: self.table.numbers(c, k in _YES_NO_ARGUMENTS) for k, c in named.items()}
            if not read:
                raise InputError(
                    "With --data, name a column: with --column, or in a summary's option."
                )
            return values | read
        if by:
            raise InputError("--by needs a file: add --data FILE.")
        return values

    def _check(self, make: Callable[..., Any], given: Mapping[str, Any], mode: str = "") -> None:
        parameters = inspect.signature(make).parameters
        needed = [name for name, p in parameters.items() if p.default is p.empty]
        usage = " and ".join(map(option, needed[bool(mode) :]))
        if unknown := [name for name in given if name not in parameters]:
            takes = f" It takes {usage}." if usage else ""
            raise InputError(f"{option(unknown[0])} does not apply to {self._name}{mode}.{takes}")
        if absent := [name for name in needed if name not in given]:
            other = "" if mode or self._kind is Likelihood else ", or --data and --column"
            raise InputError(
                f"{option(absent[0])} is missing: {self._name}{mode} needs {usage}{other}."
            )
