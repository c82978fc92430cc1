"""What a new prior does where the draws are not: past the outermost of them, and in a spike.

Runs whose weights look tame are often those that missed a tail, so their answers are too small.
The outer tenth of the draws is fitted as the prior times exp(bθ), and continued past the last draw.
A log-concave likelihood lies below that line, so for one the result errs on the large side.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from priorscope.numerics.arrays import Array, LogDensity, log_sum_exp
from priorscope.numerics.draws import limits
from priorscope.numerics.draws.chains import sort_rows
from priorscope.numerics.kernel import Interval, Landmark
from priorscope.numerics.transforms import from_line, to_line

_OUTER = 0.1
# How many draws stand in for what lies beyond them.
_STAND_INS = 10
_CELLS = (np.arange(24) + 0.5) / 24
# Steps past the last draw, in standard deviations on the real line.
_STEPS = np.append(0, np.geomspace(0.05, 1000, 60))
# Towards an open end of a log scale, go this much farther: as far again as on the line.
_LOG_REACH = np.log(1000)
_WINDOW = np.linspace(-4, 4, 9)


class Unseen(NamedTuple):
    """`weights` are what to add to the draws' own, to mimic the missing part.

    `pull` is, by row, how far that part would move its mean, in standard deviations.
    """

    weights: Array
    pull: Array

    @property
    def most_pull(self) -> float:
        return float(self.pull.max(initial=0))


def _has_few(values: Array, mark: Landmark) -> Array:
    return (np.abs(values - mark.position) < _WINDOW[-1] * mark.scale).sum(axis=1) < 50


def _is_bare(values: Array, mark: Landmark) -> Array:
    """By row, whether a prior's peak is far narrower than the draws, and has few of them."""
    return _has_few(values, mark) & (mark.scale < values.std(axis=1) / 10)


def hides_a_peak(values: Array, mark: Landmark, log_prior: LogDensity) -> Array:
    """The same, or whether it is one that could make a second mode, as the log prior sags towards it."""
    if not (few := _has_few(values, mark)).any():
        return few
    mean = values.mean(axis=1)
    near, middle, far = log_prior(mean + np.array([[0], [0.5], [1]]) * (mark.position - mean))
    return _is_bare(values, mark) | (few & (middle < (near + far) / 2 - 1e-6))


class _Side(NamedTuple):
    """By row, outwards on the real line: where the fit starts, and the log likelihood from there."""

    start: Array
    level: Array
    slope: Array


class Tails:
    """Each row of `values` holds draws under `log_prior`, whose support is `ends`."""

    def __init__(self, values: Array, log_prior: LogDensity, ends: Interval) -> None:
        self._log_prior, self._limits = log_prior, ends
        self._sorted, self._order = sort_rows(np.ascontiguousarray(values))
        self._mean, self._sd = values.mean(axis=1), values.std(axis=1)
        self._line = to_line(self._sorted, *ends)
        self._sides = self._fitted(-1), self._fitted(1)
        self._typical = self._sorted[:, :: max(values.shape[1] // 400, 1)][:, 1:]
        self._log_typical = log_prior(self._typical)

    def _log_measure(self, line: Array) -> tuple[Array, Array]:
        """The points in their own units, and the prior's log density on the real line."""
        theta, log_jacobian = from_line(line, *self._limits)
        return theta, self._log_prior(theta) + log_jacobian

    def _fitted(self, sign: int) -> _Side:
        """By maximum likelihood, with the slope then raised by its standard error."""
        count = max(int(_OUTER * self._line.shape[1]), 2)
        outer = sign * self._line[:, ::sign][:, -count - 1 :]
        start, span = outer[:, :1], outer[:, -1:] - outer[:, :1]
        base = self._log_measure(sign * (start + span * _CELLS))[1]
        observed = ((outer[:, 1:] - start) / span).mean(axis=1, keepdims=True)
        slope = np.zeros_like(span)
        for _ in range(8):
            mass = special.softmax(base + slope * _CELLS, axis=1)
            mean = mass @ _CELLS[:, None]
            variance = mass @ _CELLS[:, None] ** 2 - mean**2
            slope += np.clip((observed - mean) / variance, -10, 10)
        error = np.sqrt(1 / (variance * count))
        # A rise that may be noise is taken as level, or it would grow without end.
        raised = np.where(slope > 4 * error, slope, np.minimum(slope + error, 0))
        log_mass = log_sum_exp(base + raised * _CELLS)[:, None] + np.log(span / _CELLS.size)
        level = np.log(count / self._line.shape[1]) - log_mass
        return _Side(start, level, raised / span)

    def _log_likelihood(self, line: Array, may_rise: Array) -> Array:
        below, above = self._sides
        share = np.clip((line + below.start) / (above.start + below.start), 0, 1)
        logs = below.level + share * (above.level - below.level)
        for sign, side in ((-1, below), (1, above)):
            slope = np.where(may_rise, side.slope, np.minimum(side.slope, 0))
            logs = logs + slope * np.maximum(sign * line - side.start, 0)
        return logs

    def unseen(self, log_prior: LogDensity, marks: Sequence[Landmark]) -> Unseen:
        """Under another prior, with no wider a support. `marks` are its peaks."""
        edges = self._edges(marks)
        line = (edges[:, 1:] + edges[:, :-1]) / 2
        theta, log_before = self._log_measure(line)
        ratios = log_prior(self._typical) - self._log_typical
        log_ratio = log_prior(theta) - self._log_prior(theta)
        log_ratio -= log_sum_exp(ratios)[:, None] - np.log(ratios.shape[1])
        log_before += self._log_likelihood(line, log_ratio > 0) + np.log(np.diff(edges))
        log_before -= self._overshoot(line, log_before, log_ratio < np.log(limits.LARGE_WEIGHT))
        # Capped, so that an endless integral still gives a number, which is far past any limit.
        masses = np.exp(np.minimum([log_before + log_ratio, log_before], 10))
        gained = np.nan_to_num(masses[0] - masses[1])
        parts = [self._beyond(sign, theta, gained) for sign in (-1, 1)]
        narrow = (mark for mark in marks if mark.scale < self._sd.max() / 10)
        parts += [self._in_spike(mark, theta, gained) for mark in narrow]
        weights, pull = np.zeros(self._order.shape[1]), np.zeros(len(theta))
        for places, mass in parts:
            draws = np.take_along_axis(self._order, places, axis=1)
            np.add.at(weights, draws, mass[:, None] * weights.size / places.shape[1])
            pull += np.abs(mass) * np.maximum(np.abs(self._lever(places)) / self._sd, 1)
        return Unseen(weights, np.nan_to_num(pull))

    def _overshoot(self, line: Array, log_masses: Array, is_tame: Array) -> Array:
        """By how much, in logs, the line overstates the fitted posterior past its last draws.

        One draw's worth lies there on average. That will do where the new prior `is_tame`.
        """
        found = np.zeros(line.shape)
        for sign in (-1, 1):
            is_past = sign * line > sign * self._line[:, ::sign][:, -1:]
            mass = np.sum(np.exp(log_masses), axis=1, where=is_past, keepdims=True)
            expected = np.maximum(mass * self._line.shape[1], 1)
            excess = np.where(
                expected > limits.DRAWS_PAST_A_WALL, np.inf, is_tame * np.log(expected)
            )
            found += np.where(is_past, excess, 0)
        return found

    def _edges(self, marks: Sequence[Landmark]) -> Array:
        steps = self._line.std(axis=1, keepdims=True) * _STEPS
        is_log = np.isfinite(self._limits).any()
        down, up = (
            np.minimum(steps, _LOG_REACH) if is_log and np.isinf(end) else np.minimum(steps, 600)
            for end in self._limits
        )
        parts = [self._line[:, :1] - (down if is_log else steps)]
        parts.append(self._line[:, -1:] + (up if is_log else steps))
        for position, scale in marks:
            window = np.clip(position + scale * _WINDOW, *self._limits)
            parts.append(to_line(window, *self._limits).clip(parts[0][:, -1:], parts[1][:, -1:]))
        return np.sort(np.hstack(parts))

    def _lever(self, places: Array) -> Array:
        return np.take_along_axis(self._sorted, places, axis=1).mean(axis=1) - self._mean

    def _beyond(self, sign: int, theta: Array, gained: Array) -> tuple[Array, Array]:
        """The outermost draws' places, and the mass that would give them the tail's leverage."""
        places = np.tile(np.arange(self._order.shape[1])[::sign][-_STAND_INS:], (len(theta), 1))
        is_past = sign * theta > sign * self._sorted[:, places[0, -1], None]
        moment = np.sum(gained * (theta - self._mean[:, None]), axis=1, where=is_past)
        return places, np.nan_to_num(moment / self._lever(places))

    def _in_spike(self, mark: Landmark, theta: Array, gained: Array) -> tuple[Array, Array]:
        """The same for a peak among the draws, as far as too few of them lie in it."""
        low, high = mark.position + mark.scale * _WINDOW[[0, -1]]
        first, last = ((self._sorted < end).sum(axis=1) for end in (low, high))
        inside = (theta > np.maximum(low, self._sorted[:, :1])) & (
            theta < np.minimum(high, self._sorted[:, -1:])
        )
        mass = np.sum(gained, axis=1, where=inside) / np.sqrt(1 + last - first)
        mass *= _is_bare(self._sorted, mark)
        start = np.clip(first - _STAND_INS // 2, 0, self._order.shape[1] - _STAND_INS)
        return start[:, None] + np.arange(_STAND_INS), mass
