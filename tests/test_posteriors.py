import numpy as np
import pytest
from pytest import approx
from scipy import stats

import priorscope as ps

CASES = [
    (ps.Binomial(successes=7, n=20), "beta(2, 3)", stats.beta(9, 16), lambda t: t * (1 - t) / 25),
    (ps.Poisson(total=0, n=4), "gamma(0.5, 1)", stats.gamma(0.5, scale=0.2), lambda t: t / 5),
    (
        ps.NormalVariance(sum_sq=6, n=4),
        "inv_gamma(1, 2)",
        stats.invgamma(3, scale=5),
        lambda t: t * t / 2,
    ),
    (ps.Estimate(value=2, se=1), "normal(0, 1)", stats.norm(1, 0.5**0.5), lambda t: 0.5 + 0 * t),
]


@pytest.mark.parametrize("form", ["{0}", "0.5*{0} + 0.5*{0}"], ids=["closed form", "quadrature"])
@pytest.mark.parametrize(("model", "prior", "truth", "kernel"), CASES)
def test_posteriors_behave_as_scipy_s(model, prior, truth, kernel, form):
    posterior = ps.compare(model, prior, form.format(prior)).posteriors[1]
    for name in ("mean", "std", "median"):
        assert getattr(posterior, name)() == approx(getattr(truth, name)(), rel=1e-9)
    levels = np.array([0, 1e-6, 0.025, 0.5, 0.9, 0.9999, 1, 2])
    assert posterior.ppf(levels) == approx(truth.ppf(levels), rel=1e-8, nan_ok=True)
    assert posterior.interval(0.9) == approx(truth.interval(0.9), rel=1e-9)
    theta = np.array([-np.inf, -1, *truth.ppf(levels[1:-2]), 3, np.inf, np.nan])
    for name in ("cdf", "sf"):
        assert getattr(posterior, name)(theta) == approx(getattr(truth, name)(theta), nan_ok=True)
    assert posterior.pdf(theta[1:-2]) == approx(truth.pdf(theta[1:-2]), rel=1e-9)
    far = np.array([truth.ppf(1e-30), *truth.ppf(levels[1:-2]), truth.isf(1e-25)])
    assert posterior.stein_kernel(far) == approx(kernel(far), rel=1e-7, abs=0)


def test_the_gamma_tail_is_right_where_scipy_s_is_cut_short():
    model, theta = ps.Poisson(total=10**9, n=1), 1e9 - 4.6 * 1e9**0.5
    result = ps.compare(model, "flat", "flat(lower=1)")
    exact, general = ps.compare(model, "flat", "flat").posteriors[0], result.posteriors[0]
    assert exact.cdf(theta) == approx(general.cdf(theta), rel=1e-7)
    assert exact.ppf(1e-6) - 1e9 == approx(general.ppf(1e-6) - 1e9, rel=1e-8)


def test_a_cdf_is_level_across_a_gap():
    prior = ps.prior("0.25*uniform(0, 1) + 0.75*normal(1e6, 1e-3)")
    assert prior.cdf([-1, 0.5, 2, 5e5, 1e6, 2e6]) == approx([0, 0.125, 0.25, 0.25, 0.625, 1])
