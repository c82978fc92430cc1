"""Following a decision along one name, to where it tips."""

from collections.abc import Callable, Mapping
from functools import cache
from itertools import pairwise
from math import copysign, sqrt
from typing import Any, NamedTuple

import numpy as np

from priorscope.analyses.sweep.gauges import Readings, jumps, readings
from priorscope.analyses.sweep.grids import is_logarithmic
from priorscope.analyses.sweep.path import Path, Setting
from priorscope.errors import InputError
from priorscope.notes import Note
from priorscope.numerics.arrays import Array, runs
from priorscope.numerics.roots import crossings

_LEAST_POINTS = 20
MOST_ADDED = 1000
# The gauges are read at about this many of a grid's values, and at others only where they jump.
_FIRST_READINGS = 20
Span = tuple[float, float]


class Refined(NamedTuple):
    grid: Array
    unresolved: list[Span]
    readings: Mapping[float, Any]


class Trace(NamedTuple):
    """The sweep along one name, with any other fixed."""

    trusted: Array
    values: Array
    tips: list[tuple[float, float]]  # each with its error
    holds: list[Span]
    withheld: list[Span]
    visited: Array
    margins: Array  # at each visited value; NaN where it is withheld, or with no decision
    readings: Mapping[float, Readings]


def follow(path: Path, name: str, shown: Array, fixed: Setting) -> Trace:
    """`fixed` has a value for every name, in the sweep's order. That of `name` is ignored."""
    grid, unresolved, gauges = (
        searched(path, name, shown, fixed) if path.decision else (search_grid(shown), [], {})
    )
    settings = {other: np.full(grid.size, value) for other, value in fixed.items()} | {name: grid}
    trusted, values = path.trusted(settings), np.full(grid.size, np.nan)
    tips: list[tuple[float, float]] = []
    holds: list[Span] = []
    all_margins = values.copy()
    if (decision := path.decision) and trusted.any():
        values[trusted] = path.values({key: column[trusted] for key, column in settings.items()})
        trusted = ~np.isnan(values)
        all_margins[trusted] = decision.margin(values[trusted])

        @cache
        def margin(value: float) -> tuple[float, float]:
            found, error = path.value({**fixed, name: value})
            return decision.margin(found), error

        breaks = [high for _, high in unresolved]
        for whole in runs(trusted):
            for run in np.split(whole, np.flatnonzero(np.isin(grid[whole[1:]], breaks)) + 1):
                if run.size == 1 and unresolved:
                    continue
                margins = all_margins[run]
                found = (
                    crossings(lambda x: margin(x)[0], grid[run], margins) if run.size > 1 else []
                )
                tips += [(tip, _error_of(tip, margin(tip)[1], grid[run], margins)) for tip in found]
                # The decision changes at each tipping point.
                pieces = list(pairwise([float(grid[run[0]]), *found, float(grid[run[-1]])]))
                holds += pieces[int(not margins[0] > 0) :: 2]
    if unresolved:
        path.notes.append(Note("sweep_unresolved"))
    gaps = ~(trusted[:-1] & trusted[1:]) | np.isin(grid[:-1], [low for low, _ in unresolved])
    withheld = [(float(grid[run[0]]), float(grid[run[-1] + 1])) for run in runs(gaps)]
    places = grid.searchsorted(shown)
    return Trace(trusted[places], values[places], tips, holds, withheld, grid, all_margins, gauges)


def searched(path: Path, name: str, shown: Array, fixed: Setting) -> Refined:
    """The values of one name that must be visited for nothing to lie between them."""
    grid = search_grid(shown)
    if is_logarithmic(grid) and path.is_gradual:
        return Refined(grid, [], {})
    return refine(
        lambda value: readings(path.at({**fixed, name: value}), path.decision),
        jumps,
        grid,
        MOST_ADDED,
    )


def refine(
    read: Callable[[float], Any], differ: Callable[[Any, Any], bool], grid: Array, most: int
) -> Refined:
    """Add values to the grid, up to `most`, until no neighbours' readings differ."""
    first = np.union1d(grid[:: max(grid.size // _FIRST_READINGS, 1)], grid[-1:])
    known = {x: read(x) for x in first.tolist()}
    added: list[float] = []
    unresolved: list[Span] = []
    fresh, depth = set(known), 0
    while fresh:
        spans = list(pairwise(sorted(known)))
        apart = [
            (low in fresh or high in fresh) and differ(known[low], known[high])
            for low, high in spans
        ]
        fresh, depth = set(), depth + 1
        for i, (low, high) in enumerate(spans):
            # A gauge that turns back reads the same on both sides, so look beside a jump too.
            if not any(apart[max(i - 1, 0) : i + 2]) or (low, high) in unresolved:
                continue
            inside = grid[grid.searchsorted(low, "right") : grid.searchsorted(high)]
            middle = float(inside[inside.size // 2]) if inside.size else _middle(low, high, depth)
            if not low < middle < high:
                continue
            if not inside.size and len(added) >= most:
                unresolved += [(low, high)] * apart[i]
                continue
            try:
                known[middle] = read(middle)
            except InputError:  # such as a scale that touches 0 between two values
                if inside.size:
                    raise
                unresolved += [(low, high)] * apart[i]
                continue
            fresh.add(middle)
            added += [middle] * (not inside.size)
    return Refined(np.union1d(grid, added), sorted(unresolved), known)


def _middle(low: float, high: float, depth: int) -> float:
    """Halving alone would take a thousand steps to reach a weight of 1e-300."""
    near, far = sorted((low, high), key=abs)
    if near == 0:
        return far / 2.0 ** min(depth, 50)
    if far / near > 4:
        return copysign(sqrt(abs(near)) * sqrt(abs(far)), far)
    return low / 2 + high / 2


def search_grid(shown: Array) -> Array:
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
    if np.isnan(margin_error):  # the search ended at a withheld value, so only the step is known
        return float(grid[above] - grid[above - 1])
    slope = (margins[above] - margins[above - 1]) / (grid[above] - grid[above - 1])
    return float(margin_error / abs(slope))
