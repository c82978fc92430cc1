"""Looking for mass that a sample has left out, by following the density along its axes."""

import numpy as np

from priorscope.numerics.arrays import Array, LogDensity

_MOST_AXES = 20
# In standard deviations: fine near the sample, and 3% apart out to a few thousand.
_OFFSETS = 0.02 * np.sinh(np.linspace(-12.5, 12.5, 801))
_MOST_PULL = 0.05


def leaves_mass_out(points: Array, log_density: LogDensity, axes: Array, reach: Array) -> bool:
    """Whether mass beyond the points' range would move some axis's mean by a noticeable amount.

    `reach` is, for each coordinate, how far from the points the density may be evaluated.
    """
    sd = points.std(axis=0) + 1e-300
    # A prior pulls hardest on what lies far from zero.
    for axis in axes[np.argsort(-np.abs(points.mean(axis=0) / sd)[axes])[:_MOST_AXES]]:
        values = points[:, axis]
        anchors = points[np.argsort(values)[[len(values) // 4, 3 * len(values) // 4]]]
        offsets = sd[axis] * _OFFSETS[sd[axis] * np.abs(_OFFSETS) < reach[axis]]
        lines = np.repeat(anchors[:, None], offsets.size, axis=1)
        lines[..., axis] += offsets
        logs = log_density(lines.reshape(-1, points.shape[1])).reshape(len(anchors), -1)
        mass = np.exp(logs - logs.max(axis=1, keepdims=True)) * np.gradient(offsets)
        beyond = np.abs(lines[..., axis] - lines[..., axis].clip(values.min(), values.max()))
        if np.mean((mass * beyond).sum(axis=1) / mass.sum(axis=1)) > _MOST_PULL * sd[axis]:
            return True
    return False
