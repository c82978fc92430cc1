"""Stan's files round a constrained parameter past Stan's own tolerance, so it is put back.

The caller checks that no draw moved by more than rounding could explain.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from priorscope.numerics.arrays import Array
from priorscope.priors.lkj import Form, PartialCorrelations

Mend = Callable[[Array], Array]


def mend_for(exact: Array) -> Mend | None:
    """Stan does not say a parameter's type, but its unrounded values show it. The first axis is the point."""
    if exact.ndim == 1 or not np.ptp(exact, axis=0).any():
        return None
    axes = (-1, -2)[: exact.ndim - 1]
    if zero_sum := [axis for axis in axes if _all_near(exact.sum(axis), 0)]:
        return partial(_centred, zero_sum)
    if shares := [axis for axis in axes if _all_near(exact.sum(axis), 1)]:
        return partial(_shares, shares[0])
    if is_unit_vector(exact):
        return _of_unit_length
    if exact.ndim == 2 or not 1 < exact.shape[-1] == exact.shape[-2]:
        return None
    if _all_near(exact, exact.mT):
        return _covariances
    is_factor = not np.triu(exact, 1).any() and _all_near((exact**2).sum(axis=-1), 1)
    return partial(_correlations, "factor") if is_factor else None


def is_unit_vector(exact: Array) -> bool:
    """The rows of a Cholesky factor have length 1 too, but some of its elements never move."""
    return exact.ndim > 1 and _all_near((exact**2).sum(-1), 1) and bool(np.ptp(exact, axis=0).all())


def _all_near(values: Array, wanted: Array | float) -> bool:
    return bool(np.allclose(values, wanted, rtol=1e-10, atol=1e-10))


def _centred(axes: list[int], values: Array) -> Array:
    for axis in axes:
        values = values - values.mean(axis=axis, keepdims=True)
    return values


def _shares(axis: int, values: Array) -> Array:
    """Rounding to significant digits makes no zeros, so any is from underflow."""
    values = np.maximum(values, 1e-300)
    return values / values.sum(axis=axis, keepdims=True)


def _of_unit_length(values: Array) -> Array:
    return values / np.linalg.norm(values, axis=-1, keepdims=True)


def _correlations(form: Form, values: Array) -> Array:
    transform = PartialCorrelations(form)
    line = transform.to_line(values.reshape(-1, *values.shape[-2:]))
    return transform.from_line(line)[0].reshape(values.shape)


def _covariances(values: Array) -> Array:
    sds = np.sqrt(values.diagonal(0, -2, -1))
    scales = sds[..., None] * sds[..., None, :]
    mended = scales * _correlations("matrix", values / scales)
    return (mended + mended.mT) / 2


def untied(values: Array) -> Array:
    """An ordered vector, in which rounding made neighbours equal."""
    values = values.copy()
    for i in range(1, values.shape[-1]):
        before, tied = values[..., i - 1], values[..., i] <= values[..., i - 1]
        values[..., i] = np.where(tied, before + 1e-7 * np.abs(before) + 1e-300, values[..., i])
    return values
