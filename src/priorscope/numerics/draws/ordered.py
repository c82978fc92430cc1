"""A block of quantities, sorted once: their health, summaries and distances under any weights."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import special

from priorscope.numerics.arrays import Array
from priorscope.numerics.draws import limits
from priorscope.numerics.draws.chains import r_hat, sort_rows
from priorscope.numerics.draws.contrast import Contrast

LEVELS = np.array([0.025, 0.16, 0.5, 0.84, 0.975])
_THINNING = 32


class Ordered:
    """`values` has one row a quantity. Weights have mean 1; None stands for equal weights."""

    def __init__(self, values: Array) -> None:
        values = np.ascontiguousarray(values, dtype=float)
        self.finite: Array = np.logical_and.reduce(np.isfinite(values), axis=1)
        self.values = values if self.finite.all() else np.where(self.finite[:, None], values, 0.0)
        self.size = values.shape[1]
        self.sorted, self.order = sort_rows(self.values)
        self.gaps = self.sorted[:, 1:] - self.sorted[:, :-1]
        self._even = np.arange(1.0, self.size)[None, :] / self.size

    def cdf(self, weights: Array | None) -> Array:
        """The CDF in each gap between neighbouring draws."""
        if weights is None:
            return self._even
        return (weights / self.size).take(self.order[:, :-1]).cumsum(axis=1)

    def two_cdfs(self, first: Array, second: Array) -> tuple[Array, Array]:
        """A running sum waits on each addition, so two as one complex sum take half the time."""
        both = self.cdf(first + 1j * second)
        return both.real, both.imag

    def health(self, chains: int) -> dict[str, Array]:
        length = self.size // chains
        if length % 2:  # split chains leave out their middle draw
            kept = np.arange(self.size) % length != length // 2
            return Ordered(self.values[:, kept]).health(chains) | {"finite": self.finite}
        found = r_hat(self.values, self.sorted, self.order, chains)
        return {"finite": self.finite, "r_hat": found}

    def summary(self, weights: Array | None, cdf: Array) -> dict[str, Array]:
        """The mean, sd, 95% interval, and the width that relative distances use."""
        places = np.array([np.searchsorted(row, LEVELS) for row in cdf])
        low, lower, middle, upper, high = np.take_along_axis(self.sorted, places, axis=1).T
        centred = self.values - middle[:, None]
        weighted = centred if weights is None else centred * weights
        offset = weighted.mean(axis=1)
        sd = np.sqrt(np.maximum(_row_dot(weighted, centred) / self.size - offset**2, 0))
        width = np.where(upper > lower, (upper - lower) / 2, sd)
        return {"mean": middle + offset, "sd": sd, "low": low, "high": high, "width": width}

    def distance(self, contrast: Contrast, cdfs: Sequence[Array]) -> dict[str, Array]:
        """The distance between two weightings, with its Monte Carlo error."""
        gap = cdfs[1] - cdfs[0]
        signed = np.copysign(self.gaps, gap)
        # The distance is E₁h − E₂h for this 1-Lipschitz h, which gives its influence function.
        witness = np.zeros(self.values.shape)
        np.cumsum(signed, axis=1, out=witness[:, 1:])
        by_draw = np.empty(self.values.shape)
        by_draw.ravel()[self.order + self.size * np.arange(len(gap))[:, None]] = witness
        # Where the CDFs differ by no more than noise, taking |·| biases the distance upwards.
        level, thinned = self._even[:, ::_THINNING], self.sorted[:, ::_THINNING]
        noise: Array | float | None = contrast.noise
        if noise is None:  # several runs, whose draws are spread as neither posterior is
            level = ((cdfs[0][:, ::_THINNING] + cdfs[1][:, ::_THINNING]) / 2).clip(0, 1)
            median = np.take_along_axis(thinned, np.abs(level - 0.5).argmin(axis=1)[:, None], 1)
            noise = 2 * contrast.error(1.0 * (self.values <= median))[:, None]
        spread = noise * np.sqrt(level * (1 - level)) + 1e-300
        floor = 0.8 * spread * np.exp(-0.5 * (gap[:, ::_THINNING] / spread) ** 2)
        widths = np.diff(thinned[:, : level.shape[1]], axis=1)
        bias = _row_dot(widths, (floor[:, 1:] + floor[:, :-1]) / 2)
        distance = _row_dot(signed, gap)
        outermost = _row_dot(signed[:, :5], gap[:, :5]) + _row_dot(signed[:, -5:], gap[:, -5:])
        heavy_tailed = outermost > limits.MOST_OUTERMOST_SHARE * distance
        if heavy_tailed.any():
            heavy_tailed &= self._tail_index() > limits.MOST_TAIL_INDEX
        if contrast.separate:  # two samples of one posterior are this far apart
            whole_floor = 0.8 * _row_dot(widths, (spread[:, 1:] + spread[:, :-1]) / 2)
            distance = np.sqrt(np.maximum(distance**2 - whole_floor**2, 0))
        return {
            "distance": distance,
            "heavy_tailed": heavy_tailed,
            # Unseen mass may move the mean along stretches where h now runs the other way.
            "error": np.hypot(contrast.error(by_draw, self.values), bias),
            "lower_bound": np.minimum(np.abs(_row_dot(self.gaps, gap)), distance),
        }

    def _tail_index(self) -> Array:
        """Hill's estimate for the outermost 1% of draws. From 1 on there is no mean."""
        count = max(self.size // 100, 10)
        ends = np.hstack([self.sorted[:, : count + 1], self.sorted[:, -count - 1 :]])
        logs = np.sort(np.log(np.abs(ends - self.sorted[:, [self.size // 2]])))[:, -count - 1 :]
        return np.nan_to_num(logs[:, 1:].mean(axis=1) - logs[:, 0], posinf=0)

    def sensitivity(self, base: Array, cdf: Array) -> tuple[Array, Array]:
        """Between two CDFs: priorsense's cumulative Jensen-Shannon distance, and the area.

        The first is the larger of its values for the quantity and for its negative.
        """
        gap = cdf - base
        areas = self.gaps * gap
        largest = np.zeros(len(cdf))
        for both in (2 * base + gap, 2 * (1 - base) - gap):
            share = gap / np.maximum(both, 1e-300, out=both)
            divergence = _row_dot(areas, _entropy_loss(share))
            largest = np.fmax(largest, np.sqrt(divergence / _row_dot(self.gaps, both) / np.log(2)))
        return largest, np.abs(areas, out=areas).sum(axis=1)


def _entropy_loss(d: Array) -> Array:
    """((1 + d)·log(1 + d) + (1 − d)·log(1 − d)) / 2d. Its series is faster, and doesn't cancel."""
    square = d * d
    loss = square / 30
    loss += 1 / 12
    loss *= square
    loss += 0.5
    loss *= d
    if square.max() > 0.01:
        large = d[square > 0.01].clip(-1, 1)
        loss[square > 0.01] = -(special.entr(1 + large) + special.entr(1 - large)) / (2 * large)
    return loss


def _row_dot(a: Array, b: Array) -> Array:
    return np.einsum("ij,ij->i", a, b)


def health(chains: int, block: Array) -> dict[str, Array]:
    """By row."""
    return Ordered(block).health(chains)


def is_sound(found: Mapping[str, Array]) -> Array:
    return found["finite"] & (found["r_hat"] <= limits.MOST_R_HAT)


def all_sound(chains: int, block: Array) -> bool:
    return bool(is_sound(health(chains, block)).all())


def stein_bound(values: Array, first: Array, second: Array) -> float:
    """Theorem 1 for a quantity of which both weights are functions: Cov₁(Θ, V).

    V is the running total variation of the weights' ratio. Either weighting may be the base, if
    its support holds the other's.
    """
    order = values.argsort()
    bounds = [np.inf]
    for base, other in ((first[order], second[order]), (second[order], first[order])):
        if not (other[base == 0] > 0).any():
            theta, ratio, mass = values[order][base > 0], (other / base)[base > 0], base[base > 0]
            variation = np.concatenate([[0], np.abs(np.diff(ratio)).cumsum()])
            bounds.append(
                np.average((theta - np.average(theta, weights=mass)) * variation, weights=mass)
            )
    return float(np.nanmin(bounds))
