"""A sweep on a fit."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from priorscope.analyses.shared.decided import fit_decision_value, fit_log_bf10
from priorscope.analyses.shared.shifts import measure_all
from priorscope.analyses.sweep.path import SUMMARY, SweepPath, rows_of
from priorscope.analyses.sweep.template import Setting, Template
from priorscope.fits.evidence import between_runs
from priorscope.fits.fit import Fit
from priorscope.fits.routes.change import Change
from priorscope.fits.routes.route import Sample
from priorscope.language.decisions import Decision
from priorscope.numerics.arrays import Array
from priorscope.numerics.draws.ordered import is_sound
from priorscope.progress import Progress


class FitPath(SweepPath):
    # Judging the weights costs ten times as much as using them, and changes slowly along a sweep.
    _JUDGED_EVERY = 20
    _MOST_KEPT_WEIGHTS = 2**23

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
        self.notes = [*map(str, fit.notes if null is None else between_runs(fit, null, seed)[2])]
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
            self.notes.append(f"Distances from the baseline are withheld. {self._start.failure}")

    def _change(self, setting: Setting) -> Change:
        key = tuple(setting.values())
        if key not in self._changes:
            if len(self._changes) * self._fit.draws.size > self._MOST_KEPT_WEIGHTS:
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
    def subject(self) -> str:
        return str(self._quantity)

    def trusted(self, settings: Mapping[str, Array]) -> Array:
        rows = rows_of(settings)
        trusted = np.zeros(len(rows), dtype=bool)

        def judge(i: int) -> bool:
            return self._change(rows[i]).weights_suffice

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
        if causes := [self._change(rows[i]).failure for i in marks if not trusted[i]]:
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
            (start or sample, sample),
            self._fit.quantities.select(self.subject)[:1],
        )
        keys = ("mean_after", "low_after", "high_after", "distance", "error")
        row = {
            name: float(found[key][0])
            for name, key in zip((*SUMMARY, "distance_error"), keys, strict=True)
        }
        usable = found["recomputed"][0] and is_sound(found)[0] and not found["heavy_tailed"][0]
        return {
            k: v if usable and (start or "distance" not in k) else np.nan for k, v in row.items()
        }
