"""What all plots share. Matplotlib's global settings are never changed."""

import textwrap
from collections.abc import Sequence
from functools import singledispatch
from typing import TYPE_CHECKING, Any

import numpy as np

from priorscope.analyses.result import Result
from priorscope.errors import InputError
from priorscope.numerics.arrays import Array
from priorscope.report.page import most_telling
from priorscope.report.wording import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart. Line styles differ too.
BLUE, ORANGE, GREEN, GREY = "#0072B2", "#D55E00", "#009E73", "#666666"
PALE = "#BBBBBB"
BEFORE = {"color": BLUE, "linestyle": "-"}
AFTER = {"color": ORANGE, "linestyle": "--"}
MOST_BARS = 25
MOST_PANELS = 6


@singledispatch
def draw(result: Result, figure: "Figure") -> None:
    raise NotImplementedError(type(result))


@singledispatch
def draw_chosen(result: Result, figure: "Figure", var_names: Any) -> None:
    raise no_quantities(result)


def no_quantities(result: Result) -> InputError:
    return InputError(
        f"This result of {result.verb} has no quantities to choose among. Leave out var_names."
    )


def plot(result: Result, figure: "Figure | None" = None, var_names: Any = None) -> "Figure":
    if figure is None:
        from matplotlib import pyplot

        figure = pyplot.figure()
    figure.set_layout_engine("constrained")
    figure.set_size_inches(7, 4.2)
    if var_names is None:
        draw(result, figure)
    else:
        draw_chosen(result, figure, var_names)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def literal(text: object, most: int = 70) -> str:
    """A user's text, shortened, and safe from Matplotlib's mathematics mode."""
    text = printable(text)
    return (text if len(text) <= most else text[: most - 1] + "…").replace("$", r"\$")


def say_withheld(figure: "Figure", notes: Sequence[str]) -> None:
    text = "\n\n".join(textwrap.fill(literal(note, 400), 75) for note in notes[:3])
    figure.text(0.5, 0.5, text, ha="center", va="center")
    figure.suptitle("The result is withheld")


def chosen_rows(values: Array, names: Sequence[str], chosen: Array) -> tuple[Array, str]:
    """In the order asked if they all fit, and else the most telling; with `first` for `name_rows`."""
    if chosen.size <= MOST_BARS:
        return chosen, ""
    return chosen[most_telling(values[chosen], [names[row] for row in chosen], MOST_BARS)], "worst"


def name_rows(
    axes: Any, names: Sequence[str], total: int, title: str, first: str = "worst"
) -> None:
    """Finish a chart that has one row a name. `first` is what is on top, if they are ranked."""
    figure = axes.figure
    axes.set_yticks(range(len(names)), [literal(name, 28) for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)
    figure.set_figheight(max(2.8, 1.7 + 0.24 * len(names)))
    scope = [f"{len(names)} of {total:,}"] * (len(names) < total)
    scope += [f"{first} first"] * bool(first and total > 2)
    figure.suptitle(f"{title}: {', '.join(scope)}" if scope else title)
    legend_below(figure, columns=4)


def legend_below(figure: "Figure", columns: int = 2) -> None:
    figure.legend(loc="outside lower center", ncols=columns, fontsize="small", frameon=False)


def shift_chart(
    figure: "Figure",
    names: Sequence[str],
    total: int,
    summaries: Sequence[Any],
    relative: Array,
    thresholds: tuple[float, float],
    errors: Array | None = None,
    first: str = "worst",
) -> "Axes":
    """By row, two (mean, low, high) summaries beside the relative distance between them."""
    intervals, bars = figure.subplots(1, 2, sharey=True, width_ratios=(3, 2))
    places = np.arange(len(names))
    looks = (("prior", BLUE, "o", -0.17), ("alternative", ORANGE, "s", 0.17))
    for (mean, low, high), (role, colour, marker, nudge) in zip(summaries, looks, strict=True):
        intervals.hlines(places + nudge, low, high, color=colour)
        intervals.plot(mean, places + nudge, marker, color=colour, ms=4, label=role)
    bars.barh(places, relative, xerr=errors, color=PALE, height=0.6)
    for place in places[np.isnan(relative)]:
        bars.text(0, place, " withheld", va="center")
    for threshold, word, style in zip(thresholds, ("moderate", "large"), (":", "--"), strict=True):
        bars.axvline(threshold, color=GREY, linestyle=style, linewidth=1, label=f"{word} from here")
    bars.set(
        xlabel="relative distance" + ("" if errors is None else "\n± 2 errors"), xlim=(0, None)
    )
    name_rows(intervals, names, total, "Effect of the prior", first)
    return intervals
