"""How survey estimates read and look."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from priorscope.analyses.survey_mean import METHODS, SurveyEstimate, SurveyMean
from priorscope.report import figures
from priorscope.report.page import Block, Table, describe
from priorscope.report.wording import located, number, span

_NAMES = ("hierarchical", "independent priors", "Horvitz-Thompson", "Hájek")


@describe.register
def _describe(result: SurveyMean) -> Iterator[Block]:
    name, best = "hierarchical", result.hierarchical
    if not best.reliable:
        name, best = "Hájek", result.hajek
    yield (
        f"The {name} estimate of the mean over "
        f"{result.population:,.0f} units is {located(best.estimate, best.sd)} "
        f"(95% interval {span(best.low, best.high)})."
    )
    if result.independent.reliable:
        yield (
            f"Independent priors give {located(result.independent.estimate, best.sd)}: under them the sample "
            f"teaches nothing about other units. The prior is {result.prior}. The finite population adds "
            f"{number(result.correction, 2)} to the estimate of the shared mean, and could add at most "
            f"{number(result.correction_bound, 2)}."
        )
    rows = [
        _row(name, getattr(result, method)) for name, method in zip(_NAMES, METHODS, strict=True)
    ]
    yield Table(["method", "estimate", "sd", "95% interval", "of"], rows)


def _row(name: str, found: SurveyEstimate) -> list[str]:
    centre, interval = located(found.estimate, found.sd), span(found.low, found.high)
    return [name, centre, number(found.sd, 2), interval, found.estimates]


@figures.draw.register
def _draw(result: SurveyMean, figure: Any) -> None:
    columns = result.columns()
    axes = figure.subplots()
    places = np.arange(len(METHODS))
    axes.hlines(places, columns["low"], columns["high"], color=figures.BLUE, label="95% interval")
    axes.plot(columns["estimate"], places, "o", color=figures.BLUE, label="estimate")
    axes.set_xlabel("population mean")
    figures.name_rows(axes, _NAMES, len(METHODS), "Survey estimates", "")
