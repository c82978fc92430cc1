"""How a comparison reads and looks when it is by quantity, as on a fit."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from priorscope.analyses.compare import ROLES, Comparison
from priorscope.models.calls import chosen_among
from priorscope.numerics.arrays import Array
from priorscope.report import figures
from priorscope.report.page import (
    MOST_QUANTITIES,
    Block,
    Table,
    most_telling,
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


def _rows_to_show(result: Comparison, most: int) -> Array:
    if result.has_chosen_rows and len(result.names) <= most:
        return np.arange(len(result.names))
    decided = result.decision.names if result.decision else ()
    relative = result.columns()["relative"]
    return most_telling(relative, result.names, most, decided, result.model.derived_names)


def describe_quantities(result: Comparison) -> Iterator[Block]:
    columns = result.columns()
    changes = [
        f"The prior on {name} changes from {with_interval(before)} to {with_interval(after)}."
        if before is not None
        else f"Outside evidence on {name} is added: {after}."
        for name, before, after in result.changes[:6]
    ] + ([f"{len(result.changes) - 6} more priors change."] if len(result.changes) > 6 else [])
    changes = changes or ["No prior is known to change."]
    if not columns["reliable"].any():
        yield "Unreliable: there is no saying what the new prior would do. The notes say why."
        yield " ".join(changes)
        yield from _describe_approximate(columns)
        return
    rows = _rows_to_show(result, MOST_QUANTITIES)
    worst = worst_first(columns["relative"], 1)[0]
    top = {name: column[worst] for name, column in columns.items()}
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


@figures.draw_chosen.register
def _draw_chosen(result: Comparison, figure: Any, var_names: Any) -> None:
    if not result.model.by_quantity:
        raise figures.no_quantities(result)
    draw_quantities(result, figure, chosen_among(var_names, result.names))


def draw_quantities(result: Comparison, figure: Any, chosen: Array | None = None) -> None:
    """A few chosen quantities are drawn as densities, and otherwise each is a row."""
    columns = result.columns()
    if chosen is None and result.has_chosen_rows:
        chosen = np.arange(len(result.names))
    if not columns["reliable"][slice(None) if chosen is None else chosen].any():
        figures.say_withheld(figure, result.notes)
    elif chosen is None:
        _draw_rows(
            result, figure, _rows_to_show(result, figures.MOST_BARS), len(result.names), "worst"
        )
    elif chosen.size <= figures.MOST_PANELS:
        _draw_densities(result, figure, chosen)
    else:
        rows, first = figures.chosen_rows(columns["relative"], result.names, chosen)
        _draw_rows(result, figure, rows, chosen.size, first)


def _draw_densities(result: Comparison, figure: Any, rows: Array) -> None:
    columns, across = result.columns(), min(rows.size, 2)
    down = -(-rows.size // across)
    figure.set_figheight(max(3.8, 0.8 + 2.4 * down))
    looks = list(zip(ROLES, ("before", "after"), (figures.BEFORE, figures.AFTER), strict=True))
    legend = {}
    for place, row in enumerate(rows):
        axes, name = figure.add_subplot(down, across, place + 1), result.names[row]
        axes.set_xlabel(figures.literal(name, 40))
        if not (found := result.densities(name)):
            axes.text(0.5, 0.5, "withheld", ha="center", transform=axes.transAxes)
            axes.set(xticks=[], yticks=[])
            continue
        for role, when, style in looks:
            heights = getattr(found, when)
            marks = {"linestyle": "", "marker": "o" if when == "before" else "x"}
            style = style | marks if found.is_discrete else style
            (line,) = axes.plot(found.points, heights, linewidth=2, **style)
            legend[f"posterior under the {role}", found.is_discrete] = line
            if not found.is_discrete:
                axes.fill_between(found.points, heights, color=style["color"], alpha=0.08)
        top = 1.08 * max(found.before.max(), found.after.max())
        axes.set_ylim(0, top if 0 < top < np.inf else None)
        axes.set_ylabel("probability" if found.is_discrete else "density")
        if found.is_discrete:
            axes.locator_params("x", integer=True)
        distance, error = number(columns["distance"][row], 2), number(columns["error"][row], 1)
        moved = f"{distance} ± {error}" if result.model.has_draws else distance
        axes.set_title(f"{columns['verdict'][row]}: distance {moved}", fontsize="medium")
    figure.suptitle("Effect of the prior")
    labels = [label for label, _ in legend]
    figure.legend(
        legend.values(),
        labels,
        loc="outside lower center",
        ncols=2,
        fontsize="small",
        frameon=False,
    )


def _draw_rows(result: Comparison, figure: Any, rows: Array, total: int, first: str) -> None:
    columns = result.columns()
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
        total,
        summaries,
        shown["relative"],
        result.thresholds,
        errors,
        first,
    )
    intervals.set_xlabel("mean and 95% interval, in sds from the mean before")
