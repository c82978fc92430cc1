"""The design-based estimates of a population's mean."""

import numpy as np

from priorscope.models.survey.means import Moments
from priorscope.models.survey.units import Units
from priorscope.numerics.arrays import Array


def design_based(sample: Units, size: float, fpc: bool) -> tuple[Moments, Moments]:
    """Horvitz and Thompson's estimate, and Hájek's."""
    y, weights, counts = sample.outcomes, sample.weights, sample.counts
    total, weight = counts @ (weights * y), counts @ weights
    populations = np.bincount(sample.strata, counts * weights) * size / weight
    unsampled = 1 - fpc * np.bincount(sample.strata, counts) / populations

    def with_variance(mean: float, terms: Array) -> Moments:
        return Moments(float(mean), _total_variance(terms, counts, sample.strata, unsampled))

    return (
        with_variance(total / size, weights * y / size),
        with_variance(total / weight, weights * (y - total / weight) / weight),
    )


def _total_variance(terms: Array, counts: Array, strata: Array, unsampled_share: Array) -> float:
    """The design variance of Σ counts·terms, from the spread of the terms in each stratum."""
    sizes = np.bincount(strata, counts)
    centred = terms - (np.bincount(strata, counts * terms) / sizes)[strata]
    by_stratum = np.bincount(strata, counts * centred**2) * sizes / (sizes - 1)
    return float(np.where(unsampled_share > 0, unsampled_share * by_stratum, 0).sum())
