"""Point nulls within one fit, against exact Bayes factors."""

import numpy as np
import pytest
import xarray as xr
from pytest import approx
from scipy import stats

import priorscope as ps
from priorscope.fits.evidence import against, notes_against
from priorscope.fits.routes.change import Change
from priorscope.numerics.arrays import quiet
from tests.support.point_nulls import CASES, Case, binomial, normal

RNG = np.random.default_rng(0)
X = RNG.normal(size=(20, 3)) + RNG.normal(size=(20, 1))
Y = X @ [0.8, 0.2, -0.1] + RNG.normal(size=20)


@quiet
def log_bf10(fit, null, priors=None):
    return against(Change(fit, priors or {}), null)


def log_evidence(*sds):
    return stats.multivariate_normal(cov=X * np.square(sds) @ X.T + np.eye(20)).logpdf(Y)


def regression(sd=1.0, b="normal(0, 1)"):
    covariance = np.linalg.inv(X.T @ X + np.diag([1, sd**-2, sd**-2]))
    slopes = np.random.default_rng(1).multivariate_normal(
        covariance @ X.T @ Y, covariance, (4, 2000)
    )
    return ps.Fit({"a": slopes[..., 0], "b": slopes[..., 1:]}, {"a": "normal(0, 1)", "b": b})


@pytest.mark.parametrize("name", CASES)
def test_errors_cover_the_exact_answer_case_by_case(name):
    case = CASES[name]
    values, errors = np.transpose([log_bf10(fit, {"b": case.null}) for fit in case.fits(30)])
    shown = ~np.isnan(values)
    assert shown.mean() >= 0.85
    assert np.mean(np.abs(values - case.log_bf10)[shown] < 2 * errors[shown]) >= 0.85
    assert np.median(errors[shown]) < 0.2


@pytest.mark.parametrize(
    ("null", "priors", "full", "nested"),
    [
        ({"b[0]": 0}, {}, (1, 1, 1), (1, 0, 1)),
        ({"b": 0}, {}, (1, 1, 1), (1, 0, 0)),
        ({"b[1]": 0, "b[0]": 0}, {"b": "scaled(0.4)"}, (1, 0.4, 0.4), (1, 0, 0)),
        ({"b[0]": 0}, {"b": "normal(0, 0.4)"}, (1, 0.4, 0.4), (1, 0, 0.4)),
        ({"b": [0, 0]}, {"a": "normal(0, 0.3)"}, (0.3, 1, 1), (0.3, 0, 0)),
    ],
)
def test_the_null_shares_every_other_prior(null, priors, full, nested):
    value, error = log_bf10(regression(), null, priors)
    assert value == approx(log_evidence(*full) - log_evidence(*nested), abs=3 * error)
    assert error < 0.15


def test_a_flat_fitted_prior_needs_a_proper_one_in_its_place():
    fit = regression(np.inf, "flat")
    with pytest.raises(ps.InputError, match="improper"):
        log_bf10(fit, {"b": 0})
    value, error = log_bf10(fit, {"b": 0}, {"b": "normal(0, 0.5)"})
    assert value == approx(log_evidence(1, 0.5, 0.5) - log_evidence(1, 0, 0), abs=3 * error)


def test_one_name_on_an_edge_and_one_inside():
    edge = CASES["edge, falling"]
    b = next(edge.fits(1)).quantities.shaped("b").reshape(4, -1)
    # The data are -1 ~ normal(b, 1) and 0.5 ~ normal(a - b, 0.5), under an all but flat prior on a.
    a = b + np.random.default_rng(5).normal(0.5, 0.5, b.shape)
    fit = ps.Fit({"a": a, "b": b}, {"a": "normal(0, 100)", "b": edge.prior})
    exact = edge.log_bf10 + stats.norm.logpdf(0, 0, 100) - stats.norm.logpdf(0.5, 0, 0.5)
    value, error = log_bf10(fit, {"a": 0, "b": 0})
    assert value == approx(exact, abs=3 * error)
    assert error < 0.25


@pytest.mark.parametrize(
    "case",
    [
        Case("normal(0, 3)", stats.norm(0, 3), normal(6), (-10, 14)),
        Case("half_normal(3)", stats.halfnorm(0, 3), normal(6), (0, 14)),
        Case("gamma(2, 1)", stats.gamma(2), normal(0.5), (0, 9)),
    ],
)
def test_where_draws_are_few_it_takes_the_model(case):
    alone = next(case.fits(1))
    assert np.isnan(log_bf10(alone, {"b": 0})).all()
    assert "Attach the model" in str(notes_against(alone, {"b": 0}, 0)[0])
    value, error = log_bf10(next(case.fits(1, model=True)), {"b": 0})
    assert value == approx(case.log_bf10, abs=3 * error)
    assert error < 0.25


def test_a_null_that_the_data_rule_out_is_withheld():
    case = Case("beta(1, 1)", stats.beta(1, 1), binomial(1, 12), (0, 1))
    assert np.isnan([log_bf10(fit, {"b": 0})[0] for fit in case.fits(10)]).all()


def test_outside_evidence_and_stuck_chains_withhold_it():
    assert np.isnan(log_bf10(regression(), {"b": 0}, {"a": "also(normal(1, 1))"})[0])
    stuck = ps.Fit({"b": RNG.normal(np.arange(4)[:, None], 1, (4, 1000))}, {"b": "normal(0, 5)"})
    assert np.isnan(log_bf10(stuck, {"b": 0})[0])
    assert "not converged" in str(notes_against(stuck, {"b": 0}, 0)[0])


def hierarchy():
    rng = np.random.default_rng(2)
    tau = np.abs(rng.normal(size=(4, 500)))
    return {
        "tau": tau,
        "b": tau * rng.normal(size=tau.shape),
        "p": rng.dirichlet([1, 1], tau.shape),
    }


@pytest.mark.parametrize(
    ("priors", "null", "message"),
    [
        ({}, {"b": 0}, "is not known"),
        ({"tau": "half_normal(1)", "b": "normal(0, tau)"}, {"b": 0}, "ties it to other values"),
        ({"tau": "half_normal(1)", "b": "normal(0, tau)"}, {"tau": 0}, "depend on tau"),
        ({"p": "dirichlet(1)"}, {"p[0]": 0.5}, "ties it to other values"),
        ({"p": "beta(1, 1)"}, {"p[0]": 0.5}, "constrained"),
        ({"tau": "half_normal(1)"}, {"tau": -1}, "outside its prior's range"),
        ({"tau": "normal(0, 1)"}, {"tau": 0}, "suggest a bound"),
        ({"b": "normal(0, 1)"}, {"b": (-1, 1)}, "finite number"),
        ({"b": "normal(0, 1)"}, {"b": np.nan}, "finite"),
        ({"b": "normal(0, 1)"}, {"b": 0, "b*": 1}, "twice"),
        ({"b": "normal(0, 1)"}, {"c": 0}, "no quantity"),
        ({"b": "normal(0, 1)"}, {}, "Name a parameter"),
    ],
)
def test_refusals(priors, null, message):
    with pytest.raises(ps.InputError, match=message):
        log_bf10(ps.Fit(hierarchy(), priors), null)


def test_a_funnel_in_stored_priors_is_refused():
    draws = {name: (("chain", "draw"), hierarchy()[name]) for name in ("tau", "b")}
    tau, b = (values for _, values in draws.values())
    logs = {"tau": stats.halfnorm.logpdf(tau), "b": stats.norm.logpdf(b, 0, tau)}
    stored = xr.Dataset({name: (("chain", "draw"), values) for name, values in logs.items()})
    tree = xr.DataTree.from_dict({"posterior": xr.Dataset(draws), "log_prior": stored})
    with pytest.raises(ps.InputError, match="depend on tau"):
        log_bf10(ps.Fit(tree), {"tau": 0})
