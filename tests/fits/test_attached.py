"""New runs and bridge sampling with a model made of plain functions."""

import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from pytest import approx
from scipy import special, stats

import priorscope as ps
from tests.support.chains import normal_chains
from tests.support.files import shared


@pytest.fixture
def rng():
    return np.random.default_rng(11)


def normal_fit(rng, value, se, prior, correlation=0.0, **options):
    model = ps.Estimate(value, se)
    theta = model.posterior(model.resolve(prior)).ppf(special.ndtr(normal_chains(rng, correlation)))
    return ps.Fit(
        {"x": theta},
        {"x": prior},
        log_likelihood=lambda d: stats.norm.logpdf(value, d["x"], se),
        **options,
    )


def stack_loss(name):
    path = shared(f"fits/stackloss_{name}.nc")
    tree = xr.open_datatree(path, engine="h5netcdf")
    X, y = tree["constant_data/X"].values, tree["observed_data/y"].values

    def log_likelihood(d):
        slopes = np.column_stack([d["b_air"], d["b_temp"], d["b_acid"]])
        return stats.norm.logpdf(
            y, d["intercept"][:, None] + slopes @ X.T, d["sigma"][:, None]
        ).sum(axis=1)

    priors = {"intercept": "normal(15, 20)", "b_*": "normal(0, 5)", "sigma": "half_normal(10)"}
    priors["b_temp"] = f"normal(0, {0.5 if name == 'tight' else 0.1})"
    return ps.Fit(path, priors, log_likelihood=log_likelihood)


@pytest.mark.parametrize("name", ["tight", "very_tight"])
def test_stack_loss_widened(name):
    exact, fit = json.loads(shared("fits/stackloss_exact.json").read_text()), stack_loss(name)
    result, truth = (
        ps.compare(fit, alternative={"b_temp": "normal(0, 5)"}),
        pd.Series(exact["w1"][f"{name}|refit_wide"]),
    )
    assert result.reliable.all()
    assert result.distance["b_temp"] == approx(truth["b_temp"], rel=0.08)
    assert (abs(result.distance - truth) < 3 * result.error).all()
    logs = [exact["fits"][key]["log_marginal_likelihood"] for key in (name, "refit_wide")]
    assert abs(result.log_evidence_ratio - (logs[1] - logs[0])) < 3 * result.log_evidence_error
    evidence = ps.marginal_likelihood(fit)
    assert abs(evidence.log_value - logs[0]) < 3 * evidence.error < 0.03


@pytest.mark.parametrize(
    ("value", "se", "fitted", "new"),
    [
        (0.95, 0.1, "uniform(0, 1)", "uniform(0, 2)"),
        (0, 1, "normal(0, 10)", "normal(6, 0.5)"),
        (0, 1, "normal(0, 10)", "uniform(4, 9)"),
        (2, 3, "normal(0, 1)", "cauchy(0, 1)"),
        (-1, 1, "half_normal(1)", "normal(0, 1)"),
    ],
)
def test_new_runs_are_right_and_their_errors_hold(value, se, fitted, new, rng):
    exact, hits = ps.compare(ps.Estimate(value, se), fitted, new), []
    for seed in range(8):
        fit = normal_fit(rng, value, se, fitted, 0.5, derived={"double": "2 * x"})
        result = ps.compare(fit, alternative={"x": new}, seed=seed)
        assert result.method != "importance sampling"
        assert result.distance["double"] == approx(2 * result.distance["x"])
        hits.append(abs(result.distance["x"] - exact.distance) / result.error["x"])
        assert (
            abs(result.log_evidence_ratio - exact.log_evidence_ratio)
            < 4 * result.log_evidence_error
        )
    assert max(hits) < 3.5
    assert np.median(hits) < 1.5


def one_way():
    path = shared("fits/oneway_pymc.nc")
    y = xr.open_dataset(path, group="observed_data", engine="h5netcdf")["y"].values
    constant = stats.norm.logpdf(y, y.mean(axis=1, keepdims=True)).sum()
    fit = ps.Fit(
        path,
        {"mu": "normal(0, 1)"},
        log_likelihood=lambda d: constant - 5 * ((d["mu"] - y.mean(axis=1)) ** 2).sum(axis=1),
    )
    return fit, y


def test_an_independent_prior_replaced_by_a_hierarchical_one():
    fit, y = one_way()
    result = ps.compare(fit, alternative={"mu": "normal(0, half_cauchy(1))"})
    tau, means = np.linspace(1e-3, 2, 400)[:, None], y.mean(axis=1)
    weights = special.softmax(
        stats.norm.logpdf(means, 0, np.hypot(tau, 0.1**0.5)).sum(axis=1) - np.log1p(tau[:, 0] ** 2)
    )
    kept, grid = tau**2 / (tau**2 + 0.1), np.linspace(-3, 3, 601)
    truth = [
        np.abs(
            weights @ special.ndtr((grid - kept * m) / (0.1 * kept) ** 0.5)
            - special.ndtr((grid - m / 1.1) * 11**0.5)
        ).sum()
        / 100
        for m in means
    ]
    assert (abs(result.distance - truth) < 2 * result.error).mean() >= 0.88
    assert result.distance.mean() == approx(np.mean(truth), rel=0.05)


@pytest.mark.slow
def test_a_hierarchical_prior_whose_scale_may_be_zero(rng):
    y, variance = 0.3 * stats.norm.ppf((np.arange(12) + 0.5) / 12), 0.09 / 1.09
    fit = ps.Fit(
        {"m": rng.normal(y / 1.09, variance**0.5, (4, 1000, 12))},
        {"m": "normal(0, 1)"},
        log_likelihood=lambda d: stats.norm.logpdf(y, d["m"], 0.3).sum(axis=1),
    )
    result = ps.compare(fit, alternative={"m": "normal(0, half_cauchy(1))"})
    # By quadrature over the scale.
    assert abs(result.distance["m[0]"] - 0.381) < 3 * result.error["m[0]"]
    assert abs(result.log_evidence_ratio - 8.07) < 3 * result.log_evidence_error + 0.005
    cut = ps.compare(fit, alternative={"m": "normal(0, half_cauchy(1), lower=-50)"})
    assert abs(cut.distance["m[0]"] - 0.381) < 3 * cut.error["m[0]"]


def test_a_mode_far_from_the_draws_is_found_or_withheld(rng):
    cases = [
        (9, "student_t(10, 0, 0.1)"),
        (6, "0.99*normal(0, 0.1) + 0.01*normal(6, 0.5)"),
        (9, "cauchy(0, 0.1)"),
        (6, "cauchy(0, 0.1)"),
        (3, "0.5*normal(0, 0.1) + 0.5*normal(0, 3)"),
    ]
    answered = 0
    for value, new in cases:
        result = ps.compare(normal_fit(rng, value, 1, "normal(0, 0.1)"), alternative={"x": new})
        if result.reliable["x"]:
            exact = ps.compare(ps.Estimate(value, 1), "normal(0, 0.1)", new).distance
            assert result.distance["x"] == approx(exact, rel=0.05)
            answered += 1
    assert answered >= 3


def test_lockhart_s_trap_between_fits(rng):
    fit, y = one_way()
    null = ps.Fit(
        {"x": normal_chains(rng)},
        {"x": "normal(0, 1)"},
        log_likelihood=lambda d: stats.norm.logpdf(y).sum() + 0 * d["x"],
    )
    result = ps.bayes_factor(fit, null=null)
    assert abs(result.log_bf01 - 2.676505) < 3 * result.error
    assert result.flagged
    assert "independent prior on mu" in " ".join(str(result).split())


def test_sweeps_are_sampled_and_give_a_bayes_factor_curve(rng):
    fit = normal_fit(rng, 2, 1, "normal(0, 0.5)")
    null = ps.Fit(
        {"x": normal_chains(rng)},
        {"x": "normal(0, 1)"},
        log_likelihood=lambda d: stats.norm.logpdf(2) + 0 * d["x"],
    )
    found = ps.sweep(
        fit, {"x": "normal(0, s)"}, {"s": (0.2, 10)}, "BF10 > 1.5", null=null, points=21
    )
    exact = ps.sweep(
        ps.Estimate(2, 1),
        "normal(0, s)",
        {"s": (0.2, 10)},
        "BF10 > 1.5",
        "normal(0, 0.5)",
        points=21,
    )
    assert found.tipping_points == approx(exact.tipping_points, rel=0.05)
    for name in ("log_bf10", "distance"):
        assert found.curve[name].tolist() == approx(exact.curve[name].tolist(), abs=0.08)


def test_power_scaling_is_sampled(rng):
    # Prior and likelihood nearly cancel, so a 1% change in either is large.
    fit = ps.Fit(
        {"x": rng.gamma(1, 1, (4, 1000))},
        {"x": "gamma(1, 91)"},
        log_likelihood=lambda d: 90 * d["x"],
    )
    result = ps.power_scale(fit)
    assert "sampled again" in result.notes[0]
    assert result.prior_shift["x"] == approx(
        ((1 / 0.09 - 1) / -np.log2(0.99) + (1 - 1 / 1.91) / np.log2(1.01)) / 2, rel=0.1
    )


@pytest.mark.parametrize("correlation", [0, 0.8])
def test_bridge_errors_cover(correlation, rng):
    scores = []
    for seed in range(60):
        theta = stats.beta(4, 10).ppf(special.ndtr(normal_chains(rng, correlation, (4, 500))))
        fit = ps.Fit(
            {"p": theta},
            {"p": "beta(1, 1)"},
            log_likelihood=lambda d: stats.binom.logpmf(3, 12, d["p"]),
        )
        result = ps.marginal_likelihood(fit, seed=seed)
        scores.append((result.log_value + np.log(13)) / result.error)
    assert np.mean(np.abs(scores) < 2) >= 0.9
    assert np.nanstd(scores) > 0.5


@pytest.mark.parametrize(
    ("groups", "peer_error", "runs"), [(0, 0.000551, 12), (50, 0.01338, 6), (200, 0.07787, 3)]
)
def test_bridge_errors_are_half_of_r_s(groups, peer_error, runs, rng):
    means, misses = rng.normal(0, 0.45, groups), []
    for seed in range(runs):
        if groups:
            draws, prior = (
                means / 1.1 + rng.normal(size=(4, 1000, groups)) / 11**0.5,
                "normal(0, 1)",
            )
            exact = stats.norm.logpdf(means, 0, 1.1**0.5).sum()
            fit = ps.Fit(
                {"x": draws},
                {"x": prior},
                log_likelihood=lambda d: (
                    -5 * ((d["x"] - means) ** 2).sum(axis=1) - groups / 2 * np.log(0.2 * np.pi)
                ),
            )
        else:
            exact = stats.nbinom.logpmf(310, 2, 1 / 101)
            fit = ps.Fit(
                {"x": rng.gamma(312, 1 / 101, (4, 1000))},
                {"x": "gamma(2, 1)"},
                log_likelihood=lambda d: stats.poisson.logpmf(310, 100 * d["x"]),
            )
        misses.append(ps.marginal_likelihood(fit, seed=seed).log_value - exact)
    assert np.sqrt(np.mean(np.square(misses))) < peer_error / 2


def test_too_few_draws_give_no_evidence_label(rng):
    fit = ps.Fit(
        {"x": rng.normal(size=(1, 300, 200))},
        {"x": "normal(0, 1)"},
        log_likelihood=lambda d: 0 * d["x"][:, 0],
    )
    result = ps.bayes_factor(fit, null=fit)
    assert not result.reliable
    assert "evidence for" not in str(result)


def test_bad_models(rng):
    x = {"x": normal_chains(rng), "y": normal_chains(rng)}
    for prior, function, message in [
        ("flat", lambda d: -(d["x"] ** 2) / 2, "improper"),
        ("normal(0, 1)", lambda d: np.log(d["x"]), "NaN"),
        ("normal(0, 1)", lambda d: -((d["x"] - 1) ** 2), "don't belong together"),
        ("normal(0, 1)", lambda d: 0 * d["x"] - d["y"] ** 2, "a prior for every"),
        ("normal(0, 1)", None, "needs the whole model"),
    ]:
        with pytest.raises(ps.InputError, match=message):
            ps.marginal_likelihood(ps.Fit(x, {"x": prior}, log_likelihood=function))


def hierarchy(rng, y, se, prior, size):
    """Exact draws of a normal hierarchy's scale and effects."""
    tau = np.geomspace(1e-5, 200, 6000)
    logs = stats.norm.logpdf(y, 0, np.hypot(tau[:, None], se)).sum(axis=1) + prior.logpdf(tau)
    tau = rng.choice(tau, size, p=special.softmax(logs + np.log(tau)))
    kept = (tau**2 / (tau**2 + se**2))[..., None]
    return tau, rng.normal(kept * y, kept**0.5 * se)


def test_a_new_prior_on_a_centred_scale_is_right_or_withheld(rng):
    answered = []
    for spread in (0.75, 1, 1.25, 1.5, 4):
        y = spread * stats.norm.ppf((np.arange(12) + 0.5) / 12)
        tau, effects = hierarchy(rng, y, 0.6, stats.gamma(40, scale=0.05), (4, 1000))
        fit = ps.Fit(
            {"tau": tau, "m": effects},
            {"tau": "gamma(40, 20)", "m": "normal(0, tau)"},
            log_likelihood=lambda d, y=y: stats.norm.logpdf(y, d["m"], 0.6).sum(axis=1),
        )
        result = ps.compare(fit, alternative={"tau": "exponential(3)"})
        new, _ = hierarchy(rng, y, 0.6, stats.expon(scale=1 / 3), 100_000)
        miss = result.distance["tau"] - stats.wasserstein_distance(tau.ravel(), new)
        assert not abs(miss) > 3 * result.error["tau"]
        answered.append(result.reliable["tau"])
    assert answered[-1]
    assert sum(answered) >= 2


@pytest.mark.parametrize("centre", ["0", "c"])
def test_weights_do_not_vouch_for_a_neck_that_no_draw_is_in(centre):
    rng, notes, answered = np.random.default_rng(0), [], 0
    for spread in (0.6, 0.7, 0.8, 0.9, 1.5, 2):
        y = spread * stats.norm.ppf((np.arange(8) + 0.5) / 8)
        mean, sd = y * 4 / 4.16, 0.4 * (4 / 4.16) ** 0.5
        draws = rng.normal(mean, sd, (4, 1000, 8))
        result = ps.compare(
            ps.Fit({"m": draws, "c": np.zeros((4, 1000))}, {"m": "normal(0, 2)"}),
            alternative={"m": f"normal({centre}, half_cauchy(1))"},
        )
        _, new = hierarchy(rng, y, 0.4, stats.halfcauchy(), 100_000)
        old = stats.norm.ppf((np.arange(10_000) + 0.5) / 10_000, mean[0], sd)
        miss = result.distance["m[0]"] - stats.wasserstein_distance(old, new[:, 0])
        assert not abs(miss) > 3 * result.error["m[0]"]
        notes += result.notes
        answered += result.reliable["m[0]"]
    assert answered >= 2
    assert any("closer together" in note for note in notes)


def test_a_joint_prior_across_several_variables(rng):
    """A 3 × 3 correlation matrix in brms's columns. The likelihood is its determinant."""
    names = ["cor_g__a__b", "cor_g__a__c", "cor_g__b__c"]

    def correlation(eta):
        return stats.beta(eta + 0.5, eta + 0.5, loc=-1, scale=2)

    def log_determinant(d):
        x, y, z = (d[name] for name in names)
        return np.log(1 + 2 * x * y * z - x**2 - y**2 - z**2)

    def log_mass(eta):
        return special.betaln(0.5, eta) + 2 * special.betaln(0.5, eta + 0.5)

    x, y = correlation(21).rvs((2, 4, 1000), random_state=rng)
    partial = correlation(20.5).rvs((4, 1000), random_state=rng)
    z = x * y + partial * np.sqrt((1 - x**2) * (1 - y**2))
    draws = dict(zip(names, (x, y, z), strict=True))
    fit = ps.Fit(draws, {"cor*": "lkj(20)"}, log_likelihood=log_determinant)
    assert ps.power_scale(fit).scaled == (", ".join(names),)
    result = ps.compare(fit, alternative={"cor*": "lkj(1)"})
    levels = (np.arange(10_000) + 0.5) / 10_000
    exact = np.abs(correlation(21).ppf(levels) - correlation(2).ppf(levels)).mean()
    assert (abs(result.distance - exact) < 3 * result.error).all()
    ratio = log_mass(2) - log_mass(1) - log_mass(21) + log_mass(20)
    assert abs(result.log_evidence_ratio - ratio) < 3 * result.log_evidence_error
