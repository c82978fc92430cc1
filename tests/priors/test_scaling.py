"""`Prior.scaled` against the change of variable that defines it."""

import numpy as np
import pytest
from pytest import approx

import priorscope as ps
from priorscope.priors.build import any_prior

GIVEN = {"s": np.array([0.7, 1.1, 2.5]), "m": np.array([0.4, 1.0, 2.0])}
THETA = np.array([1.2, 1.9, 2.6])


@pytest.mark.parametrize("k", [0.5, 3])
@pytest.mark.parametrize(
    "text",
    [
        *("gamma(2, 3)", "inv_gamma(3, 2)", "lognormal(0.3, 0.5)", "weibull(2, 3)"),
        *("inv_gaussian(2, 3)", "exponential(2)", "half_normal(2)", "half_cauchy(2)"),
        *("half_student_t(3, 2)", "uniform(1, 3)", "normal(1, 2, lower=0)"),
        "0.3*gamma(2, 1) + 0.7*student_t(3, 1, 2, lower=0)",
        *("half_student_t(2, 0.07*s)", "gamma(2, s)", "gamma(mu=m, sigma=s)", "uniform(0, 4*s)"),
        *("gamma(shape=2, scale=s/2)", "lognormal(m, s)", "lognormal(sigma=s)", "wald(m, s)"),
        *("exponential(mean=s + m)", "normal(m, tau=s^2, lower=0)", "inv_gamma(mean=m, sd=s)"),
        *("chi_square(3)", "chi_square(s)", "inv_chi_square(s)", "scaled_inv_chi_square(3, 2)"),
        *("scaled_inv_chi_square(m, s)", "rayleigh(s)", "frechet(m, s)", "pareto(s/3, m)"),
        *("pareto(1, 2)", "log_uniform(1, 3)", "log_uniform(m/2, 4*s)"),
        "(s/3)*half_normal(m) + (1 - s/3)*exponential(s)",
    ],
)
def test_a_positive_parameter_is_multiplied(text, k):
    prior = any_prior(text)
    expected = prior.log_density(THETA, GIVEN) - np.log(k)
    assert np.isfinite(expected).all()
    assert prior.scaled(k, GIVEN).log_density(k * THETA, GIVEN) == approx(expected)


@pytest.mark.parametrize(
    ("text", "centre"),
    [
        *((f"{name}(1, 2)", 1) for name in ("normal", "cauchy", "laplace", "logistic")),
        ("student_t(3, 1, 2)", 1),
        *(("std_normal", 0), ("gumbel(1, s)", 1), ("skew_normal(1, 2, m)", 1)),
        ("uniform(-1, 4)", 1.5),
        ("uniform(m - 3, m + 1)", GIVEN["m"] - 1 + 0 * THETA),
        ("normal(m, variance=s)", GIVEN["m"]),
        ("0.5*normal(1, 0.1) + 0.5*cauchy(1, s)", 1),
    ],
)
def test_any_other_keeps_its_location(text, centre):
    prior = any_prior(text)
    found = prior.scaled(3, GIVEN).log_density(centre + 3 * (THETA - centre), GIVEN)
    assert found == approx(prior.log_density(THETA, GIVEN) - np.log(3))


def test_a_parameters_range_stays():
    assert ps.prior("gamma(2, 1, lower=1)").scaled(2) == ps.prior("gamma(2, 0.5, lower=1)")
    for limits, wider in [((0, np.inf), "normal(1, 2)"), ((0, 1), "normal(0.5, 2)")]:
        assert ps.prior("normal(0.5, 1)").cut(limits).scaled(2) == ps.prior(wider).cut(limits)


@pytest.mark.parametrize("text", ["flat", "beta(2, 3)", "dirichlet(2)", "lkj(2)", "gamma(0, 0)"])
def test_some_have_no_scale(text):
    assert ps.prior(text).scaled(2) is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        *((f"scaled({k})", "one positive number") for k in ("", "0", "-1", "1, 2", "inf")),
        *((f"also({x})", "also takes") for x in ("", "3", "flat, flat", "lkj(2)", "scaled(2)")),
        ("also(also(normal(m, 1)))", "also takes"),
        ("also(normal(0, half_cauchy(1)))", "also takes"),
        ("0.5*scaled(2) + 0.5*normal(0, 1)", "stand alone"),
    ],
)
def test_bad_text(text, message):
    with pytest.raises(ps.InputError, match=message):
        any_prior(text)


@pytest.mark.parametrize("text", ["scaled(2)", "also(normal(0, 1))"])
def test_other_models_say_that_these_are_for_fits(text):
    with pytest.raises(ps.InputError, match="alternative for a Fit"):
        ps.compare(ps.Estimate(1, 1), "normal(0, 1)", text)
