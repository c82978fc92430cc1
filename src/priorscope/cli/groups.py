"""From options to the models whose data are whole columns: groups, samples and predictors."""

from typing import Any

from priorscope.cli.data import Data, option, typed_number
from priorscope.errors import InputError
from priorscope.models.groups.one_way import OneWay
from priorscope.models.groups.variances import GroupVariances
from priorscope.models.t_test import TTest
from priorscope.numerics.arrays import Array


def allow(data: Data, model: str, *names: str) -> dict[str, Any]:
    """The given options, which must be among those named."""
    given = data.given()
    if unknown := given.keys() - set(names):
        raise InputError(
            f"{option(min(unknown))} does not apply to {model} here. It takes {', '.join(map(option, names))}."
        )
    return given


def number(data: Data, name: str) -> float | None:
    text = getattr(data, name)
    if text is not None and typed_number(text) is None:
        raise InputError(f"{option(name)} must be a number; got {text!r}.")
    return text and typed_number(text)


def lists(data: Data, *names: str) -> dict[str, Any]:
    """Options that each name a column of the file, or without one list numbers: "1 2 3"."""
    if absent := [name for name in names if getattr(data, name) is None]:
        raise InputError(f"{option(absent[0])} is missing. Or give --data, --column and --group.")
    found: dict[str, Any] = {
        name: [typed_number(v) for v in getattr(data, name).split()] for name in names
    }
    if columns := {name: getattr(data, name) for name, values in found.items() if None in values}:
        table = data.table(list(columns.values()))
        found |= {name: table.numbers(column) for name, column in columns.items()}
    return found


def _values_and_groups(data: Data) -> tuple[Array, list[str | None], list[str]]:
    group = data.group or data.by
    if group is None or data.column is None:
        raise InputError("Name the column of groups with --group.")
    table = data.table([data.column, group])
    return table.numbers(data.column), table.labels(group), table.notes()


def one_way_from(data: Data) -> OneWay:
    shared = ("sigma", "null_mean", "standardized")
    known: dict[str, Any] = {name: number(data, name) for name in shared[:2]} | {
        "standardized": bool(data.standardized)
    }
    if data.column is None:
        allow(data, "one-way", "means", "sizes", "sds", *shared)
        return OneWay(**lists(data, "means", "sizes", *["sds"] * (data.sigma is None)), **known)
    allow(data, "one-way", "column", "group", "by", *shared)
    values, groups, notes = _values_and_groups(data)
    return OneWay.from_data(values, groups, **known, missing="drop").with_notes(*notes)


def variances_from(data: Data) -> GroupVariances:
    if data.column is None:
        allow(data, "group-variances", "sum_sq", "df", "null_prior")
        return GroupVariances(**lists(data, "sum_sq", "df"), null_prior=data.null_prior)
    allow(data, "group-variances", "column", "group", "by", "null_prior")
    values, groups, notes = _values_and_groups(data)
    return GroupVariances.from_data(values, groups, data.null_prior, missing="drop").with_notes(
        *notes
    )


def t_test_from_observations(data: Data) -> TTest:
    allow(data, "t-test", "column", "group", "paired_with", "null_mean")
    assert data.column
    null_mean = number(data, "null_mean") or 0.0
    if data.group is None:
        columns = [data.column, *filter(None, [data.paired_with])]
        table = data.table(columns)
        x, y, *_ = (*map(table.numbers, columns), None)
        return TTest.from_data(x, y, y is not None, null_mean, missing="drop").with_notes(
            *table.notes()
        )
    values, groups, notes = _values_and_groups(data)
    names = list(dict.fromkeys(filter(None, groups)))
    if len(names) != 2 or data.paired_with:
        raise InputError(
            f"A two-sample t test needs two groups and no --paired-with; {data.group} has {len(names)}."
        )
    x, y = (values[[group == name for group in groups]] for name in names)
    notes += [f"The effect is {names[0]} minus {names[1]}."]
    notes += [f"Left out {groups.count(None)} row(s) with no group."] * (None in groups)
    return TTest.from_data(x, y, null_mean=null_mean, missing="drop").with_notes(*notes)


def predictors_and_response(data: Data) -> tuple[dict[str, Array], Array, list[str]]:
    allow(data, "a regression", "column", "predictors")
    if data.column is None:
        raise InputError("Name the response with --column, and the file with --data.")
    table = data.table([data.column, *(data.predictors or ())])
    others = [name for name in table.header if name and name != table.heading(data.column)]
    try:
        predictors = {name: table.numbers(name, yes_no=True) for name in data.predictors or others}
    except InputError as error:
        raise InputError(f"{error} Choose numeric columns with --predictors.") from None
    return predictors, table.numbers(data.column), table.notes()
