"""How a model's statistic varies from study to study, and what one observation is worth."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import special

from priorscope.numerics.arrays import Array, Numbers
from priorscope.numerics.exact import laws, normal
from priorscope.numerics.kernel import Interval
from priorscope.numerics.special import LOG_ROOT_TWO_PI, gamma_tail

Conjugate = laws.Law | normal.Normal


@dataclass(frozen=True)
class Sampling(ABC):
    """The law of the sufficient statistic t given θ, for a study of size `n`."""

    n: float

    statistic: ClassVar[str]
    discrete: ClassVar[bool] = False

    @property
    def law(self) -> type[Conjugate] | None:
        """The conjugate family, if it is one of these."""
        return None

    @property
    def range(self) -> Interval:
        return 0.0, np.inf

    @abstractmethod
    def log_density(self, t: Array, theta: Array) -> Array:
        """With the factor that Evans and Jang add, so that it does not depend on t's scale."""

    @abstractmethod
    def cdf(self, t: Array, theta: Array) -> Array: ...

    def updated(self, a: float, b: float, t: Array) -> tuple[Conjugate, Conjugate]:
        """A conjugate prior with these parameters, and its posterior."""
        raise NotImplementedError

    def predictive_cdf(self, a: float, b: float, t: Array) -> Array:
        """Under that prior, for a statistic with no upper limit."""
        raise NotImplementedError

    @abstractmethod
    def estimate(self, t: Array) -> Array:
        """Roughly the likeliest θ."""

    @abstractmethod
    def typical(self, theta: Array, z: Array) -> Array:
        """Roughly the statistic that lies z standard deviations from its mean."""

    @abstractmethod
    def unit_variance(self, theta: Numbers) -> Numbers:
        """The inverse of one observation's Fisher information."""


class Successes(Sampling):
    statistic, discrete, law = "successes", True, laws.Beta

    def updated(self, a: float, b: float, t: Array) -> tuple[Conjugate, Conjugate]:
        return laws.Beta(a, b), laws.Beta(a + t, b + (self.n - t))

    @property
    def range(self) -> Interval:
        return 0.0, self.n

    def log_density(self, t: Array, theta: Array) -> Array:
        return laws.Beta(t + 1, self.n - t + 1).log_density_inside(theta) - np.log1p(self.n)

    def cdf(self, t: Array, theta: Array) -> Array:
        return np.where(t < self.n, special.betainc(self.n - t, t + 1, 1 - theta), 1.0)

    def estimate(self, t: Array) -> Array:
        return (t + 0.5) / (self.n + 1)

    def typical(self, theta: Array, z: Array) -> Array:
        return self.n * theta + z * np.sqrt(self.n * theta * (1 - theta) + 1)

    def unit_variance(self, theta: Numbers) -> Numbers:
        return theta * (1 - theta)


class Count(Sampling):
    statistic, discrete, law = "total", True, laws.Gamma

    def updated(self, a: float, b: float, t: Array) -> tuple[Conjugate, Conjugate]:
        return laws.Gamma(a, b), laws.Gamma(a + t, b + self.n)

    def predictive_cdf(self, a: float, b: float, t: Array) -> Array:
        return _beta_prime_cdf(a, t + 1, b / self.n)

    def log_density(self, t: Array, theta: Array) -> Array:
        return laws.Gamma(t + 1, self.n).log_density_inside(theta) - np.log(self.n)

    def cdf(self, t: Array, theta: Array) -> Array:
        return special.gammaincc(t + 1, self.n * theta)

    def estimate(self, t: Array) -> Array:
        return (t + 0.5) / self.n

    def typical(self, theta: Array, z: Array) -> Array:
        return self.n * theta + z * np.sqrt(self.n * theta + 1)

    def unit_variance(self, theta: Numbers) -> Numbers:
        return theta


class WaitingTime(Sampling):
    statistic, law = "total", laws.Gamma

    def updated(self, a: float, b: float, t: Array) -> tuple[Conjugate, Conjugate]:
        return laws.Gamma(a, b), laws.Gamma(a + self.n, b + t)

    def predictive_cdf(self, a: float, b: float, t: Array) -> Array:
        return _beta_prime_cdf(self.n, a, t / b)

    def log_density(self, t: Array, theta: Array) -> Array:
        return laws.Gamma(self.n, theta).log_density_inside(t)

    def cdf(self, t: Array, theta: Array) -> Array:
        return gamma_tail(self.n, t * theta, True)

    def estimate(self, t: Array) -> Array:
        return self.n / t

    def typical(self, theta: Array, z: Array) -> Array:
        return self.n / theta * np.exp(z * (self.n**-0.5 + 1 / self.n))

    def unit_variance(self, theta: Numbers) -> Numbers:
        return theta**2


@dataclass(frozen=True)
class Mean(Sampling):
    sigma: float
    name: str = "mean"
    law = normal.Normal

    def updated(self, a: float, b: float, t: Array) -> tuple[Conjugate, Conjugate]:
        return normal.Normal(a, b), normal.update(t, self.sigma / self.n**0.5, (a, b))

    def predictive_cdf(self, a: float, b: float, t: Array) -> Array:
        return special.ndtr((t - a) / np.hypot(b, self.sigma / self.n**0.5))

    @property
    def statistic(self) -> str:  # type: ignore[override]
        return self.name

    @property
    def range(self) -> Interval:
        return -np.inf, np.inf

    def log_density(self, t: Array, theta: Array) -> Array:
        return -self.n / 2 * ((t - theta) / self.sigma) ** 2 - LOG_ROOT_TWO_PI

    def cdf(self, t: Array, theta: Array) -> Array:
        return special.ndtr((t - theta) / self.sigma * self.n**0.5)

    def estimate(self, t: Array) -> Array:
        return t

    def typical(self, theta: Array, z: Array) -> Array:
        return theta + z * self.sigma / self.n**0.5

    def unit_variance(self, theta: Numbers) -> Numbers:
        return self.sigma**2 + 0 * theta


@dataclass(frozen=True)
class SumOfSquares(Sampling):
    power: int  # the variance is θ to this power

    statistic = "sum_sq"

    @property
    def law(self) -> type[Conjugate] | None:
        return laws.InverseGamma if self.power == 1 else None

    def updated(self, a: float, b: float, t: Array) -> tuple[Conjugate, Conjugate]:
        return laws.InverseGamma(a - 1, b), laws.InverseGamma(a - 1 + self.n / 2, b + t / 2)

    def predictive_cdf(self, a: float, b: float, t: Array) -> Array:
        return _beta_prime_cdf(self.n / 2, a, t / (2 * b))

    def log_density(self, t: Array, theta: Array) -> Array:
        return laws.Gamma(self.n / 2, 0.5 / theta**self.power).log_density_inside(t) + np.log(t) / 2

    def cdf(self, t: Array, theta: Array) -> Array:
        return gamma_tail(self.n / 2, t / 2 / theta**self.power, True)

    def estimate(self, t: Array) -> Array:
        return (t / self.n) ** (1 / self.power)

    def typical(self, theta: Array, z: Array) -> Array:
        return self.n * theta**self.power * np.exp(z * ((2 / self.n) ** 0.5 + 2 / self.n))

    def unit_variance(self, theta: Numbers) -> Numbers:
        return 2 * (theta / self.power) ** 2


def _beta_prime_cdf(a: Numbers, b: Numbers, odds: Numbers) -> Array:
    return np.where(
        odds < 1, special.betainc(a, b, odds / (1 + odds)), special.betaincc(b, a, 1 / (1 + odds))
    )
