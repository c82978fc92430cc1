"""The centred intercept that an older brms did not save, recovered from its term in `lprior`.

That term is f(intercept + means · slopes). Only f's curvature tells the predictors' means, so they
are nuisance parameters: what a change in them could explain is not held against a slope's prior.
"""

from typing import NamedTuple

import numpy as np
from numpy.polynomial import Chebyshev, chebyshev

from priorscope.numerics.arrays import Array
from priorscope.numerics.draws.additive import AdditiveFit, smooth_features

_DEGREE, _STEPS = 10, 10
# Centring leaves the intercept nearly uncorrelated with the slopes: each moves it by no more than
# about this many of its own sds.
_PULL = 2.0


class InterceptTerm(NamedTuple):
    """Rows that span it to first order in the means' errors, and the most sd that the second adds."""

    features: Array
    leak: float


def apart_from(slopes: Array, values: Array) -> Array:
    """What is left of `values` after a linear regression on the slopes."""
    slopes = slopes - slopes.mean(axis=1, keepdims=True)
    return values - values.mean() - np.linalg.lstsq(slopes.T, values - values.mean())[0] @ slopes


def intercept_term(
    total: Array, at_zero: Array, slopes: Array, blocks: list[Array]
) -> InterceptTerm | None:
    """By damped Gauss-Newton steps in the means. `blocks` span the other terms."""
    start = apart_from(slopes, at_zero)
    if not (np.ptp(start) and np.ptp(slopes, axis=1).all()):
        return None
    start = start / start.std()
    slopes = (slopes - slopes.mean(axis=1, keepdims=True)) / slopes.std(axis=1, keepdims=True)
    rough = np.vstack([smooth_features(start[None]), slopes, slopes * start, slopes * start**2])
    used = AdditiveFit(total, [rough, *blocks], 1).used[1:]
    others = np.vstack([np.ones_like(total), slopes, slopes**2, *(blocks[i - 1] for i in used)])
    others = others[np.isfinite(others).all(axis=1) & others.any(axis=1)]
    if 2 * len(others) > total.size:
        return None
    basis = np.linalg.qr((others / np.linalg.norm(others, axis=1, keepdims=True)).T)[0]

    def rest(columns: Array) -> Array:
        return columns - basis @ (basis.T @ columns)

    target, means = rest(total), np.zeros(len(slopes))
    for _ in range(_STEPS):
        index = start + means @ slopes
        ends = index.min(), index.max()
        powers = rest(chebyshev.chebvander(np.interp(index, ends, (-1, 1)), _DEGREE)[:, 1:])
        powers = powers[:, : _degree(powers, target)]
        curve = Chebyshev([0, *np.linalg.lstsq(powers, target)[0]], ends)
        gradients = slopes * curve.deriv()(index)
        both = np.column_stack([rest(gradients.T), target])
        both -= powers @ np.linalg.lstsq(powers, both)[0]
        design, left = both[:, :-1], both[:, -1]
        noise = (left - design @ np.linalg.lstsq(design, left)[0]).std() + 1e-9 * total.std()
        covariance = np.linalg.pinv(design.T @ design / noise**2 + np.eye(len(slopes)) / _PULL**2)
        step = covariance @ (design.T @ left / noise**2 - means / _PULL**2)
        means += step
    # How far the index may be out at each draw, and how much f bends over the bulk of them.
    errors = np.abs(step @ slopes) + 3 * np.sqrt((slopes * (covariance @ slopes)).sum(axis=0))
    if (shift := means @ slopes).std() > 2 * _PULL:  # such an index may only be mimicking a slope
        errors += np.abs(shift)
    bend = np.quantile(np.abs(curve.deriv(2)(index)), 0.9)
    features = np.vstack([smooth_features(index[None]), index**3, gradients])
    return InterceptTerm(features, float(bend * (errors**2).std() / 2))


def _degree(powers: Array, target: Array) -> int:
    """By Schwarz's criterion. A curve that follows the noise has a wild slope at its ends."""
    basis = np.linalg.qr(powers)[0]
    squares = ((target[:, None] - np.cumsum(basis * (target @ basis), axis=1)) ** 2).sum(axis=0)
    criterion = target.size * np.log(squares) + np.arange(squares.size) * np.log(target.size)
    return max(int(criterion.argmin()) + 1, 2)
