"""The rarer families: with arrays for arguments, far in their tails, and in every verb."""

import mpmath as mp
import numpy as np
import pytest
from pytest import approx
from scipy import integrate, stats

import priorscope as ps
from priorscope.numerics.arrays import quiet
from priorscope.numerics.kernel import Points
from priorscope.priors.build import any_prior

FAMILIES = {
    "chi_square(a + b)": lambda a, b: stats.chi2(a + b),
    "inv_chi_square(a + b)": lambda a, b: stats.invgamma((a + b) / 2, scale=0.5),
    "scaled_inv_chi_square(a, b)": lambda a, b: stats.invgamma(a / 2, scale=a * b**2 / 2),
    "beta_proportion(b, a)": lambda a, b: stats.beta(a * b, a * (1 - b)),
    "rayleigh(a * b / 5)": lambda a, b: stats.rayleigh(scale=a * b / 5),
    "frechet(a, b)": lambda a, b: stats.invweibull(a, scale=b),
    "pareto(b / 2, a / 9)": lambda a, b: stats.pareto(a / 9, scale=b / 2),
    "log_uniform(b / 10, a)": lambda a, b: stats.loguniform(b / 10, a),
    "gumbel(b, a / 9)": lambda a, b: stats.gumbel_r(b, a / 9),
    "skew_normal(b, b, a)": lambda a, b: stats.skewnorm(a, b, b),
    "von_mises(b, a)": lambda a, b: stats.vonmises(a, b),
}


@pytest.mark.parametrize("text", FAMILIES)
def test_arguments_may_be_other_quantities(text):
    a, b = np.array([2.0, 5.0, 30.0]), np.array([0.3, 0.8, 0.5])
    theta = np.array([[0.45], [0.9]])
    found = any_prior(text).log_density(theta, {"a": a, "b": b})
    assert found == approx(FAMILIES[text](a, b).logpdf(theta), rel=1e-12)


CUT = {
    **{text: law for text, law in FAMILIES.items() if not text.startswith(("skew", "von"))},
    "uniform(b, a)": lambda a, b: stats.uniform(b, a - b),
    "student_t(a, b, 2)": lambda a, b: stats.t(a, b, 2),
    "half_student_t(a, b)": lambda a, b: stats.t(a, 0, b),
    "exponential(a * b)": lambda a, b: stats.expon(scale=1 / a / b),
    "lognormal(b, a)": lambda a, b: stats.lognorm(a, scale=np.exp(b)),
    "weibull(a / 9, b)": lambda a, b: stats.weibull_min(a / 9, scale=b),
}


@pytest.mark.parametrize("limits", [(0.5, np.inf), (0, 0.95), (0.5, 0.95)])
@pytest.mark.parametrize("text", CUT)
def test_bounds_renormalise_it_while_its_shape_varies(text, limits):
    a, b = np.array([2.0, 5.0, 9.0]), np.array([0.3, 0.8, 0.5])
    truth = CUT[text](a, b)
    expected = truth.logpdf(0.9) - np.log(truth.cdf(limits[1]) - truth.cdf(limits[0]))
    found = any_prior(text).cut(limits).log_density(np.full(3, 0.9), {"a": a, "b": b})
    assert found == approx(expected, abs=1e-8)


@pytest.mark.parametrize("text", FAMILIES)
def test_every_verb_takes_it(text):
    prior, truth = any_prior(text).bind({"a": 6, "b": 0.4}), FAMILIES[text](6, 0.4)
    model, draws = ps.Estimate(0.6, 0.1), np.random.default_rng(0).normal(0.6, 0.1, (4, 2000))

    def moment(power):
        def density(theta):
            return theta**power * truth.pdf(theta) * stats.norm.pdf(theta, 0.6, 0.1)

        return integrate.quad(density, -0.5, 2, points=[0, 0.04, 0.2, 0.6, 1], epsrel=1e-11)[0]

    mean = moment(1) / moment(0)
    assert ps.compare(model, "flat", prior).posteriors[1].mean() == approx(mean, rel=1e-8)
    log_bf = np.log(moment(0)) - stats.norm.logpdf(0, 0.6, 0.1)
    assert ps.bayes_factor(model, prior, 0).log_bf10 == approx(log_bf, rel=1e-8)
    assert 0 < ps.conflict(model, prior).p_value <= 1
    assert "is worth" in str(ps.prior_ess(ps.NormalMean(0.6, 10, 1), prior))
    low, high = ps.worst_case(model, prior).mean_range
    assert low < mean < high
    assert len(ps.audit(model, prior).alternatives) >= 3
    swept = ps.sweep(model, any_prior(text).bind({"b": 0.4}), {"a": (6, 8)})
    assert swept.to_frame()["estimate"][0] == approx(mean, rel=1e-8)
    fit = ps.Fit({"x": draws}, {"x": "flat"})
    exact, drawn = ps.compare(model, "flat", prior), ps.compare(fit, alternative={"x": prior})
    assert drawn.distance["x"] == approx(exact.distance, abs=4 * drawn.error["x"])


@pytest.mark.parametrize(
    ("text", "centre", "log_density"),
    [
        ("gumbel(1, 2)", -40, lambda x: -(x - 1) / 2 - mp.exp(-(x - 1) / 2)),
        ("gumbel(1, 2)", 1e7, lambda x: -(x - 1) / 2 - mp.exp(-(x - 1) / 2)),
        ("skew_normal(0, 1, 5)", -1e5, lambda x: -x * x / 2 + mp.log(mp.ncdf(5 * x))),
        ("skew_normal(0, 1, 5)", 1e5, lambda x: -x * x / 2 + mp.log(mp.ncdf(5 * x))),
        ("frechet(3, 2)", 1e-3, lambda x: -4 * mp.log(x) - (2 / x) ** 3),
        ("pareto(1, 1e9)", 5, lambda x: -(10**9 + 1) * mp.log(x)),
        ("von_mises(1, 1e9)", 3, lambda x: 10**9 * mp.cos(x - 1)),
    ],
)
def test_changes_keep_their_digits_far_in_a_tail(text, centre, log_density):
    family, near = ps.prior(text).components[0].family, centre * (1 + np.array([-1e-11, 1e-10]))
    with mp.workdps(60):
        expected = [float(log_density(mp.mpf(x)) - log_density(mp.mpf(centre))) for x in near]
    assert quiet(family.log_change)(Points.at(near), centre) == approx(expected, rel=1e-10)


@pytest.mark.parametrize("limits", [(-np.pi, np.pi), (0, 2 * np.pi), (2, 5), (-3.1416, 3.1416)])
def test_von_mises_wraps_around_the_turn_that_the_bounds_give(limits):
    truth, theta = stats.vonmises(4, 3), np.linspace(*limits, 7)[1:-1]
    expected = approx(truth.logpdf(theta) - np.log(np.diff(truth.cdf(limits))), abs=2e-5)
    assert ps.prior("von_mises(3, 4)").cut(limits).log_density(theta) == expected
    if np.ptp(limits) > 6:
        named = any_prior("von_mises(m, 4)").cut(limits)
        assert named.log_density(theta, {"m": np.full(5, 3.0)}) == expected


def test_a_sharp_von_mises_is_found_at_both_ends():
    assert ps.prior("von_mises(pi, 1e8)").cdf(0) == approx(0.5)
    assert ps.prior("von_mises(1, 0)").cdf(np.pi / 2) == approx(0.75)


def test_a_gumbel_is_worth_its_fisher_information():
    assert ps.prior_ess(ps.NormalMean(0, 10, 1), "gumbel(1, 0.5)").elir == approx(4, rel=1e-5)


def test_special_cases_get_closed_forms():
    for model, text in [
        (ps.Estimate(1, 1), "std_normal"),
        (ps.Poisson(12, 5), "chi_square(3)"),
        (ps.NormalVariance(30, 12), "scaled_inv_chi_square(3, 2)"),
        (ps.Binomial(2, 15), "beta_proportion(0.3, 4)"),
    ]:
        assert ps.compare(model, "flat", text).method == "closed form"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("std_normal(0, 1)", r"Write std_normal\(\)"),
        ("chi_square(3, nu=3)", r"Write chi_square\(df\)"),
        ("chi_sqare(3)", "Did you mean 'chi_square'"),
        ("log_uniform(0, 1)", "lower of log_uniform must be finite and positive"),
        ("log_uniform(2, 1)", "less than upper"),
        ("von_mises(0, 1, lower=0, upper=7)", r"2\*pi apart"),
        ("normal([0, 1], 1)", "A list can't stand"),
    ],
)
def test_bad_text(text, message):
    with pytest.raises(ps.InputError, match=message):
        ps.prior(text)
