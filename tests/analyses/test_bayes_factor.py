import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import integrate, linalg, stats

import priorscope as ps
from tests.support.files import reference, shared


def by_id(case):
    return case.get("id") or case["tag"]


def check(result, expected):
    assert result.log_bf10 == approx(expected, rel=1e-8, abs=1e-8)
    assert abs(result.log_bf10 - expected) <= result.error + 1e-12 * abs(expected)


@pytest.mark.parametrize("case", reference("ttest"), ids=by_id)
def test_t_tests(case):
    model, scale = ps.TTest(case["t"], case["n1"], case["n2"] or None), case["rscale"]
    if not case["interval"]:
        check(ps.bayes_factor(model, f"jzs({scale})"), case["log_bf10"])
    low, high = map(float, case["interval"] or ("-inf", "inf"))
    sides = [(-np.inf, low), (high, np.inf)] if case["complement"] else [(low, high)]
    masses = np.array([np.diff(stats.cauchy.cdf(side, 0, scale))[0] for side in sides])
    parts = [
        f"{m / masses.sum()}*cauchy(0, {scale}, lower={a}, upper={b})"
        for m, (a, b) in zip(masses, sides, strict=True)
        if m
    ]
    check(
        ps.bayes_factor(model, " + ".join([*parts, "0*flat"]).replace("cauchy(", "student_t(1, ")),
        case["log_bf10"],
    )


def test_t_test_pitfalls():
    def bf(model, *arguments):
        return np.exp(ps.bayes_factor(model, *arguments).log_bf10)

    one_sided = [f"cauchy(0, sqrt(0.5), {end}=0)" for end in ("lower", "upper")]
    assert bf(ps.TTest(2.8, 30)) == approx(4.92, abs=0.005)
    assert [bf(ps.TTest(0.5, 20), prior) for prior in one_sided] == approx(
        [0.35351, 0.16646], abs=1e-5
    )
    assert np.log(bf(ps.TTest(20, 100), one_sided[1])) == approx(-4.605, abs=1e-3)
    assert "x 10^555" in str(ps.bayes_factor(ps.TTest(60, 2000, 2000)))
    assert bf(ps.TTest(4.999, 10), None, (-0.1, 0.1)) == approx(
        bf(ps.TTest(5.001, 10), None, (-0.1, 0.1)), rel=0.003
    )
    assert 1 < bf(ps.TTest(3000, 3), None, (-0.1, 0.1)) < np.inf
    assert bf(ps.TTest(2, np.int32(60_000), np.int32(60_000))) == bf(ps.TTest(2, 6e4, 6e4))
    text = " ".join(str(ps.bayes_factor(ps.TTest(0.2, 50))).split())
    assert all(part in text for part in ("favour the null", "BF10 = 0.1568", "BF01 = 6.378"))
    informed = integrate.quad(
        lambda d: stats.nct.pdf(2, 400, d * 100.5**0.5) * stats.t.pdf(d, 3, 0.4, 0.1), -0.4, 1
    )[0]
    assert bf(ps.TTest(2, 201, 201), "student_t(3, 0.4, 0.1)") == approx(
        informed / stats.t.pdf(2, 400), rel=1e-7
    )
    lindley = ps.bayes_factor(ps.Estimate(0.22, 0.1), "normal(0, 2)")
    assert np.exp(lindley.log_bf01) == approx(1.79, abs=0.005)
    assert "prior's width" in " ".join(str(lindley).split())


def test_t_tests_from_data_as_a_batch_and_in_compare():
    x, y = np.random.default_rng(0).normal(size=(2, 12))
    assert ps.TTest.from_data(x, null_mean=1).t == approx(stats.ttest_1samp(x, 1).statistic)
    assert ps.TTest.from_data(x, y, paired=True).t == approx(stats.ttest_rel(x, y).statistic)
    assert ps.TTest.from_data(x, y[:5]).t == approx(stats.ttest_ind(x, y[:5]).statistic)
    t = np.linspace(-30, 30, 1201)
    batch = ps.bayes_factor(ps.TTest(t, 25))
    assert batch.log_bf10[::150] == approx(
        [ps.bayes_factor(ps.TTest(v, 25)).log_bf10 for v in t[::150]]
    )
    grid = np.linspace(-1, 3, 4001)
    weights = stats.nct.pdf(3, 19, grid * 20**0.5) * stats.norm.pdf(grid)
    mean = ps.compare(ps.TTest(3, 20), "jzs", "normal(0, 1)").posteriors[1].mean()
    assert mean == approx(np.average(grid, weights=weights))


@pytest.mark.parametrize("form", ["{0}", "0.5*{0} + 0.5*{0}"])
def test_one_parameter_models(form):
    model, prior = ps.Binomial(3, 12), form.format("beta(2, 3)")
    point = ps.bayes_factor(model, prior, null=0.5)
    check(point, stats.betabinom.logpmf(3, 12, 2, 3) - stats.binom.logpmf(3, 12, 0.5))
    assert point.posterior_probability(3) == approx(1 / (1 + np.exp(point.log_bf01) / 3))
    before, after = (
        np.diff(stats.beta(*shapes).cdf([0.4, 0.6]))[0] for shapes in ((2, 3), (5, 12))
    )
    check(
        ps.bayes_factor(model, prior, null=(0.4, 0.6)),
        np.log((1 - after) / after * before / (1 - before)),
    )
    check(ps.bayes_factor(ps.Binomial(0, 9), form.format("beta(1, 1)"), null=0), -np.log(10))


@pytest.mark.parametrize("case", reference("oneway_known_sigma"), ids=by_id)
def test_one_way_with_known_sigma(case):
    model = ps.OneWay(case["means"], case["sizes"], sigma=case["sigma"], null_mean=0)
    for entry in case["iid"]:
        check(ps.bayes_factor(model, f"normal(0, {entry['tau']})"), -entry["log_f"])
    for entry in case["hierarchical"]:
        check(ps.bayes_factor(model, f"normal(0, {entry['prior']})"), -entry["log_f"])


@pytest.mark.parametrize("case", reference("oneway_jzs"), ids=by_id)
def test_one_way_under_jzs(case):
    if "data" in case and not case["balanced"]:
        table = pd.read_csv(shared(f"data/{case['data']}"))
        model = ps.OneWay.from_data(table[case["response"]], table[case["group"]])
    else:
        # In a balanced layout, any data with the same F have the same Bayes factor.
        means, size = np.arange(case["k"], dtype=float), np.max(case["group_sizes"])
        model = ps.OneWay(means * np.sqrt(case["F"] / size / means.var(ddof=1)), size, sds=1)
    check(ps.bayes_factor(model, f"jzs({case['rscale']})"), case["log_bf10"])


@pytest.mark.parametrize("sizes", [[8, 8, 8], [7, 10, 3, 1]])
def test_one_way_data_under_jzs_against_the_linear_model(sizes):
    """Rouder and others' integral over g, with effects that sum to zero."""
    group = np.repeat(np.arange(len(sizes)), sizes)
    y = np.random.default_rng(0).normal(0.6 * group)
    X = linalg.null_space(np.ones((1, len(sizes))))[group]
    X, centred = X - X.mean(axis=0), y - y.mean()

    def integrand(g):
        covariance = np.eye(y.size) + g * X @ X.T
        left = centred @ np.linalg.solve(covariance, centred) / (centred @ centred)
        factor = np.linalg.det(covariance) ** -0.5 * left ** (-(y.size - 1) / 2)
        return factor * stats.invgamma.pdf(g, 0.5, scale=0.5**2 / 2)

    found = ps.bayes_factor(ps.OneWay.from_data(y, group), "jzs(0.5)")
    assert np.exp(found.log_bf10) == approx(integrate.quad(integrand, 0, np.inf)[0], rel=1e-6)


@pytest.mark.parametrize("null_mean", [None, 0.3])
@pytest.mark.parametrize("spread", [{"sigma": 1.5}, {"sds": [1.2, np.nan, 2.0]}])
def test_closed_forms_agree_with_numerical_integration(null_mean, spread):
    model = ps.OneWay(
        [1.0, -0.4, 2.2], [6, 1, 9], null_mean=null_mean, standardized="sds" in spread, **spread
    )
    numerical = ps.bayes_factor(model, "normal(0.4, 0.8, lower=-50)")
    assert ps.bayes_factor(model, "normal(0.4, 0.8)").log_bf10 == approx(
        numerical.log_bf10, abs=1e-6
    )


def test_other_priors_on_groups_multiply_single_bayes_factors():
    means, sizes = np.array([0.1, -3.0, 40.0]), np.array([1, 10, 1000])
    for prior in ("laplace(0, 0.5)", "0.7*cauchy(0, 1e-3) + 0.3*uniform(-1, 2)"):
        singles = ps.bayes_factor(ps.NormalMean(means, sizes, 2), prior).log_bf10
        assert ps.bayes_factor(ps.OneWay(means, sizes, 2, null_mean=0), prior).log_bf10 == approx(
            singles.sum(), abs=1e-6
        )


def test_lockhart_s_trap_is_flagged_and_mended():
    rng, flags = np.random.default_rng(5), []
    for spread in (0.3, *[1.0] * 200):
        model = ps.OneWay(rng.normal(0, np.hypot(spread, 0.1**0.5), 50), 10, sigma=1, null_mean=0)
        flags.append(ps.bayes_factor(model, "normal(0, 1)"))
    assert flags[0].flagged
    assert flags[0].log_bf10 < -5 < 0 < flags[0].hierarchical.log_bf10
    assert "hierarchical" in str(flags[0])
    assert sum(result.flagged for result in flags[1:]) <= 6
    assert ps.bayes_factor(model).hierarchical is None


def test_group_variances_against_nested_quadrature():
    sum_sq, df = np.array([3.1, 14.0, 0.4, 7.7]), np.array([4, 6, 1, 9])

    def marginal(density, s, d):
        return integrate.quad(
            lambda y: density(np.exp(y)) * np.exp(y - d / 2 * y - s / 2 / np.exp(y)),
            -15,
            12,
            epsabs=0,
            limit=200,
        )[0]

    def both(density):
        return np.array(
            [
                np.prod([marginal(density, *row) for row in zip(sum_sq, df, strict=True)]),
                marginal(density, sum_sq.sum(), df.sum()),
            ]
        )

    model = ps.GroupVariances(sum_sq, df)
    wald = both(lambda v: (np.pi * v**3) ** -0.5 * np.exp(-((v - 2) ** 2) / (4 * v)))
    inverse = both(lambda v: 4 / v**3 * np.exp(-2 / v))
    shared_rate = integrate.quad_vec(
        lambda r: both(lambda v: r * np.exp(-r * v)) * r * np.exp(-r),
        0,
        40,
        norm="max",
        epsrel=1e-10,
    )[0]
    for prior, (apart, pooled) in (
        ("inv_gaussian(mean=2, sd=2)", wald),
        ("inv_gamma(2, 2)", inverse),
        ("exponential(gamma(2, 1))", shared_rate),
    ):
        assert ps.bayes_factor(model, prior).log_bf10 == approx(np.log(apart / pooled), abs=1e-7)
    mixed = ps.bayes_factor(
        ps.GroupVariances(sum_sq, df, null_prior="inv_gamma(2, 2)"), "inv_gaussian(2, 2)"
    )
    assert mixed.log_bf10 == approx(np.log(wald[0] / inverse[1]), abs=1e-7)


def test_the_paper_s_motivating_case():
    rng = np.random.default_rng(2)
    model = ps.GroupVariances(0.3 * rng.lognormal(0, 0.45, 65) * rng.chisquare(10, 65), 10)
    result = ps.bayes_factor(model, "inv_gaussian(mean=2, sd=2)")
    assert result.flagged
    assert result.log_bf10 < -5 < 0 < result.hierarchical.log_bf10


@pytest.mark.parametrize("case", [c for c in reference("regression") if "R2" in c], ids=by_id)
def test_regressions(case):
    check(
        ps.bayes_factor(ps.Regression(case["R2"], case["N"], case["p"]), f"jzs({case['rscale']})"),
        case["log_bf10"],
    )


def test_the_rest_of_the_g_prior_family():
    rng = np.random.default_rng(1)
    x = rng.normal(size=30)
    y = x + rng.normal(size=30)
    model, r2 = ps.Regression.from_data(x, y), np.corrcoef(x, y)[0, 1] ** 2

    def fixed(g):
        return (1 + g) ** 14 * (1 + g * (1 - r2)) ** -14.5

    check(ps.bayes_factor(model, "unit_information"), np.log(fixed(30)))
    check(ps.bayes_factor(model, "g(100)"), np.log(fixed(100)))
    hyper = integrate.quad(lambda g: fixed(g) * (1 + g) ** -1.5 / 2, 0, np.inf, epsrel=1e-12)[0]
    assert ps.bayes_factor(model, "hyper_g(3)").log_bf10 == approx(np.log(hyper))
    assert np.isfinite(ps.bayes_factor(ps.Regression([0, 1 - 1e-12], 10**7, 4)).log_bf10).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ps.bayes_factor(ps.Estimate(1, 1), "flat"), "proper prior"),
        (lambda: ps.bayes_factor(ps.OneWay([1, 2], 5, 1), "flat"), "proper prior"),
        (lambda: ps.bayes_factor(ps.OneWay([1, 2], 5, 1), "normal(0, flat)"), "must be proper"),
        (
            lambda: ps.bayes_factor(ps.OneWay([1, 2], 5, 1), "normal(0, normal(0, 1))"),
            "invalid values",
        ),
        (lambda: ps.bayes_factor(ps.OneWay([1, 2], 5, sds=1), "normal(0, 1)"), "standardized=True"),
        (lambda: ps.bayes_factor(ps.Binomial(1, 2), "flat"), "null=0.5"),
        (lambda: ps.bayes_factor(ps.Estimate(1, 1)), "no default prior"),
        (
            lambda: ps.bayes_factor(ps.TTest(1, 9), "half_normal(1)", (None, 0)),
            "both inside and outside",
        ),
        (lambda: ps.bayes_factor(ps.Regression(0.5, 9, 2), "normal(0, 1)"), "must be jzs"),
        (lambda: ps.compare(ps.OneWay([1, 2], 5, 1), "flat", "flat"), "one-parameter model"),
        (lambda: ps.OneWay([1, 2], [5, 0], 1), "empty"),
        (lambda: ps.OneWay.from_data([1, 1, 2, 2], ["a", "a", "b", "b"]), "zero variance"),
        (lambda: ps.TTest.from_data([0.1, 0.1, 0.1]), "zero variance"),
        (lambda: ps.GroupVariances([1, 0], 3), "zero variance"),
        (lambda: ps.Regression(1, 9, 2), "less than 1"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ps.InputError, match=message):
        call()


@pytest.mark.parametrize(
    ("model", "prior", "null", "excludes", "cause"),
    [
        (ps.TTest(0, 30), "cauchy(0, 0.707, lower=0)", None, False, None),
        (ps.TTest(0, 30), "half_normal(1000)", None, False, None),
        (ps.Binomial(0, 30), "flat", 0, False, None),
        (ps.Binomial(58, 100), "beta(9999, 1)", 0.5, False, "position"),
        (ps.Binomial(62, 100), "beta(9999, 1)", 0.5, True, "position"),
        (ps.TTest(-3, 30), "cauchy(0, 0.707, lower=0)", None, True, "position"),
        (ps.TTest(2.2, 5000), "jzs", None, True, "width"),
        (ps.Estimate(2.5, 1), "half_normal(1000)", None, True, "width"),
    ],
)
def test_why_the_null_is_favoured(model, prior, null, excludes, cause):
    result = ps.bayes_factor(model, prior, null)
    text = " ".join(str(result).split())
    assert result.log_bf10 < 0
    assert ("excludes the null" in text) == excludes
    assert [c for c in ("width", "position") if f"{c} is why" in text] == [cause] * bool(cause)
