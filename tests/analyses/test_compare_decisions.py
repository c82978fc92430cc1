import numpy as np
import pytest
from pytest import approx
from scipy import stats

import priorscope as ps
from tests.support.chains import simulated_fit
from tests.support.trials import cases, mixture

MODEL = ps.Estimate(1, 1)


@pytest.mark.parametrize(
    ("event", "expected"),
    [
        ("theta > 0.3", lambda d: d.sf(0.3)),
        ("0.3 <= theta < 0.4", lambda d: d.cdf(0.4) - d.cdf(0.3)),
        ("abs(theta - 0.35) > 0.1", lambda d: d.cdf(0.25) + d.sf(0.45)),
        ("abs(theta - 0.35) < 1e-7", lambda d: 2e-7 * d.pdf(0.35)),
        ("theta / (1 - theta) < 1", lambda d: d.cdf(0.5)),
    ],
)
def test_events(event, expected):
    result = ps.compare(
        ps.Binomial(7, 20), "flat", "0.5*beta(12, 8) + 0.5*beta(12, 8)", f"P({event}) > 0.5"
    )
    truth = expected(stats.beta(8, 14)), expected(stats.beta(19, 21))
    assert result.probabilities == approx(truth)
    assert result.flips == ((truth[0] > 0.5) != (truth[1] > 0.5))


def test_decisions_on_ratios_bayes_factors_and_fits():
    trial = ps.Estimate.from_ratio(0.75, low=0.55, high=1.02)
    result = ps.compare(trial, "flat", "normal(0, 0.1)", "P(ratio < 1) > 0.95")
    assert (result.probabilities[0], result.flips) == (
        approx(stats.norm.cdf(-trial.value / trial.se)),
        True,
    )
    assert ps.compare(ps.TTest(2.8, 30), "jzs", "jzs(3)", "BF01 < 1/3").holds == (True, False)
    fit = simulated_fit(np.random.default_rng(0), ps.Estimate(1, 1), "normal(0, 3)")
    result = ps.compare(
        fit, alternative={"theta": "normal(0, 1)"}, decision="P(theta > other) > 0.7"
    )
    assert (
        abs(result.probabilities[1] - stats.norm.cdf(0.5 / 1.5**0.5))
        < 3 * result.probability_errors[1]
    )
    assert (
        ps.compare(
            fit, alternative={"theta": "normal(9, 0.1)"}, decision="P(theta > 0) > 0.9"
        ).flips
        is None
    )


@cases("postmix")
def test_mixture_posteriors(case):
    data, prior = case["inputs"]["data"], mixture(case["inputs"]["prior"])
    model = (
        ps.Binomial(data["r"], data["n"])
        if "r" in data
        else ps.Estimate(data["m"], data["se"])
        if "se" in data
        else ps.Poisson(310, 100)
    )
    result = ps.compare(model, "flat", prior)
    assert [row["after"] for row in result.mixture_weights] == approx(
        case["result"]["posterior"]["w"], rel=1e-9
    )
    assert result.posteriors[1].std() == approx(case["result"]["sd"])


def test_a_rejected_component_is_shown():
    text = " ".join(
        str(ps.compare(ps.Binomial(12, 30), "flat", "0.9*beta(44, 8) + 0.1*beta(1, 2)")).split()
    )
    assert "0.9 0.0035" in text
    assert "conflict with beta(alpha=44, beta=8)" in text


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ps.compare(MODEL, "flat", "flat", "P(teta > 0) > 0.9"), "Did you mean 'theta'"),
        (
            lambda: ps.compare(
                ps.Estimate.from_ratio(1, 0.5, 2), "flat", "flat", "P(theta < 1) > 0.9"
            ),
            "ratio, log_ratio",
        ),
        (lambda: ps.compare(MODEL, "flat", "flat", "theta > 0"), "Write a decision"),
        (lambda: ps.compare(MODEL, "flat", "flat", "P(theta > 0) > 95"), "between 0 and 1"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ps.InputError, match=message):
        call()
