"""How a marginal likelihood reads and looks."""

from collections.abc import Iterator
from typing import Any

from priorscope.analyses.marginal_likelihood import MarginalLikelihood
from priorscope.report import figures
from priorscope.report.page import Block, Table, describe
from priorscope.report.wording import located, number


@describe.register
def _describe(result: MarginalLikelihood) -> Iterator[Block]:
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
def _draw(result: MarginalLikelihood, figure: Any) -> None:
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
