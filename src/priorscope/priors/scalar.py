"""A prior on one number: a weighted sum of families, each perhaps truncated.

Its density is the sum of its `terms`, divided by exp(`log_mass`). The two are kept apart because a
posterior needs only the first, and the second may take an integral or be infinite.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from priorscope.errors import InputError
from priorscope.numerics.arrays import Array, Numbers, quiet
from priorscope.numerics.distribution import Distribution
from priorscope.numerics.kernel import REAL, UNIT, Interval, Kernel, Points
from priorscope.numerics.quadrature.tabulated import Tabulated, tabulate
from priorscope.numerics.quadrature.target import Target, Term
from priorscope.priors.families import Beta
from priorscope.priors.family import Family
from priorscope.priors.mixture import Component, log_integral
from priorscope.priors.prior import NOTHING, WIDTH, Given, Prior
from priorscope.priors.scaling import have_scales, is_positive, scaled_component


@dataclass(frozen=True, repr=False)
class ScalarPrior(Prior):
    """One fixed distribution of one number. If proper, it has a SciPy distribution's methods."""

    components: tuple[Component, ...]
    # The parameter's range. The mixture as a whole is cut to it and renormalised.
    limits: Interval = REAL
    # The name that the user wrote, such as "jeffreys".
    alias: str = ""

    def __repr__(self) -> str:
        text = self._as_sum([str(component) for component in self.components], digits=12)
        return f"{self.alias} = {text}" if self.alias else text

    def _as_sum(self, texts: Sequence[str], digits: int) -> str:
        if not self.is_mixture:
            return texts[0]
        pairs = zip(self.components, texts, strict=True)
        return " + ".join(f"{component.weight:.{digits}g}*{text}" for component, text in pairs)

    @property
    def scalar(self) -> "ScalarPrior":
        return self

    @property
    def is_mixture(self) -> bool:
        return len(self.components) > 1

    def components_at(
        self, given: Given = NOTHING, hypers: Sequence[Numbers] = ()
    ) -> tuple[Component, ...]:
        return self.components

    # On a model's parameter

    def cut(self, limits: Interval) -> "ScalarPrior":
        return self.for_parameter(limits, {})

    def for_parameter(self, limits: Interval, references: Mapping[str, Family]) -> "ScalarPrior":
        """This prior on a parameter with that range and those meanings for reference priors."""
        components, alias = [], self.alias
        for component in self.components:
            family = component.family.resolved(references)
            if family is not component.family:
                alias = "" if self.is_mixture else component.family.names[0]
                component = replace(component, family=family)
            components.append(component.within(limits))
        resolved = ScalarPrior(tuple(components), limits, alias)
        if resolved == self:
            resolved = self  # which keeps what it has worked out
        if not resolved.terms:
            raise InputError(
                f"The prior {self} has no mass in the parameter's range, "
                f"{limits[0]:g} to {limits[1]:g}."
            )
        return resolved

    @cached_property
    def is_cut(self) -> bool:
        """Whether the parameter's range takes anything away."""
        low, high = self.limits
        return any(c.support[0] < low or c.support[1] > high for c in self.components)

    def conjugate(self, law: type[Distribution]) -> tuple[float, float] | None:
        """Its two parameters as a member of that law's family, if it is one."""
        only, *others = self.components
        if others or only.lower > self.limits[0] or only.upper < self.limits[1]:
            return None
        return only.family.conjugate(law)

    # The density

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        """One for each component that has mass within the limits."""
        if not self.is_mixture:
            return self.components[0].bare_terms(self.limits)
        scaled = tuple(term.scaled(-self._largest_log_weight) for term in self._weighted_terms)
        return Target(scaled).between(*self.limits).terms

    @cached_property
    @quiet
    def _weighted_terms(self) -> tuple[Term, ...]:
        """A mixture's terms before it is cut. Each integrates to its component's weight."""
        return tuple(component.weighted_term(self.limits) for component in self.components)

    @cached_property
    def _largest_log_weight(self) -> float:
        """`terms` leaves this out, since the quadrature wants logs near 0."""
        return max(term.log_weight for term in self._weighted_terms)

    @cached_property
    @quiet
    def log_mass(self) -> float:
        """The log integral of `terms`; infinite for an improper prior."""
        if not self.is_cut:
            if self.is_mixture and self._has_proper_families:
                return -self._largest_log_weight
            if not self.is_mixture and self.components[0].is_whole:
                return -float(self.components[0].family.log_constant)
        return log_integral(self.terms)

    @property
    def _has_proper_families(self) -> bool:
        return all(component.family.proper for component in self.components)

    @property
    def proper(self) -> bool:
        return self._has_proper_families or self.log_mass < math.inf

    def terms_at(self, given: Given = NOTHING, hypers: Sequence[Numbers] = ()) -> tuple[Term, ...]:
        return tuple(term.scaled(-self.log_mass) for term in self.terms)

    def target(self, likelihood: Kernel | None = None) -> Target:
        """The likelihood times this prior, which still has to be divided by exp(`log_mass`)."""
        return Target(self.terms, likelihood=likelihood)

    @quiet
    def log_density(
        self, theta: Array, given: Given = NOTHING, hypers: Sequence[Array] = ()
    ) -> Array:
        logs = self.target().log_prior(Points.at(theta))
        return logs - self.log_mass if self.proper else logs

    @cached_property
    def parts(self) -> tuple[tuple[float, "ScalarPrior"], ...]:
        """Each component as a prior of its own, with its weight once the mixture is cut."""
        if not self.is_mixture:
            return ((1.0, self),)
        weights = np.array([component.weight for component in self.components])
        if self.is_cut:
            kept = (Target((term,)).between(*self.limits).terms for term in self._weighted_terms)
            weights = special.softmax([log_integral(terms) for terms in kept])
        return tuple(
            (float(weight), ScalarPrior((replace(component, weight=1.0),), self.limits))
            for weight, component in zip(weights, self.components, strict=True)
            if weight > 0
        )

    # Its neighbours

    def scaled(self, factor: float, given: Given = NOTHING) -> Prior | None:
        if not have_scales(self.components):
            return None
        positive = is_positive(self.components, *self.support())
        parts = tuple(scaled_component(part, factor, positive) for part in self.components)
        return ScalarPrior(parts).cut(self.limits)

    def _widened_text(self) -> str | None:
        texts = [component.widened_text(WIDTH) or "" for component in self.components]
        return self._as_sum(texts, digits=15) if self.proper and all(texts) else None

    def _heavier_tailed(self) -> Prior | None:
        """The family's robust stand-in, or else a mixture with a vague part."""
        if self.is_mixture or not (wide := self.rescaled(4)):
            return None
        only = self.components[0]
        if robust := only.family.heavier_tailed():
            return ScalarPrior((replace(only, family=robust),))
        if not only.family.widening:
            return None
        vague = Component(Beta(1.0, 1.0)) if self.support() == UNIT else wide.components_at()[0]
        return ScalarPrior((replace(only, weight=0.8), replace(vague, weight=0.2)))

    # As a distribution, from a table of the density

    @cached_property
    def _table(self) -> Tabulated:
        self._require_proper()
        return tabulate(self.target())

    def _require_proper(self) -> None:
        if not self.proper:
            raise InputError(f"The prior {self} is improper, so it is not a distribution.")

    def support(self) -> Interval:
        return min(term.lower for term in self.terms), max(term.upper for term in self.terms)

    @cached_property
    def centre(self) -> tuple[float, float]:
        """The median, and half the central 68% interval."""
        low, middle, high = self.ppf([0.16, 0.5, 0.84])
        return float(middle), float(high - low) / 2

    @cached_property
    def quantile_marks(self) -> Array:
        """The ends of the support, and quantiles spread between them."""
        return self.ppf(np.concatenate([[0], np.linspace(0.001, 0.999, 25), [1]]))

    @property
    def nodes(self) -> Array:
        """Points that follow every feature of the density."""
        return self._table.mesh.points.value.ravel()

    def expect(self, function: Callable[[Array], Array]) -> float:
        return self._table.expect(function)

    def mean(self) -> float:
        return self._table.mean()

    def std(self) -> float:
        return self._table.std()

    def typical_width(self) -> float:
        return self._table.typical_width()

    def _logpdf(self, theta: Array) -> Array:
        self._require_proper()
        return np.fmax(self.log_density(theta), -np.inf)

    def _tail(self, theta: Array, lower: Numbers) -> Array:
        return self._table._tail(theta, lower)

    def _quantile(self, p: Array) -> Array:
        return self._table._quantile(p)
