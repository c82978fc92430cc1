"""Changes of prior that importance weights get wrong, each with its exact distance from a grid.

A case can be tried from its draws alone, with a plain log likelihood, or with a Stan model.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import integrate, special, stats

import priorscope as ps
from tests.support.chains import normal_chains
from tests.support.stan import stan_model

WAYS = ("draws", "function", "stan")
_X = 1e-5 * np.sinh(np.linspace(-25, 25, 200_001))
_TAU = np.geomspace(1e-6, 1e3, 3000)
_LIKELIHOODS = {
    "normal": lambda x, y, se: -(((x - y) / se) ** 2) / 2,
    "cauchy": lambda x, y, se: -np.log1p(((x - y) / se) ** 2),
    "all successes": lambda x, n, _: n * special.log_expit(x),
    "no events": lambda x, n, _: -n * np.exp(np.minimum(x, 300)),
}
_SCALAR = """
data { int kind; real a, b, location, width; }
parameters { real x; }
model {
  x ~ normal(location, width);
  if (kind == 0) a ~ normal(x, b);
  else if (kind == 1) a ~ cauchy(x, b);
  else if (kind == 2) target += a * log_inv_logit(x);
  else target += -a * exp(x);
}
"""
_GROUPS = """
data { vector[8] y; real se, shape, rate; int is_level; }
parameters { real<lower=0> tau; vector[8] m; }
model { tau ~ gamma(shape, rate); m ~ normal(0, is_level ? tau : 2); y ~ normal(m, se); }
"""
_FAMILIES = {
    "normal": stats.norm,
    "student_t": stats.t,
    "cauchy": stats.cauchy,
    "laplace": stats.laplace,
    "half_normal": lambda scale: stats.halfnorm(0, scale),
    "half_cauchy": lambda scale: stats.halfcauchy(0, scale),
    "exponential": lambda rate: stats.expon(0, 1 / rate),
    "gamma": lambda shape, rate: stats.gamma(shape, 0, 1 / rate),
}


def _log_prior(text, x):
    """By SciPy, so that the truth owes nothing to our own priors."""
    terms = []
    for term in text.split(" + "):
        weight, _, call = term.rpartition("*")
        name, arguments = call.rstrip(")").split("(")
        family = _FAMILIES[name](*map(float, arguments.split(",")))
        terms.append(np.log(float(weight or 1)) + family.logpdf(x))
    return np.logaddexp.reduce(terms)


def _cdf(logs, x):
    mass = integrate.cumulative_trapezoid(np.exp(logs - logs.max()), x, initial=0)
    return mass / mass[-1]


def _fit(way, draws, priors, log_likelihood, program, data):
    if way == "stan":
        return ps.Fit(draws, priors, model=stan_model(program, data))
    return ps.Fit(draws, priors, log_likelihood=log_likelihood if way == "function" else None)


@dataclass(frozen=True)
class Scalar:
    likelihood: tuple
    fitted: tuple
    new: str

    quantity = "x"

    def __str__(self):
        return f"{self.likelihood[0]} {self.likelihood[1:]}, normal{self.fitted} to {self.new}"

    @property
    def alternative(self):
        return {"x": self.new}

    def _log_likelihood(self, x):
        return _LIKELIHOODS[self.likelihood[0]](x, *self.likelihood[1:])

    def _under(self, prior):
        with np.errstate(all="ignore"):
            return _cdf(self._log_likelihood(_X) + _log_prior(prior, _X), _X)

    @cached_property
    def _before(self):
        return self._under(f"normal{self.fitted}")

    @cached_property
    def exact(self):
        return np.trapezoid(np.abs(self._before - self._under(self.new)), _X)

    def fit(self, rng, way):
        draws = {"x": np.interp(special.ndtr(normal_chains(rng, 0.3)), self._before, _X)}
        name, *numbers = self.likelihood
        data = dict(zip(("a", "b", "location", "width"), (*numbers, *self.fitted), strict=True))
        data["kind"] = [*_LIKELIHOODS].index(name)
        priors = {"x": f"normal{self.fitted}"}
        return _fit(way, draws, priors, lambda d: self._log_likelihood(d["x"]), _SCALAR, data)


@dataclass(frozen=True)
class Groups:
    """Eight means. They are normal(0, tau) with a gamma prior on tau, or else normal(0, 2)."""

    spread: float
    gamma: tuple | None
    new: str

    se = 0.5

    def __str__(self):
        fitted = f"tau ~ gamma{self.gamma}" if self.gamma else "independent"
        return f"groups {self.spread} apart, {fitted} to {self.new}"

    @property
    def quantity(self):
        return "tau" if self.gamma else "m[0]"

    @property
    def alternative(self):
        return {"tau": self.new} if self.gamma else {"m": f"normal(0, {self.new})"}

    @property
    def _y(self):
        return self.spread * stats.norm.ppf((np.arange(8) + 0.5) / 8)

    def _under(self, prior):
        logs = stats.norm.logpdf(self._y, 0, np.hypot(_TAU[:, None], self.se)).sum(axis=1)
        return _cdf(logs + _log_prior(prior, _TAU), _TAU)

    def _given(self, tau):
        kept = (tau**2 / (tau**2 + self.se**2))[..., None]
        return kept * self._y, kept**0.5 * self.se

    @cached_property
    def exact(self):
        after = self._under(self.new)
        if self.gamma:
            return np.trapezoid(np.abs(after - self._under(f"gamma{self.gamma}")), _TAU)
        m = 0.01 * np.sinh(np.linspace(-8, 8, 2001))
        mean, sd = self._given(np.append(_TAU, 2))
        cdfs = special.ndtr((m - mean[:, :1]) / sd)
        return np.trapezoid(np.abs(np.gradient(after) @ cdfs[:-1] - cdfs[-1]), m)

    def fit(self, rng, way):
        shape, rate = self.gamma or (2, 2)
        levels = special.ndtr(normal_chains(rng, 0.3))
        if self.gamma:
            tau = np.interp(levels, self._under(f"gamma{self.gamma}"), _TAU)
        else:
            tau = stats.gamma.ppf(levels, shape, scale=1 / rate)
        draws = {"tau": tau, "m": rng.normal(*self._given(tau if self.gamma else 2 + 0 * tau))}
        priors = {"tau": f"gamma({shape}, {rate})", "m": f"normal(0, {'tau' if self.gamma else 2})"}
        data = {"y": self._y.tolist(), "se": self.se, "shape": shape, "rate": rate}
        data["is_level"] = int(bool(self.gamma))

        def log_likelihood(d):
            return _LIKELIHOODS["normal"](d["m"], self._y, self.se).sum(axis=1)

        return _fit(way, draws, priors, log_likelihood, _GROUPS, data)


def _each(likelihood, fitted, *news):
    return [Scalar(likelihood, fitted, new) for new in news]


KINDS = {
    "Data dominate": [
        *_each(("normal", 1, 0.1), (0, 1), "normal(0, 10)", "cauchy(0, 1)", "normal(0, 0.5)"),
        *_each(("normal", 0.5, 0.3), (0, 1), "normal(0, 5)", "student_t(3, 0, 1)", "laplace(0, 1)"),
        Groups(3, (2, 1), "half_cauchy(2)"),
    ],
    "Flat-tailed likelihood": [
        *_each(("all successes", 5, 0), (0, 2.5), "student_t(7, 0, 2.5)", "student_t(3, 0, 2.5)"),
        *_each(("all successes", 5, 0), (0, 2.5), "normal(0, 3)", "normal(0, 5)", "normal(0, 25)"),
        *_each(("no events", 10, 0), (-2, 1.5), "student_t(4, -2, 1.5)", "laplace(-2, 1.5)"),
        *_each(
            ("no events", 10, 0), (-2, 1.5), "normal(-2, 1.7)", "normal(-2, 2)", "normal(-2, 6)"
        ),
    ],
    "Heavy tail": [
        *_each(("normal", 2, 3), (0, 1), "cauchy(0, 1)", "student_t(3, 0, 1)", "laplace(0, 1)"),
        *_each(("normal", 3, 1), (0, 1), "cauchy(0, 1)", "student_t(7, 0, 1)"),
        *_each(("cauchy", 0, 1), (0, 1), "student_t(3, 0, 1)", "student_t(7, 0, 1)"),
        *_each(("cauchy", 3, 1), (0, 1), "normal(0, 1.3)", "normal(0, 3)"),
    ],
    "Spike": [
        *_each(("normal", 0.3, 0.1), (0, 1), "0.9*normal(0, 0.003) + 0.1*normal(0, 1)"),
        *_each(("normal", 0.35, 0.1), (0, 1), "0.5*normal(0, 0.001) + 0.5*normal(0, 1)"),
        *_each(("normal", 0.1, 0.1), (0, 1), "0.5*normal(0, 0.01) + 0.5*normal(0, 1)"),
        *_each(("normal", 0.2, 0.1), (0, 1), "0.5*normal(0, 0.0001) + 0.5*normal(0, 1)"),
        *_each(("normal", 0.35, 0.1), (0, 1), "cauchy(0, 0.002)", "laplace(0, 0.03)"),
    ],
    "Funnel": [
        Groups(0.6, (20, 10), "exponential(3)"),
        Groups(1, (20, 10), "half_cauchy(1)"),
        Groups(0.7, (3, 3), "half_normal(1)"),
        Groups(0.7, (3, 3), "half_normal(0.1)"),
        Groups(0.6, None, "half_cauchy(1)"),
        Groups(1.2, None, "half_cauchy(1)"),
    ],
    "Far mode": [
        *_each(("normal", 9, 1), (0, 0.1), "student_t(10, 0, 0.1)", "cauchy(0, 0.1)"),
        *_each(("normal", 6, 1), (0, 0.1), "0.99*normal(0, 0.1) + 0.01*normal(6, 0.5)"),
        *_each(("normal", 3, 1), (0, 0.1), "0.5*normal(0, 0.1) + 0.5*normal(0, 3)"),
    ],
}


class Coverage(NamedTuple):
    tried: int
    answered: int
    covered: int


def misses(case, way, repeats):
    """For each new set of draws, the distance less the exact one, in errors; NaN if it is withheld."""
    found = []
    for seed in range(repeats):
        fit = case.fit(np.random.default_rng(seed), way)
        result = ps.compare(fit, alternative=case.alternative, seed=seed, var_names=case.quantity)
        found.append((result.distance[case.quantity] - case.exact) / result.error[case.quantity])
    return np.array(found)


def coverage(case, way, repeats):
    found = np.abs(misses(case, way, repeats))
    return Coverage(repeats, int((~np.isnan(found)).sum()), int((found < 2).sum()))
