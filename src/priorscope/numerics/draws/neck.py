"""Coordinates without a funnel, found from the density's own gradient.

A centred hierarchy narrows as its scale falls. NUTS then stays out of the neck, often without a
single divergence. Given the scale's log y, the other coordinates are close to normal, with a precision
that is linear in t = exp(rate·y), so they can be standardised. Any such map is exact, and a poor one
costs only efficiency.
"""

from typing import Self

import numpy as np
from scipy import linalg

from priorscope.numerics.arrays import Array
from priorscope.numerics.draws.nuts import Gradient

# For a standard deviation, a variance and a precision, with how nearly each must be met. A
# non-centred scale narrows at a rate from 1 to 2, and this map would not suit it.
_RATES, _LEEWAY = np.array([-2.0, -1.0, 1.0]), np.array([0.2, 0.2, 0.01])
_MOST_SIZE, _MOST_TRIED, _PROBES = 1000, 30, 8
# How far a new prior is taken to move a log scale, and the narrowing there that is worth a map.
_DEPTH, _FUNNEL = 1.5, 3


class Neck:
    """The map for the scale in column `axis`. It moves the columns in `rest`, and not at the median."""

    def __init__(
        self, cloud: Array, axis: int, rate: float, rest: Array, density: Gradient
    ) -> None:
        self._axis, self._rate, self._rest = axis, rate, rest
        self._middle, self._centre = np.median(cloud[:, axis]), cloud[:, rest].mean(axis=0)
        sd, anchor = cloud[:, rest].std(axis=0), cloud.mean(axis=0)
        steps = np.zeros((1 + rest.size, anchor.size))
        steps[1 + np.arange(rest.size), rest] = sd / 10

        def normal_at(t: float) -> tuple[Array, Array]:
            anchor[axis] = self._middle + np.log(t) / rate
            slopes = np.nan_to_num([density(row)[1][rest] for row in anchor + steps]) * sd
            precision = 10 * (slopes[0] - slopes[1:])
            return (precision + precision.T) / 2, slopes[0]

        (here, pull), (deeper, more) = normal_at(1), normal_at(2)
        values, axes = np.linalg.eigh(here)
        # In this basis the precision is 1 at the median, and `share` of it grows with t.
        share, basis = linalg.eigh(deeper - here, (axes * np.maximum(values, 0.05)) @ axes.T)
        self._share, self._basis = share.clip(0, 0.999) * (share > 0.01), basis * sd[:, None]
        self._pull, self._growth = pull @ basis, (more - pull) @ basis * (share > 0.01)
        self._inverse = np.linalg.inv(self._basis)

    @classmethod
    def of(
        cls, cloud: Array, scales: Array, changed: Array, held: Array, density: Gradient
    ) -> Self | None:
        """For whichever of the `scales` narrows the density most, if any does."""
        probes, sd = cloud[:: 1 + len(cloud) // _PROBES], cloud.std(axis=0)
        found = []
        for axis in scales[np.argsort(-sd[scales])[:_MOST_TRIED]] if sd.size <= _MOST_SIZE else ():
            rest = np.setdiff1d(np.flatnonzero(~held), axis)
            reach = max(3 * sd[axis], _DEPTH * (axis in changed))
            slopes = np.zeros((3, len(probes), rest.size))
            for i, level in enumerate(np.median(cloud[:, axis]) + reach * np.arange(-1, 2)):
                rows = np.where(np.arange(sd.size) == axis, level, probes)
                slopes[i] = [(density(row)[1] * sd)[rest] for row in rows]
            # Over the same points, the slopes' spread is in proportion to the precision.
            sizes, gaps = (
                np.sqrt(v.var(axis=1).sum(axis=1)) for v in (slopes, np.diff(slopes, axis=0))
            )
            rate = np.log(gaps[1] / gaps[0]) / reach
            narrowing = sizes.max() / sizes[1]
            if _FUNNEL < narrowing < np.inf and (np.abs(_RATES - rate) < _LEEWAY).any():
                found.append((narrowing, axis, round(rate), rest))
        return cls(cloud, *max(found, key=lambda each: each[:2])[1:], density) if found else None

    def _normal(self, rows: Array) -> tuple[Array, Array, Array]:
        """t, and the means and precisions in the basis."""
        t = np.exp(self._rate * (rows[..., self._axis, None] - self._middle))
        precision = 1 + self._share * (t - 1)
        return t, (self._pull + self._growth * (t - 1)) / precision, precision

    def _in_basis(self, rows: Array) -> Array:
        return (rows[..., self._rest] - self._centre) @ self._inverse.T

    def _with(self, rows: Array, in_basis: Array) -> Array:
        rows = rows.copy()
        rows[..., self._rest] = self._centre + in_basis @ self._basis.T
        return rows

    def widened(self, rows: Array) -> Array:
        _, mean, precision = self._normal(rows)
        return self._with(rows, self._pull + (self._in_basis(rows) - mean) * np.sqrt(precision))

    def narrowed(self, rows: Array) -> tuple[Array, Array]:
        """The density's own coordinates, and the log Jacobian."""
        _, mean, precision = self._normal(rows)
        moved = mean + (self._in_basis(rows) - self._pull) / np.sqrt(precision)
        return self._with(rows, moved), -np.log(precision).sum(axis=-1) / 2

    def pulled_back(self, density: Gradient) -> Gradient:
        def wide(row: Array) -> tuple[float, Array]:
            t, mean, precision = self._normal(row)
            root, relative = np.sqrt(precision), self._share / precision
            offset = (self._in_basis(row) - self._pull) / root
            value, gradient = density(self._with(row, mean + offset))
            slopes = gradient[self._rest] @ self._basis
            drift = self._growth / precision - relative * (mean + offset / 2)
            gradient[self._axis] += self._rate * t[0] * (slopes @ drift - relative.sum() / 2)
            gradient[self._rest] = slopes / root @ self._inverse
            return value - np.log(root).sum(), gradient

        return wide
