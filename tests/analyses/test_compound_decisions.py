"""`and`, `or` and `E()` on exact models, against SciPy and closed forms."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from pytest import approx
from scipy import integrate, optimize, special, stats

import priorscope as ps
from tests.models.test_recipe import DATA, PRIORS, cdf_of_mu

ESTIMATE, POSTERIOR = ps.Estimate(1, 0.5), stats.norm(1, 0.5)
TRIAL = ps.Difference(ps.Binomial(14, 23), ps.Binomial(4, 12))
FIRST, SECOND = stats.beta(15, 10), stats.beta(5, 9)
FLAT = ("flat", "flat")


def value(model, prior, subject):
    return ps.compare(model, prior, prior, f"{subject} > 0.5").decision_values[0]


@pytest.mark.parametrize(
    ("subject", "exact"),
    [
        ("P(theta > 0 and theta < 1)", POSTERIOR.cdf(1) - POSTERIOR.cdf(0)),
        ("P(theta < 0 OR theta > 2)", 2 * POSTERIOR.cdf(0)),
        ("P(theta > 0 or theta > 1)", POSTERIOR.sf(0)),
        ("P(theta < 0 or theta > 1 and theta > 2)", 2 * POSTERIOR.cdf(0)),
        ("P((theta < 0 or theta > 1) and theta > 2)", POSTERIOR.cdf(0)),
        ("P(theta < 0 and theta > 1)", 0),
        ("E(3 - 2 * theta / 4)", 2.5),
        ("E(theta * theta)", 1.25),
        ("E(exp(theta))", np.exp(1.125)),
        ("E(exp(8 * theta))", np.exp(16)),
        ("E(abs(theta - 0.7))", stats.foldnorm(0.6, scale=0.5).mean()),
    ],
)
def test_one_parameter(subject, exact):
    assert value(ESTIMATE, "flat", subject) == approx(exact, rel=1e-7)


def test_means_with_singular_ends_spikes_and_batches():
    assert value(ps.Binomial(0, 9), "jeffreys", "E(log(theta))") == approx(
        special.digamma(0.5) - special.digamma(10)
    )
    assert value(ps.Binomial(9, 9), "jeffreys", "E(logit(theta))") == approx(
        special.digamma(9.5) - special.digamma(0.5), rel=1e-5
    )
    assert value(ps.Binomial([1, 5], 9), "jeffreys", "E(1 / theta)") == approx([18, 2])
    ratio = ps.Estimate.from_ratio(0.75, low=0.55, high=1.02)
    se = np.log(1.02 / 0.55) / 2 / stats.norm.ppf(0.975)
    assert value(ratio, "flat", "E(ratio)") == approx(0.75 * np.exp(se**2 / 2))
    sds = np.array([1e-4, 2])
    weights, kept = stats.norm.pdf(1, 0, np.hypot(sds, 0.5)), sds**2 / (sds**2 + 0.25)
    assert value(ESTIMATE, "0.5*normal(0, 1e-4) + 0.5*normal(0, 2)", "E(theta^2)") == approx(
        np.average(kept**2 + kept / 4, weights=weights)
    )


@pytest.mark.parametrize(
    ("model", "prior", "subject"),
    [
        (ps.Estimate(5, 0.5), "flat", "E(1 / theta)"),
        (ps.Estimate(5, 0.5), "flat", "E((theta - 3)^-2)"),
        (ps.Binomial(0, 9), "flat", "E(1 / theta)"),
        (ps.Binomial(9, 9), "flat", "E(theta / (1 - theta))"),
        (ps.NormalVariance(5, 6), "jeffreys", "E(theta^3)"),
        (ps.NormalVariance(50, 60), "jeffreys", "E(exp(theta))"),
        (TRIAL, FLAT, "E(1 / theta)"),
        (ps.Difference(ps.Binomial(14, 23), ps.Binomial(0, 12)), FLAT, "E(first / second)"),
    ],
)
def test_a_mean_that_does_not_exist_is_withheld(model, prior, subject):
    found = ps.compare(model, prior, prior, f"{subject} > 0")
    assert (found.holds, found.flips) == ((None, None), None)
    assert "no_exact_mean" in [note.code for note in found.coded_notes]
    assert "withheld" in str(found)


def over_second(chance, *points):
    return integrate.quad(lambda y: SECOND.pdf(y) * chance(y), 0, 1, points=points or None)[0]


@pytest.mark.parametrize(
    ("subject", "exact"),
    [
        ("P(first > 0.5 and second < 0.4)", FIRST.sf(0.5) * SECOND.cdf(0.4)),
        ("P(first > 0.5 or second < 0.4)", 1 - FIRST.cdf(0.5) * SECOND.sf(0.4)),
        ("P(theta > 0.1 and first > 0.5)", over_second(lambda y: FIRST.sf(max(y + 0.1, 0.5)), 0.4)),
        (
            "P(theta > 0.2 or first / second > 1.5)",
            over_second(lambda y: FIRST.sf(min(y + 0.2, 1.5 * y)), 0.4),
        ),
        ("P(abs(theta) > 0.1)", over_second(lambda y: FIRST.sf(y + 0.1) + FIRST.cdf(y - 0.1))),
        ("P(theta > 0 and theta > 0.1)", over_second(lambda y: FIRST.sf(y + 0.1))),
        ("E(theta)", 15 / 25 - 5 / 14),
        ("E(first / second)", 15 / 25 * 13 / 4),
        ("E(theta^2)", FIRST.var() + SECOND.var() + (15 / 25 - 5 / 14) ** 2),
        ("E(log(first / second))", special.digamma([15, 25, 5, 14]) @ [1, -1, -1, 1]),
        (
            "E(abs(theta))",
            integrate.quad(
                lambda x: FIRST.cdf(x) * SECOND.sf(x) + FIRST.sf(x) * SECOND.cdf(x), 0, 1
            )[0],
        ),
    ],
)
def test_two_arms(subject, exact):
    assert value(TRIAL, FLAT, subject) == approx(exact, abs=1e-5)
    batch = ps.Difference(ps.Binomial([3, 14], 23), ps.Binomial(4, 12))
    assert value(batch, FLAT, subject)[1] == approx(exact, abs=1e-5)


@pytest.mark.parametrize(
    ("decision", "holds"),
    [
        ("P(theta > 0) > 0.9 and P(theta > 0.5) > 0.6", (True, False)),
        ("P(theta > 0) > 0.99 or E(theta) < 0.6", (False, True)),
        ("E(theta) > 0 or E(theta) > 9 and E(theta) > 8", (True, True)),
        ("(E(theta) > 0 or E(theta) > 9) and E(theta) > 8", (False, False)),
        ("-1 < E(theta) < 0.6", (False, True)),
        ("BF10 > 1.5 and P(theta > 0) > 0.9", (False, True)),
        ("E(1 / theta) > 0 or E(theta) > 0.6", (True, None)),
        ("E(1 / theta) > 0 and E(theta) > 0.6", (None, False)),
    ],
)
def test_conditions_join(decision, holds):
    """The posteriors are normal(0.99, 0.5) and normal(0.5, 0.35), with BF10 0.72 and 1.92."""
    found = ps.compare(ESTIMATE, "normal(0, 5)", "normal(0, 0.5)", decision)
    assert found.holds == holds
    assert found.flips == (None if None in holds else holds[0] != holds[1])
    assert decision in " ".join(str(found).split())
    assert found.to_dict()["rows"][0]["flips"] == found.flips


def test_a_sweep_finds_a_window_that_another_conditions_margin_hides():
    """The mean is s² / (s² + 1/4), and the last margin is all but constant."""
    decision = "0.5 < E(theta) < 0.5001 or E(theta / 1e9) > 1e-7"
    found = ps.sweep(ESTIMATE, "normal(0, s)", {"s": (0.1, 3)}, decision, points=7)
    assert found.holds == (approx((0.5, 0.5 * np.sqrt(0.5001 / 0.4999))),)
    scales = found.curve["s"].to_numpy()
    assert found.curve["expectation_1"].to_numpy() == approx(scales**2 / (scales**2 + 0.25))


def test_a_sweep_joins_a_probability_and_a_bayes_factor():
    decision = "P(theta > 0) > 0.95 and BF10 > 1.5"
    found = ps.sweep(ESTIMATE, "normal(0, s)", {"s": (0.1, 10)}, decision, points=9)
    low = optimize.brentq(lambda s: stats.norm.cdf(2 * s / np.hypot(s, 0.5)) - 0.95, 0.1, 10)
    high = optimize.brentq(
        lambda s: stats.norm.pdf(1, 0, np.hypot(s, 0.5)) / stats.norm.pdf(1, 0, 0.5) - 1.5, 1, 10
    )
    assert found.holds == (approx((low, high)),)
    assert "P(theta > 0)" in str(found)
    assert len(found.plot(Figure()).axes) == 3


@pytest.mark.parametrize(
    ("model", "prior", "decision"),
    [
        (ESTIMATE, "normal(0, 0.7)", "E(theta) > 0.6 and BF10 > 1"),
        (TRIAL, ("beta(4, 6)",) * 2, "P(theta > 0 and second < 0.5) > 0.5 and E(theta) > 0.15"),
        (ps.TTest(t=2.8, n=30), None, "BF10 > 4.5 or BF01 > 3"),
        (DATA, PRIORS, "E(mu) > 0.45 and P(sigma < 2) > 0.5"),
    ],
)
def test_the_audit_takes_them(model, prior, decision, tmp_path):
    found = ps.audit(model, prior, decision=decision)
    assert found.level == "alarm"
    assert found.results[
        "Varying the width of the prior" + " on mu" * (model is DATA)
    ].tipping_points
    found.save(tmp_path / "report.html")


def test_marginals():
    mu, cdf = cdf_of_mu(1)
    assert value(DATA, PRIORS, "E(mu^2)") == approx(integrate.trapezoid(mu**2, cdf), rel=1e-4)


def test_worst_case_takes_a_joined_event():
    joined, plain = (
        ps.worst_case(ESTIMATE, "normal(0, 1)", decision=f"P({event}) > 0.9").breakdown_factor
        for event in ("theta > 0 or theta > 1", "theta > 0")
    )
    assert joined == approx(plain)
    for decision in ("E(theta) > 0", "P(theta > 0) > 0.9 and P(theta > 1) > 0.1"):
        with pytest.raises(ps.InputError, match="use sweep"):
            ps.worst_case(ESTIMATE, "normal(0, 1)", decision=decision)


@pytest.mark.parametrize(
    ("decision", "message"),
    [
        ("E(theta) > E(2 * theta)", r"E\(a - b\)"),
        ("E(theta > 0) > 0.5", "can't stand for a number"),
        ("E(2) > 1", "names no parameter"),
        ("E(mu) > 1", "this model lacks"),
        ("E(log(theta)) > 0", "undefined"),
        ("P(theta > 0 and theta) > 0.5", "Can't read"),
        ("P(theta > 0) > 0.5 and", "the text ends"),
        ("P(theta > (0 or 1)) > 0.5", "joins comparisons"),
    ],
)
def test_bad_decisions_are_refused(decision, message):
    with pytest.raises(ps.InputError, match=message):
        ps.compare(ESTIMATE, "flat", "normal(0, 1)", decision)
