"""How a worst case reads and looks."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from priorscope.analyses.worst_case import WorstCase
from priorscope.models.calls import chosen_among
from priorscope.report import figures
from priorscope.report.page import Block, Table, describe
from priorscope.report.wording import number, span


def _breakdown_sentence(result: WorstCase) -> str:
    factor = result.breakdown_factor
    if factor is None or np.isnan(factor):
        return ""
    if factor == np.inf:
        return f"No prior with the same support overturns the verdict on {result.decision}."
    if factor < 1 + 1e-6:
        return f"The tails are so heavy that any factor above 1 can overturn the verdict on {result.decision}."
    change = f"{number(factor)}-fold per {number(result.scale)}"
    return f"To overturn the verdict on {result.decision}, a prior's ratio to yours must change {change}."


@describe.register
def _describe(result: WorstCase) -> Iterator[Block]:
    priors = f"all priors whose ratio to yours changes at most {result.factor:g}-fold per {number(result.scale)}"
    if not result.reliable:
        yield f"Unreliable: the range over {priors} is withheld."
    elif np.isinf(result.mean_range).any():
        yield f"Over {priors}, the posterior mean of {result.parameter} is unbounded, as its tail is heavy."
    else:
        yield f"Over {priors}, the posterior mean of {result.parameter} stays from {span(*result.mean_range)}."
    if sentence := _breakdown_sentence(result):
        yield sentence
    rows = [["posterior mean", *(number(v, 4) for v in (result.mean, *result.mean_range))]]
    if result.decision and result.probability_range and result.probability is not None:
        rows.append(
            [
                result.decision.conditions[0].subject,
                *(number(v, 4) for v in (result.probability, *result.probability_range)),
            ]
        )
    yield Table(["", "your prior", "least", "greatest"], rows)


@figures.draw.register
def _draw(result: WorstCase, figure: Any) -> None:
    curve, axes = result.curve, figure.subplots()
    low, high = (np.where(np.isfinite(curve[end]), curve[end], np.nan) for end in ("low", "high"))
    axes.fill_between(curve["factor"], low, high, color=figures.PALE, alpha=0.5)
    axes.plot(curve["factor"], high, label="greatest", **figures.BEFORE)
    axes.plot(curve["factor"], low, label="least", **figures.AFTER)
    axes.axvline(result.factor, color=figures.GREY, linestyle=":", label="your factor")
    if result.decision:
        axes.axhline(
            result.decision.conditions[0].threshold,
            color=figures.GREY,
            linestyle="--",
            linewidth=1,
            label="threshold",
        )
    label = (
        result.decision.conditions[0].subject
        if result.decision
        else f"posterior mean of {result.parameter}"
    )
    axes.set(
        xlabel=f"factor per {number(result.scale)}", ylabel=figures.literal(label, 40), xscale="log"
    )
    figures.legend_below(figure, 4)


@figures.draw_chosen.register
def _draw_chosen(result: WorstCase, figure: Any, var_names: Any) -> None:
    chosen_among(var_names, [result.parameter])  # it has no other
    _draw(result, figure)
