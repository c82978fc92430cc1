"""How a comparison reads and looks when it is by quantity, as on a fit."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from priorscope.analyses.compare import Comparison
from priorscope.numerics.arrays import Array
from priorscope.report import figures
from priorscope.report.page import (
    MOST_QUANTITIES,
    Block,
    Table,
    rows_left_out,
    worst_first,
)
from priorscope.report.sentences import (
    CAUTION,
    decision_sentences,
    evidence_sentence,
    tally,
    with_interval,
)
from priorscope.report.wording import count, estimate, number, yardstick


def describe_quantities(result: Comparison) -> Iterator[Block]:
    columns = result.columns()
    changes = [
        f"The prior on {name} changes from {with_interval(before)} to {with_interval(after)}."
        for name, before, after in result.changes[:6]
    ] + ([f"{len(result.changes) - 6} more priors change."] if len(result.changes) > 6 else [])
    if not columns["reliable"].any():
        yield "Unreliable: there is no saying what the new prior would do. The notes say why."
        yield " ".join(changes)
        yield from _describe_approximate(columns)
        return
    rows = worst_first(columns["relative"], MOST_QUANTITIES)
    top = {name: column[rows[0]] for name, column in columns.items()}
    error = "Monte Carlo error" if result.model.has_draws else "numerical error at most"
    yield (
        f"The new prior has a {top['verdict']} effect: it moves {top['quantity']} by "
        f"{number(top['distance'])} ({error} {number(top['error'], 2)}), which is "
        f"{number(top['relative'], 2)} {yardstick(result.worst_row())}. Across "
        f"{count(len(result.names), 'quantity', 'quantities')} the effect is {tally(columns['verdict'])}."
        + (f" {CAUTION}" if top["verdict"] == "negligible" else "")
    )
    yield from decision_sentences(result)
    yield " ".join(changes)
    header = [
        "quantity",
        "distance",
        "error",
        "relative",
        "verdict",
        "before: mean (95%)",
        "after: mean (95%)",
    ]
    yield Table(header, [_row(columns, row) for row in rows])
    yield from rows_left_out(len(result.names), MOST_QUANTITIES)
    k = f", Pareto k {result.pareto_k:.2f}" if np.isfinite(result.pareto_k) else ""
    draws = f"; {result.effective_draws:,.0f} effective draws{k}" if result.model.has_draws else ""
    yield f"Method: {result.method}{draws}.{evidence_sentence(result.log_evidence_ratio)}"


def _row(columns: Mapping[str, Array], row: int) -> list[str]:
    cells = [columns["quantity"][row], number(columns["distance"][row])]
    cells += [number(columns[name][row], 2) for name in ("error", "relative")]
    cells.append(columns["verdict"][row])
    for when in ("before", "after"):
        cells.append(
            estimate(*(columns[f"{name}_{when}"][row] for name in ("mean", "low", "high")))
        )
    return cells


def _describe_approximate(columns: Mapping[str, Array]) -> Iterator[Block]:
    if "approximate_distance" not in columns:
        return
    distance, relative = columns["approximate_distance"], columns["approximate_relative"]
    yield "A normal approximation, only to judge whether a refit is worth it; do not report it:"
    rows = [
        [columns["quantity"][row], number(distance[row], 1), number(relative[row], 1)]
        for row in worst_first(relative, 5)
    ]
    yield Table(["quantity", "rough distance", "rough relative"], rows)


def draw_quantities(result: Comparison, figure: Any) -> None:
    columns = result.columns()
    if not columns["reliable"].any():
        figures.say_withheld(figure, result.notes)
        return
    rows = worst_first(columns["relative"], figures.MOST_BARS)
    shown = {name: column[rows] for name, column in columns.items()}
    # Quantities have different units, so each is drawn in its own posterior sd.
    unit = np.where(shown["sd_before"] > 0, shown["sd_before"], 1.0)
    summaries = [
        [
            (shown[f"{name}_{when}"] - shown["mean_before"]) / unit
            for name in ("mean", "low", "high")
        ]
        for when in ("before", "after")
    ]
    errors = (
        2
        * shown["error"]
        * shown["relative"]
        / np.where(shown["distance"] > 0, shown["distance"], 1)
    )
    intervals = figures.shift_chart(
        figure,
        list(shown["quantity"]),
        len(result.names),
        summaries,
        shown["relative"],
        result.thresholds,
        errors,
    )
    intervals.set_xlabel("mean and 95% interval, in sds from the mean before")
