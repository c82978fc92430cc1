"""How a Bayes factor's sampling law reads and looks."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from priorscope.analyses.bayes_factor_law import STRONG, BayesFactorLaw
from priorscope.report import figures
from priorscope.report.page import Block, Table, describe
from priorscope.report.wording import LOG_TEN, count, number, odds


@describe.register
def _describe(result: BayesFactorLaw) -> Iterator[Block]:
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
def _draw(result: BayesFactorLaw, figure: Any) -> None:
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
