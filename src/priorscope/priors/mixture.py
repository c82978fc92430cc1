"""A mixture's components, and the terms that they add to its density.

Every mixture's density is `Target(terms).log_prior`. Only the constants are found in two ways: by
quadrature where parameters are numbers, and from a CDF where they are arrays.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from priorscope.errors import InputError
from priorscope.numerics.arrays import Numbers, anywhere, quiet, select
from priorscope.numerics.distribution import Distribution
from priorscope.numerics.kernel import REAL, Interval, Points
from priorscope.numerics.quadrature.mesh import Divergent
from priorscope.numerics.quadrature.tabulated import tabulate
from priorscope.numerics.quadrature.target import FAR, Target, Term
from priorscope.priors.family import Family


@dataclass(frozen=True)
class Component:
    """A family, truncated and renormalised, and its weight in a mixture."""

    family: Family
    weight: Numbers = 1.0
    lower: Numbers = -math.inf
    upper: Numbers = math.inf

    def __str__(self) -> str:
        return self.family.describe(*self.truncation())

    @property
    def support(self) -> tuple[Numbers, Numbers]:
        low, high = self.family.support
        low = select(low > self.lower, low, self.lower)
        high = select(high < self.upper, high, self.upper)
        return low, high

    @property
    def is_whole(self) -> bool:
        """Whether it is a proper family, untruncated, so that its constant is known."""
        return self.family.proper and not _narrows(self.family, self.lower, self.upper)

    def within(self, limits: Interval) -> "Component":
        """What it means on a parameter with that range, before it is cut to it."""
        low = select(limits[0] > self.lower, limits[0], self.lower)
        high = select(limits[1] < self.upper, limits[1], self.upper)
        family = self.family.between(low, high)
        return self if family is self.family else replace(self, family=family)

    def truncation(self, digits: int = 12) -> list[str]:
        """Its finite ends, as a prior's text has them."""
        ends = {"lower": self.lower, "upper": self.upper}
        return [f"{name}={end:.{digits}g}" for name, end in ends.items() if abs(end) < np.inf]

    def widened_text(self, width: str) -> str | None:
        """Its text once it is `width` times as wide, if its family has a way."""
        if not (arguments := self.family.widened_arguments(width)):
            return None
        arguments += self.truncation(17)  # a rounded end could widen the support
        return f"{self.family.names[0]}({', '.join(arguments)})"

    def bare_terms(self, limits: Interval) -> tuple[Term, ...]:
        """Its kernel within the limits, with no weight or constant; empty if none of it is there."""
        whole = Target((Term(0.0, self.family, *self.support),))
        return tuple(map(_measured_from_its_bulk, whole.between(*limits).terms))

    def weighted_term(self, limits: Interval) -> Term:
        """The term that integrates to its weight. It is cut to `limits` only if it must be."""
        log_weight = math.log(self.weight)
        if self.is_whole:
            return Term(log_weight + float(self.family.log_constant), self.family, *self.support)
        for ends in (REAL, limits):  # flat, say, is proper only on a probability
            terms = self.bare_terms(ends)
            log_mass = log_integral(terms)
            if terms and (self.family.proper or log_mass < math.inf):
                return terms[0]._replace(log_weight=log_weight - log_mass)
        raise InputError(
            f"The mixture component {self} is improper, so its weight has no meaning. "
            "Use a wide proper prior in its place."
        )


def sole_family(parts: Sequence[Component]) -> Family | None:
    """The family, if the mixture is just one that is proper and untruncated."""
    return parts[0].family if len(parts) == 1 and parts[0].is_whole else None


def log_integral(terms: tuple[Term, ...]) -> float:
    """Of the terms' sum, by quadrature; infinite if it diverges."""
    try:
        return tabulate(Target(terms)).log_evidence if terms else -math.inf
    except Divergent:
        return math.inf


def array_terms(parts: Sequence[Component], limits: Interval) -> tuple[Term, ...]:
    """The normalised terms of a mixture whose parameters are arrays, cut to `limits`."""
    terms, kept = [], 0.0
    for part in parts:
        family, (low, high) = part.family, part.support
        weight = part.weight / _mass_between(family, low, high)
        low, high = np.maximum(low, limits[0]), np.minimum(high, limits[1])
        kept = kept + weight * _mass_between(family, low, high)
        terms.append(Term(family.log_constant + np.log(weight), family, low, high))
    return tuple(term.scaled(-np.log(kept)) for term in terms)


def _narrows(family: Family, low: Numbers, high: Numbers) -> bool:
    own_low, own_high = family.support
    return bool(anywhere(low > own_low) or anywhere(high < own_high))


def _mass_between(family: Family, low: Numbers, high: Numbers) -> Numbers:
    """The family's probability between two ends; NaN if it is too small to trust."""
    if not _narrows(family, low, high):
        return 1.0
    if not family.proper:
        raise InputError(f"This {family.names[0]} prior is improper, so it can't be cut here.")
    (below_low, above_low), (below_high, above_high) = _tails(family, low), _tails(family, high)
    mass = np.where(below_low > 0.5, above_low - above_high, below_high - below_low)
    return np.where((mass > 1e-12) | (low >= high), np.maximum(mass, 0), np.nan)


@lru_cache(maxsize=16)
def _table(family: Family) -> Distribution:
    """A sampler asks for the same one at every step."""
    return tabulate(Target(Component(family).bare_terms(REAL)))


@quiet
def _tails(family: Family, theta: Numbers) -> tuple[Numbers, Numbers]:
    """From a table of the family at location 0 and scale 1, if that is one fixed distribution."""
    location, scale, standard = 0.0, 1.0, {}
    if name := family.location_name:
        location, standard[name] = getattr(family, name), 0.0
    if name := family.scale_name:
        scale, standard[name] = getattr(family, name), 1.0
    unit = replace(family, **standard)
    if any(np.ndim(getattr(unit, name)) for name in unit.parameters()):
        return family.tails(np.clip(theta, *family.support))
    table, z = _table(unit), (theta - location) / scale
    return table.cdf(z), table.sf(z)


@quiet
def _measured_from_its_bulk(term: Term) -> Term:
    """Truncation far out in a tail leaves only huge log densities, whose differences would be lost."""
    cuts = [end for end in (term.lower, term.upper) if end not in term.kernel.support]
    if not cuts or term.kernel.opaque or not (term.log_value(Points.at(cuts)) < -FAR).all():
        return term
    try:
        return tabulate(Target((term,))).target.terms[0]
    except Divergent:
        return term
