"""How power-scaling reads and looks."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from priorscope.analyses.power_scale import INSENSITIVE, UNTESTED, PowerScaling
from priorscope.models.calls import chosen_among
from priorscope.numerics.arrays import Array
from priorscope.report import figures
from priorscope.report.page import (
    MOST_QUANTITIES,
    Block,
    Table,
    describe,
    most_telling,
    rows_left_out,
)
from priorscope.report.wording import count, listing, number


def _headline(result: PowerScaling, worst: int, culprit: str | None) -> str:
    columns = result.columns()
    if not columns["prior_reliable"].any():
        untested = UNTESTED in columns["diagnosis"]
        return (
            "Power-scaling can't test these priors." if untested else "Unreliable: see the notes."
        )
    judged = count(int(columns["prior_reliable"].sum()), "quantity", "quantities")
    if not (sensitive := np.sum(columns["prior"] >= result.threshold)):
        return (
            f"None of {judged} is sensitive to small changes in the priors' strength. That does not "
            "show that the priors are right."
        )
    mainly = f", mainly to the prior on {culprit}" if culprit and result.scaled[1:] else ""
    return (
        f"Of {judged}, {sensitive:,} {'is' if sensitive == 1 else 'are'} sensitive to the prior. "
        f"{result.names[worst]} is the most so{mainly}: doubling the priors' power moves it by "
        f"about {number(columns['prior_shift'][worst], 2)}."
    )


@describe.register
def _describe(result: PowerScaling) -> Iterator[Block]:
    columns = result.columns()
    rows = most_telling(columns["prior"], result.names, MOST_QUANTITIES, result.fit.derived_names)
    flagged = rows[columns["prior"][rows] >= result.threshold]
    culprits = dict(zip(flagged, result.responsible(flagged), strict=True))
    yield _headline(result, rows[0], culprits.get(rows[0]))
    yield f"Priors scaled: {listing(result.scaled, 12)}. Scores from {result.threshold:g} count as sensitive."
    yield Table(
        ["quantity", "prior", "likelihood", "prior shift", "mainly from", "diagnosis"],
        [
            [
                result.names[row],
                *(number(columns[name][row], 2) for name in ("prior", "likelihood", "prior_shift")),
                culprits.get(row) or "",
                columns["diagnosis"][row].replace(INSENSITIVE, "insensitive"),
            ]
            for row in rows
        ],
    )
    yield from rows_left_out(len(result.names), MOST_QUANTITIES)


@figures.draw.register
def _draw(result: PowerScaling, figure: Any) -> None:
    scores, derived = result.columns()["prior"], result.fit.derived_names
    rows = most_telling(scores, result.names, figures.MOST_BARS, derived)
    _draw_rows(result, figure, rows, len(result.names), "worst")


@figures.draw_chosen.register
def _draw_chosen(result: PowerScaling, figure: Any, var_names: Any) -> None:
    chosen = chosen_among(var_names, result.names)
    rows, first = figures.chosen_rows(result.columns()["prior"], result.names, chosen)
    _draw_rows(result, figure, rows, chosen.size, first)


def _draw_rows(result: PowerScaling, figure: Any, rows: Array, total: int, first: str) -> None:
    columns = result.columns()
    axes, places = figure.subplots(), np.arange(rows.size)
    axes.barh(places, columns["prior"][rows], height=0.6, color=figures.ORANGE, label="prior")
    axes.plot(
        columns["likelihood"][rows], places, "o", color=figures.BLUE, ms=5, label="likelihood"
    )
    for place in places[np.isnan(columns["prior"][rows])]:
        axes.text(0, place, f" {columns['diagnosis'][rows[place]]}", va="center")
    axes.axvline(result.threshold, color=figures.GREY, linestyle="--", label="sensitive from here")
    axes.set(xlabel="power-scaling sensitivity", xlim=(0, None))
    figures.name_rows(axes, [result.names[row] for row in rows], total, "Sensitivity", first)
