"""How a washout size reads and looks."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from priorscope.analyses.washout_size import MOST, Washout
from priorscope.report import figures
from priorscope.report.page import Block, Table, describe
from priorscope.report.sentences import with_interval
from priorscope.report.wording import number


@describe.register
def _describe(result: Washout) -> Iterator[Block]:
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
def _draw(result: Washout, figure: Any) -> None:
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
