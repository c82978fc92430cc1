"""Densities for plots: where to evaluate them, and their estimates from weighted draws."""

from typing import NamedTuple

import numpy as np

from priorscope.numerics.arrays import Array
from priorscope.numerics.distribution import Distribution

_BINS = 512
_MOST_COUNTS = 60


class Densities(NamedTuple):
    """If it `is_discrete`, the heights are probabilities."""

    points: Array
    before: Array
    after: Array
    is_discrete: bool


def plotting_grid(*distributions: Distribution) -> Array:
    """Points over the distributions' bulk, dense wherever any of them has mass."""
    levels = np.linspace(0.002, 0.998, 60)
    quantiles = np.array([distribution.ppf(levels) for distribution in distributions])
    # A heavy tail is cut off, or it would squeeze the bulk into a line.
    low, high = quantiles[:, 6].min(), quantiles[:, -7].max()
    low, high = max(quantiles.min(), 3 * low - 2 * high), min(quantiles.max(), 3 * high - 2 * low)
    grid = np.union1d(
        np.linspace(low - (high - low) / 20, high + (high - low) / 20, 400), quantiles
    )
    return grid[np.abs(grid - (low + high) / 2) <= 0.55 * (high - low)]


def weighted_densities(values: Array, before: Array, after: Array) -> Densities:
    """Of the same draws under two weightings.

    A Gaussian kernel with Silverman's bandwidth, reflected at the outermost draws so that a bound
    shows as one. A long tail is cut off, or it would squeeze the bulk into a line.
    """
    from scipy.ndimage import gaussian_filter1d

    weightings, levels = (before, after), [0.25, 0.75, 0.002, 0.998]
    marks = np.array(
        [np.quantile(values, levels, weights=w, method="inverted_cdf") for w in weightings]
    )
    if np.ptp(values) == 0 or (np.ptp(values) <= _MOST_COUNTS and (values == values.round()).all()):
        points, places = np.unique(values, return_inverse=True)
        first, second = (np.bincount(places, w) / w.sum() for w in weightings)
        return Densities(points, first, second, True)
    spreads = marks[:, 1] - marks[:, 0]
    spreads = np.where(spreads > 0, spreads, values.std())
    low = np.maximum(marks[:, 2] - spreads, marks[:, 0] - 6 * spreads).min()
    high = np.minimum(marks[:, 3] + spreads, marks[:, 1] + 6 * spreads).max()
    edges = np.linspace(max(low, values.min()), min(high, values.max()), _BINS + 1)
    step, densities = edges[1] - edges[0], []
    for weights, spread in zip(weightings, spreads, strict=True):
        draws = weights.sum() ** 2 / (weights @ weights)
        sd = np.sqrt(np.cov(values, aweights=weights, ddof=0))
        bandwidth = 0.9 * min(sd or spread, spread / 1.34) * draws**-0.2
        heights = np.histogram(values, edges, weights=weights)[0] / weights.sum() / step
        densities.append(gaussian_filter1d(heights, bandwidth / step, mode="reflect"))
    return Densities(edges[:-1] + step / 2, densities[0], densities[1], False)
