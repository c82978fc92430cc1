"""Several runs as one sample (Geyer, 1994; Shirts and Chodera's MBAR, 2008).

The runs share a likelihood, so it cancels: a draw's weight under any prior p is p / Σ nⱼqⱼ/Zⱼ.
Runs that don't overlap can't fix each other's Z, so they form groups that are pooled apart.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations, pairwise

import numpy as np
from scipy import special

from priorscope.numerics.arrays import Array, log_sum_exp
from priorscope.numerics.draws import limits
from priorscope.numerics.draws.chains import efficiency, mean_error
from priorscope.numerics.draws.weights import Weights


def linked(log_priors: Sequence[Sequence[Array]]) -> tuple[Array, Array]:
    """Each run's group, and a first guess at its log(n/Z), from the pairs that overlap most.

    `log_priors[i][j]` is run i's prior, up to a constant, at run j's draws. A group has the number
    of its first run.
    """
    pairs = [
        (*_bennett(*(log_priors[j][k] - log_priors[i][k] for k in (i, j))), i, j)
        for i, j in combinations(range(len(log_priors)), 2)
    ]
    groups, offsets = np.arange(len(log_priors)), np.zeros(len(log_priors))
    for overlap, offset, i, j in sorted(pairs, reverse=True):
        if overlap >= limits.LEAST_SHARED_DRAWS and groups[i] != groups[j]:
            offsets[groups == groups[j]] += offsets[i] + offset - offsets[j]
            groups[np.isin(groups, groups[[i, j]])] = groups[[i, j]].min()
    return groups, offsets


class Pooling:
    """One group, whose draws are each run's in turn. The arguments are as for `linked`, and from it.

    Attributes
    ----------
    spans : list of slice
        Each run's draws.
    shares : array
        By run and draw, the chance that the draw came from that run.
    """

    def __init__(
        self, log_priors: Sequence[Sequence[Array]], offsets: Array, chains: Sequence[int]
    ) -> None:
        sizes = np.array([logs.size for logs in log_priors[0]])
        self.chains, self.size = chains, int(sizes.sum())
        self.spans = [slice(*ends) for ends in pairwise(np.cumsum([0, *sizes]).tolist())]
        self.log_priors = np.array([np.hstack(row) for row in log_priors])
        logs = _balanced(self.log_priors + offsets[:, None], sizes)
        self._log_mixture = log_sum_exp(logs, axis=0)
        self.shares = np.exp(logs - self._log_mixture)

    def weights(self, log_prior: Array) -> "PooledWeights":
        """For a prior that is given at every draw."""
        return PooledWeights(log_prior - self._log_mixture, sum(self.chains), pooling=self)

    def error(self, influence: Array) -> Array:
        """That of each row's mean. It allows for autocorrelation, and for the error in each Z."""
        whole = influence + (influence @ self.shares.T) @ self._response
        return self._error_of_sum(whole) / self.size

    def _error_of_sum(self, terms: Array) -> Array:
        parts = (mean_error(terms[..., span]) * (span.stop - span.start) for span in self.spans)
        return np.sqrt(sum(part**2 for part in parts))

    @cached_property
    def _response(self) -> Array:
        return _inverse_hessian(self.shares) @ self.shares

    def disagreement(self, run: int, values: Array) -> Array:
        """In standard errors, how far a run is from the others where they overlap.

        It gives each row's difference in location, and then each row's in spread. Weighted by the
        chance of being the other side's, the two sides' draws have one distribution.
        """
        own = np.zeros(self.size, dtype=bool)
        own[self.spans[run]] = True
        crossed = np.where(own, 1 - self.shares[run], self.shares[run])
        first, second = (crossed * side / np.sum(crossed * side) for side in (own, ~own))
        both = (first + second) / 2
        # Ranks within the overlap are bounded, so no rare draw can carry the test.
        ranks = np.array([_mid_ranks(row, both) for row in values]).reshape(values.shape)
        scores = np.vstack([ranks, (ranks - 0.5) ** 2])
        terms = (scores - (scores @ both)[:, None]) * (first - second)
        return np.abs(terms.sum(axis=1)) / (self._error_of_sum(terms) + 1e-9)


@dataclass(frozen=True, eq=False)
class PooledWeights(Weights):
    pooling: Pooling = field(kw_only=True)

    @cached_property
    def share(self) -> float:
        """Each run's own, as far as it carries the weight."""
        pairs = zip(self.pooling.spans, self.pooling.chains, strict=True)
        parts = [(self.values[span], chains) for span, chains in pairs]
        cost = sum(part @ part / min(efficiency(part, chains), 1.0) for part, chains in parts)
        return float(self.values @ self.values / cost)

    @property
    def sampling_error(self) -> Callable[[Array], Array]:
        return self.pooling.error

    def log_mean_over(self, other: Weights) -> tuple[float, float]:
        """The log of this prior's evidence over another's in the same pool, and its error."""
        value = self.log_mean[0] - other.log_mean[0]
        return value, self._error(self.values - other.values, 1.0)


def _mid_ranks(values: Array, weights: Array) -> Array:
    places = np.unique(values, return_inverse=True)[1]
    masses = np.bincount(places, weights)
    return (masses.cumsum() - masses / 2)[places]


def _bennett(first: Array, second: Array) -> tuple[float, float]:
    """From log(q₂/q₁) at two runs' draws: how many draws they share, and log(n₂Z₁/n₁Z₂)."""
    gaps = np.concatenate([first, second])
    if not (np.isfinite(first).any() and np.isfinite(second).any()) or np.isnan(gaps).any():
        return 0.0, 0.0
    # At the root, the draws that are given to the second run number as many as it made.
    low = high = -float(np.clip(np.sort(gaps)[first.size], *_finite_range(gaps)))
    low, high = low - 40, high + 40
    for _ in range(30):
        middle = (low + high) / 2
        shares = special.expit(gaps + middle)
        low, high = (middle, high) if shares.sum() < second.size else (low, middle)
    return float(shares @ (1 - shares)), middle


def _finite_range(values: Array) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    return finite.min(), finite.max()


def _balanced(logs: Array, sizes: Array) -> Array:
    """The rows, each shifted until its run's shares of the draws add up to its size."""
    for _ in range(100):
        shares = special.softmax(logs, axis=0)
        step = _inverse_hessian(shares) @ (sizes - shares.sum(axis=1))
        logs = logs + step[:, None] / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-8:
            break
    return logs


def _inverse_hessian(shares: Array) -> Array:
    """Each group's Zs are fixed only up to a factor, and linked runs share many draws."""
    values, axes = np.linalg.eigh(np.diag(shares.sum(axis=1)) - shares @ shares.T)
    return (axes * np.where(values > 1e-3, 1 / np.maximum(values, 1e-3), 0)) @ axes.T
