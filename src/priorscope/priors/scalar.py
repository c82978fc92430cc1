"""A prior on one number: a weighted sum of families, each perhaps truncated."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from priorscope.errors import InputError
from priorscope.numerics.arrays import Array, Numbers, quiet, select
from priorscope.numerics.distribution import Distribution
from priorscope.numerics.kernel import REAL, UNIT, Interval, Kernel, Points
from priorscope.numerics.quadrature.mesh import Divergent
from priorscope.numerics.quadrature.tabulated import Tabulated, tabulate
from priorscope.numerics.quadrature.target import FAR, Target, Term
from priorscope.priors.families import Beta
from priorscope.priors.family import Family
from priorscope.priors.prior import NOTHING, WIDTH, Given, Prior
from priorscope.priors.special import Reference


@dataclass(frozen=True)
class Component:
    """A family, truncated and renormalised, and its weight in a mixture."""

    family: Family
    weight: Numbers = 1.0
    lower: Numbers = -math.inf
    upper: Numbers = math.inf

    @property
    def support(self) -> tuple[Numbers, Numbers]:
        low, high = self.family.support
        return select(low > self.lower, low, self.lower), select(
            high < self.upper, high, self.upper
        )

    @property
    def is_whole(self) -> bool:
        """Whether it is a proper family, untruncated, so that its constant is known."""
        return self.family.proper and self.support == self.family.support

    def truncation(self, digits: int = 12) -> list[str]:
        """Its finite ends, as a prior's text has them."""
        ends = {"lower": self.lower, "upper": self.upper}
        return [f"{name}={end:.{digits}g}" for name, end in ends.items() if abs(end) < np.inf]

    def widened_text(self) -> str | None:
        if not (arguments := self.family.widened_arguments(WIDTH)):
            return None
        arguments += self.truncation(17)  # a rounded end could widen the support
        return f"{self.family.names[0]}({', '.join(arguments)})"

    def __str__(self) -> str:
        return self.family.describe(*self.truncation())


@dataclass(frozen=True, repr=False)
class ScalarPrior(Prior):
    """What `priorscope.prior` returns. If proper, it has a SciPy distribution's methods."""

    components: tuple[Component, ...]
    # The parameter's range. The mixture as a whole is cut to it and renormalised.
    limits: Interval = REAL
    alias: str = ""

    def __repr__(self) -> str:
        parts = self.components
        text = " + ".join(f"{c.weight:.12g}*{c}" for c in parts) if parts[1:] else str(parts[0])
        return f"{self.alias} = {text}" if self.alias else text

    @property
    def scalar(self) -> "ScalarPrior":
        return self

    def components_at(
        self, given: Given = NOTHING, hypers: Sequence[Numbers] = ()
    ) -> tuple[Component, ...]:
        return self.components

    def _widened_text(self) -> str | None:
        texts = [component.widened_text() for component in self.components]
        if not (self.proper and all(texts)):
            return None
        if len(texts) == 1:
            return texts[0]
        weights = [component.weight for component in self.components]
        return " + ".join(f"{w:.15g}*{text}" for w, text in zip(weights, texts, strict=True))

    def _heavier_tailed(self) -> Prior | None:
        only, *others = self.components
        if others or not (wide := self.rescaled(4)):
            return None
        if robust := only.family.heavier_tailed():
            return ScalarPrior((replace(only, family=robust),))
        if not only.family.widening:
            return None
        vague = Component(Beta(1.0, 1.0)) if self.support() == UNIT else wide.components_at()[0]
        return ScalarPrior((replace(only, weight=0.8), replace(vague, weight=0.2)))

    def cut(self, limits: Interval) -> "ScalarPrior":
        return self.for_parameter(limits, {})

    def for_parameter(self, limits: Interval, references: Mapping[str, Family]) -> "ScalarPrior":
        """This prior on a parameter with that range and those meanings for reference priors."""
        components, alias = [], self.alias
        for component in self.components:
            if isinstance(component.family, Reference):
                name = component.family.names[0]
                if name not in references:
                    raise InputError(
                        f"The {name} prior is not defined for this model. "
                        f"Use {' or '.join(['flat', *references])}, or write out its density."
                    )
                component = replace(component, family=references[name])
                alias = name if len(self.components) == 1 else ""
            components.append(component)
        resolved = ScalarPrior(tuple(components), limits, alias)
        resolved = self if resolved == self else resolved  # which keeps what it has worked out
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

    @cached_property
    def parts(self) -> tuple[tuple[float, "ScalarPrior"], ...]:
        """Each component as a prior of its own, with its weight once the mixture is cut."""
        if len(self.components) == 1:
            return ((1.0, self),)
        alone = [ScalarPrior((replace(c, weight=1.0),), self.limits) for c in self.components]
        weights = np.array([c.weight for c in self.components])
        if self.is_cut:
            cut = (Target((term,)).between(*self.limits) for term in self._uncut_terms)
            weights = special.softmax(
                [tabulate(t).log_evidence if t.terms else -np.inf for t in cut]
            )
        return tuple((float(w), p) for w, p in zip(weights, alone, strict=True) if w > 0)

    def conjugate(self, law: type[Distribution]) -> tuple[float, float] | None:
        only, *others = self.components
        if others or only.lower > self.limits[0] or only.upper < self.limits[1]:
            return None
        return only.family.conjugate(law)

    def target(self, likelihood: Kernel | None = None) -> Target:
        """The likelihood times this prior, which still has to be divided by exp(`log_mass`)."""
        return Target(self.terms, likelihood=likelihood)

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        only, *others = self.components
        if others:
            terms = (t._replace(log_weight=t.log_weight - self._top) for t in self._uncut_terms)
            return Target(tuple(terms)).between(*self.limits).terms
        whole = Target((Term(0.0, only.family, *only.support),))
        return tuple(map(_measured_from_its_bulk, whole.between(*self.limits).terms))

    @cached_property
    def _top(self) -> float:
        return max(term.log_weight for term in self._uncut_terms)

    @cached_property
    @quiet
    def _uncut_terms(self) -> tuple[Term, ...]:
        """A mixture's components, each normalised and weighted."""
        terms = []
        for component in self.components:
            if component.is_whole:
                log_weight = math.log(component.weight) + float(component.family.log_constant)
                terms.append(Term(log_weight, component.family, *component.support))
                continue
            alone = ScalarPrior((replace(component, weight=1.0),))
            if not alone.proper:
                alone = replace(alone, limits=self.limits)  # flat, say, on a probability
            if not alone.proper:
                raise InputError(
                    f"The mixture component {component} is improper, so its weight has no meaning. "
                    "Use a wide proper prior in its place."
                )
            terms += [
                t._replace(log_weight=math.log(component.weight) - alone.log_mass)
                for t in alone.terms
            ]
        return tuple(terms)

    @cached_property
    @quiet
    def log_mass(self) -> float:
        """The log integral of `terms`; infinite for an improper prior."""
        only, *others = self.components
        if not self.is_cut and others and all(c.family.proper for c in self.components):
            return -self._top
        if only.is_whole and not (self.is_cut or others):
            return -float(only.family.log_constant)
        try:
            return tabulate(self.target()).log_evidence
        except Divergent:
            return math.inf

    @property
    def proper(self) -> bool:
        return all(c.family.proper for c in self.components) or self.log_mass < math.inf

    @quiet
    def log_density(
        self, theta: Array, given: Given = NOTHING, hypers: Sequence[Array] = ()
    ) -> Array:
        """The normalised log density; for an improper prior, up to a constant."""
        logs = self.target().log_prior(Points.at(theta))
        return logs - self.log_mass if self.proper else logs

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
