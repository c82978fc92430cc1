"""How far each of a fit's quantities moves between two weighted samples."""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from priorscope.errors import InputError
from priorscope.fits.files.trees import to_tree
from priorscope.fits.routes.change import Change
from priorscope.fits.routes.route import Sample, pooled
from priorscope.fits.runs.run import Run, map_in_order
from priorscope.models.base import Distances, Measured, Shift, Summary
from priorscope.notes import Note
from priorscope.numerics.arrays import Array, Numbers
from priorscope.numerics.draws.chains import mean_error
from priorscope.numerics.draws.forecast import Forecast
from priorscope.numerics.draws.ordered import Ordered, stein_bound
from priorscope.numerics.draws.weights import systematic_resample
from priorscope.numerics.exact.normal import mean_size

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
        first, second = self._start.outcome, self._end.outcome
        self._samples = (first, second) if first and second else None
        moved = [sample for sample in (second, first) if sample and sample.moved]
        self.method, self._moved = moved[0].method if moved else "importance sampling", bool(moved)

    @property
    def _weights(self) -> Any:
        """None if there are no weights at all."""
        if self._end.outcome:
            return self._end.outcome.weights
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
        if self._samples and self._moved:
            quantities, weights = pooled(self._samples)
            noise = np.sqrt(sum(1 / sample.weights.effective_draws for sample in self._samples))
            found = map_in_order(
                quantities, partial(_measure_block, weights, noise), self._selection
            )
            return found | self._run.health(self._selection)
        return self._run.scan(partial(_measure, *_weightings(self._samples)), self._selection)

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
        is_fitted = end == 0 and not self._start.swaps
        return self._checked[0] & (self._samples is not None or is_fitted)

    def distances(self) -> Distances:
        found, reliable = self._found, self._shown(1)
        distance, error, lower = (
            np.where(reliable, found[name], np.nan) for name in ("distance", "error", "lower_bound")
        )
        width = np.where(self._shown(0), found["width_before"], np.nan)
        return Distances(distance, error, lower, width, reliable)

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
        if self._moved:
            quantities, weights = pooled(self._samples)
        else:
            quantities, weights = self._run.quantities, [s.weights.values for s in self._samples]
        return quantities.values(quantities.select(quantity))[0], weights[0], weights[1]

    def changes(self) -> list[tuple[str, Any, Any]]:
        changes = []
        for new, olds in self._end.fitted.items():
            covering = [f for f in self._start.asked if np.isin(new.selection, f.selection).all()]
            for old in olds:
                name = self._run.quantities.describe(old.selection)
                changes.append((name, (covering[0] if covering else old).prior, new.prior))
        return changes

    def notes(self) -> list[Note]:
        if failure := self._start.failure or self._end.failure:
            return [Note("withheld", cause=failure), *self._checked[1]]
        problem = self._evidence_problem
        return [*self._checked[1], *([Note("no_evidence_ratio", cause=problem)] if problem else [])]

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
        variables, weights = self._samples[1].quantities.variables, self._samples[1].weights.values
        if resampling_seed is None:
            return to_tree(variables, self._run.draws.interface, weights=weights / weights.size)
        chosen = systematic_resample(weights, np.random.default_rng(resampling_seed))
        return to_tree(variables, self._run.draws.interface, chosen=chosen)


def _weightings(samples: Sequence[Sample] | None) -> tuple[list[Array | None], float]:
    """Two weightings of the same draws, with None for an even one; and the noise in their difference."""
    if not samples:
        return [None, None], 0.0
    first, second = (sample.weights for sample in samples)
    pair = [None if weights.flat else weights.values for weights in (first, second)]
    return pair, float(mean_error(second.values - first.values))


def _measure_block(pair: Sequence[Array | None], noise: float, block: Array) -> dict[str, Array]:
    return _measure(pair, noise, Ordered(block))


def _measure(pair: Sequence[Array | None], noise: float, ordered: Ordered) -> dict[str, Array]:
    cdfs = [ordered.cdf(weights) for weights in pair]
    found = {"recomputed": ordered.finite}
    for end, weights, cdf in zip(_ENDS, pair, cdfs, strict=True):
        found |= {f"{name}_{end}": column for name, column in ordered.summary(weights, cdf).items()}
    if pair[0] is not None or pair[1] is not None:
        return found | ordered.distance(pair, cdfs, noise)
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
