"""How the prior's effect across a study's outcomes reads and looks."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from priorscope.analyses.across_outcomes import AcrossOutcomes
from priorscope.report import figures
from priorscope.report.page import Block, Table, describe
from priorscope.report.sentences import with_interval
from priorscope.report.wording import number


@describe.register
def _describe(result: AcrossOutcomes) -> Iterator[Block]:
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
def _draw(result: AcrossOutcomes, figure: Any) -> None:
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
