"""What guides a sweep over a model that has a Bayes factor and no one posterior."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from priorscope.models.base import Model, Posterior
from priorscope.numerics.kernel import Landmark
from priorscope.priors.families import Normal
from priorscope.priors.g_priors import GPrior
from priorscope.priors.mixture import Component
from priorscope.priors.scalar import ScalarPrior

Peaks = list[tuple[Sequence[Landmark], ScalarPrior]]


class Guided(Posterior):
    """`peaks` gives `likelihood_peaks` from the prior."""

    footprint = 2**10

    def __init__(
        self, model: Model, priors: Mapping[str, Any], peaks: Callable[[Any], Peaks]
    ) -> None:
        super().__init__(model, priors)
        self._peaks = peaks

    def likelihood_peaks(self) -> Peaks:
        return self._peaks(self.prior)


def g_peaks(prior: GPrior, size: float) -> Peaks:
    """Effects in units of their standard errors, under a typical g. `size` is a unit's g."""
    if prior.value is None:
        g = size
    elif prior.kind == "hyper_g":
        g = np.expm1(min(np.log(4) / (prior.value - 2), 600))  # the median
    else:
        g = prior.value if prior.is_fixed else size * min(prior.value, 1e100) ** 2
    return [([Landmark(0.0, 1.0)], ScalarPrior((Component(Normal(0.0, max(g, 1e-200) ** 0.5)),)))]
