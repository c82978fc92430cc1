import numpy as np
import pytest
from pytest import approx
from scipy import optimize, stats

import priorscope as ps


def test_conflict():
    def by_listing(pmf, observed):
        return pmf[pmf <= pmf[observed] * (1 + 1e-9)].sum()

    for flat in ("flat", "flat(upper=0.999999999999)"):
        assert ps.conflict(ps.Binomial(3, 20), flat).p_value == approx(1)
    assert ps.conflict(ps.Binomial(14, 24), "beta(11, 32)").p_value == approx(
        by_listing(stats.betabinom.pmf(range(25), 24, 11, 32), 14)
    )
    two_peaks = (
        stats.nbinom.pmf(range(900), 20, 1 / 2) + stats.nbinom.pmf(range(900), 200, 2 / 3)
    ) / 2
    assert ps.conflict(
        ps.Poisson(40, 10), "0.5*gamma(20, 10) + 0.5*gamma(200, 20)"
    ).p_value == approx(by_listing(two_peaks, 40), abs=1e-8)
    assert ps.conflict(ps.NormalMean([2, 0.3], 4, 2), "normal(0, 1)").p_value == approx(
        2 * stats.norm.sf(np.array([2, 0.3]) / 2**0.5), abs=1e-8
    )
    # The sum of squares is a scaled F, and Evans and Jang's factor is its square root.
    law = stats.f(10, 6, scale=10 * 2 / 3)
    other = optimize.brentq(lambda t: law.pdf(t) * t**0.5 - law.pdf(30) * 30**0.5, 1e-3, 5)
    assert ps.conflict(ps.NormalVariance(30, 10), "inv_gamma(3, 2)").p_value == approx(
        law.cdf(other) + law.sf(30), abs=1e-7
    )


def test_conflict_with_a_normal_mixture():
    t = np.linspace(-9, 9, 2_000_001)

    def density(x):
        return (stats.norm.pdf(x, 0, 2**0.5) + stats.norm.pdf(x, 1, 1.01**0.5)) / 2

    expected = density(t)[density(t) <= density(2)].sum() * (t[1] - t[0])
    found = ps.conflict(ps.Estimate(2, 1), "0.5*normal(0, 1) + 0.5*normal(1, 0.1)")
    assert found.p_value == approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("model", "prior", "chance_of", "values"),
    [
        (
            ps.Exponential(9, 4),
            stats.gamma(3),
            lambda t, x: stats.gamma.pdf(t, 4, scale=1 / x),
            (1e-3, 400, 9),
        ),
        (
            ps.Exponential(9, 4),
            stats.lognorm(0.5),
            lambda t, x: stats.gamma.pdf(t, 4, scale=1 / x),
            (1e-3, 400, 9),
        ),
        (ps.Estimate(3, 1), stats.logistic(), stats.norm.pdf, (-30, 30, 3)),
    ],
)
def test_conflict_against_a_double_sum(model, prior, chance_of, values):
    theta, t = prior.ppf((np.arange(1000) + 0.5) / 1000), np.linspace(*values[:2], 8001)
    density = chance_of(t[:, None], theta).mean(axis=1)
    expected = density[density <= chance_of(values[2], theta).mean()].sum() / density.sum()
    assert ps.conflict(model, prior).p_value == approx(expected, abs=3e-3)


def test_binomial_conflict_with_a_prior_that_is_not_conjugate():
    prior = stats.truncnorm(-3, 7, 0.3, 0.1)
    theta = prior.ppf((np.arange(20_000) + 0.5) / 20_000)
    chances = stats.binom.pmf(np.arange(21)[:, None], 20, theta).mean(axis=1)
    expected = chances[chances <= chances[11]].sum()
    assert ps.conflict(ps.Binomial(11, 20), prior).p_value == approx(expected, abs=1e-4)


def test_conflict_when_the_data_are_beside_the_predictive_mode():
    found = ps.conflict(ps.Estimate(0.013, 1), "normal(0, 0.01)").p_value
    assert found == approx(2 * stats.norm.sf(0.013 / np.hypot(1, 0.01)), abs=1e-6)


@pytest.mark.parametrize("a", [0.01, 0.001])
def test_vague_conjugate_priors(a):
    found = ps.conflict(ps.Poisson(10, 5), f"gamma({a}, {a})")
    assert found.p_value == approx(stats.nbinom(a, a / (5 + a)).sf(9))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ps.conflict(ps.Estimate(1, 1), "flat"), "improper"),
        (lambda: ps.conflict(ps.Exponential(3, 0), "gamma(2, 1)"), "no events"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ps.InputError, match=message):
        call()
