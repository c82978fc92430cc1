"""Two beta, gamma or inverse gamma posteriors that share their data."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from priorscope.numerics.arrays import EPS, Numbers, revise, select
from priorscope.numerics.blocks import map_rows
from priorscope.numerics.exact.crossing import Nested, crossing_distance
from priorscope.numerics.exact.laws import Law
from priorscope.numerics.pair import Distance, Pair, UpperBounds

_BLOCK = 8192


class ConjugatePair(Pair):
    """Differences come from the priors' increments, never from subtracting two posteriors.

    With (dm, dk) the growth of a law's natural parameters, (log ρ)′ = (dm − dk·θ)/w(θ). So ρ
    peaks at θ = dm/dk, and is monotone if that is outside the support.
    """

    method = "closed form"

    def __init__(
        self,
        law: type[Law],
        data: tuple[Numbers, Numbers],
        first: tuple[float, float],
        second: tuple[float, float],
        on_dask: bool,
    ) -> None:
        self._on_dask = on_dask
        self._law, self._data, self._priors = law, data, (first, second)
        self._swapped = law.natural(second[0] - first[0], second[1] - first[1])[1] < 0
        self._wide, self._narrow = (second, first) if self._swapped else (first, second)
        self._growth = self._narrow[0] - self._wide[0], self._narrow[1] - self._wide[1]
        self._monotone = min(self._growth) <= 0

    @cached_property
    def posteriors(self) -> tuple[Law, Law]:
        first, second = (self._law(self._data[0] + a, self._data[1] + b) for a, b in self._priors)
        return first, second

    def distance(self) -> Distance:
        return Distance(*self._by_blocks(self._distance))

    def upper_bounds(self) -> UpperBounds:
        stein, variance = self._by_blocks(self._upper_bounds)
        return UpperBounds(stein, variance, np.full(np.shape(stein), self._monotone)[()])

    def log_evidence_ratio(self) -> Numbers:
        # Evidence is prior · likelihood / posterior at any θ. At the narrow posterior's mean, no
        # term is much larger than the answer. Priors get here only if proper.
        pair, priors = self._nested(self._data), self._oriented(self._data)
        wide, narrow = (
            self._law.of_prior(*prior).log_density_inside(pair.narrow.mean()) for prior in priors
        )
        ratio = narrow - wide + pair.reversed().log_ratio_at_mean()
        return -ratio if self._swapped else ratio

    def _oriented(self, data: Sequence[Numbers]) -> list[Sequence[Numbers]]:
        """The wide prior, the narrow one and the data; a beta is mirrored to lean towards 0."""
        parts: list[Sequence[Numbers]] = [self._wide, self._narrow]
        if not self._law.has_mirror_image:
            return parts
        mirror = self._mirrored(data)
        return [(select(mirror, b, a), select(mirror, a, b)) for a, b in parts]

    def _mirrored(self, data: Sequence[Numbers]) -> Numbers:
        return data[0] + self._wide[0] > data[1] + self._wide[1]

    def _nested(self, data: Sequence[Numbers]) -> Nested:
        (a1, b1), (a2, b2) = self._oriented(data)
        if self._law.has_mirror_image:
            mirror = self._mirrored(data)
            data = select(mirror, data[1], data[0]), select(mirror, data[0], data[1])
        wide, narrow = self._law(data[0] + a1, data[1] + b1), self._law(data[0] + a2, data[1] + b2)
        return Nested(wide, narrow, a2 - a1, b2 - b1, wide.shift(a2 - a1, b2 - b1))

    def _by_blocks(self, compute: Callable[[Nested], Sequence[Numbers]]) -> Sequence[Numbers]:
        if not isinstance(self._data[0], np.ndarray):  # the commonest call of all
            return compute(self._nested(self._data))
        return map_rows(
            lambda *data: compute(self._nested(data)), self._data, _BLOCK, self._on_dask
        )

    def _distance(self, pair: Nested) -> Sequence[Numbers]:
        wide, narrow, lower = pair.wide, pair.narrow, abs(pair.shift)
        rounding = 8 * EPS * (abs(wide.shift(pair.da, 0.0)) + abs(wide.shift(0.0, pair.db)) + lower)
        if self._monotone:
            return lower, rounding, lower
        # Theorem 1's two bounds differ by less than this, which needs no CDF.
        dm, dk = wide.natural(pair.da, pair.db)
        density = np.exp(wide.log_drop(dm / dk)) * np.sqrt(wide.least_shape + 1)
        gap = 2 * dk / narrow.strength * wide.flux(dm / dk, density)
        distance, error = revise(
            (lower + 0, gap),
            np.logical_not(gap < 1e-11 * lower),
            lambda rows: crossing_distance(pair.take(rows)),
        )
        return distance, error + rounding, lower

    def _upper_bounds(self, pair: Nested) -> Sequence[Numbers]:
        stein = abs(pair.shift)
        if not self._monotone:
            dm, dk = pair.wide.natural(pair.da, pair.db)
            turn, excess = dm / dk, np.inf
            for base, other in (pair[:2], pair[1::-1]):
                # The bound is E|dm − dk·θ| under the other law, over the base's strength.
                lower = turn < other.mean()
                flux = other.flux(turn, np.exp(other.log_peak() + other.log_drop(turn)))
                partial = flux - abs(turn - other.mean()) * other._tail(turn, lower)
                excess = np.fmin(excess, 2 * dk / base.strength * np.maximum(partial, 0))
            stein = stein + excess
        return stein, np.fmin(variance_bound(pair), variance_bound(pair.reversed()))


def variance_bound(pair: Nested) -> Numbers:
    """The bound with `pair.wide` as the base."""
    base, da, db = pair.wide, pair.da, pair.db
    if base.has_mirror_image:
        # Each half is searched from its own end, where floats are dense.
        mirror = replace(base, a=base.b, b=base.a)
        steepest = np.fmax(_log_steepest(base, da, db, 0.5), _log_steepest(mirror, db, da, 0.5))
    else:
        steepest = _log_steepest(base, da, db, np.inf)
    bound = np.exp(steepest + pair.log_ratio_at_mean() + 2 * np.log(base.std()))
    bound = select(base.slope_is_unbounded(da, db), np.inf + 0 * base.a, bound)
    return select((da == 0) & (db == 0), 0 * base.a, bound)


def _log_steepest(base: Law, da: Numbers, db: Numbers, limit: float) -> Numbers:
    """log sup|r′|/r(mean) up to `limit`. r′ is extreme at an end or where r″ = 0."""
    mean, (linear, square) = base.mean(), base.quadratic
    dm, dk = base.natural(da, db)
    # With θ = x · mean, (log r)′ = (m − k·x)/(linear·x + s·x²), and r″ = 0 is a quadratic.
    m, k, s = (dm / mean, dk, square) if square > 0 else (dm, dk * mean, square * mean)
    a, b, c = k * (k + s), m * (k + s), m * (m - linear)
    root = b + np.copysign(np.sqrt(b * b - a * c), b)
    steepest = -np.inf
    for candidate in (root / a, c / root, 1e-200, 1e200):
        x = np.minimum(select(candidate > 0, candidate, 1.0), limit / mean)
        first, second = base.statistics_at(x)
        log_slope = np.log(abs(m / x - k)) - np.log(linear + s * x)
        steepest = np.fmax(steepest, da * first + select(db == 0, 0.0, db * second) + log_slope)
    return steepest - np.log(mean)
