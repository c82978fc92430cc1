"""How a sweep reads and looks."""

import textwrap
from collections.abc import Iterator
from typing import Any

import numpy as np

from priorscope.analyses.sweep.grids import is_logarithmic
from priorscope.analyses.sweep.result import Sweep
from priorscope.language.decisions import Condition
from priorscope.report import figures
from priorscope.report.page import MOST_QUANTITIES, MOST_ROWS, Block, Table, describe
from priorscope.report.sentences import with_ratios
from priorscope.report.wording import LOG_TEN, estimate, listing, number, odds


def _conclusion(result: Sweep) -> str:
    """Where the decision holds, in words."""
    ranges = " and ".join(
        f"{name} from {number(g[0])} to {number(g[-1])}" for name, g in result.over.items()
    )
    if not result.decision:
        return f"The prior {result.prior} was swept over {ranges}."
    name, subject = next(iter(result.over)), f"The decision {result.decision}"
    gaps = ""
    if result.withheld:
        spans = listing(
            [f"{number(low)} to {number(high)}" for low, high, *_ in result.withheld], 3
        )
        gaps = (
            f" Nothing reliable can be said for {name} from {spans}."
            if len(result.over) == 1
            else " Parts are withheld."
        )
        if not (result.reliable.any() or result.holds):
            return f"Unreliable: the sweep over {ranges} is withheld."
    if not result.tipping_points and not result.withheld:
        return f"{subject} holds for {'every' if result.holds else 'no'} value of {ranges}."
    if not result.holds:
        return f"{subject} holds nowhere in the reliable part of {ranges}.{gaps}"
    if len(result.over) == 2:
        others = ", and not for others" if result.tipping_points else ""
        return f"{subject} holds for some values of {ranges}{others}.{gaps}"
    spans = listing([f"from {number(low, 4)} to {number(high, 4)}" for low, high in result.holds])
    tips = [
        number(tip, 4) + (f" (Monte Carlo error {number(error, 2)})" if error else "")
        for tip, error in zip(result.tipping_points, result.tipping_errors, strict=True)
    ]
    return f"{subject} holds for {name} {spans}.{f' It tips at {listing(tips)}.' if tips else ''}{gaps}"


@describe.register
def _describe(result: Sweep) -> Iterator[Block]:
    yield _conclusion(result)
    count = int(np.clip(MOST_ROWS // len(result.names), 3, 9))
    columns = result.rows(np.unique(np.linspace(0, result.reliable.size - 1, count).astype(int)))
    is_shown = np.arange(columns["reliable"].size) % len(result.names) < MOST_QUANTITIES
    columns = {name: column[is_shown] for name, column in columns.items()}
    sentences = [f"The prior is {result.prior}."]
    if "distance" in columns:
        baseline = with_ratios(result.baseline, result.model)
        subjects = listing(result.names)
        sentences.append(f"The estimate is of {subjects}, and distances are from {baseline}.")
    if best := result.maximum:
        where = " and ".join(f"{name} = {number(best[name])}" for name in result.over)
        sentences.append(f"BF10 is greatest, {odds(best['log_bf10'])}, at {where}.")
    yield " ".join(sentences)
    cells = {name: [number(v) for v in columns[name]] for name in result.over}
    if "quantity" in columns:
        cells["quantity"] = list(columns["quantity"])
    if "estimate" in columns:
        cells["estimate (95%)"] = [
            *map(estimate, columns["estimate"], columns["low"], columns["high"])
        ]
    headings = {"distance": "distance"} | {
        name: condition.subject if result.decision and not result.decision.only else name
        for name, condition in _conditions(result).items()
        if condition.names
    }
    cells |= {
        heading: [number(v, 4) for v in columns[name]]
        for name, heading in headings.items()
        if name in columns
    }
    if "log_bf10" in columns:
        cells["BF10"] = [odds(v) for v in columns["log_bf10"]]
    if "holds" in columns:
        cells["holds"] = [
            "withheld" if v is None else "yes" if v else "no" for v in columns["holds"]
        ]
    yield Table(list(cells), list(zip(*cells.values(), strict=True)))
    if not is_shown.all():
        yield "The other quantities are in to_frame(), or with --format csv."
    if len(result.over) == 2 and result.tipping_points:
        tips = sorted(result.tipping_points, key=lambda tip: tip[1])
        first, second = result.over
        yield Table(
            [second, f"{first} at which it tips"],
            [[number(b), number(a, 4)] for a, b in tips[:: 1 + len(tips) // 12]],
        )


def _conditions(result: Sweep) -> dict[str, Condition]:
    """By the columns of their values."""
    decision = result.decision
    return dict(zip(decision.columns, decision.conditions, strict=True)) if decision else {}


@figures.draw_chosen.register
def _draw_chosen(result: Sweep, figure: Any, var_names: Any) -> None:
    _draw(result.showing(var_names), figure)


@figures.draw.register
def _draw(result: Sweep, figure: Any) -> None:
    # The rows of the first quantity.
    columns = {name: column[:: len(result.names)] for name, column in result.columns().items()}
    curves: dict[str, tuple[Any, list[float]]] = {}
    for name, condition in _conditions(result).items():
        label, unit = ("log10 BF10", LOG_TEN) if condition.on_evidence else (condition.subject, 1)
        curves.setdefault(label, (columns[name] / unit, []))[1].append(condition.threshold / unit)
    if "log_bf10" in columns and not curves:
        curves["log10 BF10"] = columns["log_bf10"] / LOG_TEN, [0]
    if not columns["reliable"].any():
        figures.say_withheld(figure, result.notes)
    elif len(result.over) == 2:
        label, (values, _) = next(iter(curves.items()), ("estimate", (columns.get("estimate"), 0)))
        _draw_map(result, figure, label, values)
    else:
        _draw_line(result, figure, curves)


def _scale(grid: Any) -> str:
    return "log" if is_logarithmic(grid) else "linear"


def _draw_line(result: Sweep, figure: Any, curves: dict[str, Any]) -> None:
    columns, ((name, grid),) = result.columns(), result.over.items()
    subjects = result.names[: figures.MOST_PANELS] if "estimate" in columns else []
    panels = figure.subplots(len(curves) + len(subjects), 1, sharex=True, squeeze=False)[:, 0]
    figure.set_figheight(1.2 + (2.3 if len(panels) < 4 else 1.5) * len(panels))
    if subjects and len(subjects) < len(result.names):
        figure.suptitle(f"The first {len(subjects)} of {len(result.names):,} quantities")
    for axes, (label, (values, thresholds)) in zip(panels, curves.items(), strict=False):
        axes.plot(grid, values, **figures.BEFORE)
        for i, threshold in enumerate(thresholds):
            name_it = result.decision and not i and axes is panels[0]
            style = {"color": figures.GREY, "linestyle": "--", "linewidth": 1}
            axes.axhline(threshold, label="threshold" if name_it else None, **style)
        if result.tipping_points:
            heights = np.interp(result.tipping_points, grid, values)
            if result.decision and result.decision.only:
                heights[:] = thresholds[0]
            axes.errorbar(
                result.tipping_points,
                heights,
                xerr=2 * np.array(result.tipping_errors),
                fmt="o",
                color=figures.ORANGE,
                label="tipping point" if axes is panels[0] else None,
            )
            # An error may be far wider than the range.
            if max(result.tipping_errors):
                axes.set_xlim(grid[0], grid[-1])
        axes.set_ylabel(textwrap.fill(figures.literal(label, 60), 20, break_long_words=False))
    for i, (axes, subject) in enumerate(zip(panels[len(curves) :], subjects, strict=True)):
        mean, *ends = (columns[k][i :: len(result.names)] for k in ("estimate", "low", "high"))
        axes.fill_between(
            grid, *ends, color=figures.PALE, alpha=0.5, label=None if i else "95% interval"
        )
        axes.plot(grid, mean, label=None if i else "posterior mean", **figures.BEFORE)
        axes.set_ylabel(figures.literal(subject, 30))
    for i, (low, high) in enumerate(result.holds):
        panels[0].axvspan(
            low, high, color=figures.GREEN, alpha=0.12, label=None if i else "decision holds"
        )
    for axes in panels:
        for i, (low, high) in enumerate(result.withheld):
            name_it = not i and axes is panels[0]
            axes.axvspan(
                low,
                high,
                fill=False,
                hatch="//",
                edgecolor=figures.PALE,
                label="withheld" if name_it else None,
            )
    panels[-1].set(xlabel=figures.literal(f"{name} in {result.prior}", 75), xscale=_scale(grid))
    if result.decision or "estimate" in columns:
        figures.legend_below(figure, 3)


def _draw_map(result: Sweep, figure: Any, label: str, values: Any) -> None:
    axes, ((first, x), (second, y)) = figure.subplots(), result.over.items()
    figure.colorbar(
        axes.contourf(x, y, values.reshape(y.size, x.size), 12, cmap="cividis"),
        label=figures.literal(label, 40),
    )
    if result.tipping_points:
        axes.plot(
            *np.transpose(result.tipping_points),
            "o",
            color="white",
            mec="black",
            ms=5,
            label="tipping points",
        )
        figures.legend_below(figure)
    axes.set(
        xlabel=figures.literal(first),
        ylabel=figures.literal(second),
        xscale=_scale(x),
        yscale=_scale(y),
    )
