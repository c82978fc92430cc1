"""The path of a sweep: a prior with names in it, and the model's posterior at each setting."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from priorscope.errors import InputError
from priorscope.language.decisions import Decision
from priorscope.models.base import Measured, Model, Posterior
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
        self._direct = True
        self.notes = [*model.notes, *(() if null is None else model.evidence_notes(null, seed))]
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
        if self._direct:
            posterior.vouch()
        return posterior

    @property
    def subject(self) -> str:
        """What the estimates are of."""
        if not self.model.by_quantity:
            return self.model.parameter
        if self._quantity is None and self.decision and self.decision.event:
            return self.decision.event.names[0]
        return self._quantity or self._first.first_quantity

    @cached_property
    def is_gradual(self) -> bool:
        """Whether what is followed can hide nothing between the points of a grid in logs."""
        on_evidence = not (self.decision and self.decision.event) and self.template.is_single
        return on_evidence and self.model.evidence_is_gradual(self.template.parts[0])

    def trusted(self, settings: Settings) -> Array:
        rows = rows_of(settings)
        screen = self.model.screen(lambda i: self.at(rows[i]), len(rows))
        self._direct &= screen.direct
        self.notes += screen.notes
        return screen.trusted

    def value(self, setting: Setting) -> Measured:
        """What the decision is about, with its Monte Carlo error."""
        assert self.decision
        if self.is_gradual:  # which spares building the prior
            formula = self.template.parts[0]
            return Measured(float(self.model.evidence_along(formula, setting, self._null)), 0.0)
        found = self._trusted_at(setting).decision_value(self.decision, self._null)
        return found if self.model.has_draws else Measured(found.value, 0.0)

    def values(self, settings: Settings) -> Array:
        if self.decision and not self.decision.event and self.template.is_single:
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

    def summary(self, setting: Setting) -> dict[str, float]:
        if not self.start:
            return {}
        posterior, is_anchored = self._trusted_at(setting), not self.start.failure
        shift = (self.start if is_anchored else posterior).shift_to(posterior, self.subject)
        after, moved = shift.summary(1), shift.distances()
        row = {"estimate": after.mean, "low": after.low, "high": after.high}
        row["distance"] = moved.distance if is_anchored else np.nan
        if self.model.has_draws:
            row["distance_error"] = moved.error if is_anchored else np.nan
        return {name: float(np.ravel(value)[0]) for name, value in row.items()}
