"""Finding peaks that are too narrow for the grid that first met them."""

from collections.abc import Callable

import numpy as np

from priorscope.numerics.arrays import Array
from priorscope.numerics.kernel import Landmark

_FRACTIONS = np.linspace(0, 1, 33)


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
