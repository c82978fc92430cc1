"""Points on the line that keep their precision beside a landmark and far out in a tail."""

from typing import Self

import numpy as np

from priorscope.numerics.arrays import Array, Numbers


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
