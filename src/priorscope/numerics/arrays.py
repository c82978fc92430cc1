"""Helpers that let one piece of code serve a single number and a batch."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
# A NumPy scalar or array. Scalars are several times faster than arrays of one element.
Numbers = Any
LogDensity = Callable[[Array], Array]

EPS = float(np.finfo(float).eps)
P = ParamSpec("P")
T = TypeVar("T")


def select(condition: Numbers, yes: Numbers, no: Numbers) -> Numbers:
    """`np.where`, but scalars stay scalars."""
    if isinstance(condition, np.ndarray):
        return np.where(condition, yes, no)
    return yes if condition else no


def anywhere(condition: Numbers) -> bool:
    """`np.any`, without its cost on scalars."""
    return bool(condition.any() if isinstance(condition, np.ndarray) else condition)


def everywhere(condition: Numbers) -> bool:
    """`np.all`, without its cost on scalars."""
    return bool(condition.all() if isinstance(condition, np.ndarray) else condition)


def column(values: Numbers) -> Numbers:
    """With a last axis to broadcast along. A scalar needs none, and is faster without."""
    return values[..., None] if isinstance(values, np.ndarray) else values


def take(values: Numbers, rows: Any) -> Numbers:
    """The given rows of a batch. A scalar is shared by all rows."""
    return values[rows] if isinstance(values, np.ndarray) else values


def revise(
    results: Sequence[Numbers], where: Numbers, compute: Callable[[Any], Sequence[Numbers]]
) -> Sequence[Numbers]:
    """`results`, with the rows in `where` replaced by `compute(rows)`, which sees only those."""
    if not isinstance(where, np.ndarray):
        return compute(None) if where else results
    rows = np.flatnonzero(where)
    if rows.size:
        for result, better in zip(results, compute(rows), strict=True):
            result[rows] = better
    return results


def runs(mask: Array) -> list[Array]:
    """The places of each unbroken stretch of true values."""
    places = np.flatnonzero(mask)
    return np.split(places, np.flatnonzero(np.diff(places) > 1) + 1) if places.size else []


def log_sum_exp(values: Array, axis: int = -1) -> Array:
    """log Σ exp. SciPy's `logsumexp` costs a tenth of a whole comparison in overhead."""
    peak = values.max(axis=axis, keepdims=True)
    peak = np.where(np.isfinite(peak), peak, 0.0)
    return np.log(np.exp(values - peak).sum(axis=axis)) + peak.squeeze(axis)


def quiet(function: Callable[P, T]) -> Callable[P, T]:
    """Turn off floating-point warnings: the numerics rely on inf and −inf, and check for NaN."""

    @wraps(function)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> T:
        with np.errstate(all="ignore"):
            return function(*args, **kwargs)

    return wrapper
