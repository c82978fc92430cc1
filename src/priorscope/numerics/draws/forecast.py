"""What a new prior would do beyond the draws, where the weights themselves can't see.

Pareto k passes many runs in which a prior was widened too far, because the draws that would
raise the alarm were never made. A normal approximation stands in for them here, and an
implied likelihood in `implied`.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from priorscope.numerics.arrays import Array


class Forecast(NamedTuple):
    log_cost: float  # log of the draws over the effective draws
    mean: Array  # of each parameter under the new prior, in its present standard units
    sd: Array


def normal_scores(values: Array) -> Array:
    """Each row's ranks as standard normal quantiles."""
    ranks = values.argsort(axis=1).argsort(axis=1)
    return special.ndtri((np.arange(values.shape[1]) + 0.5) / values.shape[1])[ranks]


def quadratic_forecast(values: Array, log_ratio: Array) -> Forecast:
    """The forecast if the rows are jointly normal and the log ratio is a sum of parabolas."""
    z = (values - values.mean(axis=1, keepdims=True)) / values.std(axis=1, keepdims=True)
    usable = np.isfinite(log_ratio)
    design = np.vstack([np.ones(z.shape[1]), z, z * z / 2])[:, usable]
    gram = design @ design.T
    fitted = np.linalg.solve(
        gram + 1e-8 * z.shape[1] * np.eye(len(gram)), design @ log_ratio[usable]
    )
    slope, bend = np.split(fitted[1:], 2)
    # In whitened coordinates that diagonalise the bend, each direction stands alone.
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(z)))
    root = axes * np.sqrt(np.maximum(variances, 0))
    bends, turn = np.linalg.eigh(root.T * bend @ root)
    slopes = (root @ turn).T @ slope
    log_cost = np.inf
    if bends.max() < 0.5:
        width = np.log1p(-bends) - np.log1p(-2 * bends) / 2
        log_cost = float((width + slopes**2 / (1 - bends) / (1 - 2 * bends)).sum())
    precision = np.maximum(1 - bends, 0.01)
    return Forecast(
        log_cost, root @ turn @ (slopes / precision), np.sqrt((root @ turn) ** 2 @ (1 / precision))
    )
