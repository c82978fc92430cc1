import numpy as np
import pytest
from pytest import approx
from scipy import signal, stats

import priorscope as ps
from tests.support.trials import cases, mixture

MODEL = ps.Estimate(1, 1)


@cases("pmixdiff")
def test_two_arm_probabilities(case):
    # With next to no data, the posteriors are the stated mixtures.
    first, second = case["inputs"]["mix1"], case["inputs"]["mix2"]
    arm = {
        "beta": ps.Binomial(0, 1).scaled(1e-12),
        "gamma": ps.Poisson(0, 1e-12),
        "norm": ps.Estimate(0, 1e9),
    }[first["family"]]
    priors = mixture(first), mixture(second)
    for q, expected in zip(
        case["inputs"]["q"], case["independent"]["prob_diff_greater"], strict=True
    ):
        assert ps.compare(
            ps.Difference(arm, arm), priors, priors, f"P(theta > {q}) > 0.5"
        ).probabilities[0] == approx(expected, abs=1e-8)


@pytest.mark.parametrize(
    ("counts", "prior"),
    [((0, 1), "jeffreys"), ((9, 14), "flat"), ((9, 14), "0.5*jeffreys + 0.5*normal(0.3, 0.1)")],
)
def test_differences_against_quadrature_and_simulation(counts, prior):
    arms = [ps.Binomial(x, 30) for x in counts]
    model, priors = ps.Difference(*arms), [(prior, "jeffreys"), ("beta(4, 6)", "beta(9, 11)")]
    laws = [
        [arm.posterior(arm.resolve(p)) for arm, p in zip(arms, pair, strict=True)]
        for pair in priors
    ]
    levels = (np.arange(20_000) + 0.5) / 20_000
    second = laws[0][1].ppf(levels)
    boundaries = {
        "first / second < 0.8": laws[0][0].cdf(0.8 * second),
        "abs(theta) < 0.1": laws[0][0].cdf(second + 0.1) - laws[0][0].cdf(second - 0.1),
        "logit(first) - logit(second) < log(0.5)": laws[0][0].cdf(second / (2 - second)),
        "second > 0.04": second > 0.04,
    }
    for event, chances in boundaries.items():
        result = ps.compare(model, *priors, f"P({event}) > 0.5")
        assert result.probabilities[0] == approx(chances.mean(), abs=5e-5)
    first_draws, second_draws = (
        np.subtract.outer(a.ppf(levels[10::20]), b.ppf(levels[10::20])).ravel() for a, b in laws
    )
    assert result.distance == approx(
        stats.wasserstein_distance(first_draws, second_draws), rel=5e-3
    )
    assert result.posteriors[0].interval(0.9) == approx(
        np.quantile(first_draws, [0.05, 0.95]), abs=1e-3
    )


def test_normal_arms_have_a_normal_difference_alone_and_in_a_batch():
    values = np.array([0.1, 1.0, -2.0])
    model, priors = (
        ps.Difference(ps.Estimate(values, 1), ps.Estimate(0, 1)),
        [("flat", "flat"), ("normal(0, 1)", "normal(0, 1)")],
    )
    result = ps.compare(model, *priors, "P(theta > 0) > 0.7")
    exact = ps.compare(
        ps.Estimate(values, 2**0.5), "flat", "normal(0, sqrt(2))", "P(theta > 0) > 0.7"
    )
    assert np.array(result.probabilities) == approx(np.array(exact.probabilities))
    assert (abs(result.distance - exact.distance) <= result.error).all()
    assert result.to_frame()["high_after"].tolist() == approx(
        exact.to_frame()["high_after"].tolist()
    )


def test_two_ratios_are_compared_as_a_ratio():
    first, second = ps.Estimate.from_ratio(0.5, 0.3, 0.83), ps.Estimate.from_ratio(0.8, 0.6, 1.07)
    arguments = ps.Difference(first, second), ("flat", "flat"), ("flat", "flat")
    expected = stats.norm.cdf(
        (np.log(0.9) + second.value - first.value) / np.hypot(first.se, second.se)
    )
    assert ps.compare(*arguments, "P(ratio < 0.9) > 0.5").probabilities[0] == approx(expected)
    with pytest.raises(ps.InputError, match="ratio, log_ratio"):
        ps.compare(*arguments, "P(second < 1) > 0.5")


def test_a_batch_of_differences_against_a_sum_over_a_grid():
    a, b, n = np.array([[52, 30, 400], [50, 41, 380], [1000, 600, 9000]])
    model = ps.Difference(ps.Binomial(a, n), ps.Binomial(b, n))
    result = ps.compare(model, ("flat", "flat"), ("beta(5, 95)", "beta(5, 95)"))
    theta = np.arange(2**17) / 2**19
    for i in range(3):
        before, after = (
            signal.fftconvolve(
                *(
                    stats.beta.pdf(t, x + p, n[i] - x + q) / 2**19
                    for x, t in ((a[i], theta), (b[i], theta[::-1]))
                )
            )
            for p, q in ((1, 1), (5, 95))
        )
        expected = np.abs(np.cumsum(before - after)).sum() / 2**19
        assert (
            abs(result.distance[i] - expected)
            <= result.error[i] + 1e-6 * expected
            < 1e-4 * expected
        )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ps.compare(ps.Difference(MODEL, MODEL), "flat", "flat"), "a pair"),
        (
            lambda: ps.compare(
                ps.Difference(MODEL, MODEL), *[("flat", "flat")] * 2, "P(first / second > 1) > 0.5"
            ),
            "steadily",
        ),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ps.InputError, match=message):
        call()
