"""How the results about a prior's strength read and look: its size, conflict, washout and planned effect."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from priorscope.analyses.across_outcomes import AcrossOutcomes
from priorscope.analyses.conflict import CONFLICT_BELOW, Conflict
from priorscope.analyses.prior_ess import DEFINITIONS, PriorSize
from priorscope.analyses.washout_size import MOST, Washout
from priorscope.report import figures
from priorscope.report.notes.models import worth
from priorscope.report.page import MOST_ROWS, Block, Table, describe, rows_left_out
from priorscope.report.sentences import with_interval
from priorscope.report.wording import count, number


@describe.register
def _describe_prior_ess(result: PriorSize) -> Iterator[Block]:
    verdict = f"is worth {worth(result)}" if result.preferred else "has no effective sample size"
    yield f"The prior {verdict}. It is {with_interval(result.prior, result.model)}."
    sizes = {label: getattr(result, name) for name, label in DEFINITIONS.items()}
    sizes.update([result.preferred] if result.preferred else [])
    yield Table(
        ["definition", "effective sample size"],
        [[k, "undefined" if np.isnan(v) else number(v, 4)] for k, v in sizes.items()],
    )


@figures.draw.register
def _draw_prior_ess(result: PriorSize, figure: Any) -> None:
    axes = figure.subplots()
    sizes = np.array([getattr(result, name) for name in DEFINITIONS])
    bars = axes.barh(range(sizes.size), np.nan_to_num(sizes), 0.6, color=figures.PALE)
    axes.bar_label(bars, [" undefined" if np.isnan(size) else f" {number(size)}" for size in sizes])
    axes.axvline(result.model.size, color=figures.BLUE, linestyle="--", label="the data")
    axes.set_xlabel("observations")
    figures.name_rows(axes, list(DEFINITIONS.values()), sizes.size, "What the prior is worth", "")


def _conflict_sentence(p_value: float) -> str:
    if np.isnan(p_value):
        return "Unreliable: the check for conflict is withheld."
    verdict = "conflict with" if p_value < CONFLICT_BELOW else "don't conflict with"
    chance = number(p_value, 2) if p_value > 1e-8 else "under 1e-08"
    return (
        f"The data {verdict} the prior: under it, the chance of data this surprising is {chance}."
    )


@describe.register
def _describe_conflict(result: Conflict) -> Iterator[Block]:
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
def _draw_conflict(result: Conflict, figure: Any) -> None:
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
    axes.set(xlabel=result.model.statistic(), ylabel="relative likelihood", ylim=(0, None))
    figures.legend_below(figure, 3)


@describe.register
def _describe_washout_size(result: Washout) -> Iterator[Block]:
    limit = number(result.limit) + " of the first one's width" * (result.measure == "relative")
    if np.isnan(result.n):
        yield "Unreliable: the washout size is withheld."
    elif result.n == np.inf:
        yield f"No sample size up to {MOST:.0e} brings the two posteriors within {limit}, for data like these."
    else:
        yield f"For data like these, the two posteriors stay within {limit} from n = {result.n:,} on."
    priors = " and ".join(with_interval(prior, result.model) for prior in result.priors)
    yield f"The data are {result.model}. The priors are {priors}."
    yield Table(["", "n"], [["observed", number(result.model.size)], ["needed", number(result.n)]])


@figures.draw.register
def _draw_washout_size(result: Washout, figure: Any) -> None:
    curve, axes = result.curve, figure.subplots()
    for name, style, label in (
        (result.measure, figures.BEFORE, "distance"),
        ("upper_bound", figures.AFTER, "Stein upper bound"),
        ("lower_bound", {"color": figures.GREEN, "linestyle": ":"}, "lower bound"),
    ):
        axes.plot(
            curve["n"],
            np.where((curve[name] > 0) & (curve[name] < np.inf), curve[name], np.nan),
            label=label,
            **style,
        )
    axes.axhline(result.limit, color=figures.GREY, linewidth=1, label="limit")
    if result.n < np.inf:
        axes.plot(result.n, result.limit, "o", color="black", label=f"n = {result.n:,}")
    axes.set(
        xscale="log",
        yscale="log",
        xlabel="sample size",
        ylabel="relative distance" if result.measure == "relative" else "distance",
    )
    figures.legend_below(figure, 5)


@describe.register
def _describe_across_outcomes(result: AcrossOutcomes) -> Iterator[Block]:
    mean = (
        ""
        if np.isnan(result.mean)
        else f" On average, as the first prior predicts, it is {number(result.mean)}."
    )
    yield (
        f"The choice of prior moves the posterior by at most {number(result.maximum)}, which happens if "
        f"{result.statistic} is {number(result.worst_outcome)}.{mean}"
    )
    yield f"The priors are {' and '.join(map(with_interval, result.priors))}."
    columns = result.columns()
    rows = np.unique(np.linspace(0, columns["outcome"].size - 1, 11).astype(int))
    yield Table(
        [result.statistic, *list(columns)[1:]],
        [[number(column[row]) for column in columns.values()] for row in rows],
    )


@figures.draw.register
def _draw_across_outcomes(result: AcrossOutcomes, figure: Any) -> None:
    columns = result.columns()
    distances, chances = figure.subplots(2, 1, sharex=True, height_ratios=(2, 1))
    distances.plot(
        columns["outcome"],
        columns["distance"],
        marker="." if columns["outcome"].size < 60 else None,
        **figures.BEFORE,
    )
    distances.set(ylabel="distance", ylim=(0, None), title="How much the prior could matter")
    chances.fill_between(
        columns["outcome"], np.cumsum(columns["probability"]), step="post", color=figures.PALE
    )
    chances.set(xlabel=result.statistic, ylabel="chance of\nthis or less", ylim=(0, 1))
