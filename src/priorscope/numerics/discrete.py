"""A distribution on 0, 1, 2 and so on."""

import numpy as np
from numpy.typing import ArrayLike

from priorscope.numerics.arrays import Array, Numbers
from priorscope.numerics.distribution import Distribution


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
