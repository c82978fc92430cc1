"""From options to the models whose data are whole columns: groups, samples and predictors."""

from typing import Any

from priorscope.cli.data import Data
from priorscope.errors import InputError
from priorscope.models.groups.one_way import OneWay
from priorscope.models.groups.variances import GroupVariances
from priorscope.models.t_test import TTest
from priorscope.numerics.arrays import Array


def _values_and_groups(data: Data) -> tuple[Array, list[str | None], list[Any]]:
    group = data.group or data.by
    if group is None or data.column is None:
        raise InputError("Name the column of groups with --group.")
    table = data.table([data.column, group])
    return table.numbers(data.column), table.labels(group), table.notes()


def one_way_from(data: Data) -> OneWay:
    shared = ("sigma", "null_mean", "standardized")
    known: dict[str, Any] = {name: data.number(name) for name in shared[:2]} | {
        "standardized": bool(data.standardized)
    }
    if data.column is None:
        data.allow("one-way", "means", "sizes", "sds", *shared)
        return OneWay(
            **data.lists("means", "sizes", *(["sds"] if data.sigma is None else [])), **known
        )
    data.allow("one-way", "column", "group", "by", *shared)
    values, groups, notes = _values_and_groups(data)
    return OneWay.from_data(values, groups, **known, missing="drop").with_notes(*notes)


def variances_from(data: Data) -> GroupVariances:
    if data.column is None:
        data.allow("group-variances", "sum_sq", "df", "null_prior")
        return GroupVariances(**data.lists("sum_sq", "df"), null_prior=data.null_prior)
    data.allow("group-variances", "column", "group", "by", "null_prior")
    values, groups, notes = _values_and_groups(data)
    return GroupVariances.from_data(values, groups, data.null_prior, missing="drop").with_notes(
        *notes
    )


def t_test_from_observations(data: Data) -> TTest:
    data.allow("t-test", "column", "group", "paired_with", "null_mean")
    assert data.column
    null_mean = data.number("null_mean") or 0.0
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
    notes += [f"Left out {groups.count(None)} row(s) with no group."] if None in groups else []
    return TTest.from_data(x, y, null_mean=null_mean, missing="drop").with_notes(*notes)


def predictors_and_response(data: Data) -> tuple[dict[str, Array], Array, list[Any]]:
    data.allow("a regression", "column", "predictors")
    if data.column is None:
        raise InputError("Name the response with --column, and the file with --data.")
    table = data.table([data.column, *(data.predictors or ())])
    others = [name for name in table.header if name and name != table.heading(data.column)]
    try:
        predictors = {name: table.numbers(name, yes_no=True) for name in data.predictors or others}
    except InputError as error:
        raise InputError(f"{error} Choose numeric columns with --predictors.") from None
    return predictors, table.numbers(data.column), table.notes()
