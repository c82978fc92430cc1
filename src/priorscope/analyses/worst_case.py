"""`worst_case`: the most that any prior near yours could do.

The class is all priors whose log ratio to yours has a slope of at most log(factor)/scale. The
extremes of a mean, or of a tail's probability, are the tilts exp(±slope·θ). Those of an
interval's probability are tents that peak, or dip, inside it.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from priorscope.analyses.one_analysis import single_model
from priorscope.analyses.result import Result
from priorscope.errors import InputError
from priorscope.language.decisions import Decision, Event, as_decision
from priorscope.models import events
from priorscope.models.batch import as_numbers
from priorscope.models.fits.change import LEAST_PREDICTED, REFIT, uneven
from priorscope.models.fits.fit import Fit
from priorscope.models.scalar import ScalarModel
from priorscope.numerics.arrays import Array
from priorscope.numerics.distribution import quiet
from priorscope.numerics.draws.chains import MOST_R_HAT
from priorscope.numerics.draws.ordered import health
from priorscope.numerics.draws.weights import Weights
from priorscope.numerics.kernel import Interval, Landmark
from priorscope.numerics.roots import summit
from priorscope.numerics.tilts import tilted
from priorscope.priors.build import PriorLike
from priorscope.priors.prior import Prior

_MOST_LOG_FACTOR = 700.0


class _Tilts(ABC):
    """Answers are (value, error), and NaN where they are withheld."""

    name: str
    prior: Any
    support: Interval
    region: tuple[Interval, ...] = ()
    centre: Landmark

    @abstractmethod
    def mean(self, slope: float) -> tuple[float, float]: ...

    @abstractmethod
    def probability(self, slope: float, fold: float | None = None) -> tuple[float, float]:
        """Under exp(slope·θ), or exp(slope·|θ − fold|)."""

    def extreme_probability(self, slope: float, sign: float) -> tuple[float, float]:
        """The greatest probability for sign +1, and the least for −1."""
        cuts = [
            end
            for interval in self.region
            for end in interval
            if self.support[0] < end < self.support[1]
        ]
        if len(cuts) > 2:
            raise InputError(
                "worst_case needs a decision about a tail, an interval or its outside."
            )
        if not cuts or not slope:
            return self.probability(0.0)
        at_top = 1.0 if self.region[-1][1] >= self.support[1] else -1.0
        if len(cuts) == 1:
            return self.probability(sign * at_top * slope)
        folds, steep = np.linspace(min(cuts), max(cuts), 9), sign * at_top * slope

        def signed(fold: float) -> float:
            return sign * self.probability(steep, fold)[0]

        heights = np.array([signed(fold) for fold in folds])
        return (
            (np.nan, np.nan)
            if np.isnan(heights).any()
            else self.probability(steep, summit(signed, folds, int(heights.argmax()))[0])
        )


class _OfModel(_Tilts):
    def __init__(self, model: ScalarModel, prior: PriorLike, event: Event | None) -> None:
        self.name, self.prior = f"the {model.parameter}", model.resolve(prior)
        self.support, posterior = self.prior.support(), model.posterior(self.prior)
        self.centre = Landmark(float(posterior.median()), float(posterior.typical_width()))
        self._target = self.prior.target(model.kernel(**model.batch.row(0)))
        if event:
            self.region = tuple(
                (a, b)
                for a, b in model.region(event)
                if a < self.support[1] and b > self.support[0]
            )

    def mean(self, slope: float) -> tuple[float, float]:
        posterior = tilted(self._target, slope, self.centre)
        if posterior is None or not posterior.has_mean:
            return np.copysign(np.inf, slope) if slope else np.nan, 0.0
        return self._checked(posterior.mean(), posterior.log_evidence_error, posterior.spread)

    def probability(self, slope: float, fold: float | None = None) -> tuple[float, float]:
        origin = self.centre if fold is None else self.centre._replace(position=fold)
        if posterior := tilted(self._target, slope, origin, fold is not None):
            return self._checked(
                events.probability(posterior, self.region), posterior.log_evidence_error, 1
            )
        # All the mass can be sent off to one end.
        upward = slope > 0 and self.support[1] == np.inf
        return float(
            bool(self.region)
            and (self.region[-1][1] == np.inf if upward else self.region[0][0] == -np.inf)
        ), 0.0

    @staticmethod
    def _checked(value: float, error: float, unit: float) -> tuple[float, float]:
        return (value, error * unit) if error < 1e-5 else (np.nan, np.nan)


class _OfFit(_Tilts):
    def __init__(self, fit: Fit, name: Any, event: Event | None) -> None:
        name = next(iter(name)) if isinstance(name, Mapping) and len(name) == 1 else name
        name = event.names[0] if name is None and event else name
        if not isinstance(name, str) or (selection := fit.quantities.select(name)).size != 1:
            raise InputError(
                "For a fit, name one parameter in place of the prior: worst_case(fit, 'b')."
            )
        self.name = name
        self._chains = fit.draws.chains
        self._values = fit.quantities.values(selection)[0]
        self.prior = fit.fitted.on(selection)[0].prior if selection[0] in fit.fitted.known else None
        self.support = (-np.inf, np.inf)
        found = health(self._chains, self._values[None])
        self._usable = found["finite"][0] and found["r_hat"][0] <= MOST_R_HAT
        self.centre = Landmark(float(np.median(self._values)), float(self._values.std()))
        if event:
            self.region = events.intervals(event, ((name, np.positive),), self.support)
            self._indicator = event.holds({name: self._values})

    def _expect(self, values: Array, slope: float, fold: float | None) -> tuple[float, float]:
        weights = Weights(
            slope * (self._values if fold is None else np.abs(self._values - fold)), self._chains
        )
        predicted = values.size * np.exp(-((slope * self.centre.scale) ** 2))
        if not self._usable or (slope and (predicted < LEAST_PREDICTED or uneven(weights))):
            return np.nan, np.nan
        return weights.expect(values)

    def mean(self, slope: float) -> tuple[float, float]:
        return self._expect(self._values, slope, None)

    def probability(self, slope: float, fold: float | None = None) -> tuple[float, float]:
        return self._expect(self._indicator, slope, fold)


@dataclass(frozen=True, repr=False, eq=False)
class WorstCase(Result):
    """Ranges are (least, greatest), and may be infinite. Fields about the decision are None without one.

    Attributes:
        breakdown_factor: The least factor at which some prior overturns the decision.
        error: The largest error of the mean range's ends; for a fit, a Monte Carlo one.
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
    notes: tuple[str, ...]
    _tilts: _Tilts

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
        names = ("parameter", "factor", "scale", "decision", "mean_range", "probability_range")
        return {name: getattr(self, name) for name in names}


@quiet
def worst_case(
    model: ScalarModel | Fit,
    prior: PriorLike = None,
    factor: float = 2,
    scale: float | None = None,
    decision: str | None = None,
) -> WorstCase:
    """The range of answers over all priors whose ratio to yours changes by at most `factor` per `scale`.

    Args:
        prior: Your prior. For a fit, the name of one parameter.
        scale: By default, the prior's standard deviation.
    """
    rule = as_decision(decision)
    if rule and not rule.event:
        raise InputError(
            "worst_case needs a decision about a probability. For a Bayes factor, use sweep."
        )
    event = rule.event if rule else None
    tilts = (
        _OfFit(model, prior, event)
        if isinstance(model, Fit)
        else _OfModel(single_model("worst_case", model), prior, event)
    )
    notes = list(model.notes)
    if scale is None:
        if not (isinstance(tilts.prior, Prior) and tilts.prior.proper):
            raise InputError("The prior has no standard deviation here, so give a scale.")
        scale = tilts.prior.typical_width()
        if scale != tilts.prior.std():
            notes.append(
                "The prior's tails are heavy, so the scale is half its central 68% interval."
            )
    if not (1 <= as_numbers(factor, "factor") < np.inf and 0 < as_numbers(scale, "scale") < np.inf):
        raise InputError(f"factor must be at least 1 and scale positive; got {factor} and {scale}.")
    slope = np.log(factor) / scale
    (low, low_error), (high, high_error) = _ends(tilts, slope, of_probability=False)
    probability = probability_range = breakdown = None
    if rule:
        probability = tilts.probability(0.0)[0]
        least, most = _ends(tilts, slope, of_probability=True)
        probability_range = (least[0], most[0])
        breakdown = _breakdown(tilts, rule, probability, scale)
    if np.isnan([low, high, *(probability_range or ()), breakdown or 1]).any():
        advice = REFIT if isinstance(model, Fit) else "Use a smaller factor."
        notes.append(
            f"Some answers are withheld: the tilt that they need is beyond reliable reach. {advice}"
        )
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


def _ends(tilts: _Tilts, slope: float, of_probability: bool) -> list[tuple[float, float]]:
    return [
        tilts.extreme_probability(slope, s) if of_probability else tilts.mean(s * slope)
        for s in (-1.0, 1.0)
    ]


def _breakdown(tilts: _Tilts, decision: Decision, probability: float, scale: float) -> float:
    from scipy.optimize import brentq

    sign = 1.0 if probability < decision.threshold else -1.0

    def excess(log_factor: float) -> float:
        return sign * (tilts.extreme_probability(log_factor / scale, sign)[0] - decision.threshold)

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
