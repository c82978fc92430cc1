"""Lockhart's Bayesian estimates of a population's mean."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priorscope.errors import InputError
from priorscope.models.survey.pooling import ClassMeans, Moments
from priorscope.models.survey.sample import Units
from priorscope.numerics.arrays import Array
from priorscope.numerics.exact import laws
from priorscope.priors.scalar import ScalarPrior


@dataclass(frozen=True, eq=False)
class Classes:
    """Classes within which units were sampled with equal probability. Arrays are by class.

    Each unit's probability is beta with its class's mean ψ and variance r·ψ(1 − ψ), where r has
    the prior `dispersion`. One outcome a unit says nothing of r, so it keeps that prior.
    """

    successes: Array
    sampled: Array
    population: Array
    alpha: float
    beta: float
    dispersion: ScalarPrior

    @classmethod
    def of(
        cls, sample: Units, group: Array, size: float, prior: ScalarPrior, dispersion: ScalarPrior
    ) -> "Classes":
        """The sample's totals by `group`, with its weights scaled to a population of `size`."""
        shapes = prior.conjugate(laws.Beta)
        if not shapes or not dispersion.proper:
            raise InputError("prior must be a beta prior, and dispersion a proper prior on 0 to 1.")
        alpha, beta = shapes
        successes = np.bincount(group, sample.outcomes * sample.counts)
        sampled = np.bincount(group, sample.counts)
        if min(successes.min() + alpha, (sampled - successes).min() + beta) <= 0:
            raise InputError(
                f"The prior {prior} is improper: it needs a success and a failure in each class. "
                "Give a proper one, such as flat."
            )
        population = np.bincount(group, sample.weights * sample.counts) * size / sample.total_weight
        return cls(successes, sampled, np.maximum(population, sampled), alpha, beta, dispersion)

    @property
    def proper(self) -> bool:
        return min(self.alpha, self.beta) > 0

    @property
    def stratified_mean(self) -> float:
        return float(self.shares @ (self.successes / self.sampled))

    @cached_property
    def shares(self) -> Array:
        return self.population / self.population.sum()

    @cached_property
    def psi(self) -> ClassMeans:
        return ClassMeans(self.successes, self.sampled, self.population, self.alpha, self.beta)

    @property
    def corrections(self) -> Array:
        """The estimate of the population's mean less that of ψ."""
        return self.dispersion.mean() * self.psi.excess / self.population

    @property
    def correction_bounds(self) -> Array:
        return self.dispersion.mean() * self.psi.most_excess / self.population

    def unit_estimates(self) -> dict[str, Array]:
        psi, r = self.psi.mean, self.dispersion.mean()
        return {"unsampled": psi, "success": psi + r * (1 - psi), "failure": psi - r * psi}

    def combined(self, means: Array, variances: Array) -> Moments:
        return Moments(float(self.shares @ means), float(self.shares**2 @ variances))

    def hierarchical(self) -> Moments:
        s, m, size, prior = self.successes, self.sampled, self.population, self.dispersion
        psi, v, q = self.psi.mean, self.psi.variance, self.psi.unit_variance
        r = prior.mean()
        c1 = prior.expect(lambda x: x * (1 - x) / (1 + x))
        c2 = prior.expect(lambda x: x**2 * (1 - x) / (1 + x))
        through_psi = self.psi.combined(self.shares * (1 - r * m / size)).variance
        through_r = prior.var() * (v * m**2 + self.psi.excess**2)
        within = ((size - m) * r + c1 * m) * q + c2 * (
            s * (1 - psi) ** 2 + (m - s) * psi**2 + m * v
        )
        mean, variance = self.combined(psi + self.corrections, (through_r + within) / size**2)
        return Moments(mean, variance + through_psi)

    def independent(self) -> Moments:
        """With beta(alpha, beta) on each unit by itself, so that no unit informs another."""
        if not self.proper:
            return Moments(np.nan, np.nan)
        counts = np.array(
            [self.population - self.sampled, self.successes, self.sampled - self.successes]
        )
        units = laws.Beta(self.alpha + np.array([0, 1, 0]), self.beta + np.array([0, 0, 1]))
        return self.combined(
            units.mean() @ counts / self.population, units.var() @ counts / self.population**2
        )
