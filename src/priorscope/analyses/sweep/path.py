"""The path of a sweep: a prior with names in it, and the model's posterior at each setting."""

import copy
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any, Self

import numpy as np

from priorscope.errors import InputError
from priorscope.language.decisions import Condition, Decision
from priorscope.models.base import Measured, Model, Posterior
from priorscope.models.calls import VarNames
from priorscope.notes import Note
from priorscope.numerics.arrays import Array
from priorscope.priors.build import any_prior

Setting = Mapping[str, float]
# Many settings, as one array a name.
Settings = Mapping[str, Array]
_MOST_KEPT_NUMBERS = 2**23


def rows_of(settings: Settings) -> list[Setting]:
    return [dict(zip(settings, row, strict=True)) for row in zip(*settings.values(), strict=True)]


class Template:
    """A prior, a tuple of them or a dict of them, with names that a sweep fills in."""

    def __init__(self, prior: Any) -> None:
        self._keys = list(prior) if isinstance(prior, Mapping) else []
        self.is_single = not isinstance(prior, Mapping | tuple | list)
        given = prior.values() if self._keys else prior
        self.parts = [any_prior(part) for part in ([prior] if self.is_single else given)]
        self.names = {name for part in self.parts for name in part.names}

    def __repr__(self) -> str:
        labels = [f"{key} ~ " for key in self._keys] or [""] * len(self.parts)
        return " and ".join(
            f"{label}{part}" for label, part in zip(labels, self.parts, strict=True)
        )

    def at(self, setting: Setting) -> Any:
        try:
            parts = [part.bind(setting) for part in self.parts]
        except InputError as error:
            where = " and ".join(f"{name} = {value:g}" for name, value in setting.items())
            raise InputError(
                f"The sweep leaves the prior's valid values at {where}. {error}"
            ) from None
        if self._keys:
            return dict(zip(self._keys, parts, strict=True))
        return parts[0] if self.is_single else tuple(parts)


class Path:
    """What is withheld is NaN. Without a baseline, distances are from the setting `first`."""

    def __init__(
        self,
        model: Model,
        template: Template,
        first: Setting,
        decision: Decision | None,
        baseline: Any,
        quantity: str | None,
        null: Any,
        seed: int,
    ) -> None:
        self.model, self.template, self.decision = model, template, decision
        self._quantity, self._null, self._seed = quantity, null, seed
        self._posteriors: dict[tuple[float, ...], Posterior] = {}
        self._measured: dict[tuple[Any, ...], Measured] = {}
        # Only the first for each condition, since a cause may quote the prior at its setting.
        self._causes: dict[Condition, Note] = {}
        self.notes = [*model.notes, *(() if null is None else model.evidence_notes(null, seed))]
        if taken := template.names & {"quantity", *(decision.columns if decision else ())}:
            raise InputError(
                f"{min(taken)!r} names a column of the result. Call the swept value something else."
            )
        # The curve is made later, but a mistake in its priors is an error now.
        self._first = self.at(first)
        self.start: Posterior | None = None
        if not model.has_posterior:
            if baseline is not None:
                name = type(model).__name__
                raise InputError(f"{name} has no one posterior to compare with a baseline.")
        elif baseline is None and not model.has_draws:
            self.start = self._first
        else:
            self.start = model.under(baseline, seed=seed)
        if self.start and model.by_quantity:
            self.start.shift_to(self.start, quantity)
        if self.start and self.start.failure:
            self.notes.append(Note("baseline_withheld", cause=self.start.failure))

    def at(self, setting: Setting) -> Posterior:
        key = tuple(setting.values())
        if key not in self._posteriors:
            posterior = self.model.under(self.template.at(setting), seed=self._seed)
            if len(self._posteriors) * posterior.footprint > _MOST_KEPT_NUMBERS:
                self._posteriors.clear()
            self._posteriors[key] = posterior
        return self._posteriors[key]

    def _trusted_at(self, setting: Setting) -> Posterior:
        """For a setting that was trusted, or that lies between two such."""
        posterior = self.at(setting)
        posterior.vouch()
        return posterior

    def about(self, condition: Condition) -> Self:
        """The same path, for one of its decision's conditions. What it notes is not kept."""
        path = copy.copy(self)
        path.decision, path.notes = Decision(condition.subject, (condition,)), []
        vars(path).pop("is_gradual", None)
        return path

    def showing(self, var_names: VarNames) -> Self:
        """The same path, with estimates of other quantities."""
        path = copy.copy(self)
        shown = self.model.original.showing(var_names).under(self._first.prior).shown
        vars(path)["subjects"] = list(shown)
        return path

    @cached_property
    def subjects(self) -> list[str]:
        """What the estimates are of."""
        if not self.model.by_quantity:
            return [self.model.parameter]
        if self._quantity:
            return [self._quantity]
        if self._first.shown:
            return list(self._first.shown)
        names = self.decision.names if self.decision else ()
        return [names[0] if names else self._first.first_quantity]

    @property
    def follows_evidence(self) -> bool:
        """Whether the decision's value is log BF10."""
        return bool(self.decision and self.decision.only and self.decision.needs_evidence)

    @cached_property
    def is_gradual(self) -> bool:
        """Whether what is followed can hide nothing between the points of a grid in logs."""
        on_evidence = not (self.decision and self.decision.names) and self.template.is_single
        return on_evidence and self.model.evidence_is_gradual(self.template.parts[0])

    def trusted(self, settings: Settings) -> Array:
        rows = rows_of(settings)
        screen = self.model.screen(lambda i: self.at(rows[i]), len(rows))
        self.notes += screen.notes
        return screen.trusted

    def measured(self, setting: Setting) -> list[Measured]:
        """What each of the decision's conditions is about, with its Monte Carlo error."""
        assert self.decision
        conditions = self.decision.conditions
        if self.is_gradual:  # which spares building the prior
            found = self.model.evidence_along(self.template.parts[0], setting, self._null)
            return [Measured(float(found), 0.0)] * len(conditions)
        keys = [(condition, *setting.values()) for condition in conditions]
        for condition, key in zip(conditions, keys, strict=True):
            if key not in self._measured:
                posterior = self._trusted_at(setting)
                (self._measured[key],) = posterior.measure([condition], self._null)
                has_cause = condition.names or self.model.has_draws
                is_withheld = has_cause and np.isnan(self._measured[key].value)
                if is_withheld and (cause := posterior.why_withheld(condition)):
                    self._causes.setdefault(condition, cause)
        self.notes += [cause for cause in self._causes.values() if cause not in self.notes]
        return [self._measured[key] for key in keys]

    def value(self, setting: Setting) -> Measured:
        """The decision's `value`, with the error of the condition that decides."""
        assert self.decision
        values, errors = zip(*self.measured(setting), strict=True)
        if self.decision.only:
            return Measured(values[0], errors[0])
        value = self.decision.value(values)
        return Measured(value, errors[np.argmax(np.equal(self.decision.margins(values), value))])

    def values(self, settings: Settings) -> Array:
        if self.follows_evidence and self.template.is_single:
            return self._evidence(settings)
        return np.array([self.value(setting).value for setting in rows_of(settings)])

    def _evidence(self, settings: Settings) -> Array:
        if self.template.is_single and len(self.model.places) == 1:  # perhaps all in one go
            return self.model.evidence_along(self.template.parts[0], settings, self._null)
        return np.array([self.at(row).evidence(self._null).log_bf10 for row in rows_of(settings)])

    def log_bf10(self, settings: Settings) -> Array | None:
        """None if the analysis has no Bayes factor."""
        if self._null is not None or not self.model.has_posterior:
            return self._evidence(settings)
        with suppress(InputError):  # there is no default null, or a prior is improper
            return self._evidence(settings)
        return None

    def summary(self, setting: Setting) -> dict[str, Array]:
        """Each field has an entry for each of `subjects`."""
        if not self.start:
            return {}
        posterior, is_anchored = self._trusted_at(setting), not self.start.failure
        start = self.start if is_anchored else posterior
        together = self.subjects == list(start.shown)
        rows = []
        for subject in [None] if together else [*self.subjects]:
            shift = start.shift_to(posterior, subject)
            after, moved = shift.summary(1), shift.distances()
            row = {"estimate": after.mean, "low": after.low, "high": after.high}
            row["distance"] = moved.distance * (1 if is_anchored else np.nan)
            if self.model.has_draws:
                row["distance_error"] = moved.error * (1 if is_anchored else np.nan)
            rows.append(row)
        return {name: np.hstack([row[name] for row in rows]) for name in rows[0]}
