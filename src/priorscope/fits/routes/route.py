"""What a route is: a function from a wanted posterior to weighted draws from it, or to a failure."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priorscope.fits.pool.group import Group, joined
from priorscope.fits.pool.member import Member
from priorscope.fits.pool.points import Ratio
from priorscope.fits.pool.pool import Pool
from priorscope.fits.variables.quantities import Quantities
from priorscope.notes import Note
from priorscope.numerics.arrays import Array
from priorscope.numerics.draws.contrast import Contrast
from priorscope.numerics.draws.tails import Unseen
from priorscope.numerics.draws.weights import Weights


@dataclass(frozen=True, eq=False)
class Sample:
    """A posterior as weighted points.

    Attributes
    ----------
    quantities : Quantities
        Every quantity at the points. Samples that share points share this object.
    weights : Weights
        One for each point. They hold the points' chains and the diagnostics.
    moved : bool
        Whether the points are other than the run's own draws.
    method : str
        The route's name, as results show it.
    evidence : callable, optional
        Gives `log_evidence_ratio` where the weights' mean does not. It may be slow.
    group : Group, optional
        The runs that the points are from, if they are a pool's.
    """

    quantities: Quantities
    weights: Weights
    moved: bool
    method: str = "importance sampling"
    evidence: Callable[[], tuple[float, float]] | None = None
    group: Group | None = None

    @cached_property
    def log_evidence_ratio(self) -> tuple[float, float]:
        """The log of this posterior's evidence over the run's, and its error; NaN if it has none."""
        return self.evidence() if self.evidence else self.weights.log_mean

    def with_health(self, found: Mapping[str, Array], selection: Array | None) -> dict[str, Array]:
        """The fit's own `health`, with the worst R-hat among the user's runs in this sample."""
        others = self.group.r_hats(selection) if self.group else []
        return {**found, "r_hat": np.max([found["r_hat"], *others], axis=0)}


class Target(ABC):
    """A posterior that is wanted: a run's, under new priors, a power of its own, or a tilt.

    Attributes
    ----------
    pool : Pool
        The call's runs.
    run : Run
    weights : Weights
        The wanted density over the fitted one, at each of the run's own draws.
    is_vouched : bool
        Whether it lies between posteriors that were judged, so that it need not be.
    """

    is_vouched = False

    def __init__(self, pool: Pool, weights: Weights) -> None:
        self.pool, self.run, self.weights = pool, pool.run, weights

    @property
    @abstractmethod
    def ratio(self) -> Ratio | None:
        """Its density over the fitted one, anywhere; None if that is known only at the run's draws."""

    @property
    @abstractmethod
    def weights_problem(self) -> Note | None:
        """Why `weights` can't be trusted."""

    @property
    def has_much_unseen(self) -> bool:
        """Whether the error of `weights` is mostly for what the draws can't see."""
        return False

    def reach_from(self, member: Member, anchor: Ratio) -> Unseen | None:
        """What a run that was made for `anchor` can't see of it; None if that is not known."""
        return None


Route = Callable[[Target], Sample | Note]


def contrasted(first: Sample, second: Sample) -> tuple[Quantities, Contrast]:
    """Two samples as one set of points, with the weights that pick out each."""
    if first.quantities is second.quantities:
        return first.quantities, Contrast.of_same_draws(first.weights, second.weights)
    quantities = joined([first.quantities, second.quantities])
    return quantities, Contrast.of_separate_draws(first.weights, second.weights)
