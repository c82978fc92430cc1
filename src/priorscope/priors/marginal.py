"""Many one-dimensional integrals of a likelihood against a prior, all at once."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import special

from priorscope.numerics.arrays import Array, Numbers, anywhere, log_sum_exp
from priorscope.numerics.kernel import Interval
from priorscope.numerics.quadrature.windows import log_integrals
from priorscope.priors.density import mixture_log_density
from priorscope.priors.scalar import Component, ScalarPrior


def log_marginals(
    parts: ScalarPrior | tuple[Component, ...],
    limits: Interval,
    log_likelihood: Callable[[Array], Array],
    peak: Array,
    width: Array,
) -> Array:
    """log ∫ likelihood · prior, for each entry of `peak`. NaN where it did not converge.

    Every array, the priors' parameters too, ends in an axis of length 1 for the integration. The
    line is cut at the prior's centre and at the likelihood's peak, so that kinks and both bumps
    are at the ends of pieces, where a log or logit axis resolves them.
    """
    logs, errors = [], []
    for part, log_prior in _terms(parts, limits):
        family = part.family
        low, high = np.maximum(part.support[0], limits[0]), np.minimum(part.support[1], limits[1])
        centre = getattr(family, family.location_name) if family.location_name else peak
        cuts = [
            np.clip(cut, low, high) for cut in (np.minimum(centre, peak), np.maximum(centre, peak))
        ]

        def integrand(theta: Array, log_prior: Callable[[Array], Array] = log_prior) -> Array:
            return log_prior(theta) + log_likelihood(theta)

        for start, stop in zip([low, *cuts], [*cuts, high], strict=True):
            if anywhere(start < stop):
                value, error = _piece(integrand, start, stop, width)
                logs.append(value)
                errors.append(np.log(np.minimum(error, 1)) + value)
    total = log_sum_exp(np.array(np.broadcast_arrays(*logs)), axis=0)
    return np.where(np.max(np.broadcast_arrays(*errors), axis=0) < total - 14, total, np.nan)


def _terms(
    parts: ScalarPrior | tuple[Component, ...], limits: Interval
) -> list[tuple[Component, Callable[[Array], Array]]]:
    """Each component with its term of the mixture's log density."""
    if isinstance(parts, ScalarPrior):
        return [
            (part.components[0], partial(_weighted, weight, part)) for weight, part in parts.parts
        ]
    return [(part, partial(mixture_log_density, parts, limits=limits, only=part)) for part in parts]


def _weighted(weight: float, part: ScalarPrior, theta: Array) -> Array:
    return np.log(weight) + part.log_density(theta)


def _piece(
    integrand: Callable[[Array], Array], start: Numbers, stop: Numbers, width: Array
) -> tuple[Array, Array]:
    def on_axis(t: Array) -> Array:
        y = np.clip(3 * np.sinh(t / 3), -700, 700)  # tails in y are exponential, so long
        if np.all(np.isfinite(stop - start)):
            near = (stop - start) * special.expit(-np.abs(y))
            theta = np.where(y < 0, start + near, stop - near)
            stretch = near * special.expit(np.abs(y))
        else:
            stretch = width * np.exp(y)
            theta = start + stretch if np.all(np.isfinite(start)) else stop - stretch
        inside = (theta > start) & (theta < stop) & (np.abs(y) < 700)
        return np.where(inside, integrand(theta) + np.log(stretch * np.cosh(t / 3)), -np.inf)

    reach = np.full(np.broadcast_shapes(np.shape(start), np.shape(stop), width.shape)[:-1], 9.5)
    return log_integrals(on_axis, -reach, reach, 1e-7, 129)
