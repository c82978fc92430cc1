"""The joint posterior of the classes' means ψ, which are beta(κμ, κ(1 − μ)) under a shared hyperprior."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from priorscope.numerics.arrays import Array, log_sum_exp
from priorscope.numerics.exact import laws

# The trapezoid rule after a sinh map: dense in the bulk, and long enough for exponential tails.
_STEPS = np.linspace(-4, 4, 33)
_NODES, _LOG_WIDTHS = 2 * np.sinh(_STEPS), np.log(np.cosh(_STEPS))
_WIDEST = 2.0  # Any coarser, and the nodes would miss the bend of the logistic function.
_BLOCK = 64


class Pooling(NamedTuple):
    """The posterior of κ on nodes, and μ's mean and variance at each."""

    mass: Array
    kappa: Array
    mean: Array
    variance: Array


UNPOOLED = Pooling(np.ones(1), np.zeros(1), np.zeros(1), np.zeros(1))


def pooling(successes: Array, failures: Array, weights: Array) -> Pooling:
    """The survey-weighted pseudo-posterior, under flat priors on logit μ and on 1/(1 + κ).

    Unweighted, μ would follow the classes that were sampled most, and drag the rest with it. No
    class's likelihood gets a power above 1, so none counts for more than was seen of it.
    """
    counts, group = np.unique(successes + 1j * failures, return_inverse=True)
    powers = np.bincount(group, weights / weights.max())
    yes, no = counts.real, counts.imag
    n = yes + no

    def strength(log_kappa: Array) -> Array:
        # Pooling is complete by here, and beyond it the log gammas would lose their digits.
        return np.minimum(np.exp(log_kappa), 1e4 * (powers @ n))

    def mu_given(kappa: Array) -> laws.Beta:
        # Williams's quasi-likelihood: counts over their design effects. The beta-binomial's own
        # would draw a rare outcome's μ towards 1/2 wherever κ is too small for the data.
        worth = powers * (kappa[:, None] + 1) / (kappa[:, None] + n)
        return laws.Beta(worth @ yes, worth @ no)

    def log_marginal(log_kappa: Array) -> Array:
        kappa = strength(log_kappa)
        column = np.log(kappa)[:, None]

        def log_likelihood(logit: Array) -> Array:
            return _log_rising(column + special.log_expit(logit), yes, powers) + _log_rising(
                column + special.log_expit(-logit), no, powers
            )

        mode, variance, _ = mu_given(kappa).on_axis()
        _, log_masses = _adapted(log_likelihood, mode, np.sqrt(variance))
        log_prior = log_kappa - 2 * np.logaddexp(0, log_kappa)
        total: Array = log_sum_exp(log_masses) - _log_rising(np.log(kappa), n, powers) + log_prior
        return total

    log_kappa, log_mass = _adapted(log_marginal, np.array(2.0), np.array(_WIDEST))
    kappa = strength(log_kappa)
    mu = mu_given(kappa)
    return Pooling(special.softmax(log_mass), kappa, mu.mean(), mu.var())


def _log_rising(log_a: Array, counts: Array, powers: Array) -> Array:
    """Σ powers·log Γ(a + counts)/Γ(a), even where a underflows."""
    a, counts, powers = np.exp(log_a), counts[counts > 0], powers[counts > 0]
    total: Array = powers.sum() * (log_a - special.gammaln(a + 1))
    for i in range(0, counts.size, _BLOCK):
        total += special.gammaln(a[..., None] + counts[i : i + _BLOCK]) @ powers[i : i + _BLOCK]
    return total


def _adapted(
    log_density: Callable[[Array], Array], centre: Array, scale: Array
) -> tuple[Array, Array]:
    """Nodes and log masses for each row, moved until they fit its moments (Naylor and Smith)."""
    scale = np.minimum(scale, _WIDEST)
    for _ in range(40):
        nodes = centre[..., None] + scale[..., None] * _NODES
        log_masses = log_density(nodes) + _LOG_WIDTHS + np.log(scale)[..., None]
        masses = special.softmax(log_masses, axis=-1)
        mean = (masses * nodes).sum(axis=-1)
        variance = (masses * (nodes - mean[..., None]) ** 2).sum(axis=-1)
        # A peak that falls between nodes shows no spread, so close in on it by steps.
        sd = np.clip(np.sqrt(variance), scale / 4, _WIDEST)
        if np.all((abs(mean - centre) < 2 * sd) & (sd > scale / 2) & (sd < 3 * scale)):
            break
        # A long move means that the peak may lie further yet, so keep the nodes wide.
        centre, scale = mean, np.clip(abs(mean - centre) / 4, sd, _WIDEST)
    return nodes, log_masses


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
