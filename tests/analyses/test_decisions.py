import numpy as np
import pytest
from pytest import approx
from scipy import integrate, optimize, signal, stats

import priorscope as ps
from tests.support.chains import simulated_fit
from tests.support.files import reference, shared

TRIALS = {case["id"]: case for case in reference("trials")}


def mixture(entry):
    family, keys = ("normal", "ms") if entry["family"] == "norm" else (entry["family"], "ab")
    return " + ".join(
        f"{w}*{family}({a}, {b})" for w, a, b in zip(entry["w"], *map(entry.get, keys), strict=True)
    )


def cases(prefix):
    return pytest.mark.parametrize(
        "case", [c for name, c in TRIALS.items() if name.startswith(prefix)], ids=lambda c: c["id"]
    )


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


def test_washout_sizes():
    # The distance is 2/(n + 1) less a rate that the data fix, so n follows by hand.
    assert (
        ps.washout_size(ps.Poisson(30, 10), "gamma(1, 1)", "gamma(3, 1)", tolerance=0.0101).n == 198
    )
    assert (
        ps.washout_size(ps.Binomial(7, 20), "uniform(0.5, 1)", "flat", tolerance=0.01).n == np.inf
    )
    assert ps.washout_size(ps.Binomial(0, 20), "jeffreys", "flat", relative=0.1).n == np.inf
    # This distance rises before it falls.
    priors = "normal(0, 0.1)", "normal(0, 0.2)"
    n = ps.washout_size(ps.NormalMean(1, 10, 1), *priors, tolerance=0.2).n
    distances = ps.compare(ps.NormalMean(1, [1, n - 1, n], 1), *priors).distance
    assert (distances < 0.2).tolist() == [True, False, True]


@cases("ess")
def test_effective_sample_sizes(case):
    prior = case["inputs"]["prior"]
    model = (
        ps.NormalMean(0, 1, prior["sigma"])
        if "sigma" in prior
        else ps.Binomial(0, 1)
        if prior["family"] == "beta"
        else ps.Poisson(0, 1)
    )
    result, elir = ps.prior_ess(model, mixture(prior)), case["independent"]["elir"]
    assert result.elir == approx(np.nan if elir is None else elir, rel=1e-6, nan_ok=True)
    assert result.moment == approx(case["result"]["moment"])
    assert result.morita == approx(case["result"]["morita"], rel=2e-3)


def test_effective_sample_size_pitfalls():
    assert ps.prior_ess(ps.NormalMean(0, 1, 2), "1*normal(0, 0.5) + 0*normal(0, 5)").elir == approx(
        16
    )
    assert ps.prior_ess(ps.Binomial(0, 1), "beta(1.1, 5)").elir == approx(6.1)
    assert (
        "ELIR size is undefined"
        in ps.prior_ess(ps.Binomial(0, 1), "0.8*beta(8, 32) + 0.2*beta(0.5, 0.5)").notes[0]
    )
    assert ps.prior_ess(ps.NormalMean(0, 1, 1), "student_t(3, 0, 0.5)").elir == approx(
        4 / 6 / 0.25, rel=1e-6
    )
    assert ps.prior_ess(ps.NormalVariance(1, 1), "inv_gamma(5, 2)").elir == approx(8, rel=1e-6)


def test_across_outcomes():
    result = ps.across_outcomes(ps.Binomial, "beta(2, 3)", "haldane", n=20)
    assert result.distance.isna().tolist() == [True, *[False] * 19, True]
    result = ps.across_outcomes(ps.Binomial, "beta(2, 3)", "flat", n=20)
    assert (
        result.maximum
        == result.distance[20]
        == approx(ps.compare(ps.Binomial(20, 20), "beta(2, 3)", "flat").distance)
    )
    assert result.mean == approx(stats.betabinom.pmf(range(21), 20, 2, 3) @ result.distance)
    assert ps.across_outcomes(ps.Poisson, "gamma(2, 1)", "gamma(5, 1)", n=4).mean == approx(0.6)
    expected = integrate.quad(
        lambda x: (
            stats.norm.pdf(x, 0, 2**0.5)
            * ps.compare(ps.Estimate(x, 1), "normal(0, 1)", "flat").distance
        ),
        -9,
        9,
    )[0]
    assert ps.across_outcomes(ps.Estimate, "normal(0, 1)", "flat", se=1).mean == approx(
        expected, rel=1e-4
    )


def test_conflict():
    def by_listing(pmf, observed):
        return pmf[pmf <= pmf[observed] * (1 + 1e-9)].sum()

    for flat in ("flat", "flat(upper=0.999999999999)"):
        assert ps.conflict(ps.Binomial(3, 20), flat).p_value == approx(1)
    assert ps.conflict(ps.Binomial(14, 24), "beta(11, 32)").p_value == approx(
        by_listing(stats.betabinom.pmf(range(25), 24, 11, 32), 14)
    )
    two_peaks = (
        stats.nbinom.pmf(range(900), 20, 1 / 2) + stats.nbinom.pmf(range(900), 200, 2 / 3)
    ) / 2
    assert ps.conflict(
        ps.Poisson(40, 10), "0.5*gamma(20, 10) + 0.5*gamma(200, 20)"
    ).p_value == approx(by_listing(two_peaks, 40), abs=1e-8)
    assert ps.conflict(ps.NormalMean([2, 0.3], 4, 2), "normal(0, 1)").p_value == approx(
        2 * stats.norm.sf(np.array([2, 0.3]) / 2**0.5), abs=1e-8
    )
    # The sum of squares is a scaled F, and Evans and Jang's factor is its square root.
    law = stats.f(10, 6, scale=10 * 2 / 3)
    other = optimize.brentq(lambda t: law.pdf(t) * t**0.5 - law.pdf(30) * 30**0.5, 1e-3, 5)
    assert ps.conflict(ps.NormalVariance(30, 10), "inv_gamma(3, 2)").p_value == approx(
        law.cdf(other) + law.sf(30), abs=1e-7
    )


MODEL = ps.Estimate(1, 1)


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
        (lambda: ps.compare(ps.Difference(MODEL, MODEL), "flat", "flat"), "a pair"),
        (
            lambda: ps.compare(
                ps.Difference(MODEL, MODEL), *[("flat", "flat")] * 2, "P(first / second > 1) > 0.5"
            ),
            "steadily",
        ),
        (lambda: ps.sweep(MODEL, "normal(0, s)", {"t": (1, 2)}), "does not use 't'"),
        (lambda: ps.sweep(MODEL, "normal(m, s)", {"s": (1, 2)}), "'m' in the prior has no value"),
        (lambda: ps.sweep(MODEL, "normal(0, s)", {"s": (-1, 2)}), "valid values at s = -1"),
        (lambda: ps.sweep(MODEL, "normal(0, s)", {"s": (2, 1)}), "low < high"),
        (lambda: ps.worst_case(MODEL, "flat"), "give a scale"),
        (lambda: ps.conflict(MODEL, "flat"), "improper"),
        (lambda: ps.washout_size(MODEL, "flat", "flat"), "tolerance or relative"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ps.InputError, match=message):
        call()


def test_vague_conjugate_priors():
    for a in (0.01, 0.001):
        assert ps.conflict(ps.Poisson(10, 5), f"gamma({a}, {a})").p_value == approx(
            stats.nbinom(a, a / (5 + a)).sf(9)
        )
    assert ps.prior_ess(ps.Poisson(3, 20), "gamma(1.02, 5)").elir == 5
    with pytest.raises(ps.InputError, match="too vague"):
        ps.across_outcomes(ps.NormalVariance, "inv_gamma(0.001, 0.001)", "inv_gamma(2, 1)", n=10)


def test_a_list_that_spans_decades_misses_no_tipping_point():
    result = ps.sweep(
        ps.NormalMean(0.8, 10, 1), "normal(0, s)", {"s": [0.01, 100, 1000]}, "BF10 > 3"
    )
    assert result.tipping_points == approx([0.27555, 2.43143], abs=1e-5)


def test_two_ratios_are_compared_as_a_ratio():
    first, second = ps.Estimate.from_ratio(0.5, 0.3, 0.83), ps.Estimate.from_ratio(0.8, 0.6, 1.07)
    arguments = ps.Difference(first, second), ("flat", "flat"), ("flat", "flat")
    expected = stats.norm.cdf(
        (np.log(0.9) + second.value - first.value) / np.hypot(first.se, second.se)
    )
    assert ps.compare(*arguments, "P(ratio < 0.9) > 0.5").probabilities[0] == approx(expected)
    with pytest.raises(ps.InputError, match="ratio, log_ratio"):
        ps.compare(*arguments, "P(second < 1) > 0.5")


def test_the_worst_case_of_a_t_test_is_finite():
    low, high = ps.worst_case(ps.TTest(2.8, 30), "jzs").mean_range
    assert 0.4 < low < high < 0.55


@pytest.mark.parametrize(
    ("model", "prior", "size"),
    [
        # At the mode, the mixture's curvature is its parts' 1/sd², weighted by their heights there.
        (
            ps.Estimate(2, 1),
            "0.8*normal(0, 0.2) + 0.2*normal(0, 2)",
            (4 * 25 + 0.1 / 4) / 4.1 - 1 / 400,
        ),
        (ps.Estimate(2, 1), "student_t(3, 0, 1)", 4 / 3 - 1 / 300),
        (ps.Poisson(3, 2), "normal(5, 1)", (1 + 0.95 / 25) * 5),
    ],
)
def test_morita_s_size_when_the_mode_is_a_location(model, prior, size):
    assert ps.prior_ess(model, prior).morita == approx(size, rel=1e-5)


def test_conflict_with_a_normal_mixture():
    t = np.linspace(-9, 9, 2_000_001)

    def density(x):
        return (stats.norm.pdf(x, 0, 2**0.5) + stats.norm.pdf(x, 1, 1.01**0.5)) / 2

    expected = density(t)[density(t) <= density(2)].sum() * (t[1] - t[0])
    found = ps.conflict(ps.Estimate(2, 1), "0.5*normal(0, 1) + 0.5*normal(1, 0.1)")
    assert found.p_value == approx(expected, abs=1e-5)


def test_vague_priors_and_empty_data_are_explained():
    assert np.isnan(ps.prior_ess(ps.NormalVariance(12, 5), "inv_gamma(0.001, 0.001)").morita)
    with pytest.raises(ps.InputError, match="no events"):
        ps.conflict(ps.Exponential(3, 0), "gamma(2, 1)")


@pytest.mark.parametrize(
    ("model", "prior", "chance_of", "values"),
    [
        (
            ps.Exponential(9, 4),
            stats.gamma(3),
            lambda t, x: stats.gamma.pdf(t, 4, scale=1 / x),
            (1e-3, 400, 9),
        ),
        (
            ps.Exponential(9, 4),
            stats.lognorm(0.5),
            lambda t, x: stats.gamma.pdf(t, 4, scale=1 / x),
            (1e-3, 400, 9),
        ),
        (ps.Estimate(3, 1), stats.logistic(), stats.norm.pdf, (-30, 30, 3)),
    ],
)
def test_conflict_against_a_double_sum(model, prior, chance_of, values):
    theta, t = prior.ppf((np.arange(1000) + 0.5) / 1000), np.linspace(*values[:2], 8001)
    density = chance_of(t[:, None], theta).mean(axis=1)
    expected = density[density <= chance_of(values[2], theta).mean()].sum() / density.sum()
    assert ps.conflict(model, prior).p_value == approx(expected, abs=3e-3)


def test_binomial_conflict_with_a_prior_that_is_not_conjugate():
    prior = stats.truncnorm(-3, 7, 0.3, 0.1)
    theta = prior.ppf((np.arange(20_000) + 0.5) / 20_000)
    chances = stats.binom.pmf(np.arange(21)[:, None], 20, theta).mean(axis=1)
    expected = chances[chances <= chances[11]].sum()
    assert ps.conflict(ps.Binomial(11, 20), prior).p_value == approx(expected, abs=1e-4)


def test_washout_of_a_likelihood_counts_whole_studies():
    own = ps.Likelihood(lambda x: -((x - 1) ** 2) / 2, (None, None))
    sizes = [
        ps.washout_size(m, "flat", "normal(0, 1)", relative=0.1).n for m in (own, ps.Estimate(1, 1))
    ]
    assert sizes[0] == sizes[1] > 50


def test_conflict_when_the_data_are_beside_the_predictive_mode():
    found = ps.conflict(ps.Estimate(0.013, 1), "normal(0, 0.01)").p_value
    assert found == approx(2 * stats.norm.sf(0.013 / np.hypot(1, 0.01)), abs=1e-6)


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
    assert both.holds == (approx((0.01, 0.02, 0), abs=1e-9),)
    assert len(both.curve) == 9
    arms = ps.sweep(
        ps.Difference(model, model),
        ("normal(m, 0.02)", "normal(0, 1e-6)"),
        {"m": (-10, 13)},
        WINDOW,
    )
    assert arms.holds == (approx((-EDGE, EDGE), rel=1e-4),)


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
    monkeypatch.setattr("priorscope.analyses.sweep.refine.MOST_ADDED", 2)
    result = ps.sweep(ps.Estimate(0, 1), "normal(m, 0.02)", {"m": (-1e4, 1.3e4)}, WINDOW)
    assert any(low < -EDGE and high > EDGE for low, high in result.withheld)
    assert "Nothing reliable" in " ".join(str(result).split())


@pytest.mark.parametrize(
    ("model", "prior", "size"),
    [
        (ps.Binomial(0, 50), "beta(1, 1000)", 1001),
        (ps.Binomial(0, 50), stats.beta(1000, 1), 1001),
        (ps.Binomial(0, 50), "uniform(0.2, 0.3)", 0.25 * 0.75 * 1200 - 1),
        (ps.Poisson(0, 200), "exponential(1000)", 1000),
        (ps.Poisson(0, 200), stats.gamma(1, scale=1e-3), 1000),
        (
            ps.NormalMean(0, 5, 1),
            "normal(0, 1, lower=-0.1, upper=0.1)",
            1 / stats.truncnorm.var(-0.1, 0.1),
        ),
    ],
)
def test_a_prior_with_an_edge_does_not_lead_with_elir(model, prior, size):
    result = ps.prior_ess(model, prior)
    assert result.preferred == ("moment", approx(size))
    assert result.elir < 1.01
    (finding,) = (f for f in ps.audit(model, prior).findings if f.check == "prior size")
    assert finding.level == "warning"
    assert result.worth in finding.text


def test_a_mixture_s_leading_size_does_not_jump_at_a_shape_of_one():
    model = ps.Binomial(1, 6)
    at, beside = (
        ps.prior_ess(model, f"0.8*beta({a}, 1000) + 0.2*beta({a}, {a})") for a in (1, 1.0001)
    )
    assert at.preferred == ("ELIR with edges", approx(beside.elir, rel=1e-3))
    robust = ps.prior_ess(model, "0.8*beta(11, 32) + 0.2*beta(1, 1)")
    assert robust.preferred == ("ELIR", robust.elir)
