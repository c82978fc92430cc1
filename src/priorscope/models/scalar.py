"""What all one-parameter models share: choosing between closed forms and quadrature."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, ClassVar, Self, TypeVar

import numpy as np

from priorscope.errors import InputError
from priorscope.models.batch import Batch
from priorscope.numerics.arrays import Numbers
from priorscope.numerics.distribution import Distribution, quiet
from priorscope.numerics.kernel import Interval, Kernel
from priorscope.numerics.pair import Pair
from priorscope.numerics.quadrature.mesh import Divergent
from priorscope.numerics.quadrature.pair import MeshPair
from priorscope.numerics.quadrature.tabulated import tabulate
from priorscope.numerics.rowwise import Rows, RowwiseDistribution, RowwisePair
from priorscope.priors import build
from priorscope.priors.family import Family
from priorscope.priors.prior import Prior

T = TypeVar("T")


class ScalarModel(ABC):
    """A likelihood for one parameter, or a batch of them.

    A new model needs `parameter`, `support` and `kernel`. Its summaries are its attributes.
    """

    # What sentences call the parameter.
    parameter: ClassVar[str]
    support: Interval
    references: ClassVar[Mapping[str, Family]] = {}
    notes: tuple[str, ...] = ()

    def __init__(self, labels: Sequence[Any] | None, **summaries: Any) -> None:
        self.batch = Batch(summaries, labels)

    @abstractmethod
    def kernel(self, **summaries: float) -> Kernel:
        """The likelihood of one row, as a function of the parameter."""

    def __getattr__(self, name: str) -> Numbers:
        if name != "batch" and name in self.batch.values:
            return self.batch.values[name]
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        if "batch" in self.__dict__ and name in self.batch.values:
            raise AttributeError(f"A model's summaries are fixed. Make a new one to change {name}.")
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        if self.batch.shape:
            return f"{type(self).__name__}({np.prod(self.batch.shape):,} rows)"
        summaries = ", ".join(f"{name}={value:.10g}" for name, value in self.batch.values.items())
        return f"{type(self).__name__}({summaries})"

    def with_notes(self, *notes: str) -> Self:
        model = copy.copy(self)
        model.notes = self.notes + notes
        return model

    def row(self, index: int) -> Self:
        """One row of a batch, as a model of its own."""
        model = copy.copy(self)
        model.batch = Batch(self.batch.row(index))
        return model

    def resolve(self, prior: build.PriorLike) -> Prior:
        """The prior on this model's parameter: reference priors spelled out, and cut to range."""
        return _resolved(build.scalar_prior(prior), self.support, type(self))

    def posterior(self, prior: Prior) -> Distribution:
        def solve(row: int) -> Distribution:
            return self._on_row(row, [prior], lambda kernel: tabulate(prior.target(kernel)))

        if not self.batch.shape:
            return solve(0)
        return RowwiseDistribution(self._rows(solve), prior.support())

    def pair(self, first: Prior, second: Prior) -> Pair:
        """The posteriors under two resolved priors. Both must be proper and have means."""

        def solve(row: int) -> Pair:
            pair = self._on_row(row, [first, second], lambda k: _PriorPair(k, first, second))
            for prior, posterior in zip((first, second), pair.posteriors, strict=True):
                if not posterior.has_mean:
                    self.batch.refuse(row, no_mean(prior))
            return pair

        if not self.batch.shape:
            return solve(0)
        return RowwisePair(self._rows(solve), (self.posterior(first), self.posterior(second)))

    def closed_form_bound(self, first: Prior, second: Prior) -> Numbers:
        """Ghaderinezhad and Ley's own upper bound, for the pairs that they work out."""
        return np.inf

    def _rows(self, solve: Callable[[int], T]) -> Rows[T]:
        return Rows(solve, list(self.batch.values.values()))

    @quiet
    def _on_row(self, row: int, priors: Sequence[Prior], solve: Callable[[Kernel], T]) -> T:
        try:
            return solve(self.kernel(**self.batch.row(row)))
        except Divergent as error:
            self.batch.refuse(row, improper(priors[error.index]))
        except InputError as error:
            self.batch.refuse(row, str(error))


class _PriorPair(MeshPair):
    def __init__(self, likelihood: Kernel, first: Prior, second: Prior) -> None:
        super().__init__(first.target(likelihood), second.target(likelihood))
        self._priors = first, second

    def log_evidence_ratio(self) -> float:
        first, second = self._priors
        return super().log_evidence_ratio() - (second.log_mass - first.log_mass)


@lru_cache(maxsize=64)
def _resolved(prior: Prior, support: Interval, model: type[ScalarModel]) -> Prior:
    return prior.for_parameter(support, model.references)


def improper(prior: Prior) -> str:
    return (
        f"The posterior under {prior} is improper: these data are too few to give it a finite "
        "total. Use a proper prior."
    )


def no_mean(prior: Prior) -> str:
    return (
        f"The posterior under {prior} has no mean, so the distance is infinite or undefined. "
        "Use a prior with lighter tails, or more data."
    )
