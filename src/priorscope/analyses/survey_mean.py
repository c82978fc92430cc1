"""`survey_mean`: a population's mean under a hierarchical prior, beside the usual estimates."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from types import MappingProxyType
from typing import Any

import numpy as np
from scipy import special

from priorscope.analyses.result import Result, field, labels_column
from priorscope.errors import InputError
from priorscope.models.conjugate import Binomial
from priorscope.models.observations import Missing
from priorscope.models.survey.classes import Classes
from priorscope.models.survey.pooling import Moments
from priorscope.models.survey.sample import (
    checked_population,
    checked_units,
    design_based,
    weight_classes,
)
from priorscope.numerics.arrays import Numbers, quiet
from priorscope.numerics.distribution import Distribution
from priorscope.numerics.exact import laws
from priorscope.priors.build import PriorLike
from priorscope.priors.scalar import ScalarPrior

METHODS = ("hierarchical", "independent", "horvitz_thompson", "hajek")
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
    prior: ScalarPrior
    population: float
    _notes: tuple[Any, ...]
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
        psi = self.psi and {"mean": self.psi.mean(), "sd": self.psi.std()}
        return {
            **self._fields(
                "prior", "population", "correction", "correction_bound", "classes", "unit_estimates"
            ),
            "psi": psi,
        }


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
        prior: A beta prior on ψ, the mean that the units' probabilities share. It counts
            once, however many strata there are.
        dispersion: The prior on η/(ψ(1 − ψ)), where η is their variance.
        fpc: Whether design-based errors get a finite-population correction.
    """
    sample = checked_units(successes, n, outcomes, weights, strata, population, missing)
    totals = sample.weights * sample.counts
    size = float(
        totals.sum() if population is None else checked_population(population, sample.counts.sum())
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
    horvitz_thompson, hajek = map(_by_design, design_based(sample, size, fpc))
    if np.isnan(horvitz_thompson.sd):
        notes.append("A sample or stratum of one unit gives no design-based standard error.")
    group, labels = weight_classes(sample)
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
    if min(hits.min() + shapes[0], (sampled - hits).min() + shapes[1]) <= 0:
        raise InputError(
            f"The prior {prior} is improper: it needs a success and a failure in each class. "
            "Give a proper one, such as flat."
        )
    hierarchical, independent = classes.hierarchical(), classes.independent()
    if min(shapes) == 0:
        notes.append("An improper prior on each unit gives no independent estimate.")
    ignored = abs(classes.shares @ (hits / sampled) - hajek.estimate)
    if labels is None or ignored > hierarchical.variance**0.5:
        notes.append(
            "The Bayesian estimates are withheld: the weights vary continuously. "
            "Pass strata within which they barely vary."
        )
        blank = _bayesian(Moments(np.nan, np.nan))
        units = dict.fromkeys(classes.unit_estimates(), np.nan)
        return SurveyMean(
            blank,
            blank,
            horvitz_thompson,
            hajek,
            None,
            np.nan,
            np.nan,
            (),
            prior,
            size,
            tuple(notes),
            units,
        )
    return SurveyMean(
        _bayesian(hierarchical),
        _bayesian(independent),
        horvitz_thompson,
        hajek,
        _matching_beta(classes.psi.combined(classes.shares)),
        float(classes.shares @ classes.corrections),
        float(classes.shares @ classes.correction_bounds),
        tuple(labels),
        prior,
        size,
        tuple(notes),
        {name: field(values.squeeze()) for name, values in classes.unit_estimates().items()},
    )


def _by_design(moments: Moments) -> SurveyEstimate:
    mean, sd = moments.mean, moments.variance**0.5
    low, high = np.clip(mean + special.ndtri([0.025, 0.975]) * sd, 0, max(1, mean))
    return SurveyEstimate(mean, sd, float(low), float(high), _OUTCOMES)


def _matching_beta(moments: Moments) -> laws.Beta:
    strength = moments.mean * (1 - moments.mean) / moments.variance - 1
    return laws.Beta(moments.mean * strength, (1 - moments.mean) * strength)


def _bayesian(moments: Moments) -> SurveyEstimate:
    return SurveyEstimate(
        moments.mean, moments.variance**0.5, *_matching_beta(moments).interval(0.95), _PROBABILITIES
    )
