"""The difference of two independent arms: its law, its tails, and the distance between two such laws."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise, product
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from priorscope.numerics.arrays import Array, Numbers, revise, take
from priorscope.numerics.blocks import map_blocks
from priorscope.numerics.distribution import Distribution
from priorscope.numerics.pair import Distance
from priorscope.numerics.quadrature import chebyshev

Parts = Sequence[tuple[Numbers, Distribution]]
_LEVELS = special.ndtr(np.linspace(-6.5, 6.5, 45))[:, None]
_RULES = [np.polynomial.legendre.leggauss(order) for order in (4, 7)]
_HALVES = np.array([chebyshev.NODES + 1, chebyshev.NODES + 3])[..., None] / 4
_STEPS = np.array([-1e4, -300, -30, -8, -3, 0, 3, 8, 30, 300, 1e4])
_FINE = (
    np.polynomial.chebyshev.chebvander(np.linspace(-1, 1, 513), chebyshev.SIZE)
    @ chebyshev.TO_INTEGRAL_SERIES.T
)
_POINTS, _UPSAMPLED = 128, 512
_PLACES = np.arange(_POINTS)[:, None]
_FREQUENCIES = 2j * np.pi * np.arange(1, _POINTS // 2 + 1)[:, None]


class Line(NamedTuple):
    """The boundary first = slope · second + intercept, with a positive slope."""

    slope: float
    intercept: Numbers

    def first_at(self, second: Array) -> Array:
        return self.slope * second + self.intercept

    def second_at(self, first: Array) -> Array:
        return (first - self.intercept) / self.slope


class Curve(NamedTuple):
    first_at: Callable[[Array], Array]
    second_at: Callable[[Array], Array]


class Region(NamedTuple):
    """Where some comparisons, joined by `logic`, hold.

    Each is a boundary, and whether it holds above that. `corners` are the values of the second
    arm at which boundaries meet or jump.
    """

    sides: Sequence[tuple[Line | Curve, bool]]
    logic: Callable[[Sequence[Array]], Array]
    corners: Sequence[float] = ()

    def chance(self, first: Distribution, second: Array) -> Array:
        """Given each of the second arm's values."""
        # The cells give only absolute accuracy, and a beta's `sf` is ten times slower than its `cdf`.
        levels = [first.cdf(boundary.first_at(second)) for boundary, _ in self.sides]
        total: Any = 0.0
        for low, high in pairwise([0.0, *(np.sort(levels, axis=0) if levels[1:] else levels), 1.0]):
            truths = [
                (level <= low) == side[1] for level, side in zip(levels, self.sides, strict=True)
            ]
            total = total + (high - low) * self.logic(truths)
        return total


def _changed(change: Callable[[Numbers], Numbers], part: Any) -> Any:
    """A weight, a distribution or a boundary, with `change` made to its batched numbers."""
    if isinstance(part, np.ndarray):
        return change(part)
    if isinstance(part, Line):
        return Line(part.slope, change(part.intercept))
    if isinstance(part, Distribution):
        return part.map_parameters(change)
    return part


def flattened(part: Any, shape: tuple[int, ...]) -> Any:
    return _changed(
        lambda values: np.broadcast_to(values, shape).ravel() if np.ndim(values) else values, part
    )


def taken(parts: Sequence[Any], rows: Any) -> list[Any]:
    return [_changed(lambda values: take(values, rows), part) for part in parts]


def bulk(part: Distribution) -> tuple[Numbers, Numbers]:
    (low, high), mean, sd = part.support(), part.mean(), part.std()
    # Close to one end of the support, the other tail is long.
    below, above = (7.2 + 18 * sd / room for room in (high - mean, mean - low))
    return np.maximum(mean - below * sd, low), np.minimum(mean + above * sd, high)


def exceedance(
    first: Parts, second: Parts, boundary: Line | Curve | Region, on_dask: bool = False
) -> tuple[Numbers, Numbers]:
    """P(first > boundary(second)), or a region's probability; and its error."""
    total = error = 0.0
    for (weight, one), (other_weight, other) in product(first, second):
        value, doubt = _for_one_pair(one, other, boundary, on_dask)
        total, error = total + weight * other_weight * value, error + weight * other_weight * doubt
    return np.clip(total, 0, 1), error


def _for_one_pair(
    first: Distribution, second: Distribution, boundary: Line | Curve | Region, on_dask: bool
) -> Array:
    intercept = boundary.intercept if isinstance(boundary, Line) else 0
    shape = np.broadcast_shapes(
        np.shape(first.mean()), np.shape(second.mean()), np.shape(intercept)
    )
    whole = [flattened(part, shape) for part in (first, second, boundary)]

    def one_block(rows: slice) -> Sequence[Array]:
        block = taken(whole, rows)
        found: Sequence[Array] = np.full((2, rows.stop - rows.start), np.inf)  # type: ignore[assignment]
        if isinstance(boundary, Line):
            found = _on_overlap(*block)
        return revise(found, ~(found[1] < 2e-6), lambda bad: _by_cells(*taken(block, bad)))

    blocks = map_blocks(one_block, int(np.prod(shape)), 1024, on_dask)
    return np.concatenate(blocks, axis=1).reshape(2, *shape)


def _on_overlap(first: Distribution, second: Distribution, line: Line) -> Sequence[Array]:
    """For smooth densities: one Chebyshev rule where they overlap gives the inner CDF too."""
    (low1, high1), (low2, high2) = bulk(first), bulk(second)
    low, high = np.atleast_1d(
        np.maximum(line.second_at(low1), low2), np.minimum(line.second_at(high1), high2)
    )
    low, high = np.minimum(low, (low + high) / 2), np.maximum(high, (low + high) / 2)
    nodes, scale = low + (high - low) * _HALVES, (high - low) / 4
    inner, outer = first.pdf(line.first_at(nodes)) * (line.slope * scale), second.pdf(nodes) * scale
    running = chebyshev.TO_RUNNING_INTEGRAL.T @ inner
    running[1] += running[0, -1]
    first_below, second_below = first.cdf(line.first_at(low)), second.cdf(low)
    terms = outer * (1 - first_below - running)
    error = sum(chebyshev.roughness(values.swapaxes(1, 2)).sum(axis=0) for values in (inner, terms))
    error = error + first_below * second_below + first.sf(line.first_at(high)) * second.sf(high)
    return second_below + (chebyshev.WEIGHTS @ terms).sum(axis=0), error


def _by_cells(
    first: Distribution, second: Distribution, boundary: Line | Curve | Region
) -> Sequence[Array]:
    """For any densities: cells between both arms' quantiles, each given its exact mass."""
    region = boundary if isinstance(boundary, Region) else Region([(boundary, True)], itemgetter(0))
    quantiles = first.ppf(_LEVELS)
    marks = [side.second_at(quantiles) for side, _ in region.sides]
    own, *others = np.broadcast_arrays(second.ppf(_LEVELS), *marks)
    others += [np.full_like(own[:1], corner) for corner in region.corners]
    edges = np.sort(np.concatenate([own, np.clip(np.vstack(others), own[0], own[-1])]), axis=0)
    masses, results = np.diff(second.cdf(edges), axis=0), []
    for nodes, weights in _RULES:
        points = edges[:-1] + np.diff(edges, axis=0) * (nodes[:, None, None] + 1) / 2
        density = np.clip(second.pdf(points), 1e-300, 1e300) * weights[:, None, None]
        above = region.chance(first, points)
        results.append((masses * np.average(above, 0, density)).sum(axis=0))
    return results[1], np.abs(results[1] - results[0]) + np.abs(1 - masses.sum(axis=0))


class DifferenceLaw(Distribution):
    """The first arm's parameter less the second's."""

    def __init__(self, first: Parts, second: Parts) -> None:
        self.arms = first, second

    @cached_property
    def pieces(self) -> list[tuple[Numbers, Numbers, Numbers, Numbers]]:
        """For each pair of parts: the weight, the mean, the sd, and a width that is finite."""
        return [
            (
                w1 * w2,
                a.mean() - b.mean(),
                np.hypot(a.std(), b.std()),
                np.hypot(a.typical_width(), b.typical_width()),
            )
            for (w1, a), (w2, b) in product(*self.arms)
        ]

    def mean(self) -> Numbers:
        return sum(weight * mean for weight, mean, *_ in self.pieces)

    def _spread(self, which: int) -> Numbers:
        return np.sqrt(sum(p[0] * (p[which] ** 2 + (p[1] - self.mean()) ** 2) for p in self.pieces))

    def std(self) -> Numbers:
        return self._spread(2)

    def typical_width(self) -> Numbers:
        return self._spread(3)

    def support(self) -> tuple[float, float]:
        first, second = (np.array([part.support() for _, part in arm]) for arm in self.arms)
        return float(first.min() - second.max()), float(first.max() - second.min())

    def survival(self, theta: Array) -> tuple[Numbers, Numbers]:
        return exceedance(*self.arms, Line(1.0, np.clip(np.nan_to_num(theta), -1e300, 1e300)))

    def _tail(self, theta: Array, lower: Numbers) -> Numbers:
        return 1 - self.survival(theta)[0] if lower else self.survival(theta)[0]

    def _logpdf(self, theta: Array) -> Numbers:
        step = 1e-3 * np.min([piece[3] for piece in self.pieces], axis=0)
        return np.log(np.maximum(self.sf(theta - step) - self.sf(theta + step), 0) / (2 * step))

    def _quantile(self, p: Array) -> Numbers:
        from scipy.optimize import elementwise

        # The search passes on only the rows that are left, so each call fills in the whole batch.
        mean, width, p = np.broadcast_arrays(self.mean(), self.typical_width(), p)
        places = np.arange(p.size).reshape(p.shape)

        def excess(z: Array, rows: Array) -> Array:
            theta = mean.astype(float)
            theta.flat[rows.astype(int)] = (
                mean.flat[rows.astype(int)] + z * width.flat[rows.astype(int)]
            )
            return np.ravel(
                special.ndtri(np.clip(self.cdf(theta), 1e-16, 1 - 1e-16)) - special.ndtri(p)
            )[rows.astype(int)]

        reach = 10 + 1 / np.minimum(p, 1 - p)
        found = elementwise.find_root(
            excess, (-reach, reach), args=(places,), tolerances={"xatol": 1e-9}
        )
        return mean + width * found.x


def area_between(before: Distribution, after: Distribution) -> Distance:
    """∫|F₁ − F₂| for any two distributions with means."""
    return difference_distance(_Whole(before), _Whole(after))


class _Whole(DifferenceLaw):
    """One distribution, as its own difference from zero."""

    def __init__(self, law: Distribution) -> None:
        self._law, self.pieces = law, [(1.0, law.mean(), law.std(), law.typical_width())]

    def support(self) -> tuple[float, float]:
        return self._law.support()

    def survival(self, theta: Array) -> tuple[Numbers, Numbers]:
        return self._law.sf(theta), 0.0


def difference_distance(before: DifferenceLaw, after: DifferenceLaw) -> Distance:
    """∫|F₁ − F₂| for one analysis, on panels that are split until the CDFs are smooth on them."""
    pieces = [piece for law in (before, after) for piece in law.pieces if piece[0] > 1e-12]
    width = min(piece[3] for piece in pieces)
    shift = after.mean() - before.mean()
    edges = np.unique([mean + scale * _STEPS for _, mean, _, scale in pieces])
    edges = np.clip(
        edges,
        min(before.support()[0], after.support()[0]),
        max(before.support()[1], after.support()[1]),
    )
    starts = edges[np.unique(np.round((edges - before.mean()) / width), return_index=True)[1]]
    stops = np.append(starts[1:], edges[-1])
    distance = signed = error = 0.0
    for rounds_left in reversed(range(6)):
        half = (stops - starts)[:, None] / 2
        (first, first_error), (second, second_error) = (
            law.survival(starts[:, None] + half * (chebyshev.NODES + 1)) for law in (before, after)
        )
        gap = (second - first) * half
        rough = chebyshev.roughness(gap)
        done = (rough < 1e-8 * width) | (rounds_left == 0)
        running = gap[done] @ _FINE.T
        distance, signed = distance + np.abs(np.diff(running)).sum(), signed + running[:, -1].sum()
        doubt = np.minimum(first_error + second_error, np.abs(second - first) + 1e-14) * half
        error += rough[done].sum() + (doubt[done] @ chebyshev.WEIGHTS).sum()
        middles = (starts + stops)[~done] / 2
        starts, stops = np.append(starts[~done], middles), np.append(middles, stops[~done])
        if not starts.size:
            break
    # The signed area must equal the shift of the mean, which is known exactly.
    return Distance(
        distance, error + abs(signed - shift) + 3e-5 * (distance - abs(signed)), abs(shift)
    )


def spectral_distance(
    before: DifferenceLaw, after: DifferenceLaw, rows: Array, on_dask: bool
) -> Array:
    """The distances and errors of these rows. Where the grid is too coarse, the error shows it."""
    shift = after.mean() - before.mean()
    shape = np.shape(shift)
    arms = [
        [[flattened(x, shape) for x in part] for part in arm]
        for law in (before, after)
        for arm in law.arms
    ]

    def one_block(block: slice) -> Array:
        chosen = [[taken(part, rows[block]) for part in arm] for arm in arms]
        return _from_spectra(chosen, np.ravel(shift)[rows[block]])

    return np.hstack(map_blocks(one_block, rows.size, 256, on_dask))


def _from_spectra(arms: Sequence[Any], shift: Array) -> Array:
    """`arms` are the first and second before, then the first and second after."""
    (low, high), (other_low, other_high) = (
        _window([*arms[k], *arms[k + 2]], shift.shape) for k in (0, 1)
    )
    period = high - low + other_high - other_low
    step = period / _POINTS
    # The second arm's grid runs downwards, so that subtracting it is a convolution.
    grids = [low + step * _PLACES, other_high - step * _PLACES] * 2
    spectra = np.fft.rfft(
        [
            step * sum(w * part.pdf(grid) for w, part in arm)
            for arm, grid in zip(arms, grids, strict=True)
        ],
        axis=1,
    )
    doubt = np.abs(spectra[:, 0] - 1).sum(axis=0) + np.abs(spectra[:, -3:]).sum(axis=(0, 1))
    densities = spectra[0] * spectra[1] - spectra[2] * spectra[3]
    gap = _UPSAMPLED * np.fft.irfft(
        np.vstack([0 * densities[:1], densities[1:] / _FREQUENCIES]), _UPSAMPLED, axis=0
    )
    gap -= gap[0]  # F₁ − F₂, which starts from zero

    # The trapezoid rule is exact but for the kinks of |F₁ − F₂|, whose leading term is known.
    left, right, width = np.abs(gap[:-1]), np.abs(gap[1:]), period / _UPSAMPLED
    crosses = gap[:-1] * gap[1:] < 0
    rise = np.where(crosses, left + right, 0)
    kinks = np.where(crosses, left * right / rise, 0) - rise / 6
    distance = width * (np.abs(gap).sum(axis=0) - kinks.sum(axis=0))
    error = period * (doubt + 1e-14) + width * rise.sum(axis=0) / 50
    return np.array([distance, error + np.abs(width * gap.sum(axis=0) - shift)])


def _window(parts: Sequence[Any], shape: tuple[int, ...]) -> tuple[Array, Array]:
    ends = np.array([[np.broadcast_to(end, shape) for end in bulk(part)] for _, part in parts])
    return ends[:, 0].min(axis=0), ends[:, 1].max(axis=0)
