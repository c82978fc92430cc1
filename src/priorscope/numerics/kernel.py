"""What the numerical methods need to know of a density or a likelihood."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from priorscope.numerics.arrays import Array
from priorscope.numerics.points import Points

Interval = tuple[float, float]
REAL = (-np.inf, np.inf)
POSITIVE = (0.0, np.inf)
UNIT = (0.0, 1.0)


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

    def log_error(self, points: Points) -> Array | float:
        """A bound on the error of `log_kernel`, apart from rounding."""
        return 0.0

    def log_change(self, points: Points, centre: float) -> Array:
        """The log kernel less its value at `centre`. Override it where that difference cancels."""
        return self.log_kernel(points) - self.log_kernel(Points.at(centre))
