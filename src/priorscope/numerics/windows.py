"""Many smooth integrals over the real line at once, each on a window of its own.

For an analytic integrand that decays at both ends, the trapezoid rule converges geometrically.
"""

from collections.abc import Callable

import numpy as np

from priorscope.numerics.arrays import Array, Numbers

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
    low, high = (np.asarray(end, dtype=float)[..., None] for end in (low, high))
    depth = 5 - np.log(tolerance)
    for _ in range(40):
        step = (high - low) / (points - 1)
        raw = log_function(low + step * np.arange(points))
        values = np.fmax(raw, -np.inf)
        top = np.maximum(values.max(axis=-1, keepdims=True), -1e300)
        heavy = values > top - depth
        first = heavy.argmax(axis=-1, keepdims=True)
        last = points - 1 - heavy[..., ::-1].argmax(axis=-1, keepdims=True)
        weights = np.exp(values - top)
        total, alternate = weights.sum(axis=-1), weights[..., ::2].sum(axis=-1)
        # Halving the step squares the error; the power 1.5 leaves a margin.
        error = np.abs(2 * alternate / np.maximum(total, 1e-300) - (total > 0)) ** 1.5
        open_below, open_above = heavy[..., :1], heavy[..., -1:]
        error = np.where((open_below | open_above)[..., 0], np.inf, error + tolerance / 100)
        if (error <= tolerance).all() or points >= _MOST_POINTS or values.size > _MOST_ENTRIES:
            break
        width, start = high - low, low
        low = np.where(open_below, low - width, start + step * np.maximum(first - 1, 0))
        high = np.where(open_above, high + width, start + step * np.minimum(last + 1, points - 1))
        if ((error > tolerance) & (np.abs((high - low) / width - 0.8) <= 0.2)[..., 0]).any():
            points = 2 * points - 1
    # NaN is harmless only where the integrand has already died away.
    broken = np.isnan(raw)
    if broken.any():
        beside = (broken[..., 1:] & heavy[..., :-1]) | (broken[..., :-1] & heavy[..., 1:])
        error = np.where(beside.any(axis=-1) | broken.all(axis=-1), np.inf, error)
    return np.log(total * step[..., 0]) + top[..., 0], error
