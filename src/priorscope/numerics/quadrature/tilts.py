"""A posterior whose prior has been multiplied by exp(slope · θ), or by a tent of that slope."""

from dataclasses import dataclass, replace

import numpy as np

from priorscope.numerics.arrays import Array
from priorscope.numerics.kernel import Interval, Kernel, Landmark
from priorscope.numerics.points import Points
from priorscope.numerics.quadrature.mesh import Divergent
from priorscope.numerics.quadrature.tabulated import Tabulated, tabulate
from priorscope.numerics.quadrature.target import Target


@dataclass(frozen=True)
class _Tilted(Kernel):
    base: Kernel
    slope: float
    origin: Landmark
    folded: bool
    smooth = False

    @property
    def support(self) -> Interval:
        return self.base.support

    @property
    def landmarks(self) -> tuple[Landmark, ...]:
        return (*self.base.landmarks, self.origin)

    def log_kernel(self, points: Points) -> Array:
        offset = np.clip(points.minus(self.origin.position), -1e280, 1e280)
        return self.base.log_kernel(points) + self.slope * (
            np.abs(offset) if self.folded else offset
        )

    def log_error(self, points: Points) -> Array | float:
        return self.base.log_error(points)


def tilted(
    target: Target, slope: float, origin: Landmark, folded: bool = False
) -> Tabulated | None:
    """The target times exp(slope · (θ − origin)), or of its size; None if a tail can't bear that."""
    assert target.likelihood
    target = replace(target, likelihood=_Tilted(target.likelihood, slope, origin, folded))
    # The mesh loses sight of a tail that grows faster than any power, so look far out first.
    far = origin.position + np.array([-1e100, 1e100]) * origin.scale
    if (target.log_value(Points.at(far)) > 1e50).any():
        return None
    try:
        return tabulate(target)
    except Divergent:
        return None
