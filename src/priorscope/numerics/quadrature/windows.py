"""Many smooth integrals over the real line at once, each on a window of its own.

For an analytic integrand that decays at both ends, the trapezoid rule converges geometrically.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from priorscope.numerics.arrays import Array, Numbers, anywhere, column, everywhere, select

_MOST_POINTS = 4097
_MOST_ENTRIES = 2**25


def log_integrals(
    log_function: Callable[[Array], Array],
    low: Numbers,
    high: Numbers,
    tolerance: float,
    points: int = 33,
) -> tuple[Array, Array]:
    """Each row's log integral and its error, which is infinite if the rule did not settle.

    `log_function` gets each row's grid along a last axis. `low` and `high` are first guesses at
    the windows, which then grow or shrink to fit.
    """
    low, high, floor = np.float64(0) + low, np.float64(0) + high, tolerance / 150
    for _ in range(40):
        step = (high - low) / (points - 1)
        places, rules = _grid(points)
        raw = log_function(column(low) + column(step) * places)
        top = np.maximum.reduce(raw, axis=-1, initial=-1e300)
        values = raw
        if broken := anywhere(top != top):
            values = np.fmax(raw, -1e300)
            top = values.max(axis=-1)
        weights = np.exp(values - column(top))
        total, alternate, first, last = (
            weights.dot(rules).T if weights.ndim < 3 else np.moveaxis(weights @ rules, -1, 0)
        )
        empty = top == -1e300
        open_below, open_above = (first > floor) & ~empty, (last > floor) & ~empty
        # Halving the step squares the error; the power 1.5 leaves a margin.
        error = select(empty, 0.0, abs(2 * alternate / total - 1) ** 1.5) + tolerance / 100
        error = select(open_below | open_above, np.inf, error)
        if everywhere(error <= tolerance) or points >= _MOST_POINTS or values.size > _MOST_ENTRIES:
            break
        heavy, width = weights > floor, high - low
        below, above = (
            np.maximum(mask.argmax(axis=-1) - 1, 0) for mask in (heavy, heavy[..., ::-1])
        )
        low = select(open_below, low - width, low + step * below)
        high = select(open_above, high + width, high - step * above)
        if anywhere((error > tolerance) & (abs((high - low) / width - 0.8) <= 0.2)):
            points = 2 * points - 1
    # NaN is harmless only where the integrand has already died away.
    if broken:
        lost, heavy = np.isnan(raw), weights > floor
        beside = (lost[..., 1:] & heavy[..., :-1]) | (lost[..., :-1] & heavy[..., 1:])
        error = select(beside.any(axis=-1), np.inf, error)
    return select(empty, -np.inf, np.log(total * step) + top), error


@cache
def _grid(points: int) -> tuple[Array, Array]:
    """The points' numbers, and columns that sum all, every other one, the first and the last."""
    places = np.arange(float(points))
    return places, np.column_stack(
        [places >= 0, places % 2 == 0, places == 0, places == points - 1]
    ) * 1.0
