"""Do these draws come from this density? Stein's identity says what its slopes must average."""

import numpy as np

from priorscope.numerics.arrays import Array, LogDensity
from priorscope.numerics.draws.chains import mean_error
from priorscope.numerics.draws.normal_fit import NormalFit

_STEP = 0.02
_MOST_DIRECTIONS = 12


def misfit(points: Array, log_density: LogDensity) -> int | None:
    """The coordinate along which the draws plainly contradict the density, if there is one.

    Along any direction z, the slope of the log density has mean 0, and its product with z has
    mean −1. One more direction, the radial one, catches a small error that is in every coordinate.
    """
    points = points[:: 1 + len(points) // 1500]
    normal = NormalFit.of(points)
    z, size = normal.standardise(points), points.shape[1]
    chosen = np.unique(np.linspace(0, size - 1, _MOST_DIRECTIONS).astype(int))
    directions = [*(np.eye(size)[j] + 0 * z for j in chosen), z / size**0.5]
    worst: tuple[float, int | None] = 0.0, None
    for i, direction in enumerate(directions):
        ahead, behind = (log_density(normal.place(z + s * _STEP * direction)) for s in (1, -1))
        slope = (ahead - behind) / (2 * _STEP)
        if not np.isfinite(slope).all():  # the identity fails at a wall
            continue
        for terms in (
            (slope, slope * z[:, chosen[i]] + 1) if i < chosen.size else (slope + size**0.5,)
        ):
            excess = abs(terms.mean()) / (7 * mean_error(terms) + 0.1)
            if excess > max(worst[0], 1):
                worst = excess, int(chosen[min(i, chosen.size - 1)])
    return worst[1]
