"""`bayes_factor_law`: how Lockhart's Bayes factor behaves over repeated data sets."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from priorscope.analyses.result import Result
from priorscope.errors import InputError
from priorscope.models.batch import Batch
from priorscope.numerics.arrays import Array
from priorscope.numerics.chi_squares import ChiSquareDeficit
from priorscope.numerics.distribution import Distribution

STRONG = 10.0


@dataclass(frozen=True, repr=False, eq=False)
class BayesFactorLaw(Result):
    """The sampling law of the log Bayes factor for the null, under independent normal priors.

    Attributes:
        growth_rate: The mean of `log_bf01` for each group.
        critical_sd: The true spread below which evidence for the false null grows without end.
        strong_evidence: The chance that BF01 exceeds 10.
    """

    log_bf01: Distribution
    growth_rate: float
    critical_sd: float
    strong_evidence: float
    _design: Batch
    _notes: tuple[Any, ...] = ()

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

    Args:
        sizes: Each group's number of observations.
        prior_sd: The sd of the independent normal priors on the group means.
        true_sd: The sd of the normal law that the true means are drawn from.
        true_means: In its place, fixed true means.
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
    law, values = _law(**design.values), design.values
    strength = values["sizes"] * (values["prior_sd"] / values["sigma"]) ** 2
    shrink = strength / (1 + strength)
    # The mean is linear in the true variance.
    critical = np.sqrt(
        (np.log1p(strength) - shrink).sum()
        / (shrink * values["sizes"] / values["sigma"] ** 2).sum()
    )
    return BayesFactorLaw(
        law, law.mean() / design.shape[0], float(critical), law.sf(np.log(STRONG)), design
    )


def _law(
    sizes: Array, sigma: Array, prior_sd: Array, true_sd: Array, true_means: Array
) -> Distribution:
    strength = sizes * (prior_sd / sigma) ** 2
    weights = strength / (2 * (1 + strength)) * (1 + sizes * (true_sd / sigma) ** 2)
    return ChiSquareDeficit(
        np.log1p(strength).sum() / 2, weights, sizes * (true_means / sigma) ** 2
    )
