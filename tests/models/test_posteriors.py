import mpmath as mp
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


def tail_by_mpmath(a, b, theta, lower):
    """A beta's tail on the logit axis or, without b, a standard gamma's on the log axis."""
    with mp.workdps(45):
        a, b, theta = mp.mpf(a), mp.mpf(b or 0), mp.mpf(theta)
        level = (mp.loggamma(a + b) - mp.loggamma(b) if b else 0) - mp.loggamma(a)
        start = mp.log(theta / (1 - theta) if b else theta)
        step = mp.sqrt(1 / a + (1 / b if b else 0)) * (-1 if lower else 1)

        def density(y):
            return mp.exp(level + a * y - ((a + b) * mp.log1p(mp.exp(y)) if b else mp.exp(y)))

        edges = [start + step * k for k in (0, 1, 4, 12, 40)]
        return float(abs(mp.quad(density, edges, method="gauss-legendre", maxdegree=3)))


@pytest.mark.parametrize(
    ("a", "b"),
    [(1e17, 1e17), (5e14, 5e14), (2e10, 1e16), (1e14, 1e20), (1000, 1e9), (3, 1e17), (1e17, None)],
)
def test_tails_and_quantiles_at_huge_shapes(a, b):
    model = ps.Binomial(0, 1) if b else ps.Poisson(0, 0.5)
    prior = f"beta({a}, {b - 1})" if b else f"gamma({a}, 0.5)"
    posterior = ps.compare(model, prior, prior).posteriors[0]
    for level in (1e-12, 0.025, 0.49, 0.975):
        theta = posterior.ppf(level)
        truth = tail_by_mpmath(a, b, theta, level < 0.5)
        assert truth == approx(min(level, 1 - level), rel=2e-6, abs=0)
        tail = posterior.cdf(theta) if level < 0.5 else posterior.sf(theta)
        assert tail == approx(truth, rel=2e-6, abs=0)
    decided = ps.compare(model, prior, prior, f"P(theta > {theta!r}) > 0.5")
    assert decided.probabilities[0] == approx(0.025, rel=1e-5)


def test_a_batch_mixes_huge_and_ordinary_shapes():
    model = ps.Binomial([5e14, 3, 999], [1e15, 10, 1e9])
    high = ps.compare(model, "flat", "jeffreys").posteriors[0].ppf(0.975)
    for a, n, theta in zip(model.successes, model.n, high, strict=True):
        assert tail_by_mpmath(a + 1, n - a + 1, theta, False) == approx(0.025, rel=1e-6)
