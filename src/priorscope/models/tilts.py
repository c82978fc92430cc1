"""Means and probabilities of one parameter when its prior is multiplied by exp(slope·θ)."""

from abc import ABC, abstractmethod

import numpy as np

from priorscope.errors import InputError
from priorscope.models import events
from priorscope.notes import Note
from priorscope.numerics.distribution import Distribution
from priorscope.numerics.kernel import Interval, Kernel, Landmark
from priorscope.numerics.quadrature.tabulated import tilted
from priorscope.numerics.roots import local_maximum
from priorscope.priors.scalar import ScalarPrior


class Tilts(ABC):
    """Answers are (value, error), and NaN where they are withheld."""

    name: str
    prior: ScalarPrior | None
    # What to do about a tilt that is out of reach.
    remedy: Note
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
        ends = [end for interval in self.region for end in interval]
        # Where two intervals touch, as after "or", nothing changes.
        cuts = [x for x in ends if self.support[0] < x < self.support[1] and ends.count(x) == 1]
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


class QuadratureTilts(Tilts):
    remedy = Note("smaller_factor")

    def __init__(
        self,
        name: str,
        prior: ScalarPrior,
        likelihood: Kernel,
        posterior: Distribution,
        region: tuple[Interval, ...],
    ) -> None:
        self.name, self.prior, self.support = name, prior, prior.support()
        self.centre = Landmark(float(posterior.median()), float(posterior.typical_width()))
        self.region = tuple(
            (a, b) for a, b in region if a < self.support[1] and b > self.support[0]
        )
        self._target = prior.target(likelihood)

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
