"""A decision's outcome under two priors."""

from typing import Any

import numpy as np
from scipy import special

from priorscope.analyses.result import field
from priorscope.errors import InputError
from priorscope.fits.evidence import between_runs
from priorscope.fits.routes.change import Change
from priorscope.language.decisions import Decision
from priorscope.models.base import Model
from priorscope.models.scalar import OneNumberModel
from priorscope.numerics.arrays import Numbers, select


def decision_value(
    model: Model, decision: Decision, null: Any, prior: Any, posterior: Any = None
) -> Numbers:
    """What the decision puts a threshold on: its event's probability, or log BF10."""
    if not decision.event:
        evidence = model.evidence(prior, null)
        return select(evidence.reliable, evidence.log_bf10, np.nan)
    if not isinstance(model, OneNumberModel):
        raise InputError(f"For {type(model).__name__}, a decision must be about BF10 or BF01.")
    return model.probability(decision.event, prior, posterior)


def fit_decision_value(change: Change, decision: Decision, null: Any) -> tuple[float, float]:
    """The same for a fit under changed priors, with its Monte Carlo error."""
    if not decision.event:
        return fit_log_bf10(change, null)
    if not change.outcome:
        change.run.indicator(decision.event)  # an unknown name is an error all the same
        return np.nan, np.nan
    quantities, weights, moved = (
        change.outcome.quantities,
        change.outcome.weights,
        change.outcome.moved,
    )
    return weights.expect(change.run.indicator(decision.event, quantities if moved else None))


def fit_log_bf10(change: Change, null: Any) -> tuple[float, float]:
    """One bridge estimate serves every prior, since the rest is a ratio of evidence."""
    fitted = between_runs(change.run, null, change.seed)
    if not change.outcome or change.evidence_problem:
        return np.nan, np.nan
    ratio, error = change.log_evidence_ratio
    return fitted[0] + ratio, float(np.hypot(fitted[1], error))


class Decided:
    """Fields that are None without a decision."""

    decision: Decision | None
    decision_values: tuple[Numbers, Numbers] | None

    @property
    def probabilities(self) -> tuple[Numbers, Numbers] | None:
        """The event's probability under each prior; for a Bayes factor, the alternative's at even odds."""
        if self.decision is None or self.decision_values is None or self.decision.event:
            return self.decision_values
        before, after = (field(special.expit(value)) for value in self.decision_values)
        return before, after

    @property
    def holds(self) -> tuple[Numbers, Numbers] | None:
        if self.decision is None or self.decision_values is None:
            return None
        before, after = (field(self.decision.margin(value) > 0) for value in self.decision_values)
        return before, after

    @property
    def flips(self) -> Numbers:
        """Whether the priors lead to different decisions. It is None where that is withheld."""
        if self.holds is None or self.decision_values is None:
            return None
        flips = np.not_equal(*self.holds)
        unknown = np.isnan(self.decision_values).any(axis=0)
        return field(np.where(unknown, None, flips) if unknown.any() else flips)

    def _decision_columns(self) -> dict[str, Any]:
        if self.decision is None or self.decision_values is None:
            return {}
        name = "probability" if self.decision.event else "log_bf10"
        return {
            f"{name}_before": self.decision_values[0],
            f"{name}_after": self.decision_values[1],
            "flips": self.flips,
        }
