"""A function of many coordinates as tables of one each, so that a sampler can call it in microseconds.

It is the log of a sum of terms, each of which is a product over the coordinates: several priors at
once, each on independent elements.
"""

import numpy as np

from priorscope.numerics.arrays import Array, log_sum_exp

_POWERS = np.arange(4.0)
# From four neighbouring values to the cubic through them, and to its slope.
_CUBIC = np.linalg.inv(np.vander(_POWERS - 1, increasing=True))
_SLOPE = np.vstack([_CUBIC[1:] * _POWERS[1:, None], np.zeros(4)])


class Grid:
    """For each coordinate, nodes that are a `step` of its `scale` apart, and spread out geometrically."""

    def __init__(self, centre: Array, scale: Array, reach: Array, step: float) -> None:
        self.centre, self.scale, self.step = centre, scale, step
        self.half = int(np.arcsinh(np.max(reach / scale, initial=1)) / step) + 3
        self.stretched = step * np.arange(-self.half, self.half + 1)
        self.nodes = centre[:, None] + scale[:, None] * np.sinh(self.stretched)


class Tables:
    """`values` is (coordinates, terms, nodes). Beyond the nodes, or beside a NaN, the function is NaN."""

    def __init__(self, grid: Grid, values: Array) -> None:
        self._grid, (count, self._terms, size) = grid, values.shape
        padded = np.pad(values, [(0, 0), (0, 0), (1, 2)], constant_values=np.nan)
        windows = np.lib.stride_tricks.sliding_window_view(padded, 4, axis=2)
        cells = np.concatenate([windows @ _CUBIC.T, windows @ _SLOPE.T / grid.step], axis=1)
        self._cells = cells.transpose(0, 2, 1, 3).reshape(count * size, 2 * self._terms, 4)
        self._first, self._last = size * np.arange(count), size - 1.0

    def _at(self, points: Array) -> tuple[Array, Array]:
        """Each term's value and then its slope in the grid's coordinate; and the standard scores."""
        z = (points - self._grid.centre) / self._grid.scale
        places = np.fmin(np.fmax(np.arcsinh(z) / self._grid.step + self._grid.half, 0), self._last)
        cells = places.astype(np.intp)
        powers = (places - cells)[..., None] ** _POWERS
        return (self._cells.take(self._first + cells, axis=0) @ powers[..., None])[..., 0], z

    def __call__(self, points: Array) -> Array:
        """At each row."""
        blocks = np.array_split(points, 1 + points.size * self._terms // 2**18)
        sums = np.vstack([self._at(block)[0][..., : self._terms].sum(axis=1) for block in blocks])
        return log_sum_exp(sums)

    def with_gradient(self, point: Array) -> tuple[float, Array]:
        found, z = self._at(point)
        if self._terms == 1:
            total, slopes = found[:, 0].sum(), found[:, 1]
        else:
            sums = found[:, : self._terms].sum(axis=0)
            total = np.logaddexp.reduce(sums)
            slopes = found[:, self._terms :] @ np.exp(sums - total)
        return total, slopes / (self._grid.scale * np.hypot(1, z))


def is_rough(values: Array) -> Array:
    """For each node along the last axis, whether a cubic may be off by more than 1/4 beside it."""
    edged = np.pad(values, [*[(0, 0)] * (values.ndim - 1), (2, 2)], constant_values=np.nan)
    return ~(3 / 128 * np.abs(np.diff(edged, 4)) < 1 / 4)
