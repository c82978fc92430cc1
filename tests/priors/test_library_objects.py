"""PyMC's, Bambi's and NumPyro's objects as priors, against those libraries' own log densities."""

import numpy as np
import pytest
from pytest import approx

import priorscope as ps
from tests.priors.test_dialects import NUMPYRO, PYMC

pytestmark = pytest.mark.slow

COVARIANCE = np.array([[2.0, 0.3], [0.3, 1.0]])


@pytest.fixture(scope="module")
def pm():
    return pytest.importorskip("pymc")


@pytest.fixture(scope="module")
def dist():
    return pytest.importorskip("numpyro.distributions")


def pymc_logs(pm, variable, theta):
    return pm.logp(variable, theta).eval(mode="FAST_COMPILE")


def is_of_a_family(prior):
    return not any(part.family.opaque for part in prior.components)


@pytest.mark.parametrize(
    "text",
    [
        *PYMC,
        "NormalMixture.dist([0.3, 0.7], mu=[0, 3], sigma=2)",
        "Mixture.dist([0.1, 0.9], [pm.Normal.dist(), pm.Gamma.dist(2, 3)])",
        "Truncated.dist(pm.StudentT.dist(3, sigma=2), lower=0)",
        "Gamma.dist(0.1, 0.1)",
    ],
)
def test_a_pymc_distribution_becomes_its_family(pm, text):
    prior = ps.prior(variable := eval(f"pm.{text}"))
    theta = prior.ppf([0.03, 0.6, 0.97])
    assert prior.logpdf(theta) == approx(pymc_logs(pm, variable, theta), abs=1e-5)
    assert is_of_a_family(prior)


@pytest.mark.parametrize(
    "text",
    [
        *("Kumaraswamy.dist(2, 3)", "Triangular.dist(1, 4, 2)", "LogitNormal.dist(1, 0.5)"),
        *("Wald.dist(2, 3, alpha=1)", "ExGaussian.dist(1, 2, nu=3)"),
        "Truncated.dist(pm.TruncatedNormal.dist(0, 1, lower=0), upper=1)",
    ],
)
def test_any_other_pymc_distribution_is_known_by_its_density(pm, text):
    prior = ps.prior(variable := eval(f"pm.{text}"))
    theta = prior.ppf([0.03, 0.6, 0.97])
    assert prior.logpdf(theta) == approx(pymc_logs(pm, variable, theta), abs=1e-5)


def test_pymc_s_batches_and_vectors(pm):
    with pm.Model():
        in_a_model = pm.Normal("b", pm.Data("m", 0.1), 2, shape=(2, 3))
    for variable, text in [
        (in_a_model, "normal(0.1, 2)"),
        (pm.Exponential.dist([1.5, 1.5]), "exponential(1.5)"),
        (pm.HalfFlat.dist(), "flat(lower=0)"),
        (pm.Dirichlet.dist([1, 2, 3], shape=(2, 3)), "dirichlet(1, 2, 3)"),
        (pm.LKJCorr.dist(3, 2), "lkj(2)"),
        (pm.ZeroSumNormal.dist(2, shape=4), "zero_sum_normal(2)"),
        (pm.MvNormal.dist([1, 2], COVARIANCE), "multi_normal([1, 2], [[2, 0.3], [0.3, 1]])"),
    ]:
        assert ps.prior(variable) == ps.prior(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("pm.Poisson.dist(3)", "discrete"),
        ("pm.Censored.dist(pm.Normal.dist(), 0, 1)", "point mass"),
        ("pm.HurdleGamma.dist(0.5, 2, 1)", "point mass"),
        ("pm.Normal.dist([0, 1], 1)", "elements differ"),
        ("pm.Normal.dist(0, pm.HalfNormal.dist(1))", "other random variables"),
        ("pm.Kumaraswamy.dist(2, pm.HalfNormal.dist(1))", "other random variables"),
        ("pm.Normal.dist(0, -1)", "positive"),
        ("2 * pm.Normal.dist()", "not a random variable"),
        (
            "pm.LKJCholeskyCov.dist(n=2, eta=2, sd_dist=pm.HalfNormal.dist(), compute_corr=False)",
            "NAME_corr",
        ),
        ("pm.MvStudentT.dist(3, mu=[0, 0], scale=COVARIANCE)", "no family here"),
        ("pm.NormalMixture.dist([0.3, 0.7], mu=[[0, 3], [1, 3]], sigma=2)", "elements differ"),
        ("pm.Normal", "A prior must be"),
    ],
)
def test_pymc_refusals(pm, text, message):
    with pytest.raises(ps.InputError, match=message):
        ps.prior(eval(text))


def test_bambi_s_priors(pm):
    bmb = pytest.importorskip("bambi")
    half = bmb.Prior("HalfNormal", sigma=1.5)
    for given, text in [
        (half, "half_normal(1.5)"),
        (bmb.Prior("Normal", mu=np.zeros(3), sigma=np.full(3, 0.1)), "normal(0, 0.1)"),
        (bmb.Prior("StudentT", nu=3, lam=4), "student_t(3, 0, 0.5)"),
        (bmb.Prior("TruncatedNormal", mu=1, sigma=2, lower=0), "normal(1, 2, lower=0)"),
        (bmb.Prior("Dirichlet", a=np.ones(3)), "dirichlet(1, 1, 1)"),
        (bmb.Prior("ZeroSumNormal", sigma=2), "zero_sum_normal(2)"),
        (bmb.Prior("mine", dist=pm.Gamma, alpha=2, beta=3), "gamma(2, 3)"),
    ]:
        assert ps.prior(given) == ps.prior(text)
    level, theta = ps.prior(bmb.Prior("Normal", mu=0, sigma=half)), np.array([[0.3], [-1.0]])
    expected = ps.prior("normal(0, half_normal(1.5))").log_density(theta)
    assert level.log_density(theta) == approx(expected)
    assert ps.prior(bmb.Prior("Kumaraswamy", a=2, b=3)).cdf(0.5) == approx(1 - 0.75**3)
    for given, message in [
        (bmb.Prior("Horseshoe"), "none of PyMC's"),
        (bmb.Prior("Normal", mu=np.arange(2), sigma=1), "elements differ"),
        (bmb.Prior("Kumaraswamy", a=2, b=half), "no family here"),
    ]:
        with pytest.raises(ps.InputError, match=message):
            ps.prior(given)


@pytest.mark.parametrize(
    "text",
    [
        *NUMPYRO,
        "FoldedDistribution(dist.StudentT(3., 0, 2))",
        "TransformedDistribution(dist.Normal(1, 2), dist.transforms.ExpTransform())",
        "MixtureSameFamily(dist.Categorical(np.array([0.3, 0.7])), dist.Normal(np.arange(2.), 2))",
    ],
)
def test_a_numpyro_distribution_becomes_its_family(dist, text):
    prior = ps.prior(own := eval(f"dist.{text}"))
    theta = prior.ppf([0.03, 0.6, 0.97])
    assert prior.logpdf(theta) == approx(np.asarray(own.log_prob(theta)), abs=2e-5)
    assert is_of_a_family(prior)


@pytest.mark.parametrize(
    "text", ["Kumaraswamy(2., 3.)", "SoftLaplace(1., 2.)", "FoldedDistribution(dist.Normal(1, 2))"]
)
def test_any_other_numpyro_distribution_is_known_by_its_density(dist, text):
    own = eval(f"dist.{text}")
    prior = ps.prior(own.expand([3]).to_event(1))
    theta = prior.ppf([0.03, 0.6, 0.97])
    assert prior.logpdf(theta) == approx(np.asarray(own.log_prob(theta)), abs=1e-5)


def test_numpyro_s_batches_and_vectors(dist):
    for own, text in [
        (dist.Normal(0, np.float32(0.1)).expand([2, 3]).to_event(1), "normal(0, 0.1)"),
        (dist.TruncatedNormal(np.ones(3), 2, low=0).to_event(1), "normal(1, 2, lower=0)"),
        (dist.ImproperUniform(dist.constraints.positive, (), ()), "flat(lower=0)"),
        (dist.Dirichlet(np.array([1.0, 2, 3])).expand([2]), "dirichlet(1, 2, 3)"),
        (dist.LKJCholesky(3, 2.0), "lkj(2)"),
        (dist.ZeroSumNormal(2.0, (4,)), "zero_sum_normal(2)"),
    ]:
        assert ps.prior(own) == ps.prior(text)
    for own in (
        dist.MultivariateNormal(1.0, COVARIANCE),
        dist.LKJ(3, 2.0),
        dist.LKJCholesky(3, 2.0),
    ):
        drawn = own.sample(pytest.importorskip("jax").random.key(0), (4,))
        found = ps.prior(own).log_density(np.moveaxis(np.array(drawn, float), 0, -1))
        assert found == approx(np.asarray(own.log_prob(drawn)), abs=1e-4)
    for own, message in [
        (dist.Poisson(3), "discrete"),
        (dist.Delta(1.0), "point mass"),
        (dist.Normal(np.arange(2.0), 1).to_event(1), "elements differ"),
        (dist.GaussianRandomWalk(1.0, 4), "no family here"),
    ]:
        with pytest.raises(ps.InputError, match=message):
            ps.prior(own)


@pytest.mark.parametrize("library", ["pymc", "bambi", "numpyro"])
def test_they_stand_wherever_a_prior_does(library):
    module = pytest.importorskip("numpyro.distributions" if library == "numpyro" else library)
    make = {
        "pymc": lambda sd: module.Normal.dist(0, sd),
        "bambi": lambda sd: module.Prior("Normal", mu=0, sigma=sd),
        "numpyro": lambda sd: module.Normal(0, sd),
    }[library]
    model, draws = ps.Estimate(0.5, 0.3), np.random.default_rng(0).normal(0.4, 0.3, (4, 500))

    def answers(first, second):
        fit = ps.Fit({"b": draws}, {"b": first})
        arms = ps.Difference(model, ps.Estimate(0.1, 0.3))
        results = [
            ps.compare(model, first, second),
            ps.compare(arms, (first, first), (first, second)),
            ps.bayes_factor(model, first, 0),
            ps.bayes_factor(ps.TTest(t=2, n=20), first),
            ps.conflict(model, first),
            ps.worst_case(model, first),
            ps.audit(model, first, alternatives=[second]),
            ps.audit(model, first, alternatives=second),
            ps.compare(fit, alternative={"b": second}),
            ps.audit(fit, alternatives=[{"b": second}]),
        ]
        return [*map(str, results)]

    assert answers(make(1), make(2)) == answers("normal(0, 1)", "normal(mean=0, sd=2)")
