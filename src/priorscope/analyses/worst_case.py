"""`worst_case`: the most that any prior near yours could do.

The class is all priors whose log ratio to yours has a slope of at most log(factor)/scale. The
extremes of a mean, or of a tail's probability, are the tilts exp(±slope·θ). Those of an
interval's probability are tents that peak, or dip, inside it.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from priorscope.analyses.deciding import draws_to_settle
from priorscope.analyses.result import Result
from priorscope.errors import InputError, wrong_model
from priorscope.language.decisions import Decision, as_decision
from priorscope.models.base import Model
from priorscope.models.calls import RUNS, VarNames
from priorscope.models.tilts import Tilts
from priorscope.notes import Note
from priorscope.numerics.arrays import Array, quiet
from priorscope.numerics.kernel import Interval
from priorscope.priors.build import PriorLike
from priorscope.tables.frames import as_numbers

_MOST_LOG_FACTOR = 700.0


@dataclass(frozen=True, repr=False, eq=False)
class WorstCase(Result):
    """The most that any prior near yours could do.

    Ranges are (least, greatest), and may be infinite. Fields about the decision are None without one.

    Attributes
    ----------
    mean, mean_range
        The posterior mean under your prior, and over all those near it.
    probability, probability_range
        The same for the decision's event.
    breakdown_factor
        The least factor at which some prior overturns the decision.
    error
        The largest error of the mean range's ends; for a fit, a Monte Carlo one.

    Examples
    --------
    >>> import priorscope as ps
    >>> worst = ps.worst_case(ps.Estimate(1, 0.5), "normal(0, 1)")
    >>> [round(end, 2) for end in worst.mean_range]
    [0.66, 0.94]
    """

    parameter: str
    factor: float
    scale: float
    mean: float
    mean_range: Interval
    error: float
    decision: Decision | None
    probability: float | None
    probability_range: Interval | None
    breakdown_factor: float | None
    _notes: tuple[Note, ...]
    _tilts: Tilts

    verb = "worst_case"

    @property
    def reliable(self) -> bool:
        return not np.isnan(self.mean_range).any()

    @cached_property
    @quiet
    def curve(self) -> Mapping[str, Array]:
        """The range of the probability, or without a decision of the mean, against the factor."""
        breakdown = self.breakdown_factor if np.isfinite(self.breakdown_factor or np.inf) else 1
        logs = np.linspace(
            0, min(1.5 * np.log(max(self.factor, breakdown or 1, 1.1)), _MOST_LOG_FACTOR), 15
        )
        ends = [_ends(self._tilts, log / self.scale, bool(self.decision)) for log in logs]
        return {
            "factor": np.exp(logs),
            "low": np.array(ends)[:, 0, 0],
            "high": np.array(ends)[:, 1, 0],
        }

    def _columns(self) -> Mapping[str, Any]:
        columns: dict[str, Any] = {
            "mean": self.mean,
            "mean_low": self.mean_range[0],
            "mean_high": self.mean_range[1],
        }
        if self.probability_range:
            columns |= dict(
                zip(("probability_low", "probability_high"), self.probability_range, strict=True)
            )
            columns |= {"probability": self.probability, "breakdown_factor": self.breakdown_factor}
        return columns | {"error": self.error, "reliable": self.reliable}

    def _context(self) -> Mapping[str, Any]:
        return self._fields(
            "parameter", "factor", "scale", "decision", "mean_range", "probability_range"
        )


@quiet
def worst_case(
    model: Model,
    prior: PriorLike = None,
    factor: float = 2,
    scale: float | None = None,
    decision: str | None = None,
    *,
    var_names: VarNames = None,
    runs: int = RUNS,
    seed: int = 0,
) -> WorstCase:
    """Find the range of answers over all priors near yours.

    Those are the priors whose ratio to yours changes by at most `factor` over any distance `scale`.

    Parameters
    ----------
    model
        A one-parameter model, or a `Fit`.
    prior
        Your prior. For a fit, the name of one parameter.
    factor
        How much another prior's ratio to yours may change.
    scale
        Over what distance. By default, the prior's standard deviation.
    decision
        A conclusion about a probability, such as ``"P(theta > 0) > 0.975"``.
    var_names
        For a fit, another way to name the one parameter.
    runs
        The most new runs of the sampler that the call may make on a fit. 0 never samples.
    seed
        For a fit's Monte Carlo steps.

    Returns
    -------
    WorstCase

    Examples
    --------
    >>> import priorscope as ps
    >>> worst = ps.worst_case(ps.Estimate(1, 0.5), "normal(0, 1)", decision="P(theta > 0) > 0.9")
    >>> round(worst.breakdown_factor, 1)
    3.1
    """
    rule = as_decision(decision)
    if rule and not (rule.only and rule.event):
        raise InputError(
            "worst_case needs a decision about a probability, with one threshold: no one prior is "
            "the worst for several. It gives the mean's range without a decision. For a Bayes "
            "factor, a mean or several conditions, use sweep."
        )
    wanted = "a one-parameter model, such as Binomial, or a Fit"
    if not isinstance(model, Model):
        raise wrong_model("worst_case", model, wanted)
    if model.shape:
        raise InputError("worst_case takes one analysis, not a batch. Pass model.row(i) for each.")
    with model.for_call(var_names, runs, seed) as model:
        if not (tilts := model.tilts(prior, rule.event if rule else None)):
            raise wrong_model("worst_case", model, wanted)
        notes = list(model.notes)
        if rule and model.has_draws:
            fitted = model.under(None, seed=seed)
            if draws := draws_to_settle(fitted, rule, fitted.measure(rule.conditions, None)):
                notes.append(Note("too_close", roles=("prior",), draws=draws))
        return _worst(tilts, factor, scale, rule, notes)


def _worst(
    tilts: Tilts, factor: float, scale: float | None, rule: Decision | None, notes: list[Note]
) -> WorstCase:
    if scale is None:
        if not (tilts.prior and tilts.prior.proper and tilts.prior.typical_width() < np.inf):
            raise InputError("The prior has no standard deviation here, so give a scale.")
        scale = tilts.prior.typical_width()
        if scale != tilts.prior.std():
            notes.append(Note("scale_is_half_interval"))
    if not (1 <= as_numbers(factor, "factor") < np.inf and 0 < as_numbers(scale, "scale") < np.inf):
        raise InputError(f"factor must be at least 1 and scale positive; got {factor} and {scale}.")
    slope = np.log(factor) / scale
    (low, low_error), (high, high_error) = _ends(tilts, slope, of_probability=False)
    probability = probability_range = breakdown = None
    if rule:
        probability = tilts.probability(0.0)[0]
        least, most = _ends(tilts, slope, of_probability=True)
        probability_range = (least[0], most[0])
        breakdown = _breakdown(tilts, rule.conditions[0].threshold, probability, scale)
    if np.isnan([low, high, *(probability_range or ()), breakdown or 1]).any():
        notes.append(Note("tilt_out_of_reach", remedy=tilts.remedy))
    error = float(np.maximum(low_error, high_error))
    return WorstCase(
        tilts.name,
        factor,
        scale,
        tilts.mean(0.0)[0],
        (low, high),
        error,
        rule,
        probability,
        probability_range,
        breakdown,
        tuple(notes),
        tilts,
    )


def _ends(tilts: Tilts, slope: float, of_probability: bool) -> list[tuple[float, float]]:
    return [
        tilts.extreme_probability(slope, s) if of_probability else tilts.mean(s * slope)
        for s in (-1.0, 1.0)
    ]


def _breakdown(tilts: Tilts, threshold: float, probability: float, scale: float) -> float:
    from scipy.optimize import brentq

    sign = 1.0 if probability < threshold else -1.0

    def excess(log_factor: float) -> float:
        return sign * (tilts.extreme_probability(log_factor / scale, sign)[0] - threshold)

    low, high, step = 0.0, 0.0, min(scale / tilts.centre.scale / 4, 1.0)
    for _ in range(60):
        high = min(low + step, _MOST_LOG_FACTOR)
        if (found := excess(high)) >= 0:
            return float(
                np.exp(brentq(lambda x: np.nan_to_num(excess(x), nan=1), low, high, xtol=1e-9))
            )
        if high == _MOST_LOG_FACTOR and found < 0:
            return np.inf
        low, step = (high, 2 * step) if found < 0 else (low, step / 4)
        if step < 1e-3 * low or step < 1e-9:
            break
    return np.nan
