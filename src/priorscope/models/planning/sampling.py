"""How a model's statistic varies from study to study, and what one observation is worth."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, cast

import numpy as np
from scipy import special

from priorscope.numerics.arrays import Array, Numbers
from priorscope.numerics.exact import laws, normal
from priorscope.numerics.kernel import Interval, Points
from priorscope.numerics.special import LOG_ROOT_TWO_PI, gamma_tail
from priorscope.priors.scalar import ScalarPrior

Conjugate = laws.Law | normal.Normal
# Morita's comparison prior has this many times the variance, as in RBesT.
_FLATTENING = 100


@dataclass(frozen=True)
class Sampling(ABC):
    """The law of the sufficient statistic t given θ, for a study of size `n`."""

    n: Numbers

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

    @staticmethod
    def increments(n: Numbers, t: Numbers) -> tuple[Numbers, Numbers]:
        """What the data add to a conjugate prior's two parameters, to give those of `law`."""
        raise NotImplementedError

    def updated(self, a: Numbers, b: Numbers, t: Array) -> tuple[Conjugate, Conjugate]:
        """A conjugate prior with these parameters, and its posterior."""
        law = cast(type[laws.Law], self.law)  # a normal law has its own update
        da, db = self.increments(self.n, t)
        return law.of_prior(a, b), law(a + da, b + db)

    def conjugate_log_marginal(
        self, a: Numbers, b: Numbers, t: Array, log_likelihood: Callable[[Array], Array]
    ) -> Array:
        """log ∫ likelihood · prior, for any multiple of the likelihood."""
        before, after = self.updated(a, b, t)
        # It is prior · likelihood / posterior at any θ, and nothing cancels in the posterior's bulk.
        theta = after.typical_value()
        return (
            before.log_density_inside(theta)
            - after.log_density_inside(theta)
            + log_likelihood(theta)
        )

    def predictive_cdf(self, a: float, b: float, t: Array) -> Array | None:
        """Under a conjugate prior, if there is a formula."""
        return None

    @abstractmethod
    def estimate(self, t: Array) -> Array:
        """Roughly the likeliest θ."""

    @abstractmethod
    def typical(self, theta: Array, z: Array) -> Array:
        """Roughly the statistic that lies z standard deviations from its mean."""

    @abstractmethod
    def unit_variance(self, theta: Numbers) -> Numbers:
        """The inverse of one observation's Fisher information."""

    def log_unit_variance(self, points: Points) -> Array:
        return np.log(self.unit_variance(points.value))

    def moment_size(self, mean: float, variance: float) -> float:
        """The size of the conjugate prior that has this mean and variance."""
        return self.unit_variance(mean) / variance

    def conjugate_elir(self, a: float, b: float) -> float | None:
        """A conjugate prior's ELIR, where the integral jumps at a shape of 1 and diverges below."""
        return None

    @abstractmethod
    def morita_curvatures(self, prior: ScalarPrior, mode: float) -> tuple[float, float]:
        """At the prior's mode: a flattened prior's curvature, and what one observation adds."""


class Successes(Sampling):
    discrete, law = True, laws.Beta

    @staticmethod
    def increments(n: Numbers, t: Numbers) -> tuple[Numbers, Numbers]:
        return t, n - t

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

    def log_unit_variance(self, points: Points) -> Array:
        return points.log_distance(0.0) + points.log_distance(1.0)

    def moment_size(self, mean: float, variance: float) -> float:
        return super().moment_size(mean, variance) - 1

    def conjugate_elir(self, a: float, b: float) -> float:
        return b * (a > 1) + a * (b > 1) if min(a, b) >= 1 else np.nan

    def morita_curvatures(self, prior: ScalarPrior, mode: float) -> tuple[float, float]:
        flattened = sum((p / _FLATTENING - 1) / p**2 for p in (mode, 1 - mode))
        return flattened, prior.mean() / mode**2 + (1 - prior.mean()) / (1 - mode) ** 2


class Count(Sampling):
    discrete, law = True, laws.Gamma

    @staticmethod
    def increments(n: Numbers, t: Numbers) -> tuple[Numbers, Numbers]:
        return t, n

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

    def conjugate_elir(self, a: float, b: float) -> float:
        return b * (a > 1) if a >= 1 else np.nan

    def morita_curvatures(self, prior: ScalarPrior, mode: float) -> tuple[float, float]:
        return (mode / _FLATTENING - 1) / mode**2, prior.mean() / mode**2


class WaitingTime(Sampling):
    law = laws.Gamma

    @staticmethod
    def increments(n: Numbers, t: Numbers) -> tuple[Numbers, Numbers]:
        return n, t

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

    def conjugate_elir(self, a: float, b: float) -> float:
        return a - 1 if a >= 1 else np.nan

    def morita_curvatures(self, prior: ScalarPrior, mode: float) -> tuple[float, float]:
        return (1 / _FLATTENING - 1) / mode**2, 1 / mode**2


@dataclass(frozen=True)
class Mean(Sampling):
    sigma: float
    law = normal.Normal

    def updated(self, a: Numbers, b: Numbers, t: Array) -> tuple[Conjugate, Conjugate]:
        return normal.Normal(a, b), normal.update(t, self.sigma / self.n**0.5, (a, b))

    def predictive_cdf(self, a: float, b: float, t: Array) -> Array:
        return special.ndtr((t - a) / np.hypot(b, self.sigma / self.n**0.5))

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

    def morita_curvatures(self, prior: ScalarPrior, mode: float) -> tuple[float, float]:
        widest = max(part.std() for _, part in prior.parts)
        return 1 / (_FLATTENING * widest**2), 1 / self.unit_variance(mode)


@dataclass(frozen=True)
class SumOfSquares(Sampling):
    power: int  # the variance is θ to this power

    @property
    def law(self) -> type[Conjugate] | None:
        return laws.InverseGamma if self.power == 1 else None

    @staticmethod
    def increments(n: Numbers, t: Numbers) -> tuple[Numbers, Numbers]:
        return n / 2 - 1, t / 2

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

    def moment_size(self, mean: float, variance: float) -> float:
        return 2 * (mean**2 / variance + 2) if self.law else np.nan

    def morita_curvatures(self, prior: ScalarPrior, mode: float) -> tuple[float, float]:
        if not self.law:
            return np.nan, np.nan
        return (1 / _FLATTENING - 1) / mode**2, (prior.mean() / mode - 0.5) / mode**2


def _beta_prime_cdf(a: Numbers, b: Numbers, odds: Numbers) -> Array:
    return np.where(
        odds < 1, special.betainc(a, b, odds / (1 + odds)), special.betaincc(b, a, 1 / (1 + odds))
    )
