"""Coordinates and a bias under which a sampler can reach every spike, tail and mode along some axes.

The density is scanned along each axis. Where it has a narrow peak beside a wide one, or a heavy tail,
the axis is stretched by asinh. Valleys between peaks are then filled, and small peaks raised, as in
umbrella sampling (Torrie and Valleau, 1977). The weights undo that bias, so a poor scan costs only
efficiency.
"""

from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import special

from priorscope.numerics.arrays import Array, LogDensity, runs
from priorscope.numerics.draws.bridge import NormalFit
from priorscope.numerics.draws.nuts import Gradient
from priorscope.numerics.draws.tables import Grid
from priorscope.numerics.draws.weights import systematic_resample

_MOST_AXES = 20
# In standard deviations, out to a few thousand.
_OFFSETS = 0.2 * np.sinh(np.linspace(-10, 10, 241))
# A peak with less than this share of the mass is left alone.
_NEGLIGIBLE = 1e-9
# The depth, in logs, of a dip that a sampler would notice.
_VALLEY = 1.0
# A peak that no prior explains, and is under this share of the cloud's width, is a curved ridge that
# the line happened to cross. It says nothing of the axis's own distribution.
_RIDGE = 0.4
# What the small peaks of all the axes together are raised to.
_SMALL_PEAKS = 0.25


class Peak(NamedTuple):
    position: float
    width: float


class Umbrella:
    """For a log density near `cloud`, along its `axes`.

    `marks` are, by axis, places at which the density may have a narrow feature. `reach` is, for each
    coordinate, how far from the cloud the density may be evaluated.

    Attributes
    ----------
    grid : Grid
        For each of the axes, centred on its narrowest peak.
    widths : array
        For each coordinate, that of the density's finest feature.
    stretched : array
        Whether each of the axes is sampled as the asinh of the grid's standard score.
    bias : array
        What to add to the log density, at the grid's nodes.
    """

    def __init__(
        self,
        log_density: LogDensity,
        cloud: Array,
        axes: Array,
        marks: Mapping[int, Array],
        reach: Array,
    ) -> None:
        self._log_density, self._cloud, self._reach, self.axes = log_density, cloud, reach, axes
        self.anchor, self._sd = cloud.mean(axis=0), cloud.std(axis=0) + 1e-300
        centre, scale = self.anchor[axes], self._sd[axes]
        self.stretched = np.zeros(axes.size, dtype=bool)
        marked = self._marked(marks)
        # A prior pulls hardest on what lies far from zero.
        farthest = np.argsort(-np.abs(self.anchor / self._sd)[axes])[:_MOST_AXES]
        for i in sorted({*marked, *farthest.tolist()}):
            nodes = self.anchor[axes[i]] + self._sd[axes[i]] * _OFFSETS
            nodes = np.union1d(nodes, marks.get(axes[i], []))
            found = _narrowest_peak(nodes, self._scan(axes[i], nodes))
            if found and (i in marked or found[0].width > _RIDGE * scale[i]):
                (centre[i], scale[i]), self.stretched[i] = found
        self.widths = self._sd.copy()
        self.widths[axes] = scale
        wide = 1e4 * np.maximum(self._sd[axes], scale)
        self.grid = Grid(centre, scale, wide, step=0.03 if axes.size <= 50 else 0.1)
        self.bias, self._shapes = np.zeros(self.grid.nodes.shape), {}
        for i in np.flatnonzero(self.stretched).tolist():
            logs = self._scan(axes[i], self.grid.nodes[i]) + np.log(np.cosh(self.grid.stretched))
            self._shapes[i] = _levelled(logs, int(self.stretched.sum()))
            self.bias[i] = np.where(np.isfinite(logs), self._shapes[i] - logs, 0)

    def _marked(self, marks: Mapping[int, Array]) -> list[int]:
        """The axes with a mark that is finer than the cloud."""
        return [
            i
            for i, axis in enumerate(self.axes)
            if np.min(np.diff(np.unique(marks.get(axis, []))), initial=np.inf) < self._sd[axis] / 10
        ]

    def _scan(self, axis: int, nodes: Array) -> Array:
        """The higher of two lines: with the other coordinates held, and following their regression."""
        offsets = nodes - self.anchor[axis]
        near = np.abs(offsets) < self._reach[axis]
        z = (self._cloud - self.anchor) / self._sd
        correlations = z[:, axis] @ z / len(z)
        slopes = np.where(np.abs(correlations) > 0.2, correlations, 0) * self._sd / self._sd[axis]
        held = 1.0 * (np.arange(slopes.size) == axis)
        logs = np.full(nodes.size, -np.inf)
        for direction in [held, slopes] if np.count_nonzero(slopes) > 1 else [held]:
            line = self.anchor + offsets[near, None] * direction
            logs[near] = np.fmax(logs[near], self._log_density(line))
        return logs

    def spread(self, cloud: Array, rng: np.random.Generator) -> Array:
        """A cloud in the sampler's coordinates, spread along each stretched axis as its scan is."""
        cloud = cloud.copy()
        for i, shape in self._shapes.items():
            chosen = systematic_resample(special.softmax(shape), rng, len(cloud))
            cloud[:, self.axes[i]] = rng.permutation(self.grid.stretched[chosen])
        return cloud


class Frame:
    """The sampler's coordinates: an umbrella's stretched ones, whitened as `cloud` is.

    The columns that are `fixed` are whole numbers, and pass through as they are.
    """

    _MOST_DENSE = 300

    def __init__(self, umbrella: Umbrella, cloud: Array, fixed: Array) -> None:
        chosen, grid = umbrella.stretched, umbrella.grid
        self._axes = umbrella.axes[chosen]
        self._centre, self._scale = grid.centre[chosen], grid.scale[chosen]
        self._mean = np.where(fixed, 0, cloud.mean(axis=0))
        self._root = np.where(fixed, 1, cloud.std(axis=0) + 1e-300)
        if cloud.shape[1] <= self._MOST_DENSE:
            self._root = np.diag(self._root)
            self._root[np.ix_(~fixed, ~fixed)] = NormalFit.of(cloud[:, ~fixed]).root
        self._times = np.dot if self._root.ndim == 2 else np.multiply

    def whitened(self, cloud: Array) -> Array:
        if self._root.ndim == 1:
            return (cloud - self._mean) / self._root
        return np.linalg.solve(self._root.T, (cloud - self._mean).T).T

    def stretched(self, points: Array) -> Array:
        return self._times(points, self._root) + self._mean

    def rows(self, points: Array) -> tuple[Array, Array]:
        """The density's own coordinates, and the log Jacobian."""
        rows = self.stretched(points)
        z = rows[:, self._axes]
        rows[:, self._axes] = self._centre + self._scale * np.sinh(z)
        root = self._root
        constant = np.linalg.slogdet(root)[1] if root.ndim == 2 else np.log(root).sum()
        return rows, constant + np.log(self._scale * np.cosh(z)).sum(axis=1)

    def pulled_back(self, density: Gradient) -> Gradient:
        """A density with its gradient, in these coordinates, up to a constant."""
        axes, centre, scale, mean = self._axes, self._centre, self._scale, self._mean
        times, root = self._times, self._root

        def whitened(point: Array) -> tuple[float, Array]:
            value, gradient = density(times(point, root) + mean)
            return value, times(root, gradient)

        def stretched(point: Array) -> tuple[float, Array]:
            row = times(point, root) + mean
            sinh = np.sinh(row[axes])
            cosh = np.hypot(1, sinh)
            row[axes] = centre + scale * sinh
            value, gradient = density(row)
            gradient[axes] = gradient[axes] * scale * cosh + sinh / cosh
            return value + np.log(cosh).sum(), times(root, gradient)

        return stretched if axes.size else whitened


def _water_level(logs: Array) -> Array:
    """At each node, the lower of the highest points to its left and to its right."""
    return np.minimum(np.maximum.accumulate(logs), np.maximum.accumulate(logs[::-1])[::-1])


def _basins(logs: Array, mass: Array) -> list[tuple[int, float]]:
    """Each peak's node and share of the mass, if that is not negligible."""
    valleys = runs(_water_level(logs) - _VALLEY > logs)
    cuts = [0, *(int(valley[logs[valley].argmin()]) for valley in valleys), logs.size]
    found = [(a + int(logs[a:b].argmax()), float(mass[a:b].sum())) for a, b in pairwise(cuts)]
    return [(top, share) for top, share in found if share > _NEGLIGIBLE]


def _narrowest_peak(nodes: Array, logs: Array) -> tuple[Peak, bool] | None:
    """With whether there are others, or a heavy tail."""
    if not np.isfinite(logs).any():
        return None
    mass = special.softmax(logs + np.log(np.gradient(nodes)))
    peaks = []
    for top, _ in _basins(logs, mass):
        lower = np.flatnonzero(logs < logs[top] - 0.5)
        left, right = (
            lower[lower < top].max(initial=0),
            lower[lower > top].min(initial=len(logs) - 1),
        )
        peaks.append(Peak(nodes[top], (nodes[right] - nodes[left]) / 2))
    peak = min(peaks, key=lambda each: each.width)
    far = mass[np.abs(nodes - peak.position) > 8 * peak.width].sum()
    return peak, len(peaks) > 1 or far > 5e-4


def _levelled(logs: Array, axes: int) -> Array:
    """A scan on even nodes, with small peaks raised and valleys filled.

    The weights pay for each of the `axes` that is treated so, so with more, each gets less.
    """
    basins = _basins(logs, special.softmax(logs))
    if len(basins) < 2:
        return logs
    tops, shares = np.transpose(basins)
    # One that could not move a mean however far off it is needs only a way in.
    lifts = np.log(np.maximum(_SMALL_PEAKS / axes / shares, 1)) * (shares > 1e-5)
    raised = logs + np.interp(np.arange(logs.size), tops, lifts)
    floor = _water_level(raised) - np.log(axes)
    floor[: int(tops[0])] = floor[int(tops[-1]) + 1 :] = -np.inf
    return np.where(np.isfinite(logs), np.maximum(raised, floor), -np.inf)
