"""The beta, gamma and inverse gamma laws, with what the closed forms need of each.

All three have a Stein kernel τ = w(θ)/k, where w is a quadratic and k is the `strength`, and a
mean m/k. So one derivation serves them all. Each also has an axis y (logit or log) on which it
is nearly normal.
"""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy import special

from priorscope.numerics.arrays import EPS, Array, Numbers, anywhere, quiet, select, take
from priorscope.numerics.distribution import Distribution
from priorscope.numerics.roots import bisect
from priorscope.numerics.special import (
    gamma_quantile,
    gamma_tail,
    large_beta_tail,
    log_gamma_drop,
    log_gamma_peak,
)

# From here the expansion is good to nine digits, and SciPy's incomplete beta function starts to fail.
_LARGE_SHAPE = 1e10


@dataclass(frozen=True, eq=False)
class Law(Distribution):
    """A law with two positive parameters, to which data add."""

    a: Numbers
    b: Numbers

    # The coefficients of θ and θ² in w.
    quadratic: ClassVar[tuple[float, float]]
    upper_end: ClassVar[float] = np.inf
    # Whether swapping a and b gives the law of 1 − θ.
    has_mirror_image: ClassVar[bool] = False
    # Whether the upper tail falls only as a power, so that the mean may be barely finite.
    has_power_tail: ClassVar[bool] = False

    @classmethod
    def of_prior(cls, a: Numbers, b: Numbers) -> Self:
        """From a prior's two parameters as textbooks give them."""
        return cls(a, b)

    def support(self) -> tuple[float, float]:
        return 0.0, self.upper_end

    def map_parameters(self, change: Callable[[Numbers], Numbers]) -> Self:
        return type(self)(change(self.a), change(self.b))

    def take(self, rows: Any) -> Self:
        return type(self)(take(self.a, rows), take(self.b, rows))

    @staticmethod
    @abstractmethod
    def natural(a: Numbers, b: Numbers) -> tuple[Numbers, Numbers]:
        """(m, k). It is linear, so it also maps increments to increments."""

    @abstractmethod
    def shift(self, da: Numbers, db: Numbers) -> Numbers:
        """How far the mean moves when the parameters grow by these, without cancellation."""

    @abstractmethod
    def log_peak(self) -> Numbers:
        """The log of the largest density on the y axis."""

    @abstractmethod
    def log_drop(self, theta: Numbers) -> Numbers:
        """The log density on the y axis, less `log_peak`."""

    @abstractmethod
    def on_axis(self) -> tuple[Numbers, Numbers, Numbers]:
        """On the y axis: the mode, the curvature's inverse, and the third cumulant over it."""

    @abstractmethod
    def statistics(self, offset: Numbers) -> tuple[Numbers, Numbers]:
        """The change, from the mean, in what multiplies a and b in the log density."""

    def statistics_at(self, x: Numbers) -> tuple[Numbers, Numbers]:
        """`statistics` at x times the mean, where x may be too small to add to 1."""
        return np.log(x), self.statistics((x - 1) * self.mean())[1]

    @staticmethod
    @abstractmethod
    def slope_is_unbounded(da: Numbers, db: Numbers) -> Numbers:
        """Whether that of the ratio of two laws is, when their parameters differ by these."""

    @staticmethod
    def from_axis(y: Numbers) -> Numbers:
        return np.exp(y)

    @staticmethod
    def stretch(theta: Numbers) -> Numbers:
        """dθ/dy."""
        return theta

    @property
    def strength(self) -> Numbers:
        return self.natural(self.a, self.b)[1]

    @property
    def least_shape(self) -> Numbers:
        return self.a

    def mean(self) -> Numbers:
        m, k = self.natural(self.a, self.b)
        return m / k

    def typical_value(self) -> Numbers:
        """A point in the bulk, even where there is no mean."""
        return self.from_axis(np.minimum(self.on_axis()[0], 30 if self.upper_end == 1 else np.inf))

    def std(self) -> Numbers:
        mean, (linear, square) = self.mean(), self.quadratic
        room = self.strength - square
        return np.sqrt(mean) * np.sqrt((linear + square * mean) / select(room > 0, room, 0.0))

    def flux(self, theta: Numbers, density_on_axis: Numbers) -> Numbers:
        """τp, from the density on the y axis."""
        return density_on_axis / self.strength

    def log_density_inside(self, theta: Numbers) -> Numbers:
        return self.log_peak() + self.log_drop(theta) - np.log(self.stretch(theta))

    def _logpdf(self, theta: Array) -> Numbers:
        inside = self.log_density_inside(theta)
        at_end = np.isnan(inside)
        return np.where(at_end, self._logpdf_at_end(theta), inside) if anywhere(at_end) else inside

    @abstractmethod
    def _logpdf_at_end(self, theta: Array) -> Numbers: ...

    def _stein_kernel(self, theta: Array) -> Numbers:
        return theta / self.strength * (self.quadratic[0] + self.quadratic[1] * theta)


def _steep_at_zero(power: Numbers) -> Numbers:
    return (power < 1) & (power != 0)


class Beta(Law):
    quadratic = (1.0, -1.0)
    upper_end = 1.0
    has_mirror_image = True

    @staticmethod
    def slope_is_unbounded(da: Numbers, db: Numbers) -> Numbers:
        return _steep_at_zero(da) | _steep_at_zero(db)

    @staticmethod
    def natural(a: Numbers, b: Numbers) -> tuple[Numbers, Numbers]:
        return a, a + b

    def shift(self, da: Numbers, db: Numbers) -> Numbers:
        k = self.a + self.b
        return (da * (self.b / k) - db * (self.a / k)) / (k + da + db)

    def std(self) -> Numbers:
        k = self.a + self.b
        return np.sqrt(self.a / k) * np.sqrt(self.b / k / (k + 1))

    @property
    def least_shape(self) -> Numbers:
        return select(self.a < self.b, self.a, self.b)

    def log_peak(self) -> Numbers:
        return log_gamma_peak(self.a) + log_gamma_peak(self.b) - log_gamma_peak(self.a + self.b)

    def log_drop(self, theta: Numbers) -> Numbers:
        k = self.a + self.b
        return log_gamma_drop(self.a, k * theta) + log_gamma_drop(self.b, k * (1 - theta))

    def on_axis(self) -> tuple[Numbers, Numbers, Numbers]:
        return np.log(self.a / self.b), 1 / self.a + 1 / self.b, 1 / self.b - 1 / self.a

    def statistics(self, offset: Numbers) -> tuple[Numbers, Numbers]:
        k = self.a + self.b
        return np.log1p(offset * (k / self.a)), np.log1p(offset * (-k / self.b))

    @staticmethod
    def from_axis(y: Numbers) -> Numbers:
        theta = 1 / (1 + np.exp(-y))
        # Snapped so that 1 − θ is exact: see `_incomplete_beta`.
        return select(theta > 1e-12, 1 - (1 - theta), theta)

    @staticmethod
    def stretch(theta: Numbers) -> Numbers:
        return theta * (1 - theta)

    def _logpdf_at_end(self, theta: Array) -> Numbers:
        powers = special.xlogy(self.a - 1, theta) + special.xlog1py(self.b - 1, -theta)
        return powers - special.betaln(self.a, self.b)

    def _tail(self, theta: Array, lower: Numbers) -> Numbers:
        large = (self.a > _LARGE_SHAPE) & (self.b > _LARGE_SHAPE)
        if not anywhere(large):
            return self._incomplete_beta(theta, lower)
        rest = Beta(select(large, 1.0, self.a), select(large, 1.0, self.b))
        expansion = large_beta_tail(self.a, self.b, theta, lower)
        return select(large, expansion, rest._incomplete_beta(theta, lower))

    def _incomplete_beta(self, theta: Array, lower: Numbers) -> Numbers:
        a, b, mirror = self.a, self.b, 1 - theta
        tail = special.betainc(
            select(lower, a, b), select(lower, b, a), select(lower, theta, mirror)
        )
        # `betaincc` is ten times slower, so it serves only where the mirror image lost digits.
        inexact = (1 - mirror != theta) & np.logical_not(lower)
        return np.where(inexact, special.betaincc(a, b, theta), tail) if anywhere(inexact) else tail

    def _quantile(self, p: Array) -> Numbers:
        # SciPy's inverse misses at very large shapes, and at some such as (1000, 1e9) by far, so
        # each answer is checked against the CDF.
        theta = np.array(special.betaincinv(self.a, self.b, p))
        excess = self._tail(theta, True) - p
        missed = ~(abs(excess) <= 1e-8 * np.minimum(p, 1 - p) + 4 * EPS * p)
        if missed.any():
            a, b, level = (np.broadcast_to(v, theta.shape)[missed] for v in (self.a, self.b, p))
            theta[missed] = Beta(a, b)._searched_quantile(level, theta[missed], excess[missed])
        return theta

    def _searched_quantile(self, p: Array, guess: Array, excess: Array) -> Array:
        # Beside an end of the support, no float may do better than the guess.
        beside = np.nextafter(guess, np.where(excess > 0, 0.0, 1.0))
        wrong = ~((self._tail(beside, True) - p) * np.sign(excess) <= 0)
        wrong &= np.isfinite(self.a + self.b)
        if wrong.any():
            law, level = self.take(wrong), p[wrong]
            guess[wrong] = bisect(lambda x: law._tail(x, True) >= level, 0 * level, 0 * level + 1)
        return guess


class Gamma(Law):
    """Shape a and rate b."""

    quadratic = (1.0, 0.0)

    @staticmethod
    def slope_is_unbounded(da: Numbers, db: Numbers) -> Numbers:
        return _steep_at_zero(da) | (db < 0) | ((db == 0) & (da > 1))

    @staticmethod
    def natural(a: Numbers, b: Numbers) -> tuple[Numbers, Numbers]:
        return a, b

    def shift(self, da: Numbers, db: Numbers) -> Numbers:
        return (da - self.a * (db / self.b)) / (self.b + db)

    def log_peak(self) -> Numbers:
        return log_gamma_peak(self.a)

    def log_drop(self, theta: Numbers) -> Numbers:
        return log_gamma_drop(self.a, self.b * theta)

    def on_axis(self) -> tuple[Numbers, Numbers, Numbers]:
        return np.log(self.a / self.b), 1 / self.a, -1 / self.a

    def statistics(self, offset: Numbers) -> tuple[Numbers, Numbers]:
        return np.log1p(offset * (self.b / self.a)), -offset

    def _logpdf_at_end(self, theta: Array) -> Numbers:
        return special.xlogy(self.a - 1, theta * self.b) + np.log(self.b) - theta * self.b

    def _tail(self, theta: Array, lower: Numbers) -> Numbers:
        return gamma_tail(self.a, self.b * theta, lower)

    def _quantile(self, p: Array) -> Numbers:
        return gamma_quantile(self.a, p, lower=True) / self.b


class InverseGamma(Law):
    """Shape a + 1 and scale b. The mean is b/a, and a may be too small to survive adding 1."""

    quadratic = (0.0, 1.0)
    has_power_tail = True

    @classmethod
    def of_prior(cls, a: Numbers, b: Numbers) -> Self:
        return cls(a - 1, b)

    @staticmethod
    def slope_is_unbounded(da: Numbers, db: Numbers) -> Numbers:
        return (db < 0) | (da < -1) | ((db == 0) & _steep_at_zero(-da))

    def statistics_at(self, x: Numbers) -> tuple[Numbers, Numbers]:
        return -np.log(x), (1 - 1 / x) / self.mean()

    @staticmethod
    def natural(a: Numbers, b: Numbers) -> tuple[Numbers, Numbers]:
        return b, a

    def shift(self, da: Numbers, db: Numbers) -> Numbers:
        return (db - self.b * (da / self.a)) / (self.a + da)

    @quiet
    def std(self) -> Numbers:
        return super().std()

    @quiet
    def typical_width(self) -> Numbers:
        sd = self.std()
        if not anywhere(self.a < 2):
            return sd
        half = (self._quantile(np.array(0.84)) - self._quantile(np.array(0.16))) / 2
        return self._sd_unless_too_wide(sd, half)

    def log_peak(self) -> Numbers:
        return log_gamma_peak(self.a + 1)

    def log_drop(self, theta: Numbers) -> Numbers:
        return log_gamma_drop(self.a + 1, self.b / theta)

    def on_axis(self) -> tuple[Numbers, Numbers, Numbers]:
        return np.log(self.b / (self.a + 1)), 1 / (self.a + 1), 1 / (self.a + 1)

    def statistics(self, offset: Numbers) -> tuple[Numbers, Numbers]:
        mean = self.b / self.a
        return -np.log1p(offset / mean), offset / (mean + offset) / mean

    def flux(self, theta: Numbers, density_on_axis: Numbers) -> Numbers:
        return theta * density_on_axis / self.a

    def _logpdf_at_end(self, theta: Array) -> Numbers:
        return -np.inf

    def _tail(self, theta: Array, lower: Numbers) -> Numbers:
        return gamma_tail(self.a + 1, self.b / theta, np.logical_not(lower))

    def _quantile(self, p: Array) -> Numbers:
        return self.b / gamma_quantile(self.a + 1, p, lower=False)
