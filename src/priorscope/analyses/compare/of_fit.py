"""`compare` for a fit: the draws against the same draws, re-weighted."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np

from priorscope.analyses.result import Column, FitResult, cut_notes
from priorscope.analyses.shared.decided import Decided, fit_decision_value
from priorscope.analyses.shared.shifts import measure_all
from priorscope.analyses.shared.verdict import verdict, yardstick
from priorscope.errors import InputError
from priorscope.fits.evidence import between_runs
from priorscope.fits.files.trees import to_tree
from priorscope.fits.fit import Fit
from priorscope.fits.routes.change import Change
from priorscope.fits.routes.route import Sample
from priorscope.language.decisions import Decision
from priorscope.numerics.arrays import Array, quiet
from priorscope.numerics.draws.forecast import Forecast
from priorscope.numerics.draws.ordered import stein_bound
from priorscope.numerics.draws.weights import systematic_resample
from priorscope.numerics.exact.normal import mean_size
from priorscope.priors.scalar import ScalarPrior

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

_SUMMARIES = ("mean", "sd", "low", "high")


@dataclass(frozen=True, repr=False, eq=False)
class FitComparison(Decided, FitResult):
    """What a change of prior does to each quantity. `error` is one Monte Carlo standard error.

    Attributes:
        changes: For each changed prior: the quantities, the prior before and the prior after.
        log_evidence_ratio: The log of the alternative's evidence over the starting prior's.
        effective_draws: What is left of the draws after autocorrelation and weighting.
    """

    fit: Fit
    changes: tuple[tuple[str, Any, Any], ...]
    method: str
    log_evidence_ratio: float
    log_evidence_error: float
    pareto_k: float
    effective_draws: float
    decision: Decision | None
    decision_values: tuple[float, float] | None
    probability_errors: tuple[float, float] | None
    thresholds: tuple[float, float]
    _notes: tuple[Any, ...]
    _table: Mapping[str, Array]
    _approximate: Mapping[str, Array] | None
    _after: Sample | None

    verb = "compare"
    distance = Column()
    error = Column()
    relative = Column()
    width = Column()
    verdict = Column()
    reliable = Column()
    lower_bound = Column()
    upper_bound = Column()

    @property
    def upper_bounds(self) -> Mapping[str, "pd.Series"]:
        """Draws give only Theorem 1's own bound, and only where one quantity's prior changes."""
        none = np.where(self._table["reliable"], np.inf, np.nan)
        absent = {name: self._series(none, name) for name in ("variance", "closed_form")}
        return MappingProxyType({"stein": self.upper_bound, **absent})

    @property
    def posteriors(self) -> tuple["pd.DataFrame", "pd.DataFrame"]:
        """Before and after: each quantity's mean, sd and 95% interval."""
        frame = self.to_frame()
        before, after = (
            frame[[f"{name}_{when}" for name in _SUMMARIES]].set_axis(_SUMMARIES, axis=1)
            for when in ("before", "after")
        )
        return before, after

    @property
    def approximate(self) -> "pd.Series | None":
        """If the result is withheld, rough distances from a normal approximation. Don't report them."""
        if self._approximate is None:
            return None
        return self._series(self._approximate["distance"], "distance (normal approximation)")

    def yardstick(self, row: int) -> str:
        return yardstick(self._table["width"][row], self._table["sd_before"][row])

    def weighted_draws(self) -> "xr.DataTree":
        """The draws, with normalised weights for the alternative in `sample_stats.weight`."""
        quantities, weights = self._sample().quantities, self._sample().weights
        return to_tree(quantities.variables, weights=weights.values / weights.values.size)

    def resample(self, seed: int = 0) -> "xr.DataTree":
        """Equally weighted draws under the alternative. Some are repeats."""
        quantities, weights = self._sample().quantities, self._sample().weights
        chosen = systematic_resample(weights.values, np.random.default_rng(seed))
        return to_tree(quantities.variables, chosen=chosen)

    def _sample(self) -> Sample:
        if self._after is None:
            raise InputError(f"There are no draws under the alternative. {' '.join(self.notes)}")
        return self._after

    def _columns(self) -> Mapping[str, Any]:
        rough = {f"approximate_{name}": v for name, v in (self._approximate or {}).items()}
        return {**super()._columns(), **rough}

    def _context(self) -> Mapping[str, Any]:
        changes = [dict(zip(("on", "prior", "alternative"), c, strict=True)) for c in self.changes]
        return {
            "model": repr(self.fit),
            "changes": changes,
            "decision": self.decision,
            **self._decision_columns(),
            **self._fields(
                "method", "log_evidence_ratio", "log_evidence_error", "pareto_k", "effective_draws"
            ),
        }


@quiet
def compare_fit(
    fit: Fit,
    prior: Any,
    alternative: Any,
    decision: Decision | None,
    null: Any,
    thresholds: tuple[float, float],
    seed: int,
) -> FitComparison:
    start = Change(fit, {} if prior is None else prior, "prior", seed=seed)
    end = Change(fit, alternative, after=start, seed=seed)
    samples = (start.outcome, end.outcome) if start.outcome and end.outcome else None
    problem = None if samples else (end if start.outcome else start).failure
    found = measure_all(fit, samples)
    reliable, unhealthy = fit.health_notes(found)
    health_notes: list[Any] = [*unhealthy]
    if (lost := reliable & ~found["recomputed"]).any():
        reliable &= ~lost
        names = fit.quantities.describe(np.flatnonzero(lost))
        health_notes.append(
            f"Withheld for {names}: the model can't recompute it for moved draws. Define it in derived=."
        )
    if (heavy_tailed := reliable & found["heavy_tailed"]).any():
        reliable &= ~heavy_tailed
        health_notes.append(
            f"Withheld for {fit.quantities.describe(np.flatnonzero(heavy_tailed))}: its tails seem too heavy for a "
            "mean, as when a denominator can be near 0. Use a decision, or a bounded function of it."
        )
    placed = [piece.prior for piece in end.asked if isinstance(piece.prior, ScalarPrior)]
    notes = (
        ([f"The result is withheld. {problem}"] if problem else []) + health_notes + [*fit.notes]
    )
    notes += cut_notes(*placed)
    approximate = None
    if problem and not start.swaps and (forecast := end.forecast):
        rough = fit.quantities.map(
            partial(_approximate, _regression(end.approximation.sample), forecast)
        )["distance"]
        rough = np.where(reliable, rough, np.nan)
        approximate = {"distance": rough, "relative": rough / found["width_before"]}
    evidence = error = np.nan
    if samples and (cause := start.evidence_problem or end.evidence_problem):
        notes.append(f"There is no evidence ratio. {cause}")
    elif samples:
        before, before_error = start.log_evidence_ratio
        after, after_error = end.log_evidence_ratio
        evidence, error = after - before, float(np.hypot(before_error, after_error))
    repair = next((c.outcome for c in (end, start) if c.outcome and c.outcome.moved), None)
    found["upper_bound"] = (
        _upper_bounds(start, end, found) if samples and not repair else np.inf + found["distance"]
    )
    values = errors = None
    if decision:
        found_values = [fit_decision_value(change, decision, null) for change in (start, end)]
        values, errors = zip(*found_values, strict=True)
        notes += [] if decision.event else between_runs(fit, null, seed)[2]
    weights = end.outcome.weights if end.outcome else end.weights
    return FitComparison(
        fit,
        _changes(start, end),
        repair.method if repair else "importance sampling",
        evidence,
        error,
        weights.pareto_k if samples or end.usable else np.nan,
        weights.effective_draws if samples or end.usable else 0.0,
        decision,
        values,
        errors,
        thresholds,
        tuple(dict.fromkeys(notes)),
        _table(
            found,
            reliable & (samples is not None),
            reliable & (samples is not None or not start.swaps),
            thresholds,
        ),
        approximate,
        samples and samples[1],
    )


def _table(
    found: Mapping[str, Array], reliable: Array, describable: Array, thresholds: tuple[float, float]
) -> dict[str, Array]:
    distance = np.where(reliable, found["distance"], np.nan)
    relative = np.where(distance == 0, 0.0, distance / found["width_before"])
    table = {"distance": distance, "error": np.where(reliable, found["error"], np.nan)}
    table |= {"relative": relative, "verdict": verdict(relative, thresholds), "reliable": reliable}
    table |= {
        name: np.where(reliable, found[name], np.nan) for name in ("lower_bound", "upper_bound")
    }
    for when, shown in (("before", describable), ("after", reliable)):
        table |= {f"{n}_{when}": np.where(shown, found[f"{n}_{when}"], np.nan) for n in _SUMMARIES}
    table["width"] = np.where(describable, found["width_before"], np.nan)
    return table | {"r_hat": np.where(found["finite"], found["r_hat"], np.nan)}


def _upper_bounds(start: Change, end: Change, found: Mapping[str, Array]) -> Array:
    inputs = np.union1d(start.inputs, end.inputs)
    bounds = np.full(found["distance"].size, np.inf if inputs.size else 0.0)
    if inputs.size == 1 and start.is_function_of_inputs and end.is_function_of_inputs:
        values = end.run.quantities.values(inputs)[0]
        bounds[inputs] = stein_bound(values, start.weights.values, end.weights.values)
    return np.maximum(bounds, found["distance"])


def _changes(start: Change, end: Change) -> tuple[tuple[str, Any, Any], ...]:
    changes = []
    for new, olds in end.fitted.items():
        befores = [p for p in start.asked if np.isin(new.selection, p.selection).all()]
        for old in olds:
            before = befores[0].prior if befores else old.prior
            name = end.run.quantities.describe(old.selection)
            changes.append((name, before, new.prior))
    return tuple(changes)


def _regression(inputs: Array) -> Array:
    """The matrix that takes a quantity's draws to its slopes on the standardised inputs."""
    centred = inputs - inputs.mean(axis=1, keepdims=True)
    return np.linalg.pinv(centred / inputs.std(axis=1, keepdims=True), rcond=1e-6)


def _approximate(regression: Array, forecast: Forecast, block: Array) -> dict[str, Array]:
    slopes, variance = block @ regression, block.var(axis=1)
    new_variance = np.maximum(variance + slopes**2 @ (forecast.sd**2 - 1), 0)
    return {"distance": mean_size(slopes @ forecast.mean, abs(new_variance**0.5 - variance**0.5))}
