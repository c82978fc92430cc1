"""The distance between two laws of one family whose CDFs cross.

They cross once, at c, and W₁ = 2·lobe − s·shift, where the lobe is the area between the CDFs
beyond c on side s. It is the difference of two partial expectations, E(s(c − Θ))₊ =
s(c − μ)P + τ(c)p(c), with P the tail probability. The lobe is stationary in c.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from priorscope.numerics.arrays import EPS, Numbers, revise, select, take
from priorscope.numerics.exact.laws import Law
from priorscope.numerics.special import LOG_ROOT_TWO_PI

_MOST_STEPS = 60
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(40)
_REACH = 10.0  # standard deviations that hold all the mass of a nearly normal law


class Nested(NamedTuple):
    """Two laws, and the growth (da, db) of the parameters from the wide to the narrow one."""

    wide: Law
    narrow: Law
    da: Numbers
    db: Numbers
    shift: Numbers  # the narrow mean less the wide one

    def take(self, rows: Any) -> "Nested":
        return Nested(
            self.wide.take(rows), self.narrow.take(rows), *(take(v, rows) for v in self[2:])
        )

    def reversed(self) -> "Nested":
        return Nested(self.narrow, self.wide, -self.da, -self.db, -self.shift)

    def log_ratio_at_mean(self) -> Numbers:
        """The log of the narrow density over the wide one, at the wide mean."""
        wide, narrow, theta = self.wide, self.narrow, self.wide.mean()
        return narrow.log_peak() - wide.log_peak() + narrow.log_drop(theta) - wide.log_drop(theta)


def crossing_distance(pair: Nested) -> Sequence[Numbers]:
    """The distance and its error, which is infinite where no route here settles it."""
    wide = pair.wide
    gain = wide.natural(pair.da, pair.db)[1] / wide.strength
    close = (wide.least_shape > 1e3) & (gain < 0.05) & (abs(pair.shift) < 0.5 * wide.std())
    results: Sequence[Numbers] = abs(pair.shift), np.inf + 0 * pair.shift
    results = revise(results, close, lambda rows: _from_ratio(pair.take(rows)))
    if wide.has_power_tail:
        results = revise(results, wide.a < 1, lambda rows: _from_power_tails(pair.take(rows)))
    return revise(results, results[1] == np.inf, lambda rows: _from_cdfs(pair.take(rows)))


def _from_cdfs(pair: Nested) -> Sequence[Numbers]:
    mode1, var1, skew1 = pair.wide.on_axis()
    mode2, var2, skew2 = pair.narrow.on_axis()
    sd1, sd2 = np.sqrt(var1), np.sqrt(var2)
    # Start where the laws' Cornish-Fisher quantiles on the y axis meet.
    slope, bend = sd1 - sd2, (skew2 - skew1) / 6
    level = mode2 - mode1 + 2 * bend
    room = slope * slope - 4 * bend * level
    z = 2 * level / (slope + np.sqrt(select(room > 0, room, 0.0)))
    z = select(abs(z) < 6, z, select(z > 0, 6.0, -6.0))
    step = sd2 * z + skew2 * (z * z + 2) / 6
    step = select(sd2 < 0.7, step, select(abs(z * sd2) < 2, z * sd2, 2 * np.sign(z)))
    peaks = pair.wide.log_peak(), pair.narrow.log_peak()
    return _newton(pair, peaks, mode2 + step, -np.inf + 0 * z, np.inf + 0 * z, sd2, _MOST_STEPS)


def _newton(
    pair: Nested,
    peaks: Sequence[Numbers],
    y: Numbers,
    low: Numbers,
    high: Numbers,
    stride: Numbers,
    steps_left: int,
) -> Sequence[Numbers]:
    """One step towards the crossing, then the same for the rows that it did not settle."""
    wide, narrow = pair.wide, pair.narrow
    theta = wide.from_axis(y)
    lower = theta < narrow.mean()
    side = select(lower, 1.0, -1.0)
    tails, densities, partials, probits, slopes, sizes = [], [], [], [], [], 0.0
    for law, peak in zip((wide, narrow), peaks, strict=True):
        tail, density = law._tail(theta, lower), np.exp(peak + law.log_drop(theta))
        lever, flux = side * (theta - law.mean()), law.flux(theta, density)
        probit = special.ndtri(tail)
        tails.append(tail)
        densities.append(density)
        partials.append(lever * tail + flux)
        probits.append(probit)
        slopes.append(density * np.exp(probit * probit / 2 + LOG_ROOT_TWO_PI))
        # Rounding θ or a parameter moves the law by EPS·θ, and its tail by that times p.
        sizes = sizes + abs(lever) * tail + flux * (4 + abs(peak)) + theta * tail
    cdf_gap = side * (tails[0] - tails[1])

    # The probits are nearly linear in y, so Newton's method on their difference is fast.
    step = side * (probits[0] - probits[1]) / (slopes[1] - slopes[0])
    correction = wide.stretch(theta) * cdf_gap * step / 2
    distance = 2 * (partials[0] - partials[1] + correction) - side * pair.shift
    curvature = 1 + slopes[1] * (1 + abs(probits[1])) + slopes[0] * (1 + abs(probits[0]))
    bend = abs(step) * curvature
    noise = 16 * EPS * sizes
    remainder = select((bend < 0.3) & (correction >= 0), correction * bend, np.inf)
    # If the crossing is farther out, its lobe is less than the narrow law's partial expectation.
    spent = (tails[0] < tails[1]) & (2 * partials[1] < remainder)
    floor = abs(pair.shift)
    distance = select(spent, floor, select(distance > floor, distance, floor))
    remainder = select(spent, 2 * abs(partials[1]), remainder)
    error = remainder + noise
    unsettled = np.logical_not(remainder <= 2e-9 * distance + noise / 4)
    if not steps_left:
        return distance, select(unsettled, np.inf, error)

    def again(rows: Any) -> Sequence[Numbers]:
        at, jump = take(y, rows), 2 * take(stride, rows)
        rightward = take((cdf_gap > 0) | ((cdf_gap == 0) & lower), rows)
        left = select(rightward, at, take(low, rows))
        right = select(rightward, take(high, rows), at)
        guess, open_ended = at + take(step, rows), right - left == np.inf
        usable = (guess > left) & (guess < right) & ((abs(guess - at) < 4 * jump) | ~open_ended)
        fallback = select(open_ended, at + select(rightward, jump, -jump), (left + right) / 2)
        guess = select(usable, guess, fallback)
        return _newton(
            pair.take(rows),
            [take(p, rows) for p in peaks],
            guess,
            left,
            right,
            jump,
            steps_left - 1,
        )

    return revise((distance, error), unsettled, again)


def _from_ratio(pair: Nested) -> Sequence[Numbers]:
    """For nearly normal laws that nearly agree, where the difference of CDFs would cancel.

    It integrates p₁(r − 1) on each side of the crossing, with log r from the increments.
    """
    wide = type(pair.wide)(*(np.asarray(v)[..., None] for v in (pair.wide.a, pair.wide.b)))
    da, db, shift = (np.asarray(value)[..., None] for value in pair[2:])
    mean, sd, (linear, square) = wide.mean(), wide.std(), wide.quadratic

    def log_density_and_ratio(z: Numbers) -> tuple[Numbers, Numbers]:
        offset = sd * z
        first, second = wide.statistics(offset)
        # The density is exp(a·first + b·second) / w.
        log_w = np.log1p(offset / mean) + np.log1p(square * offset / (linear + square * mean))
        return wide.a * first + wide.b * second - log_w, da * first + db * second

    gain = wide.natural(da, db)[1] / wide.strength
    z = np.clip(shift / sd / (-np.expm1(-np.log1p(gain) / 2)), -7, 7)
    for _ in range(6):
        halves = np.concatenate([np.repeat(z + _REACH, 40, -1), np.repeat(_REACH - z, 40, -1)], -1)
        nodes = z + halves * np.concatenate([_NODES - 1, _NODES + 1]) / 2
        log_density, log_ratio = log_density_and_ratio(nodes)
        weight = np.exp(log_density) * halves * np.tile(_WEIGHTS, 2) / 2
        mass = weight.sum(-1, keepdims=True)
        excess = np.expm1(log_ratio)
        mean_excess = (weight * excess).sum(-1, keepdims=True) / mass
        gap = weight * (mean_excess - excess) / (mass * (1 + mean_excess))  # p₁ − p₂
        beyond = np.where(z < 0, 1.0, -1.0) * gap * ((nodes < z) == (z < 0))
        cdf_gap = beyond.sum(-1, keepdims=True)
        lobe = (beyond * (z - nodes)).sum(-1, keepdims=True)
        log_density, log_ratio = log_density_and_ratio(z)
        slope = (
            np.exp(log_density) * (np.expm1(log_ratio) - mean_excess) / (mass * (1 + mean_excess))
        )
        step = np.clip(cdf_gap / slope, -1, 1)
        correction = np.abs(cdf_gap * step) / 2
        distance = np.maximum(
            2 * sd * (lobe + correction) + np.where(z < 0, -shift, shift), abs(shift)
        )
        remainder = 2 * sd * correction * np.minimum(abs(step) * (1 + abs(z)), 1)
        if (remainder < 1e-10 * distance).all():
            break
        z = np.clip(z + step, -7, 7)
    noise = (1e-10 + 64 * EPS * mean / sd) * distance
    return distance[..., 0][()], np.where(remainder < 1e-9 * distance, remainder + noise, np.inf)[
        ..., 0
    ][()]


def _from_power_tails(pair: Nested) -> Sequence[Numbers]:
    """For inverse gammas that cross so far out that both tails are exact power laws."""
    wide, narrow = pair.wide, pair.narrow
    # log sf = −(a + 1)·log(θ/b) − log Γ(a + 2), so the crossing is the root of a line.
    rise = (narrow.a + 1) * np.log1p(pair.db / wide.b) - np.log(special.poch(wide.a + 2, pair.da))
    log_crossing = rise / pair.da
    log_tail = -wide.a * log_crossing - special.gammaln(wide.a + 2)
    lobe = wide.b * np.exp(log_tail) * pair.da / wide.a / narrow.a
    distance = 2 * lobe + pair.shift
    far = log_crossing - np.log1p(pair.db / wide.b) > 40
    error = 64 * EPS * (lobe * (1 + wide.a / pair.da - log_tail) + abs(pair.shift))
    return distance, select(far, error, np.inf)
