"""Two words that stand in a prior's place, and mean something only beside the prior of a fit."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from priorscope.errors import InputError
from priorscope.language.syntax import Call, Node
from priorscope.numerics.arrays import Array, Numbers
from priorscope.numerics.kernel import REAL, Interval
from priorscope.priors.prior import NOTHING, Given, Prior
from priorscope.priors.text import is_distribution


@dataclass(frozen=True, repr=False)
class Scaled(Prior):
    """The fitted prior, `factor` times as wide. A fit puts that prior's `scaled` in its place."""

    factor: float

    spellings = ("scaled",)

    @classmethod
    def from_arguments(
        cls, spelling: str, arguments: Sequence[float], keywords: Mapping[str, float]
    ) -> Self:
        values = [*arguments, *keywords.values()]
        if len(values) != 1 or keywords.keys() - {"k"} or not 0 < values[0] < np.inf:
            raise InputError("scaled takes one positive number, as in scaled(2).")
        return cls(values[0])

    def __repr__(self) -> str:
        return f"scaled({self.factor:.12g})"

    @property
    def scaling(self) -> float:
        return self.factor

    def require_standalone(self) -> None:
        raise InputError(
            f"{self} changes the prior that a Fit was made under, so it can only be an alternative "
            "for a Fit. Here, write the prior out, as in normal(0, 2), or normal(0, s) in a sweep."
        )


@dataclass(frozen=True, repr=False)
class Also(Prior):
    """Outside evidence. It is a likelihood, so bounds never renormalise it."""

    evidence: Prior
    limits: Interval = REAL

    spellings = ("also",)
    replaces = False

    @classmethod
    def from_call(cls, call: Call, read: Callable[[Node], Prior]) -> Self:
        if call.keywords or len(call.arguments) != 1 or not is_distribution(call.arguments[0]):
            raise InputError("also takes one distribution, as in also(normal(0.3, 0.05)).")
        evidence = read(call.arguments[0])
        is_plain = evidence.replaces and not (evidence.hypers or evidence.constraint)
        if not (evidence.scalar or (evidence.names and is_plain)):
            raise InputError(
                f"also takes a distribution of one number, as in also(normal(0.3, 0.05)); got {evidence}."
            )
        return cls(evidence)

    def __repr__(self) -> str:
        return f"also({self.evidence})"

    def require_standalone(self) -> None:
        raise InputError(
            f"{self} adds outside evidence to a finished Fit, so it can only be an alternative for "
            "a Fit. Here, give a prior, such as normal(0, 1)."
        )

    @property
    def normalised(self) -> bool:
        return False

    @property
    def names(self) -> tuple[str, ...]:
        return self.evidence.names

    def bind(self, values: Mapping[str, float]) -> Self:
        return replace(self, evidence=self.evidence.bind(values))

    def cut(self, limits: Interval) -> Self:
        return replace(self, limits=limits)

    def log_density(
        self, theta: Array, given: Given = NOTHING, hypers: Sequence[Array] = ()
    ) -> Array:
        return np.where(np.isnan(theta), np.nan, self.evidence.log_density(theta, given))

    def support(self) -> Interval:
        low, high = self.evidence.support()
        return max(low, self.limits[0]), min(high, self.limits[1])

    def support_given(self, given: Given) -> tuple[Numbers, Numbers]:
        low, high = self.evidence.support_given(given)
        return np.maximum(low, self.limits[0]), np.minimum(high, self.limits[1])
