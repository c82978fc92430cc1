"""`compare` for one-parameter models: how far apart two priors' posteriors are."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from types import MappingProxyType
from typing import Any

import numpy as np

from priorscope.analyses.conflict import conflict
from priorscope.analyses.result import Result, cut_notes, field, ratio_context, row_labels
from priorscope.analyses.shared.decided import Decided, decision_value
from priorscope.analyses.shared.verdict import verdict, yardstick
from priorscope.errors import InputError
from priorscope.language.decisions import Decision
from priorscope.models.difference import ARMS, Difference
from priorscope.models.scalar import OneNumberModel, ScalarModel
from priorscope.numerics.arrays import Array, Numbers, anywhere, everywhere, quiet, select
from priorscope.numerics.distribution import Distribution
from priorscope.numerics.pair import Pair, UpperBounds
from priorscope.priors.build import PriorLike
from priorscope.priors.scalar import ScalarPrior

ROLES = ("prior", "alternative")


class _Measured:
    """A field that comes with the distance."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, result: "Comparison | None", owner: type) -> Numbers:
        return self if result is None else result._measured[self._name]


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Decided, Result):
    """The distance between two posteriors. Pairs are in the order (prior, alternative).

    Attributes:
        distance: The Wasserstein-1 distance, in the parameter's units.
        error: A bound on the distance's numerical error.
        lower_bound: The difference of the posterior means.
        relative: The distance over `width`.
        width: The first posterior's sd, or half its 68% interval if its tails are heavy.
    """

    model: OneNumberModel
    priors: tuple[Any, Any]
    decision: Decision | None
    # With a decision: under each prior, its event's probability or log BF10.
    decision_values: tuple[Numbers, Numbers] | None
    thresholds: tuple[float, float]
    _pair: Pair

    verb = "compare"
    distance = _Measured()
    error = _Measured()
    lower_bound = _Measured()
    relative = _Measured()
    width = _Measured()
    reliable = _Measured()

    @cached_property
    @quiet
    def _measured(self) -> dict[str, Numbers]:
        (distance, error, lower), width = self._pair.distance(), self._pair.width()
        reliable = (error <= 1e-4 * distance + 1e-7 * width) & (distance < np.inf) & (width > 0)
        if not everywhere(reliable):
            distance, error, lower = (select(reliable, v, np.nan) for v in (distance, error, lower))
        distance = select(lower > distance, lower, distance)
        found = {
            "distance": distance,
            "error": error,
            "lower_bound": lower,
            "relative": distance / width,
        }
        return {
            name: field(value)
            for name, value in (found | {"width": width, "reliable": reliable}).items()
        }

    @cached_property
    def _notes(self) -> tuple[str, ...]:  # type: ignore[override]
        notes = [*self.model.notes, *cut_notes(*(prior for _, _, prior in self._arms))]
        if anywhere(withheld := np.logical_not(self.reliable)):
            notes.append(_withheld_note(self.model, withheld))
        if self.decision_values and np.isnan(self.decision_values).any():
            notes.append("The decision is withheld where its integral did not converge.")
        return tuple(notes)

    @property
    def _arms(self) -> list[tuple[str, ScalarModel, ScalarPrior]]:
        """Every prior on one parameter, with its role and its model."""
        arms = []
        for role, prior in zip(ROLES, self.priors, strict=True):
            if isinstance(self.model, Difference):
                arms += [
                    (f"{role}, {arm}", getattr(self.model, arm), getattr(prior, arm))
                    for arm in ARMS
                ]
            else:
                arms.append((role, self.model, prior))
        return arms

    @cached_property
    @quiet
    def mixture_weights(self) -> tuple[Mapping[str, Any], ...]:
        """For each mixture component: its weight `before` and `after`, and its conflict `p_value`."""
        rows = []
        for role, model, prior in self._arms:
            for part in model.parts(prior) if len(prior.components) > 1 else ():
                row = {
                    "of": role,
                    "component": str(part.prior),
                    "before": part.before,
                    "after": field(part.after),
                }
                p_value = np.nan
                with suppress(InputError):  # not every model says what other data could have arisen
                    p_value = p_value if model.shape else conflict(model, part.prior).p_value
                rows.append(row | {"p_value": p_value})
        return tuple(rows)

    @property
    def method(self) -> str:
        return self._pair.method

    @property
    def posteriors(self) -> tuple[Distribution, Distribution]:
        return self._pair.posteriors

    @cached_property
    def verdict(self) -> Any:
        return field(verdict(self.relative, self.thresholds))

    @property
    def upper_bounds(self) -> Mapping[str, Numbers]:
        """Theorem 1's bound, its variance form, and the paper's closed form; infinite if none."""
        return MappingProxyType(self._upper_bounds)

    @cached_property
    def upper_bound(self) -> Numbers:
        return field(np.minimum.reduce(list(self._upper_bounds.values())))

    @property
    def monotone(self) -> Numbers:
        """Whether the priors' ratio is monotone, so that the distance equals `lower_bound`."""
        return field(self._theorem.monotone)

    @cached_property
    @quiet
    def log_evidence_ratio(self) -> Numbers:
        """The log of the alternative's evidence over the prior's; NaN if one is improper."""
        proper = all(prior.proper for prior in self.priors)
        return field(
            select(self.reliable, self._pair.log_evidence_ratio() if proper else np.nan, np.nan)
        )

    @cached_property
    @quiet
    def _theorem(self) -> UpperBounds:
        return self._pair.upper_bounds()

    @cached_property
    @quiet
    def _upper_bounds(self) -> dict[str, Numbers]:
        # Where a bound is tight, rounding could leave it a hair below the distance.
        stein = np.maximum(self._theorem.stein, self.distance)
        return {
            "stein": field(stein),
            "variance": field(np.maximum(self._theorem.variance, stein)),
            "closed_form": field(
                np.maximum(self.model.closed_form_bound(*self.priors), self.distance)
            ),
        }

    @quiet
    def yardstick(self, row: int) -> str:
        return yardstick(np.ravel(self.width)[row], np.ravel(self.posteriors[0].std())[row])

    @quiet
    def summaries(self, rows: Array) -> list[Array]:
        """Under each prior, the (mean, low, high) of just these rows: a batch may have a million."""
        few, reliable = self.model.row(rows), np.ravel(self.reliable)[rows]
        posteriors = map(few.posterior, self.priors)
        return [np.where(reliable, [p.mean(), *p.interval(0.95)], np.nan) for p in posteriors]

    def _columns(self) -> Mapping[str, Any]:
        columns: dict[str, Any] = row_labels(self.model)
        columns |= self._fields(
            "distance", "error", "relative", "verdict", "reliable", "lower_bound", "upper_bound"
        )
        columns |= {f"upper_bounds_{name}": bound for name, bound in self._upper_bounds.items()}
        columns |= self._fields("monotone", "log_evidence_ratio", "method")
        for when, posterior in zip(("before", "after"), self.posteriors, strict=True):
            summary = (posterior.mean(), posterior.std(), *posterior.interval(0.95))
            for name, values in zip(("mean", "sd", "low", "high"), summary, strict=True):
                columns[f"{name}_{when}"] = select(self.reliable, values, np.nan)
        columns |= self._decision_columns()
        return columns | self.model.table_columns()

    def _context(self) -> Mapping[str, Any]:
        return {
            "model": repr(self.model),
            "parameter": self.model.parameter,
            "prior": _echo(self.priors[0]),
            "alternative": _echo(self.priors[1]),
            "thresholds": self.thresholds,
            "decision": self.decision,
            "mixture_weights": self.mixture_weights,
            **ratio_context(self.model, *self.priors),
        }


@quiet
def compare_scalar(
    model: OneNumberModel,
    prior: PriorLike,
    alternative: PriorLike,
    decision: Decision | None,
    null: Any,
    thresholds: tuple[float, float],
) -> Comparison:
    priors = model.resolve(prior), model.resolve(alternative)
    pair, values = model.pair(*priors), None
    if decision:
        before, after = map(partial(decision_value, model, decision, null), priors, pair.posteriors)
        values = field(before), field(after)
    result = Comparison(model, priors, decision, values, thresholds, pair)
    # Two-arm tests are often run for their probabilities alone, which cost far less.
    if not (isinstance(model, Difference) and decision):
        _ = result.distance
    return result


def _echo(prior: Any) -> dict[str, Any]:
    """A prior as it was understood."""
    return {
        "text": str(prior),
        "interval": prior.interval(0.95)
        if isinstance(prior, ScalarPrior) and prior.proper
        else None,
    }


def _withheld_note(model: OneNumberModel, withheld: Numbers) -> str:
    where = ""
    if model.batch.shape:
        where = (
            f" in {withheld.sum()} row(s), first {model.batch.name_row(int(withheld.argmax()))},"
        )
    return (
        f"The result is withheld{where} because its numerical error is too large: the densities "
        "are too noisy or too extreme for double precision. Centre and rescale the parameter, and "
        "compute any function of your own in logs."
    )
