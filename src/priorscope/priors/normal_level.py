"""A multivariate normal whose mean or covariance is made from other parameters of a fit."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from priorscope.numerics.arrays import Array
from priorscope.numerics.special import LOG_ROOT_TWO_PI
from priorscope.priors.multivariate import Multivariate, numbered
from priorscope.priors.prior import NOTHING, Given

SCORES, SDS = "its standard scores", "its conditional sds"


@dataclass(frozen=True, repr=False)
class NormalLevel(Multivariate):
    """A model that declares one works out its two names, for each element, by `standardised`."""

    text: str
    width: float = 1.0

    constraint = "vector"
    fills_space = True

    def __repr__(self) -> str:
        return self.text + (f", {self.width:g} times as wide" if self.width != 1 else "")

    @property
    def names(self) -> tuple[str, ...]:
        return SCORES, SDS

    def scaled(self, factor: float, given: Given = NOTHING) -> Self | None:
        return None if self.is_cut else replace(self, width=self.width * factor)

    def events(self, shapes: Mapping[str, tuple[int, ...]], others: Collection[str]) -> list[Array]:
        return [np.hstack([elements.ravel() for _, elements in numbered(shapes)])]

    def log_density(
        self, theta: Array, given: Given = NOTHING, hypers: Sequence[Array] = ()
    ) -> Array:
        logs = -((given[SCORES] / self.width) ** 2) / 2 - np.log(given[SDS] * self.width)
        return np.broadcast_to(logs - LOG_ROOT_TWO_PI, theta.shape).sum(axis=0)


def standardised(offsets: Array, matrix: Array, form: str) -> tuple[Array, Array]:
    """From vectors less their means, (..., size), and a "covariance", its "cholesky" or a "precision".

    It gives NaN where the matrix is not positive definite.
    """
    size = offsets.shape[-1]
    root = np.tril(matrix) if form == "cholesky" else _cholesky(matrix)
    diagonal = np.broadcast_to(np.diagonal(root, axis1=-2, axis2=-1), offsets.shape)
    if form == "precision":
        return (offsets[..., None, :] @ root)[..., 0, :], 1 / diagonal
    scores = np.zeros(offsets.shape)
    for k in range(size):
        scores[..., k] = (offsets[..., k] - (root[..., k, :] * scores).sum(axis=-1)) / root[
            ..., k, k
        ]
    return scores, diagonal


def _cholesky(matrix: Array) -> Array:
    """NumPy's would fail every point for one that a sampler had taken too far."""
    root = np.zeros(matrix.shape)
    for k in range(matrix.shape[-1]):
        column = matrix[..., k:, k] - (root[..., k:, :k] @ root[..., k, :k, None])[..., 0]
        root[..., k:, k] = column / np.sqrt(column[..., :1])
    return root
