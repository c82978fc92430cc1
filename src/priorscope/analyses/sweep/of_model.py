"""A sweep on a model made from summaries."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from priorscope.analyses.compare.of_model import compare_scalar
from priorscope.analyses.shared.decided import decision_value
from priorscope.analyses.shared.verdict import THRESHOLDS
from priorscope.analyses.sweep.gauges import Readings, against_data, compressed
from priorscope.analyses.sweep.path import SUMMARY, SweepPath
from priorscope.analyses.sweep.template import Setting, Template
from priorscope.errors import InputError
from priorscope.language.decisions import Decision
from priorscope.models.base import Model
from priorscope.models.difference import Difference
from priorscope.models.scalar import OneNumberModel
from priorscope.numerics.arrays import Array
from priorscope.priors.formula import Formula


class ModelPath(SweepPath):
    def __init__(
        self, model: Model, template: Template, decision: Decision | None, baseline: Any, null: Any
    ) -> None:
        super().__init__(template, decision)
        self._model, self._null, self.notes = model, null, list(model.notes)
        self._priors: dict[tuple[float, ...], Any] = {}
        self._values: dict[tuple[float, ...], float] = {}
        if isinstance(model, OneNumberModel):
            self.baseline = None if baseline is None else model.resolve(baseline)
        elif baseline is not None:
            raise InputError(
                f"{type(model).__name__} has no one posterior to compare with a baseline."
            )

    @property
    def subject(self) -> str:
        return self._model.parameter if isinstance(self._model, OneNumberModel) else ""

    def _prior(self, setting: Setting) -> Any:
        key = tuple(setting.values())
        if key not in self._priors:
            prior = self.template.at(setting)
            self._priors[key] = (
                self._model.resolve(prior) if isinstance(self._model, OneNumberModel) else prior
            )
        return self._priors[key]

    def start_from(self, setting: Setting) -> None:
        """Without a stated baseline, distances are from the start of the range."""
        if self.baseline is None and isinstance(self._model, OneNumberModel):
            self.baseline = self._prior(setting)

    def value(self, setting: Setting) -> tuple[float, float]:
        assert self.decision
        return self._value(setting, self.decision), 0.0

    def _value(self, setting: Setting, decision: Decision, posterior: Any = None) -> float:
        key = tuple(setting.values())
        if key not in self._values:
            self._values[key] = float(
                decision_value(self._model, decision, self._null, self._prior(setting), posterior)
            )
        return self._values[key]

    def gauges(self, setting: Setting) -> Readings:
        if not isinstance(self._model, OneNumberModel):
            return {}
        prior = self._prior(setting)
        found: Readings = {
            (arm, key): value
            for arm, (peaks, own) in enumerate(self._model.likelihood_peaks(prior))
            for key, value in against_data(own, peaks).items()
        }
        if self.decision and self.decision.event:
            posterior = self._model.posterior(prior)
            self._value(setting, self.decision, posterior)  # while the posterior is at hand
            clearances = self._model.clearances(self.decision.event, prior, posterior)
            found |= {key: compressed(widths) for key, widths in clearances.items()}
        return found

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
