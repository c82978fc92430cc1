"""The joint posterior of the classes' means, ψ."""

from typing import NamedTuple

from priorscope.models.survey.pooling import UNPOOLED, pooling
from priorscope.numerics.arrays import Array


class Moments(NamedTuple):
    mean: float
    variance: float


class ClassMeans:
    """Given κ and μ, each ψ is beta. Private arrays have a row for each κ, a column for each class.

    The prior counts once, as alpha successes and beta failures. The classes divide these as they
    do the sampling variance, so a class that decides the error has the whole prior, as one alone does.
    """

    def __init__(
        self, successes: Array, sampled: Array, population: Array, alpha: float, beta: float
    ) -> None:
        failures, weights = sampled - successes, population / sampled
        parts = population * weights / (population @ weights)
        a, b = alpha * parts, beta * parts
        pool = pooling(successes + a, failures + b, weights) if sampled.size > 1 else UNPOOLED
        kappa, mu = pool.kappa[:, None], pool.mean[:, None]
        a, b = a + kappa * mu, b + kappa * (1 - mu)
        strength = sampled + a + b
        self._pool, self._shrinkage = pool, kappa / strength
        self._means = (successes + a) / strength
        through_mu = self._shrinkage**2 * pool.variance[:, None]
        own = (self._means * (failures + b) / strength - through_mu) / (strength + 1)
        self._own = pool.mass @ own
        self.mean = pool.mass @ self._means
        self.variance = pool.mass @ (own + through_mu + (self._means - self.mean) ** 2)
        self.unit_variance = pool.mass @ (own * strength)  # E ψ(1 − ψ)
        # successes − sampled·mean without cancellation, and its size were all outcomes the same.
        to_yes, to_no = pool.mass @ (a / strength), pool.mass @ (b / strength)
        self.excess = successes * to_no - failures * to_yes
        self.most_excess = sampled * to_yes.clip(min=to_no)

    def combined(self, factors: Array) -> Moments:
        """Of Σ factors·ψ."""
        pool, mean = self._pool, factors @ self.mean
        shared = (self._shrinkage @ factors) ** 2 * pool.variance
        between = (self._means @ factors - mean) ** 2
        return Moments(float(mean), float(factors**2 @ self._own + pool.mass @ (shared + between)))
