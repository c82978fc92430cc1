"""`scaled(k)` on fits: it must give just what the prior that it stands for gives."""

import numpy as np
import pytest
import xarray as xr
from pytest import approx
from scipy import stats

import priorscope as ps
from priorscope.fits.routes.change import Change
from priorscope.numerics.arrays import quiet
from tests.support.fits import regression_log_evidence, regression_marginals, regression_tree

RNG = np.random.default_rng(3)
SHAPE = (4, 500)
DRAWS = {
    "b": RNG.normal(1, 0.3, (*SHAPE, 2)),
    "sigma": RNG.gamma(40, 1 / 40, SHAPE),
    "tau": RNG.gamma(8, 0.01, SHAPE),
    "p": RNG.beta(20, 30, SHAPE),
    "shares": RNG.dirichlet([20, 20, 20], SHAPE),
    "a": RNG.normal(size=SHAPE),
}
PRIORS = {
    "b[0]": "normal(1, 2)",
    "b[1]": "student_t(3, 0, 1)",
    "sigma": "gamma(2, 1)",
    "tau": "half_student_t(2, 0.07*sigma)",
    "p": "beta(2, 2)",
    "shares": "dirichlet(2)",
    "a": "flat",
}


@quiet
def resolved(fit, priors):
    return {fit.quantities.describe(f.selection): str(f.prior) for f in Change(fit, priors).asked}


def texts(priors):
    return {name: str(ps.prior(text)) for name, text in priors.items()}


def with_stored(draws, logs):
    def dataset(arrays):
        return xr.Dataset({k: (("chain", "draw", f"{k}_")[: v.ndim], v) for k, v in arrays.items()})

    return ps.Fit(xr.DataTree.from_dict({"posterior": dataset(draws), "log_prior": dataset(logs)}))


def test_stated_priors_by_element_and_conditional():
    found = resolved(ps.Fit(DRAWS, PRIORS), {"b": "scaled(2)", "tau": "scaled(3)"})
    assert found.pop("tau") == "half_student_t(2, 0.21 * sigma)"
    assert found == texts({"b[0]": "normal(1, 4)", "b[1]": "student_t(3, 0, 2)"})


def test_a_star_is_every_top_level_prior_and_names_the_rest():
    fit = ps.Fit({**DRAWS, "other": DRAWS["a"] + 1}, PRIORS)
    with np.errstate(all="ignore"):
        change = Change(fit, {"* except b[1]": "scaled(2)", "b[0]": "normal(0, 1)"})
    assert {str(f.prior) for f in change.asked} == {
        "normal(mean=0, sd=1)",
        "gamma(shape=2, rate=0.5)",
    }
    assert {note.values["cause"]: note.values["names"] for note in change.notes} == {
        "no_scale": ["p", "shares", "a"],
        "lower": ["tau"],
        "unknown": ["other"],
    }
    assert "p, shares, a was not scaled" in str(change.notes[0])


def test_a_star_leaves_what_may_be_offsets():
    fit = ps.Fit(DRAWS, {"b": "normal(0, 1)", "sigma": "exponential(1)"})
    assert resolved(fit, {"*": "scaled(2)"}) == texts({"sigma": "exponential(0.5)"})


@pytest.mark.parametrize(
    ("priors", "key", "message"),
    [
        *((PRIORS, name, "has no scale") for name in ("p", "shares", "a", "s*")),
        ({"p": "beta(2, 2)"}, "*", "no top-level prior"),
        ({}, "b", "is not known"),
    ],
)
def test_refusals(priors, key, message):
    with pytest.raises(ps.InputError, match=message):
        ps.compare(ps.Fit(DRAWS, priors), alternative={key: "scaled(2)"})


def test_compare_sweep_and_audit_against_the_exact_posteriors():
    fit = ps.Fit(regression_tree(0.5))
    found = ps.compare(fit, alternative={"b": "scaled(0.6)"})
    assert found.posteriors[1]["mean"].to_numpy() == approx(
        regression_marginals(0.3).mean(), abs=0.01
    )
    exact = regression_log_evidence(0.3) - regression_log_evidence(0.5)
    assert found.log_evidence_ratio == approx(exact, abs=3 * found.log_evidence_error)
    decision = f"P(b > {regression_marginals(0.4).mean()[1]}) > 0.5"
    swept = ps.sweep(fit, {"*": "scaled(k)"}, {"k": (0.6, 1.5)}, decision)
    assert swept.tipping_points == approx([0.8], abs=0.06)
    audited = ps.audit(fit, alternatives=[{"b": "scaled(0.6)"}])
    assert "b ~ scaled(0.6)" in str(audited.alternatives)


@pytest.mark.parametrize(
    ("name", "law", "expected"),
    [
        ("b", stats.norm([0, 1], [2, 3]), {"b[0]": "normal(0, 4)", "b[1]": "normal(1, 6)"}),
        ("b", stats.t(3, 0, 2.5), {"b": "student_t(3, 0, 5)"}),
        ("a", stats.laplace(0.2, 2), {"a": "laplace(0.2, 4)"}),
        ("a", stats.logistic(0, 1.5), {"a": "logistic(0, 3)"}),
        ("sigma", stats.invgamma(3, scale=2), {"sigma": "inv_gamma(3, 4)"}),
        ("sigma", stats.weibull_min(2, scale=3), {"sigma": "weibull(2, 6)"}),
        ("sigma", stats.make_distribution(stats.halfnorm)() * 2, {"sigma": "half_normal(4)"}),
    ],
)
def test_stored_priors_are_recognised(name, law, expected):
    fit = with_stored(DRAWS, {name: law.logpdf(DRAWS[name])})
    assert resolved(fit, {name: "scaled(2)"}) == texts(expected)


@pytest.mark.parametrize(
    "logs",
    [
        stats.gumbel_l(0, 2).logpdf(DRAWS["sigma"]),
        stats.hypsecant(0, 30).logpdf(DRAWS["sigma"]),
        stats.halfnorm(0, DRAWS["tau"]).logpdf(DRAWS["sigma"]),
        stats.uniform(0, 10).logpdf(DRAWS["sigma"]),
    ],
)
def test_any_other_stored_prior_is_refused(logs):
    with pytest.raises(ps.InputError, match="State it"):
        resolved(with_stored(DRAWS, {"sigma": logs}), {"sigma": "scaled(2)"})


@pytest.mark.slow
def test_a_pymc_models_priors_are_read_from_it():
    pm = pytest.importorskip("pymc")
    with pm.Model() as model:
        sigma = pm.HalfStudentT("sigma", nu=4, sigma=37.2581)
        mu = pm.StudentT("mu", nu=3, mu=[250, -1], sigma=[600, 0.01])
        tau = pm.HalfStudentT("tau", nu=2, sigma=0.07 * sigma)
        lam = pm.HalfCauchy("lam", 1, shape=2)
        pm.Normal("b", mu, tau * lam)
        pm.Gamma("g", 3, sigma)
        pm.TruncatedNormal("t", 6, 1, lower=0)
        pm.Uniform("u", 1, 3)
        pm.LogNormal("l", 0, 0.5)
        pm.ZeroSumNormal("z", sigma=0.5, shape=3)
        pm.ZeroSumNormal("w", sigma=tau, shape=3)
        pm.Beta("p", 2, 3)
        pm.Dirichlet("d", np.ones(3) * 2)
        pm.Moyal("odd", mu=0, sigma=1)
    names = [rv.name for rv in model.free_RVs]
    sample = pm.draw(model.free_RVs, 1000, random_seed=1, mode="FAST_COMPILE")
    fit = ps.Fit({n: v[None] for n, v in zip(names, sample, strict=True)}, model=model)
    assert resolved(fit, {"* except odd": "scaled(2)"}) == texts(
        {
            "sigma": "half_student_t(4, 74.5162)",
            "mu[0]": "student_t(3, 250, 1200)",
            "mu[1]": "student_t(3, -1, 0.02)",
            "lam": "half_cauchy(2)",
            "t": "normal(12, 2, lower=0)",
            "u": "uniform(2, 6)",
            "l": f"lognormal({np.log(2)}, 0.5)",
            "z": "zero_sum_normal(1)",
        }
    )
    assert resolved(fit, dict.fromkeys(["tau", "b", "g", "w"], "scaled(2)")) == {
        "tau": "half_student_t(2, 0.14 * sigma)",
        "b": "normal(mu, 2 * tau * lam)",
        "g": "gamma(3, 0.5 * sigma)",
        "w": "zero_sum_normal(scale=2 * tau)",
    }
    with np.errstate(all="ignore"):
        notes = Change(fit, {"*": "scaled(2)"}).notes
    assert {note.values["cause"]: note.values["names"] for note in notes}["unread"] == ["odd"]
    with pytest.raises(ps.InputError, match="no family"):
        resolved(fit, {"odd": "scaled(2)"})


@pytest.mark.slow
def test_a_numpyro_models_priors_are_read_from_it():
    numpyro = pytest.importorskip("numpyro")
    laws = numpyro.distributions

    def model():
        numpyro.sample("b", laws.Laplace(np.array([0.0, 1.0]), np.array([1.0, 3.0])))
        numpyro.sample("c", laws.HalfNormal(0.4).expand([2]).to_event(1))
        numpyro.sample("L", laws.LKJCholesky(2, 2.0))

    rng = np.random.default_rng(0)
    rho = 2 * rng.beta(2, 2, SHAPE) - 1
    factors = np.stack([1 + 0 * rho, 0 * rho, rho, np.sqrt(1 - rho**2)], -1).reshape(*SHAPE, 2, 2)
    b, c = rng.laplace([0, 1], [1, 3], (*SHAPE, 2)), np.abs(rng.normal(0, 0.4, (*SHAPE, 2)))
    fit = ps.Fit({"b": b, "c": c, "L": factors}, model=model)
    assert resolved(fit, {"*": "scaled(2)"}) == texts(
        {"b[0]": "laplace(0, 2)", "b[1]": "laplace(1, 6)", "c": "half_normal(0.8)"}
    )
