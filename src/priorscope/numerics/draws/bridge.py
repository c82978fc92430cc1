"""A normal fitted to draws, and bridge sampling against it for their normalising constant."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from priorscope.notes import Note
from priorscope.numerics.arrays import Array, LogDensity
from priorscope.numerics.draws import limits
from priorscope.numerics.draws.chains import mean_error
from priorscope.numerics.special import LOG_ROOT_TWO_PI

_FOLDS = 4
_PROPOSALS_A_DRAW = 3


@dataclass(frozen=True, eq=False)
class NormalFit:
    mean: Array
    # Symmetric in the correlations, so that two fits map onto each other without a twist.
    root: Array
    inverse: Array
    log_scale: float

    @classmethod
    def of(cls, points: Array, weights: Array | None = None, share: float = 1.0) -> Self:
        """Correlations are shrunk by as much as noise could explain, for draws of that effective share."""
        weights = np.ones(len(points)) / len(points) if weights is None else weights / weights.sum()
        mean = weights @ points
        sd = np.sqrt(weights @ (points - mean) ** 2) + 1e-300
        z = (points - mean) / sd
        correlation, size = (z.T * weights) @ z, mean.size
        off, count = correlation - np.eye(size), share / (weights @ weights)
        noise = (1 - correlation**2) ** 2 / count
        # A correlation far beyond its noise is kept whole: shrinking it would widen a thin ridge.
        kept = np.where(
            off**2 > 20 * noise, 1, max(1 - noise.sum() / max((off**2).sum(), 1e-300), 0)
        )
        values, axes = np.linalg.eigh(np.eye(size) + kept * off)
        if values.min() < 0.5 * np.linalg.eigvalsh(correlation).min() or values.min() < 0.2:
            values, axes = np.linalg.eigh(correlation)
        roots = np.sqrt(np.maximum(values, 1e-12))
        root, inverse = (axes * roots) @ axes.T * sd, (axes / roots) @ axes.T / sd[:, None]
        return cls(mean, root, inverse, float(np.log(sd).sum() + np.log(roots).sum()))

    def standardise(self, points: Array) -> Array:
        return (points - self.mean) @ self.inverse

    def place(self, z: Array) -> Array:
        return self.mean + z @ self.root

    def log_density(self, z: Array) -> Array:
        """At the points whose standard coordinates these are."""
        return -np.einsum("ij,ij->i", z, z) / 2 - self.log_scale - z.shape[1] * LOG_ROOT_TWO_PI


class Bridge(NamedTuple):
    log_value: float
    error: float
    problem: Note | None


def bridge(points: Array, log_density: LogDensity, rng: np.random.Generator) -> Bridge:
    """Meng and Wong's estimate, against a normal, with the target made symmetric about its mean.

    Each quarter of the draws meets a normal fitted to the other three, so that all of them are
    used and none is over-fitted.
    """
    count, size = points.shape
    shares = points.var(axis=0) / count / mean_error(points.T) ** 2
    share = float(np.clip(np.median(shares) * 1.3, 1e-3, 1))
    effective = count * share
    if effective < max(limits.LEAST_DRAWS_A_PARAMETER * size, limits.LEAST_EFFECTIVE_DRAWS):
        return Bridge(np.nan, np.nan, Note("bridge_few_draws", draws=effective, parameters=size))
    value, error = _fixed_point(*_log_ratios(points, log_density, share, rng), effective)
    if not error < limits.MOST_BRIDGE_ERROR:
        return Bridge(np.nan, np.nan, Note("bridge_far_from_normal"))
    return Bridge(value, error, None)


def _log_ratios(
    points: Array, log_density: LogDensity, share: float, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The symmetric target over the normal: at the draws, and at proposals from the normal."""
    at_draws, at_proposals = [], []
    for rows in np.array_split(np.arange(len(points)), _FOLDS):
        normal = NormalFit.of(np.delete(points, rows, axis=0), share=share)
        proposals = rng.standard_normal((_PROPOSALS_A_DRAW * rows.size, points.shape[1]))
        z = np.vstack([normal.standardise(points[rows]), proposals])
        both_sides = np.logaddexp(log_density(normal.place(z)), log_density(normal.place(-z)))
        ratios = both_sides - np.log(2) - normal.log_density(z)
        at_draws.append(ratios[: rows.size])
        at_proposals.append(ratios[rows.size :])
    return np.concatenate(at_draws), np.concatenate(at_proposals)


def _fixed_point(drawn: Array, proposed: Array, effective: float) -> tuple[float, float]:
    """The log constant under the optimal bridge, and its error; NaN if it does not settle."""
    odds, value = np.log(effective / proposed.size), float(np.median(drawn))
    for _ in range(200):
        above, below = special.expit(proposed - value + odds), special.expit(value - drawn - odds)
        step = np.log(above.mean() / below.mean()) - odds
        value += step
        if not abs(step) > 1e-10:
            break
    if not abs(step) < 1e-6:
        return np.nan, np.nan
    from_proposals = above.var() / above.mean() ** 2 / above.size
    # Folds share their draws through the fitted normals, which at most doubles that variance.
    from_draws = 2 * (mean_error(below) / below.mean()) ** 2
    return value, float(np.sqrt(from_proposals + from_draws))
