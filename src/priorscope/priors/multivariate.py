"""Priors on a whole vector or matrix in a fit."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import prod
from typing import Self

import numpy as np
from scipy import special

from priorscope.errors import InputError
from priorscope.language.arithmetic import evaluate_array
from priorscope.language.syntax import Call, Node, Vector, children
from priorscope.numerics.arrays import Array
from priorscope.numerics.kernel import REAL, UNIT, Interval
from priorscope.numerics.transforms import Simplex, Transform, on_simplex
from priorscope.priors.formula import free_names
from priorscope.priors.prior import NOTHING, Given, Prior

_USAGE = "dirichlet takes positive concentrations: one, or one an element."


@dataclass(frozen=True, repr=False)
class Multivariate(Prior):
    """A prior with a `constraint`. A subclass gives `events`, `transform` and `log_density`."""

    # Bounds on the elements take away an unknown share of the mass.
    is_cut: bool = field(default=False, kw_only=True)

    @property
    def normalised(self) -> bool:
        return not self.is_cut

    def cut(self, limits: Interval) -> Self:
        low, high = self.support()
        return self if limits == REAL else replace(self, is_cut=limits[0] > low or limits[1] < high)


def numbered(shapes: Mapping[str, tuple[int, ...]]) -> Iterator[tuple[str, Array]]:
    """Each variable's elements in its own shape, numbered as `Prior.events` has them."""
    start = 0
    for name, shape in shapes.items():
        yield name, start + np.arange(prod(shape)).reshape(shape)
        start += prod(shape)


def vectors(prior: Prior, shapes: Mapping[str, tuple[int, ...]]) -> list[Array]:
    """The `events` of a prior that is on each vector along the last axis."""
    events: list[Array] = []
    for name, elements in numbered(shapes):
        if not elements.shape:
            raise InputError(f"{prior} applies only to a whole vector, and {name} is a number.")
        events += list(elements.reshape(-1, elements.shape[-1]))
    return events


@dataclass(frozen=True, repr=False)
class Dirichlet(Multivariate):
    """One concentration for each element, or one for all."""

    concentrations: tuple[float, ...]

    spellings = ("dirichlet",)
    constraint = "simplex"

    @classmethod
    def from_call(cls, call: Call, read: Callable[[Node], Prior]) -> Self | None:
        if free_names(call):
            return None
        words, nodes = [word.casefold() for word, _ in call.keywords], children(call)
        if words and (len(nodes) > 1 or words[0] not in ("a", "alpha", "concentration")):
            raise InputError(_USAGE)
        return cls.from_array(evaluate_array(nodes[0] if len(nodes) == 1 else Vector(nodes)))

    @classmethod
    def from_array(cls, concentrations: Array) -> Self:
        values = np.atleast_1d(concentrations).astype(float)
        if values.ndim > 1 or not values.size or not ((values > 0) & (values < np.inf)).all():
            raise InputError(_USAGE)
        return cls(tuple(values.tolist()))

    def __repr__(self) -> str:
        return f"dirichlet({', '.join(f'{c:.12g}' for c in self.concentrations)})"

    def support(self) -> Interval:
        return UNIT

    def events(self, shapes: Mapping[str, tuple[int, ...]], others: Collection[str]) -> list[Array]:
        return vectors(self, shapes)

    def transform(self, theta: Array) -> Transform:
        return Simplex()

    def log_density(
        self, theta: Array, given: Given = NOTHING, hypers: Sequence[Array] = ()
    ) -> Array:
        if len(self.concentrations) not in (1, len(theta)):
            raise InputError(f"{self} does not fit a vector of {len(theta)} elements.")
        alpha = np.broadcast_to(self.concentrations, len(theta))
        logs = (alpha - 1) @ np.log(on_simplex(theta, axis=0))
        return logs + special.gammaln(alpha.sum()) - special.gammaln(alpha).sum()
