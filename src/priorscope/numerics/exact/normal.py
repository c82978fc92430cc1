"""Two normal posteriors for one normal estimate. Everything has a short formula."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from priorscope.numerics.arrays import EPS, Array, Numbers, everywhere, select
from priorscope.numerics.distribution import Distribution
from priorscope.numerics.pair import Distance, Pair, UpperBounds
from priorscope.numerics.special import LOG_ROOT_TWO_PI


@dataclass(frozen=True, eq=False)
class Normal(Distribution):
    location: Numbers
    scale: Numbers

    def mean(self) -> Numbers:
        return self.location

    def std(self) -> Numbers:
        return self.scale

    def support(self) -> tuple[float, float]:
        return -np.inf, np.inf

    def map_parameters(self, change: Callable[[Numbers], Numbers]) -> "Normal":
        return Normal(change(self.location), change(self.scale))

    def _logpdf(self, theta: Array) -> Numbers:
        z = (theta - self.location) / self.scale
        return -z * z / 2 - np.log(self.scale) - LOG_ROOT_TWO_PI

    log_density_inside, typical_value = _logpdf, mean

    def _tail(self, theta: Array, lower: Numbers) -> Numbers:
        return special.ndtr(select(lower, 1, -1) * (theta - self.location) / self.scale)

    def _quantile(self, p: Array) -> Numbers:
        return self.location + self.scale * special.ndtri(p)

    def _stein_kernel(self, theta: Array) -> Numbers:
        return self.scale**2 + 0 * theta


def update(value: Numbers, se: Numbers, prior: tuple[float, float]) -> Normal:
    """The posterior under a prior (mean, sd). An infinite sd is the flat prior."""
    mean, sd = prior
    if everywhere(sd == np.inf):
        return Normal(value, se)
    total = np.hypot(sd, se)
    return Normal(mean * (se / total) ** 2 + value * (sd / total) ** 2, se * (sd / total))


def mean_size(centre: Numbers, scale: Numbers) -> Numbers:
    """E|centre + scale · Z|."""
    z = select(scale > 0, abs(centre) / scale, np.inf)
    return abs(centre) * special.erf(z / np.sqrt(2)) + 2 * scale * np.exp(
        -z * z / 2 - LOG_ROOT_TWO_PI
    )


class NormalPair(Pair):
    """Lengths are formed from ratios of scales, since precisions overflow at 1e±150."""

    method = "closed form"

    def __init__(
        self, value: Numbers, se: Numbers, first: tuple[float, float], second: tuple[float, float]
    ) -> None:
        self._value, self._se, self._priors = value, se, (first, second)
        (wide_mean, wide), (narrow_mean, narrow) = sorted(self._priors, key=lambda p: -p[1])
        self._same_width = wide == narrow
        self._wide, self._narrow = (update(value, se, (0.0, sd)).scale for sd in (wide, narrow))
        # (k₂ − k₁)/k₂ for the posterior precisions k, from the priors' own difference.
        squeeze = 1.0 if wide == np.inf else (wide - narrow) / wide * (1 + narrow / wide)
        self._gain = (self._narrow / narrow) ** 2 * squeeze
        pull = (self._wide / wide) ** 2 * (narrow_mean - wide_mean)
        tilt = self._gain * (self._wide / se) ** 2 * (narrow_mean - value)
        self._shift = pull + tilt
        self._rounding = 8 * EPS * (abs(pull) + abs(tilt))

    @cached_property
    def posteriors(self) -> tuple[Normal, Normal]:
        first, second = (update(self._value, self._se, prior) for prior in self._priors)
        return first, second

    def distance(self) -> Distance:
        narrowing = self._wide * self._gain / (1 + self._narrow / self._wide)
        distance = mean_size(self._shift, narrowing)
        return Distance(distance, self._rounding + 16 * EPS * distance, abs(self._shift))

    def upper_bounds(self) -> UpperBounds:
        # (log ρ)′ is linear in θ, and τ is the base's variance.
        ratio = self._wide / self._narrow
        stein = np.fmin(
            mean_size(self._shift, self._gain * self._wide),
            mean_size(self._shift, self._gain * self._wide * ratio),
        )
        # With the wide base, r = p₂/p₁ is a bell of this width, steepest one width from its top.
        width = self._narrow / np.sqrt(self._gain)
        log_top = np.log(ratio) + (self._shift / self._wide) ** 2 / (2 * self._gain)
        variance = np.exp(log_top - 0.5 + np.log(self._wide / width)) * self._wide
        if self._same_width:
            variance = select(self._shift == 0, 0 * stein, np.inf + 0 * stein)
        return UpperBounds(stein, variance, np.full(np.shape(stein), self._same_width)[()])

    def log_evidence_ratio(self) -> Numbers:
        first, second = (
            Normal(mean, np.hypot(sd, self._se))._logpdf(self._value) for mean, sd in self._priors
        )
        return second - first
