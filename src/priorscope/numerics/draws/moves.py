"""Moving draws to a new posterior: by an affine map if that will do, or by tempering."""

from collections.abc import Callable

import numpy as np

from priorscope.numerics.arrays import Array, LogDensity, log_sum_exp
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


def match_moments(
    points: Array, old: Array, log_density: LogDensity, chains: int
) -> tuple[Array, Weights] | None:
    """Paananen and others' moment matching. `old` is the sampled log density at the points."""
    moved, log_jacobian, best = points, 0.0, None
    for _ in range(25):
        logs = log_density(moved) + log_jacobian - old
        if not np.isfinite(logs).any():
            break
        evenness = _evenness(logs)
        if best and best[0] > 0.3 and evenness < 1.02 * best[0]:
            break
        if not best or evenness > best[0]:
            best = evenness, moved, Weights(logs, chains)
        weights = np.exp(_tempered(logs, 1.0, 0.2) * (logs - logs.max()))
        before, after = NormalFit.of(moved), NormalFit.of(moved, weights)
        moved = after.place(before.standardise(moved))
        log_jacobian = log_jacobian + after.log_scale - before.log_scale
    # Only weights that are plainly tame show that nothing was left behind.
    if (
        best
        and best[0] > 0.4
        and best[2].effective_draws > 200
        and (best[2].pareto_k < 0.5 or best[2].values.max() < 4)
    ):
        return best[1], best[2]
    return None


def temper(
    start: Array, log_density: LogDensity, rng: np.random.Generator, tell: Callable[[float], None]
) -> Array | None:
    """Sequential Monte Carlo from a Student t around `start`. None if the particles did not mix."""
    count, size = len(start) // ISLANDS * ISLANDS, start.shape[1]
    base = NormalFit.of(start)
    points = base.place(
        rng.standard_normal((count, size)) * np.sqrt(_DEGREES / rng.chisquare(_DEGREES, (count, 1)))
    )
    target, power, stride = log_density(points), 0.0, 0.5

    def log_base(at: Array) -> Array:
        return _log_student(base.standardise(at))

    for _ in range(_MOST_STAGES):
        ratios = target - log_base(points)
        if np.isfinite(ratios).reshape(ISLANDS, -1).sum(axis=1).min() < max(size, 20):
            return None
        step = _tempered(ratios, 1 - power, 0.5)
        power, weights = power + step, np.exp(step * (ratios - ratios.max()))
        islands = np.arange(count).reshape(ISLANDS, -1)
        chosen = np.concatenate(
            [rows[systematic_resample(weights[rows] + 1e-300, rng)] for rows in islands]
        )
        shape, last = NormalFit.of(points, weights), power > 1 - 1e-12
        points, target = points[chosen], target[chosen]
        before = np.column_stack([points, target])
        for steps in range(_MOST_STEPS):
            # A Crank-Nicolson step that leaves a Student t around the particles unchanged.
            z = shape.standardise(points)
            scales = (_DEGREES + np.einsum("ij,ij->i", z, z)) / rng.chisquare(
                _DEGREES + size, count
            )
            trial = np.sqrt(1 - stride**2) * z + stride * np.sqrt(scales)[
                :, None
            ] * rng.standard_normal(z.shape)
            moved = shape.place(trial)
            new = log_density(moved)
            gain = power * (new - target) + (1 - power) * (log_base(moved) - log_base(points))
            accept = np.log(rng.random(count)) < gain + _log_student(z) - _log_student(trial)
            points, target = np.where(accept[:, None], moved, points), np.where(accept, new, target)
            stride = min(stride * np.exp(accept.mean() - 0.3), 1.0)
            now = np.column_stack([points, target])
            memory = (
                np.mean((now - now.mean(axis=0)) * (before - before.mean(axis=0)), axis=0)
                / now.std(axis=0)
                / before.std(axis=0)
            )
            if np.nanmax(memory) < (0.1 if last else 0.5) and steps >= 15 * last:
                break
        else:
            return None
        tell(power)
        # If the last moves still shifted the particles, they have not arrived yet.
        drift = np.abs((now - before).mean(axis=0)) / mean_error((now - before).T)
        if last and (drift < 6).all():
            return points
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
