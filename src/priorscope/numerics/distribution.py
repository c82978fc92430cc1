"""The interface that every distribution in a result offers. It follows SciPy's."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from priorscope.errors import InputError
from priorscope.numerics.arrays import Array, Numbers, quiet, select


class Distribution(ABC):
    """A distribution on the line, or a batch of them, against which arguments broadcast."""

    @abstractmethod
    def mean(self) -> Numbers: ...

    @abstractmethod
    def std(self) -> Numbers: ...

    @abstractmethod
    def support(self) -> tuple[float, float]: ...

    @abstractmethod
    def _logpdf(self, theta: Array) -> Numbers: ...

    @abstractmethod
    def _tail(self, theta: Array, lower: Numbers) -> Numbers: ...

    def _quantile(self, p: Array) -> Numbers:
        """By root-finding on the CDF, for distributions that have no better way."""
        from scipy.optimize import brentq

        def excess(theta: float, level: float) -> float:
            return self.cdf(theta) - level if level < 0.5 else 1 - level - self.sf(theta)

        quantiles, centre, sd = [], self.mean(), self.std()
        for level in p.flat:
            reach = sd if sd < np.inf else abs(centre) + 1
            while excess(centre - reach, level) > 0 or excess(centre + reach, level) < 0:
                reach *= 4
            quantiles.append(
                brentq(excess, centre - reach, centre + reach, (level,), 1e-13 * reach)
            )
        return np.reshape(quantiles, p.shape)

    def _stein_kernel(self, theta: Array) -> Numbers:
        raise InputError("This distribution is not a posterior, so it has no Stein kernel.")

    def map_parameters(self, change: Callable[[Numbers], Numbers]) -> "Distribution":
        """The batch, with `change` made to each array of parameters that it has."""
        return self

    def var(self) -> Numbers:
        return self.std() ** 2

    def median(self) -> Numbers:
        return self.ppf(0.5)

    def logpdf(self, theta: ArrayLike) -> Numbers:
        return self._on_support(self._logpdf, theta, -np.inf, -np.inf)

    def pdf(self, theta: ArrayLike) -> Numbers:
        return self._on_support(lambda x: np.exp(self._logpdf(x)), theta, 0.0, 0.0)

    def cdf(self, theta: ArrayLike) -> Numbers:
        return self._on_support(lambda x: self._tail(x, True), theta, 0.0, 1.0)

    def sf(self, theta: ArrayLike) -> Numbers:
        return self._on_support(lambda x: self._tail(x, False), theta, 1.0, 0.0)

    def stein_kernel(self, theta: ArrayLike) -> Numbers:
        """τ(θ) = ∫ᶿ(mean − y)p(y)dy / p(θ). It is NaN outside the support."""
        return self._on_support(self._stein_kernel, theta, np.nan, np.nan)

    @quiet
    def ppf(self, p: ArrayLike) -> Numbers:
        p = np.asarray(p, dtype=float)
        lower, upper = self.support()
        inside = (p > 0) & (p < 1)
        ends = np.where(p == 0, lower, np.where(p == 1, upper, np.nan))
        return _plain(np.where(inside, self._quantile(np.where(inside, p, 0.5)), ends))

    def interval(self, confidence: float = 0.95) -> tuple[Numbers, Numbers]:
        """The central interval that holds this much probability."""
        if not 0 <= confidence <= 1:
            raise InputError(f"confidence must be between 0 and 1, such as 0.95; got {confidence}.")
        return self.ppf((1 - confidence) / 2), self.ppf((1 + confidence) / 2)

    def typical_width(self) -> Numbers:
        """The sd, or half the central 68% interval where heavy tails make the sd misleading."""
        return self.std()

    @staticmethod
    def _sd_unless_too_wide(sd: Numbers, half_interval: Numbers) -> Numbers:
        return select((sd > 3 * half_interval) & (half_interval > 0), half_interval, sd)

    @quiet
    def _on_support(
        self, function: Callable[[Array], Numbers], values: ArrayLike, below: float, above: float
    ) -> Numbers:
        theta = np.asarray(values, dtype=float)
        lower, upper = self.support()
        inside = np.where(np.isnan(theta), np.nan, function(theta))
        inside = np.where((theta > upper) | (theta == np.inf), above, inside)
        return _plain(np.where((theta < lower) | (theta == -np.inf), below, inside))


def _plain(values: Array) -> Numbers:
    return values if values.ndim else float(values)


class Discrete(Distribution):
    """`pdf` and `pmf` are the same."""

    def __init__(self, probabilities: Array) -> None:
        self.probabilities = probabilities / probabilities.sum()
        self.probabilities.flags.writeable = False
        self._values = np.arange(probabilities.size)

    def pmf(self, k: ArrayLike) -> Numbers:
        return self.pdf(k)

    def support(self) -> tuple[float, float]:
        return 0, self._values.size - 1

    def mean(self) -> float:
        return float(self._values @ self.probabilities)

    def std(self) -> float:
        return float(np.sqrt((self._values - self.mean()) ** 2 @ self.probabilities))

    def _logpdf(self, theta: Array) -> Array:
        return np.log((theta[..., None] == self._values) @ self.probabilities)

    def _tail(self, theta: Array, lower: Numbers) -> Array:
        return ((self._values <= theta[..., None]) == lower) @ self.probabilities

    def _quantile(self, p: Array) -> Array:
        return np.searchsorted(self.probabilities.cumsum()[:-1], p - 1e-12)
