"""Chi-square laws and tests: a weighted sum's exact law, and tests of normal scores."""

import numpy as np
from scipy import special

from priorscope.numerics.arrays import Array, Numbers
from priorscope.numerics.distribution import Distribution

_STEP = 0.06
_ANGLES = np.arange(0, 7.5, _STEP)
# A hyperbola that leans right, so that exp(−s·x) dies away along it.
_PATH = 1j * np.sinh(_ANGLES) + 0.4 * (np.cosh(_ANGLES) - 1)
_WEIGHTS = (1j * np.cosh(_ANGLES) + 0.4 * np.sinh(_ANGLES)) * np.where(
    _ANGLES > 0, _STEP, _STEP / 2
)


class ChiSquareDeficit(Distribution):
    """top − Σ weightᵢ · χ²₁(noncentralityᵢ)."""

    def __init__(self, top: float, weights: Array, noncentralities: Array) -> None:
        self._top, self._unit = top, 2 * weights.max()
        self._rates, group, self._counts = np.unique(
            weights / weights.max(), return_inverse=True, return_counts=True
        )
        self._shifts = np.bincount(group, noncentralities)

    def support(self) -> tuple[float, float]:
        return -np.inf, self._top

    def mean(self) -> float:
        return self._top - self._unit * self._cumulant_slope(0.0)

    def std(self) -> float:
        return self._unit * np.sqrt(self._cumulant_bend(0.0))

    def _cumulant_slope(self, s: float) -> float:
        rest = 1 / (1 - self._rates * s)
        return float((self._rates * rest).dot(self._counts + self._shifts * rest) / 2)

    def _cumulant_bend(self, s: float) -> float:
        rest = 1 / (1 - self._rates * s)
        return float(((self._rates * rest) ** 2).dot(self._counts + 2 * self._shifts * rest) / 2)

    def _invert(self, theta: float) -> tuple[float, float, float]:
        """The CDF, the survival function and the log density."""
        from scipy.optimize import brentq

        x = (self._top - theta) / self._unit
        if not 1e-290 < x < 1e15:
            return float(x < 1), float(x >= 1), -np.inf
        far = x > self._cumulant_slope(0.0)

        def place(y: float) -> float:
            return float(1 / (1 + np.exp(-y)) if far else -np.exp(y))

        def slope(y: float) -> float:
            return self._cumulant_slope(place(y)) - x - 1 / place(y)

        saddle = place(brentq(slope, -60, 36 if far else 690, xtol=1e-8))
        width = abs(saddle) / np.sqrt(self._cumulant_bend(saddle) * saddle**2 + 1)
        s = saddle + width * _PATH
        logs = -s * x
        for start in range(0, self._rates.size, 4096):
            rows = slice(start, start + 4096)
            z = np.outer(s, self._rates[rows])
            logs += (z / (1 - z) @ self._shifts[rows] - np.log(1 - z) @ self._counts[rows]) / 2
        terms = np.exp(logs - logs[0].real) * _WEIGHTS * width / np.pi
        tail = float(np.exp(logs[0].real) * abs((terms / s).sum().imag))
        log_density = logs[0].real + np.log(abs(terms.sum().imag) / self._unit)
        return (tail, 1 - tail, log_density) if far else (1 - tail, tail, log_density)

    def _each(self, theta: Array, which: int) -> Array:
        return np.reshape([self._invert(value)[which] for value in theta.flat], theta.shape)

    def _logpdf(self, theta: Array) -> Array:
        return self._each(theta, 2)

    def _tail(self, theta: Array, lower: Numbers) -> Array:
        return self._each(theta, 0 if lower else 1)


def score_tests(scores: Array, df: float = np.inf) -> tuple[Numbers, Numbers]:
    """Two-sided p-values for the mean and for the spread of standard normal scores.

    The scores lie along the first axis. `df` is that of the sd they were divided by, if estimated.
    """
    count, df = len(scores), min(df, 1e9)
    mean = 2 * special.stdtr(df, -np.abs(scores.mean(axis=0)) * np.sqrt(count))
    return mean, spread_test(scores.var(axis=0) * count, count - 1, df)


def spread_test(squares: Numbers, count: int, df: float) -> Numbers:
    """The two-sided p-value of a sum of `count` squared scores."""
    if count < 1:
        return np.ones(np.shape(squares))
    ratio, df = squares / count, min(df, 1e9)
    return 2 * np.minimum(special.fdtr(count, df, ratio), special.fdtrc(count, df, ratio))


def either(first: Numbers, second: Numbers) -> Numbers:
    """One p-value from two, by Bonferroni's rule."""
    return np.minimum(2 * np.minimum(first, second), 1)
