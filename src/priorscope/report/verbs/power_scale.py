"""How power-scaling reads and looks."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from priorscope.analyses.power_scale import INSENSITIVE, UNTESTED, PowerScaling
from priorscope.report import figures
from priorscope.report.page import (
    MOST_QUANTITIES,
    Block,
    Table,
    describe,
    rows_left_out,
    worst_first,
)
from priorscope.report.wording import count, listing, number


@describe.register
def _describe(result: PowerScaling) -> Iterator[Block]:
    columns = result.columns()
    rows = worst_first(columns["prior"], MOST_QUANTITIES)
    sensitive = columns["prior"] >= result.threshold
    flagged = rows[sensitive[rows]]
    culprits = dict(zip(flagged, result.responsible(flagged), strict=True))
    judged = count(int(columns["prior_reliable"].sum()), "quantity", "quantities")
    if flagged.size:
        culprit = (
            f", mainly to the prior on {culprits[rows[0]]}"
            if culprits[rows[0]] and result.scaled[1:]
            else ""
        )
        yield (
            f"Of {judged}, {sensitive.sum():,} {'is' if sensitive.sum() == 1 else 'are'} sensitive to "
            f"the prior. {result.names[rows[0]]} is the most so{culprit}: doubling the priors' power "
            f"moves it by about {number(columns['prior_shift'][rows[0]], 2)}."
        )
    elif columns["prior_reliable"].any():
        yield (
            f"None of {judged} is sensitive to small changes in the priors' strength. That does not "
            "show that the priors are right."
        )
    else:
        untested = UNTESTED in columns["diagnosis"]
        yield "Power-scaling can't test these priors." if untested else "Unreliable: see the notes."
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
    columns = result.columns()
    rows = worst_first(columns["prior"], figures.MOST_BARS)
    axes, places = figure.subplots(), np.arange(rows.size)
    axes.barh(places, columns["prior"][rows], height=0.6, color=figures.ORANGE, label="prior")
    axes.plot(
        columns["likelihood"][rows], places, "o", color=figures.BLUE, ms=5, label="likelihood"
    )
    for place in places[np.isnan(columns["prior"][rows])]:
        axes.text(0, place, f" {columns['diagnosis'][rows[place]]}", va="center")
    axes.axvline(result.threshold, color=figures.GREY, linestyle="--", label="sensitive from here")
    axes.set(xlabel="power-scaling sensitivity", xlim=(0, None))
    figures.name_rows(axes, [result.names[row] for row in rows], len(result.names), "Sensitivity")
