"""How Bayes factors, their sampling law and marginal likelihoods read and look."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from priorscope.analyses.bayes_factor import BayesFactor
from priorscope.analyses.bayes_factor_law import STRONG, BayesFactorLaw
from priorscope.analyses.marginal_likelihood import MarginalLikelihood
from priorscope.report import figures
from priorscope.report.page import MOST_ROWS, Block, Table, describe, rows_left_out
from priorscope.report.sentences import with_interval
from priorscope.report.wording import LOG_TEN, count, listing, located, number, odds, span

# Jeffreys' grades, by the least Bayes factor for each.
_GRADES = ((100, "extreme"), (30, "very strong"), (10, "strong"), (3, "moderate"), (1, "weak"))


def _grade(log_bf10: float) -> str:
    if np.isnan(log_bf10):
        return "withheld"
    word = next(word for least, word in _GRADES if abs(log_bf10) >= np.log(least))
    return f"{word} evidence for the {'alternative' if log_bf10 > 0 else 'null'}"


def _point(values: Any) -> str:
    text = ", ".join(f"{value:g}" for value in np.ravel(values).astype(float))
    return f"({text})" if np.size(values) > 1 else text


def _hypotheses(result: BayesFactor) -> str:
    if isinstance(result.null, Mapping):
        null = "that " + listing([f"{name} = {_point(at)}" for name, at in result.null.items()])
    elif result.model.has_draws:
        null = str(result.null)
    elif result.null is None:
        null = result.model.null_hypothesis
    else:
        value = f"from {span(*result.null)}" if np.ndim(result.null) else f"{result.null:g}"
        null = f"that the {result.model.parameter} is {value}"
    prior = (
        ""
        if result.prior is None
        else f" The alternative's prior is {with_interval(result.prior, result.model)}."
    )
    return f"The data are {result.model}. The null is {null}.{prior}"


@describe.register
def _describe_bayes_factor(result: BayesFactor) -> Iterator[Block]:
    if np.ndim(result.log_bf10):
        yield from _describe_batch(result)
        return
    if not result.reliable:
        yield "Unreliable: the Bayes factor is withheld."
        yield _hypotheses(result)
        return
    value = result.log_bf10
    favoured, other = ("alternative", "null") if value > 0 else ("null", "alternative")
    judgement = "but don't rely on it: see below" if result.flagged else f"which is {_grade(value)}"
    yield (
        f"The data favour the {favoured} over the {other} by {odds(abs(value))} to 1, {judgement}. "
        f"BF10 = {odds(value, 4)} and BF01 = {odds(-value, 4)}."
    )
    yield _hypotheses(result)
    if result.flagged:
        yield (
            "An independent prior on many parameters all but fixes their mean and spread, and these "
            f"data contradict it (p = {number(result.p_value, 1)}). So the alternative is judged on "
            "that mistake, and not on whether there is an effect. Use a hierarchical prior."
        )
    yield from _why_the_null(result)
    shown = [("stated", result)] + [
        (f"hierarchical: {h.prior}", h) for h in [result.hierarchical] if h
    ]
    yield Table(
        ["prior", "log BF10", "error", "P(alternative) at even odds", "reading"],
        [
            [
                name,
                number(r.log_bf10, 6),
                number(r.error, 1),
                number(r.posterior_probability()),
                "flagged" if r.flagged else _grade(r.log_bf10),
            ]
            for name, r in shown
        ],
    )


def _why_the_null(result: BayesFactor) -> Iterator[str]:
    if not (penalty := result.prior_penalty):
        return
    interval = f"The data's own 95% interval, {span(*penalty.interval)},"
    share = "under 0.1" if penalty.mass < 0.001 else number(100 * penalty.mass, 2)
    step = "Sweep its scale." if penalty.cause == "width" else "Check where it lies."
    why = f"The prior's {penalty.cause} is why: it has {share}% of its weight in that interval. {step}"
    if penalty.excludes_null:
        yield f"{interval} excludes the null, yet the Bayes factor favours it. {why}"
    elif penalty.cause == "position" and penalty.mass < 0.05:
        yield f"{interval} is away from the prior, so the evidence is against this alternative alone. {why}"


def _describe_batch(result: BayesFactor) -> Iterator[Block]:
    values = np.ravel(result.log_bf10)
    yield (
        f"Of {count(values.size, 'row')}, {(values > np.log(3)).sum():,} favour the alternative by more "
        f"than 3 to 1, and {(values < -np.log(3)).sum():,} the null."
    )
    yield _hypotheses(result)
    rows = [
        [result.model.batch.label(i), odds(v), number(v, 4), _grade(v)]
        for i, v in enumerate(values[:MOST_ROWS])
    ]
    yield Table(["row", "BF10", "log BF10", "reading"], rows)
    yield from rows_left_out(values.size)


@figures.draw.register
def _draw_bayes_factor(result: BayesFactor, figure: Any) -> None:
    values = np.ravel(result.log_bf10)
    if np.isnan(values).all():
        figures.say_withheld(figure, result.notes)
        return
    rows = np.argsort(-np.nan_to_num(np.abs(values)), kind="stable")[: figures.MOST_BARS]
    names, shown = [f"stated prior{(' (flagged)' if result.flagged else '')}"], values[rows]
    if np.ndim(result.log_bf10):
        names = [result.model.batch.label(i) for i in rows]
    elif result.hierarchical:
        names = [*names, "hierarchical prior"]
        shown = np.append(shown, result.hierarchical.log_bf10)
    axes = figure.subplots()
    heights = np.nan_to_num(shown / LOG_TEN, posinf=300, neginf=-300)
    bars = axes.barh(
        range(len(names)), heights, 0.6, color=np.where(shown > 0, figures.ORANGE, figures.BLUE)
    )
    axes.bar_label(bars, [f" {odds(value)} " for value in shown], fontsize="small")
    axes.axvspan(
        -np.log10(3), np.log10(3), color=figures.PALE, alpha=0.4, zorder=0, label="weak evidence"
    )
    reach = 1.6 * max(np.abs(heights).max(), 1)
    axes.set(
        xlabel="← favours the null      log10 BF10      favours the alternative →",
        xlim=(-reach, reach),
    )
    figures.name_rows(axes, names, max(values.size, len(names)), "Bayes factors", "strongest")


@describe.register
def _describe_bayes_factor_law(result: BayesFactorLaw) -> Iterator[Block]:
    row = {name: column[0] for name, column in result.columns().items()}
    null = "false null" if result.true_spread else "true null"
    yield (
        f"With {count(result.groups, 'group')} and true means of spread {number(result.true_spread)}, the "
        f"median BF01 is {odds(row['median'])}. The chance of strong evidence (over {STRONG:g} to 1) for the "
        f"{null} is {number(result.strong_evidence)}."
    )
    yield (
        f"Each further group multiplies BF01 by about {number(np.exp(result.growth_rate))}. Whenever the true "
        f"spread is below {number(result.critical_sd)}, more groups mean more evidence for the null."
    )
    cells = [
        number(row[name], 4) for name in ("mean", "sd", "median", "favours_null", "growth_rate")
    ]
    yield Table(["", "mean", "sd", "median", "P(> 0)", "mean a group"], [["log BF01", *cells]])


@figures.draw.register
def _draw_bayes_factor_law(result: BayesFactorLaw, figure: Any) -> None:
    groups = np.unique(np.linspace(1, max(200, result.groups), 25).astype(int))
    low, middle, high = (
        np.array([result.with_groups(k).ppf([0.05, 0.5, 0.95]) for k in groups]).T / LOG_TEN
    )
    axes = figure.subplots()
    axes.fill_between(groups, low, high, color=figures.PALE, alpha=0.5, label="90% of data sets")
    axes.plot(groups, middle, label="median", **figures.BEFORE)
    axes.plot(
        result.groups,
        result.log_bf01.median() / LOG_TEN,
        "o",
        color=figures.ORANGE,
        label="this design",
    )
    axes.axhline(0, color=figures.GREY, linewidth=1)
    axes.yaxis.set_major_formatter(lambda power, _: f"$10^{{{power:g}}}$")
    axes.set(xlabel="number of groups", ylabel="Bayes factor for the null")
    axes.set_title(
        f"Evidence for the null when the true means have spread {number(result.true_spread)}"
    )
    figures.legend_below(figure, 3)


@describe.register
def _describe_marginal_likelihood(result: MarginalLikelihood) -> Iterator[Block]:
    if result.reliable:
        yield (
            f"The log marginal likelihood is {located(result.log_value, 10 * result.error)} (Monte Carlo error "
            f"{number(result.error, 1)}), by bridge sampling. Compare it only between models of the same data."
        )
    else:
        yield "Unreliable: the marginal likelihood is withheld."
    yield Table(
        ["", "log value", "error"],
        [[result.model, located(result.log_value, 10 * result.error), number(result.error, 2)]],
    )


@figures.draw.register
def _draw_marginal_likelihood(result: MarginalLikelihood, figure: Any) -> None:
    if not result.reliable:
        figures.say_withheld(figure, result.notes)
        return
    axes = figure.subplots()
    axes.errorbar(
        [result.log_value],
        [0],
        xerr=2 * result.error,
        fmt="o",
        color=figures.BLUE,
        label="± 2 errors",
    )
    axes.ticklabel_format(axis="x", useOffset=False)
    figures.name_rows(axes, ["the fit"], 1, "Log marginal likelihood")
