"""Importance weights and their diagnostics."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from priorscope.numerics.arrays import Array, quiet
from priorscope.numerics.draws import limits
from priorscope.numerics.draws.chains import efficiency, mean_error


def _pareto_smoothed(log_weights: Array, share: float) -> tuple[Array, float]:
    """Smoothed weights with mean 1, and Pareto k, for draws of that effective share.

    k is −inf where the largest weights tie, as under truncation: they have no tail at all.
    """
    weights = np.exp(log_weights - log_weights.max())
    size = int(min(weights.size / 5, 3 * np.sqrt(weights.size / share)))
    order = np.argsort(weights)[-size - 1 :]
    cutoff, excess = weights[order[0]], weights[order[1:]] - weights[order[0]]
    if size < 5 or excess[size // 4] <= 1e-9 * excess[-1] * (cutoff > 1e-6) or excess[-1] < 1e-9:
        return weights / weights.mean(), -np.inf
    k, scale = _fit_pareto(excess)
    levels = (np.arange(size) + 0.5) / size
    weights[order[1:]] = np.minimum(cutoff + scale * np.expm1(-k * np.log1p(-levels)) / k, 1)
    return weights / weights.mean(), k


def _fit_pareto(excess: Array) -> tuple[float, float]:
    """Zhang and Stephens' estimate from sorted excesses, with k drawn weakly towards 0.5.

    arviz-stats has this too, but importing it takes longer than a whole audit.
    """
    size = excess.size
    count = 30 + int(size**0.5)
    rates = 1 / excess[-1] + (1 - np.sqrt(count / (np.arange(count) + 0.5))) / (
        3 * excess[int(size / 4 - 0.5)]
    )
    shapes = np.log1p(-rates[:, None] * excess).mean(axis=1)
    rate = special.softmax(size * (np.log(-rates / shapes) - shapes - 1)) @ rates
    k = np.log1p(-rate * excess).mean()
    return float(np.nan_to_num((size * k + 5) / (size + 10), nan=np.inf)), float(-k / rate)


@dataclass(frozen=True, eq=False)
class Weights:
    """The ratio of a new posterior to the sampled one, at each draw."""

    log_ratio: Array
    chains: int
    # The effective share of the draws, if the caller knows it.
    known_share: float | None = None
    # Gives `unseen`. It is asked only when an error is.
    find_unseen: Callable[[], Array | None] | None = None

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
        if self.known_share is not None:
            return self.known_share
        return 1.0 if self.flat else min(efficiency(self.values, self.chains), 1.0)

    @cached_property
    @quiet
    def _pareto(self) -> tuple[Array, float]:
        return _pareto_smoothed(self.log_ratio, self.share)

    @property
    def smoothed(self) -> Array:
        return self._pareto[0]

    @property
    def pareto_k(self) -> float:
        return self._pareto[1]

    @property
    def is_too_uneven(self) -> bool:
        """Whether a few draws carry the weight."""
        largest, most_k = self.values.max(), limits.most_pareto_k(self.values.size)
        if largest > limits.LARGE_WEIGHT:
            most_k = min(most_k, limits.FINITE_VARIANCE_K)
        return bool(largest > limits.HARMLESS_WEIGHT and self.pareto_k > most_k)

    @property
    def even_draws(self) -> float:
        """Kish's effective sample size; 0 if there are no weights."""
        return float(np.nan_to_num(self.values.size / np.mean(self.values**2)))

    @property
    def effective_draws(self) -> float:
        """The same, less what autocorrelation costs."""
        return self.share * self.even_draws

    @cached_property
    def unseen(self) -> Array | None:
        """What to add to `values` to mimic the part of the new posterior that no draw is in."""
        return self.find_unseen() if self.find_unseen else None

    @property
    def sampling_error(self) -> Callable[[Array], Array]:
        """From rows of numbers at the draws, the standard error of each one's mean."""
        return mean_error

    @property
    def log_mean(self) -> tuple[float, float]:
        """log E₁ρ and its error. It is the log evidence ratio if both priors are normalised."""
        value = self.log_ratio.max() - np.log(self.values.max())
        return float(value), self._error(self.values, 1.0)

    def expect(self, values: Array) -> tuple[float, float]:
        """The weighted mean and its Monte Carlo error."""
        mean = np.mean(self.values * values)
        return float(mean), self._error(self.values * (values - mean), values - mean)

    def _error(self, influence: Array, change: Array | float) -> float:
        missed = 0.0 if self.unseen is None else float(np.mean(self.unseen * change))
        return float(with_unseen(self.sampling_error(influence), missed))


def with_unseen(error: Array, missed: Array | float) -> Array:
    """What the draws may have missed is itself uncertain, so it counts as a further standard error."""
    return np.hypot(error, missed)


def tail_efficiency(values: Array) -> float:
    """The effective share of the draws in the tails, which sets how many of them are smoothed."""
    return min(efficiency((values <= cut) * 1.0, 1) for cut in np.quantile(values, [0.05, 0.95]))


def systematic_resample(weights: Array, rng: np.random.Generator, size: int = 0) -> Array:
    """Indices in their original order, each appearing about as often as its weight says."""
    size = size or weights.size
    places = (np.arange(size) + rng.random()) / size
    return np.minimum(
        np.searchsorted(weights.cumsum() / weights.sum(), places, "right"), weights.size - 1
    )
