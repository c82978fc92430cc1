"""How a comparison on a one-parameter model reads and looks."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from priorscope.analyses.compare_scalar import ROLES, Comparison, echo
from priorscope.analyses.conflict import CONFLICT_BELOW
from priorscope.analyses.decided import Decided
from priorscope.analyses.verdict import VERDICTS
from priorscope.models.normal import LogRatio
from priorscope.numerics.arrays import Array
from priorscope.numerics.distribution import Distribution, quiet
from priorscope.priors.prior import Prior
from priorscope.report import figures
from priorscope.report.page import MOST_ROWS, Block, Table, describe, rows_left_out
from priorscope.report.wording import count, estimate, listing, located, number, span

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CAUTION = "A small shift means that these two priors agree here, not that either is right."


def with_interval(prior: Any) -> str:
    if isinstance(prior, tuple):
        return "{} on first and {} on second".format(*map(with_interval, prior))
    interval = echo(prior)["interval"]
    return f"{prior} ({f'95% of it from {span(*interval)}' if interval else 'improper'})"


@describe.register
def _describe(result: Comparison) -> Iterator[Block]:
    if result.model.batch.shape:
        yield from _describe_batch(result)
    else:
        yield from _describe_one(result, {k: column[0] for k, column in result.columns().items()})


def _setting(result: Comparison) -> str:
    priors = " ".join(
        f"The {r} is {with_interval(p)}." for r, p in zip(ROLES, result.priors, strict=True)
    )
    return f"The data are {result.model}. {priors}"


def _describe_one(result: Comparison, row: Mapping[str, Any]) -> Iterator[Block]:
    parameter = result.model.parameter
    if not result.reliable:
        yield f"Unreliable: no distance is given for the {parameter}."
        yield _setting(result)
        return
    plain_sd = result.width == row["sd_before"]
    yardstick = "posterior standard deviations" if plain_sd else "half-widths of its 68% interval"
    yield (
        f"The choice of prior has a {result.verdict} effect: it moves the posterior of the "
        f"{parameter} by {number(result.distance)}, which is {number(result.relative, 2)} "
        f"{yardstick}.{f' {CAUTION}' if result.verdict == 'negligible' else ''}"
    )
    yield from decision_sentences(result)
    yield _setting(result)
    on_log_scale = isinstance(result.model, LogRatio)
    rows = []
    for role, when in zip(ROLES, ("before", "after"), strict=True):
        mean, sd, low, high = (row[f"{name}_{when}"] for name in ("mean", "sd", "low", "high"))
        ratios = [span(*np.exp(np.minimum([low, high], 700)))] * on_log_scale
        rows.append([role, located(mean, (high - low) / 4), number(sd), span(low, high), *ratios])
    yield Table(
        ["posterior under", "mean", "sd", "95% interval", *["as a ratio"] * on_log_scale], rows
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


def decision_sentences(result: Decided) -> Iterator[str]:
    decision, values, holds = result.decision, result.decision_values, result.holds
    if not (decision and values and holds):
        return
    if np.ndim(values[0]):
        flips = np.sum(np.equal(result.flips, True))
        yield f"The decision {decision} flips in {flips:,} of {np.size(values[0]):,} rows."
    elif result.flips is None:
        yield f"The decision {decision} is withheld."
    else:
        before, after = (number(v, 4) if decision.event else odds(v) for v in values)
        outcome = "holds under both priors" if holds[0] else "fails under both priors"
        if result.flips:
            outcome = f"flips: it holds only under the {ROLES[not holds[0]]}"
        errors = getattr(result, "probability_errors", None)
        noise = f" (Monte Carlo error {number(max(errors), 1)})" if errors else ""
        yield f"The decision {decision} {outcome}. {decision.subject} goes from {before} to {after}{noise}."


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


def evidence_sentence(log_ratio: float) -> str:
    if np.isnan(log_ratio):
        return ""
    favoured, other = ROLES[::-1] if log_ratio > 0 else ROLES
    if abs(log_ratio) < 0.005:
        return " The data are equally likely under the two priors."
    times = odds(abs(log_ratio))
    return f" The data are {times} times as likely under the {favoured} as under the {other}."


def odds(log_value: float, digits: int = 3) -> str:
    """exp(log_value), as a power of ten where it would overflow or be unreadable."""
    if abs(log_value) < 13 or not np.isfinite(log_value):
        return number(np.exp(log_value), digits)
    exponent, fraction = divmod(log_value / np.log(10), 1)
    return (
        f"{10**fraction:.3g} x 10^{exponent:.0f}" if abs(exponent) < 1e9 else f"10^{exponent:.3g}"
    )


def tally(verdicts: Array) -> str:
    counts = Counter(verdicts.tolist())
    return listing([f"{word} in {counts[word]:,}" for word in VERDICTS[::-1] if counts[word]])


def _row_names(result: Comparison, rows: Array) -> list[str]:
    labels = result.model.batch.labels
    return [str(row if labels is None else labels[row]) for row in rows]


def _summaries(result: Comparison, rows: Array) -> list[Array]:
    """Under each prior, the (mean, low, high) of just these rows: a batch may have a million."""
    summaries = []
    for prior in result.priors:
        posteriors = [result.model.row(row).posterior(prior) for row in rows]
        summary = np.array([(p.mean(), *p.interval(0.95)) for p in posteriors]).T
        summaries.append(np.where(np.ravel(result.reliable)[rows], summary, np.nan))
    return summaries


def _describe_batch(result: Comparison) -> Iterator[Block]:
    distance, relative, verdicts = map(np.ravel, (result.distance, result.relative, result.verdict))
    sentence = (
        f"Across {count(distance.size, 'row')}, the effect of the prior is {tally(verdicts)}."
    )
    if np.any(result.reliable):
        worst = np.nanargmax(relative, keepdims=True)
        sentence += (
            f" It is greatest in row {_row_names(result, worst)[0]}, where it moves the posterior "
            f"of the {result.model.parameter} by {number(distance[worst[0]])}."
        )
    yield sentence
    yield from decision_sentences(result)
    yield _setting(result)
    rows = np.arange(min(distance.size, MOST_ROWS))
    summaries = _summaries(result, rows)
    yield Table(
        ["row", "distance", "relative", "verdict", *(f"{role}: mean (95%)" for role in ROLES)],
        [
            [name, number(distance[i]), number(relative[i], 2), verdicts[i]]
            + [estimate(*summary[:, i]) for summary in summaries]
            for i, name in enumerate(_row_names(result, rows))
        ],
    )
    yield from rows_left_out(distance.size)


@figures.draw.register
def _draw(result: Comparison, figure: Any) -> None:
    if result.model.batch.shape:
        _draw_batch(result, figure)
    elif result.reliable:
        _draw_one(result, figure)
    else:
        figures.say_withheld(figure, result.notes)


def plotting_grid(*distributions: Distribution) -> Array:
    """Points over the distributions' bulk, dense wherever any of them has mass."""
    levels = np.linspace(0.002, 0.998, 60)
    quantiles = np.array([distribution.ppf(levels) for distribution in distributions])
    # A heavy tail is cut off, or it would squeeze the bulk into a line.
    low, high = quantiles[:, 6].min(), quantiles[:, -7].max()
    low, high = max(quantiles.min(), 3 * low - 2 * high), min(quantiles.max(), 3 * high - 2 * low)
    grid = np.union1d(
        np.linspace(low - (high - low) / 20, high + (high - low) / 20, 400), quantiles
    )
    return grid[np.abs(grid - (low + high) / 2) <= 0.55 * (high - low)]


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
        if not isinstance(prior, Prior):  # two arms have no one prior density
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
    summaries, names = _summaries(result, rows), _row_names(result, rows)
    axes = figures.shift_chart(
        figure, names, relative.size, summaries, relative[rows], result.thresholds
    )
    axes.set_xlabel(f"{result.model.parameter}: mean and 95% interval")
