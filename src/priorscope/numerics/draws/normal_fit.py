"""A multivariate normal fitted to draws. Here points are rows, as samplers have them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from priorscope.numerics.arrays import Array
from priorscope.numerics.special import LOG_ROOT_TWO_PI


@dataclass(frozen=True, eq=False)
class NormalFit:
    mean: Array
    # Symmetric in the correlations, so that two fits map onto each other without a twist.
    root: Array
    inverse: Array
    log_scale: float

    @classmethod
    def of(cls, points: Array, weights: Array | None = None, share: float = 1.0) -> Self:
        """Correlations are shrunk by as much as noise could explain, for draws of that effective share."""
        weights = np.ones(len(points)) / len(points) if weights is None else weights / weights.sum()
        mean = weights @ points
        sd = np.sqrt(weights @ (points - mean) ** 2) + 1e-300
        z = (points - mean) / sd
        correlation, size = (z.T * weights) @ z, mean.size
        off, count = correlation - np.eye(size), share / (weights @ weights)
        noise = (1 - correlation**2) ** 2 / count
        # A correlation far beyond its noise is kept whole: shrinking it would widen a thin ridge.
        kept = np.where(
            off**2 > 20 * noise, 1, max(1 - noise.sum() / max((off**2).sum(), 1e-300), 0)
        )
        values, axes = np.linalg.eigh(np.eye(size) + kept * off)
        if values.min() < 0.5 * np.linalg.eigvalsh(correlation).min() or values.min() < 0.2:
            values, axes = np.linalg.eigh(correlation)
        roots = np.sqrt(np.maximum(values, 1e-12))
        root, inverse = (axes * roots) @ axes.T * sd, (axes / roots) @ axes.T / sd[:, None]
        return cls(mean, root, inverse, float(np.log(sd).sum() + np.log(roots).sum()))

    def standardise(self, points: Array) -> Array:
        return (points - self.mean) @ self.inverse

    def place(self, z: Array) -> Array:
        return self.mean + z @ self.root

    def log_density(self, z: Array) -> Array:
        """At the points whose standard coordinates these are."""
        return -np.einsum("ij,ij->i", z, z) / 2 - self.log_scale - z.shape[1] * LOG_ROOT_TWO_PI
