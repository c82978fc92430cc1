"""What a route is: a function from a wanted posterior to weighted draws from it, or to a failure."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from priorscope.fits.files.draws import Variable, as_columns
from priorscope.fits.runs.run import Run
from priorscope.fits.samplers.joint import Joint
from priorscope.fits.variables.quantities import Quantities
from priorscope.notes import Note
from priorscope.numerics.arrays import Array
from priorscope.numerics.draws.weights import Weights


@dataclass(frozen=True, eq=False)
class Sample:
    """A posterior as weighted points.

    Attributes
    ----------
    quantities : Quantities
        Every quantity at the points.
    weights : Weights
        One for each point. They hold the points' chains and the diagnostics.
    moved : bool
        Whether the points are other than the run's own draws.
    method : str
        The route's name, as results show it.
    evidence : callable, optional
        Gives `log_evidence_ratio` where the weights' mean does not. It may be slow.
    """

    quantities: Quantities
    weights: Weights
    moved: bool
    method: str = "importance sampling"
    evidence: Callable[[], tuple[float, float]] | None = None

    @property
    def log_evidence_ratio(self) -> tuple[float, float]:
        """The log of this posterior's evidence over the run's, and its error."""
        return self.evidence() if self.evidence else self.weights.log_mean


class Target(ABC):
    """A posterior that is wanted: a run's, under new priors, a power of its own, or a tilt.

    Attributes
    ----------
    run : Run
    weights : Weights
        The wanted density over the sampled one, at each of the run's draws.
    seed : int
    failures : list of Note
        Those of the routes that have been tried so far.
    """

    def __init__(self, run: Run, weights: Weights, seed: int = 0) -> None:
        self.run, self.weights, self.seed = run, weights, seed
        self.failures: list[Note] = []

    @property
    @abstractmethod
    def weights_problem(self) -> Note | None:
        """Why `weights` can't be trusted."""

    @property
    def joint(self) -> Joint | None:
        """The wanted density at any point, if the model is at hand."""
        return None

    @property
    def widens(self) -> bool:
        """Whether it has mass where the run's priors had none."""
        return False


Route = Callable[[Target], Sample | Note]


def importance_sampling(target: Target) -> Sample | Note:
    """The run's own draws, weighted."""
    return target.weights_problem or Sample(target.run.quantities, target.weights, moved=False)


def pooled(samples: Sequence[Sample]) -> tuple[Quantities, list[Array]]:
    """Several samples as one set of points, with weights that pick out each."""
    variables = {}
    for name, variable in samples[0].quantities.variables.items():
        rows = np.vstack([as_columns(each.quantities.variables[name].values) for each in samples])
        variables[name] = Variable(rows.reshape(1, -1, *variable.shape), variable.coords)
    weights = []
    for own in samples:
        values = np.concatenate([each.weights.values * (each is own) for each in samples])
        weights.append(values / values.mean())
    return Quantities(variables), weights
