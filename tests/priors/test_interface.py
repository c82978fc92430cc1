"""What every kind of prior offers."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import priorscope as ps
from priorscope.numerics.transforms import from_line, to_line
from priorscope.priors.build import any_prior


@pytest.mark.parametrize("text", ["dirichlet(2)", "jzs", "normal(0, half_cauchy(1))"])
@pytest.mark.parametrize(
    ("method", "arguments"),
    [("mean", ()), ("std", ()), ("interval", (0.9,)), ("pdf", (0.5,)), ("cdf", (0.5,))],
)
def test_only_a_prior_on_one_number_has_summaries(text, method, arguments):
    prior = ps.prior(text)
    assert prior.scalar is None
    with pytest.raises(ps.InputError, match="one number"):
        getattr(prior, method)(*arguments)


@pytest.mark.parametrize(
    ("text", "wider"),
    [
        ("normal(1, 2)", "normal(1, 6)"),
        ("uniform(1, 3)", "uniform(-1, 5)"),
        ("log_uniform(1, 4)", "log_uniform(0.5, 8)"),
        ("exponential(6)", "exponential(2)"),
        (
            "0.5*cauchy(0, 1) + 0.5*normal(0, 1, lower=0)",
            "0.5*cauchy(0, 3) + 0.5*normal(0, 3, lower=0)",
        ),
        ("jzs(0.5)", "jzs(1.5)"),
    ],
)
def test_rescaling(text, wider):
    assert ps.prior(text).rescaled(3) == ps.prior(wider)


@pytest.mark.parametrize("text", ["flat", "dirichlet(2)", "unit_information", "von_mises(0, 0)"])
def test_a_prior_without_a_scale_has_no_neighbours(text):
    assert ps.prior(text).neighbours() == {}


def test_binding_names_gives_the_same_density_as_giving_them():
    template = any_prior("0.7*normal(m, s, upper=3) + 0.3*cauchy(0, s)").cut((0, np.inf))
    values, theta = {"m": 1.0, "s": 2.0}, np.array([0.5, 2.0, 4.0])
    cut_normal, cauchy = stats.truncnorm(-np.inf, 1, 1, 2), stats.cauchy(0, 2)
    density = 0.7 * cut_normal.pdf(theta) + 0.3 * cauchy.pdf(theta)
    expected = np.log(density / (0.7 * cut_normal.sf(0) + 0.3 * cauchy.sf(0)))
    assert template.log_density(theta, values) == approx(expected)
    assert template.bind(values).log_density(theta) == approx(expected)


def test_bounds_take_a_multivariate_priors_constant_away():
    assert ps.prior("dirichlet(2)").cut((0, np.inf)).normalised
    assert not ps.prior("dirichlet(2)").cut((0.1, 1)).normalised


def test_the_map_to_the_line_serves_each_kind_of_support():
    low, high = np.array([-np.inf, 1, -np.inf, -2]), np.array([np.inf, np.inf, 3, 5])
    y = np.linspace(-4, 4, 9)[:, None] + np.zeros(4)
    x, log_jacobian = from_line(y, low, high)
    slope = (from_line(y + 1e-6, low, high)[0] - x) / 1e-6
    assert to_line(x, low, high) == approx(y)
    assert log_jacobian == approx(np.log(slope), abs=1e-5)
