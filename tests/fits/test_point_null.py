"""Point nulls within one fit, against exact Bayes factors."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from pytest import approx
from scipy import optimize, stats

import priorscope as ps
from tests.support.point_nulls import CASES, Case, binomial, normal

RNG = np.random.default_rng(0)
X = RNG.normal(size=(20, 3)) + RNG.normal(size=(20, 1))
Y = X @ [0.8, 0.2, -0.1] + RNG.normal(size=20)


def log_bf10(fit, null, priors=None):
    if priors is None:
        found = ps.bayes_factor(fit, null=null)
        return found.log_bf10, found.error
    found = ps.compare(fit, priors, priors, "BF10 > 3", null=null)
    return found.decision_values[1], found.probability_errors[1]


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
        ({"b[0]": 0}, None, (1, 1, 1), (1, 0, 1)),
        ({"b": 0}, None, (1, 1, 1), (1, 0, 0)),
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
    assert "Attach the model" in ps.bayes_factor(alone, null={"b": 0}).notes[0]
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
    assert "not converged" in ps.bayes_factor(stuck, null={"b": 0}).notes[0]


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


def exact_log_bf10(sd):
    return log_evidence(1, sd, sd) - log_evidence(1, 0, 0)


def test_a_sweep_finds_where_the_bayes_factor_tips():
    tip = optimize.brentq(lambda sd: exact_log_bf10(sd) + np.log(3), 0.2, 1)
    found = ps.sweep(
        regression(), {"b": "scaled(k)"}, {"k": (0.15, 1)}, "BF01 > 3", null={"b": 0}, points=8
    )
    assert found.tipping_points == approx([tip], abs=2 * found.tipping_errors[0])
    assert found.tipping_errors[0] < 0.05
    assert found.log_bf10 == approx([*map(exact_log_bf10, found.over["k"])], abs=0.2)


def test_it_says_why_only_a_new_priors_factor_is_withheld():
    fit, null = regression(), {"b[0]": 0}
    found = ps.compare(fit, None, {"a": "also(normal(1, 1))"}, "BF10 > 3", null=null)
    assert found.holds == (False, None)
    assert "The Bayes factor under new priors is withheld" in found.notes[-1]
    swept = ps.sweep(fit, {"a": "also(normal(1, s))"}, {"s": (1, 2)}, "BF10 > 3", null=null)
    assert sum("further data" in note for note in swept.notes) == 1
    assert swept.withheld == ((1, 2),)


def test_no_run_is_made_at_the_null_unless_allowed():
    fit = next(Case("normal(0, 3)", stats.norm(0, 3), normal(6), (-10, 14)).fits(1, model=True))
    assert ps.bayes_factor(fit, null={"b": 0}).reliable
    assert not ps.bayes_factor(fit, null={"b": 0}, runs=0).reliable


def test_on_the_command_line(cli):
    draws = regression().quantities.values(np.arange(3)).T
    pd.DataFrame(draws, columns=["a", "b", "c"]).to_csv("draws.csv", index=False)
    given = "fit --data draws.csv --fitted '* ~ normal(0, 1)' --null 'b=0, c=0'"
    found = cli.json(f"bayes-factor {given}")
    assert found["null"] == {"b": 0, "c": 0}
    assert found["rows"][0]["log_bf10"] == approx(exact_log_bf10(1), abs=0.2)
    assert "The null is that b = 0 and c = 0." in " ".join(
        cli.text(f"bayes-factor {given}").split()
    )
    narrow = "--alternative '* except a ~ normal(0, 0.15)' --decision 'BF01 > 3'"
    assert cli.json(f"compare {given} {narrow}")["holds"] == [True, False]
    settings = 'model = "fit"\ndata = "draws.csv"\nfitted = {"*" = "normal(0, 1)"}\n'
    Path("a.toml").write_text(settings + "null = {b = 0, c = 0}\n")
    assert cli.rows("audit a.toml") == cli.rows(f"audit {given}")


def test_a_refit_has_a_bayes_factor_only_if_its_priors_are_known():
    fit, refit = regression(), regression(0.15, "normal(0, 0.15)")
    known = ps.compare(fit, alternative=refit, decision="BF01 > 3", null={"b": 0})
    error = known.probability_errors[1]
    assert known.decision_values[1] == approx(exact_log_bf10(0.15), abs=3 * error)
    bare = ps.Fit({name: each.values for name, each in refit.draws.posterior.items()})
    unknown = ps.compare(fit, alternative=bare, decision="BF01 > 3", null={"b": 0})
    assert unknown.holds == (True, None)
    assert "The Bayes factor under new priors is withheld" in unknown.notes[-1]


def test_the_audit_varies_the_width_of_the_prior_under_test():
    found = ps.audit(regression(), decision="BF01 > 3", null={"b[*]": 0})
    assert "tips if the prior on b is made" in " ".join(str(found).split())
