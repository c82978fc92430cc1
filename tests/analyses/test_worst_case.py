import numpy as np
import pytest
from pytest import approx
from scipy import stats

import priorscope as ps
from tests.support.chains import simulated_fit


@pytest.mark.parametrize("event", ["theta > 0.3", "0.25 < theta < 0.5"])
def test_the_worst_case_is_attained_and_never_beaten(event):
    decision = f"P({event}) > 0.5"
    result = ps.worst_case(ps.Binomial(7, 20), "beta(2, 2)", factor=3, decision=decision)
    grid, rng = (np.arange(20_000) + 0.5) / 20_000, np.random.default_rng(0)
    base, slope = stats.beta.pdf(grid, 9, 15), np.log(3) / stats.beta.std(2, 2)
    inside = (grid > 0.3) if event[0] == "t" else (grid > 0.25) & (grid < 0.5)

    def under(slopes):
        weights = base * np.exp(np.cumsum(slopes) / grid.size)
        return np.average(grid, weights=weights), np.average(inside, weights=weights)

    tents = np.array(
        [
            under(s * slope * np.sign(grid - fold))
            for s in (-1, 1)
            for fold in np.linspace(0, 1, 201)
        ]
    )
    assert (
        approx(np.array([result.mean_range, result.probability_range]), abs=1e-4)
        == np.array([tents.min(axis=0), tents.max(axis=0)]).T
    )
    others = np.array([under(slope * np.repeat(rng.choice([-1, 1], 8), 2500)) for _ in range(100)])
    for found, (low, high) in zip(
        others.T, (result.mean_range, result.probability_range), strict=True
    ):
        assert low - 1e-6 <= found.min() < found.max() <= high + 1e-6
    at_breakdown = ps.worst_case(
        ps.Binomial(7, 20), "beta(2, 2)", result.breakdown_factor, decision=decision
    )
    assert at_breakdown.probability_range[0] == approx(0.5, abs=1e-6)


def test_worst_cases_that_are_unbounded_or_on_a_fit():
    heavy = ps.worst_case(
        ps.NormalVariance(10, 10), "inv_gamma(3, 2)", decision="P(theta < 3) > 0.9"
    )
    assert (heavy.mean_range[1], heavy.probability_range[0], heavy.breakdown_factor) == (
        np.inf,
        0,
        approx(1, abs=1e-6),
    )
    assert (
        ps.worst_case(
            ps.Estimate(1, 1), "half_normal(1)", decision="P(theta > -1) > 0.9"
        ).breakdown_factor
        == np.inf
    )
    model, decision = ps.Estimate(1, 0.5), "P(theta > 0) > 0.9"
    exact = ps.worst_case(model, "normal(0, 1)", decision=decision)
    assert exact.mean_range == approx((0.8 - 0.2 * np.log(2), 0.8 + 0.2 * np.log(2)))
    fit = simulated_fit(np.random.default_rng(1), model, "normal(0, 1)")
    found = ps.worst_case(fit, "theta", decision=decision)
    assert np.abs(np.subtract(found.mean_range, exact.mean_range)).max() < 3 * found.error
    assert found.breakdown_factor == approx(exact.breakdown_factor, rel=0.25)
    assert not ps.worst_case(fit, "theta", factor=1e6).reliable


def test_the_worst_case_of_a_t_test_is_finite():
    low, high = ps.worst_case(ps.TTest(2.8, 30), "jzs").mean_range
    assert 0.4 < low < high < 0.55


def test_a_flat_prior_needs_a_scale():
    with pytest.raises(ps.InputError, match="give a scale"):
        ps.worst_case(ps.Estimate(1, 1), "flat")
