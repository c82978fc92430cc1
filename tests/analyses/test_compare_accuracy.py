"""Distances, bounds and evidence against answers from elsewhere."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import priorscope as ps
from priorscope.priors.scalar import ScalarPrior
from tests.support import cases, oracle
from tests.support.files import reference

MODELS = {
    "binomial": ps.Binomial,
    "poisson": ps.Poisson,
    "exponential": ps.Exponential,
    "normal_mean": ps.NormalMean,
    "normal_variance": ps.NormalVariance,
}


def run(case):
    return ps.compare(MODELS[case["model"]](**case["data"]), case["prior1"], case["prior2"])


def check(result, case):
    slack = 1e-12 * case["spread"]
    miss = abs(result.distance - case["distance"])
    assert miss <= 1e-8 * case["distance"] + slack
    assert miss <= result.error <= 1e-7 * case["distance"] + 10 * slack
    assert result.lower_bound == approx(case["lower"], rel=1e-6, abs=slack / 10)
    log_bf = np.nan if case["log_bf"] is None else case["log_bf"]
    assert result.log_evidence_ratio == approx(log_bf, abs=1e-8, nan_ok=True)
    means = [posterior.mean() for posterior in result.posteriors]
    assert means == approx([case["mean1"], case["mean2"]], rel=1e-14, abs=1e3 * slack)
    assert result.lower_bound <= result.distance <= result.upper_bound


@pytest.mark.parametrize("case", reference("conjugate"), ids=lambda case: case["tag"])
def test_conjugate_pairs_by_both_methods(case, monkeypatch):
    exact = run(case)
    monkeypatch.setattr(ScalarPrior, "conjugate", lambda self, law: None)
    general = run(case)
    assert (exact.method, general.method) == ("closed form", "quadrature")
    stein = min(case["upper_1"], case["upper_2"])
    for result, slack in ((exact, 0), (general, 1e-14 * case["spread"])):
        check(result, case)
        assert result.upper_bounds["stein"] == approx(stein, rel=1e-6, abs=slack)
        assert result.monotone == case["monotone"]
    assert general.relative == approx(exact.relative, rel=1e-6, abs=1e-11)
    variance = exact.upper_bounds["variance"]
    assert general.upper_bounds["variance"] == approx(variance, rel=1e-6, abs=1e-8 * case["spread"])
    monkeypatch.undo()
    if case["paper_upper"]:
        assert run(case).upper_bounds["closed_form"] == approx(case["paper_upper"], rel=1e-12)


@pytest.mark.parametrize("case", reference("general"), ids=lambda case: case["tag"])
def test_general_pairs(case):
    check(run(case), case)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.slow
def test_random_extreme_pairs_against_the_oracle(seed):
    case = cases.random_case(seed)
    assert all(share <= 1 for share in cases.misses(case, oracle.solve(*case)).values())


def test_nearly_equal_mixtures_whose_shared_part_is_singular():
    prior = "0.875*lognormal(0, {}) + 0.125*beta(0.17, 1e-6)"
    parts = [
        [(0.875, "lognormal", (0, sd), 0, np.inf), (0.125, "beta", (0.17, 1e-6), 0, 1)]
        for sd in (1e-4, 1.0000002e-4)
    ]
    data = {"successes": 638_100, "n": 638_100}
    result = ps.compare(ps.Binomial(**data), prior.format(1e-4), prior.format(1.0000002e-4))
    assert result.distance == approx(
        oracle.solve("Binomial", data, *parts)["distance"], rel=1e-6, abs=0
    )


def test_the_oracle_reproduces_a_reference_value():
    priors = [[(1, "beta", shapes, 0, 1)] for shapes in ((0.5, 0.5), (11, 32))]
    answer = oracle.solve("Binomial", {"successes": 12, "n": 50}, *priors)
    assert answer["distance"] == approx(reference("conjugate")[1]["distance"], rel=1e-13)


def test_jumps_enter_the_stein_bound():
    model = ps.Binomial(successes=3, n=10)
    both_ends = ps.compare(model, "flat", "uniform(0.2, 0.6)")
    assert both_ends.upper_bounds == approx(
        {"stein": 0.048013, "variance": np.inf, "closed_form": np.inf}, abs=1e-6
    )
    one_end = ps.compare(model, "uniform(0.2, 1)", "flat")
    assert one_end.monotone
    assert one_end.upper_bound == approx(one_end.lower_bound, rel=1e-9)
    assert ps.compare(model, "uniform(0, 0.6)", "uniform(0.4, 1)").upper_bound == np.inf


def test_a_jump_far_in_the_base_s_tail_keeps_its_precision():
    result = ps.compare(ps.Estimate(value=0, se=1), "flat", "uniform(30, 30.1)")
    # The bound is Σ τ·p₂ over the two jumps, and the base's τ is 1.
    expected = stats.truncnorm(30, 30.1).pdf([30, 30.1]).sum()
    assert result.upper_bounds["stein"] == approx(expected, rel=1e-7)


def test_the_variance_bound_by_hand():
    # ρ = 6θ(1 − θ) is steepest at the ends; the base posterior is beta(8, 14).
    base = stats.beta(8, 14)
    expected = 6 * base.var() / base.expect(lambda t: 6 * t * (1 - t))
    result = ps.compare(ps.Binomial(successes=7, n=20), "flat", "beta(2, 2)")
    assert result.upper_bounds["variance"] == approx(expected, rel=1e-9)


def test_a_support_that_ends_without_a_jump_has_a_variance_bound():
    # ρ = θe^(−θ) is steepest at 0, where its slope is 1.
    result = ps.compare(ps.Estimate(value=0.5, se=1), "flat", "gamma(2, 1)")
    expected = 1 / stats.norm(0.5, 1).expect(stats.gamma(2).pdf, lb=0)
    assert result.upper_bounds["variance"] == approx(expected, rel=1e-6)


def test_the_corrected_examples_of_the_paper():
    variance = ps.compare(ps.NormalVariance(sum_sq=10, n=10), "jeffreys", "inv_gamma(2, 1)")
    assert (variance.lower_bound, variance.upper_bounds["closed_form"]) == approx((0.25, 0.75))
    poisson = ps.compare(ps.Poisson(total=25, n=10), "gamma(1, 2)", "gamma(3, 1)")
    assert (poisson.distance, poisson.upper_bounds["closed_form"]) == approx((50 / 132,) * 2)
    limit = ps.compare(ps.Binomial(successes=0, n=10), "beta(1e-12, 1e-12)", "beta(2, 3)")
    assert limit.distance == approx(2 / 15)


def test_a_narrow_posterior_far_from_zero():
    # The Cauchy's log slope, −2/θ, moves the mean by that times the variance.
    result = ps.compare(ps.Estimate(value=1e6, se=1e-2), "flat", "cauchy(0, 1)")
    assert abs(result.distance - 2e-10) <= result.error < 1e-14
    conflict = ps.compare(ps.Estimate(value=1e9, se=1e-3), "normal(0, 1)", "cauchy(0, 1)")
    assert conflict.distance == approx(1e3 / (1 + 1e-6), rel=1e-9)


@pytest.mark.parametrize("shape", [1e12, 1e17, 1e22])
def test_huge_beta_shapes_are_answered_and_right(shape):
    result = ps.compare(ps.Binomial(successes=5, n=10), "flat", f"beta({shape}, {shape})")
    expected = stats.beta(6, 6).expect(lambda t: abs(t - 0.5), points=[0.5])
    expected -= np.sqrt(2 / np.pi / (8 * shape))  # the narrow posterior's own mean deviation
    assert result.distance == approx(expected, rel=1e-9)


def test_heavy_tails_do_not_hide_a_large_effect():
    result = ps.compare(ps.NormalVariance(sum_sq=4, n=4), "jeffreys", "inv_gamma(20, 200)")
    assert result.verdict == "large"
    assert [p.median() for p in result.posteriors] == approx([1.19, 9.32], abs=0.01)
    assert result.posteriors[0].std() == np.inf


def test_tails_that_cross_beyond_floating_point():
    # Both tails are power laws, and as k → 0 the distance tends to ∫|b₁e^(−k₁u) − b₂e^(−k₂u)|du.
    model = ps.NormalVariance(sum_sq=2, n=2)
    result = ps.compare(model, "inv_gamma(1e-6, 0)", "inv_gamma(2e-6, 1)")
    assert result.distance == approx(0.5e6, rel=1e-5)


@pytest.mark.parametrize(
    ("model", "data", "first", "second", "point"),
    [
        (
            "Binomial",
            {"successes": 2, "n": 6},
            [("beta", (5.6e9, 2.9e10))],
            [("beta", (0.3, 0.2))],
            0.4,
        ),
        ("Estimate", {"value": 0, "se": 1}, [("normal", (0.1, 3e-7))], [("normal", (0, 1))], 1.5),
        (
            "Estimate",
            {"value": 0, "se": 1},
            [("normal", (30, 4e-6), 1)],
            [("laplace", (0, 1))],
            0.5,
        ),
    ],
    ids=["huge shapes", "a null far out in a narrow prior", "truncation far out in a tail"],
)
def test_evidence_where_log_densities_would_cancel(model, data, first, second, point):
    priors = [
        [(1.0, name, arguments, -np.inf, *(upper or [np.inf])) for name, arguments, *upper in prior]
        for prior in (first, second)
    ]
    case = model, data, *priors, point
    assert all(share <= 1 for share in cases.misses(case, oracle.solve(*case)).values())


def test_a_jump_too_small_to_scan_still_voids_the_variance_bound():
    prior = "0.875*logistic(0, {}, upper=-0.3) + 0.125*normal(-0.6, 0.5, lower=0.2)"
    result = ps.compare(ps.Estimate(-0.1, 0.65), prior.format(2241.4205), prior.format(2241.4212))
    assert result.upper_bounds["variance"] == np.inf
