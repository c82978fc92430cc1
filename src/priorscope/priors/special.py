"""Priors that are no ordinary family: those that a model resolves, and a user's own."""

from dataclasses import dataclass
from typing import NoReturn

from priorscope.errors import InputError
from priorscope.numerics.arrays import Array
from priorscope.numerics.kernel import REAL, Interval, Landmark, Points
from priorscope.numerics.quadrature.opaque import Opaque
from priorscope.priors.family import Family


class Reference(Family):
    """A name whose density depends on the model."""

    support = REAL
    landmarks = ()
    log_constant = 0.0
    proper = False

    def log_kernel(self, points: Points) -> NoReturn:
        raise InputError(
            f"The {self.names[0]} prior has no density without a model that defines it."
        )


@dataclass(frozen=True)
class Jeffreys(Reference):
    names = ("jeffreys",)


@dataclass(frozen=True)
class Haldane(Reference):
    names = ("haldane",)


@dataclass(frozen=True)
class Custom(Family):
    """A density that is known only as a function. Its constant is found by integration."""

    function: Opaque
    label: str

    opaque, smooth = True, False
    log_constant = 0.0
    proper = False  # not known to be; `ScalarPrior.proper` integrates it

    @property
    def support(self) -> Interval:
        return self.function.support

    @property
    def landmarks(self) -> tuple[Landmark, ...]:
        return self.function.landmarks

    def log_kernel(self, points: Points) -> Array:
        return self.function.log_kernel(points)

    def log_error(self, points: Points) -> Array | float:
        return self.function.log_error(points)

    def describe(self, *extra: str) -> str:
        return ", ".join([self.label, *extra])
