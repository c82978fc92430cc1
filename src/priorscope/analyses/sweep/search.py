"""Following a decision along one name, to where it tips."""

from collections.abc import Mapping
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from priorscope.analyses.sweep.grids import is_logarithmic
from priorscope.analyses.sweep.path import SweepPath
from priorscope.numerics.arrays import Array, runs
from priorscope.numerics.roots import crossings

_LEAST_POINTS = 20
Span = tuple[float, float]


class Trace(NamedTuple):
    """The sweep along its first name, with any second one fixed."""

    trusted: Array
    values: Array
    tips: list[tuple[float, float]]  # each with its error
    holds: list[Span]
    withheld: list[Span]


def follow(path: SweepPath, name: str, shown: Array, fixed: Mapping[str, float]) -> Trace:
    grid, places = _search_grid(shown)
    settings = {name: grid, **{other: np.full(grid.size, value) for other, value in fixed.items()}}
    trusted, values = path.trusted(settings), np.full(grid.size, np.nan)
    tips: list[tuple[float, float]] = []
    holds: list[Span] = []
    if (decision := path.decision) and trusted.any():
        values[trusted] = path.values({key: column[trusted] for key, column in settings.items()})
        trusted = ~np.isnan(values)

        @cache
        def margin(value: float) -> tuple[float, float]:
            found, error = path.value({name: value, **fixed})
            return decision.margin(found), error

        for run in runs(trusted):
            margins = decision.margin(values[run])
            found = crossings(lambda x: margin(x)[0], grid[run], margins) if run.size > 1 else []
            tips += [(tip, _error_of(tip, margin(tip)[1], grid[run], margins)) for tip in found]
            # The decision changes at each tipping point.
            pieces = list(pairwise([float(grid[run[0]]), *found, float(grid[run[-1]])]))
            holds += pieces[int(not margins[0] > 0) :: 2]
    withheld = [
        (float(grid[max(run[0] - 1, 0)]), float(grid[min(run[-1] + 1, grid.size - 1)]))
        for run in runs(~trusted)
    ]
    return Trace(trusted[places], values[places], tips, holds, withheld)


def _search_grid(shown: Array) -> tuple[Array, Array]:
    """However few points are shown, the search looks at enough. Also their places among those."""
    on_logs = is_logarithmic(shown)
    axis = np.log(shown) if on_logs else shown
    steps = np.maximum(
        np.ceil(2 * np.diff(axis)) * on_logs, np.ceil((_LEAST_POINTS - 1) / max(shown.size - 1, 1))
    )
    places = np.cumsum([0, *steps]).astype(int)
    grid = np.interp(np.arange(places[-1] + 1), places, axis)
    grid = np.exp(grid) if on_logs else grid
    grid[places] = shown
    return grid, places


def _error_of(tip: float, margin_error: float, grid: Array, margins: Array) -> float:
    if not margin_error:
        return 0.0
    above = int(np.clip(np.searchsorted(grid, tip), 1, grid.size - 1))
    slope = (margins[above] - margins[above - 1]) / (grid[above] - grid[above - 1])
    return float(margin_error / abs(slope))
