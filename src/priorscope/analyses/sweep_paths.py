"""What a sweep finds at one setting of the prior, for a model and for a fit."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np

from priorscope.analyses.compare_scalar import compare_scalar
from priorscope.analyses.decided import decision_value, fit_decision_value, fit_log_bf10
from priorscope.analyses.shifts import measure_all
from priorscope.analyses.verdict import THRESHOLDS
from priorscope.errors import InputError
from priorscope.language.decisions import Decision
from priorscope.models.base import Model, OneNumberModel
from priorscope.models.difference import Difference
from priorscope.models.fits.change import Change, Sample
from priorscope.models.fits.fit import Fit
from priorscope.numerics.arrays import Array
from priorscope.numerics.draws.chains import MOST_R_HAT
from priorscope.priors.build import any_prior
from priorscope.priors.formula import Formula
from priorscope.progress import Progress

Setting = Mapping[str, float]
SUMMARY = ("estimate", "low", "high", "distance")


class Template:
    """A prior, a pair of them or a dict of them, with names that a sweep fills in."""

    def __init__(self, prior: Any) -> None:
        self._keys = list(prior) if isinstance(prior, Mapping) else None
        self._paired = isinstance(prior, tuple | list)
        self.parts = [
            any_prior(p)
            for p in (prior.values() if self._keys else prior if self._paired else [prior])
        ]
        self.names = {
            name for part in self.parts if isinstance(part, Formula) for name in part.names
        }

    def __repr__(self) -> str:
        texts = (
            [f"{key} ~ {part}" for key, part in zip(self._keys, self.parts, strict=True)]
            if self._keys
            else map(str, self.parts)
        )
        return " and ".join(texts)

    def at(self, setting: Setting) -> Any:
        try:
            parts = [
                part.bind(setting) if isinstance(part, Formula) else part for part in self.parts
            ]
        except InputError as error:
            where = " and ".join(f"{name} = {value:g}" for name, value in setting.items())
            raise InputError(
                f"The sweep leaves the prior's valid values at {where}. {error}"
            ) from None
        return (
            dict(zip(self._keys, parts, strict=True))
            if self._keys
            else tuple(parts)
            if self._paired
            else parts[0]
        )


class Path(ABC):
    """Settings come as one array a name. What is withheld is NaN."""

    subject: str
    baseline: Any = None
    notes: list[str]

    def __init__(self, template: Template, decision: Decision | None) -> None:
        self.template, self.decision = template, decision

    @abstractmethod
    def value(self, setting: Setting) -> tuple[float, float]:
        """What the decision is about, and its Monte Carlo error."""

    @abstractmethod
    def summary(self, setting: Setting) -> Mapping[str, float]: ...

    def values(self, settings: Mapping[str, Array]) -> Array:
        return np.array([self.value(setting)[0] for setting in rows_of(settings)])

    def trusted(self, settings: Mapping[str, Array]) -> Array:
        return np.ones(len(rows_of(settings)), dtype=bool)

    def log_bf10(self, settings: Mapping[str, Array]) -> Array | None:
        return None


def rows_of(settings: Mapping[str, Array]) -> list[Setting]:
    return [dict(zip(settings, row, strict=True)) for row in zip(*settings.values(), strict=True)]


class ModelPath(Path):
    def __init__(
        self, model: Model, template: Template, decision: Decision | None, baseline: Any, null: Any
    ) -> None:
        super().__init__(template, decision)
        self._model, self._null, self.notes = model, null, list(model.notes)
        self.subject = getattr(model, "parameter", "")
        if isinstance(model, OneNumberModel):
            self.baseline = None if baseline is None else model.resolve(baseline)
        elif baseline is not None:
            raise InputError(
                f"{type(model).__name__} has no one posterior to compare with a baseline."
            )

    def _prior(self, setting: Setting) -> Any:
        prior = self.template.at(setting)
        return self._model.resolve(prior) if isinstance(self._model, OneNumberModel) else prior

    def start_from(self, setting: Setting) -> None:
        """Without a stated baseline, distances are from the start of the range."""
        if self.baseline is None and isinstance(self._model, OneNumberModel):
            self.baseline = self._prior(setting)

    def value(self, setting: Setting) -> tuple[float, float]:
        assert self.decision
        return float(
            decision_value(self._model, self.decision, self._null, self._prior(setting))
        ), 0.0

    def values(self, settings: Mapping[str, Array]) -> Array:
        return (
            super().values(settings)
            if self.decision and self.decision.event
            else self._evidence(settings)
        )

    def _evidence(self, settings: Mapping[str, Array]) -> Array:
        if isinstance(self._model, Difference):
            self._model.evidence(None, None)
        assert isinstance(self.template.parts[0], Formula)
        return self._model.evidence_along(self.template.parts[0], settings, self._null)

    def log_bf10(self, settings: Mapping[str, Array]) -> Array | None:
        if self._null is not None or not isinstance(self._model, OneNumberModel):
            return self._evidence(settings)
        with suppress(InputError):  # there is no default null, or a prior is improper
            return self._evidence(settings)
        return None

    def summary(self, setting: Setting) -> Mapping[str, float]:
        if not isinstance(self._model, OneNumberModel):
            return {}
        found = compare_scalar(
            self._model, self.baseline, self._prior(setting), None, None, THRESHOLDS
        )
        posterior = found.posteriors[1]
        return dict(
            zip(
                SUMMARY,
                (posterior.mean(), *posterior.ppf([0.025, 0.975]), found.distance),
                strict=True,
            )
        )


class FitPath(Path):
    # Judging the weights costs ten times as much as using them, and changes slowly along a sweep.
    _JUDGED_EVERY = 20

    def __init__(
        self,
        fit: Fit,
        template: Template,
        decision: Decision | None,
        baseline: Any,
        quantity: str | None,
        null: Any,
        seed: int,
    ) -> None:
        super().__init__(template, decision)
        self._fit = fit
        self._null = null
        self._seed = seed
        self.notes = list(fit.notes)
        self._changes: dict[tuple[float, ...], Change] = {}
        self._start = Change(fit, baseline or {}, "baseline", seed=seed)
        self.baseline = baseline or "the fitted prior"
        self._indicator = fit.indicator(decision.event) if decision and decision.event else None
        self._quantity = quantity or (
            decision.event.names[0] if decision and decision.event else None
        )
        # Settings between two at which the weights were found sound.
        self._vouched: set[tuple[float, ...]] = set()
        if not self._start.outcome:
            self.notes.append(f"Distances from the baseline are withheld. {self._start.cause}")

    def _change(self, setting: Setting) -> Change:
        key = tuple(setting.values())
        if key not in self._changes:
            if len(self._changes) > 1000:
                self._changes.clear()
            self._changes[key] = Change(
                self._fit, self.template.at(setting), "prior", seed=self._seed
            )
            self._quantity = (
                self._quantity
                or self._fit.quantities.names[self._changes[key].asked[0].selection[0]]
            )
        return self._changes[key]

    @property
    def subject(self) -> str:  # type: ignore[override]
        return str(self._quantity)

    def trusted(self, settings: Mapping[str, Array]) -> Array:
        rows = rows_of(settings)
        trusted = np.zeros(len(rows), dtype=bool)

        def judge(i: int) -> bool:
            return not self._change(rows[i]).problem

        def fill(low: int, high: int) -> None:
            if high - low <= self._JUDGED_EVERY and trusted[low] == trusted[high]:
                trusted[low:high] = trusted[low]
            elif high - low > 1:
                middle = (low + high) // 2
                trusted[middle] = judge(middle)
                fill(low, middle)
                fill(middle, high)

        # A short sweep is judged in quarters at least, and the most even weights always are.
        evenest = int(
            np.argmin(
                [
                    np.nan_to_num(np.mean(self._change(row).weights.values ** 2), nan=np.inf)
                    for row in rows
                ]
            )
        )
        marks = sorted({evenest, *np.linspace(0, len(rows) - 1, 5).astype(int).tolist()})
        trusted[marks] = [judge(mark) for mark in marks]
        for low, high in pairwise(marks):
            fill(low, high)
        self._vouched |= {
            tuple(row.values()) for row, sound in zip(rows, trusted, strict=True) if sound
        }
        failed = np.flatnonzero(~trusted)
        progress = Progress("moving the draws along the sweep")
        for done, i in enumerate(failed if self._fit.attachment else ()):
            trusted[i] = self._change(rows[i]).outcome is not None
            progress(done / failed.size)
        if trusted[failed].any():
            self.notes.append("Where weights failed, the draws were moved with the model.")
        if causes := [self._change(rows[i]).cause for i in marks if not trusted[i]]:
            self.notes.append(f"Some stretches are withheld. {causes[0]}")
        self.notes = list(dict.fromkeys(self.notes))
        return trusted

    def _sample(self, setting: Setting) -> Sample | None:
        change = self._change(setting)
        if tuple(setting.values()) in self._vouched or not self._fit.attachment:
            return Sample(self._fit.quantities, change.weights, moved=False)
        return change.outcome

    def value(self, setting: Setting) -> tuple[float, float]:
        assert self.decision
        if self._indicator is not None and (sample := self._sample(setting)) and not sample.moved:
            return sample.weights.expect(self._indicator)
        return fit_decision_value(self._change(setting), self.decision, self._null)

    def log_bf10(self, settings: Mapping[str, Array]) -> Array | None:
        if self._null is None:
            return None
        return np.array(
            [fit_log_bf10(self._change(row), self._null)[0] for row in rows_of(settings)]
        )

    def summary(self, setting: Setting) -> Mapping[str, float]:
        if not (sample := self._sample(setting)):
            return {}
        start = self._start.outcome
        found = measure_all(
            self._fit,
            (start or sample._replace(), sample),
            self._fit.quantities.select(self.subject)[:1],
        )
        keys = ("mean_after", "low_after", "high_after", "distance", "error")
        row = {
            name: float(found[key][0])
            for name, key in zip((*SUMMARY, "distance_error"), keys, strict=True)
        }
        usable = found["recomputed"][0] and found["r_hat"][0] <= MOST_R_HAT and not found["wild"][0]
        return {
            k: v if usable and (start or "distance" not in k) else np.nan for k, v in row.items()
        }
