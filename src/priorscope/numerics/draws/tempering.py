"""Sequential Monte Carlo: a sampler that needs no gradient, and calls the density on many points at once."""

from collections.abc import Callable

import numpy as np

from priorscope.numerics.arrays import Array, LogDensity, log_sum_exp
from priorscope.numerics.draws import limits
from priorscope.numerics.draws.bridge import NormalFit
from priorscope.numerics.draws.chains import mean_error
from priorscope.numerics.draws.weights import systematic_resample

_DEGREES = 5.0
_MOST_STAGES, _MOST_STEPS = 60, 500


def evenness_of(log_weights: Array) -> float:
    """The effective share of the points."""
    return float(
        np.exp(2 * log_sum_exp(log_weights) - log_sum_exp(2 * log_weights)) / log_weights.size
    )


def tempering_power(log_weights: Array, most: float, evenness: float) -> float:
    """The largest power of the weights, up to `most`, that leaves this share of the live points."""
    live, power = log_weights[np.isfinite(log_weights)], most
    while evenness_of(power * live) < evenness and power > 1e-12:
        power *= 0.8
    return power


class _Particles:
    """Points from base^(1 − power) · target^power, where the base is a Student t around `start`."""

    def __init__(
        self,
        start: Array,
        log_density: LogDensity,
        lines: Array,
        islands: int,
        rng: np.random.Generator,
    ) -> None:
        self._lines, self._islands = lines, islands
        self._log_density, self._rng, self._base = log_density, rng, NormalFit.of(start)
        self._count, self._size = len(start) // islands * islands, start.shape[1]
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
        if np.isfinite(ratios).reshape(self._islands, -1).sum(axis=1).min() < max(self._size, 20):
            return None
        step = tempering_power(ratios, 1 - self.power, 0.5)
        weights = np.exp(step * (ratios - ratios.max()))
        islands = np.arange(self._count).reshape(self._islands, -1)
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
            if len(self._lines):
                self._slide()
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
        accepted = self._try(shape.place(trial), _log_student(z) - _log_student(trial))
        self._stride = min(stride * np.exp(accepted - 0.3), 1.0)

    def _slide(self) -> None:
        """Along one line. Moves in all directions at once seldom enter a tail that only it has."""
        lines = self._lines[self._rng.integers(len(self._lines), size=self._count)]
        self._try(self.points + 2 * self._rng.standard_t(2, (self._count, 1)) * lines, 0.0)

    def _try(self, moved: Array, log_hastings: Array | float) -> float:
        """Gives the share of the moves that were taken."""
        log_target = self._log_density(moved)
        gain = self.power * (log_target - self._log_target)
        gain += (1 - self.power) * (self._log_base(moved) - self._log_base(self.points))
        accept = np.log(self._rng.random(self._count)) < gain + log_hastings
        self.points = np.where(accept[:, None], moved, self.points)
        self._log_target = np.where(accept, log_target, self._log_target)
        return float(accept.mean())

    def _log_base(self, points: Array) -> Array:
        return _log_student(self._base.standardise(points))


def temper(
    start: Array,
    log_density: LogDensity,
    lines: Array,
    islands: int,
    rng: np.random.Generator,
    tell: Callable[[float], None],
) -> Array | None:
    """Sequential Monte Carlo from a Student t around `start`. None if the particles did not mix.

    `lines` are steps of about one standard deviation, along which the density may have a long tail.
    Particles are resampled only within `islands`, which then serve as chains.
    """
    particles = _Particles(start, log_density, lines, islands, rng)
    for _ in range(_MOST_STAGES):
        if not (shape := particles.heat()):
            return None
        before, last = particles.state, particles.power > 1 - 1e-12
        most_memory, least_steps = (limits.MOST_MEMORY, 15) if last else (0.5, 0)
        if not particles.mix(shape, most_memory, least_steps):
            return None
        tell(particles.power)
        if last and _has_arrived(before, particles.state):
            return particles.points
    return None


def _has_arrived(before: Array, after: Array) -> bool:
    """Whether the last moves left the particles' mean, and their spread along each of its axes."""
    mean, sd = before.mean(axis=0), before.std(axis=0) + 1e-300
    first, second = (before - mean) / sd, (after - mean) / sd
    axes = np.linalg.eigh(first.T @ first)[1]
    shift = np.hstack([second - first, np.abs(second @ axes) - np.abs(first @ axes)])
    return bool((np.abs(shift.mean(axis=0)) <= limits.MOST_DRIFT * mean_error(shift.T)).all())


def _log_student(z: Array) -> Array:
    return -(_DEGREES + z.shape[1]) / 2 * np.log1p(np.einsum("ij,ij->i", z, z) / _DEGREES)
