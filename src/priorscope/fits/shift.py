"""How far each of a fit's quantities moves between two weighted samples."""

from collections.abc import Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from priorscope.errors import InputError
from priorscope.fits.export import exported
from priorscope.fits.routes.change import Change
from priorscope.fits.routes.pooled import serve
from priorscope.fits.routes.route import Sample, contrasted
from priorscope.fits.runs.run import Run, map_in_order
from priorscope.models.base import Distances, Measured, Shift, Summary
from priorscope.notes import Note
from priorscope.numerics.arrays import Array, Numbers
from priorscope.numerics.draws.contrast import Contrast
from priorscope.numerics.draws.forecast import Forecast
from priorscope.numerics.draws.ordered import Ordered, stein_bound
from priorscope.numerics.exact.normal import mean_size
from priorscope.numerics.transforms import ROUNDING

if TYPE_CHECKING:
    import xarray as xr

_ENDS = ("before", "after")


class DrawsShift(Shift):
    def __init__(self, before: Any, after: Any, quantity: str | None) -> None:
        super().__init__(before, after)
        self._run: Run = before.model
        self._start: Change = before.change
        self._end: Change = after.change
        self._selection = self._run.quantities.select(quantity)[:1] if quantity else self._run.shown
        self.quantities = [quantity] if quantity else self._run.shown_names
        self._samples = _samples(self._start, self._end)
        moved = [sample for sample in self._samples or () if sample.moved]
        self.method, self._moved = moved[-1].method if moved else "importance sampling", bool(moved)

    @property
    def _weights(self) -> Any:
        """None if there are no weights at all."""
        if sample := self._samples[1] if self._samples else self._end.outcome:
            return sample.weights
        return self._end.weights if self._end.usable else None

    @property
    def pareto_k(self) -> float:  # type: ignore[override]
        return self._weights.pareto_k if self._weights else np.nan

    @property
    def effective_draws(self) -> float:  # type: ignore[override]
        return self._weights.effective_draws if self._weights else 0.0

    @cached_property
    def _found(self) -> dict[str, Array]:
        """Every field by quantity. Without samples, only those that describe the draws."""
        if not (self._samples and self._moved):
            return self._from_own_draws(self._samples)
        quantities, contrast = contrasted(*self._samples)
        found = map_in_order(quantities, partial(_measure_block, contrast), self._selection)
        health = self._run.health(self._selection)
        for sample in self._samples:
            health = sample.with_health(health, self._selection)
        # Weights alone may answer for what the model can't recompute.
        if not found["recomputed"].all() and (pair := _alone(self._start, self._end)):
            own = self._from_own_draws(pair)
            found = {k: np.where(found["recomputed"], v, own[k]) for k, v in found.items()}
        return found | health

    def _from_own_draws(self, samples: tuple[Sample, Sample] | None) -> dict[str, Array]:
        contrast = contrasted(*samples)[1] if samples else Contrast()
        return self._run.scan(partial(_measure, contrast), self._selection)

    @cached_property
    def _checked(self) -> tuple[Array, list[Note]]:
        """The quantities that can be measured, and notes on the others."""
        usable, notes = self._run.health_notes(self._found, self._selection)
        describe = partial(self._run.describe_rows, selection=self._selection)
        if (stale := usable & ~self._found["recomputed"]).any():
            notes.append(Note("not_recomputed", names=describe(stale)))
        if (heavy := usable & ~stale & self._found["heavy_tailed"]).any():
            notes.append(Note("heavy_tailed", names=describe(heavy)))
        return usable & ~stale & ~heavy, notes

    def _shown(self, end: int) -> Array:
        """The fit's own posterior can be described even if the new one is withheld."""
        is_fitted = end == 0 and self._start.is_fitted
        return self._checked[0] & (self._samples is not None or is_fitted)

    def distances(self) -> Distances:
        found, reliable = self._found, self._shown(1)
        distance, error, lower = (
            np.where(reliable, found[name], np.nan) for name in ("distance", "error", "lower_bound")
        )
        width = np.where(self._shown(0), found["width_before"], np.nan)
        still = self._constants(np.fmax(distance, width))
        distance[still] = lower[still] = 0.0
        return Distances(distance, error, lower, width, reliable)

    def _constants(self, spread: Array) -> list[int]:
        """The rows that differ only by rounding. A new run's is not the same as that of the fit's file."""
        quantities = self._run.quantities
        numbers = np.arange(quantities.count) if self._selection is None else self._selection
        rows = np.flatnonzero(
            (spread > 0) & (spread < ROUNDING * np.abs(self._found["mean_before"]))
        )
        rows = rows[self._shown(1)[rows]]
        seen = {i: np.unique(quantities.values(numbers[[i]])) for i in rows.tolist()}
        # A file holds a count or a date exactly, so a small move in a large one is real.
        return [i for i, v in seen.items() if v.size <= 3 and ((v % 1).any() or spread[i] < 1e-6)]

    def summary(self, end: int, rows: Array | None = None) -> Summary:
        chosen = slice(None) if rows is None else rows
        found = Summary(*(self._found[f"{name}_{_ENDS[end]}"][chosen] for name in Summary._fields))
        return found.where(self._shown(end)[chosen])

    @property
    def _evidence_problem(self) -> Note | None:
        return self._start.evidence_problem or self._end.evidence_problem

    def log_evidence_ratio(self) -> Measured:
        if not self._samples or self._evidence_problem:
            return Measured(np.nan, np.nan)
        before, after = (Measured(*end.log_evidence_ratio) for end in (self._start, self._end))
        return Measured(after.value - before.value, float(np.hypot(before.error, after.error)))

    def upper_bounds(self) -> Mapping[str, Numbers]:
        """Draws give only Theorem 1's own bound, and only where one quantity's prior changes."""
        if not self._samples or self._moved:
            return {}
        inputs = np.union1d(self._start.inputs, self._end.inputs)
        bounds = np.full(self._run.quantities.count, np.inf if inputs.size else 0.0)
        if (
            inputs.size == 1
            and self._start.is_function_of_inputs
            and self._end.is_function_of_inputs
        ):
            values = self._run.quantities.values(inputs)[0]
            bounds[inputs] = stein_bound(
                values, self._start.weights.values, self._end.weights.values
            )
        return {"stein": bounds[slice(None) if self._selection is None else self._selection]}

    def weighted_values(self, quantity: str) -> tuple[Array, Array, Array] | None:
        if not self._samples:
            return None
        quantities, contrast = contrasted(*self._samples)
        values = quantities.values(quantities.select(quantity))[0]
        before, after = (np.ones(values.size) if w is None else w for w in contrast.weights)
        return values, before, after

    def changes(self) -> list[tuple[str, Any, Any]]:
        changes: list[tuple[str, Any, Any]] = []
        for new, olds in self._end.fitted.items():
            covering = [f for f in self._start.asked if np.isin(new.selection, f.selection).all()]
            if not olds:  # outside evidence
                changes.append((self._run.quantities.describe(new.selection), None, new.prior))
            for old in olds:
                name = self._run.quantities.describe(old.selection)
                changes.append((name, (covering[0] if covering else old).prior, new.prior))
        return changes

    def notes(self) -> list[Note]:
        if failure := self._start.failure or self._end.failure:
            return [Note("withheld", cause=failure), *self._checked[1]]
        problem = self._evidence_problem
        return [
            *self._checked[1],
            *self._end.notes,
            *([Note("no_evidence_ratio", cause=problem)] if problem else []),
        ]

    def details(self) -> Mapping[str, Numbers]:
        found = self._found
        details = {
            "width": self.distances().width,
            "r_hat": np.where(found["finite"], found["r_hat"], np.nan),
        }
        if not (self._samples or self._start.swaps) and (forecast := self._end.forecast):
            slopes = _regression(self._end.approximation.sample)
            rough = map_in_order(
                self._run.quantities, partial(_approximate, slopes, forecast), self._selection
            )
            distance = np.where(self._checked[0], rough["distance"], np.nan)
            details["approximate_distance"] = distance
            details["approximate_relative"] = distance / found["width_before"]
        return details

    def draws(self, resampling_seed: int | None = None) -> "xr.DataTree":
        if not self._samples:
            raise InputError(f"There are no draws under the alternative. {self.notes()[0]}")
        given = filter(None, [self._start.refit, self._end.refit])
        refits = [*self.before.model.refits, *given]
        return exported(self._run, self._samples[1], resampling_seed, refits)


def _samples(start: Change, end: Change) -> tuple[Sample, Sample] | None:
    """From the same state of the pool, so that what they share cancels."""
    if not (start.flaw or end.flaw):
        serve([change for change in (end, start) if not change.is_apart])
    second, first = end.outcome, start.outcome
    if not (first and second):
        return None
    # One may be known only at the fit's own draws, which the other has among its own.
    is_nested = any(s.group and s.group.has(start.pool.own) for s in (first, second))
    if first.moved != second.moved and is_nested:
        return _alone(start, end) or (first, second)
    return first, second


def _alone(start: Change, end: Change) -> tuple[Sample, Sample] | None:
    return (first, second) if (first := start.alone) and (second := end.alone) else None


def _measure_block(contrast: Contrast, block: Array) -> dict[str, Array]:
    return _measure(contrast, Ordered(block))


def _measure(contrast: Contrast, ordered: Ordered) -> dict[str, Array]:
    pair = contrast.weights
    cdfs = [ordered.cdf(weights) for weights in pair]
    found = {"recomputed": ordered.finite}
    for end, weights, cdf in zip(_ENDS, pair, cdfs, strict=True):
        found |= {f"{name}_{end}": column for name, column in ordered.summary(weights, cdf).items()}
    if pair[0] is not None or pair[1] is not None:
        return found | ordered.distance(contrast, cdfs)
    zeros = np.zeros(len(ordered.values))
    return found | {
        "heavy_tailed": zeros > 0,
        "distance": zeros,
        "error": zeros,
        "lower_bound": zeros,
    }


def _regression(inputs: Array) -> Array:
    """The matrix that takes a quantity's draws to its slopes on the standardised inputs."""
    centred = inputs - inputs.mean(axis=1, keepdims=True)
    return np.linalg.pinv(centred / inputs.std(axis=1, keepdims=True), rcond=1e-6)


def _approximate(regression: Array, forecast: Forecast, block: Array) -> dict[str, Array]:
    slopes, variance = block @ regression, block.var(axis=1)
    new_variance = np.maximum(variance + slopes**2 @ (forecast.sd**2 - 1), 0)
    return {"distance": mean_size(slopes @ forecast.mean, abs(new_variance**0.5 - variance**0.5))}
