from dataclasses import dataclass

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import priorscope as ps
from priorscope.numerics.kernel import Landmark
from priorscope.priors.family import FAMILIES, Family

SPELLINGS = {
    "normal(1, 2)": stats.norm(1, 2),
    "Normal(sigma=2)": stats.norm(0, 2),
    "normal(−1, precision=4)": stats.norm(-1, 0.5),
    "student_t(3, 1, 2.5)": stats.t(3, 1, 2.5),
    "cauchy(1, sqrt(2)/2)": stats.cauchy(1, 0.5**0.5),
    "laplace(1, 2)": stats.laplace(1, 2),
    "logistic(1, 2)": stats.logistic(1, 2),
    "uniform(lower=1, upper=3)": stats.uniform(1, 2),
    "beta(0.5, 3)": stats.beta(0.5, 3),
    "beta(mean=0.3, sd=0.1)": stats.beta(6, 14),
    "gamma(2, 3)": stats.gamma(2, scale=1 / 3),
    "Gamma(shape=2, scale=3)": stats.gamma(2, scale=3),
    "inv_gamma(3, 2)": stats.invgamma(3, scale=2),
    "exponential(lambda=4)": stats.expon(scale=0.25),
    "lognormal(1, 0.4)": stats.lognorm(0.4, scale=np.e),
    "weibull(1.5, 2)": stats.weibull_min(1.5, scale=2),
    "inv_gaussian(2, 5)": stats.invgauss(0.4, scale=5),
    "HalfNormal(sigma=10)": stats.halfnorm(scale=10),
    "half_cauchy(2)": stats.halfcauchy(scale=2),
    "half_student_t(1, 2)": stats.halfcauchy(scale=2),
    "std_normal()": stats.norm(),
    "std_normal(lower=0)": stats.halfnorm(),
    "chi_square(3)": stats.chi2(3),
    "inv_chi_square(nu=5)": stats.invgamma(2.5, scale=0.5),
    "scaled_inv_chi_square(5, 3)": stats.invgamma(2.5, scale=22.5),
    "beta_proportion(0.3, 20)": stats.beta(6, 14),
    "rayleigh(2)": stats.rayleigh(scale=2),
    "frechet(3, 2)": stats.invweibull(3, scale=2),
    "pareto(2, 3)": stats.pareto(3, scale=2),
    "log_uniform(1e-4, 50)": stats.loguniform(1e-4, 50),
    "gumbel(1, 2)": stats.gumbel_r(1, 2),
    "skew_normal(1, 2, -4)": stats.skewnorm(-4, 1, 2),
    "von_mises(0, 3)": stats.vonmises(3),
    "von_mises(2, 3, lower=2 - pi, upper=2 + pi)": stats.vonmises(3, 2),
    "normal(1, 2, lower=0, upper=9)": stats.truncnorm(-0.5, 4, 1, 2),
    "normal(0, 1, lower=40)": stats.truncnorm(40, np.inf),
}


@pytest.mark.parametrize(("text", "truth"), SPELLINGS.items(), ids=SPELLINGS)
def test_text_and_scipy_objects_mean_the_same(text, truth):
    theta = truth.ppf([0.01, 0.4, 0.9])
    for prior in (ps.prior(text), ps.prior(truth), ps.prior(str(ps.prior(text)))):
        assert prior.cdf(theta) == approx([0.01, 0.4, 0.9], rel=1e-9)
    # A mixture's weights are right only if each family's constant is.
    mixed = ps.prior(f"0.3*{text} + 0.7*uniform(-1e9, -1e9 + 1)")
    assert mixed.pdf(theta) == approx(0.3 * truth.pdf(theta), rel=1e-9)


def test_nested_mixtures_multiply_their_weights():
    prior = ps.prior("0.5*(0.6*normal(1, 1) + 0.4*normal(2, 1)) + (1 - 0.5)*normal(0, 9) + 0*flat")
    assert [component.weight for component in prior.components] == approx([0.3, 0.2, 0.5])
    assert prior.mean() == approx(0.7)


def test_a_prior_past_the_range_is_cut_and_says_so():
    model = ps.Binomial(successes=2, n=15)
    cut = ps.compare(model, "flat", "normal(0.2, 0.3)")
    stated = ps.compare(model, "flat", "normal(0.2, 0.3, lower=0, upper=1)")
    assert cut.log_evidence_ratio == approx(stated.log_evidence_ratio)
    assert "cut to 0 to 1" in cut.notes[0]
    assert len(cut.notes) == 1
    assert not stated.notes


@pytest.mark.parametrize(
    "frozen",
    [
        stats.exponnorm(4, 1, 2),
        stats.beta(0.3, 0.4, loc=-1, scale=3),
        stats.triang(0.3),
        stats.pareto(1.5, loc=1),
        stats.gamma(0.2, loc=2),
        stats.gumbel_l(1e6, 1e-2),
    ],
    ids=lambda frozen: frozen.dist.name,
)
def test_other_scipy_families_are_wrapped(frozen):
    prior, theta = ps.prior(frozen), frozen.ppf([0.05, 0.5, 0.95])
    assert prior.cdf(theta) == approx(frozen.cdf(theta), rel=1e-6)
    assert prior.mean() == approx(frozen.mean(), rel=1e-8)


def test_scipy_s_random_variables():
    mixture = stats.Mixture(
        [stats.Normal(mu=1, sigma=2), stats.Uniform(a=0, b=3)], weights=[0.4, 0.6]
    )
    assert ps.prior(mixture).cdf([0.5, 4]) == approx(mixture.cdf([0.5, 4]))


def test_preliz_objects():
    pz = pytest.importorskip("preliz")
    for distribution in [
        *(pz.Normal(1, 2), pz.StudentT(3, 1, 2), pz.Cauchy(1, 2), pz.Laplace(1, 2)),
        *(pz.Logistic(1, 2), pz.Uniform(1, 2), pz.Beta(mu=0.3, sigma=0.1), pz.Gamma(2, 3)),
        *(pz.InverseGamma(3, 2), pz.Exponential(3), pz.LogNormal(1, 0.5), pz.Weibull(2, 3)),
        *(pz.Wald(2, 3), pz.HalfNormal(2), pz.HalfCauchy(2), pz.HalfStudentT(3, 2)),
        *(pz.TruncatedNormal(0, 1, -1, 2), pz.Truncated(pz.Gamma(2, 3), 0.5, 2), pz.Gumbel(1, 2)),
        *(pz.VonMises(2, 3), pz.SkewNormal(1, 2, 3), pz.Pareto(3, 2)),
        *(pz.Kumaraswamy(2, 3), pz.Mixture([pz.Normal(0, 1), pz.Normal(3, 2)], [0.3, 0.7])),
    ]:
        theta = distribution.ppf(np.array([0.1, 0.6]))
        assert ps.prior(distribution).cdf(theta) == approx(distribution.cdf(theta), rel=1e-6)
    with pytest.raises(ps.InputError, match="discrete"):
        ps.prior(pz.Poisson(3))


@pytest.mark.parametrize(
    ("log_density", "support", "text"),
    [
        (lambda t: -np.log1p(t * t), (None, None), "cauchy(0, 1)"),
        (lambda t: -0.99 * np.log(t * (1 - t)), (0, 1), "beta(0.01, 0.01)"),
        (lambda t: np.where(t > 0.3371, 0, -np.inf), (0, 1), "uniform(0.3371, 1)"),
        (lambda t: -np.abs(t - 0.77) / 0.1, (None, None), "laplace(0.77, 0.1)"),
        (
            lambda t: np.logaddexp(stats.norm.logpdf(t, 0.7312, 1e-3), stats.norm.logpdf(t)),
            (None, None),
            "0.5*normal(0.7312, 1e-3) + 0.5*normal(0, 1)",
        ),
    ],
)
def test_a_user_s_density_matches_the_family(log_density, support, text):
    model = ps.Binomial(successes=4, n=4)
    own = ps.compare(model, "flat", ps.prior(log_density=log_density, support=support))
    named = ps.compare(model, "flat", text)
    assert abs(own.distance - named.distance) <= own.error + named.error < 1e-8 * named.distance
    assert own.log_evidence_ratio == approx(named.log_evidence_ratio, abs=1e-8)
    assert own.upper_bounds == approx(dict(named.upper_bounds), rel=1e-5)


def test_an_improper_density_has_no_evidence():
    prior = ps.prior(log_density=lambda t: -np.log(t), support=(0, None))
    result = ps.compare(ps.Exponential(total=2.2, n=8), prior, "gamma(1, 1)")
    assert np.isnan(result.log_evidence_ratio)
    assert result.posteriors[0].mean() == approx(8 / 2.2)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("normal(0, -1)", "sd of normal must be finite and positive"),
        ("normal(nan, 1)", "mean of normal must be a finite number"),
        ("normal(0)", r"Write normal\(mean, sd\)"),
        ("normal(0, 1, 2)", "3 unnamed"),
        ("normal(0, 1, sigma=2)", "twice"),
        ("gamma(shape=2, rate=1, scale=1)", "rate"),
        ("lognormal(mean=1, sd=1)", "meanlog"),
        ("beta(mean=0.5, sd=0.6)", "from mean and sd"),
        ("uniform(2, 1)", "less than upper"),
        ("gamma(1, 1, upper=-1)", "leaves nothing"),
        ("nromal(0, 1)", "Did you mean 'normal'"),
        ("dnorm(0, 0.001)", "sd.*precision"),
        ("0.5*beta(1, 1) + 0.4*beta(2, 2)", "sum to 0.9"),
        ("1.5*beta(1, 1) + (-0.5)*beta(2, 2)", "negative"),
        ("0.5*flat + 0.5*normal(0, 1)", "improper"),
        ("__import__('os').getcwd()", "never run as code"),
        ("normal(0, s)", "'s' has no value"),
        ("(" * 60 + "flat" + ")" * 60, "more than 50 deep"),
        ("", "the text ends"),
        ("haldane", "not defined for this model"),
        (0.5, "got float"),
        (stats.norm, "its parameters"),
        (stats.norm(0, -1), "negative scale"),
        (stats.poisson(3), "discrete"),
        (stats.norm([0, 1], 1), "batch"),
    ],
)
def test_bad_priors(spec, message):
    with pytest.raises(ps.InputError, match=message):
        ps.compare(ps.Estimate(value=0, se=1), "flat", spec)


def test_a_gap_in_a_user_s_density():
    prior = ps.prior(
        log_density=lambda t: np.where(abs(t - 2) < 0.5, -np.inf, -t * t / 2), support=(None, None)
    )
    gap = stats.truncnorm(1.5, 2.5).mean() * (stats.norm.cdf(2.5) - stats.norm.cdf(1.5))
    assert prior.mean() == approx(-gap / (1 - stats.norm.cdf(2.5) + stats.norm.cdf(1.5)), rel=1e-8)


def test_underflow_is_not_taken_for_the_end_of_the_support():
    careless = ps.prior(log_density=lambda t: np.log(stats.norm.pdf(t)), support=(None, None))
    assert ps.compare(ps.Estimate(1, 1), "flat", careless).reliable
    for prior in (careless, stats.foldnorm(1)):
        assert not ps.compare(ps.Estimate(100, 1), "flat", prior).reliable


def test_a_periodic_density_has_one_period():
    assert ps.prior(stats.vonmises(2)).ppf(0.9) == approx(stats.vonmises(2).ppf(0.9))


def test_bounds_for_wrapped_densities():
    model = ps.Estimate(0.5, 1)
    steps = ps.prior(log_density=lambda t: np.log(1 + np.floor(abs(t) * 4) % 3), support=(-5, 5))
    # From a grid of 400,000 cells.
    assert ps.compare(model, "normal(0, 2)", steps).upper_bound == approx(2.158479, rel=1e-6)
    for prior, bound in ((stats.triang(0.3, -1, 4), 1.277), (stats.beta(2, 3, -1, 4), 1.930)):
        assert ps.compare(model, "normal(0, 2)", prior).upper_bounds["variance"] == approx(
            bound, rel=2e-3
        )


def test_a_new_family_is_one_class(monkeypatch):
    monkeypatch.setitem(FAMILIES, "radial", None)  # so that it is removed afterwards

    @dataclass(frozen=True)
    class Rayleigh(Family):
        scale: float
        names, scale_name, support = ("radial",), "scale", (0.0, np.inf)
        landmarks = property(lambda self: (Landmark(self.scale, self.scale),))
        log_constant = property(lambda self: -2 * np.log(self.scale))

        def log_kernel(self, points):
            return points.log_distance(0.0) - (points.value / self.scale) ** 2 / 2

    model, draws = ps.Poisson(12, 5), np.random.default_rng(0).gamma(13, 1 / 5, (4, 500))
    fit = ps.Fit({"rate": draws}, {"rate": "gamma(1, 0.01)"})

    def answers(prior):
        return [
            ps.compare(model, "flat", prior).distance,
            ps.bayes_factor(model, prior, 1).log_bf10,
            ps.conflict(model, prior).p_value,
            ps.prior_ess(model, prior).elir,
            *ps.worst_case(model, prior).mean_range,
            ps.compare(fit, alternative={"rate": prior}).distance["rate"],
        ]

    assert answers("radial(2)") == approx(answers(f"weibull(2, {8**0.5})"), rel=1e-5)
    assert "radial(scale=4)" in str(ps.audit(model, "radial(2)"))


def test_a_point_mass_is_refused_however_it_is_nested():
    pz = pytest.importorskip("preliz")
    hurdle = pz.Hurdle(pz.Gamma(2, 1), 0.7)
    for distribution in (
        hurdle,
        pz.Truncated(hurdle, -1, 5),
        pz.Mixture([hurdle, pz.Gamma(2, 1)], [0.5, 0.5]),
        pz.Truncated(pz.Censored(pz.Normal(0, 1), -1, 1), -2, 2),
    ):
        with pytest.raises(ps.InputError, match="point mass"):
            ps.prior(distribution)


def test_a_foreign_density_must_integrate_to_one():
    class Leaky(stats.rv_continuous):
        def _pdf(self, x):
            return 0.7 * np.exp(-x)

        def _cdf(self, x):
            return 1 - 0.7 * np.exp(-x)

    with pytest.raises(ps.InputError, match=r"integrates to 0\.7,"):
        ps.prior(Leaky(a=0)())
    steep = stats.genextreme(-0.1)  # its log density passes -1e150 beside its lower end
    assert ps.prior(steep).cdf(1.0) == approx(steep.cdf(1.0))


def test_a_prior_meant_for_the_ratio_is_refused_on_its_log():
    trial = ps.Estimate.from_ratio(0.75, 0.55, 1.02)
    with pytest.raises(ps.InputError, match=r"normal\(-0\.223144, 0\.2\)"):
        ps.compare(trial, "flat", "lognormal(log(0.8), 0.2)")
    for prior in ("gamma(16, 20)", stats.lognorm(0.2), "0.8*lognormal(0, 1) + 0.2*normal(0, 1)"):
        with pytest.raises(ps.InputError, match="lower=0"):
            ps.compare(ps.Difference(trial, trial), ("flat", "flat"), ("flat", prior))
    for prior in ("half_normal(1)", "exponential(2, lower=0)", "gamma(2, 4, lower=0)"):
        assert ps.compare(trial, "flat", prior, "P(ratio < 1) > 0.9").probabilities[1] == 0
        assert len(ps.audit(trial, prior).alternatives) == 4
