"""How the check for prior-data conflict reads and looks."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from priorscope.analyses.conflict import CONFLICT_BELOW, Conflict
from priorscope.report import figures
from priorscope.report.page import MOST_ROWS, Block, Table, describe, rows_left_out
from priorscope.report.sentences import with_interval
from priorscope.report.wording import count, number


def _conflict_sentence(p_value: float) -> str:
    if np.isnan(p_value):
        return "Unreliable: the check for conflict is withheld."
    verdict = "conflict with" if p_value < CONFLICT_BELOW else "don't conflict with"
    chance = number(p_value, 2) if p_value > 1e-8 else "under 1e-08"
    return (
        f"The data {verdict} the prior: under it, the chance of data this surprising is {chance}."
    )


@describe.register
def _describe(result: Conflict) -> Iterator[Block]:
    p_values = np.ravel(result.p_value)
    if result.model.shape:
        conflicts = (p_values < CONFLICT_BELOW).sum()
        yield f"The data conflict with the prior in {conflicts:,} of {count(p_values.size, 'row')}."
    else:
        yield _conflict_sentence(result.p_value)
    yield f"The data are {result.model}. The prior is {with_interval(result.prior, result.model)}."
    yield Table(
        ["row", "p-value"],
        [[result.model.batch.label(i), number(p)] for i, p in enumerate(p_values[:MOST_ROWS])],
    )
    yield from rows_left_out(p_values.size)


@figures.draw.register
def _draw(result: Conflict, figure: Any) -> None:
    axes = figure.subplots()
    if result.model.shape:
        axes.hist(np.ravel(result.p_value), np.linspace(0, 1, 21), color=figures.PALE)
        axes.set(xlabel="conflict p-value", ylabel="rows")
        return
    grid, height, observed = result.curve()
    axes.plot(
        grid,
        height,
        marker="." if result.model.sampling().discrete else None,
        label="what the prior predicts",
        **figures.BEFORE,
    )
    rare = height <= np.interp(observed, grid, height) * (1 + 1e-6)
    axes.fill_between(
        grid,
        height,
        where=rare,
        color=figures.PALE,
        label=f"as surprising: p = {number(result.p_value, 2)}",
    )
    axes.axvline(observed, label="observed", **figures.AFTER)
    axes.set(xlabel=result.model.sampling().statistic, ylabel="relative likelihood", ylim=(0, None))
    figures.legend_below(figure, 3)
