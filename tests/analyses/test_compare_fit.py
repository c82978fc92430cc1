import json

import numpy as np
import pytest
import xarray as xr
from matplotlib.figure import Figure
from pytest import approx
from scipy import integrate, stats

import priorscope as ps
from tests.support.chains import normal_chains, scenarios, simulated_fit
from tests.support.files import shared
from tests.support.fits import (
    one_way_draws,
    regression_file,
    regression_log_evidence,
    regression_marginals,
)


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def withheld(result, cause):
    assert not result.reliable.any()
    assert result.distance.isna().all()
    assert set(result.verdict) == {"unreliable"}
    assert cause in " ".join(result.notes)
    assert "Unreliable" in str(result)
    return True


def with_stored(**variables):
    """A tree from name=(draws, log prior)."""
    groups = (
        xr.Dataset({k: (("chain", "draw"), v[i]) for k, v in variables.items()}) for i in (0, 1)
    )
    return xr.DataTree.from_dict(dict(zip(("posterior", "log_prior"), groups, strict=True)))


@pytest.mark.parametrize("correlation", [0, 0.8])
def test_two_errors_cover_the_truth(correlation, rng):
    hits = []
    for model, fitted, new in [*scenarios()] * 3:
        result = ps.compare(
            simulated_fit(rng, model, fitted, correlation), alternative={"theta": new}
        )
        truth = [ps.compare(model, fitted, new).distance, 0]
        if result.reliable.all():
            hits.append(abs(result.distance - truth) <= 2 * result.error)
    assert len(hits) > 200
    assert (np.mean(hits, axis=0) >= 0.9).all()
    assert np.mean(hits, axis=0)[0] < 0.99  # and they are not padded


@pytest.mark.parametrize("n", [20, 2000, 200_000])
def test_relative_accuracy_does_not_depend_on_n(n, rng):
    model = ps.Binomial(successes=0.35 * n, n=n)
    exact = ps.compare(model, "beta(1, 1)", "beta(6, 4)")
    result = ps.compare(
        simulated_fit(rng, model, "beta(1, 1)"), alternative={"theta": "beta(6, 4)"}
    )
    for name in ("distance", "lower_bound", "upper_bound", "relative"):
        assert getattr(result, name)["theta"] == approx(getattr(exact, name), rel=0.1)
    assert abs(result.log_evidence_ratio - exact.log_evidence_ratio) < 3 * result.log_evidence_error
    assert result.upper_bound["other"] == np.inf


@pytest.mark.parametrize(
    ("model", "fitted", "new"),
    [
        (ps.Estimate(0.5, 1), "normal(0, 1)", "normal(0, 0.5)"),
        (ps.Estimate(0.5, 0.3), "normal(0, 1)", "normal(0, 2)"),
        (ps.Binomial(7, 20), "beta(4, 4)", "beta(1, 1)"),
        (ps.Poisson(20, 10), "exponential(1)", "exponential(0.5)"),
        (ps.NormalSD(20, 20), "half_normal(1)", "half_normal(2)"),
        (ps.NormalSD(8, 8), "half_cauchy(1)", "half_cauchy(0.5)"),
    ],
)
def test_ordinary_changes_are_answered(model, fitted, new, rng):
    for _ in range(5):
        assert ps.compare(
            simulated_fit(rng, model, fitted, 0.5), alternative={"theta": new}
        ).reliable.all()


def test_a_start_other_than_the_fitted_prior(rng):
    model, priors = ps.Estimate(1, 1), ("normal(0, 1)", "normal(1, 0.8)")
    fit = simulated_fit(rng, model, "normal(0, 3)")
    result, exact = ps.compare(fit, *({"theta": p} for p in priors)), ps.compare(model, *priors)
    assert abs(result.distance["theta"] - exact.distance) < 3 * result.error["theta"]
    assert result.posteriors[0].loc["theta", "mean"] == approx(0.5, abs=0.04)


def test_a_prior_beyond_the_draws_gets_only_a_rough_answer(rng):
    fit = ps.Fit({"x": normal_chains(rng)}, priors={"x": "normal(0, 10)"})
    result = ps.compare(fit, alternative={"x": "normal(6, 0.5)"})
    assert withheld(result, "Refit")
    assert result.approximate["x"] == approx(4.8, rel=0.05)
    with pytest.raises(ps.InputError, match="no draws under the alternative"):
        result.resample()


def test_a_far_mode_that_the_weights_cannot_see(rng):
    fit = simulated_fit(rng, ps.Estimate(3, 1), "normal(0, 0.2)")
    assert withheld(
        ps.compare(fit, alternative={"theta": "0.9*normal(0, 0.2) + 0.1*normal(3, 0.1)"}),
        "few draws",
    )


def test_a_wider_support_is_withheld_whether_stated_or_stored(rng):
    x = stats.truncnorm(-9.5, 0.5, 0.95, 0.1).rvs((4, 1000), random_state=rng)
    stated = ps.compare(
        ps.Fit({"x": x}, priors={"x": "uniform(0, 1)"}), alternative={"x": "uniform(0, 2)"}
    )
    assert withheld(stated, "ruled out")
    assert stated.approximate["x"] == approx(0.051, rel=0.4)
    stored = ps.Fit(with_stored(x=(x, 0 * x)))
    assert withheld(ps.compare(stored, alternative={"x": "uniform(0, 2)"}), "ruled out")
    assert ps.compare(stored, alternative={"x": "beta(2, 1)"}).reliable.all()


def test_the_fitted_prior_again_moves_nothing(rng):
    fit = ps.Fit({"x": normal_chains(rng)}, priors={"x": "normal(0, 10)"})
    result = ps.compare(fit, alternative={"x": "Normal(mu=0, sigma=10)"})
    assert (result.distance["x"], result.verdict["x"], result.notes) == (0, "negligible", ())


def test_bad_draws_are_withheld_by_name(rng):
    x, broken, stuck, wide = (normal_chains(rng) for _ in range(4))
    broken[0, 5] = np.nan
    stuck[0] += 3
    wide[0] *= 5
    draws = {
        "x": x,
        "broken": broken,
        "stuck": stuck,
        "wide": wide,
        "constant": 0 * x,
        "rare": x > 2.5,
    }
    fit = ps.Fit(draws, priors=dict.fromkeys(["x", "broken", "stuck"], "normal(0, 9)"))
    result = ps.compare(fit, alternative={"x": "normal(0, 2)"})
    assert list(result.reliable) == [True, False, False, False, True, True]
    assert "broken" in result.notes[0]
    assert withheld(ps.compare(fit, alternative={"broken": "normal(0, 2)"}), "NaN")
    assert withheld(ps.compare(fit, alternative={"stuck": "normal(0, 5)"}), "not converged")


def test_elements_patterns_and_derived_quantities(rng):
    b = 5 + normal_chains(rng, shape=(4, 1000, 3))
    derived = {"ratio": "b[0] / b[2]", "total": lambda d: d["b"].sum(axis=1)}
    fit = ps.Fit({"b": b, "b_x": normal_chains(rng)}, priors={"b*": "flat"}, derived=derived)
    result = ps.compare(fit, alternative={"b[*]": "normal(5, 1e3)", "b[2]": "normal(2, 3)"})
    assert result.distance[["b[2]", "total"]].tolist() == approx([0.3, 0.3], abs=0.04)
    assert result.distance["b[0]"] < 3 * result.error["b[0]"]
    assert result.verdict["ratio"] == "moderate"
    assert np.isnan(result.log_evidence_ratio)
    tree = result.weighted_draws()
    after = float((tree.posterior["b"] * tree.sample_stats["weight"]).sum(("chain", "draw"))[2])
    assert after == approx(result.posteriors[1].loc["b[2]", "mean"])
    assert float(result.resample().posterior["b"][..., 2].mean()) == approx(after, abs=0.02)


def test_priors_that_depend_on_other_quantities_or_share_a_hyperprior(rng):
    mu, tau = normal_chains(rng), np.exp(0.1 * normal_chains(rng))
    x = np.abs(1 + 0.3 * normal_chains(rng, shape=(4, 1000, 3)))
    fit = ps.Fit({"mu": mu, "tau": tau, "x": x}, bounds={"x": (0, None)})

    def log_density(text, fit=fit):
        with np.errstate(all="ignore"):
            return fit.place({"x": text}, "priors")[0].log_density(fit.quantities)[:2]

    first, centre, scale = x[0, :2], mu[0, :2, None], tau[0, :2, None]
    truncated = stats.truncnorm(-centre / scale, np.inf, centre, scale)
    assert log_density("normal(mu, tau)") == approx(truncated.logpdf(first).sum(axis=1))
    shared_rate = [
        integrate.quad(
            lambda r, v=v: stats.expon.pdf(v, scale=1 / r).prod() * stats.gamma.pdf(r, 2), 0, 50
        )[0]
        for v in first
    ]
    assert log_density("exponential(gamma(2, 1))") == approx(np.log(shared_rate), abs=1e-3)
    # A normal-inverse-gamma hierarchy would be a multivariate t; with a fixed scale it is normal.
    joint = stats.multivariate_normal(np.zeros(3), 4 + 0.25 * np.eye(3))
    assert log_density("normal(normal(0, 2), 0.5)", ps.Fit({"x": x})) == approx(
        joint.logpdf(first), abs=1e-3
    )
    assert log_density(
        "normal(normal(0, 2), lognormal(log(0.5), 0.001))", ps.Fit({"x": x})
    ) == approx(joint.logpdf(first), abs=1e-3)


def test_a_bound_that_only_the_draws_suggest(rng):
    draws = {"tau": np.abs(normal_chains(rng))}
    priors, new = {"tau": "student_t(3, 0, 2.5)"}, {"tau": "exponential(1)"}
    unsure = ps.compare(ps.Fit(draws, priors), alternative=new)
    sure = ps.compare(ps.Fit(draws, priors, bounds={"tau": (0, None)}), alternative=new)
    assert unsure.distance["tau"] == approx(sure.distance["tau"])
    assert np.isnan(unsure.log_evidence_ratio)
    assert "bounds=" in unsure.notes[0]
    ratio = stats.expon.pdf(draws["tau"]) / (2 * stats.t.pdf(draws["tau"], 3, 0, 2.5))
    assert sure.log_evidence_ratio == approx(np.log(ratio.mean()))


def test_rounded_simplexes_pass_and_false_ones_do_not(rng):
    p = rng.dirichlet([6, 11, 21], (4, 1000)).round(6)
    result = ps.compare(
        ps.Fit({"p": p}, {"p": "dirichlet(1)"}), alternative={"p": "dirichlet(3, 2, 1)"}
    )
    assert result.posteriors[1]["mean"].tolist() == approx(np.array([8, 12, 21]) / 41, abs=0.005)
    with pytest.raises(ps.InputError, match="not on a simplex"):
        ps.Fit({"p": p * 1.01}, {"p": "dirichlet(1)"})


@pytest.mark.parametrize(
    ("text", "truth"),
    [
        ("normal(mean=15, sd=20)", stats.norm(15, 20)),
        ("half_normal(scale=10)", stats.halfnorm(scale=10)),
        ("half_cauchy(scale=5)", stats.halfcauchy(scale=5)),
        ("cauchy(location=0, scale=2.5)", stats.cauchy(0, 2.5)),
        ("gamma(shape=2, rate=0.1)", stats.gamma(2, scale=10)),
        ("its stored log prior", stats.t(4, 0, 3)),
    ],
)
def test_stored_log_priors_stand_in_for_stated_ones(text, truth, rng):
    x = np.exp(1 + 0.1 * normal_chains(rng))
    stored = ps.compare(
        ps.Fit(with_stored(x=(x, truth.logpdf(x)))), alternative={"x": "gamma(4, 2)"}
    )
    stated = ps.compare(ps.Fit({"x": x}, {"x": truth}), alternative={"x": "gamma(4, 2)"})
    assert str(stored.changes[0][1]) == text
    evidence = np.nan if "stored" in text else stated.log_evidence_ratio
    assert stored.distance["x"] == approx(stated.distance["x"])
    assert stored.log_evidence_ratio == approx(evidence, nan_ok=True)


def test_stated_priors_are_checked(rng):
    a, b = normal_chains(rng), normal_chains(rng)
    with pytest.raises(ps.InputError, match="prior of a.*disagrees.*sd=2"):
        ps.Fit(with_stored(a=(a, stats.norm.logpdf(a, 0, 2))), {"a": "normal(0, 3)"})
    draws = {"a": a, "b": b, "lprior": stats.norm.logpdf(a) + stats.norm.logpdf(b, 1, 2)}
    assert not ps.Fit(draws, {"a": "normal(0, 1)"}).fitted.stated_explain_summed
    assert ps.Fit(draws, {"a": "normal(0, 1)", "b": "normal(1, 2)"}).fitted.stated_explain_summed
    with pytest.raises(ps.InputError, match="prior of b.*summed"):
        ps.Fit(draws, {"a": "normal(0, 1)", "b": "normal(0, 2)"})
    with pytest.raises(ps.InputError, match="b was fitted under is not known. A summed"):
        ps.compare(ps.Fit(draws), alternative={"b": "normal(0, 5)"})
    for priors, message in [
        ({"aa": "flat"}, "Did you mean 'a'"),
        ({"a": "normal(0, sigma)"}, "no quantity 'sigma'"),
        ({"a": "half_normal(1)"}, "outside the support"),
        ({"a": "normal(0, half_cauchy(1))"}, "adds a hyperparameter"),
        ("normal(0, 1)", "must map names"),
    ]:
        with pytest.raises(ps.InputError, match=message):
            ps.Fit(draws, priors)


@pytest.mark.parametrize(
    ("fitted", "target", "alternative", "answered"),
    [
        ("refit_wide", "tight", {"b_temp": "normal(0, 0.5)"}, True),
        ("tight", "refit_sigma_exp", {"sigma": "exponential(1)"}, True),
        ("tight", "refit_wide", {"b_temp": "normal(0, 5)"}, False),
        ("refit_sigma_exp", "tight", {"sigma": "half_normal(10)"}, True),
        ("very_tight", "refit_wide", {"b_temp": "normal(0, 5)"}, False),
    ],
)
def test_stack_loss(fitted, target, alternative, answered):
    exact = json.loads(shared("fits/stackloss_exact.json").read_text())
    result = ps.compare(ps.Fit(shared(f"fits/stackloss_{fitted}.nc")), alternative=alternative)
    assert set(result.reliable) == {answered}
    if answered:
        truth = exact["w1"].get(f"{fitted}|{target}") or exact["w1"][f"{target}|{fitted}"]
        assert (abs(result.distance - list(truth.values())) < 3 * result.error).all()
        logs = [exact["fits"][name]["log_marginal_likelihood"] for name in (fitted, target)]
        assert abs(result.log_evidence_ratio - (logs[1] - logs[0])) < 3 * result.log_evidence_error


def test_stan_files_on_the_command_line(cli):
    line = f"compare fit --data {shared('fits/stan_csv')} --alternative 'mu ~ normal(0, 5)'"
    assert "mu was fitted under is not known" in cli.error(line)
    rows = cli.rows(f"{line} --fitted 'mu ~ normal(0, 5)' --bounds tau=0: --derived 'r=mu/tau'")
    assert {(row["reliable"], row["distance"]) for row in rows} == {(True, 0)}
    assert rows[-1]["quantity"] == "r"


@pytest.mark.parametrize(("fitted", "new"), [(5, 0.3), (0.5, 1)])
def test_correlated_slopes_in_a_file_against_their_exact_posteriors(fitted, new, tmp_path):
    fit = ps.Fit(regression_file(tmp_path, fitted))
    result = ps.compare(fit, alternative={"b": f"normal(0, {new})"})
    levels = (np.arange(10_000)[:, None] + 0.5) / 10_000
    gaps = regression_marginals(new).ppf(levels) - regression_marginals(fitted).ppf(levels)
    assert result.reliable.all()
    assert (abs(result.distance - abs(gaps).mean(axis=0)) < 3 * result.error).all()
    evidence = regression_log_evidence(new) - regression_log_evidence(fitted)
    assert abs(result.log_evidence_ratio - evidence) < 3 * result.log_evidence_error < 0.1


def test_a_hierarchical_alternative_against_a_sum_over_its_scale():
    means, draws = one_way_draws(0.3)
    fit = ps.Fit(
        draws,
        {"mu": "normal(0, 1)"},
        log_likelihood=lambda d: -5 * ((d["mu"] - means) ** 2).sum(axis=1),
    )
    result = ps.compare(fit, alternative={"mu": "normal(0, half_cauchy(1))"})
    tau = np.linspace(1e-3, 2, 400)
    likelihood = stats.norm.pdf(means, 0, np.hypot(tau, 0.1**0.5)[:, None]).prod(axis=1)
    kept = np.average(tau**2 / (tau**2 + 0.1), weights=likelihood / (1 + tau**2))
    # The outermost group moves so far that its distance is the shift of its mean.
    assert result.reliable.all()
    assert result.distance["mu[49]"] == approx((10 / 11 - kept) * means[49], rel=0.05)


def test_a_stan_file_with_a_summed_log_prior_on_the_command_line(cli, rng):
    mu = 0.5 + normal_chains(rng, shape=(1, 4000))[0] / 2**0.5
    header = "# method = sample (Default)\n#   num_samples = 4000\nlp__,mu,lprior"
    table = np.column_stack([-((mu - 0.5) ** 2), mu, stats.norm.logpdf(mu)])
    np.savetxt(
        "chain.csv", table, "%.6g", ",", header=f"# stan_version_major = 2\n{header}", comments=""
    )
    line = "compare fit --data chain.csv --alternative 'mu ~ normal(1, 1)'"
    assert "mu was fitted under is not known" in cli.error(line)
    assert "disagrees with the summed" in cli.error(f"{line} --fitted 'mu ~ normal(0, 3)'")
    rows = cli.rows(f"{line} --fitted 'mu ~ normal(0, 1)' --derived 'twice=2*mu'")
    assert {row["quantity"]: row["distance"] for row in rows} == approx(
        {"mu": 0.5, "twice": 1}, rel=0.1
    )


def test_thousands_of_quantities_plot_the_worst_first(rng):
    fit = ps.Fit({"b": normal_chains(rng, shape=(2, 200, 5000))}, {"b": "normal(0, 9)"})
    result = ps.compare(fit, alternative={"b[4321]": "normal(1, 1.5)"})
    labels = [label.get_text() for label in result.plot(Figure()).axes[0].get_yticklabels()]
    assert (labels[0], len(labels)) == ("b[4321]", 25)
    assert len(str(result).splitlines()) < 40


def test_patterns_skip_derived_quantities_and_alternatives_beat_starts(rng):
    draws = {"b_x": 1 + 0.3 * normal_chains(rng), "b_y": 1 + 0.3 * normal_chains(rng)}
    fit = ps.Fit(draws, {"b_*": "normal(0, 5)"}, derived={"b_sum": "b_x + b_y"})
    new = {"b_*": "normal(0, 1)"}
    assert ps.compare(fit, alternative=new).distance["b_x"] == approx(0.08, abs=0.006)
    assert ps.compare(fit, {"b_x": "normal(0, 2)"}, new).distance["b_x"] == approx(0.061, abs=0.006)


def test_vector_arguments_are_matched_by_dimension_name(rng):
    mu = normal_chains(rng, shape=(4, 1000, 3)) + np.array([0, 5, 10])
    theta = mu[..., None] + 0.5 * normal_chains(rng, shape=(4, 1000, 3, 3))
    data = xr.Dataset(
        {"mu": (("chain", "draw", "g"), mu), "th": (("chain", "draw", "g", "k"), theta)}
    )
    result = ps.compare(
        ps.Fit(data, {"th": "normal(mu, 2)"}), alternative={"th": "normal(mu, 1.5)"}
    )
    ratio = stats.norm.logpdf(theta, mu[..., None], 1.5) - stats.norm.logpdf(
        theta, mu[..., None], 2
    )
    assert result.log_evidence_ratio == approx(np.log(np.exp(ratio.sum(axis=(2, 3))).mean()))


def test_a_wrong_scale_prior_is_refuted_by_lprior():
    with pytest.raises(ps.InputError, match="prior of tau"):
        ps.Fit(shared("fits/stan_csv"), {"mu": "normal(0, 5)", "tau": "half_cauchy(1)"})
    assert (
        ps.Fit(shared("fits/stan_csv"), {"mu": "normal(0, 5)", "z": "normal(0, 1)"}).draws.size
        == 4000
    )


def test_a_one_sided_likelihood_under_a_heavier_tail(rng):
    model, priors = (
        ps.Likelihood(lambda x: -3 * np.logaddexp(0, -x), (None, None)),
        ("normal(0, 2.5)", "student_t(7, 0, 2.5)"),
    )
    truth = ps.compare(model, *priors).distance
    results = [
        ps.compare(simulated_fit(rng, model, priors[0]), alternative={"theta": priors[1]})
        for _ in range(40)
    ]
    assert sum(abs(r.distance["theta"] - truth) > 2 * r.error["theta"] for r in results) <= 6


def test_a_ratio_with_no_mean_is_withheld(rng):
    draws = {"a": 1 + 0.3 * normal_chains(rng), "b": 0.3 + 0.3 * normal_chains(rng)}
    fit = ps.Fit(draws, {"a": "normal(0, 5)"}, derived={"wild": "a / b", "tame": "b / (a + 3)"})
    assert ps.compare(fit, alternative={"a": "normal(0, 1)"}).reliable.tolist() == [
        True,
        True,
        False,
        True,
    ]


def test_a_half_interval_is_called_a_standard_deviation_only_where_it_is_one(rng):
    z = rng.normal(size=(4, 1000))
    for draws, words in ((z, "posterior standard deviations"), (np.sinh(1.3 * z), "68% interval")):
        fit = ps.Fit({"x": draws}, {"x": "cauchy(0, 10)"})
        for result in (ps.compare(fit, alternative={"x": "cauchy(1, 9)"}), ps.audit(fit)):
            assert words in " ".join(str(result).split())


def test_a_large_whole_number_with_two_values_is_no_constant():
    a = np.random.default_rng(0).normal(size=(4, 1000))
    fit = ps.Fit({"a": a, "day": 700_000.0 + (a > 0)}, {"a": "normal(0, 1)"})
    found = ps.compare(fit, alternative={"a": "normal(0.3, 1)"})
    assert abs(found.distance["day"] - 0.1179) < 3 * found.error["day"]  # Φ(0.3) − 1/2
