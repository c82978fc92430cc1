"""Means and probabilities under a tilted prior, for a model and for a fit."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from priorscope.errors import InputError
from priorscope.fits.fit import Fit
from priorscope.fits.routes import change
from priorscope.language.decisions import Event
from priorscope.models import events
from priorscope.models.scalar import ScalarModel
from priorscope.numerics.arrays import Array
from priorscope.numerics.draws.ordered import all_sound
from priorscope.numerics.kernel import REAL, Interval, Landmark
from priorscope.numerics.quadrature.tabulated import tilted
from priorscope.numerics.roots import local_maximum
from priorscope.priors.build import PriorLike


class Tilts(ABC):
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
            else self.probability(steep, local_maximum(signed, folds, int(heights.argmax()))[0])
        )


class ModelTilts(Tilts):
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


class FitTilts(Tilts):
    def __init__(self, fit: Fit, name: Any, event: Event | None) -> None:
        name = next(iter(name)) if isinstance(name, Mapping) and len(name) == 1 else name
        name = event.names[0] if name is None and event else name
        if not isinstance(name, str) or (selection := fit.quantities.select(name)).size != 1:
            raise InputError(
                "For a fit, name one parameter in place of the prior: worst_case(fit, 'b')."
            )
        self.name = name
        self._fit = fit
        self._values = fit.quantities.values(selection)[0]
        self.prior = fit.fitted.on(selection)[0].prior if selection[0] in fit.fitted.known else None
        self.support = REAL
        self._usable = all_sound(fit.draws.chains, self._values[None])
        self.centre = Landmark(float(np.median(self._values)), float(self._values.std()))
        if event:
            self.region = events.intervals(event, ((name, np.positive),), self.support)
            self._indicator = event.holds({name: self._values})

    def _expect(self, values: Array, slope: float, fold: float | None) -> tuple[float, float]:
        log_ratio = slope * (self._values if fold is None else np.abs(self._values - fold))
        predicted = values.size * np.exp(-((slope * self.centre.scale) ** 2))
        sample = change.tilted(self._fit, log_ratio, predicted) if self._usable else None
        return sample.weights.expect(values) if sample else (np.nan, np.nan)

    def mean(self, slope: float) -> tuple[float, float]:
        return self._expect(self._values, slope, None)

    def probability(self, slope: float, fold: float | None = None) -> tuple[float, float]:
        return self._expect(self._indicator, slope, fold)
