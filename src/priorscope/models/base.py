"""What every model made from summaries shares."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np

from priorscope.errors import InputError
from priorscope.models.inputs import Declared
from priorscope.numerics.arrays import Array, Numbers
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


class Model(Declared, ABC):
    # The named places for priors. If they are open, any of the model's parameters is one.
    places: tuple[str, ...] = ("theta",)
    open_places: ClassVar[bool] = False
    default_prior: ClassVar[str | None] = None
    notes: tuple[Any, ...] = ()
    # Whether the parameter is the log of a ratio, so that results show its priors as ratios too.
    is_log_ratio: bool = False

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
        return ()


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
