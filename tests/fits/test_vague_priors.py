"""Vague priors have mass at numbers so small that they vanish beside a posterior's mean."""

import numpy as np
import pytest
from pytest import approx
from scipy import integrate, stats

import priorscope as ps
from priorscope.numerics.arrays import quiet
from priorscope.numerics.draws.forecast import ImpliedLikelihood

VAGUE = [0.001, 0.1, 0.2, 0.5]


@pytest.fixture(autouse=True)
def _finite_svd(monkeypatch):
    """Older NumPy answers NaN where newer NumPy raises, so make them alike."""
    pinv = np.linalg.pinv
    monkeypatch.setattr(np.linalg, "pinv", lambda a, **k: pinv(np.asarray_chkfinite(a), **k))


def rate(shape, count, exposure):
    """The posterior of a Poisson rate under gamma(shape, shape)."""
    return stats.gamma(shape + count, scale=1 / (shape + exposure))


def fit_of(posterior, prior, *shape):
    return ps.Fit({"s": posterior.rvs((4, 1000, *shape), random_state=0)}, priors={"s": prior})


@quiet
def forecast(old, new, posterior):
    draws = posterior.ppf((np.arange(4000) + 0.5) / 4000)[None]
    old, new = ps.prior(old), ps.prior(new)
    marks = np.append(old.quantile_marks, new.quantile_marks)
    return ImpliedLikelihood(draws, old.log_density, old.support(), marks).forecast(new.log_density)


def require_near(found, before, after, tolerance):
    assert found.mean[0] == approx((after.mean() - before.mean()) / before.std(), rel=tolerance)
    assert found.sd[0] == approx(after.std() / before.std(), rel=tolerance)


@pytest.mark.parametrize("shape", VAGUE)
def test_the_distance_under_a_vague_gamma(shape):
    before, after = rate(shape, 50, 40), stats.gamma(53, scale=1 / 45)
    exact = integrate.quad(lambda x: abs(before.cdf(x) - after.cdf(x)), 0, 4)[0]
    found = ps.compare(fit_of(before, f"gamma({shape}, {shape})"), alternative={"s": "gamma(3, 5)"})
    assert abs(found.distance["s"] - exact) < 3 * found.error["s"] < 0.2 * exact


@pytest.mark.parametrize(
    ("prior", "mean"),
    [*((f"gamma({a}, {a})", 1) for a in VAGUE), ("gamma(2, 0.1)", 20), ("lognormal(0, 10)", 1)],
)
def test_an_audit_of_a_vague_prior_that_the_data_agree_with(prior, mean):
    assert ps.audit(fit_of(rate(0, 500, 500 / mean), prior)).level == "ok"


@pytest.mark.parametrize("shape", VAGUE)
def test_the_forecast_under_a_vague_gamma(shape):
    before, after = rate(shape, 50, 50), stats.gamma(70, scale=1 / 60)
    found = forecast(f"gamma({shape}, {shape})", "gamma(20, 10)", before)
    require_near(found, before, after, 0.005)
    cost = integrate.quad(lambda x: np.exp(2 * after.logpdf(x) - before.logpdf(x)), 0.1, 4)[0]
    assert found.log_cost == approx(np.log(cost), rel=0.02)


def test_the_forecast_when_the_draws_themselves_are_tiny():
    found = forecast("gamma(0.1, 0.1)", "gamma(1, 1)", rate(0.1, 0, 5))
    require_near(found, rate(0.1, 0, 5), rate(1, 0, 5), 0.05)


@pytest.mark.parametrize(("shape", "k"), [(0.01, 7), (0.01, 0), (0.1, 0), (0.1, 20)])
def test_the_forecast_under_a_vague_beta(shape, k):
    before, after = (stats.beta(a + k, a + 20 - k) for a in (shape, 2))
    require_near(forecast(f"beta({shape}, {shape})", "beta(2, 2)", before), before, after, 0.05)


def test_a_withheld_distance_has_a_rough_value():
    before = rate(0.001, 50, 50)
    found = ps.compare(fit_of(before, "gamma(0.001, 0.001)"), alternative={"s": "gamma(200, 100)"})
    assert np.isnan(found.distance["s"])
    assert found.approximate["s"] == approx(250 / 150 - before.mean(), rel=0.05)


def test_draws_whose_variance_overflows_are_withheld():
    fit = fit_of(stats.gamma(50, scale=1e200), "lognormal(0, 1000)")
    assert np.isnan(ps.compare(fit, alternative={"s": "lognormal(0, 500)"}).distance["s"])


def test_the_spread_of_rates_under_a_vague_gamma():
    """Against the negative binomial's maximum likelihood, by a grid."""
    rng = np.random.default_rng(0)
    counts = rng.poisson(20 * rng.gamma(9, 1 / 9, 60))
    shapes, mean = np.geomspace(1, 100, 500)[:, None], counts.mean()
    best = shapes[
        stats.nbinom.logpmf(counts, shapes, shapes / (shapes + mean)).sum(axis=1).argmax(), 0
    ]
    found = ps.check_iid(fit_of(rate(0.1, counts, 20), "gamma(0.1, 0.1)", 60))
    assert found.columns()["supported_sd"][0] == approx(mean / 20 / best**0.5, rel=0.05)


def variance_fit(shape, seed):
    draws = stats.invgamma(shape, scale=2 * shape).rvs((4, 1000), random_state=seed)
    return ps.Fit({"v": draws}, {"v": "inv_gamma(2, 1)"})


@pytest.mark.parametrize("shape", [4, 7, 12, 27])
@pytest.mark.parametrize("seed", range(3))
def test_a_variance_under_a_nearby_inverse_gamma_is_answered(shape, seed):
    found = ps.compare(variance_fit(shape, seed), alternative={"v": "inv_gamma(3, 1)"})
    exact = 2 * shape / (shape - 1) - 2
    assert found.distance["v"] == approx(exact, abs=3 * found.error["v"])


@pytest.mark.parametrize("seed", range(5))
def test_a_variance_whose_new_mean_lies_largely_beyond_the_draws_is_withheld(seed):
    # The exact distance is 4.3, and weights give about 2.5 with a Pareto k below 0.4.
    found = ps.compare(variance_fit(4, seed), alternative={"v": "inv_gamma(0.01, 0.01)"})
    assert not found.reliable["v"]
