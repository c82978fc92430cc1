"""What all plots share. Matplotlib's global settings are never changed."""

from functools import singledispatch
from typing import TYPE_CHECKING

from priorscope.analyses.result import Result
from priorscope.report.wording import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart. Line styles differ too.
BLUE, ORANGE, GREEN, GREY = "#0072B2", "#D55E00", "#009E73", "#666666"
BEFORE = {"color": BLUE, "linestyle": "-"}
AFTER = {"color": ORANGE, "linestyle": "--"}
MOST_BARS = 25


@singledispatch
def draw(result: Result, figure: "Figure") -> None:
    raise NotImplementedError(type(result))


def plot(result: Result, figure: "Figure | None" = None) -> "Figure":
    if figure is None:
        from matplotlib import pyplot

        figure = pyplot.figure()
    figure.set_layout_engine("constrained")
    figure.set_size_inches(7, 4.2)
    draw(result, figure)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def literal(text: object, most: int = 70) -> str:
    """A user's text, shortened, and safe from Matplotlib's mathematics mode."""
    text = printable(text)
    return (text if len(text) <= most else text[: most - 1] + "…").replace("$", r"\$")


def say_withheld(figure: "Figure") -> None:
    figure.text(0.5, 0.5, "The result is withheld. Its notes say why.", ha="center")


def name_rows(axes: "Axes", names: list[str], figure: "Figure") -> None:
    """Label a chart that has one row a name, the first on top, and make room for them."""
    axes.set_yticks(range(len(names)), [literal(name, 28) for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)
    figure.set_figheight(max(2.8, 1.7 + 0.24 * len(names)))


def mark_thresholds(axes: "Axes", thresholds: tuple[float, float]) -> None:
    for threshold, word, style in zip(thresholds, ("moderate", "large"), (":", "--"), strict=True):
        axes.axvline(threshold, color=GREY, linestyle=style, linewidth=1, label=f"{word} from here")
