"""What the group models share: priors that are independent or hierarchical, and their check."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from priorscope.errors import InputError
from priorscope.models.base import Posterior, require_proper
from priorscope.models.batch import SummaryModel
from priorscope.models.guided import Guided, Peaks
from priorscope.numerics.arrays import Array
from priorscope.numerics.blocks import map_blocks
from priorscope.numerics.kernel import Interval, Landmark
from priorscope.priors import build
from priorscope.priors.prior import Prior
from priorscope.priors.scalar import ScalarPrior

_BLOCK_ENTRIES = 2**12
_MOST_PEAKS = 30


class GroupModel(SummaryModel):
    """Its summaries have one entry a group, and together make one analysis."""

    support: Interval
    null_hypothesis = "that the groups, which must be independent, don't differ"

    def __init__(self, labels: Sequence[Any] | None, **summaries: Any) -> None:
        super().__init__(labels, **summaries)
        if len(self.batch.shape) != 1:
            raise InputError(f"{' and '.join(summaries)} must be lists with one entry a group.")

    @property
    def shape(self) -> tuple[int, ...]:
        return ()

    @property
    def groups(self) -> int:
        return self.batch.shape[0]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.groups:,} groups)"

    @abstractmethod
    def spread_p_value(self, prior: ScalarPrior) -> float:
        """How well the groups agree with the centre and spread that an independent prior fixes."""

    @abstractmethod
    def hierarchical_form(self, prior: ScalarPrior) -> str:
        """A prior like this one that learns those from the data."""

    @abstractmethod
    def peaks_under(self, prior: Any) -> Peaks:
        """As for `Posterior.likelihood_peaks`."""

    def under(self, prior: Any, start: Posterior | None = None, seed: int = 0) -> Posterior:
        return Guided(self, self.by_place(prior, start), self.peaks_under)

    def resolve(self, prior: Any) -> Prior:
        built = build.prior(prior)
        if not (built.scalar or built.hypers):
            raise InputError(f"{built} is not a prior for {type(self).__name__}.")
        resolved = built.cut(self.support)
        require_proper(resolved)
        return resolved


def typical_forms(prior: Prior) -> list[ScalarPrior]:
    """One group's prior, with each hyperparameter at the median of each part of its own."""
    if prior.scalar:
        return [prior.scalar]
    medians = ([part.centre[0] for _, part in hyper.parts] for hyper in prior.hypers)
    return [ScalarPrior(prior.components_at(hypers=values)) for values in product(*medians)]


def landmarks(prior: ScalarPrior) -> list[Landmark]:
    """Where each of its parts has its mass."""
    found = []
    for part in prior.components:
        low, high = part.support
        marks = part.family.landmarks or [ScalarPrior((replace(part, weight=1.0),)).centre]
        found += [Landmark(min(max(at, low), high), min(scale, high - low)) for at, scale in marks]
    return found


def distinct_peaks(estimates: Array, ses: Array) -> list[Landmark]:
    """A few of the groups, each in turn the most standard errors from those before it."""
    chosen, gaps = [int(ses.argmin())], np.full(ses.size, np.inf)
    while len(chosen) < _MOST_PEAKS:
        gaps = np.minimum(gaps, np.abs(estimates - estimates[chosen[-1]]) / ses)
        if gaps.max() < 1:
            break
        chosen.append(int(gaps.argmax()))
    return [Landmark(float(estimates[i]), float(ses[i])) for i in chosen]


def for_each_group(hypers: Sequence[Array]) -> list[Array]:
    """Hyperparameters with two more axes: one for the groups, and one to integrate over."""
    return [value[..., None, None] for value in hypers]


def sum_over_groups(
    function: Callable[[slice], Array], groups: int, outer: Sequence[Array]
) -> Array:
    """The total of a function whose last axis is a block of groups."""
    entries = int(np.prod(np.broadcast_shapes(*(value.shape for value in outer))))
    blocks = map_blocks(
        lambda rows: function(rows).sum(axis=-1), groups, max(_BLOCK_ENTRIES // entries, 1)
    )
    return np.sum(blocks, axis=0)


def predictive_cdf(prior: ScalarPrior, cdf_given: Callable[[float], Array]) -> Array:
    """Each group's prior-predictive CDF, as a mean over the prior's quantiles."""
    scores = np.linspace(-5, 5, 161)
    weights = np.exp(-(scores**2) / 2)
    levels = (weights.cumsum() - weights / 2) / weights.sum()
    total = sum(w * cdf_given(theta) for w, theta in zip(weights, prior.ppf(levels), strict=True))
    return np.clip(total / weights.sum(), 1e-12, 1 - 1e-12)
