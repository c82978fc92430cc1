"""One run in a pool."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from operator import attrgetter

import numpy as np

from priorscope.fits.pool.points import Points, Ratio
from priorscope.fits.runs.run import Run
from priorscope.numerics.arrays import Array
from priorscope.numerics.draws.weights import Weights, systematic_resample


@dataclass(frozen=True, eq=False)
class Member:
    """Its draws, and what they are drawn from.

    Attributes
    ----------
    points : Points
    chains : int
    log_ratio : callable
        Its density over the fitted posterior's, up to a constant, at any points.
    serves : sequence of Ratio
        The posteriors that it was made for. It has draws wherever they have mass.
    method : str
        How results name it.
    is_users : bool
        Whether it is a refit, whose quantities' R-hats have yet to be judged.
    log_evidence : callable, optional
        The log of its density's integral, and the error. It is slow.
    """

    points: Points
    chains: int
    log_ratio: Callable[[Points], Array]
    serves: Sequence[Ratio]
    method: str
    log_evidence: Callable[[], tuple[float, float]] | None = None
    is_users: bool = False
    _picked: dict[Ratio, Array] = field(default_factory=dict)

    def picked(self, served: Ratio) -> Array:
        """Its draws, as an even sample from one of the posteriors that it was made for."""
        if self.log_ratio is served:
            return np.arange(self.points.size)
        if served not in self._picked:
            weights = Weights(served(self.points) - self.log_ratio(self.points), 1).values
            self._picked[served] = systematic_resample(weights, np.random.default_rng(0))
        return self._picked[served]


FITTED = Ratio()


def own_member(run: Run) -> Member:
    points = Points(run.quantities, partial(attrgetter("attachment.terms"), run))
    return Member(points, run.draws.chains, FITTED, [FITTED], "importance sampling")
