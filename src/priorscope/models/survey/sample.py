"""A survey's sampled units: checked, put in classes, and weighted into design-based estimates."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from priorscope.errors import InputError
from priorscope.models.batch import Batch
from priorscope.models.conjugate import Binomial
from priorscope.models.observations import Missing, Observations, as_outcomes
from priorscope.models.survey.pooling import Moments
from priorscope.notes import Note
from priorscope.numerics.arrays import Array

_LEAST_CLASS = 10


@dataclass(frozen=True)
class Units:
    """Rows of identical units: each outcome and weight stands for `counts` of them."""

    outcomes: Array
    weights: Array
    counts: Array
    strata: Array
    labels: list[Any] | None
    notes: tuple[Note, ...]

    @property
    def total_weight(self) -> float:
        return float((self.weights * self.counts).sum())


def checked_units(
    successes: Any,
    n: Any,
    outcomes: Any,
    weights: Any,
    strata: Any,
    population: Any,
    missing: Missing,
) -> Units:
    by_count = successes is not None or n is not None
    by_unit = any(column is not None for column in (outcomes, weights, strata))
    if (by_count and by_unit) or (not by_count and outcomes is None):
        raise InputError("Give either successes and n, or outcomes with any weights and strata.")
    if weights is None and (population is None or strata is not None):
        raise InputError("Give the population's size; with strata, give weights too.")
    if by_count:
        return _from_counts(Binomial(successes, n), population)
    return _from_outcomes(outcomes, weights, strata, population, missing)


def _from_counts(model: Binomial, population: Any) -> Units:
    if model.shape:
        raise InputError("successes and n must be single numbers.")
    return Units(
        outcomes=np.array([1.0, 0.0]),
        weights=np.full(2, _checked_population(population, model.n) / model.n),
        counts=np.array(model.increments),
        strata=np.zeros(2, dtype=int),
        labels=None,
        notes=(),
    )


def _from_outcomes(
    outcomes: Any, weights: Any, strata: Any, population: Any, missing: Missing
) -> Units:
    columns = {"outcomes": as_outcomes(outcomes), "weights": 1 if weights is None else weights}
    data = Observations(columns, strata, missing)
    values, given = data.columns.values()
    data.require("outcomes", (values == 0) | (values == 1), "0 or 1 (or yes or no)")
    data.require("weights", given >= 1 - 1e-9, "at least 1, being 1/probability")
    if weights is None:
        given = given * (_checked_population(population, values.size) / values.size)
    return Units(values, given, np.ones(values.size), data.group, data.labels, data.notes)


def population_size(sample: Units, population: Any) -> float:
    if population is None:
        return sample.total_weight
    return _checked_population(population, sample.counts.sum())


def _checked_population(population: Any, sampled: float) -> float:
    size = Batch({"population": population}).values["population"]
    if size.shape or size < sampled:
        raise InputError(
            f"The sample of {sampled:.0f} is larger than its population of {population}."
        )
    return float(size)


def weight_classes(sample: Units) -> tuple[Array, list[Any] | None]:
    """Units with one stratum and one weight; or the strata, if that leaves the classes too small."""
    rounded = np.round(np.log(sample.weights), 5)
    keys, firsts, group = np.unique(
        sample.strata + 1j * rounded, return_index=True, return_inverse=True
    )
    if keys.size == sample.strata.max() + 1:
        return sample.strata, sample.labels or ["all"]
    if keys.size > max(sample.counts.sum() / _LEAST_CLASS, 3) or keys.size == sample.counts.sum():
        return sample.strata, sample.labels
    labels = [f"weight {weight:.4g}" for weight in sample.weights[firsts]]
    if sample.labels:
        strata = [sample.labels[stratum] for stratum in sample.strata[firsts]]
        labels = [f"{stratum}, {label}" for stratum, label in zip(strata, labels, strict=True)]
    return group, labels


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
