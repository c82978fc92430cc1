"""Mixtures on groups: Bayes factors with several bumps, and the windows that a sweep must find."""

from itertools import product

import numpy as np
import pytest
from scipy import integrate, optimize, special, stats

import priorscope as ps

MEANS = np.array([1, 1.2, 0.8, 1.1])


def enumerated(means, se, parts, knows_mean=False):
    """log BF10 for an equal mixture of normals, summed over each way to deal groups to parts."""

    def log_marginal(centres, sds):
        gaps, variances = means - centres, se**2 + sds**2
        if knows_mean:
            return stats.norm.logpdf(gaps, 0, variances**0.5).sum()
        best, precision = np.average(gaps, weights=1 / variances), (1 / variances).sum()
        at_best = stats.norm.logpdf(gaps, best, variances**0.5).sum()
        return at_best + np.log(2 * np.pi / precision) / 2

    each = [log_marginal(*np.transpose(dealt)) for dealt in product(parts, repeat=len(means))]
    return special.logsumexp(each) - np.log(len(each)) - log_marginal(0 * means, 0 * means)


def text(parts):
    return " + ".join(f"0.5*normal({centre}, {sd})" for centre, sd in parts)


@pytest.mark.parametrize(
    ("means", "parts"),
    [
        (MEANS, [(-20, 0.14), (0, 1000)]),
        (MEANS, [(5000, 0.14), (0, 1000)]),
        (MEANS, [(-30, 0.1), (45, 0.2)]),
        (np.array([0, 0.05, 9, 9.1, 30]), [(0, 0.01), (0, 50)]),
    ],
)
def test_every_part_of_a_mixture_counts_when_the_null_mean_is_unknown(means, parts):
    found = ps.bayes_factor(ps.OneWay(means, 50, sigma=0.5), text(parts)).log_bf10
    assert found == pytest.approx(enumerated(means, 0.5 / 50**0.5, parts), abs=1e-5)


def test_a_far_part_that_is_not_normal_counts():
    se, mean = 0.5 / 50**0.5, np.linspace(-3, 5, 4001)[:, None]
    narrow = special.voigt_profile(MEANS - mean, se, 0.14)
    wide = stats.norm.pdf(MEANS - mean + 40, 0, 1000)
    null = np.trapezoid(stats.norm.pdf(MEANS, mean, se).prod(axis=1), mean[:, 0])
    exact = np.log(np.trapezoid(((narrow + wide) / 2).prod(axis=1), mean[:, 0]) / null)
    prior = "0.5*cauchy(40, 0.14) + 0.5*normal(0, 1000)"
    found = ps.bayes_factor(ps.OneWay(MEANS, 50, sigma=0.5), prior).log_bf10
    assert found == pytest.approx(exact, abs=1e-5)


@pytest.mark.parametrize("null_mean", [None, 0])
def test_a_far_part_counts_when_sigma_is_unknown(null_mean):
    parts, knows_mean = [(-20 if null_mean is None else 9, 0.3), (0, 1000)], null_mean is not None
    means, sigmas = MEANS[:3], np.geomspace(0.05, 2, 500)
    squares = 147 * 0.25 + 50 * ((means - means.mean() * (not knows_mean)) ** 2).sum()
    null = -(150 - (not knows_mean)) * np.log(sigmas) - squares / sigmas**2 / 2
    given = [enumerated(means / sigma, 50**-0.5, parts, knows_mean) for sigma in sigmas]
    model = ps.OneWay(means, 50, sds=[0.5] * 3, null_mean=null_mean, standardized=True)
    exact = special.logsumexp(null + given) - special.logsumexp(null)
    assert ps.bayes_factor(model, text(parts)).log_bf10 == pytest.approx(exact, abs=1e-4)


def test_a_shift_that_the_null_mean_takes_up_changes_nothing():
    model, prior = ps.OneWay(MEANS, 50, sigma=0.5), text([("a", 0.14), (0, 1000)])
    assert ps.sweep(model, prior, {"a": (-50, 53)}, "BF10 > 2", points=20).holds == ((-50, 53),)


@pytest.mark.parametrize(
    ("means", "null_mean", "other", "bar", "peaks"),
    [
        (MEANS - 0.9, 0, (0, 1000), 2, [0.1]),
        (np.array([0, 0.05, 0.5, 0.5]), None, (0, 0.05), 10**7, [-0.5, 0.5]),
    ],
)
def test_a_sweep_finds_the_windows_of_a_narrow_part(means, null_mean, other, bar, peaks):
    def margin(a):
        parts = [(a, 0.14), other]
        return enumerated(means, 0.5 / 50**0.5, parts, null_mean is not None) - np.log(bar)

    exact = [optimize.brentq(margin, peak, peak + side) for peak in peaks for side in (-0.5, 0.5)]
    model = ps.OneWay(means, 50, sigma=0.5, null_mean=null_mean)
    prior = text([("a", 0.14), other])
    found = ps.sweep(model, prior, {"a": (-50, 53)}, f"BF10 > {bar}", points=20)
    assert found.tipping_points == pytest.approx(exact, abs=1e-5)


def test_a_sweep_finds_the_window_among_variances():
    sum_sq, df = np.array([900, 1000, 1400]), 1000

    def log_marginal(squares, df, *priors):
        v = np.linspace(0.5, 2.5, 4001)
        density = np.mean([prior.pdf(v) for prior in priors], axis=0)
        return special.logsumexp(-df / 2 * np.log(v) - squares / v / 2, b=density * 5e-4)

    def margin(a):
        parts = stats.truncnorm(-a / 0.1, np.inf, a, 0.1), stats.halfnorm(0, 1000)
        apart = sum(log_marginal(squares, df, *parts) for squares in sum_sq)
        return apart - log_marginal(sum_sq.sum(), 3 * df, stats.invgamma(2, scale=2)) - np.log(1e6)

    model = ps.GroupVariances(sum_sq, df, "inv_gamma(2, 2)")
    prior = "0.5*normal(a, 0.1, lower=0) + 0.5*half_normal(1000)"
    found = ps.sweep(model, prior, {"a": (0, 103)}, "BF10 > 1e6", points=20)
    exact = [optimize.brentq(margin, 1, end) for end in (0.1, 3)]
    assert found.tipping_points == pytest.approx(exact, abs=1e-4)


def test_a_sweep_finds_the_window_near_hyper_gs_limit():
    def margin(a):
        def density(y):
            g = np.exp(y)
            return (a - 2) / 2 * g * (1 + g) ** (4 - a / 2) * (1 + 0.1 * g) ** -5.5

        return integrate.quad(density, -30, 30, points=[0, 3])[0] - 120

    found = ps.sweep(
        ps.Regression(0.9, 12, 3), "hyper_g(a)", {"a": (2.2, 30)}, "BF10 > 120", points=20
    )
    exact = [optimize.brentq(margin, 2.7, end) for end in (2.2, 30)]
    assert found.tipping_points == pytest.approx(exact, abs=1e-5)
