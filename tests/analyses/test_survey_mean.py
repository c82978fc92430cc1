import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import special, stats

import priorscope as ps
from tests.support.files import reference, shared


@pytest.mark.parametrize("case", reference("survey_bayes"))
def test_lockhart_s_survey(case):
    result = ps.survey_mean(
        successes=case["S"],
        n=case["J"],
        population=case["B"],
        prior=f"beta({case['alpha0']}, {case['beta0']})",
    )
    found = {
        "psi_hat": result.psi.mean(),
        "psi_sd": result.psi.std(),
        "bayes": result.hierarchical.estimate,
        "bayes_sd": result.hierarchical.sd,
        "correction": result.correction,
        "correction_bound": result.correction_bound,
        "iid": result.independent.estimate,
        "iid_sd": result.independent.sd,
        "ht": result.horvitz_thompson.estimate,
    }
    assert found == approx(
        {k: np.nan if case[k] is None else case[k] for k in found}, rel=1e-9, abs=0, nan_ok=True
    )


def test_a_beta_prior_on_the_dispersion_against_simulation():
    rng = np.random.default_rng(0)
    psi, r = rng.beta(1, 1, (400_000, 1)), rng.beta(5, 2, (400_000, 1))
    theta = rng.beta(psi * (1 / r - 1) + 1e-12, (1 - psi) * (1 / r - 1) + 1e-12, (400_000, 5))
    seen = theta[:, 0] * theta[:, 1] * (1 - theta[:, 2])
    mean = np.average(theta.mean(axis=1), weights=seen)
    result = ps.survey_mean(successes=2, n=3, population=5, dispersion="beta(5, 2)")
    assert result.hierarchical.estimate == approx(mean, abs=2e-3)
    assert result.hierarchical.sd == approx(
        np.average((theta.mean(axis=1) - mean) ** 2, weights=seen) ** 0.5, abs=2e-3
    )
    assert list(result.unit_estimates.values()) == approx(
        np.average(theta, 0, seen)[[4, 0, 2]], abs=4e-3
    )


@pytest.mark.parametrize("case", reference("survey_design"))
def test_design_based_estimates(case):
    table = pd.read_csv(shared(f"data/{case['data']}"))
    column, strata = case["outcome"].split()[0], case["strata"] and table[case["strata"]]
    result = ps.survey_mean(
        outcomes=table[column],
        weights=table["pw"],
        strata=strata,
        population=case["N"],
        fpc=case["fpc"],
    )
    found = (
        result.horvitz_thompson.estimate,
        result.horvitz_thompson.sd,
        result.hajek.estimate,
        result.hajek.sd,
    )
    assert found == approx(
        [case[k] for k in ("ht_mean", "ht_mean_se", "hajek_mean", "hajek_se")], rel=1e-7
    )
    truth = {"sch.wide": 5122, "awards": 4167}[column] / 6194
    assert abs(result.hierarchical.estimate - truth) < 2 * result.hierarchical.sd


def stratified(successes, sampled, population, **options):
    sampled = np.broadcast_to(sampled, len(successes))
    return ps.survey_mean(
        outcomes=np.concatenate(
            [np.arange(n) < s for s, n in zip(successes, sampled, strict=True)]
        ),
        weights=np.repeat(population / sampled, sampled),
        strata=np.repeat(np.arange(len(sampled)), sampled),
        **options,
    )


@pytest.mark.parametrize("fpc", [False, True])
def test_a_stratified_design_against_the_textbook(fpc):
    successes, n, size = np.array([[30, 12, 41], [100, 50, 50], [4400, 750, 100]])
    p, parts = successes / n, size / size.sum()
    variance = parts**2 @ ((1 - fpc * n / size) * p * (1 - p) / (n - 1))
    result = stratified(successes, n, size, fpc=fpc)
    for found in (result.horvitz_thompson, result.hajek):
        assert (found.estimate, found.sd) == approx((parts @ p, variance**0.5))
        assert (found.low, found.high) == approx(
            stats.norm.interval(0.95, parts @ p, variance**0.5)
        )


def test_unequal_weights_against_the_with_replacement_formulas():
    rng = np.random.default_rng(0)
    weights, y = rng.choice([10.0, 40.0], 200), rng.random(200) < 0.3
    result = ps.survey_mean(outcomes=y, weights=weights, population=5500)
    ratio = np.average(y, weights=weights)
    assert result.horvitz_thompson.estimate == approx(weights @ y / 5500)
    assert result.horvitz_thompson.sd == approx(stats.sem(200 * weights * y / 5500))
    assert result.hajek.estimate == approx(ratio)
    assert result.hajek.sd == approx(stats.sem(weights * (y - ratio) / weights.mean()))
    assert result.classes == ("weight 10", "weight 40")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"weights": [2, 2, 2, 2], "population": 4000}, "weights sum to 8, far from"),
        ({"weights": [9, 9, 9, 9], "strata": [0, 0, 0, 1]}, "stratum of one unit"),
        ({"population": 40, "prior": "haldane"}, "no independent estimate"),
    ],
)
def test_notes(options, words):
    (note,) = ps.survey_mean(outcomes=[1, 0, 1, 0], **options).notes
    assert words in note


@pytest.mark.parametrize(
    ("successes", "sampled", "population", "shapes"),
    [
        ([1, 4, 2], [5, 6, 8], [10, 7, 20], (1, 1)),
        ([0, 0, 0], [9, 9, 9], [18, 18, 18], (1, 1)),
        ([1, 11], [12, 12], [30, 14], (0, 0)),
        ([3, 2, 6], [8, 8, 8], [12, 20, 9], (4, 16)),
    ],
)
def test_pooled_strata_against_simulation(successes, sampled, population, shapes):
    """Draw κ from a plain grid, then μ, each ψ, then every unit's probability."""
    rng, draws = np.random.default_rng(0), 100_000
    s, n, size = np.array([successes, sampled, population])
    parts = size**2 / n / (size**2 / n).sum()
    yes, no = s + shapes[0] * parts, n - s + shapes[1] * parts
    logit, log_kappa = np.mgrid[-16:16:0.1, -12:14:0.1].reshape(2, -1, 1)
    a, b = np.exp(log_kappa) * special.expit([logit, -logit])
    logs = (special.betaln(a + yes, b + no) - special.betaln(a, b)) @ (size / n / max(size / n))
    mass = special.softmax(logs + stats.logistic.logpdf(log_kappa[:, 0]))
    kappa = np.exp(rng.choice(log_kappa, draws, p=mass))
    worth = size / n / max(size / n) / (1 + (yes + no - 1) / (1 + kappa))
    mu = rng.beta(worth @ yes, worth @ no)[:, None]
    psi = rng.beta(kappa * mu + yes, kappa * (1 - mu) + no)
    stratum = np.repeat(np.arange(len(n)), size)
    place = np.concatenate([np.arange(k) for k in size])
    success, failure = place < s[stratum], (place >= s[stratum]) & (place < n[stratum])
    strength = (1 / rng.random(psi.shape) - 1)[:, stratum]
    theta = rng.beta(
        psi[:, stratum] * strength + success + 1e-12,
        (1 - psi[:, stratum]) * strength + failure + 1e-12,
    )
    mean, shared_mean = theta.mean(axis=1), psi @ size / size.sum()

    result = stratified(s, n, size, prior=f"beta{shapes}")
    found = result.hierarchical
    assert (found.estimate, result.psi.mean()) == approx(
        (mean.mean(), shared_mean.mean()), abs=0.012 * found.sd
    )
    assert (found.sd, result.psi.std()) == approx((mean.std(), shared_mean.std()), rel=0.015)
    assert result.unit_estimates["unsampled"] == approx(psi.mean(axis=0), abs=2e-3)
    assert result.correction == approx(found.estimate - result.psi.mean())
    assert abs(result.correction) <= result.correction_bound


@pytest.mark.parametrize(
    ("shares", "sampled", "weights"),
    [
        ([0.05] * 10, 50, range(100, 200, 10)),
        ([0.97] * 20, 25, [100] * 20),
        ([0.03] * 10 + [0.97] * 10, 25, [1000] * 10 + [100] * 10),
        ([0.5] * 19 + [0.25], 25, [100] * 19 + [7600]),
        ([0.03] * 9 + [0.12], [200] * 9 + [25], [100] * 9 + [800]),
    ],
    ids=["rare", "common", "opposed", "heavy outlier", "thin outlier"],
)
def test_stratified_intervals_cover(shares, sampled, weights):
    rng, population = np.random.default_rng(0), np.multiply(sampled, weights)
    truth = np.average(shares, weights=population)
    found = [
        stratified(rng.binomial(sampled, shares), sampled, population).hierarchical
        for _ in range(200)
    ]
    assert np.mean([f.low < truth < f.high for f in found]) >= 0.9


@pytest.mark.parametrize(("strata", "sampled"), [(2000, 5), (4, 100_000)])
def test_many_or_huge_strata_agree_with_the_design(strata, sampled):
    rng = np.random.default_rng(0)
    successes = rng.binomial(sampled, rng.beta(2, 8, strata))
    result = stratified(successes, sampled, np.full(strata, 1000 * sampled))
    assert result.hierarchical.estimate == approx(result.hajek.estimate, abs=result.hajek.sd / 5)
    assert result.hierarchical.sd == approx(result.hajek.sd, rel=0.05)


def test_an_informative_prior_counts_once():
    split = stratified([10] * 10, 20, np.full(10, 10_000), prior="beta(20, 80)")
    assert split.psi.mean() == approx((100 + 20) / (200 + 100), abs=0.002)


def test_an_improper_prior_needs_both_outcomes():
    with pytest.raises(ps.InputError, match="Give a proper one"):
        stratified([0, 3], 10, np.array([100, 200]), prior="beta(0, 0)")


def test_continuous_weights_withhold_the_bayesian_estimates():
    rng = np.random.default_rng(0)
    weights = rng.uniform(1, 50, 400)
    outcomes = rng.random(400) < weights / 50
    result = ps.survey_mean(outcomes=outcomes, weights=weights)
    assert np.isnan(result.hierarchical.estimate)
    assert "continuously" in str(result)
    assert not ps.survey_mean(
        outcomes=outcomes, weights=weights, strata=np.arange(400) % 2
    ).hierarchical.reliable
    banded = ps.survey_mean(outcomes=outcomes, weights=weights, strata=weights // 10)
    assert banded.hierarchical.estimate == approx(result.hajek.estimate, abs=0.02)


def test_a_sample_larger_than_its_population():
    with pytest.raises(ps.InputError, match="larger than its population"):
        ps.survey_mean(successes=3, n=10, population=9)
