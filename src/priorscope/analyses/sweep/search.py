"""Following a decision along one name, to where it tips."""

from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from priorscope.analyses.sweep.gauges import Gauges
from priorscope.analyses.sweep.grids import is_logarithmic
from priorscope.analyses.sweep.path import SweepPath
from priorscope.analyses.sweep.refine import Refined, Span, refine
from priorscope.analyses.sweep.template import Setting
from priorscope.numerics.arrays import Array, runs
from priorscope.numerics.roots import crossings

_LEAST_POINTS = 20
_UNRESOLVED = (
    "Some stretches are withheld because the prior or the posterior changes too fast in them to be "
    "followed. Sweep a shorter range."
)


class Trace(NamedTuple):
    """The sweep along one name, with any other fixed."""

    trusted: Array
    values: Array
    tips: list[tuple[float, float]]  # each with its error
    holds: list[Span]
    withheld: list[Span]
    visited: Array


def follow(path: SweepPath, gauges: Gauges, name: str, shown: Array, fixed: Setting) -> Trace:
    """`fixed` has a value for every name, in the sweep's order. That of `name` is ignored."""
    grid, unresolved = (
        searched(gauges, name, shown, fixed) if path.decision else Refined(_search_grid(shown), [])
    )
    settings = {other: np.full(grid.size, value) for other, value in fixed.items()} | {name: grid}
    trusted, values = path.trusted(settings), np.full(grid.size, np.nan)
    tips: list[tuple[float, float]] = []
    holds: list[Span] = []
    if (decision := path.decision) and trusted.any():
        values[trusted] = path.values({key: column[trusted] for key, column in settings.items()})
        trusted = ~np.isnan(values)

        @cache
        def margin(value: float) -> tuple[float, float]:
            found, error = path.value({**fixed, name: value})
            return decision.margin(found), error

        breaks = [high for _, high in unresolved]
        for whole in runs(trusted):
            for run in np.split(whole, np.flatnonzero(np.isin(grid[whole[1:]], breaks)) + 1):
                if run.size == 1 and unresolved:
                    continue
                margins = decision.margin(values[run])
                found = (
                    crossings(lambda x: margin(x)[0], grid[run], margins) if run.size > 1 else []
                )
                tips += [(tip, _error_of(tip, margin(tip)[1], grid[run], margins)) for tip in found]
                # The decision changes at each tipping point.
                pieces = list(pairwise([float(grid[run[0]]), *found, float(grid[run[-1]])]))
                holds += pieces[int(not margins[0] > 0) :: 2]
    if unresolved and _UNRESOLVED not in path.notes:
        path.notes.append(_UNRESOLVED)
    gaps = ~(trusted[:-1] & trusted[1:]) | np.isin(grid[:-1], [low for low, _ in unresolved])
    withheld = [(float(grid[run[0]]), float(grid[run[-1] + 1])) for run in runs(gaps)]
    places = grid.searchsorted(shown)
    return Trace(trusted[places], values[places], tips, holds, withheld, grid)


def searched(gauges: Gauges, name: str, shown: Array, fixed: Setting) -> Refined:
    """The values of one name that must be visited for nothing to lie between them."""
    return refine(lambda value: gauges({**fixed, name: value}), _search_grid(shown))


def _search_grid(shown: Array) -> Array:
    """However few points are shown, the search looks at enough."""
    on_logs = is_logarithmic(shown)
    axis = np.log(shown) if on_logs else shown
    steps = np.maximum(
        np.ceil(2 * np.diff(axis)) * on_logs, np.ceil((_LEAST_POINTS - 1) / max(shown.size - 1, 1))
    )
    places = np.cumsum([0, *steps]).astype(int)
    grid = np.interp(np.arange(places[-1] + 1), places, axis)
    grid = np.exp(grid) if on_logs else grid
    grid[places] = shown
    return np.unique(grid)


def _error_of(tip: float, margin_error: float, grid: Array, margins: Array) -> float:
    if not margin_error:
        return 0.0
    above = int(np.clip(np.searchsorted(grid, tip), 1, grid.size - 1))
    slope = (margins[above] - margins[above - 1]) / (grid[above] - grid[above - 1])
    return float(margin_error / abs(slope))
