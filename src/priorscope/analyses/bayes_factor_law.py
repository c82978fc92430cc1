"""`bayes_factor_law`: how Lockhart's Bayes factor behaves over repeated data sets."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from priorscope.analyses.result import Result
from priorscope.errors import InputError
from priorscope.models.batch import Batch
from priorscope.notes import Note
from priorscope.numerics.arrays import Array
from priorscope.numerics.chi_squares import ChiSquareDeficit
from priorscope.numerics.distribution import Distribution

STRONG = 10.0


@dataclass(frozen=True, repr=False, eq=False)
class BayesFactorLaw(Result):
    """The sampling law of the log Bayes factor for the null, under independent normal priors.

    Attributes
    ----------
    log_bf01 : distribution
        Its law over repeated data sets.
    growth_rate : float
        The mean of `log_bf01` for each group.
    critical_sd : float
        The true spread below which evidence for the false null grows without end.
    strong_evidence : float
        The chance that BF01 exceeds 10.
    groups : int
        The number of groups.
    true_spread : float
        The root mean square of the true means.

    Examples
    --------
    >>> import priorscope as ps
    >>> law = ps.bayes_factor_law([10] * 50, sigma=1, prior_sd=1, true_sd=0.3)
    >>> round(law.strong_evidence, 2), round(law.with_groups(100).sf(0), 3)
    (0.94, 0.994)
    """

    log_bf01: Distribution
    growth_rate: float
    critical_sd: float
    strong_evidence: float
    _design: Batch
    _notes: tuple[Note, ...] = ()

    verb = "bayes_factor_law"

    @property
    def groups(self) -> int:
        return self._design.shape[0]

    @property
    def true_spread(self) -> float:
        values = self._design.values
        return float(np.sqrt(np.mean(values["true_sd"] ** 2 + values["true_means"] ** 2)))

    def with_groups(self, groups: int) -> Distribution:
        """The law if the design's groups were repeated, or cut, to this many."""
        return _law(**{name: np.resize(v, groups) for name, v in self._design.values.items()})

    def _columns(self) -> Mapping[str, Any]:
        law, names = self.log_bf01, ("growth_rate", "critical_sd", "strong_evidence")
        summary = {
            "mean": law.mean(),
            "sd": law.std(),
            "median": law.median(),
            "favours_null": law.sf(0),
        }
        return {**self._fields(*names), **summary}

    def _context(self) -> Mapping[str, Any]:
        return {"groups": self.groups, "true_spread": self.true_spread}


def bayes_factor_law(
    sizes: ArrayLike,
    sigma: float,
    prior_sd: float,
    true_sd: float | None = None,
    true_means: ArrayLike | None = None,
) -> BayesFactorLaw:
    """The exact law of log BF01 in a one-way layout with known `sigma` and null mean 0.

    Parameters
    ----------
    sizes : array_like
        Each group's number of observations.
    sigma : float
        The sd of one observation.
    prior_sd : float
        The sd of the independent normal priors on the group means.
    true_sd : float, optional
        The sd of the normal law that the true means are drawn from.
    true_means : array_like, optional
        In its place, fixed true means.

    Returns
    -------
    BayesFactorLaw
        The law, and the true spread below which the evidence points the wrong way.

    References
    ----------
    Lockhart, R. Bayes factors with (overly) informative priors.

    Examples
    --------
    The groups differ, but the Bayes factor nearly always favours the null.

    >>> import priorscope as ps
    >>> law = ps.bayes_factor_law([10] * 50, sigma=1, prior_sd=1, true_sd=0.3)
    >>> round(law.log_bf01.sf(0), 2), round(law.critical_sd, 2)
    (0.96, 0.4)
    """
    if (true_sd is None) == (true_means is None):
        raise InputError("Give either true_sd, for random true means, or true_means.")
    truth = {"true_sd": true_sd or 0.0, "true_means": 0.0 if true_means is None else true_means}
    design = Batch({"sizes": sizes, "sigma": sigma, "prior_sd": prior_sd, **truth})
    if len(design.shape) != 1:
        raise InputError("sizes must be a list with one entry a group, such as [10] * 50.")
    design.require_count("sizes", 1)
    design.require_positive("sigma", "prior_sd")
    design.require(design.values["true_sd"] >= 0, "true_sd can't be negative", "true_sd")
    law = _law(**design.values)
    return BayesFactorLaw(
        log_bf01=law,
        growth_rate=law.mean() / design.shape[0],
        critical_sd=_critical_sd(*(design.values[name] for name in ("sizes", "sigma", "prior_sd"))),
        strong_evidence=law.sf(np.log(STRONG)),
        _design=design,
    )


def _critical_sd(sizes: Array, sigma: Array, prior_sd: Array) -> float:
    """Where the mean of log BF01, which is linear in the true variance, is 0."""
    strength = sizes * (prior_sd / sigma) ** 2
    shrinkage = strength / (1 + strength)
    at_null = (np.log1p(strength) - shrinkage).sum()
    slope = (shrinkage * sizes / sigma**2).sum()
    return float(np.sqrt(at_null / slope))


def _law(
    sizes: Array, sigma: Array, prior_sd: Array, true_sd: Array, true_means: Array
) -> Distribution:
    strength = sizes * (prior_sd / sigma) ** 2
    weights = strength / (2 * (1 + strength)) * (1 + sizes * (true_sd / sigma) ** 2)
    return ChiSquareDeficit(
        np.log1p(strength).sum() / 2, weights, sizes * (true_means / sigma) ** 2
    )
