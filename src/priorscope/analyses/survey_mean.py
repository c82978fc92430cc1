"""`survey_mean`: a population's mean under a hierarchical prior, beside the usual estimates."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from types import MappingProxyType
from typing import Any

import numpy as np
from scipy import special

from priorscope.analyses.result import Result, field, labels_column
from priorscope.models.conjugate import Binomial
from priorscope.models.observations import Missing
from priorscope.models.survey.classes import Classes
from priorscope.models.survey.pooling import Moments
from priorscope.models.survey.sample import (
    Units,
    checked_units,
    design_based,
    population_size,
    weight_classes,
)
from priorscope.notes import Note
from priorscope.numerics.arrays import Numbers, quiet
from priorscope.numerics.distribution import Distribution
from priorscope.numerics.exact import laws
from priorscope.priors.build import PriorLike
from priorscope.priors.scalar import ScalarPrior

METHODS = ("hierarchical", "independent", "horvitz_thompson", "hajek")
_PROBABILITIES = "the mean of the units' probabilities"
_OUTCOMES = "the mean of the population's outcomes"
_MOST_WEIGHT_MISMATCH = 0.25


@dataclass(frozen=True)
class SurveyEstimate:
    """One method's estimate of a population's mean.

    Attributes
    ----------
    estimate, sd : float
        The posterior mean and sd, or the design-based estimate and its standard error. NaN if
        withheld.
    low, high : float
        A 95% interval: that of a beta with these moments, or for a design, a normal's.
    estimates : str
        What is being estimated.

    Examples
    --------
    >>> import priorscope as ps
    >>> found = ps.survey_mean(successes=72, n=100, population=100_000).hajek
    >>> round(found.low, 2), round(found.high, 2)
    (0.63, 0.81)
    """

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
    """Four estimates of a population's mean, from `survey_mean`.

    Attributes
    ----------
    hierarchical, independent : SurveyEstimate
        The posterior under the hierarchical prior, and under independent priors on the units.
    horvitz_thompson, hajek : SurveyEstimate
        The design-based estimates.
    psi : distribution or None
        The posterior of the mean that the units' probabilities share. None if withheld.
    correction, correction_bound : float
        The hierarchical estimate less the mean of `psi`, and the most that it could be.
    unit_estimates : mapping
        The probability of a unit that was "unsampled", a "success" or a "failure". With several
        classes, each is an array.
    classes : tuple
        The labels of the strata, or of the classes of equal weight.
    prior : Prior
        The prior on `psi`.
    population : float
        The number of units.

    Examples
    --------
    >>> import priorscope as ps
    >>> result = ps.survey_mean(successes=72, n=100, population=100_000)
    >>> round(result.unit_estimates["success"], 2)
    0.86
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
    _notes: tuple[Note, ...]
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

    Give either `successes` and `n`, or `outcomes` with any `weights` and `strata`.

    Parameters
    ----------
    successes, n : int, optional
        The counts in a sample with equal probabilities.
    outcomes : array_like, optional
        Each sampled unit's outcome: 0 or 1, or yes or no.
    weights : array_like, optional
        Each unit's 1/probability of inclusion and response.
    strata : array_like, optional
        Each unit's stratum. It needs `weights`.
    population : float, optional
        The number of units. With `weights`, their sum by default.
    prior : str or Prior, default "flat"
        A beta prior on ψ, the mean that the units' probabilities share. It counts once, however
        many strata there are.
    dispersion : str or Prior, default "flat"
        The prior on η/(ψ(1 − ψ)), where η is the variance of those probabilities.
    fpc : bool, default False
        Whether design-based errors get a finite-population correction.
    missing : {"refuse", "drop"}, default "refuse"
        What to do about rows with missing values.

    Returns
    -------
    SurveyMean
        The hierarchical estimate, beside the independent-prior and design-based ones.

    References
    ----------
    Lockhart, R. Bayes factors with (overly) informative priors.

    Examples
    --------
    Under independent priors the sample says next to nothing about the population.

    >>> import priorscope as ps
    >>> result = ps.survey_mean(successes=72, n=100, population=100_000)
    >>> round(result.hierarchical.estimate, 3), round(result.independent.estimate, 3)
    (0.716, 0.5)
    """
    sample = checked_units(successes, n, outcomes, weights, strata, population, missing)
    size = population_size(sample, population)
    group, labels = weight_classes(sample)
    prior, dispersion = map(Binomial(0, 1).resolve, (prior, dispersion))
    classes = Classes.of(sample, group, size, prior, dispersion)
    horvitz_thompson, hajek = map(_by_design, design_based(sample, size, fpc))
    hierarchical = _bayesian(classes.hierarchical())
    result = SurveyMean(
        hierarchical=hierarchical,
        independent=_bayesian(classes.independent()),
        horvitz_thompson=horvitz_thompson,
        hajek=hajek,
        psi=_matching_beta(classes.psi.combined(classes.shares)),
        correction=float(classes.shares @ classes.corrections),
        correction_bound=float(classes.shares @ classes.correction_bounds),
        classes=tuple(labels or ()),
        prior=prior,
        population=size,
        _notes=tuple(_notes(sample, size, classes, horvitz_thompson)),
        _units={name: field(p.squeeze()) for name, p in classes.unit_estimates().items()},
    )
    # The classes ignore any variation of the weights within them, and Hájek's estimate does not.
    if labels is None or abs(classes.stratified_mean - hajek.estimate) > hierarchical.sd:
        return _design_based_only(result).with_notes(Note("continuous_weights"))
    return result


def _notes(sample: Units, size: float, classes: Classes, design: SurveyEstimate) -> Iterator[Note]:
    yield from sample.notes
    if abs(sample.total_weight / size - 1) > _MOST_WEIGHT_MISMATCH:
        yield Note("weights_miss_population", total=sample.total_weight)
    if np.isnan(design.sd):
        yield Note("stratum_of_one")
    if not classes.proper:
        yield Note("improper_on_units")


def _design_based_only(result: SurveyMean) -> SurveyMean:
    withheld = _bayesian(Moments(np.nan, np.nan))
    return replace(
        result,
        hierarchical=withheld,
        independent=withheld,
        psi=None,
        correction=np.nan,
        correction_bound=np.nan,
        classes=(),
        _units=dict.fromkeys(result.unit_estimates, np.nan),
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
