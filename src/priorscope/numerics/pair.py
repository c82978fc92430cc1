"""Two posteriors from one likelihood: what every method of comparing them provides."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

from priorscope.numerics.arrays import Numbers
from priorscope.numerics.distribution import Distribution


class Distance(NamedTuple):
    value: Numbers
    error: Numbers
    lower_bound: Numbers


class UpperBounds(NamedTuple):
    stein: Numbers
    variance: Numbers
    monotone: Numbers


class Pair(ABC):
    """Callers turn floating-point warnings off. Results are scalars, or flat arrays by row."""

    method: ClassVar[str]

    @property
    @abstractmethod
    def posteriors(self) -> tuple[Distribution, Distribution]: ...

    @abstractmethod
    def distance(self) -> Distance: ...

    @abstractmethod
    def upper_bounds(self) -> UpperBounds: ...

    @abstractmethod
    def log_evidence_ratio(self) -> Numbers:
        """The second prior over the first. It has a meaning only if both are proper."""

    def width(self) -> Numbers:
        """The yardstick for the distance."""
        return self.posteriors[0].typical_width()
