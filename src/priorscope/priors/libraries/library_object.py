"""What is asked of a library's distribution, to make it a prior.

One that has a family here becomes that family. Any other on one number is known by its density.
"""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from priorscope.language.syntax import Node, Number, Vector
from priorscope.numerics.arrays import Array, quiet
from priorscope.numerics.kernel import Interval
from priorscope.priors.foreign import require, wrapped
from priorscope.priors.formula import from_tree
from priorscope.priors.libraries.law import Law, as_typed, tree_of
from priorscope.priors.prior import Prior
from priorscope.priors.scalar import ScalarPrior

DEPENDS = "depends on other random variables. Write it as text, as in 'normal(0, tau)'"
_BATCH = "is a batch whose elements differ. Give each element a key of its own, as in b[1]"
# The dimensions of each argument in one draw, where they are not numbers.
_RANKS = {"dirichlet": (1,), "multi_normal": (1, 2)}
_CHECKED_LEVELS = np.array([1e-4, 0.1, 0.5, 0.9, 0.999, 1 - 1e-4])


class LibraryObject(ABC):
    """One library's distribution, whose arguments are all fixed."""

    title: str
    # Whether it is on one number, and no batch.
    is_single: bool

    @abstractmethod
    def laws(self) -> list[Law]:
        """With arrays for arguments; none if it is of no known family."""

    @abstractmethod
    def log_density(self, theta: Array) -> Array:
        """The library's own, at each of some numbers. Of a batch, that of its first element."""

    @abstractmethod
    def support(self) -> Interval: ...

    @abstractmethod
    def arguments(self) -> list[Any]: ...

    @abstractmethod
    def some_draws(self) -> Array: ...

    def as_prior(self) -> Prior:
        if laws := self.laws():
            prior = from_tree(tree_of([*map(_written, _checked_weights(laws))]))
            if not (prior.scalar and prior.proper) or self._has_density_of(prior):
                return prior
        require(
            self.is_single,
            f"is a {self.title}, which is of no family here. Such a one must be on one number, "
            "and not a batch",
        )
        shown = ", ".join(f"{float(each):g}" for each in self.arguments() if np.ndim(each) == 0)
        hints = [float(np.median(self.some_draws()))]
        return ScalarPrior(
            (wrapped(self.log_density, f"{self.title}({shown})", self.support(), hints),)
        )

    @quiet
    def _has_density_of(self, prior: Prior) -> bool:
        """The tables pass over such things as a shift. A library's constants may be in single precision."""
        theta, (low, high) = prior.ppf(_CHECKED_LEVELS), prior.support()
        theta = theta[(theta > low + 1e-300) & (theta < high)]
        return not theta.size or np.ptp(self.log_density(theta) - prior.log_density(theta)) < 1e-3


def _checked_weights(laws: list[Law]) -> list[Law]:
    weights = [np.asarray(law.options.get("weight", 1.0)).flat[0] for law in laws]
    require(abs(sum(weights) - 1) < 1e-5, "has weights that don't sum to 1")
    return laws


def _written(law: Law) -> Law:
    ranks = _RANKS.get(law.family, (0,) * len(law.arguments))
    options = {word: literal(value, 0) for word, value in law.options.items()}
    return Law(law.family, tuple(map(literal, law.arguments, ranks)), options)


def literal(value: Any, rank: int) -> Node:
    """The one value that a whole batch has."""
    values = np.asarray(value)
    require(values.dtype.kind in "fiu" and values.size > 0, "has an argument that is not a number")
    each = values.reshape(-1, *values.shape[max(values.ndim - rank, 0) :])
    require(np.array_equal(each[1:], each[:-1], equal_nan=True), _BATCH)
    return _listed(as_typed(each[0]).tolist())


def _listed(values: Any) -> Node:
    return Vector(tuple(map(_listed, values))) if isinstance(values, list) else Number(values)
