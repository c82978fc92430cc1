"""How a prior's effective sample size reads and looks."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from priorscope.analyses.prior_ess import DEFINITIONS, PriorSize
from priorscope.report import figures
from priorscope.report.page import Block, Table, describe
from priorscope.report.sentences import with_interval
from priorscope.report.wording import number


@describe.register
def _describe(result: PriorSize) -> Iterator[Block]:
    verdict = f"is worth {result.worth}" if result.worth else "has no effective sample size"
    yield f"The prior {verdict}. It is {with_interval(result.prior, result.model)}."
    sizes = {label: getattr(result, name) for name, label in DEFINITIONS.items()}
    sizes.update([result.preferred] if result.preferred else [])
    yield Table(
        ["definition", "effective sample size"],
        [[k, "undefined" if np.isnan(v) else number(v, 4)] for k, v in sizes.items()],
    )


@figures.draw.register
def _draw(result: PriorSize, figure: Any) -> None:
    axes = figure.subplots()
    sizes = np.array([getattr(result, name) for name in DEFINITIONS])
    bars = axes.barh(range(sizes.size), np.nan_to_num(sizes), 0.6, color=figures.PALE)
    axes.bar_label(bars, [" undefined" if np.isnan(size) else f" {number(size)}" for size in sizes])
    axes.axvline(result.model.size, color=figures.BLUE, linestyle="--", label="the data")
    axes.set_xlabel("observations")
    figures.name_rows(axes, list(DEFINITIONS.values()), sizes.size, "What the prior is worth", "")
