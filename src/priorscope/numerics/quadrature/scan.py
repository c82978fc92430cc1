"""Looking over a function that can't declare its own peaks, edges or faults."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from priorscope.errors import InputError
from priorscope.numerics.arrays import Array
from priorscope.numerics.kernel import Interval, Landmark

# Offsets at which to look: 500 a decade near 1, and 2 a decade at the extremes.
_OFFSETS = 10.0 ** np.concatenate(
    [np.arange(-300, 300, 0.5), np.arange(-6, 8, 0.02), np.arange(-1.3, 1.3, 0.002)]
)
MOST_PEAKS = 200
_FRACTIONS = np.linspace(0, 1, 33)


class Scan(NamedTuple):
    landmarks: tuple[Landmark, ...]
    level: float  # a value in the bulk
    floor: float  # the value below which it underflows to −inf, if it does


def scan(
    function: Callable[[Array], Array], support: Interval, hints: Sequence[float], name: str
) -> Scan:
    grid = _grid(support, hints)
    values = function(grid)
    if not np.isfinite(values).any():
        raise InputError(
            f"{name} is NaN or infinite everywhere it was tried. Check its support, compute it in "
            "logs, or give a point in its bulk in `landmarks`."
        )
    _refuse_nan_in_bulk(grid, values, name)
    peaks = local_maxima(values, drop=1e-6)
    if (values[local_maxima(values, drop=0.1)] > np.nanmax(values) - 1e3).sum() > MOST_PEAKS:
        raise InputError(f"{name} has more than {MOST_PEAKS} peaks. Narrow its support.")
    found = [
        climb(lambda theta, _: function(theta), *grid[i - 1 : i + 2])
        for i in peaks[np.argsort(-values[peaks])[:MOST_PEAKS]]
    ]
    found += _plateau(grid, values, found)
    found += [Landmark(hint, abs(hint) or 1.0) for hint in hints]
    # The level is read at landmarks, as the very top may be a singularity.
    levels = function(np.array([mark.position for mark in found] or [np.median(grid)]))
    level = float(np.max(levels, where=np.isfinite(levels), initial=-np.inf))
    level = level if math.isfinite(level) else 0.0
    return Scan(tuple(found), level, _underflow_floor(function, grid, values, level))


def _grid(support: Interval, hints: Sequence[float]) -> Array:
    lower, upper = support
    origins = np.array([0.0, *hints, *(end for end in support if math.isfinite(end))])
    parts = [np.add.outer(origins, _OFFSETS), np.add.outer(origins, -_OFFSETS), origins]
    if math.isfinite(upper - lower):
        parts.append(np.linspace(lower, upper, 2001))
    grid = np.unique(np.concatenate([np.ravel(part) for part in parts]))
    return grid[(grid > lower) & (grid < upper)]


def _plateau(grid: Array, values: Array, found: Sequence[Landmark]) -> list[Landmark]:
    """A landmark for a top that is too flat or too one-sided to count as a peak."""
    top = int(np.nanargmax(values))
    gaps = np.abs(grid[values < values[top] - 1] - grid[top])
    if not gaps.size or gaps.min() < 1e-250:
        return []
    plateau = grid[values >= values[top] - 1]
    width = float(np.ptp(plateau) or gaps.min())
    inside = [mark for mark in found if abs(mark.position - grid[top]) <= width]
    if plateau.size < 3 and inside:
        return []
    return [
        Landmark(inside[0].position if inside else float(plateau[np.abs(plateau).argmin()]), width)
    ]


def _refuse_nan_in_bulk(grid: Array, values: Array, name: str) -> None:
    """One NaN, or NaN at absurd sizes, is rounding. A stretch beside real mass is a fault."""
    broken, heavy = np.isnan(values), values > np.nanmax(values) - 30
    broken &= (np.abs(grid) > 1e-100) & (np.abs(grid) < 1e100)
    edge = broken[1:-1] & ((broken[2:] & heavy[:-2]) | (broken[:-2] & heavy[2:]))
    if edge.any():
        raise InputError(
            f"{name} is NaN or +inf near {grid[1 + edge.argmax()]:.6g}, where it has mass. Narrow "
            "its support, or return -inf where it is zero."
        )


def _underflow_floor(
    function: Callable[[Array], Array], grid: Array, values: Array, level: float
) -> float:
    """A fall to −inf from 600 below the bulk is a log of something that underflowed."""
    finite = np.isfinite(values)
    steps = np.flatnonzero(finite[1:] != finite[:-1])
    inside, outside = grid[steps + ~finite[steps]], grid[steps + finite[steps]]
    for _ in range(30 if steps.size else 0):
        middle = inside / 2 + outside / 2
        works = np.isfinite(function(middle))
        inside, outside = np.where(works, middle, inside), np.where(works, outside, middle)
    last = function(inside) if steps.size else inside
    return float(np.max(last, where=last < level - 600, initial=-np.inf))


def is_peak(values: Array, drop: float) -> Array:
    """For each inner entry of a row, whether it is a peak that falls by more than `drop` on a side."""
    middle = values[..., 1:-1]
    left, right = middle - values[..., :-2], middle - values[..., 2:]
    steep = np.maximum(left, right) > drop + 1e-11 * np.abs(middle)  # beyond rounding
    return (left > 0) & (right >= 0) & steep


def local_maxima(values: Array, drop: float) -> Array:
    return np.flatnonzero(is_peak(values, drop)) + 1


def climb(
    log_function: Callable[[Array, float], Array], low: float, best: float, high: float
) -> Landmark:
    """The peak between `low` and `high`. The function also gets the best point so far."""
    for _ in range(40):
        if low * high > 0 and not 0.1 < low / high < 10:
            grid = np.geomspace(low, high, _FRACTIONS.size)
        else:
            grid = low * (1 - _FRACTIONS) + high * _FRACTIONS
        grid = np.unique(np.append(grid, best))
        if grid.size < 5:
            break
        values = np.nan_to_num(log_function(grid, best), nan=-np.inf, neginf=-np.inf)
        top = int(np.clip(values.argmax(), 1, grid.size - 2))
        low, best, high = grid[top - 1 : top + 2]
        drop = values[top] - min(values[top - 1], values[top + 1])
        if drop < 1e-4:
            return Landmark(float(best), float((high - low) / np.sqrt(max(8 * drop, 1e-8))))
    return Landmark(float(best), float(high - low))
