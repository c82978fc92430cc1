"""How a comparison reads and looks: for one analysis, or for a batch."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from priorscope.analyses.compare import ROLES, Comparison
from priorscope.analyses.conflict import CONFLICT_BELOW
from priorscope.analyses.result import row_label
from priorscope.numerics.arrays import Array, quiet
from priorscope.numerics.density import plotting_grid
from priorscope.report import figures
from priorscope.report.page import MOST_ROWS, Block, Table, describe, rows_left_out
from priorscope.report.sentences import (
    CAUTION,
    decision_sentences,
    evidence_sentence,
    tally,
    with_interval,
)
from priorscope.report.verbs.compare_quantities import describe_quantities, draw_quantities
from priorscope.report.wording import count, estimate, listing, located, number, span, yardstick

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@describe.register
def _describe(result: Comparison) -> Iterator[Block]:
    if result.model.by_quantity:
        yield from describe_quantities(result)
    elif result.model.shape:
        yield from _describe_batch(result)
    else:
        yield from _describe_one(result, {k: column[0] for k, column in result.columns().items()})


def _setting(result: Comparison) -> str:
    priors = " ".join(
        f"The {r} is {with_interval(p, result.model)}."
        for r, p in zip(ROLES, result.priors, strict=True)
    )
    return f"The data are {result.model}. {priors}"


def _describe_one(result: Comparison, row: Mapping[str, Any]) -> Iterator[Block]:
    parameter = result.model.parameter
    if not result.reliable:
        yield f"Unreliable: no distance is given for the {parameter}."
        yield _setting(result)
        return
    yield (
        f"The choice of prior has a {result.verdict} effect: it moves the posterior of the "
        f"{parameter} by {number(result.distance)}, which is {number(result.relative, 2)} "
        f"{yardstick(result.worst_row())}.{f' {CAUTION}' if result.verdict == 'negligible' else ''}"
    )
    yield from decision_sentences(result)
    yield _setting(result)
    on_log_scale = result.model.is_log_ratio
    rows = []
    for role, when in zip(ROLES, ("before", "after"), strict=True):
        mean, sd, low, high = (row[f"{name}_{when}"] for name in ("mean", "sd", "low", "high"))
        ratios = [span(*np.exp(np.minimum([low, high], 700)))] if on_log_scale else []
        rows.append([role, located(mean, (high - low) / 4), number(sd), span(low, high), *ratios])
    yield Table(
        [
            "posterior under",
            "mean",
            "sd",
            "95% interval",
            *(["as a ratio"] if on_log_scale else []),
        ],
        rows,
    )
    yield from _mixture_weights(result)
    if result.monotone:
        bounds = "The priors' ratio is monotone, so it equals the difference of the means."
    elif result.upper_bound < np.inf:
        low, high = (number(bound, 4) for bound in (result.lower_bound, result.upper_bound))
        bounds = f"Stein's method bounds it between {low} and {high}."
    else:
        bounds = f"It is at least {number(result.lower_bound, 4)}; no Stein upper bound applies."
    yield (
        f"The Wasserstein distance is {number(result.distance, 6)} ({result.method}; numerical "
        f"error at most {result.error:.0e}). {bounds}{evidence_sentence(result.log_evidence_ratio)}"
    ).replace("0e+00", "0")


def _mixture_weights(result: Comparison) -> Iterator[Block]:
    if not (rows := result.mixture_weights):
        return
    yield Table(
        ["mixture component", "of", "weight before", "after", "conflict p"],
        [
            [
                row["component"],
                row["of"],
                *(number(row[k], 2) for k in ("before", "after", "p_value")),
            ]
            for row in rows
        ],
    )
    if rejected := [row["component"] for row in rows if row["p_value"] < CONFLICT_BELOW]:
        yield f"The data conflict with {listing(list(dict.fromkeys(rejected)))}."


def _centres_and_ends(result: Comparison, rows: Array) -> list[Array]:
    return [np.array([end.mean, end.low, end.high]) for end in result.summaries(rows)]


def _describe_batch(result: Comparison) -> Iterator[Block]:
    distance, relative, verdicts = map(np.ravel, (result.distance, result.relative, result.verdict))
    sentence = (
        f"Across {count(distance.size, 'row')}, the effect of the prior is {tally(verdicts)}."
    )
    if np.any(result.reliable):
        worst = int(np.nanargmax(relative))
        sentence += (
            f" It is greatest in row {row_label(result.model, worst)}, where it moves the posterior "
            f"of the {result.model.parameter} by {number(distance[worst])}."
        )
    yield sentence
    yield from decision_sentences(result)
    yield _setting(result)
    rows = np.arange(min(distance.size, MOST_ROWS))
    summaries = _centres_and_ends(result, rows)
    yield Table(
        ["row", "distance", "relative", "verdict", *(f"{role}: mean (95%)" for role in ROLES)],
        [
            [
                row_label(result.model, int(i)),
                number(distance[i]),
                number(relative[i], 2),
                verdicts[i],
            ]
            + [estimate(*summary[:, i]) for summary in summaries]
            for i in rows
        ],
    )
    yield from rows_left_out(distance.size)


@figures.draw.register
def _draw(result: Comparison, figure: Any) -> None:
    if result.model.by_quantity:
        draw_quantities(result, figure)
    elif result.model.shape:
        _draw_batch(result, figure)
    elif result.reliable:
        _draw_one(result, figure)
    else:
        figures.say_withheld(figure, result.notes)


@quiet
def _draw_one(result: Comparison, figure: "Figure") -> None:
    figure.set_figheight(6)
    densities, cdfs = figure.subplots(2, 1, sharex=True)
    grid = plotting_grid(*result.posteriors)
    peak, curves = 0.0, []
    parts = zip(
        ROLES, result.priors, result.posteriors, (figures.BEFORE, figures.AFTER), strict=True
    )
    for role, prior, posterior, style in parts:
        height = posterior.pdf(grid)
        # A singular end or a spike may leave the frame, so that the rest stays visible.
        peak = max(peak, min(height.max(), 4 * np.percentile(height, 80)))
        densities.plot(grid, height, linewidth=2, label=f"posterior under the {role}", **style)
        curves.append(posterior.cdf(grid))
        cdfs.plot(grid, curves[-1], linewidth=1.5, **style)
        if len(result.model.places) > 1:  # two arms have no one prior density
            continue
        name = figures.literal(f"{role}: {prior}", 50) + ("" if prior.proper else " (improper)")
        logs = np.fmax(prior.log_density(grid), -np.inf)
        if not prior.proper:
            logs += np.log(height.mean() / 3) - np.median(logs[np.isfinite(logs)])
        shape = np.exp(logs)
        densities.plot(grid, shape, linewidth=1, alpha=0.7, label=name, **style)
    area = f"area between = distance = {number(result.distance)}"
    cdfs.legend(
        handles=[cdfs.fill_between(grid, *curves, color=figures.GREY, alpha=0.3, label=area)]
    )
    densities.set(ylabel="density", ylim=(0, 1.08 * peak if 0 < peak < np.inf else None))
    densities.set_title(f"The choice of prior has a {result.verdict} effect")
    cdfs.set(xlabel=result.model.parameter, ylabel="posterior CDF")
    handles = densities.get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower center", ncols=2, fontsize="small", frameon=False)


def _draw_batch(result: Comparison, figure: "Figure") -> None:
    relative = np.ravel(result.relative)
    rows = np.argsort(-np.nan_to_num(relative, nan=np.inf), kind="stable")[: figures.MOST_BARS]
    summaries, names = (
        _centres_and_ends(result, rows),
        [row_label(result.model, row) for row in rows],
    )
    axes = figures.shift_chart(
        figure, names, relative.size, summaries, relative[rows], result.thresholds
    )
    axes.set_xlabel(f"{result.model.parameter}: mean and 95% interval")
