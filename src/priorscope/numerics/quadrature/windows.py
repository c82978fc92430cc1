"""Many smooth integrals over the real line at once, each on a window of its own.

For an analytic integrand that decays at both ends, the trapezoid rule converges geometrically.
"""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise

import numpy as np

from priorscope.numerics.arrays import (
    Array,
    Numbers,
    anywhere,
    column,
    everywhere,
    log_sum_exp,
    select,
)
from priorscope.numerics.kernel import Points
from priorscope.numerics.quadrature.target import Term
from priorscope.numerics.transforms import from_line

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


def spaced_out(t: Array) -> tuple[Array, Array]:
    """From a grid to a log or logit axis, whose tails are exponential and so long; and the log slope."""
    return 3 * np.sinh(t / 3), np.log(np.cosh(t / 3))


def log_marginals(
    terms: Sequence[Term], log_likelihood: Callable[[Array], Array], peak: Array, width: Array
) -> Array:
    """log ∫ likelihood · Σ terms, for each entry of `peak`. NaN where it did not converge.

    Every array, the terms' parameters too, ends in an axis of length 1 for the integration. The
    line is cut at each term's centre and at the likelihood's peak, so that kinks and both bumps
    are at the ends of pieces, where a log or logit axis resolves them.
    """
    logs, errors = [], []
    for term in terms:
        for start, stop in pairwise(_cuts(term, peak)):
            if anywhere(start < stop):
                value, error = _piece(term, log_likelihood, start, stop, width)
                logs.append(value)
                errors.append(np.log(np.minimum(error, 1)) + value)
    total = log_sum_exp(np.array(np.broadcast_arrays(*logs)), axis=0)
    return np.where(np.max(np.broadcast_arrays(*errors), axis=0) < total - 14, total, np.nan)


def _cuts(term: Term, peak: Array) -> list[Numbers]:
    centre = peak if term.kernel.located_at is None else term.kernel.located_at
    inner = np.minimum(centre, peak), np.maximum(centre, peak)
    return [term.lower, *(np.clip(cut, term.lower, term.upper) for cut in inner), term.upper]


def _piece(
    term: Term,
    log_likelihood: Callable[[Array], Array],
    start: Numbers,
    stop: Numbers,
    width: Array,
) -> tuple[Array, Array]:
    def integrand(t: Array) -> Array:
        y, log_slope = spaced_out(t)
        theta, log_jacobian = from_line(np.clip(y, -700, 700), start, stop, width)
        logs = term.log_value(Points.at(theta)) + log_likelihood(theta) + log_jacobian + log_slope
        return np.where((theta > start) & (theta < stop) & (np.abs(y) < 700), logs, -np.inf)

    reach = np.full(np.broadcast_shapes(np.shape(start), np.shape(stop), width.shape)[:-1], 9.5)
    return log_integrals(integrand, -reach, reach, 1e-7, 129)
