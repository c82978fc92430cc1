"""Priors on a whole vector or matrix in a fit."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from priorscope.errors import InputError
from priorscope.numerics.arrays import Array

# Stan's files round to six digits by default, and float32 to seven.
_ROUNDING = 2e-5


@dataclass(frozen=True, repr=False)
class Dirichlet:
    """One concentration for each element, or one for all."""

    concentrations: tuple[float, ...]

    def __post_init__(self) -> None:
        if not self.concentrations or not all(0 < c < np.inf for c in self.concentrations):
            raise InputError("dirichlet takes positive concentrations: one, or one an element.")

    def __repr__(self) -> str:
        return f"dirichlet({', '.join(f'{c:.12g}' for c in self.concentrations)})"

    def log_density(self, theta: Array) -> Array:
        """`theta` has one row an element."""
        if len(self.concentrations) not in (1, len(theta)):
            raise InputError(f"{self} does not fit a vector of {len(theta)} elements.")
        alpha = np.broadcast_to(self.concentrations, len(theta))
        logs = (alpha - 1) @ np.log(on_simplex(theta, axis=0))
        return logs + special.gammaln(alpha.sum()) - special.gammaln(alpha).sum()


def on_simplex(theta: Array, axis: int) -> Array:
    """Rounded draws, moved back inside the simplex."""
    total = theta.sum(axis=axis, keepdims=True)
    if np.abs(total - 1).max() > _ROUNDING * max(1, theta.shape[axis] / 20) or theta.min() < 0:
        worst = total.flat[np.abs(total - 1).argmax()]
        raise InputError(
            f"These draws are not on a simplex: one sums to {worst:.6g}, and the least element "
            f"is {theta.min():.3g}."
        )
    # An element that was rounded to 0 lay somewhere below the least that survived.
    return np.maximum(theta, theta[theta > 0].min() / 2) / total
