"""What a new prior would do beyond the draws, where the weights themselves can't see.

Pareto k passes many runs in which a prior was widened too far, because the draws that would
raise the alarm were never made. Two normal approximations stand in for them.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from priorscope.numerics.arrays import Array, log_sum_exp

LogDensity = Callable[[Array], Array]
# Cell edges, in posterior standard deviations: fine in the bulk, and out to 10,000.
_EDGES = np.sinh(np.linspace(-9.9, 9.9, 500))


class Forecast(NamedTuple):
    log_cost: float  # log of the draws over the effective draws
    mean: Array  # of each parameter under the new prior, in its present standard units
    sd: Array


class ImpliedLikelihood:
    """For each row of draws, the normal likelihood that gives the prior its mean and variance.

    In the row's standard units z it is exp(pull·z − precision·z²/2). `marks` are places, such as
    the ends of supports, at which the grid must have an edge.
    """

    def __init__(self, values: Array, log_prior: LogDensity, marks: Array) -> None:
        self.centre, self.scale = values.mean(axis=1), values.std(axis=1)
        centre, scale = self.centre[:, None], self.scale[:, None]
        marks = np.clip((marks - centre) / scale, _EDGES[0], _EDGES[-1])
        edges = np.sort(np.hstack([np.broadcast_to(_EDGES, (len(values), _EDGES.size)), marks]))
        self._z = (edges[:, 1:] + edges[:, :-1]) / 2
        self._theta, self._log_width = centre + scale * self._z, np.log(np.diff(edges))
        self._log_prior = log_prior(self._theta)
        self.pull, self.precision = self._match()

    def _match(self) -> tuple[Array, Array]:
        # Start from the answer for a normal prior, whose log is a parabola.
        near = np.exp(-(self._z**2) / 2 + self._log_width) * np.isfinite(self._log_prior)
        design = self._z[..., None] ** np.arange(3) * np.sqrt(near)[..., None]
        target = np.where(near > 0, self._log_prior, 0) * np.sqrt(near)
        _, slope, bend = (np.linalg.pinv(design) @ target[..., None])[..., 0].T
        pull, precision = -slope, np.maximum(1 + 2 * bend, 0)
        for _ in range(12):
            mass = np.exp(self._log_posterior(self._log_prior, pull, precision))
            m1, m2, m3, m4 = ((mass * self._z**k).sum(axis=1) for k in (1, 2, 3, 4))
            v11, v12, v22 = m2 - m1**2, m3 - m1 * m2, m4 - m2**2
            change = 2 * (v11 * (m2 - 1) - v12 * m1) / (v11 * v22 - v12**2)
            change = np.clip(np.nan_to_num(change), -0.7 * precision, 1 + precision)
            pull = pull + np.clip(np.nan_to_num((v12 * change / 2 - m1) / v11), -1, 1)
            precision = precision + change
        return pull, precision

    def _log_posterior(self, log_prior: Array, pull: Array, precision: Array) -> Array:
        logs = (pull[:, None] - precision[:, None] * self._z / 2) * self._z
        logs = np.fmax(logs + log_prior + self._log_width, -np.inf)
        return logs - log_sum_exp(logs)[:, None]

    def forecast(self, log_prior: LogDensity) -> Forecast:
        """The posterior under another prior, if the rows are independent."""
        before, after = (
            self._log_posterior(logs, self.pull, self.precision)
            for logs in (self._log_prior, log_prior(self._theta))
        )
        # Tails that hold under a millionth of the new posterior can't matter, whatever their weight.
        mass = np.exp(after)
        running = mass.cumsum(axis=1)
        bulk = (running > 1e-6) & (running - mass < 1 - 1e-6) & (mass > 0)
        log_cost = log_sum_exp(np.where(bulk, 2 * after - before, -np.inf))
        moments = [[(np.exp(p) * self._z**k).sum(axis=1) for k in (1, 2)] for p in (before, after)]
        sds = [np.sqrt(second - first**2) for first, second in moments]
        total = float(np.maximum(np.nan_to_num(log_cost, nan=np.inf, posinf=np.inf), 0).sum())
        return Forecast(total, moments[1][0] - moments[0][0], sds[1] / sds[0])


def normal_scores(values: Array) -> Array:
    """Each row's ranks as standard normal quantiles."""
    ranks = values.argsort(axis=1).argsort(axis=1)
    return special.ndtri((np.arange(values.shape[1]) + 0.5) / values.shape[1])[ranks]


def quadratic_forecast(values: Array, log_ratio: Array) -> Forecast:
    """The forecast if the rows are jointly normal and the log ratio is a sum of parabolas."""
    z = (values - values.mean(axis=1, keepdims=True)) / values.std(axis=1, keepdims=True)
    usable = np.isfinite(log_ratio)
    design = np.vstack([np.ones(z.shape[1]), z, z * z / 2])[:, usable]
    gram = design @ design.T
    fitted = np.linalg.solve(
        gram + 1e-8 * z.shape[1] * np.eye(len(gram)), design @ log_ratio[usable]
    )
    slope, bend = np.split(fitted[1:], 2)
    # In whitened coordinates that diagonalise the bend, each direction stands alone.
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(z)))
    root = axes * np.sqrt(np.maximum(variances, 0))
    bends, turn = np.linalg.eigh(root.T * bend @ root)
    slopes = (root @ turn).T @ slope
    log_cost = np.inf
    if bends.max() < 0.5:
        width = np.log1p(-bends) - np.log1p(-2 * bends) / 2
        log_cost = float((width + slopes**2 / (1 - bends) / (1 - 2 * bends)).sum())
    precision = np.maximum(1 - bends, 0.01)
    return Forecast(
        log_cost, root @ turn @ (slopes / precision), np.sqrt((root @ turn) ** 2 @ (1 / precision))
    )
