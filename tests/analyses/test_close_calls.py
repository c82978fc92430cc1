"""Decisions from draws, against exact normal posteriors."""

import numpy as np
import pytest
from pytest import approx
from scipy import optimize, signal, stats

import priorscope as ps

NARROWER = {"a": "normal(0, 0.8)"}


def exact(estimate, se, scale):
    kept = scale**2 / (scale**2 + se**2)
    return stats.norm(kept * estimate, se * kept**0.5)


def fitted(seed, estimate=0.41, se=0.2, draws=1000, memory=0.0, **options):
    """Under normal(0, 1). `or` is standard normal, and free of the prior."""
    noise = np.random.default_rng(seed).normal(size=(2, 4, draws + 50))
    a, other = signal.lfilter([np.sqrt(1 - memory**2)], [1, -memory], noise)[..., 50:]
    posterior = exact(estimate, se, 1)
    values = {"a": posterior.mean() + posterior.std() * a, "or": other}
    return ps.Fit(values, {"a": "normal(0, 1)"}, **options)


def compared(fit, decision, **options):
    return ps.compare(fit, alternative=NARROWER, decision=decision, **options)


def test_noise_is_not_a_flip():
    """The exact probabilities are 0.9778 and 0.9766."""
    found = [compared(fitted(seed), "P(a > 0) > 0.975") for seed in range(60)]
    assert {each.flips for each in found} == {None, False}
    close = next(each for each in found if each.holds == (None, None))
    assert "too close to call" in str(close)
    assert f"{close.draws_to_settle:,} draws" in close.notes[-1]
    assert close.to_dict()["holds"] == [None, None]


def test_the_draws_that_it_asks_for_settle_it():
    found = [compared(fitted(seed), "P(a > 0) > 0.973").draws_to_settle for seed in range(20)]
    draws = int(np.median([each for each in found if each]))
    again = [compared(fitted(seed, draws=draws // 4), "P(a > 0) > 0.973") for seed in range(10)]
    assert draws < 100_000
    assert sum(each.holds == (True, True) for each in again) >= 7


@pytest.mark.parametrize("memory", [0, 0.8])
def test_no_draw_on_one_side_is_not_certainty(memory):
    """The exact probability is 0.99966, and about one fit in four has no draw below 0."""
    found = [compared(fitted(k, 0.693, memory=memory), "P(a > 0) > 0.9999") for k in range(30)]
    assert any(each.probabilities[0] == 1 for each in found)
    assert not any(each.holds[0] for each in found)
    assert compared(fitted(0, 3), "P(a > 0) > 0.99").holds == (True, True)


@pytest.mark.parametrize(
    ("rest", "holds"),
    [("and E(a) > 0", None), ("and E(a) > 1", False), ("or E(a) > 0", True), ("or E(a) > 1", None)],
)
def test_three_valued_logic(rest, holds):
    found = compared(fitted(0), f"P(or > 0) > 0.5 {rest}")
    assert found.holds == (holds, holds)
    assert bool(found.draws_to_settle) == (holds is None)


def test_errors_cover_joined_events_and_means():
    after, scores = exact(0.41, 0.2, 0.8), []
    truth = [after.sf(0.3) / 2, 1 - after.cdf(0.3) / 2, np.exp(after.mean() + after.var() / 2)]
    decision = "P(a > 0.3 and or > 0) > 0.1 and P(a > 0.3 or or > 0) > 0.1 and E(exp(a) + or) > 0"
    for seed in range(60):
        found = compared(fitted(seed, memory=0.5), decision)
        scores.append(np.subtract(found.decision_values[1], truth) / found.probability_errors[1])
    assert (np.mean(np.abs(scores) < 2, axis=0) > 0.88).all()
    assert np.std(scores) == approx(1, abs=0.25)


def test_a_quantity_without_a_mean_is_withheld():
    for seed in range(10):
        found = compared(fitted(seed), "E(a / or) > 0")
        assert (found.holds, found.draws_to_settle) == ((None, None), None)
        assert found.coded_notes[-1].code == "no_mean_from_draws"
        assert compared(fitted(seed), "E(exp(or)) > 1").holds == (True, True)
    for decision in ("E(a / or) > 0", "E(a / or) > 0 and E(a) > 0"):
        swept = ps.sweep(fitted(0), {"a": "normal(0, s)"}, {"s": (0.5, 1)}, decision)
        assert "too heavy" in str(swept)
        assert not swept.holds
    with pytest.raises(ps.InputError, match="undefined"):
        compared(fitted(0), "E(log(or)) > 0")


def test_unsound_draws_are_named_even_if_they_are_not_shown():
    fit = fitted(0, derived={"stuck": lambda d: np.arange(4000.0)})
    found = compared(fit, "P(stuck > 0) > 0.5", var_names="a")
    assert found.holds == (None, None)
    assert "P(stuck > 0) is withheld" in found.notes[0]


def test_the_audit_does_not_alarm_on_a_close_call():
    audits = [ps.audit(fitted(k), None, NARROWER, "P(a > 0) > 0.975") for k in range(12)]
    codes = {(each.code, each.level) for audit in audits for each in audit.findings}
    assert ("decision_too_close", "warning") in codes
    assert "decision_flips" not in dict(codes)
    assert all(str(audit) for audit in audits)


@pytest.mark.parametrize(
    ("decision", "margin"),
    [
        ("P(a > 0) > 0.95", lambda law: law.sf(0) - 0.95),
        ("P(a > 0) > 0.975", lambda law: law.sf(0) - 0.975),
        ("E(a) > 0.35 and P(a > 0) > 0.6", lambda law: law.mean() - 0.35),
    ],
)
def test_a_tipping_points_error_covers_the_exact_one(decision, margin):
    tip = optimize.brentq(lambda s: margin(exact(0.41, 0.2, s)), 0.15, 1.5)
    covered = []
    for seed in range(40):
        found = ps.sweep(
            fitted(seed), {"a": "normal(0, s)"}, {"s": (0.2, 1.5)}, decision, points=20
        )
        assert not found.withheld
        if found.tipping_points:
            covered.append(abs(found.tipping_points[0] - tip) <= 2 * found.tipping_errors[0])
        else:
            assert "too close to call" in found.notes[-1]
    assert np.mean(covered) >= 0.9


def refit(scale, seed=1, **changes):
    """The estimate is 3, and its error 1."""
    draws = {"a": exact(3, 1, scale).rvs((4, 1000), random_state=seed)}
    return ps.Fit(draws | changes, {"a": f"normal(0, {scale})"})


def test_runs_that_differ_by_their_priors_are_not_taken_for_stuck_chains():
    pool, after = ps.Fit.pool(refit(0.4, 0), refit(5)), exact(3, 1, 2)
    found = ps.compare(pool, None, {"a": "normal(0, 2)"}, "P(a > 2) > 0.5 and E(a) > 2")
    assert found.holds == (False, True)
    misses = np.subtract(found.decision_values[1], [after.sf(2), after.mean()])
    assert (np.abs(misses) < 3 * np.array(found.probability_errors[1])).all()


def test_a_decision_needs_its_quantities_sound_in_every_run():
    noise = np.random.default_rng(2).normal(size=(2, 4, 1000))
    fit, stuck = refit(0.4, 0, c=noise[0]), noise[1] + 0.6 * np.array([[-1], [-1], [1], [1]])
    for other, code in (
        (refit(5), "decision_not_recomputed"),
        (ps.Fit({"a": noise[1] + 3, "c": stuck}), "decision_on_unsound_draws"),
    ):
        found = ps.compare(fit, alternative=other, decision="P(c > 0) > 0.1")
        assert found.holds[1] is None
        assert code in [note.code for note in found.coded_notes]
    near = ps.compare(ps.Fit.pool(fit, refit(5)), None, {"a": "normal(0, 0.35)"}, "P(c > 0) > 0.1")
    assert near.holds == (True, True)


def test_the_draws_to_settle_count_every_run():
    pool = ps.Fit.pool(refit(0.4, 0), refit(5))
    first = compared(pool, "E(a) > 0")
    threshold = first.decision_values[1] + 1.5 * first.probability_errors[1]
    assert compared(pool, f"E(a) > {threshold}").draws_to_settle == 4 * 8000
