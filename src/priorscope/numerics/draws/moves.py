"""Moving draws to a new posterior: by an affine map if that will do, or by tempering."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from priorscope.numerics.arrays import Array, LogDensity, log_sum_exp
from priorscope.numerics.draws import limits
from priorscope.numerics.draws.bridge import NormalFit
from priorscope.numerics.draws.chains import mean_error
from priorscope.numerics.draws.weights import Weights, systematic_resample

# Particles are resampled only within islands, whose scatter then measures the error.
ISLANDS = 4
_DEGREES = 5.0
_MOST_STAGES, _MOST_STEPS = 60, 500


def _evenness(log_weights: Array) -> float:
    """The effective share of the points."""
    return float(
        np.exp(2 * log_sum_exp(log_weights) - log_sum_exp(2 * log_weights)) / log_weights.size
    )


def _tempered(log_weights: Array, most: float, evenness: float) -> float:
    """The largest power of the weights, up to `most`, that leaves this share of the live points."""
    live, power = log_weights[np.isfinite(log_weights)], most
    while _evenness(power * live) < evenness and power > 1e-12:
        power *= 0.8
    return power


class _Match(NamedTuple):
    evenness: float
    points: Array
    weights: Weights

    @property
    def is_tame(self) -> bool:
        weights = self.weights
        return (
            self.evenness > limits.LEAST_MATCHED_SHARE
            and weights.effective_draws > limits.LEAST_MATCHED_DRAWS
            and (
                weights.pareto_k < limits.FINITE_VARIANCE_K
                or weights.values.max() < limits.HARMLESS_MATCHED_WEIGHT
            )
        )


def match_moments(
    points: Array, old: Array, log_density: LogDensity, chains: int
) -> tuple[Array, Weights] | None:
    """Paananen and others' moment matching. `old` is the sampled log density at the points."""
    log_jacobian = 0.0
    best: _Match | None = None
    for _ in range(25):
        logs = log_density(points) + log_jacobian - old
        if not np.isfinite(logs).any():
            break
        evenness = _evenness(logs)
        if best and best.evenness > 0.3 and evenness < 1.02 * best.evenness:
            break
        if not best or evenness > best.evenness:
            best = _Match(evenness, points, Weights(logs, chains))
        weights = np.exp(_tempered(logs, 1.0, 0.2) * (logs - logs.max()))
        before, after = NormalFit.of(points), NormalFit.of(points, weights)
        points = after.place(before.standardise(points))
        log_jacobian = log_jacobian + after.log_scale - before.log_scale
    return (best.points, best.weights) if best and best.is_tame else None


class _Particles:
    """Points from base^(1 − power) · target^power, where the base is a Student t around `start`."""

    def __init__(self, start: Array, log_density: LogDensity, rng: np.random.Generator) -> None:
        self._log_density, self._rng, self._base = log_density, rng, NormalFit.of(start)
        self._count, self._size = len(start) // ISLANDS * ISLANDS, start.shape[1]
        z = rng.standard_normal((self._count, self._size))
        z *= np.sqrt(_DEGREES / rng.chisquare(_DEGREES, (self._count, 1)))
        self.points = self._base.place(z)
        self._log_target = log_density(self.points)
        self.power, self._stride = 0.0, 0.5

    @property
    def state(self) -> Array:
        return np.column_stack([self.points, self._log_target])

    def heat(self) -> NormalFit | None:
        """Raise the power and resample. Gives the cloud's shape, or None if an island has died."""
        ratios = self._log_target - self._log_base(self.points)
        if np.isfinite(ratios).reshape(ISLANDS, -1).sum(axis=1).min() < max(self._size, 20):
            return None
        step = _tempered(ratios, 1 - self.power, 0.5)
        weights = np.exp(step * (ratios - ratios.max()))
        islands = np.arange(self._count).reshape(ISLANDS, -1)
        chosen = np.concatenate(
            [rows[systematic_resample(weights[rows] + 1e-300, self._rng)] for rows in islands]
        )
        shape = NormalFit.of(self.points, weights)
        self.points, self._log_target = self.points[chosen], self._log_target[chosen]
        self.power += step
        return shape

    def mix(self, shape: NormalFit, most_memory: float, least_steps: int) -> bool:
        """Move until the particles have forgotten where they were. False if they never do."""
        before = self.state
        centred, sd = before - before.mean(axis=0), before.std(axis=0)
        for steps in range(_MOST_STEPS):
            self._step(shape)
            now = self.state
            memory = np.mean((now - now.mean(axis=0)) * centred, axis=0) / now.std(axis=0) / sd
            if np.nanmax(memory) < most_memory and steps >= least_steps:
                return True
        return False

    def _step(self, shape: NormalFit) -> None:
        """Metropolis, with a Crank-Nicolson proposal that leaves a t of this shape unchanged."""
        rng, stride, z = self._rng, self._stride, shape.standardise(self.points)
        squares = _DEGREES + np.einsum("ij,ij->i", z, z)
        scales = np.sqrt(squares / rng.chisquare(_DEGREES + self._size, self._count))[:, None]
        trial = np.sqrt(1 - stride**2) * z + stride * scales * rng.standard_normal(z.shape)
        moved = shape.place(trial)
        log_target = self._log_density(moved)
        gain = self.power * (log_target - self._log_target)
        gain += (1 - self.power) * (self._log_base(moved) - self._log_base(self.points))
        accept = np.log(rng.random(self._count)) < gain + _log_student(z) - _log_student(trial)
        self.points = np.where(accept[:, None], moved, self.points)
        self._log_target = np.where(accept, log_target, self._log_target)
        self._stride = min(stride * np.exp(accept.mean() - 0.3), 1.0)

    def _log_base(self, points: Array) -> Array:
        return _log_student(self._base.standardise(points))


def temper(
    start: Array, log_density: LogDensity, rng: np.random.Generator, tell: Callable[[float], None]
) -> Array | None:
    """Sequential Monte Carlo from a Student t around `start`. None if the particles did not mix."""
    particles = _Particles(start, log_density, rng)
    for _ in range(_MOST_STAGES):
        if not (shape := particles.heat()):
            return None
        before, last = particles.state, particles.power > 1 - 1e-12
        most_memory, least_steps = (limits.MOST_MEMORY, 15) if last else (0.5, 0)
        if not particles.mix(shape, most_memory, least_steps):
            return None
        tell(particles.power)
        # If the last moves still shifted the particles, they have not arrived yet.
        shift = particles.state - before
        if last and (np.abs(shift.mean(axis=0)) / mean_error(shift.T) < limits.MOST_DRIFT).all():
            return particles.points
    return None


def funnel_depths(points: Array) -> Array:
    """For each axis, the log of the most that the cloud's cross-section shrinks at either end."""
    z, few = NormalFit.of(points).standardise(points), len(points) // 50

    def at_edge(edge: Array) -> float:
        # The axis itself is narrow at its edge, so the least spread is left out.
        spread = np.sort(z[edge].std(axis=0))[1:]
        return float(-np.log(spread[spread < 0.7]).sum())

    return np.array(
        [max(at_edge(order[:few]), at_edge(order[-few:])) for order in np.argsort(points.T)]
    )


def _log_student(z: Array) -> Array:
    return -(_DEGREES + z.shape[1]) / 2 * np.log1p(np.einsum("ij,ij->i", z, z) / _DEGREES)
