"""Do these points come from this density, and do they reach all of its mass?"""

import numpy as np

from priorscope.numerics.arrays import Array, LogDensity
from priorscope.numerics.draws import limits
from priorscope.numerics.draws.bridge import NormalFit
from priorscope.numerics.draws.chains import mean_error

_STEP = 0.02
_MOST_DIRECTIONS = 12
_MOST_AXES = 20
# In standard deviations: fine near the sample, and 3% apart out to a few thousand. Many axes
# get up to 13%.
_OFFSETS = 0.02 * np.sinh(np.linspace(-12.5, 12.5, 801))


def misfit(points: Array, log_density: LogDensity, held: Array) -> int | None:
    """The coordinate along which the draws plainly contradict the density, if there is one.

    Along any direction z, the slope of the log density has mean 0, and its product with z has
    mean −1. One more direction, the radial one, catches a small error that is in every coordinate.
    The coordinates that are `held` are whole numbers, which have no slope.
    """
    rows, free = points[:: 1 + len(points) // 1500], np.flatnonzero(~held)

    def at(moved: Array) -> Array:
        whole = rows.copy()
        whole[:, free] = moved
        return log_density(whole)

    if not (points := rows[:, free]).size:
        return None
    normal = NormalFit.of(points)
    z, size = normal.standardise(points), points.shape[1]
    chosen = np.unique(np.linspace(0, size - 1, _MOST_DIRECTIONS).astype(int))
    directions = [*(np.eye(size)[j] + 0 * z for j in chosen), z / size**0.5]
    worst: tuple[float, int | None] = 0.0, None
    # Steps go ahead and back in turn, so the curvature cancels in the means.
    steps, here = _STEP * (-1.0) ** np.arange(len(z)), at(points)
    for i, direction in enumerate(directions):
        slope = (at(normal.place(z + steps[:, None] * direction)) - here) / steps
        if not np.isfinite(slope).all():  # the identity fails at a wall
            continue
        is_radial = i == chosen.size
        for terms in [slope + size**0.5] if is_radial else [slope, slope * z[:, chosen[i]] + 1]:
            allowed = limits.MOST_MISFIT_ERRORS * mean_error(terms) + limits.MISFIT_ALLOWANCE
            excess = abs(terms.mean()) / allowed
            if excess > max(worst[0], 1):
                worst = excess, int(free[chosen[min(i, chosen.size - 1)]])
    return worst[1]


def outside_pull(points: Array, log_density: LogDensity, axes: Array, reach: Array) -> float:
    """The most that mass beyond the points' range would move an axis's mean, in standard deviations.

    `reach` is, for each coordinate, how far from the points the density may be evaluated.
    """
    sd = points.std(axis=0) + 1e-300
    # A prior pulls hardest on what lies far from zero.
    axes = axes[np.argsort(-np.abs(points.mean(axis=0) / sd)[axes])[:_MOST_AXES]]
    steps = _OFFSETS[:: 1 + axes.size // 6]
    pulls = [0.0]
    for axis in axes:
        values = points[:, axis]
        anchors = points[np.argsort(values)[[len(values) // 4, 3 * len(values) // 4]]]
        offsets = sd[axis] * steps[sd[axis] * np.abs(steps) < reach[axis]]
        lines = np.repeat(anchors[:, None], offsets.size, axis=1)
        lines[..., axis] += offsets
        logs = log_density(lines.reshape(-1, points.shape[1])).reshape(len(anchors), -1)
        mass = np.exp(logs - logs.max(axis=1, keepdims=True)) * np.gradient(offsets)
        beyond = np.abs(lines[..., axis] - lines[..., axis].clip(values.min(), values.max()))
        pulls.append(np.mean((mass * beyond).sum(axis=1) / mass.sum(axis=1)) / sd[axis])
    return float(np.nanmax(pulls))


def near_a_wall(points: Array, log_density: LogDensity) -> bool:
    """Whether the density drops to zero beside these points, which have a spread of about 1."""
    few = points[:: 1 + len(points) // 300]
    steps = np.random.default_rng(0).standard_normal(few.shape) / 2
    logs = log_density(np.vstack([few, few + steps]))
    here, beside = np.isfinite(logs).reshape(2, -1)
    return bool((here & ~beside).sum() > 2)
