"""Point nulls with exact Bayes factors, and draws from their posteriors by the inverse CDF."""

from typing import NamedTuple

import numpy as np
from scipy import integrate, special, stats

import priorscope as ps

SCHOOLS = np.array([28, 8, -3, 7, -1, 1, 18, 12.0]), np.array([15, 10, 16, 11, 9, 11, 10, 18.0])


class Case(NamedTuple):
    prior: str
    law: object
    log_likelihood: object
    ends: tuple[float, float]
    null: float = 0.0

    def _table(self):
        grid = np.linspace(*self.ends, 40_001)
        with np.errstate(all="ignore"):
            density = np.nan_to_num(np.exp(self.log_likelihood(grid)) * self.law.pdf(grid))
        return grid, integrate.cumulative_trapezoid(density, grid, initial=0)

    @property
    def log_bf10(self):
        return np.log(self._table()[1][-1]) - self.log_likelihood(np.array([self.null]))[0]

    def fits(self, count, correlation=0.3, model=False):
        grid, mass = self._table()
        rng = np.random.default_rng(0)
        for _ in range(count):
            scores = rng.normal(size=(4, 1000))
            for i in range(1, 1000):
                scores[:, i] = (
                    correlation * scores[:, i - 1] + (1 - correlation**2) ** 0.5 * scores[:, i]
                )
            draws = {"b": np.interp(special.ndtr(scores) * mass[-1], mass, grid)}
            function = (lambda values: self.log_likelihood(values["b"])) if model else None
            yield ps.Fit(draws, {"b": self.prior}, {"b": self.law.support()}, function)


def normal(mean, sd=1.0):
    return lambda b: stats.norm.logpdf(mean, b, sd)


def binomial(successes, n):
    return lambda p: stats.binom.logpmf(successes, n, p)


def logistic(successes, n):
    return lambda b: stats.binom.logpmf(successes, n, special.expit(b))


def schools(tau):
    values, errors = SCHOOLS
    return stats.norm.logpdf(values, 8, np.hypot(errors, tau[:, None])).sum(axis=1)


def two_modes(b):
    return np.logaddexp(normal(-1.0, 0.5)(b), normal(2.0, 0.7)(b))


_WIDE = "normal(0, 3)", stats.norm(0, 3)
_HALF = "half_normal(3)", stats.halfnorm(0, 3)
_SPIKE = stats.Mixture([stats.Normal(sigma=0.05), stats.Normal(sigma=3)])
CASES = {
    **{f"normal at {z}": Case(*_WIDE, normal(z), (-10, 12)) for z in (0, 1, 2, 2.7)},
    "weak data": Case("normal(0.5, 1)", stats.norm(0.5), normal(1, 5), (-8, 8)),
    "kinked prior": Case("laplace(0, 0.5)", stats.laplace(0, 0.5), normal(1.5), (-8, 8)),
    "spike": Case("0.5*normal(0, 0.05) + 0.5*normal(0, 3)", _SPIKE, normal(2), (-8, 10)),
    "cauchy": Case("cauchy(0, 0.7)", stats.cauchy(0, 0.7), normal(2.2), (-8, 10)),
    "heavy likelihood": Case(*_WIDE, lambda b: stats.t.logpdf(2 - b, 2), (-20, 20)),
    "skewed": Case(*_WIDE, logistic(9, 12), (-8, 12)),
    "separation": Case(*_WIDE, logistic(4, 4), (-8, 20)),
    "between modes": Case(*_WIDE, two_modes, (-8, 8)),
    "rate": Case("beta(1, 1)", stats.beta(1, 1), binomial(3, 14), (0, 1), 0.5),
    "near an edge": Case("beta(1, 1)", stats.beta(1, 1), binomial(2, 20), (0, 1), 0.03),
    "edge, falling": Case(*_HALF, normal(-1), (0, 8)),
    "edge, rising": Case(*_HALF, normal(2), (0, 10)),
    "edge of a rate": Case("beta(1, 1)", stats.beta(1, 1), binomial(12, 12), (0, 1), 1.0),
    "eight schools": Case("half_cauchy(5)", stats.halfcauchy(0, 5), schools, (0, 150)),
}
