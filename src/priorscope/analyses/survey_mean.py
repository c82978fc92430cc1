"""`survey_mean`: a population's mean under a hierarchical prior, beside the usual estimates."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from types import MappingProxyType
from typing import Any

import numpy as np
from scipy import special

from priorscope.analyses.result import Result, field, labels_column
from priorscope.errors import InputError
from priorscope.models.batch import Batch
from priorscope.models.conjugate import Binomial
from priorscope.models.observations import Missing, Observations, as_outcomes
from priorscope.models.survey import Classes, Moments, total_variance
from priorscope.numerics.arrays import Array, Numbers
from priorscope.numerics.distribution import Distribution, quiet
from priorscope.numerics.exact import laws
from priorscope.priors.build import PriorLike
from priorscope.priors.prior import Prior

METHODS = ("hierarchical", "independent", "horvitz_thompson", "hajek")
_LEAST_CLASS = 10
_PROBABILITIES = "the mean of the units' probabilities"
_OUTCOMES = "the mean of the population's outcomes"


@dataclass(frozen=True)
class SurveyEstimate:
    """`low` and `high` end a 95% interval: a beta's with these moments, or for a design, a normal's."""

    estimate: float
    sd: float
    low: float
    high: float
    estimates: str

    @property
    def reliable(self) -> bool:
        return not np.isnan(self.estimate)


@dataclass(frozen=True, repr=False, eq=False)
class SurveyMean(Result):
    """Four estimates. `psi` is the posterior of the mean that the units' probabilities share.

    Attributes:
        correction: The hierarchical estimate less the mean of `psi`.
        unit_estimates: The probability of a unit that was "unsampled", a "success" or a "failure";
            with several `classes`, an array with one entry for each.
    """

    hierarchical: SurveyEstimate
    independent: SurveyEstimate
    horvitz_thompson: SurveyEstimate
    hajek: SurveyEstimate
    psi: Distribution | None
    correction: float
    correction_bound: float
    classes: tuple[Any, ...]
    prior: Prior
    population: float
    notes: tuple[str, ...]
    _units: Mapping[str, Numbers]

    verb = "survey_mean"
    label_column = "method"

    @property
    def unit_estimates(self) -> Mapping[str, Numbers]:
        return MappingProxyType(self._units)

    def _columns(self) -> Mapping[str, Any]:
        rows = [asdict(getattr(self, method)) for method in METHODS]
        return {
            "method": labels_column(METHODS),
            **{key: [row[key] for row in rows] for key in rows[0]},
        }

    def _context(self) -> Mapping[str, Any]:
        names = (
            "prior",
            "population",
            "correction",
            "correction_bound",
            "classes",
            "unit_estimates",
        )
        psi = self.psi and {"mean": self.psi.mean(), "sd": self.psi.std()}
        return {**{name: getattr(self, name) for name in names}, "psi": psi}


@dataclass(frozen=True)
class _Sample:
    """Rows of identical units: each outcome and weight stands for `counts` of them."""

    outcomes: Array
    weights: Array
    counts: Array
    strata: Array
    labels: list[Any] | None
    notes: tuple[str, ...]


@quiet
def survey_mean(
    *,
    successes: int | None = None,
    n: int | None = None,
    outcomes: Any = None,
    weights: Any = None,
    strata: Any = None,
    population: float | None = None,
    prior: PriorLike = "flat",
    dispersion: PriorLike = "flat",
    fpc: bool = False,
    missing: Missing = "refuse",
) -> SurveyMean:
    """Estimate the mean of a yes-or-no outcome over a finite population.

    Args:
        successes, n: A sample with equal probabilities.
        outcomes, weights, strata: Or each unit's outcome, 1/probability and stratum.
        population: Its size. With weights, their sum by default.
        prior: A beta prior on ψ, the mean that the units' probabilities share.
        dispersion: The prior on η/(ψ(1 − ψ)), where η is their variance.
        fpc: Whether design-based errors get a finite-population correction.
    """
    sample = _sample(successes, n, outcomes, weights, strata, population, missing)
    totals = sample.weights * sample.counts
    size = float(
        totals.sum() if population is None else _population(population, sample.counts.sum())
    )
    notes = list(sample.notes)
    if abs(totals.sum() / size - 1) > 0.25:
        notes.append(
            f"The weights sum to {totals.sum():,.0f}, far from the population. Are they 1/probability?"
        )
    on_unit = Binomial(0, 1).resolve
    prior, dispersion = on_unit(prior), on_unit(dispersion)
    if not (shapes := prior.conjugate(laws.Beta)) or not dispersion.proper:
        raise InputError("prior must be a beta prior, and dispersion a proper prior on 0 to 1.")
    design = _design_based(sample, size, fpc)
    if np.isnan(design[0].sd):
        notes.append("A sample or stratum of one unit gives no design-based standard error.")
    group, labels = _classes(sample)
    sums = (np.bincount(group, v) for v in (sample.outcomes * sample.counts, sample.counts, totals))
    hits, sampled, weight = sums
    classes = Classes(
        hits,
        sampled,
        np.maximum(weight * size / totals.sum(), sampled),
        shapes[0],
        shapes[1],
        dispersion,
    )
    if classes.psi.least_shape.min() <= 0:
        raise InputError(
            f"The posterior under {prior} is improper: it needs a success and a failure in each class."
        )
    hierarchical, independent = classes.hierarchical(), classes.independent()
    if min(shapes) == 0:
        notes.append("An improper prior on each unit gives no independent estimate.")
    ignored = abs(classes.shares @ (hits / sampled) - design[1].estimate)
    pull = abs(classes.shares @ (classes.psi.mean() - hits / sampled))
    cause = None
    if labels is None or ignored > hierarchical.variance**0.5:
        cause = "the weights vary continuously. Pass strata within which they barely vary"
    elif len(labels) > 1 and pull > 1.5 * hierarchical.variance**0.5:
        cause = f"the separate priors of {len(labels)} small classes outweigh the data. Pass fewer strata"
    if cause or labels is None:
        notes.append(f"The Bayesian estimates are withheld: {cause}.")
        blank = _bayesian(Moments(np.nan, np.nan))
        units = dict.fromkeys(classes.unit_estimates(), np.nan)
        return SurveyMean(
            blank, blank, *design, None, np.nan, np.nan, (), prior, size, tuple(notes), units
        )
    return SurveyMean(
        _bayesian(hierarchical),
        _bayesian(independent),
        *design,
        _matching_beta(classes.combined(classes.psi.mean(), classes.psi.var())),
        float(classes.shares @ classes.corrections),
        float(classes.shares @ classes.correction_bounds),
        tuple(labels),
        prior,
        size,
        tuple(notes),
        {name: field(values.squeeze()) for name, values in classes.unit_estimates().items()},
    )


def _sample(
    successes: Any,
    n: Any,
    outcomes: Any,
    weights: Any,
    strata: Any,
    population: Any,
    missing: Missing,
) -> _Sample:
    if (outcomes is None) == (successes is None and n is None) or (
        outcomes is None and (weights is not None or strata is not None)
    ):
        raise InputError("Give either successes and n, or outcomes with any weights and strata.")
    if weights is None and (population is None or strata is not None):
        raise InputError("Give the population's size; with strata, give weights too.")
    if outcomes is None:
        if (model := Binomial(successes, n)).shape:
            raise InputError("successes and n must be single numbers.")
        counts = np.array(model.increments)
        weight = _population(population, model.n) / model.n
        return _Sample(
            np.array([1.0, 0.0]), np.full(2, weight), counts, np.zeros(2, dtype=int), None, ()
        )
    data = Observations(
        {"outcomes": as_outcomes(outcomes), "weights": 1 if weights is None else weights},
        strata,
        missing,
    )
    values, given = data.columns.values()
    data.require("outcomes", (values == 0) | (values == 1), "0 or 1 (or yes or no)")
    data.require("weights", given >= 1 - 1e-9, "at least 1, being 1/probability")
    given = given * (_population(population, values.size) / values.size if weights is None else 1)
    return _Sample(values, given, np.ones(values.size), data.group, data.labels, data.notes)


def _population(population: Any, sampled: float) -> float:
    size = Batch({"population": population}).values["population"]
    if size.shape or size < sampled:
        raise InputError(
            f"The sample of {sampled:.0f} is larger than its population of {population}."
        )
    return float(size)


def _classes(sample: _Sample) -> tuple[Array, list[Any] | None]:
    """Units with one stratum and one weight; or the strata, if that leaves the classes too small."""
    rounded = np.round(np.log(sample.weights), 5)
    keys, firsts, group = np.unique(
        sample.strata + 1j * rounded, return_index=True, return_inverse=True
    )
    if keys.size == sample.strata.max() + 1:
        return sample.strata, sample.labels or ["all"]
    if keys.size > max(sample.counts.sum() / _LEAST_CLASS, 3) or keys.size == sample.counts.sum():
        return sample.strata, sample.labels
    prefixes = [
        f"{sample.labels[stratum]}, " if sample.labels else "" for stratum in sample.strata[firsts]
    ]
    return group, [
        f"{prefix}weight {w:.4g}"
        for prefix, w in zip(prefixes, sample.weights[firsts], strict=True)
    ]


def _design_based(sample: _Sample, size: float, fpc: bool) -> tuple[SurveyEstimate, SurveyEstimate]:
    y, weights, counts = sample.outcomes, sample.weights, sample.counts
    total, weight = counts @ (weights * y), counts @ weights
    populations = np.bincount(sample.strata, counts * weights) * size / weight
    unsampled = 1 - fpc * np.bincount(sample.strata, counts) / populations
    estimates = []
    for mean, terms in (
        (total / size, weights * y / size),
        (total / weight, weights * (y - total / weight) / weight),
    ):
        sd = total_variance(terms, counts, sample.strata, unsampled) ** 0.5
        low, high = np.clip(mean + special.ndtri([0.025, 0.975]) * sd, 0, max(1, mean))
        estimates.append(SurveyEstimate(float(mean), sd, float(low), float(high), _OUTCOMES))
    return estimates[0], estimates[1]


def _matching_beta(moments: Moments) -> laws.Beta:
    strength = moments.mean * (1 - moments.mean) / moments.variance - 1
    return laws.Beta(moments.mean * strength, (1 - moments.mean) * strength)


def _bayesian(moments: Moments) -> SurveyEstimate:
    return SurveyEstimate(
        moments.mean, moments.variance**0.5, *_matching_beta(moments).interval(0.95), _PROBABILITIES
    )
