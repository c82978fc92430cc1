"""Posteriors that are distributions, found in closed form or by quadrature.

A model is about one number, like `Binomial` and `Difference`, or gives a marginal for each of
several quantities.
"""

import copy
from abc import abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from priorscope.errors import InputError, suggest
from priorscope.language.arithmetic import evaluate, is_linear, names_in
from priorscope.language.decisions import Event
from priorscope.language.syntax import Node
from priorscope.models import events, means
from priorscope.models.base import Distances, Measured, Posterior, Shift, Summary
from priorscope.models.batch import SummaryModel
from priorscope.models.calls import VarNames, chosen_among
from priorscope.notes import Note
from priorscope.numerics.arrays import Array, Numbers, anywhere, everywhere, select
from priorscope.numerics.distribution import Distribution
from priorscope.numerics.kernel import Interval, Landmark
from priorscope.numerics.pair import Distance, Pair, UpperBounds
from priorscope.numerics.two_arms import area_between
from priorscope.priors.build import scalar_prior
from priorscope.priors.scalar import ScalarPrior


class OneNumberModel(SummaryModel):
    """Its methods take a resolved prior, or a tuple of them if it has several places."""

    has_posterior = True

    def under(self, prior: Any, start: Posterior | None = None, seed: int = 0) -> Posterior:
        priors = self.by_place(prior, start)
        return _OneNumber(self, {place: self.resolve_at(place, priors[place]) for place in priors})

    def resolve_at(self, place: str, prior: Any) -> ScalarPrior:
        return self.arms[place].resolve(prior)

    @abstractmethod
    def posterior(self, prior: Any) -> Distribution: ...

    @abstractmethod
    def pair(self, first: Any, second: Any) -> Pair:
        """The posteriors under two priors. Both must be proper and have means."""

    @abstractmethod
    def probability(self, event: Event, posterior: Any) -> Numbers:
        """Given this model's `Posterior`, whose `distribution` may be at hand."""

    @abstractmethod
    def expectation(self, formula: Node, posterior: Any) -> Numbers:
        """As `probability`. NaN if the formula has no mean."""

    def expectation_by_row(self, formula: Node, prior: Any) -> Array:
        rows = (self.row(i).under(prior) for i in range(np.prod(self.shape, dtype=int)))
        return np.reshape([row.expectation(formula).value for row in rows], self.shape)

    @abstractmethod
    def clearances(self, event: Event, posterior: Any) -> dict[Hashable, float]: ...

    def closed_form_bound(self, first: Any, second: Any) -> Numbers:
        """Ghaderinezhad and Ley's own upper bound, for the pairs that they work out."""
        return np.inf


class MarginalModel(SummaryModel):
    """A model with several parameters, each with a prior of its own. Results are by quantity.

    A subclass sets `supports` and defines `marginals`.
    """

    has_posterior = by_quantity = True
    # By place, the parameter's range.
    supports: ClassVar[Mapping[str, Interval]]
    var_names: Any = None
    _original: Any = None

    def __init_subclass__(cls, **options: Any) -> None:
        cls.places = tuple(cls.supports)
        super().__init_subclass__(**options)

    @abstractmethod
    def marginals(self, priors: Mapping[str, ScalarPrior]) -> Mapping[str, Distribution]:
        """The posterior of each quantity."""

    def showing(self, var_names: VarNames) -> Self:
        shown = copy.copy(self)
        vars(shown).update(var_names=var_names, _original=self.original)
        return shown

    @property
    def original(self) -> Self:
        return self._original or self

    def log_evidence(self, priors: Mapping[str, ScalarPrior]) -> Measured:
        """Under proper priors, up to a constant that they don't affect."""
        return Measured(np.nan, np.nan)

    def under(self, prior: Any, start: Posterior | None = None, seed: int = 0) -> Posterior:
        if self.shape:
            raise InputError(f"{type(self).__name__} takes one analysis, not a batch.")
        priors = {
            place: scalar_prior(given).for_parameter(self.supports[place], {})
            for place, given in self.by_place(prior, start).items()
        }
        return _Marginals(self, priors)


class _OneNumber(Posterior):
    model: OneNumberModel

    @cached_property
    def distribution(self) -> Distribution:
        return self.model.posterior(self.prior)

    def known_to_be(self, distribution: Distribution) -> "_OneNumber":
        known = _OneNumber(self.model, self.priors)
        known.distribution = distribution
        return known

    def probability(self, event: Event) -> Measured:
        return Measured(self.model.probability(event, self), 0.0)

    def expectation(self, formula: Node) -> Measured:
        mean = self.model.expectation(formula, self)
        return Measured(select(abs(mean) < np.inf, mean, np.nan), 0.0)

    def shift_to(self, other: Any, quantity: str | None = None) -> Shift:
        return _PairShift(self, other)

    def likelihood_peaks(self) -> list[tuple[Sequence[Landmark], ScalarPrior]]:
        return [(arm.peaks, self.priors[place]) for place, arm in self.model.arms.items()]

    def clearances(self, event: Event) -> Mapping[Hashable, float]:
        return self.model.clearances(event, self)


class _PairShift(Shift):
    def __init__(self, before: _OneNumber, after: _OneNumber) -> None:
        super().__init__(before, after)
        self._model = before.model
        self._pair = before.model.pair(before.prior, after.prior)
        self.method, self.is_costly = self._pair.method, len(before.priors) > 1

    @property
    def ends(self) -> tuple[Posterior, Posterior]:
        first, second = self._pair.posteriors
        return self.before.known_to_be(first), self.after.known_to_be(second)

    @cached_property
    def _distances(self) -> Distances:
        return _if_accurate(self._pair.distance(), self._pair.width())

    def distances(self) -> Distances:
        return self._distances

    def summary(self, end: int, rows: Array | None = None) -> Summary:
        if rows is None or not self._model.shape:
            return _summary(self._pair.posteriors[end]).where(self._distances.reliable)
        # A batch may have a million rows.
        few = self._model.row(rows).posterior((self.before, self.after)[end].prior)
        return _summary(few).where(np.ravel(self._distances.reliable)[rows])

    def log_evidence_ratio(self) -> Measured:
        ratio = (
            self._pair.log_evidence_ratio() if self.before.proper and self.after.proper else np.nan
        )
        return Measured(select(self._distances.reliable, ratio, np.nan), np.nan)

    @cached_property
    def _theorem(self) -> UpperBounds:
        return self._pair.upper_bounds()

    def upper_bounds(self) -> Mapping[str, Numbers]:
        return {
            "stein": self._theorem.stein,
            "variance": np.maximum(self._theorem.variance, self._theorem.stein),
            "closed_form": self._model.closed_form_bound(self.before.prior, self.after.prior),
        }

    def is_monotone(self) -> Numbers:
        return self._theorem.monotone

    def distributions(self) -> tuple[Distribution, Distribution]:
        return self._pair.posteriors

    def notes(self) -> list[Note]:
        if not anywhere(withheld := np.logical_not(self._distances.reliable)):
            return []
        first = self._model.batch.name_row(int(withheld.argmax())) if self._model.shape else ""
        return [Note("distance_inaccurate", rows=int(withheld.sum()), first=first)]

    def details(self) -> Mapping[str, Numbers]:
        return self._model.table_columns()


class _Marginals(Posterior):
    model: MarginalModel

    @cached_property
    def marginals(self) -> Mapping[str, Distribution]:
        return self.model.marginals(self.priors)

    @property
    def first_quantity(self) -> str:  # type: ignore[override]
        return self._shown[0]

    @cached_property
    def _shown(self) -> list[str]:
        names, asked = list(self.marginals), self.model.var_names
        return names if asked is None else [names[i] for i in chosen_among(asked, names)]

    def marginal(self, quantity: str) -> Distribution:
        if quantity not in self.marginals:
            hint = suggest(quantity, self.marginals)
            raise InputError(f"{type(self.model).__name__} has no quantity {quantity!r}. {hint}")
        return self.marginals[quantity]

    def _region(self, event: Event) -> tuple[Distribution, tuple[Interval, ...]]:
        marginal, *others = map(self.marginal, event.names)
        if others:
            raise InputError(f"For {type(self.model).__name__}, an event names one quantity.")
        names = ((event.names[0], np.positive),)
        return marginal, events.intervals(event, names, marginal.support())

    def probability(self, event: Event) -> Measured:
        return Measured(events.probability(*self._region(event)), 0.0)

    def expectation(self, formula: Node) -> Measured:
        marginals = {name: self.marginal(name) for name in names_in(formula)}
        if is_linear(formula):
            return Measured(evaluate(formula, {k: v.mean() for k, v in marginals.items()}), 0.0)
        (name, marginal), *others = marginals.items()
        if others:
            model = type(self.model).__name__
            raise InputError(
                f"For {model}, E() takes a weighted sum, or a formula in one quantity."
            )
        return Measured(means.mean_of(formula, [(((name, np.positive),), [(1.0, marginal)])]), 0.0)

    def clearances(self, event: Event) -> Mapping[Hashable, float]:
        found: dict[Hashable, float] = {}
        for comparison in (each for each in event.singly if each.names):
            marginal, region = self._region(comparison)
            found |= events.clearances({comparison.names: marginal}, region, marginal.support())
        return found

    @property
    def shown(self) -> Sequence[str]:
        return () if self.model.var_names is None else self._shown

    def shift_to(self, other: Any, quantity: str | None = None) -> Shift:
        return _MarginalShift(self, other, [quantity] if quantity else self._shown)


class _MarginalShift(Shift):
    method = "quadrature"

    def __init__(self, before: _Marginals, after: _Marginals, quantities: list[str]) -> None:
        super().__init__(before, after)
        self.quantities = quantities
        self._marginals = [[end.marginal(name) for name in quantities] for end in (before, after)]

    @cached_property
    def _distances(self) -> Distances:
        areas = np.transpose([*map(area_between, *self._marginals)])
        widths = np.array([marginal.typical_width() for marginal in self._marginals[0]])
        return _if_accurate(Distance(*areas), widths)

    def distances(self) -> Distances:
        return self._distances

    def summary(self, end: int, rows: Array | None = None) -> Summary:
        table = np.transpose([*map(_summary, self._marginals[end])])
        return Summary(*table[:, slice(None) if rows is None else rows])

    def marginals(self, quantity: str) -> tuple[Distribution, Distribution]:
        return self.before.marginal(quantity), self.after.marginal(quantity)

    def log_evidence_ratio(self) -> Measured:
        if not (self.before.proper and self.after.proper):
            return Measured(np.nan, np.nan)
        before, after = (end.model.log_evidence(end.priors) for end in (self.before, self.after))
        return Measured(after.value - before.value, after.error + before.error)

    def notes(self) -> list[Note]:
        withheld = np.array(self.quantities)[~self._distances.reliable]
        if not withheld.size:
            return []
        return [Note("distance_inaccurate", rows=withheld.size, first=str(withheld[0]))]


def _summary(distribution: Distribution) -> Summary:
    return Summary(distribution.mean(), distribution.std(), *distribution.interval(0.95))


def _if_accurate(found: Distance, width: Numbers) -> Distances:
    distance, error, lower = found
    reliable = (error <= 1e-4 * distance + 1e-7 * width) & (distance < np.inf) & (width > 0)
    if not everywhere(reliable):
        distance, error, lower = (select(reliable, value, np.nan) for value in found)
    return Distances(select(lower > distance, lower, distance), error, lower, width, reliable)
