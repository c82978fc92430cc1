"""Two independent arms, and the difference of their parameters."""

from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import Any, Self

import numpy as np

from priorscope.errors import InputError
from priorscope.language.arithmetic import evaluate, is_linear, names_in
from priorscope.language.decisions import Event, require_names
from priorscope.language.syntax import Node
from priorscope.models import events, means
from priorscope.models.base import PriorTuple
from priorscope.models.events import two_arm_names, two_arm_region
from priorscope.models.exact import OneNumberModel
from priorscope.models.inputs import Input, Kind, way_in
from priorscope.models.scalar import ScalarModel
from priorscope.notes import Note
from priorscope.numerics.arrays import Array, Numbers, select
from priorscope.numerics.pair import Distance, Pair, Rows, UpperBounds
from priorscope.numerics.two_arms import (
    DifferenceLaw,
    Region,
    difference_distance,
    exceedance,
    spectral_distance,
)
from priorscope.priors.scalar import ScalarPrior

ARMS = ("first", "second")
# Every pair of the arms' components is integrated.
MOST_COMPONENTS_AN_ARM = 20
_ARM = Input("The model of each arm, such as binomial. Its options apply too.", Kind.MODEL)
_GROUP = Input(
    "The column of --data that names the two arms; with --first and --second, that names the rows.",
    Kind.TEXT,
    alias="by",
)


class Difference(OneNumberModel, command="difference"):
    """Two independent arms. The parameter is `first`'s less `second`'s.

    Its prior is a pair, one for each arm, or a dict with the keys "first" and "second". Decisions
    may use `theta`, the difference, and also `first` and `second`. For two ratios they use `ratio`
    or `log_ratio`, of the first to the second.

    Parameters
    ----------
    first, second
        One-parameter models of the same kind of parameter.

    Examples
    --------
    >>> import priorscope as ps
    >>> trial = ps.Difference(ps.Binomial(14, 23), ps.Binomial(1, 6))
    >>> priors = ("beta(0.5, 1)", "beta(11, 32)")
    >>> ps.compare(trial, priors, {"second": "flat"}, "P(theta > 0) > 0.975").flips
    True
    """

    parameter = "difference"
    places = ARMS

    def __init__(self, first: ScalarModel, second: ScalarModel) -> None:
        if not (isinstance(first, ScalarModel) and isinstance(second, ScalarModel)):
            raise InputError("Difference takes two one-parameter models, such as Binomial.")
        if first.parameter != second.parameter:
            raise InputError(
                f"A {first.parameter} and a {second.parameter} have no meaningful difference."
            )
        arms = zip(ARMS, (first, second), strict=True)
        labels = first.batch.labels or second.batch.labels
        if second.batch.labels not in (None, labels):
            raise InputError("The arms' rows have different labels. Put them in one order.")
        super().__init__(
            labels,
            **{f"{arm}_{k}": v for arm, model in arms for k, v in model.batch.values.items()},
        )
        self.batch.on_dask = first.batch.on_dask or second.batch.on_dask
        self.first = first
        self.second = second
        self.is_log_ratio = first.is_log_ratio
        self.notes = tuple(dict.fromkeys(first.notes + second.notes))

    @classmethod
    @way_in(
        arms=_ARM,
        first=Input("The first arm's summaries, such as 'successes=14 n=24'.", Kind.OPTIONS),
        second=Input("The second arm's.", Kind.OPTIONS),
        group=_GROUP,
    )
    def _from_summaries(
        cls, arms: Callable[..., Any], first: Any, second: Any, group: str | None = None
    ) -> Self:
        by = {"by": group} if group else {}
        return cls(arms(**by | first), arms(**by | second))

    @classmethod
    @way_in(
        arms=_ARM,
        group=_GROUP,
    )
    def _from_groups(cls, arms: Callable[..., Any], group: str) -> Self:
        both = arms(by=group)
        if both.shape != (2,):
            raise InputError(f"A difference needs a --group with two values, unlike {group!r}.")
        note = Note("difference_order", first=both.batch.label(0), second=both.batch.label(1))
        return cls(both.row(0).with_notes(note), both.row(1))

    def __repr__(self) -> str:
        return f"Difference({self.first}, {self.second})"

    def row(self, index: int | Array) -> Self:
        places = (
            np.broadcast_to(np.arange(np.prod(arm.shape, dtype=int)).reshape(arm.shape), self.shape)
            for arm in self._arms
        )
        return type(self)(
            *(arm.row(p.flat[index]) for arm, p in zip(self._arms, places, strict=True))
        )

    @property
    def _arms(self) -> tuple[ScalarModel, ScalarModel]:
        return self.first, self.second

    @property
    def arms(self) -> Mapping[str, ScalarModel]:
        return dict(zip(ARMS, self._arms, strict=True))

    def resolve_at(self, place: str, prior: Any) -> ScalarPrior:
        resolved = super().resolve_at(place, prior)
        if (count := len(resolved.components)) > MOST_COMPONENTS_AN_ARM:
            raise InputError(
                f"An arm's mixture has {count} components; the limit is {MOST_COMPONENTS_AN_ARM} in a Difference."
            )
        return resolved

    def posterior(self, prior: PriorTuple) -> DifferenceLaw:
        parts = [arm.parts(own) for arm, own in zip(self._arms, prior, strict=True)]
        if self.shape and not all(
            arm.exact_posterior(part.prior)
            for arm, own in zip(self._arms, parts, strict=True)
            for part in own
        ):
            raise InputError(
                "A batch of differences needs conjugate priors or mixtures of them. Loop over its rows."
            )
        first, second = ([(part.after, part.posterior) for part in own] for own in parts)
        return DifferenceLaw(first, second)

    def pair(self, first: PriorTuple, second: PriorTuple) -> Pair:
        return _DifferencePair(self, first, second)

    def _on_one_arm(self, event: Event, posterior: Any) -> tuple[Any, Any, Any] | None:
        """If the event is about one arm alone: that arm, its prior, and the event's intervals."""
        require_names(event.names, two_arm_names(0, 0, self.is_log_ratio))
        if len(event.names) > 1 or not (arm := self.arms.get(name := event.names[0])):
            return None
        region = events.intervals(event, ((name, np.positive),), arm.support)
        return arm, posterior.priors[name], region

    def _region(self, event: Event) -> tuple[Region, bool]:
        return two_arm_region(event, (self.first.support, self.second.support), self.is_log_ratio)

    def probability(self, event: Event, posterior: Any) -> Numbers:
        if alone := self._on_one_arm(event, posterior):
            arm, prior, region = alone
            return events.probability(arm.posterior(prior), region) + np.zeros(self.shape)[()]
        (first, second), total, error = posterior.distribution.arms, 1.0, 0.0
        region, fail_apart = self._region(event)
        if fail_apart:  # so their chances of failing add up, and each has a quicker rule
            for boundary, above in region.sides:
                value, doubt = exceedance(first, second, boundary, self.batch.on_dask)
                total, error = total - (1 - value if above else value), error + doubt
        else:
            total, error = exceedance(first, second, region, self.batch.on_dask)
        return select(error < 1e-5, np.clip(total, 0, 1), np.nan)

    def expectation(self, formula: Node, posterior: Any) -> Numbers:
        named, names = partial(two_arm_names, of_ratios=self.is_log_ratio), names_in(formula)
        require_names(names, named(0, 0))
        arms = posterior.distribution.arms
        if is_linear(formula) and "ratio" not in names:
            centres = (sum(weight * part.mean() for weight, part in arm) for arm in arms)
            return evaluate(formula, named(*centres)) + np.zeros(self.shape)[()]
        if self.shape:
            return self.expectation_by_row(formula, posterior.prior)
        own = [((name, np.positive),) for name in ARMS]
        return means.mean_of(formula, list(zip(own, arms, strict=True)), named)

    def clearances(self, event: Event, posterior: Any) -> dict[Hashable, float]:
        return {
            (i, key): widths
            for i, comparison in enumerate(event.singly)
            if comparison.names
            for key, widths in self._clearances(comparison, posterior).items()
        }

    def _clearances(self, event: Event, posterior: Any) -> dict[Hashable, float]:
        if alone := self._on_one_arm(event, posterior):
            arm, prior, region = alone
            return arm.clearances_from(region, prior, arm.posterior(prior))
        first, second = (
            np.array([events.place_and_width(part) for _, part in arm]).T
            for arm in posterior.distribution.arms
        )
        ((boundary, _),) = self._region(event)[0].sides
        edge, moved = boundary.first_at(np.array([second[0], second[0] + second[1] / 100]))
        widths = (first[0, :, None] - edge) / np.hypot(first[1, :, None], 100 * (moved - edge))
        return {(widths.shape, pair): value for pair, value in np.ndenumerate(widths)}


class _DifferencePair(Pair):
    method = "quadrature"

    def __init__(self, model: Difference, first: PriorTuple, second: PriorTuple) -> None:
        self._model, self._priors = model, (first, second)
        self._posteriors = model.posterior(first), model.posterior(second)
        # This also checks that the means exist.
        self._arms = [
            arm.pair(*priors) for arm, *priors in zip(self._model._arms, *self._priors, strict=True)
        ]

    @property
    def posteriors(self) -> tuple[DifferenceLaw, DifferenceLaw]:
        return self._posteriors

    def distance(self) -> Distance:
        arms = [pair.distance() for pair in self._arms]
        shift = abs(self._posteriors[1].mean() - self._posteriors[0].mean())
        # Moving each arm separately is one way to move the difference, so often these two meet.
        most, error = arms[0].value + arms[1].value + 0 * shift, arms[0].error + arms[1].error
        found = np.reshape([shift, np.abs(most - shift) + error + 1e-15 * shift], (2, -1))
        on_dask = self._model.batch.on_dask
        if (apart := np.flatnonzero(found[1] > 1e-8 * found[0])).size:
            found[:, apart] = spectral_distance(*self._posteriors, apart, on_dask)
        if (rough := apart[~(found[1, apart] < 5e-5 * found[0, apart])]).size:
            rows = Rows(lambda i: self._integrated(int(rough[i])), [rough], on_dask)
            found[:, rough] = rows.collect(lambda distance: distance[:2])
        value, error = found.reshape(2, *self._model.shape)
        return Distance(np.minimum(value, most), error, shift)

    def _integrated(self, row: int) -> Distance:
        one = self._model.row(row)
        return difference_distance(*(one.posterior(prior) for prior in self._priors))

    def upper_bounds(self) -> UpperBounds:
        first, second = (pair.upper_bounds() for pair in self._arms)
        stein = first.stein + second.stein + np.zeros(self._model.shape)[()]
        return UpperBounds(
            stein,
            first.variance + second.variance + 0 * stein,
            np.zeros(self._model.shape, dtype=bool)[()],
        )

    def log_evidence_ratio(self) -> Numbers:
        return self._arms[0].log_evidence_ratio() + self._arms[1].log_evidence_ratio()
