"""What every model made from summaries shares."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from priorscope.errors import InputError
from priorscope.language.decisions import Event
from priorscope.models.batch import Batch
from priorscope.numerics.arrays import Array, Numbers
from priorscope.numerics.distribution import Distribution
from priorscope.numerics.kernel import Landmark
from priorscope.numerics.pair import Pair
from priorscope.priors.formula import Formula
from priorscope.priors.prior import Prior


class Evidence(NamedTuple):
    """A log Bayes factor for the alternative, with the prior and the null as they were understood."""

    log_bf10: Numbers
    error: Numbers
    prior: Any
    null: Any

    @property
    def reliable(self) -> Numbers:
        return (self.error <= 1e-4 + 1e-6 * abs(self.log_bf10)) & (self.error < np.inf)


class Model(ABC):
    """Its summaries are its attributes."""

    default_prior: ClassVar[str | None] = None
    notes: tuple[str, ...] = ()
    # Whether the parameter is the log of a ratio, so that results show its priors as ratios too.
    is_log_ratio: bool = False

    def __init__(self, labels: Sequence[Any] | None, **summaries: Any) -> None:
        self.batch = Batch(summaries, labels)

    @abstractmethod
    def evidence(self, prior: Any, null: Any) -> Evidence: ...

    def evidence_along(self, formula: Formula, values: Mapping[str, Array], null: Any) -> Array:
        """log BF10 at each entry of the names' values; NaN where it did not converge."""
        rows = zip(*values.values(), strict=True)
        found = [
            self.evidence(formula.bind(dict(zip(values, row, strict=True))), null) for row in rows
        ]
        return np.array([e.log_bf10 if e.reliable else np.nan for e in found])

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the batch of analyses; empty for one."""
        return self.batch.shape

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Numbers: ...

    def __setattr__(self, name: str, value: Any) -> None:
        if "batch" in self.__dict__ and name in self.batch.values:
            raise AttributeError(f"A model's summaries are fixed. Make a new one to change {name}.")
        self.__dict__[name] = value
        if name == "batch":  # the summaries become plain attributes
            self.__dict__.update(value.values)

    def __repr__(self) -> str:
        if self.batch.shape:
            return f"{type(self).__name__}({np.prod(self.batch.shape):,} rows)"
        summaries = ", ".join(f"{name}={value:.10g}" for name, value in self.batch.values.items())
        return f"{type(self).__name__}({summaries})"

    def with_notes(self, *notes: str) -> Self:
        model = copy.copy(self)
        model.notes = self.notes + notes
        return model

    def row(self, index: int | Array) -> Self:
        """One row of a batch, or several, as a model of its own."""
        if not self.batch.shape:
            return self
        model = copy.copy(self)
        model.batch = Batch(
            {name: values.flat[index] for name, values in self.batch.values.items()}
        )
        return model


class OneNumberModel(Model):
    """A model whose posterior is about one number, so that two of them can be compared."""

    # What sentences call the parameter.
    parameter: ClassVar[str]

    @abstractmethod
    def resolve(self, prior: Any) -> Any: ...

    @abstractmethod
    def posterior(self, prior: Any) -> Distribution: ...

    @abstractmethod
    def pair(self, first: Any, second: Any) -> Pair:
        """The posteriors under two resolved priors. Both must be proper and have means."""

    @abstractmethod
    def probability(self, event: Event, prior: Any, posterior: Any = None) -> Numbers:
        """The event's posterior probability. Pass the posterior if it is at hand."""

    @abstractmethod
    def clearances(self, event: Event, prior: Any, posterior: Any) -> dict[Hashable, float]:
        """By how many of its widths each part of one posterior is past each edge of the event."""

    @abstractmethod
    def likelihood_peaks(self, prior: Any) -> list[tuple[Sequence[Landmark], Prior]]:
        """For each parameter of one analysis, where its likelihood peaks, and its prior."""

    def closed_form_bound(self, first: Any, second: Any) -> Numbers:
        """Ghaderinezhad and Ley's own upper bound, for the pairs that they work out."""
        return np.inf


def require_proper(prior: Prior) -> None:
    if not prior.proper:
        raise InputError(
            f"A Bayes factor needs a proper prior on what is tested, and {prior} is improper. "
            "Use a proper prior whose width you can defend."
        )


def require_no_null(model: Model, null: Any, advice: str = "") -> None:
    if null is not None and not (np.ndim(null) == 0 and null == 0):
        raise InputError(
            f"{type(model).__name__}'s null is that of no effect, so leave out null.{advice}"
        )
