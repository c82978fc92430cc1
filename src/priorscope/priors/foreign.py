"""SciPy's and PreliZ's distributions as priors, without importing either library.

Those with a family here become that family, so that closed forms apply. The rest are wrapped.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from priorscope.errors import InputError
from priorscope.numerics.arrays import Array
from priorscope.numerics.quadrature.opaque import Opaque
from priorscope.priors import families as f
from priorscope.priors.family import Custom, Family
from priorscope.priors.mixture import Component
from priorscope.priors.scalar import ScalarPrior

# Some libraries' densities are themselves numerical, and good to only a few digits more.
_MASS_TOLERANCE = 1e-4
_SPIKE = (
    "A prior here must be continuous: write a point mass as a narrow part of a mixture, as in "
    "'0.3*uniform(0, 1e-6) + 0.7*gamma(2, 1)'"
)
POINT_MASS = f"has a point mass. {_SPIKE}"
DISCRETE = "is discrete, and a prior here must be continuous"


def _of(family: type[Family], *arguments: float, **ends: float) -> Component:
    return Component(family.from_arguments(arguments, {}), **ends)


# Each takes SciPy's shapes, then loc and scale.
_SCIPY_ANYWHERE: dict[str, Callable[..., Component]] = {
    "norm": lambda loc, s: _of(f.Normal, loc, s),
    "t": lambda df, loc, s: _of(f.StudentT, df, loc, s) if df < np.inf else _of(f.Normal, loc, s),
    "cauchy": lambda loc, s: _of(f.Cauchy, loc, s),
    "laplace": lambda loc, s: _of(f.Laplace, loc, s),
    "logistic": lambda loc, s: _of(f.Logistic, loc, s),
    "uniform": lambda loc, s: _of(f.Uniform, loc, loc + s),
    "gumbel_r": lambda loc, s: _of(f.Gumbel, loc, s),
    "skewnorm": lambda a, loc, s: _of(f.SkewNormal, loc, s, a),
    "truncnorm": lambda a, b, loc, s: _of(f.Normal, loc, s, lower=loc + a * s, upper=loc + b * s),
}
# These take shapes and scale, and hold for loc = 0.
_SCIPY_AT_ZERO: dict[str, Callable[..., Component | None]] = {
    "beta": lambda a, b, s: _of(f.Beta, a, b) if s == 1 else None,
    "gamma": lambda a, s: _of(f.Gamma, a, 1 / s),
    "chi2": lambda df, s: _of(f.Gamma, df / 2, 0.5 / s),
    "invgamma": lambda a, s: _of(f.InverseGamma, a, s),
    "expon": lambda s: _of(f.Exponential, 1 / s),
    "lognorm": lambda sdlog, s: _of(f.LogNormal, np.log(s), sdlog),
    "weibull_min": lambda c, s: _of(f.Weibull, c, s),
    "invgauss": lambda mu, s: _of(f.InverseGaussian, mu * s, s),
    "invweibull": lambda c, s: _of(f.Frechet, c, s),
    "rayleigh": lambda s: _of(f.Rayleigh, s),
    "pareto": lambda b, s: _of(f.Pareto, s, b),
    **dict.fromkeys(("loguniform", "reciprocal"), lambda a, b, s: _of(f.LogUniform, a * s, b * s)),
    "halfnorm": lambda s: _of(f.HalfNormal, s),
    "halfcauchy": lambda s: _of(f.HalfCauchy, s),
}
# By class name, the family and the attributes that hold its parameters.
_PRELIZ: dict[str, tuple[type[Family], str]] = {
    "Normal": (f.Normal, "mu sigma"),
    "StudentT": (f.StudentT, "nu mu sigma"),
    "Cauchy": (f.Cauchy, "alpha beta"),
    "Laplace": (f.Laplace, "mu b"),
    "Logistic": (f.Logistic, "mu s"),
    "Uniform": (f.Uniform, "lower upper"),
    "Beta": (f.Beta, "alpha beta"),
    "Gamma": (f.Gamma, "alpha beta"),
    "InverseGamma": (f.InverseGamma, "alpha beta"),
    "Exponential": (f.Exponential, "lam"),
    "LogNormal": (f.LogNormal, "mu sigma"),
    "Weibull": (f.Weibull, "alpha beta"),
    "Wald": (f.InverseGaussian, "mu lam"),
    "Gumbel": (f.Gumbel, "mu beta"),
    "SkewNormal": (f.SkewNormal, "mu sigma alpha"),
    "Pareto": (f.Pareto, "m alpha"),
    "HalfNormal": (f.HalfNormal, "sigma"),
    "HalfCauchy": (f.HalfCauchy, "beta"),
    "HalfStudentT": (f.HalfStudentT, "nu sigma"),
}


def from_object(distribution: Any) -> tuple[Component, ...]:
    library = type(distribution).__module__.partition(".")[0]
    if library == "preliz":
        return _from_preliz(distribution)
    if hasattr(distribution, "dist") and hasattr(distribution, "kwds"):
        return (_from_frozen_scipy(distribution),)
    if hasattr(distribution, "freeze"):
        raise InputError("Give the SciPy distribution its parameters, as in stats.norm(0, 1).")
    if library == "scipy" and hasattr(distribution, "icdf"):
        return _from_new_scipy(distribution)
    advice = (
        " Wrap a function as prior(log_density=f, support=(a, b))."
        if callable(distribution)
        else ""
    )
    raise InputError(
        "A prior must be text such as 'normal(0, 1)', a distribution from SciPy, PreliZ, PyMC, "
        f"Bambi or NumPyro, or what priorscope.prior returns; got {type(distribution).__name__}.{advice}"
    )


def _from_frozen_scipy(frozen: Any) -> Component:
    require(hasattr(frozen, "logpdf"), DISCRETE)
    shapes = (frozen.dist.shapes or "").replace(",", " ").split()
    given = dict(zip([*shapes, "loc", "scale"], frozen.args, strict=False))
    named = {"loc": 0.0, "scale": 1.0, **given, **frozen.kwds}
    name, support = frozen.dist.name, _support(frozen.support())
    *values, loc, scale = (float(named[key]) for key in (*shapes, "loc", "scale"))
    if name == "vonmises":  # SciPy repeats it along the whole line
        support = loc - np.pi * scale, loc + np.pi * scale
    # A user's subclass may carry any name.
    built_in = type(frozen.dist).__module__ == "scipy.stats._continuous_distns"
    if built_in and name in _SCIPY_ANYWHERE:
        return _SCIPY_ANYWHERE[name](*values, loc, scale)
    at_zero = _SCIPY_AT_ZERO.get(name) if built_in and loc == 0 else None
    if at_zero and (component := at_zero(*values, scale)):
        return component
    label = f"{name}({', '.join(f'{key}={named[key]:g}' for key in (*shapes, 'loc', 'scale'))})"
    return wrapped(frozen.logpdf, label, support, [frozen.median(), loc])


def _from_new_scipy(variable: Any) -> tuple[Component, ...]:
    kind, support = type(variable).__name__, _support(variable.support())
    if kind == "Mixture":
        return _mixed(variable.components, variable.weights)
    if kind in ("Normal", "StandardNormal"):
        return (_of(f.Normal, variable.mean(), variable.standard_deviation()),)
    discrete = any(base.__name__ == "DiscreteDistribution" for base in type(variable).__mro__)
    require(not discrete, DISCRETE)
    return (wrapped(variable.logpdf, str(variable), support, [variable.median()]),)


def _from_preliz(distribution: Any) -> tuple[Component, ...]:
    kind = type(distribution).__name__
    require(getattr(distribution, "is_frozen", False), "has no values for its parameters")
    require(distribution.kind == "continuous", DISCRETE)
    inner = distribution
    while type(inner).__name__ == "Truncated":
        inner = inner.dist
    name = type(inner).__name__
    require(name not in ("Censored", "Hurdle"), f"has a point mass, as a {name} does. {_SPIKE}")
    if kind == "Mixture":
        return _mixed(distribution.dist, distribution.weights)
    require(np.ndim(distribution.ppf(0.5)) == 0, "is a batch; give one distribution")
    if kind in _PRELIZ:
        family, attributes = _PRELIZ[kind]
        return (_of(family, *(getattr(distribution, name) for name in attributes.split())),)
    if kind in ("Truncated", "TruncatedNormal"):
        ends = {"lower": float(distribution.lower), "upper": float(distribution.upper)}
        if kind == "TruncatedNormal":
            return (_of(f.Normal, distribution.mu, distribution.sigma, **ends),)
        if type(distribution.dist).__name__ in _PRELIZ:
            return (replace(_from_preliz(distribution.dist)[0], **ends),)  # type: ignore[arg-type]
    values = zip(distribution.param_names, distribution.params, strict=True)
    label = f"{kind}({', '.join(f'{name}={value}' for name, value in values)})"
    support = _support(distribution.ppf(np.array([0.0, 1.0])))
    if kind == "VonMises":  # PreliZ repeats it along the whole line
        support = float(distribution.mu) - np.pi, float(distribution.mu) + np.pi
    return (wrapped(distribution.logpdf, label, support, [distribution.ppf(0.5)]),)


def _mixed(parts: Any, weights: Any) -> tuple[Component, ...]:
    return tuple(
        replace(component, weight=component.weight * float(weight))
        for part, weight in zip(parts, weights, strict=True)
        for component in from_object(part)
        if weight > 0
    )


def wrapped(
    logpdf: Callable[[Array], Array], label: str, support: tuple[float, float], hints: list[float]
) -> Component:
    density = Opaque(partial(_within_floats, logpdf), support, f"The density of {label}", hints)
    component = Component(Custom(density, label))
    # Renormalising would silently hand whatever the density leaves out to the rest.
    mass = np.exp(min(ScalarPrior((component,)).log_mass + density.log_peak, 700))
    require(
        abs(mass - 1) < _MASS_TOLERANCE,
        f"has a density that integrates to {mass:.5g}, not 1, so {label} has a point mass or is "
        f"not normalised. {_SPIKE}. To renormalise a density, use prior(log_density=f, support=(a, b))",
    )
    return component


def _within_floats(logpdf: Callable[[Array], Array], theta: Array) -> Array:
    """Where θ² overflows, or a log is too large to hold a digit, a library's value means nothing."""
    logs = logpdf(theta)
    return np.where((np.abs(theta) > 1e150) | (logs < -1e16), -np.inf, logs)


def _support(ends: Any) -> tuple[float, float]:
    require(np.shape(ends) == (2,), "is a batch; give one distribution")
    require(ends[0] < ends[1], "has an invalid parameter, such as a negative scale or NaN")
    return float(ends[0]), float(ends[1])


def require(condition: bool, problem: str) -> None:
    if not condition:
        raise InputError(f"The distribution given as a prior {problem}.")
