"""The prior-predictive law of a model's statistic."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial

import numpy as np
from scipy import special

from priorscope.errors import InputError
from priorscope.models.planning.sampling import Sampling
from priorscope.numerics.arrays import Array, Numbers, log_sum_exp
from priorscope.numerics.blocks import map_blocks
from priorscope.numerics.quadrature.windows import log_marginals
from priorscope.priors.scalar import ScalarPrior

_SCORES = np.linspace(-6.5, 6.5, 41)
# Outcomes this close in log density are ties: the integrals are good to a hundredth of it.
_TIE = 1e-6
_BESIDE = np.array([-1, -0.1, -0.01, -1e-3, 0, 1e-3, 0.01, 0.1, 1])
MOST_OUTCOMES = 2_000_000
_BLOCK_ENTRIES = 2**16


class Predictive:
    def __init__(self, sampling: Sampling, prior: ScalarPrior) -> None:
        if not prior.proper:
            raise InputError(
                f"The prior {prior} is improper, so it predicts nothing about the data."
            )
        self.sampling, self._prior = sampling, prior

    @cached_property
    def _conjugates(self) -> Sequence[Numbers]:
        """If all parts are conjugate: their weights and two parameters, with one row a part."""
        law, parts = self.sampling.law, self._prior.parts
        rows = [(w, *shapes) for w, part in parts if law and (shapes := part.conjugate(law))]
        if len(rows) < len(parts):
            return ()
        return tuple(np.transpose(rows)[..., None]) if rows[1:] else rows[0]

    def log_density(self, t: Array) -> Array:
        if not self._conjugates:
            return self._integrated(self.sampling.log_density, t) + self._missed
        size = _BLOCK_ENTRIES // len(self._prior.parts)
        return np.concatenate(
            map_blocks(lambda rows: self._exact_log_density(t[rows]), t.size, size)
        )

    def _exact_log_density(self, t: Array) -> Array:
        weight, a, b = self._conjugates
        logs = self.sampling.conjugate_log_marginal(a, b, t, partial(self.sampling.log_density, t))
        return log_sum_exp(logs + np.log(weight), axis=0) if logs.ndim > 1 else logs

    def cdf(self, t: Array) -> Array:
        def log_cdf(t: Array, theta: Array) -> Array:
            return np.log(np.maximum(self.sampling.cdf(t, theta), 1e-300))

        if self._conjugates:
            weight, a, b = self._conjugates
            if (exact := self.sampling.predictive_cdf(a, b, t)) is not None:
                return np.atleast_2d(weight * exact).sum(axis=0)
        return np.exp(self._integrated(log_cdf, t) + self._missed)

    @cached_property
    def _missed(self) -> float:
        """0, or NaN if the prior has mass beyond the reach of floats."""
        middle = self.sampling.typical(np.array(self._prior.centre[0]), np.array(0.0))
        if not np.isfinite(middle):
            return np.nan
        middle = np.clip(
            np.round(middle) if self.sampling.discrete else middle, *self.sampling.range
        )
        return (
            0.0
            if abs(self._integrated(lambda t, theta: 0 * theta, np.array([middle]))[0]) < 1e-6
            else np.nan
        )

    def _integrated(self, log_function: Callable[[Array, Array], Array], t: Array) -> Array:
        def one_block(rows: slice) -> Array:
            peak = self.sampling.estimate(t[rows, None])
            width = np.sqrt(self.sampling.unit_variance(peak) / self.sampling.n)
            log_likelihood = partial(log_function, t[rows, None])
            return log_marginals(self._prior.terms_at(), log_likelihood, peak, width)

        return np.concatenate(map_blocks(one_block, t.size, 256))

    def grid(self) -> Array:
        """Values of the statistic that follow the law's features, out to its far tails."""
        quantiles = np.array([part.ppf(special.ndtr(_SCORES)) for _, part in self._prior.parts])
        t = [self.sampling.typical(quantiles, z) for z in (0 * _SCORES, _SCORES, -_SCORES)]
        t += [self.sampling.typical(quantiles[:, [_SCORES.size // 2]], _SCORES)]
        low, high = self.sampling.range
        values = np.clip(np.ravel(t), low, high)
        if low == 0 and np.nanmax(values) > 1e12 * np.min(values, where=values > 0, initial=1e300):
            values = np.append(
                values, np.geomspace(1e-280, 1e280, 1121).clip(low, high)
            )  # a vague prior
        values = np.append(np.round(values), 0) if self.sampling.discrete else values[values > low]
        values = np.unique(values[np.abs(values) < (1e15 if self.sampling.discrete else 1e300)])
        # The law has no feature finer than the sampling noise, however many parts the prior has.
        noise = self._noise(values[:-1])
        steps = np.floor(np.cumsum([0, *np.fmin(np.diff(values) / noise, 1)]))
        return np.union1d(values[np.unique(steps, return_index=True)[1]], values[-1:])

    def _noise(self, t: Array) -> Array:
        """A tenth of the statistic's sampling sd, near these values."""
        theta = self.sampling.estimate(t)
        return self.sampling.typical(theta, 0.1 + 0 * theta) - self.sampling.typical(
            theta, 0 * theta
        )

    def tail_probability(self, observed: float) -> float:
        """The probability of an outcome that is no likelier than the observed one."""
        if self._conjugates and self.sampling.range[1] <= MOST_OUTCOMES:
            logs = self.log_density(np.arange(self.sampling.n + 1))
            return float(min(np.exp(logs[logs <= logs[int(observed)] + _TIE]).sum(), 1))
        level = self.log_density(np.array([observed]))[0] + _TIE * self.sampling.discrete
        # Near a mode, everything likelier than the observation lies close beside it.
        beside = observed + self._noise(np.array(observed)) * _BESIDE
        beside = np.round(beside) if self.sampling.discrete else beside
        grid = np.union1d(self.grid(), beside.clip(*self.sampling.range))
        logs = self.log_density(grid)
        if not self.sampling.discrete and (np.abs(logs - level) < 1e-8).sum() > 3:
            level += _TIE  # on a plateau, as under a wide uniform prior
        rare = (logs <= level) | (grid == observed)
        if np.isnan(level) or np.isnan(logs).mean() > 0.2:
            return np.nan
        changes = np.flatnonzero(np.diff(rare))
        if not changes.size:
            return 1.0
        # Each cut is the last value before the change.
        cuts = np.array(
            [self._cut(grid[i], grid[i + 1], level, bool(rare[i + 1])) for i in changes]
        )
        masses = np.diff([0, *self.cdf(cuts), 1])
        return float(np.clip(masses[np.append(rare[changes], rare[-1])].sum(), 0, 1))

    def _cut(self, low: float, high: float, level: float, rare_after: bool) -> float:
        for _ in range(12 if self.sampling.discrete else 7):
            points = np.linspace(low, high, 33)
            points = np.unique(np.round(points)) if self.sampling.discrete else points
            if points.size < 3:
                break
            changed = np.append((self.log_density(points[1:-1]) <= level) == rare_after, True)
            low, high = points[changed.argmax()], points[changed.argmax() + 1]
        return low
