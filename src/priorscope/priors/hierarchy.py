"""A hierarchical prior's density for a whole vector, with the hyperparameters integrated out."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
from scipy import special

from priorscope.numerics.arrays import Array, log_sum_exp, take
from priorscope.numerics.blocks import map_blocks
from priorscope.numerics.exact import normal
from priorscope.numerics.kernel import REAL, Interval, Points
from priorscope.numerics.quadrature.target import Target
from priorscope.numerics.quadrature.windows import log_integrals
from priorscope.numerics.transforms import from_line
from priorscope.priors.families import Normal
from priorscope.priors.mixture import Component, sole_family
from priorscope.priors.prior import Given, Prior
from priorscope.priors.scalar import ScalarPrior

_BLOCK_ENTRIES = 2**21
# From a point on the real line to a value, and the log of the measure there.
Axis = Callable[[Array], tuple[Array, Array]]


def to_axis(prior: ScalarPrior, y: Array) -> tuple[Array, Array]:
    """A hyperparameter's value at y on the real line, and its log prior density there."""
    low, high = prior.support()
    y = np.clip(y, -300, 300)  # level from here on, so mass beyond reach shows as a failure
    middle, width = prior.centre
    if (low, high) == REAL:  # sinh reaches a heavy tail as a log does on a half-line
        value, log_jacobian = middle + width * np.sinh(y), np.log(width * np.cosh(y))
    else:
        unit = min(middle - low, high - middle, 1e150)
        value, log_jacobian = from_line(y, low, high, unit)
        value = np.minimum(value, np.nextafter(high, low))  # the density may be infinite there
    return value, prior.log_density(value) + log_jacobian


def hyper_axes(prior: Prior) -> list[Axis]:
    return [partial(to_axis, hyper) for hyper in prior.hypers]


def integrate_hypers(
    axes: Sequence[Axis],
    log_function: Callable[..., Array],
    rows: int,
    tolerance: float,
) -> tuple[Array, Array]:
    """log ∫ exp(log_function) over the axes, for each row; and its error.

    `log_function` gets one array an axis, each with a dimension for the row and one for every axis.
    Where it is NaN the error is infinite.
    """
    errors = np.zeros(rows)

    def integral(outer: list[Array], shape: tuple[int, ...]) -> tuple[Array, Array]:
        axis = axes[len(outer)]

        def integrand(y: Array) -> Array:
            value, log_prior = axis(y)
            values = [*(v[..., None] for v in outer), value]
            if len(values) == len(axes):
                return log_function(*values) + log_prior
            inner, error = integral(values, y.shape)
            shares = special.softmax(inner + log_prior, axis=-1)
            errors[:] = (np.minimum(error, 1) * shares).reshape(rows, -1).sum(axis=1)
            return inner + log_prior

        return log_integrals(integrand, np.full(shape, -12.0), np.full(shape, 8.0), tolerance)

    if not axes:
        return np.reshape(log_function(), rows), errors
    value, error = integral([], (rows,))
    return value, error + errors


def conditional_log_density(
    prior: Prior, theta: Array, given: Given, hypers: Sequence[Array]
) -> Array:
    """Each element's log density, at these values of the names and hyperparameters."""
    return Target(prior.terms_at(given, hypers)).log_prior(Points.at(theta))


def marginal_log_density(prior: Prior, theta: Array, given: Given) -> Array:
    """For each column of `theta`, the log density of all its rows. NaN if it did not converge."""
    spread_out = (..., *[None] * len(prior.hypers))
    # A normal that all elements share needs only their mean and variance.
    shared = prior.support() == REAL and all(np.ndim(value) == 1 for value in given.values())

    def one_block(columns: slice) -> Array:
        named = {name: take(value, (..., columns))[spread_out] for name, value in given.items()}
        block = theta[:, columns]
        mean, variance = block.mean(axis=0)[spread_out], block.var(axis=0)[spread_out]

        def log_joint(*hypers: Array) -> Array:
            if shared and (family := plain_normal(prior.components_at(named, hypers))):
                squares = (variance + (mean - family.mean) ** 2) / family.sd**2
                return len(block) * (family.log_constant - squares / 2)
            return conditional_log_density(prior, block[spread_out], named, hypers).sum(axis=0)

        value, error = integrate_hypers(hyper_axes(prior), log_joint, block.shape[1], 1e-4)
        return np.where(error < 1e-2, value, np.nan)

    size = max(_BLOCK_ENTRIES // (min(len(theta), 50) * 100 ** len(prior.hypers)), 16)
    return np.concatenate(map_blocks(one_block, theta.shape[1], size))


def plain_normal(parts: Sequence[Component]) -> Normal | None:
    """The family, if the mixture is just one untruncated normal."""
    family = sole_family(parts)
    parameters = family.conjugate(normal.Normal) if family else None
    return Normal(*parameters) if parameters else None


def unreached_share(
    prior: Prior,
    named: Mapping[str, Array],
    theta: Array,
    log_old: Array,
    limits: Interval,
    repeats: float,
    draws: int,
) -> float:
    """The new posterior's mass at hyperparameters under which not one of `draws` would be typical.

    Each row of `theta` holds one element's draws, and stands for `repeats` elements. Taking the rows
    as independent makes the weights' moments products, which reach where the joint draws don't.
    `named` has a typical value of each named argument for each row.
    """
    shape = (len(theta), -1, *[1] * (len(prior.hypers) + 1))

    def log_mass(unreached: bool, *hypers: Array) -> Array:
        log_mean = log_square = 0.0
        for i, (row, old) in enumerate(
            zip(theta.reshape(shape), log_old.reshape(shape), strict=True)
        ):
            given = {name: values[i] for name, values in named.items()}
            logs = conditional_log_density(prior.cut(limits), row, given, hypers) - old
            log_mean += repeats * (log_sum_exp(logs, axis=0) - np.log(len(row)))
            log_square += repeats * (log_sum_exp(2 * logs, axis=0) - np.log(len(row)))
        log_cost = np.nan_to_num(log_square - 2 * log_mean)
        return log_mean + unreached * special.log_expit(log_cost - np.log(draws))

    whole, part = (
        integrate_hypers(hyper_axes(prior), partial(log_mass, u), 1, 0.1)[0][0]
        for u in (False, True)
    )
    return float(np.exp(part - whole))
