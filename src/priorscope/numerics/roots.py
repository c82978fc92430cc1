"""Where a condition changes."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np

from priorscope.numerics.arrays import Array, Numbers

_SIGN = np.int64(-(2**63))


def bisect(holds: Callable[[Array], Array], low: Numbers, high: Numbers) -> Array:
    """The first float at which `holds` is true, given that it is false at `low` and true at `high`.

    Halving the count of floats between the ends takes 64 steps at any scale.
    """
    a, b = (_mirror(np.array(end, dtype=float, ndmin=1).view(np.int64)) for end in (low, high))
    for _ in range(64):
        middle = (a >> 1) + (b >> 1) + (a & b & 1)
        true = holds(_mirror(middle).view(float))
        a, b = np.where(true, a, middle), np.where(true, middle, b)
    return _mirror(b).view(float)


def _mirror(bits: Array) -> Array:
    """Between floats' bits and integers that rise with the floats. It is its own inverse."""
    return np.where(bits < 0, _SIGN - bits, bits)


def crossings(function: Callable[[float], float], grid: Array, values: Array) -> list[float]:
    """Every place where a smooth function changes sign, given its values on a grid. NaN is a gap."""
    from scipy.optimize import brentq

    points = dict(zip(grid.tolist(), values.tolist(), strict=True))
    # Two crossings can hide between grid points, around a turn towards zero.
    sizes = np.abs(np.concatenate([values[1:2], values, values[-2:-1]]))
    turns = (sizes[1:-1] <= sizes[:-2]) & (sizes[1:-1] <= sizes[2:])
    bend = sizes[:-2] + sizes[2:] - 2 * sizes[1:-1]
    # A log that bends by more than 1 is not resolved, so its peak may be of any height.
    bend[1:-1][bend[1:-1] > 1] = np.inf
    for i in np.flatnonzero(turns & (sizes[1:-1] < bend)):
        near = values[max(i - 1, 0) : i + 2]
        if (near > 0).all() or (near < 0).all():
            place, height = local_maximum(
                partial(_times, -np.sign(values[i]), function), grid, int(i)
            )
            points[place] = -np.sign(values[i]) * height

    def bounded(x: float) -> float:
        value = points[x] if x in points else function(x)
        return 0.0 if np.isnan(value) else min(max(value, -1e300), 1e300)  # a gap ends the search

    found = []
    for (a, at_a), (b, at_b) in pairwise(sorted(points.items())):
        if (at_a > 0) != (at_b > 0) and not np.isnan(at_a + at_b):
            found.append(float(brentq(bounded, a, b, xtol=1e-11 * (b - a))))
    return found


def _times(factor: float, function: Callable[[float], float], x: float) -> float:
    return factor * function(x)


def local_maximum(
    function: Callable[[float], float], grid: Array, near: int
) -> tuple[float, float]:
    """The highest point between a grid point's neighbours, and its height."""
    from scipy.optimize import minimize_scalar

    low, high = grid[max(near - 1, 0)], grid[min(near + 1, grid.size - 1)]
    found = minimize_scalar(
        lambda t: -function(low + t * (high - low)), bounds=(0, 1), options={"xatol": 1e-7}
    )
    options = [(function(grid[near]), grid[near]), (-found.fun, low + found.x * (high - low))]
    height, place = max(options)
    return float(place), float(height)
