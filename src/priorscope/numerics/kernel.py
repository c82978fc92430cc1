"""A log density as the quadrature needs it, and points that keep their digits beside a landmark."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple, Self

import numpy as np

from priorscope.numerics.arrays import Array, Numbers

Interval = tuple[float, float]
REAL = (-np.inf, np.inf)
POSITIVE = (0.0, np.inf)
UNIT = (0.0, 1.0)


class Points:
    """θ = anchor + side · exp(log_offset), never rounded to one float unless asked.

    A float can't hold 1 − 1e-400, 1e9 + 1e-12 or e^5000, and posteriors put mass at all three.
    Densities therefore ask for the differences and logs that they need.
    """

    __slots__ = ("_log_distances", "anchor", "log_offset", "offset", "side")

    def __init__(self, anchor: Numbers, side: Numbers, log_offset: Numbers) -> None:
        self.anchor = anchor
        self.side = side
        self.log_offset = log_offset
        self.offset = side * np.exp(log_offset)
        self._log_distances: dict[float, Array] = {}

    @classmethod
    def at(cls, values: Numbers) -> Self:
        """Points that are exactly the given floats."""
        return cls(np.asarray(values, dtype=float)[()], 0.0, -np.inf)

    @property
    def value(self) -> Array:
        return self.anchor + self.offset

    def minus(self, origin: Numbers) -> Array:
        """θ − origin."""
        return (self.anchor - origin) + self.offset

    def log_distance(self, origin: Numbers) -> Array:
        """log |θ − origin|."""
        shared = not isinstance(origin, np.ndarray)
        if shared and origin in self._log_distances:
            return self._log_distances[origin]
        exact = (self.anchor == origin) | (self.log_offset > 700)
        result = np.where(exact, self.log_offset, np.log(np.abs(self.minus(origin))))
        if shared:
            self._log_distances[origin] = result
        return result

    def log_ratio(self, centre: Numbers, origin: float = 0.0) -> Array:
        """log((θ − origin) / (centre − origin)), to full relative precision near the centre."""
        step = self.minus(centre) / (centre - origin)
        far = self.log_distance(origin) - np.log(abs(centre - origin))
        return np.where((step > -0.9) & (step < 1e300), np.log1p(step), far)

    def within(self, lower: Numbers, upper: Numbers) -> Array:
        """Whether θ is in the interval. Each end must be an anchor, or the points exact."""
        above = (self.anchor > lower) | ((self.anchor == lower) & (self.side >= 0))
        return above & ((self.anchor < upper) | ((self.anchor == upper) & (self.side <= 0)))


class Landmark(NamedTuple):
    """A mode or a kink, and roughly the width of the density's features there."""

    position: float
    scale: float


class Kernel(ABC):
    """A non-negative function of one variable, known up to a constant factor."""

    # An opaque kernel sees only rounded floats and may have features that it can't declare.
    opaque: ClassVar[bool] = False
    # Whether it has no kink, so that a landmark may be moved a little.
    smooth: ClassVar[bool] = True

    @property
    @abstractmethod
    def support(self) -> Interval: ...

    @property
    @abstractmethod
    def landmarks(self) -> tuple[Landmark, ...]: ...

    @abstractmethod
    def log_kernel(self, points: Points) -> Array:
        """The log of the function, near 0 in its bulk. Values outside the support are ignored."""

    @property
    def located_at(self) -> Numbers | None:
        """Its one mode or kink, if a parameter gives it. Unlike a landmark, it may be an array."""
        return None

    def log_error(self, points: Points) -> Array | float:
        """A bound on the error of `log_kernel`, apart from rounding."""
        return 0.0

    def log_change(self, points: Points, centre: float) -> Array:
        """The log kernel less its value at `centre`. Override it where that difference cancels."""
        return self.log_kernel(points) - self.log_kernel(Points.at(centre))
