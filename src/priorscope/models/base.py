"""What every model made from summaries shares."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from priorscope.errors import InputError
from priorscope.models.batch import Batch
from priorscope.numerics.arrays import Numbers
from priorscope.priors.prior import Prior


class Evidence(NamedTuple):
    """A log Bayes factor for the alternative, with the prior and the null as they were understood."""

    log_bf10: Numbers
    error: Numbers
    prior: Any
    null: Any


class Model(ABC):
    """Its summaries are its attributes."""

    default_prior: ClassVar[str | None] = None
    notes: tuple[str, ...] = ()

    def __init__(self, labels: Sequence[Any] | None, **summaries: Any) -> None:
        self.batch = Batch(summaries, labels)

    @abstractmethod
    def evidence(self, prior: Any, null: Any) -> Evidence: ...

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the batch of analyses; empty for one."""
        return self.batch.shape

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
