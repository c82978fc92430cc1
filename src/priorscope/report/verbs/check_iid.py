"""How the check of independent priors reads and looks."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from priorscope.analyses.check_iid import IndependenceCheck
from priorscope.report import figures
from priorscope.report.page import MOST_ROWS, Block, Table, describe
from priorscope.report.wording import count, number, span


def _explanation(row: Mapping[str, Any]) -> str:
    return (
        f"The data contradict the independent prior on {row['variable']}, {row['prior']} (p = "
        f"{number(row['p_value'], 1)}). It all but fixes the {row['elements']:,} elements' mean at "
        f"{span(row['implied_mean_low'], row['implied_mean_high'])} and their sd at "
        f"{span(row['implied_sd_low'], row['implied_sd_high'])}; the data support a mean of "
        f"{number(row['supported_mean'], 2)} and an sd of {number(row['supported_sd'], 2)}."
    )


@describe.register
def _describe(result: IndependenceCheck) -> Iterator[Block]:
    columns = result.columns()
    rows = [
        {name: column[i] for name, column in columns.items()}
        for i in np.argsort(columns["p_value"])
    ]
    for row in (row for row in rows[:5] if row["flagged"]):
        yield (
            f"{_explanation(row)} That distorts Bayes factors, and a typical element's estimate by about "
            f"{number(row['relative_shift'], 1)} posterior sds. Use {row['hierarchical']} instead."
        )
    if not columns["flagged"].any():
        checked = count(int(columns["reliable"].sum()), "vector")
        yield f"The data don't contradict the independent priors on {checked}. Weak data contradict nothing."
    yield Table(
        ["variable", "prior sd", "its range for the vector", "supported sd", "p", "flagged"],
        [
            [
                row["variable"],
                number(row["prior_sd"]),
                span(row["implied_sd_low"], row["implied_sd_high"]),
                number(row["supported_sd"], 2),
                number(row["p_value"], 2),
                "withheld" if not row["reliable"] else "yes" if row["flagged"] else "no",
            ]
            for row in rows[:MOST_ROWS]
        ],
    )


@figures.draw.register
def _draw(result: IndependenceCheck, figure: Any) -> None:
    columns = result.columns()
    rows = np.argsort(columns["p_value"])[: figures.MOST_BARS]
    low, high, supported = (
        columns[k][rows] / columns["prior_sd"][rows]
        for k in ("implied_sd_low", "implied_sd_high", "supported_sd")
    )
    axes, places = figure.subplots(), np.arange(rows.size)
    axes.hlines(
        places, low, high, color=figures.BLUE, linewidth=6, label="what the prior allows (95%)"
    )
    axes.plot(
        supported, places, "D", color=figures.ORANGE, clip_on=False, label="what the data support"
    )
    axes.set(xlabel="sd of the vector's elements, over the prior's sd", xlim=(0, None))
    figures.name_rows(
        axes, list(columns["variable"][rows]), len(result.names), "Independent priors"
    )


@figures.draw_chosen.register
def _draw_chosen(result: IndependenceCheck, figure: Any, var_names: Any) -> None:
    _draw(result.showing(var_names), figure)
