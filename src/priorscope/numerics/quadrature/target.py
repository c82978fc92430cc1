"""An unnormalised posterior: a likelihood times a weighted sum of truncated kernels."""

from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from priorscope.numerics.arrays import Array, Numbers, everywhere, log_sum_exp
from priorscope.numerics.kernel import Kernel, Points

# A log kernel beyond this size has lost digits that the tolerance needs.
FAR = 1e3
_BLOCK = 16


class Term(NamedTuple):
    """One component of a prior: exp(log_weight) · kernel, between two ends.

    Its numbers may be arrays where it is only evaluated, and not tabulated.
    """

    log_weight: Numbers
    kernel: Kernel
    lower: Numbers
    upper: Numbers
    centre: float | None = None

    def scaled(self, log_factor: Numbers) -> "Term":
        return self._replace(log_weight=self.log_weight + log_factor)

    def log_value(self, points: Points) -> Array:
        values = _log_kernel(self.kernel, points, self.centre) + self.log_weight
        if everywhere((self.lower == -np.inf) & (self.upper == np.inf)):
            return values
        return np.where(points.within(self.lower, self.upper), values, -np.inf)


@dataclass(frozen=True)
class Target:
    """exp(log_constant) · likelihood · Σ terms. Without a likelihood it is the prior itself.

    Where a `centre` is set, that kernel is measured from its value there.
    """

    terms: tuple[Term, ...]
    log_constant: float = 0.0
    likelihood: Kernel | None = None
    centre: float | None = None

    @property
    def kernels(self) -> list[Kernel]:
        own = [term.kernel for term in self.terms]
        return [self.likelihood, *own] if self.likelihood else own

    @property
    def ends(self) -> list[float]:
        return [end for term in self.terms for end in (term.lower, term.upper)]

    def log_likelihood(self, points: Points) -> Array | float:
        return _log_kernel(self.likelihood, points, self.centre) if self.likelihood else 0.0

    def log_prior(self, points: Points) -> Array:
        if len(self.terms) == 1:
            return self.terms[0].log_value(points)
        # A few terms at a time, so that a large mixture's memory grows only with its mesh.
        blocks = (self.terms[i : i + _BLOCK] for i in range(0, len(self.terms), _BLOCK))
        return reduce(np.logaddexp, (_log_sum(block, points) for block in blocks))

    def log_value(self, points: Points) -> Array:
        prior = self.log_prior(points)
        return np.where(prior == -np.inf, prior, prior + self.log_likelihood(points))

    def between(self, lower: float, upper: float) -> "Target":
        """The same function, set to zero outside the interval."""
        cut = (t._replace(lower=max(t.lower, lower), upper=min(t.upper, upper)) for t in self.terms)
        return replace(self, terms=tuple(term for term in cut if term.lower < term.upper))

    def outside(self, lower: float, upper: float) -> "Target":
        """The same function, set to zero inside the interval."""
        return replace(
            self, terms=self.between(-np.inf, lower).terms + self.between(upper, np.inf).terms
        )

    def covers(self, other: "Target") -> bool:
        """Whether the union of this target's intervals holds every interval of the other."""
        for term in other.terms:
            reached = term.lower
            for cover in sorted(self.terms, key=lambda candidate: candidate.lower):
                reached = max(reached, cover.upper) if cover.lower <= reached else reached
            if reached < term.upper:
                return False
        return True

    def centred(self, centre: float, heaviest: int) -> "Target":
        """The same function, with whatever is huge at `centre` moved into the constant."""
        at = Points.at(centre)
        target = self
        if self.likelihood and FAR < abs(level := float(self.log_likelihood(at))) < np.inf:
            target = replace(target, centre=centre, log_constant=target.log_constant + level)
        if FAR < abs(level := float(self.terms[heaviest].log_value(at))) < np.inf:
            terms = [term._replace(log_weight=term.log_weight - level) for term in self.terms]
            terms[heaviest] = terms[heaviest]._replace(log_weight=0.0, centre=centre)
            target = replace(target, terms=tuple(terms), log_constant=target.log_constant + level)
        return target


def log_likelihoods(targets: list[Target], points: Points) -> list[Array | float]:
    """Each target's log likelihood. Targets share one, which is evaluated once a centre."""
    by_centre: dict[float | None, Array | float] = {}
    for target in targets:
        if target.centre not in by_centre:
            by_centre[target.centre] = target.log_likelihood(points)
    return [by_centre[target.centre] for target in targets]


def log_prior_ratio(first: Target, second: Target, points: Points) -> Array:
    """The second over the first. Where log kernels are huge, adding weights to them would round those."""
    targets = first, second
    kernels = [
        np.array([t._replace(log_weight=0.0).log_value(points) for t in each.terms])
        for each in targets
    ]
    top = np.maximum(kernels[0].max(axis=0), -1e300)
    before, after = (
        log_sum_exp((logs - top).T + [term.log_weight for term in target.terms]).T
        for logs, target in zip(kernels, targets, strict=True)
    )
    return after - before


def _log_sum(terms: tuple[Term, ...], points: Points) -> Array:
    logs = np.broadcast_arrays(*(term.log_value(points) for term in terms))
    return log_sum_exp(np.array(logs), axis=0)


def _log_kernel(kernel: Kernel, points: Points, centre: float | None) -> Array:
    return kernel.log_kernel(points) if centre is None else kernel.log_change(points, centre)
