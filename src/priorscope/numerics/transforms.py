"""Maps from a support to the real line, where integrals and samplers work."""

from abc import ABC, abstractmethod

import numpy as np
from scipy import special

from priorscope.errors import InputError
from priorscope.numerics.arrays import Array, Numbers, quiet

# Stan's files round to six digits by default, and float32 to seven.
ROUNDING = 2e-5


@quiet
def to_line(x: Array, low: Numbers, high: Numbers) -> Array:
    """A logit between two ends, a log from one, and otherwise x. Ends may differ by element."""
    if not (np.isfinite(low).any() or np.isfinite(high).any()):
        return x + np.zeros(np.broadcast(low, high).shape)
    least_gap = 1e-16 * np.abs(x) + 1e-300  # rounding can put a draw on an end
    up = np.where(np.isfinite(low), np.log(np.maximum(x - low, least_gap)), 0)
    down = np.where(np.isfinite(high), np.log(np.maximum(high - x, least_gap)), 0)
    return np.where(np.isfinite(low) | np.isfinite(high), up - down, x)


@quiet
def from_line(y: Array, low: Numbers, high: Numbers, scale: Numbers = 1.0) -> tuple[Array, Array]:
    """The inverse of `to_line`, and the log Jacobian. `scale` is the unit where an end is open."""
    has_low, has_high = np.isfinite(low), np.isfinite(high)
    kinds = (
        (has_low & has_high, lambda: _between(y, low, high)),
        (has_low & ~has_high, lambda: (low + scale * np.exp(y), np.log(scale) + y)),
        (~has_low & has_high, lambda: (high - scale * np.exp(-y), np.log(scale) - y)),
        (~has_low & ~has_high, lambda: (scale * y, np.log(scale) + np.zeros_like(y))),
    )
    x = log_jacobian = np.zeros_like(y)
    for applies, compute in kinds:
        if np.all(applies):
            return compute()
        if np.any(applies):
            value, log_slope = compute()
            x = np.where(applies, value, x)
            log_jacobian = np.where(applies, log_slope, log_jacobian)
    return x, log_jacobian


def _between(y: Array, low: Numbers, high: Numbers) -> tuple[Array, Array]:
    # Measured from the nearer end, so that both keep their digits.
    share = special.expit(-np.abs(y))
    gap = (high - low) * share
    log_jacobian = np.log(high - low) - np.abs(y) + 2 * np.log1p(-share)
    return np.where(y < 0, low + gap, high - gap), log_jacobian


class Transform(ABC):
    """The map for elements that are tied together. Arrays have one point a row."""

    @abstractmethod
    def to_line(self, x: Array) -> Array:
        """From (points, *one draw's shape) to (points, free coordinates)."""

    @abstractmethod
    def from_line(self, y: Array) -> tuple[Array, Array]:
        """The inverse, and each point's log Jacobian."""


class Simplex(Transform):
    """The logs of all elements but the last, over the last."""

    def to_line(self, x: Array) -> Array:
        logs = np.log(on_simplex(x, axis=-1))
        return logs[:, :-1] - logs[:, -1:]

    def from_line(self, y: Array) -> tuple[Array, Array]:
        logs = special.log_softmax(np.column_stack([y, np.zeros(len(y))]), axis=-1)
        return np.exp(logs), logs.sum(axis=-1)


def on_simplex(theta: Array, axis: int) -> Array:
    """Rounded draws, moved back inside the simplex."""
    total = theta.sum(axis=axis, keepdims=True)
    if np.abs(total - 1).max() > ROUNDING * max(1, theta.shape[axis] / 20) or theta.min() < 0:
        worst = total.flat[np.abs(total - 1).argmax()]
        raise InputError(
            f"These draws are not on a simplex: one sums to {worst:.6g}, and the least element "
            f"is {theta.min():.3g}."
        )
    # An element that was rounded to 0 lay somewhere below the least that survived.
    return np.maximum(theta, theta[theta > 0].min() / 2) / total
