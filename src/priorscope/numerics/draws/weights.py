"""Importance weights and their diagnostics."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priorscope.numerics.arrays import Array
from priorscope.numerics.draws.chains import efficiency, mean_error


def pareto_smoothed(log_weights: Array, share: float) -> tuple[Array, float]:
    """Smoothed weights with mean 1, and Pareto k, for draws of that effective share.

    k is −inf where the largest weights tie, as under truncation: they have no tail at all.
    """
    from arviz_stats.base import array_stats

    log_weights = np.maximum(log_weights - log_weights.max(), -700)
    tail = np.sort(log_weights)[-int(min(0.2 * log_weights.size, 3 * log_weights.size**0.5)) :]
    k = -np.inf
    if tail[-1] - tail[0] > 1e-9:
        # `psislw` negates its input.
        log_weights, k = array_stats.psislw(-log_weights, r_eff=share)
    weights = np.exp(log_weights)
    return weights / weights.mean(), -np.inf if np.isnan(k) else float(k)


def most_pareto_k(size: int) -> float:
    """Vehtari and others' threshold, which is stricter for few draws."""
    return min(1 - 1 / np.log10(size), 0.7)


@dataclass(frozen=True, eq=False)
class Weights:
    """The ratio of a new posterior to the sampled one, at each draw."""

    log_ratio: Array
    chains: int

    @cached_property
    def values(self) -> Array:
        """The weights, with mean 1."""
        raw = np.exp(self.log_ratio - self.log_ratio.max())
        return raw / raw.mean()

    @cached_property
    def flat(self) -> bool:
        return bool(np.ptp(self.log_ratio) < 1e-12)

    @cached_property
    def share(self) -> float:
        return 1.0 if self.flat else efficiency(self.values, self.chains)

    @cached_property
    def pareto_k(self) -> float:
        return pareto_smoothed(self.log_ratio, self.share)[1]

    @property
    def effective_draws(self) -> float:
        """Kish's effective sample size, less what autocorrelation costs."""
        return float(self.share * self.values.size / np.mean(self.values**2))

    @property
    def log_mean(self) -> float:
        """log E₁ρ, the log evidence ratio if both priors are normalised."""
        return float(self.log_ratio.max() - np.log(self.values.max()))

    def expect(self, values: Array) -> tuple[float, float]:
        """The weighted mean and its Monte Carlo error."""
        mean = np.mean(self.values * values)
        return float(mean), float(mean_error(self.values * (values - mean)))


def tail_efficiency(values: Array) -> float:
    """The effective share of the draws in the tails, which sets how many of them are smoothed."""
    from arviz_stats.base import array_stats

    return float(
        np.nan_to_num(array_stats.ess(values[None], method="tail", prob=0.05) / values.size, nan=1)
    )


def systematic_resample(weights: Array, rng: np.random.Generator) -> Array:
    """Indices in their original order, each appearing about as often as its weight says."""
    places = (np.arange(weights.size) + rng.random()) / weights.size
    return np.minimum(
        np.searchsorted(weights.cumsum() / weights.sum(), places, "right"), weights.size - 1
    )
