"""The hyperprior that a survey's classes share: their means are beta(κμ, κ(1 − μ))."""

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
