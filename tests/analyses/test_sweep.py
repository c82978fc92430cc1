import numpy as np
import pytest
from pytest import approx
from scipy import optimize, stats

import priorscope as ps
from priorscope.analyses.sweep.path import Path
from tests.support.chains import simulated_fit
from tests.support.files import shared
from tests.support.fits import regression_marginals, regression_tree
from tests.support.trials import cases, mixture

MODEL = ps.Estimate(1, 1)


def test_the_robustness_curve_of_a_t_test():
    for prior in ("cauchy(0, r)", "student_t(1, 0, r)"):
        result = ps.sweep(ps.TTest(2.8, 30), prior, {"r": (0.01, 3)}, "BF10 > 3", points=5)
        assert result.tipping_points == approx([0.0746, 1.575], abs=5e-4)
        assert result.holds == (result.tipping_points,)
        assert (result.maximum["r"], np.exp(result.maximum["log_bf10"])) == approx(
            (0.397, 5.51), abs=5e-3
        )


def test_two_tipping_points_between_neighbouring_grid_points():
    model = ps.TTest(2.8, 30)
    top = np.exp(ps.sweep(model, "jzs(r)", {"r": (0.1, 1)}).maximum["log_bf10"])
    assert (
        len(ps.sweep(model, "jzs(r)", {"r": (0.01, 3)}, f"BF10 > {top - 1e-6}").tipping_points) == 2
    )


@pytest.mark.parametrize(
    ("model", "prior"),
    [
        (ps.OneWay([0.3, -0.5, 0.9], 10, 1), "normal(0, half_cauchy(s))"),
        (ps.Regression(0.3, 40, 3), "g(s)"),
        (ps.GroupVariances([3, 20], 5), "gamma(2, s)"),
    ],
)
def test_every_model_with_a_bayes_factor_has_a_curve(model, prior):
    curve = ps.sweep(model, prior, {"s": [0.5, 1, 2]}).curve
    assert curve["log_bf10"][1] == approx(
        ps.bayes_factor(model, prior.replace("s)", "1)")).log_bf10
    )


@cases("tipping")
def test_weight_sweeps_that_never_tip(case):
    given = case["inputs"]
    prior = f"w*({mixture(given['informative'])}) + (1 - w)*normal(0, {given['robust_sd']})"
    result = ps.sweep(
        ps.Estimate(given["estimate"], given["se"]),
        prior,
        {"w": (0, 1)},
        "P(theta < 0) < 0.2",
        points=5,
    )
    ends = [case["independent"][f"prob_effect_below_null_at_weight_{w}"] for w in (0, 1)]
    assert result.curve["probability"].iloc[[0, -1]].tolist() == approx(ends, rel=1e-8)
    assert not result.tipping_points
    assert f"holds for {'every' if given['estimate'] > 0 else 'no'} value" in str(result)


def test_a_weight_that_tips_and_a_sweep_over_two_names():
    model = ps.Estimate(1, 1)

    def chance(w):
        odds = w / (1 - w) * stats.norm.pdf(1, 2, 2**0.5) / stats.norm.pdf(1, 0, 10**0.5)
        return np.average(
            [stats.norm.cdf(1.5 / 0.5**0.5), stats.norm.cdf(0.9**0.5)], weights=[odds, 1]
        )

    result = ps.sweep(
        model, "w*normal(2, 1) + (1 - w)*normal(0, 3)", {"w": (0, 1)}, "P(theta > 0) > 0.95"
    )
    assert result.tipping_points == approx(
        [optimize.brentq(lambda w: chance(w) - 0.95, 0.01, 0.99)]
    )
    both = ps.sweep(
        model,
        "normal(m, s)",
        {"m": (-2, 9), "s": [0.5, 1, 2]},
        "P(theta > 0) > 0.95",
        baseline="flat",
    )
    expected = [(s * (stats.norm.ppf(0.95) * np.hypot(1, s) - s), s) for s in (0.5, 1, 2)]
    assert np.array(both.tipping_points) == approx(np.array(expected))
    assert both.curve["distance"].iloc[0] == approx(
        ps.compare(model, "flat", "normal(-2, 0.5)").distance
    )


def test_the_tipping_point_of_a_regression_slope():
    def excess(sd):
        return regression_marginals(sd).sf(0.25)[1] - 0.9

    fit = ps.Fit(regression_tree(sd=0.5))
    result = ps.sweep(fit, {"b": "normal(0, s)"}, {"s": (0.01, 5)}, "P(b > 0.25) > 0.9")
    (found,), (error,) = result.tipping_points, result.tipping_errors
    assert abs(found - optimize.brentq(excess, 0.05, 5)) < 3 * error < 0.1
    # The draws don't reach the posteriors under the tightest priors.
    assert result.withheld[0][0] == 0.01
    assert result.curve["probability"].isna().tolist() == (~result.curve["reliable"]).tolist()


def test_the_tipping_point_on_stack_loss():
    result = ps.sweep(
        ps.Fit(shared("fits/stackloss_tight.nc")),
        {"b_temp": "normal(0, s)"},
        {"s": (0.05, 5)},
        "P(b_temp > 0) > 0.975",
    )
    assert abs(result.tipping_points[0] - 0.41616) < 2 * result.tipping_errors[0] < 0.06
    assert len(result.withheld) == 2
    assert result.curve["probability"].isna().tolist() == (~result.curve["reliable"]).tolist()
    assert "Nothing reliable" in " ".join(str(result).split())


def test_a_list_that_spans_decades_misses_no_tipping_point():
    result = ps.sweep(
        ps.NormalMean(0.8, 10, 1), "normal(0, s)", {"s": [0.01, 100, 1000]}, "BF10 > 3"
    )
    assert result.tipping_points == approx([0.27555, 2.43143], abs=1e-5)


WINDOW = "P(abs(theta) < 0.1) > 0.9"


# Where normal(m, 0.02) and an estimate of 0 with error 1 put 90% below 0.1.
EDGE = (0.1 - stats.norm.ppf(0.9) / 2501**0.5) * 2501 / 2500


@pytest.mark.parametrize("points", [2, 20, None])
@pytest.mark.parametrize("reach", [10, 1e6])
def test_a_window_narrower_than_the_grid(points, reach):
    over = {"m": (-reach, 1.3 * reach)}
    result = ps.sweep(ps.Estimate(0, 1), "normal(m, 0.02)", over, WINDOW, points=points)
    assert result.holds == (approx((-EDGE, EDGE)),)
    assert not result.withheld
    assert len(result.curve) == (points or 101)


def test_narrow_windows_on_a_turn_in_the_second_name_and_for_two_arms():
    model = ps.Estimate(0, 1)
    turn = ps.sweep(model, "normal(abs(m) + 0.01, 0.02)", {"m": (-99, 99)}, WINDOW, points=20)
    assert turn.holds == (approx((0.01 - EDGE, EDGE - 0.01)),)
    both = ps.sweep(model, "normal(m, s)", {"s": (0.01, 0.02), "m": (-10, 13)}, WINDOW, points=3)
    assert [m for s, m in both.tipping_points if s == 0.02] == approx([-EDGE, EDGE])
    assert approx((0.01, 0.02, 0), abs=EDGE) in both.holds
    assert [(low, high) for low, high, m in both.holds if abs(m) < EDGE] == [(0.01, 0.02)]
    assert len(both.curve) == 9
    arms = ps.sweep(
        ps.Difference(model, model),
        ("normal(m, 0.02)", "normal(0, 1e-6)"),
        {"m": (-10, 13)},
        WINDOW,
    )
    assert arms.holds == (approx((-EDGE, EDGE), rel=1e-4),)


PLANE = {"a": (-10, 13), "b": (-9, 14)}
AWAY = "sqrt((a - 1.3)**2 + (b - 2.2)**2)"


@pytest.mark.parametrize("points", [3, None])
@pytest.mark.parametrize(
    ("text", "centre"),
    [
        (AWAY, lambda a, b: np.hypot(a - 1.3, b - 2.2)),
        (f"0.074 + {AWAY}", lambda a, b: 0.074 + np.hypot(a - 1.3, b - 2.2)),
        pytest.param(
            f"{AWAY} * abs(a + 5)",
            lambda a, b: np.hypot(a - 1.3, b - 2.2) * abs(a + 5),
            marks=pytest.mark.slow,
        ),
        (
            "abs(a + b - 3.5) + abs(a - b + 0.9) / 5",
            lambda a, b: abs(a + b - 3.5) + abs(a - b + 0.9) / 5,
        ),
    ],
    ids=["round", "barely over the threshold", "beside a band", "slanting"],
)
def test_an_island_that_is_narrow_in_both_names(text, centre, points):
    result = ps.sweep(ps.Estimate(0, 1), f"normal({text}, 0.02)", PLANE, WINDOW, points=points)
    ((low, high, b),) = [line for line in result.holds if line[0] > 0]
    assert [centre(low, b), centre(high, b)] == approx([EDGE, EDGE])
    assert {(low, b), (high, b)} <= {*result.tipping_points}
    assert not result.withheld
    assert len(result.curve) == (points or 21) ** 2


def test_a_hole_is_found_and_a_peak_under_the_threshold_is_no_island():
    model = ps.Estimate(0, 1)
    hole = ps.sweep(model, f"normal({AWAY}, 0.02)", PLANE, "P(abs(theta) < 0.1) < 0.9")
    assert [np.hypot(a - 1.3, b - 2.2) for a, b in hole.tipping_points] == approx([EDGE, EDGE])
    peak = ps.sweep(model, f"normal(0.075 + {AWAY}, 0.02)", PLANE, WINDOW)
    assert peak.holds == peak.tipping_points == peak.withheld == ()


@pytest.mark.parametrize("away", [AWAY, "abs(a + b - 3.5) + abs(a - b + 0.9) / 5"])
@pytest.mark.slow
def test_a_bayes_factors_peak_that_is_narrow_in_both_names(away):
    prior = f"0.5*normal(3 + 100*({away}), 0.2) + 0.5*normal(0, 3)"
    top = stats.norm.pdf(3, [3, 0], np.sqrt([1.04, 10])).mean() / stats.norm.pdf(3)
    found = ps.sweep(ps.Estimate(3, 1), prior, PLANE, points=5).maximum
    assert found == approx({"a": 1.3, "b": 2.2, "log_bf10": np.log(top)}, abs=1e-4)


def test_what_two_names_cannot_resolve_is_withheld(monkeypatch):
    monkeypatch.setattr("priorscope.analyses.sweep.plane.MOST_LINES", 1)
    result = ps.sweep(ps.Estimate(0, 1), f"normal({AWAY}, 0.02)", PLANE, WINDOW)
    assert any(abs(b - 2.2) < 0.6 for *_, b in result.withheld)
    assert "holds for no value" not in " ".join(str(result).split())


def test_a_narrow_component_that_meets_the_data_between_grid_points():
    prior, over = "0.5*normal(m, 0.2) + 0.5*normal(0, 3)", {"m": (-1000, 1300)}

    def parts(m, value):
        return stats.norm.pdf(value, [m, 0], np.sqrt([1.04, 10])) / 2

    def ends(excess, middle):
        return optimize.brentq(excess, -5, middle), optimize.brentq(excess, middle, 9)

    found = ps.sweep(ps.Estimate(3, 1), prior, over, "BF10 > 20", points=5)
    truth = ends(lambda m: parts(m, 3).sum() / stats.norm.pdf(3) - 20, 3)
    assert found.holds == (approx(truth),)
    peak = ps.sweep(ps.Estimate(3, 1), prior, over, points=5).maximum
    assert peak["m"] == approx(3, abs=1e-4)

    def chance(m):
        return np.average([stats.norm.cdf(25 * m / 26**0.5), 0.5], weights=parts(m, 0))

    truth, model = ends(lambda m: chance(m) - 0.75, 0.6), ps.Estimate(0, 1)
    assert ps.sweep(model, prior, over, "P(theta > 0) > 0.75", points=5).holds == (approx(truth),)
    fit = simulated_fit(np.random.default_rng(0), model, "normal(0, 3)")
    found = ps.sweep(fit, {"theta": prior}, over, "P(theta > 0) > 0.75", points=5)
    assert (np.abs(np.subtract(found.holds[0], truth)) < 4 * np.array(found.tipping_errors)).all()


def test_what_a_sweep_cannot_resolve_is_withheld(monkeypatch):
    monkeypatch.setattr("priorscope.analyses.sweep.search.MOST_ADDED", 2)
    result = ps.sweep(ps.Estimate(0, 1), "normal(m, 0.02)", {"m": (-1e4, 1.3e4)}, WINDOW)
    assert any(low < -EDGE and high > EDGE for low, high in result.withheld)
    assert "Nothing reliable" in " ".join(str(result).split())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ps.sweep(MODEL, "normal(0, s)", {"t": (1, 2)}), "does not use 't'"),
        (lambda: ps.sweep(MODEL, "normal(m, s)", {"s": (1, 2)}), "'m' in the prior has no value"),
        (lambda: ps.sweep(MODEL, "normal(0, s)", {"s": (-1, 2)}), "valid values at s = -1"),
        (lambda: ps.sweep(MODEL, "normal(0, s)", {"s": (2, 1)}), "low < high"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ps.InputError, match=message):
        call()


def test_a_tipping_point_among_withheld_values_is_known_only_to_a_step(monkeypatch):
    arguments = ps.Estimate(3, 1), "normal(0, s)", {"s": (0.1, 4)}, "P(theta > 1) > 0.9"
    (exact,), value = ps.sweep(*arguments).tipping_points, Path.value

    def with_a_gap(path, setting):
        return (np.nan, np.nan) if abs(setting["s"] - exact) < 1e-3 else value(path, setting)

    monkeypatch.setattr(Path, "value", with_a_gap)
    found = ps.sweep(*arguments)
    assert 0 < abs(found.tipping_points[0] - exact) < found.tipping_errors[0] < 0.3
