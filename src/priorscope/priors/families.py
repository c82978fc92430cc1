"""The prior families. To add one, add a class here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy import special

from priorscope.errors import InputError
from priorscope.numerics.arrays import Array, Numbers, anywhere, everywhere, select
from priorscope.numerics.distribution import Distribution
from priorscope.numerics.exact import laws, normal
from priorscope.numerics.kernel import POSITIVE, REAL, UNIT, Interval, Landmark, Points
from priorscope.numerics.special import LOG_ROOT_TWO_PI, gamma_tail
from priorscope.priors.family import Family

_LOCATION_SCALE = {"mu": "location", "loc": "location", "sigma": "scale", "s": "scale"}
_DEGREES = {"nu": "df", "dof": "df"}


def _by_precision(*others: str) -> dict[tuple[str, ...], Callable[..., tuple[Numbers, ...]]]:
    """The conversion for a family whose last parameter is a scale, given as 1/scale²."""
    return {(*others, "precision"): lambda *values: (*values[:-1], values[-1] ** -0.5)}


@dataclass(frozen=True)
class Flat(Family):
    names = ("flat",)
    support = REAL
    landmarks = ()
    log_constant = 0.0
    proper = False

    def log_kernel(self, points: Points) -> Array:
        return np.zeros(np.shape(points.value))

    def conjugate(self, law: type[Distribution]) -> tuple[float, float] | None:
        limits: dict[type[Distribution], tuple[float, float]] = {
            laws.Beta: (1.0, 1.0),
            laws.Gamma: (1.0, 0.0),
            laws.InverseGamma: (-1.0, 0.0),
            normal.Normal: (0.0, np.inf),
        }
        return limits[law]


@dataclass(frozen=True)
class Uniform(Family):
    lower: Numbers
    upper: Numbers

    names = ("uniform",)
    synonyms: ClassVar = {"a": "lower", "low": "lower", "min": "lower"}
    synonyms.update({"b": "upper", "high": "upper", "max": "upper"})
    any_sign: ClassVar[tuple[str, ...]] = ("upper", "lower")
    units: ClassVar = {"lower": 1, "upper": 1}
    end_names = ("lower", "upper")
    landmarks = ()
    log_kernel = Flat.log_kernel

    def __post_init__(self) -> None:
        if anywhere(self.lower >= self.upper):
            raise InputError(f"{self.names[0]}(lower, upper) needs lower to be less than upper.")

    @property
    def support(self) -> Interval:
        return self.lower, self.upper

    @property
    def log_constant(self) -> Numbers:
        return -np.log(self.upper - self.lower)

    def tails(self, theta: Numbers) -> tuple[Numbers, Numbers]:
        width = self.upper - self.lower
        return (theta - self.lower) / width, (self.upper - theta) / width

    def conjugate(self, law: type[Distribution]) -> tuple[float, float] | None:
        return (1.0, 1.0) if law is laws.Beta and self.lower <= 0 and self.upper >= 1 else None

    def widened_arguments(self, width: str) -> list[str]:
        fixed = 0.0 if self.lower == 0 else (self.lower + self.upper) / 2
        return [f"{fixed!r} + {end - fixed!r}*{width}" for end in self.support]


@dataclass(frozen=True)
class Normal(Family):
    mean: Numbers
    sd: Numbers

    names = ("normal", "gaussian")
    synonyms: ClassVar = {"mu": "mean", "loc": "mean", "location": "mean", "sigma": "sd"}
    synonyms.update({"scale": "sd", "std": "sd", "tau": "precision", "var": "variance"})
    conversions: ClassVar = {
        ("mean", "variance"): lambda mean, variance: (mean, variance**0.5),
        **_by_precision("mean"),
    }
    any_sign = ("mean",)
    location_name, scale_name = "mean", "sd"
    units: ClassVar = {"mean": 1, "sd": 1, "variance": 2, "precision": -2}
    support = REAL

    @property
    def landmarks(self) -> tuple[Landmark, ...]:
        return (Landmark(self.mean, self.sd),)

    @property
    def log_constant(self) -> Numbers:
        return -np.log(self.sd) - LOG_ROOT_TWO_PI

    def log_kernel(self, points: Points) -> Array:
        z = points.minus(self.mean) / self.sd
        return -0.5 * z * z

    def log_change(self, points: Points, centre: float) -> Array:
        step = points.minus(centre) / self.sd
        return -step * ((centre - self.mean) / self.sd + step / 2)

    def conjugate(self, law: type[Distribution]) -> tuple[float, float] | None:
        return (self.mean, self.sd) if law is normal.Normal else None

    def heavier_tailed(self) -> Family:
        return StudentT(3.0, self.mean, self.sd)


class _LocationScale(Family):
    location: Numbers
    scale: Numbers

    synonyms: ClassVar = {**_LOCATION_SCALE, "mean": "location", "b": "scale"}
    any_sign: ClassVar[tuple[str, ...]] = ("location",)
    location_name, scale_name = "location", "scale"
    units: ClassVar = {"location": 1, "scale": 1, "precision": -2}
    support = REAL

    @property
    def landmarks(self) -> tuple[Landmark, ...]:
        return (Landmark(self.location, self.scale),)


@dataclass(frozen=True)
class StudentT(_LocationScale):
    df: Numbers
    location: Numbers
    scale: Numbers

    names = ("student_t", "t")
    synonyms: ClassVar = {**_LOCATION_SCALE, **_DEGREES, "mean": "location", "lam": "precision"}
    conversions: ClassVar = _by_precision("df", "location")

    @property
    def log_constant(self) -> Numbers:
        return np.log(special.poch(self.df / 2, 0.5) / np.sqrt(self.df * np.pi) / self.scale)

    def tails(self, theta: Numbers) -> tuple[Numbers, Numbers]:
        z = (theta - self.location) / self.scale
        return special.stdtr(self.df, z), special.stdtr(self.df, -z)

    def log_kernel(self, points: Points) -> Array:
        unit = self.scale * np.sqrt(self.df)
        z = points.minus(self.location) / unit
        logs = np.log1p(z * z)
        if anywhere(overflowed := logs > 600):
            logs = np.where(
                overflowed, 2 * (points.log_distance(self.location) - np.log(unit)), logs
            )
        return -(self.df + 1) / 2 * logs


@dataclass(frozen=True)
class Cauchy(_LocationScale):
    location: Numbers
    scale: Numbers

    names = ("cauchy",)
    synonyms: ClassVar = {**_LOCATION_SCALE, "alpha": "location", "beta": "scale"}

    @property
    def log_constant(self) -> Numbers:
        return -np.log(np.pi * self.scale)

    def log_kernel(self, points: Points) -> Array:
        return StudentT(1.0, self.location, self.scale).log_kernel(points)


@dataclass(frozen=True)
class Laplace(_LocationScale):
    location: Numbers
    scale: Numbers

    names = ("laplace", "double_exponential")
    smooth = False

    @property
    def log_constant(self) -> Numbers:
        return -np.log(2 * self.scale)

    def log_kernel(self, points: Points) -> Array:
        return -np.abs(points.minus(self.location)) / self.scale

    def log_change(self, points: Points, centre: float) -> Array:
        side = np.sign(centre - self.location)
        same_side = side * points.minus(self.location) > 0
        plain = self.log_kernel(points) + abs(centre - self.location) / self.scale
        return np.where(same_side, -side * points.minus(centre) / self.scale, plain)


@dataclass(frozen=True)
class Logistic(_LocationScale):
    location: Numbers
    scale: Numbers

    names = ("logistic",)

    @property
    def log_constant(self) -> Numbers:
        return -np.log(self.scale)

    def log_kernel(self, points: Points) -> Array:
        tail = Laplace(self.location, self.scale).log_kernel(points)
        return tail - 2 * np.log1p(np.exp(tail))

    def log_change(self, points: Points, centre: float) -> Array:
        tails = Laplace(self.location, self.scale)
        here, there = (np.log1p(np.exp(tails.log_kernel(p))) for p in (points, Points.at(centre)))
        return tails.log_change(points, centre) - 2 * (here - there)


class _FromCentre(Family):
    """A family that is measured from a point in its bulk, so that huge shapes keep their digits."""

    @property
    def centre(self) -> Numbers:
        raise NotImplementedError

    def log_kernel(self, points: Points) -> Array:
        return self.log_change(points, self.centre)


def _of_hazard(cumulative: Numbers) -> tuple[Numbers, Numbers]:
    """The two tails."""
    return -np.expm1(-cumulative), np.exp(-cumulative)


def _power(exponent: Numbers, points: Points, centre: Numbers, origin: float = 0.0) -> Numbers:
    """The log change in |θ − origin|^exponent, which is 0 for exponent 0 even at the origin."""
    if not anywhere(exponent != 0):
        return np.zeros(np.shape(points.value))
    return exponent * points.log_ratio(centre, origin)


@dataclass(frozen=True)
class Beta(_FromCentre):
    alpha: Numbers
    beta: Numbers

    names = ("beta",)
    widening: ClassVar = {"alpha": -2, "beta": -2}
    synonyms: ClassVar = {"a": "alpha", "shape1": "alpha", "b": "beta", "shape2": "beta"}
    synonyms.update({"mu": "mean", "sigma": "sd", "nu": "n", "kappa": "n"})
    synonyms.update({"concentration1": "alpha", "concentration0": "beta"})
    conversions: ClassVar = {
        ("mean", "sd"): lambda m, sd: tuple(p * (m * (1 - m) / sd**2 - 1) for p in (m, 1 - m)),
        ("mean", "n"): lambda mean, n: (mean * n, (1 - mean) * n),
    }
    may_be_zero = ("alpha", "beta")
    support = UNIT

    @property
    def centre(self) -> Numbers:
        return (self.alpha + 1) / (self.alpha + self.beta + 2)

    @property
    def landmarks(self) -> tuple[Landmark, ...]:
        least, total = min(self.alpha, self.beta), self.alpha + self.beta + 2
        position = self.centre if least > 3 else float(self.alpha > self.beta)
        return (Landmark(position, (least + 1) ** 0.5 / total),)

    @property
    def log_constant(self) -> Numbers:
        return laws.Beta(self.alpha, self.beta).log_density_inside(self.centre)

    def tails(self, theta: Numbers) -> tuple[Numbers, Numbers]:
        below = special.betainc(self.alpha, self.beta, theta)
        return below, special.betainc(self.beta, self.alpha, 1 - theta)

    def log_change(self, points: Points, centre: float) -> Array:
        if everywhere((self.alpha + self.beta < 100) & (self.alpha != 1) & (self.beta != 1)):
            # Small shapes lose no digits, and a mixture's components can then share these logs.
            near, far = (
                points.log_distance(0.0) - np.log(centre),
                points.log_distance(1.0) - np.log1p(-centre),
            )
            return (self.alpha - 1) * near + (self.beta - 1) * far
        return _power(self.alpha - 1, points, centre) + _power(self.beta - 1, points, centre, 1.0)

    def conjugate(self, law: type[Distribution]) -> tuple[float, float] | None:
        return (self.alpha, self.beta) if law is laws.Beta else None


@dataclass(frozen=True)
class Gamma(_FromCentre):
    shape: Numbers
    rate: Numbers

    names = ("gamma",)
    widening: ClassVar = {"shape": -2, "rate": -2}
    units: ClassVar = {"rate": -1, "scale": 1, "mean": 1, "sd": 1}
    synonyms: ClassVar = {"alpha": "shape", "a": "shape", "concentration": "shape"}
    synonyms.update({"beta": "rate", "b": "rate", "mu": "mean", "sigma": "sd"})
    conversions: ClassVar = {
        ("shape", "scale"): lambda shape, scale: (shape, 1 / scale),
        ("mean", "sd"): lambda mean, sd: ((mean / sd) ** 2, mean / sd / sd),
    }
    may_be_zero = ("shape", "rate")
    support = POSITIVE

    @property
    def centre(self) -> Numbers:
        return (self.shape + 1) / select(self.rate > 0, self.rate, self.shape + 1)

    @property
    def landmarks(self) -> tuple[Landmark, ...]:
        if self.rate == 0:
            return ()
        position = self.shape / self.rate if self.shape > 3 else 0.0
        return (Landmark(position, (self.shape + 1) ** 0.5 / self.rate),)

    @property
    def log_constant(self) -> Numbers:
        return laws.Gamma(self.shape, self.rate).log_density_inside(self.centre)

    def tails(self, theta: Numbers) -> tuple[Numbers, Numbers]:
        z = self.rate * theta
        return gamma_tail(self.shape, z, True), gamma_tail(self.shape, z, False)

    def log_change(self, points: Points, centre: float) -> Array:
        power = _power(self.shape - 1, points, centre)
        return power - self.rate * points.minus(centre) if anywhere(self.rate > 0) else power

    def conjugate(self, law: type[Distribution]) -> tuple[float, float] | None:
        if law is laws.InverseGamma and everywhere(self.rate == 0):
            return -self.shape, 0.0
        return (self.shape, self.rate) if law is laws.Gamma else None


@dataclass(frozen=True)
class InverseGamma(_FromCentre):
    shape: Numbers
    scale: Numbers

    names = ("inv_gamma", "inverse_gamma")
    widening: ClassVar = {"shape": -2, "scale": -2}
    units: ClassVar = {"scale": 1, "mean": 1, "sd": 1}
    synonyms: ClassVar = {"alpha": "shape", "a": "shape", "concentration": "shape"}
    synonyms.update({"beta": "scale", "b": "scale", "mu": "mean", "sigma": "sd"})
    conversions: ClassVar = {
        ("mean", "sd"): lambda mean, sd: ((mean / sd) ** 2 + 2, mean * ((mean / sd) ** 2 + 1))
    }
    may_be_zero = ("shape", "scale")
    support = POSITIVE

    @property
    def centre(self) -> Numbers:
        return select(self.scale > 0, self.scale / (self.shape + 1), 1.0)

    @property
    def landmarks(self) -> tuple[Landmark, ...]:
        if self.scale == 0:
            return ()
        position = self.centre if self.shape > 3 else 0.0
        return (Landmark(position, self.centre / (self.shape + 2) ** 0.5),)

    @property
    def log_constant(self) -> Numbers:
        reciprocal = laws.Gamma(self.shape, 1.0).log_density_inside(self.shape + 1)
        return reciprocal + np.log((self.shape + 1) / self.centre)

    def tails(self, theta: Numbers) -> tuple[Numbers, Numbers]:
        return Gamma(self.shape, self.scale).tails(np.divide(1, theta))[::-1]

    def log_change(self, points: Points, centre: float) -> Array:
        logs = points.log_ratio(centre)
        power = -(self.shape + 1) * logs
        return power - self.scale / centre * np.expm1(-logs) if anywhere(self.scale > 0) else power

    def conjugate(self, law: type[Distribution]) -> tuple[float, float] | None:
        if law is laws.Gamma and everywhere(self.scale == 0):
            return -self.shape, 0.0
        return (self.shape, self.scale) if law is laws.InverseGamma else None


@dataclass(frozen=True)
class LogNormal(Family):
    meanlog: Numbers
    sdlog: Numbers

    names = ("lognormal",)
    widening: ClassVar = {"sdlog": 1}
    units: ClassVar = {"meanlog": 0}
    log_location = "meanlog"
    synonyms: ClassVar = {"mu": "meanlog", "sigma": "sdlog", "tau": "precision"}
    conversions: ClassVar = _by_precision("meanlog")
    any_sign = ("meanlog",)
    support = POSITIVE

    @cached_property
    def _median(self) -> Numbers:
        return np.exp(np.minimum(np.maximum(self.meanlog, -690), 690))

    @property
    def landmarks(self) -> tuple[Landmark, ...]:
        position = float(self._median) if self.sdlog < 0.5 else 0.0
        return (Landmark(position, float(self._median) * min(self.sdlog, 1.0)),)

    @property
    def log_constant(self) -> Numbers:
        return -self.meanlog - np.log(self.sdlog) - LOG_ROOT_TWO_PI

    def tails(self, theta: Numbers) -> tuple[Numbers, Numbers]:
        z = (np.log(theta) - self.meanlog) / self.sdlog
        return special.ndtr(z), special.ndtr(-z)

    def log_kernel(self, points: Points) -> Array:
        logs = points.log_ratio(self._median) + (np.log(self._median) - self.meanlog)
        return -logs * (1 + logs / (2 * self.sdlog**2))

    def log_change(self, points: Points, centre: float) -> Array:
        step = points.log_ratio(centre)
        return -step * (1 + (np.log(centre) - self.meanlog + step / 2) / self.sdlog**2)


@dataclass(frozen=True)
class Weibull(_FromCentre):
    shape: Numbers
    scale: Numbers

    names = ("weibull",)
    widening: ClassVar = {"shape": -1}
    units: ClassVar = {"scale": 1}
    synonyms: ClassVar = {"alpha": "shape", "k": "shape", "sigma": "scale", "beta": "scale"}
    support = POSITIVE

    @property
    def centre(self) -> Numbers:
        return self.scale

    @property
    def landmarks(self) -> tuple[Landmark, ...]:
        return (Landmark(self.scale, self.scale / max(self.shape, 1.0)),)

    @property
    def log_constant(self) -> Numbers:
        return np.log(self.shape / self.scale) - 1

    def tails(self, theta: Numbers) -> tuple[Numbers, Numbers]:
        return _of_hazard(np.power(theta / self.scale, self.shape))

    def log_change(self, points: Points, centre: float) -> Array:
        level = np.power(centre / self.scale, self.shape)
        growth = np.expm1(self.shape * points.log_ratio(centre))
        return _power(self.shape - 1, points, centre) - level * growth


@dataclass(frozen=True)
class InverseGaussian(_FromCentre):
    mean: Numbers
    shape: Numbers

    names = ("inv_gaussian", "inverse_gaussian", "wald")
    widening: ClassVar = {"shape": -2}
    units: ClassVar = {"mean": 1, "shape": 1, "sd": 1}
    synonyms: ClassVar = {"mu": "mean", "lam": "shape", "lambda": "shape", "sigma": "sd"}
    conversions: ClassVar = {
        ("mean", "sd"): lambda mean, sd: (mean, mean * (mean / sd) ** 2),
        ("mean", "phi"): lambda mean, phi: (mean, mean * phi),
        ("shape", "phi"): lambda shape, phi: (shape / phi, shape),
    }
    support = POSITIVE

    @property
    def centre(self) -> Numbers:
        return self.mean

    @property
    def landmarks(self) -> tuple[Landmark, ...]:
        if self.shape > self.mean:
            return (Landmark(self.mean, self.mean * (self.mean / self.shape) ** 0.5),)
        return Landmark(0.0, self.shape / 3), Landmark(0.0, self.mean * (self.mean / self.shape))

    @property
    def log_constant(self) -> Numbers:
        return np.log(self.shape) / 2 - 1.5 * np.log(self.mean) - LOG_ROOT_TWO_PI

    def log_change(self, points: Points, centre: float) -> Array:
        # The exponent is (shape/mean)·cosh(log(θ/mean)); a difference of cosh is a product of sinh.
        step, start = points.log_ratio(centre), np.log(centre / self.mean)
        rise = 2 * np.sinh(start + step / 2) * np.sinh(step / 2)
        return -1.5 * step - self.shape / self.mean * rise


class _Positive(Family):
    """Another family on the positive half-line, under its own name and arguments."""

    support = POSITIVE
    units: ClassVar[Mapping[str, float]] = {"scale": 1, "rate": -1, "precision": -2}
    log_share: ClassVar[float] = -np.log(2)
    synonyms: ClassVar = {"sigma": "scale", "s": "scale", "beta": "scale", **_DEGREES}

    @property
    def whole(self) -> Family:
        raise NotImplementedError

    @property
    def landmarks(self) -> tuple[Landmark, ...]:
        return self.whole.landmarks

    @property
    def log_constant(self) -> Numbers:
        return self.whole.log_constant - self.log_share

    def tails(self, theta: Numbers) -> tuple[Numbers, Numbers]:
        below, above = self.whole.tails(theta)
        return (below - above, 2 * above) if self.log_share else (below, above)

    def log_kernel(self, points: Points) -> Array:
        return self.whole.log_kernel(points)

    def log_change(self, points: Points, centre: float) -> Array:
        return self.whole.log_change(points, centre)


@dataclass(frozen=True)
class Exponential(_Positive):
    rate: Numbers

    names = ("exponential",)
    widening: ClassVar = {"rate": -1}
    synonyms: ClassVar = {"lam": "rate", "lambda": "rate", "mean": "scale"}
    conversions: ClassVar = {("scale",): lambda scale: (1 / scale,)}
    log_share = 0.0

    @property
    def whole(self) -> Family:
        return Gamma(1.0, self.rate)

    def conjugate(self, law: type[Distribution]) -> tuple[float, float] | None:
        return self.whole.conjugate(law)


@dataclass(frozen=True)
class HalfNormal(_Positive):
    scale: Numbers

    names = ("half_normal",)
    scale_name = "scale"
    synonyms: ClassVar = {"sigma": "scale", "sd": "scale", "s": "scale", "tau": "precision"}
    conversions: ClassVar = _by_precision()

    @property
    def whole(self) -> Family:
        return Normal(0.0, self.scale)

    def heavier_tailed(self) -> Family:
        return HalfStudentT(3.0, self.scale)


@dataclass(frozen=True)
class HalfCauchy(_Positive):
    scale: Numbers

    names = ("half_cauchy",)
    scale_name = "scale"

    @property
    def whole(self) -> Family:
        return Cauchy(0.0, self.scale)


@dataclass(frozen=True)
class HalfStudentT(_Positive):
    df: Numbers
    scale: Numbers

    names = ("half_student_t", "half_t")
    synonyms: ClassVar = {**_Positive.synonyms, "lam": "precision"}
    conversions: ClassVar = _by_precision("df")
    scale_name = "scale"

    @property
    def whole(self) -> Family:
        return StudentT(self.df, 0.0, self.scale)


@dataclass(frozen=True)
class Rayleigh(_Positive):
    scale: Numbers

    names = ("rayleigh",)
    is_redundant = True
    scale_name = "scale"
    log_share = 0.0

    @property
    def whole(self) -> Family:
        return Weibull(2.0, np.sqrt(2) * self.scale)


@dataclass(frozen=True)
class ScaledInverseChiSquare(_Positive):
    """A prior on a variance, whose `scale` is a standard deviation."""

    df: Numbers
    scale: Numbers

    names = ("scaled_inv_chi_square",)
    is_redundant = True
    widening: ClassVar = {"df": -2}
    units: ClassVar = {"scale": 0.5}
    log_share = 0.0

    @property
    def whole(self) -> Family:
        return InverseGamma(self.df / 2, self.df / 2 * self.scale * self.scale)

    def conjugate(self, law: type[Distribution]) -> tuple[float, float] | None:
        return self.whole.conjugate(law)


@dataclass(frozen=True)
class Frechet(_FromCentre):
    shape: Numbers
    scale: Numbers

    names = ("frechet",)
    widening: ClassVar = {"shape": -1}
    units: ClassVar = {"scale": 1}
    synonyms: ClassVar = {"alpha": "shape", "sigma": "scale", "s": "scale"}
    support = POSITIVE
    centre, landmarks, log_constant = Weibull.centre, Weibull.landmarks, Weibull.log_constant

    def tails(self, theta: Numbers) -> tuple[Numbers, Numbers]:
        return _of_hazard(np.power(theta / self.scale, -self.shape))[::-1]

    def log_change(self, points: Points, centre: float) -> Array:
        logs, level = points.log_ratio(centre), np.power(self.scale / centre, self.shape)
        return -(self.shape + 1) * logs - level * np.expm1(-self.shape * logs)


@dataclass(frozen=True)
class Pareto(_FromCentre):
    minimum: Numbers
    shape: Numbers

    names = ("pareto",)
    widening: ClassVar = {"shape": -1}
    units: ClassVar = {"minimum": 1}
    end_names = ("minimum",)
    synonyms: ClassVar = {"y_min": "minimum", "m": "minimum", "scale": "minimum", "alpha": "shape"}

    @property
    def support(self) -> Interval:
        return self.minimum, np.inf

    @property
    def centre(self) -> Numbers:
        return self.minimum

    @property
    def landmarks(self) -> tuple[Landmark, ...]:
        return (Landmark(self.minimum, self.minimum / (self.shape + 1)),)

    @property
    def log_constant(self) -> Numbers:
        return np.log(self.shape) - np.log(self.minimum)

    def tails(self, theta: Numbers) -> tuple[Numbers, Numbers]:
        return _of_hazard(self.shape * np.log(theta / self.minimum))

    def log_change(self, points: Points, centre: float) -> Array:
        return -(self.shape + 1) * points.log_ratio(centre)


@dataclass(frozen=True)
class LogUniform(Uniform):
    names = ("log_uniform",)
    any_sign = ()

    @property
    def landmarks(self) -> tuple[Landmark, ...]:  # type: ignore[override]
        return (Landmark(self.lower, min(self.lower, self.upper - self.lower)),)

    @property
    def log_constant(self) -> Numbers:
        return -np.log(self.lower) - np.log(Points.at(self.upper).log_ratio(self.lower))

    def tails(self, theta: Numbers) -> tuple[Numbers, Numbers]:
        return Uniform(np.log(self.lower), np.log(self.upper)).tails(np.log(theta))

    def log_kernel(self, points: Points) -> Array:
        return -points.log_ratio(self.lower)

    def conjugate(self, law: type[Distribution]) -> None:
        return None

    def widened_arguments(self, width: str) -> list[str]:
        # A power of the ends' ratio would soon overflow.
        middle = self.lower**0.5 * self.upper**0.5
        return [f"{middle!r} {sign} (1 + {self.upper / middle - 1!r}*{width})" for sign in "/*"]


@dataclass(frozen=True)
class Gumbel(_LocationScale):
    location: Numbers
    scale: Numbers

    names = ("gumbel",)
    synonyms: ClassVar = {"mu": "location", "loc": "location", "beta": "scale"}

    @property
    def log_constant(self) -> Numbers:
        return -np.log(self.scale) - 1

    def log_kernel(self, points: Points) -> Array:
        return self.log_change(points, self.location)

    def log_change(self, points: Points, centre: float) -> Array:
        step, start = points.minus(centre) / self.scale, (centre - self.location) / self.scale
        # The change in exp(−z), measured from whichever of the two is larger.
        larger = np.exp(-start - np.minimum(step, 0))
        change = np.sign(step) * larger * np.expm1(-np.abs(step))
        return np.where(change == np.inf, -np.inf, -step - change)


@dataclass(frozen=True)
class SkewNormal(_LocationScale):
    location: Numbers
    scale: Numbers
    alpha: Numbers

    names = ("skew_normal",)
    any_sign = ("location", "alpha")
    synonyms: ClassVar = {**_LOCATION_SCALE, "xi": "location", "omega": "scale", "tau": "precision"}
    conversions: ClassVar = {
        ("location", "precision", "alpha"): lambda at, precision, alpha: (
            at,
            precision**-0.5,
            alpha,
        )
    }

    @property
    def landmarks(self) -> tuple[Landmark, ...]:
        return Landmark(self.location, self.scale), Landmark(self.location, self._short_tail.sd)

    @property
    def _short_tail(self) -> Normal:
        return Normal(self.location, self.scale / np.hypot(1, self.alpha))

    @property
    def log_constant(self) -> Numbers:
        return np.log(2 / self.scale) - LOG_ROOT_TWO_PI

    def _slant(self, points: Points) -> Array:
        return np.nan_to_num(self.alpha * points.minus(self.location) / self.scale)

    def log_kernel(self, points: Points) -> Array:
        even = Normal(self.location, self.scale).log_kernel(points)
        return even + special.log_ndtr(self._slant(points))

    def log_change(self, points: Points, centre: float) -> Array:
        here, there = self._slant(points), self._slant(Points.at(centre))
        plain = Normal(self.location, self.scale).log_change(points, centre)
        plain = plain + special.log_ndtr(here) - special.log_ndtr(there)
        # In the short tail it is a narrower normal, times a factor that changes slowly.
        slow = np.log(special.erfcx(-here / np.sqrt(2)) / special.erfcx(-there / np.sqrt(2)))
        short = self._short_tail.log_change(points, centre) + slow
        return np.where((here < 0) & (there < 0), short, plain)


@dataclass(frozen=True)
class VonMises(Family):
    """Its formula repeats, so it lies on one turn: from −π to π, or wherever the bounds put it."""

    mean: Numbers
    kappa: Numbers
    turn: Interval = field(default=(-np.pi, np.pi), kw_only=True)

    names = ("von_mises",)
    widening: ClassVar = {"kappa": -2}
    synonyms: ClassVar = {"mu": "mean", "loc": "mean", "location": "mean", "concentration": "kappa"}
    any_sign, may_be_zero = ("mean",), ("kappa",)
    proper = True

    @property
    def support(self) -> Interval:
        return self.turn

    def widened_arguments(self, width: str) -> list[str]:
        return super().widened_arguments(width) if self.kappa else []

    def between(self, low: Numbers, high: Numbers) -> Family:
        is_inside = everywhere((low >= self.turn[0]) & (high <= self.turn[1]))
        if is_inside or not np.isfinite(high - low).all():
            return self
        # π is often typed to four places.
        if np.ndim(high - low) or high - low > 2 * np.pi + 2e-5:
            raise InputError("The bounds of von_mises must be numbers, at most 2*pi apart.")
        return replace(self, turn=(float(low), float(max(high, low + 2 * np.pi - 1e-14))))

    @property
    def landmarks(self) -> tuple[Landmark, ...]:
        # A peak beside one end of the turn also rises at the other.
        low, high = self.turn
        peak = self.mean - 2 * np.pi * ((self.mean - low) // (2 * np.pi))
        echo = peak + 2 * np.pi * (1 if peak - low < high - peak else -1)
        return tuple(Landmark(place, (1 + self.kappa) ** -0.5) for place in (peak, echo))

    @property
    def log_constant(self) -> Numbers:
        return -np.log(2 * np.pi * special.i0e(self.kappa))

    def log_kernel(self, points: Points) -> Array:
        return -2 * self.kappa * np.sin(points.minus(self.mean) / 2) ** 2

    def log_change(self, points: Points, centre: float) -> Array:
        half_step = points.minus(centre) / 2
        return -2 * self.kappa * np.sin(centre - self.mean + half_step) * np.sin(half_step)
