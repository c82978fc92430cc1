"""A hierarchical prior's density for a whole vector, with the hyperparameters integrated out."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
from scipy import special

from priorscope.numerics.arrays import Array, Numbers, log_sum_exp, take
from priorscope.numerics.blocks import map_blocks
from priorscope.numerics.kernel import REAL, Interval
from priorscope.numerics.quadrature.windows import log_integrals
from priorscope.priors.density import mixture_log_density
from priorscope.priors.families import Normal
from priorscope.priors.prior import Prior
from priorscope.priors.scalar import Component, ScalarPrior

_BLOCK_ENTRIES = 2**21
# From a point on the real line to a value, and the log of the measure there.
Axis = Callable[[Array], tuple[Array, Array]]


def to_axis(prior: ScalarPrior, y: Array) -> tuple[Array, Array]:
    """A hyperparameter's value at y on the real line, and its log prior density there."""
    low, high = prior.support()
    y = np.clip(y, -300, 300)  # level from here on, so mass beyond reach shows as a failure
    if np.isfinite(high - low):
        value = low + (high - low) * special.expit(np.minimum(y, 36))
        log_stretch = np.log(high - low) + special.log_expit(y) + special.log_expit(-y)
    elif np.isfinite(low) or np.isfinite(high):
        end = low if np.isfinite(low) else high
        reach = np.clip(prior.centre[0] - end, -1e150, 1e150)
        value, log_stretch = end + reach * np.exp(y), np.log(abs(reach)) + y
    else:
        middle, width = prior.centre
        value, log_stretch = middle + width * np.sinh(y), np.log(width * np.cosh(y))
    return value, prior.log_density(value) + log_stretch


def integrate_hypers(
    axes: Sequence[ScalarPrior | Axis],
    log_function: Callable[..., Array],
    rows: int,
    tolerance: float,
) -> tuple[Array, Array]:
    """log ∫ exp(log_function) over hyperpriors, or other axes, for each row; and its error.

    `log_function` gets one array an axis, each with a dimension for the row and one for every axis.
    Where it is NaN the error is infinite.
    """
    errors = np.zeros(rows)

    def integral(outer: list[Array], shape: tuple[int, ...]) -> tuple[Array, Array]:
        axis = axes[len(outer)]

        def integrand(y: Array) -> Array:
            value, log_prior = to_axis(axis, y) if isinstance(axis, ScalarPrior) else axis(y)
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


def marginal_log_density(
    prior: Prior, theta: Array, values: Mapping[str, Numbers], limits: Interval
) -> Array:
    """For each column of `theta`, the log density of all its rows. NaN if it did not converge."""
    axes = (..., *[None] * len(prior.hypers))

    def one_block(columns: slice) -> Array:
        named = {name: take(value, (..., columns))[axes] for name, value in values.items()}
        block = theta[:, columns]
        mean, variance = block.mean(axis=0)[axes], block.var(axis=0)[axes]

        def log_joint(*hypers: Array) -> Array:
            parts = prior.components_at(named, hypers)
            if (
                (normal := plain_normal(parts))
                and limits == REAL
                and all(v.ndim == mean.ndim for v in named.values())
            ):
                squares = (variance + (mean - normal.mean) ** 2) / normal.sd**2
                return len(block) * (normal.log_constant - squares / 2)
            return mixture_log_density(parts, block[axes], limits).sum(axis=0)

        value, error = integrate_hypers(prior.hypers, log_joint, block.shape[1], 1e-4)
        return np.where(error < 1e-2, value, np.nan)

    size = max(_BLOCK_ENTRIES // (min(len(theta), 50) * 100 ** len(prior.hypers)), 16)
    return np.concatenate(map_blocks(one_block, theta.shape[1], size))


def plain_normal(parts: Sequence[Component]) -> Normal | None:
    """The family, if the mixture is just one untruncated normal."""
    family = parts[0].family
    whole = np.all(parts[0].lower == -np.inf) and np.all(parts[0].upper == np.inf)
    return family if isinstance(family, Normal) and whole and len(parts) == 1 else None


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
            parts = prior.components_at({name: values[i] for name, values in named.items()}, hypers)
            logs = mixture_log_density(parts, row, limits) - old
            log_mean += repeats * (log_sum_exp(logs, axis=0) - np.log(len(row)))
            log_square += repeats * (log_sum_exp(2 * logs, axis=0) - np.log(len(row)))
        log_cost = np.nan_to_num(log_square - 2 * log_mean)
        return log_mean + unreached * special.log_expit(log_cost - np.log(draws))

    whole, part = (
        integrate_hypers(prior.hypers, partial(log_mass, u), 1, 0.1)[0][0] for u in (False, True)
    )
    return float(np.exp(part - whole))
