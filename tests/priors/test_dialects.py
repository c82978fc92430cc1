"""Text as users paste it. PyMC's and NumPyro's is also run, and compared with what it makes."""

import numpy as np
import pytest
from pytest import approx

import priorscope as ps
from priorscope.priors.build import any_prior


@pytest.mark.parametrize(
    ("pasted", "plain"),
    [
        ("normal(0, 1) T[0,]", "normal(0, 1, lower=0)"),
        ("normal(0, 1)T[ , 2]", "normal(0, 1, upper=2)"),
        ("normal(0, 1) T [-1, pi()];", "normal(0, 1, lower=-1, upper=pi)"),
        ("normal(0, 1) T[,]", "normal(0, 1)"),
        (
            "sigma[2] ~ std_normal() T[0, positive_infinity()]; // a comment",
            "normal(0, 1, lower=0)",
        ),
        ("uniform(0, 4) T[1, 9]", "uniform(1, 4)"),
        ("0.5*normal(0, 1) T[0,] + 0.5*gamma(2, 1)", "0.5*normal(0, 1, lb=0) + 0.5*gamma(2, 1)"),
        ("normal(0, cauchy(0, 1) T[0,])", "normal(0, cauchy(0, 1, lb=0))"),
        ("target += student_t_lpdf(b | 3, 0, 2.5);", "student_t(3, 0, 2.5)"),
        ("lprior += std_normal_lupdf(z);", "normal(0, 1)"),
        ("L ~ lkj_corr_cholesky(2);", "lkj(2)"),
        ("dirichlet(rep_vector(2, 3))", "dirichlet(2, 2, 2)"),
        ("dirichlet(c(1, 2, 3))", "dirichlet(1, 2, 3)"),
        ("normal(0, 1, lb=0, ub=Inf)", "normal(0, 1, lower=0)"),
        ("prior(normal(0, 1), class = b, coef = x, lb = 0, ub = NA)", "normal(0, 1, lower=0)"),
        ("prior(uniform(0, 5), sd, lb = 0, ub = 5)", "uniform(0, 5)"),
        ('set_prior("cauchy(0, 2)", class = "sd", ub = "3")', "cauchy(0, 2, upper=3)"),
        ("student_t(df = 3, scale = 2, autoscale = FALSE)", "student_t(3, 0, 2)"),
        ("TruncatedNormal(mu=1, sigma=2, lower=0, upper=None)", "normal(1, 2, lower=0)"),
        ("truncated_normal(1, 2, 0, 3)", "normal(1, 2, lower=0, upper=3)"),
        ("truncated(gamma(2, 1), 1, 5)", "gamma(2, 1, lower=1, upper=5)"),
        ("HalfNormal(tau=4)", "half_normal(0.5)"),
        ("LogNormal(tau=4)", "lognormal(0, 0.5)"),
        ("StudentT(nu=3, lam=4)", "student_t(3, 0, 0.5)"),
        ("Exponential(lam=4)", "exponential(4)"),
        ("Wald(mu=1, lam=4)", "inv_gaussian(1, 4)"),
        ('b = pm.Normal("b", mu=0, sd=np.sqrt(4), dims=("a", "b"),)  # weak', "normal(0, 2)"),
        ('pm.Gamma("g", 2, 3, shape=(4,), initval=1)', "gamma(2, 3)"),
        ('Pareto("p", 3, 1)', "pareto(1, 3)"),
        ("pm.Dirichlet('w', a=np.ones(3))", "dirichlet(1, 1, 1)"),
        ("pm.ZeroSumNormal('z', n_zerosum_axes=2)", "zero_sum_normal(1)"),
        ("pm.LKJCorr.dist(3, 2)", "lkj(2)"),
        ("pm.MvNormal('b', tau=4*np.eye(2))", "multi_normal(0, eye(2)/4)"),
        ('pm.HalfFlat("s")', "flat(lower=0)"),
        ('bmb.Prior("HalfStudentT", nu=4, sigma=2)', "half_student_t(4, 2)"),
        ("Normal(mu: 1.0, sigma: 2.5)", "normal(1, 2.5)"),
        ('numpyro.sample("b", dist.Normal(0., 2.).expand([3]).to_event(1))', "normal(0, 2)"),
        ("dist.LKJCholesky(3)", "lkj(1)"),
        ("dist.Uniform(-jnp.pi, jnp.pi)", "uniform(-pi, pi)"),
    ],
)
def test_it_means_the_plain_text(pasted, plain):
    assert ps.prior(pasted) == ps.prior(plain)


PYMC = [
    *("Normal.dist()", "Normal.dist(1, 2)", "Normal.dist(1, None, 4)", "HalfNormal.dist(tau=3)"),
    *("TruncatedNormal.dist(1, tau=3, lower=0)", "HalfNormal.dist()", "StudentT.dist(3, 1)"),
    *("StudentT.dist(3, lam=5)", "HalfStudentT.dist(3, 2)", "HalfStudentT.dist(3, lam=5)"),
    *("Cauchy.dist(1, 2)", "HalfCauchy.dist(2)", "Laplace.dist(1, 2)", "Logistic.dist(1)"),
    *("Gumbel.dist(1, 2)", "SkewNormal.dist(3, 1, 2)", "SkewNormal.dist(tau=3)", "Uniform.dist()"),
    *("VonMises.dist(3)", "Beta.dist(2, 3)", "Beta.dist(mu=0.3, nu=9)", "Gamma.dist(2, 3)"),
    *("Gamma.dist(mu=2, sigma=3)", "InverseGamma.dist(2, 3)", "InverseGamma.dist(mu=2, sigma=3)"),
    *("ChiSquared.dist(3)", "Exponential.dist(3)", "Exponential.dist(scale=3)", "Wald.dist(2, 3)"),
    *("Wald.dist(mu=2, phi=3)", "Wald.dist(lam=2, phi=3)", "LogNormal.dist(1, tau=3)"),
    *("Weibull.dist(2, 3)", "Pareto.dist(3, 2)", "Truncated.dist(pm.Gamma.dist(2, 3), None, 1)"),
]
NUMPYRO = [
    *("Normal()", "Cauchy(1, 2)", "Laplace(1)", "Logistic(scale=2)", "Gumbel(1, 2)", "Chi2(3.)"),
    *("TruncatedNormal(1, 2, low=0)", "TruncatedCauchy(high=1)", "HalfNormal()", "HalfCauchy(2)"),
    *(
        "TruncatedDistribution(dist.Laplace(1, 2), 0, 3)",
        "LeftTruncatedDistribution(dist.Normal())",
    ),
    "RightTruncatedDistribution(dist.Normal())",
    "TwoSidedTruncatedDistribution(dist.Normal())",
    *("StudentT(3., 1)", "VonMises(3., 2.)", "Uniform(high=3)", "LogUniform(2., 3.)", "Gamma(2.)"),
    *("Beta(2., 3.)", "BetaProportion(0.3, 9.)", "InverseGamma(2., rate=3.)", "Exponential(3.)"),
    *("LogNormal(1, scale=2)", "Weibull(2., 3.)", "Pareto(2., 3.)", "Gamma(2., 3.)"),
]


@pytest.mark.slow
@pytest.mark.parametrize("text", PYMC)
def test_pymc_text_has_pymc_s_density(text):
    pm = pytest.importorskip("pymc")
    prior = ps.prior(f"pm.{text}")
    theta = prior.ppf([0.1, 0.5, 0.9])
    expected = pm.logp(eval(f"pm.{text}"), theta).eval(mode="FAST_COMPILE")
    assert prior.logpdf(theta) == approx(expected, abs=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("text", NUMPYRO)
def test_numpyro_text_has_numpyro_s_density(text):
    dist = pytest.importorskip("numpyro.distributions")
    prior = ps.prior(f"dist.{text}")
    theta = prior.ppf([0.1, 0.5, 0.9])
    expected = eval(f"dist.{text}", {"dist": dist}).log_prob(theta)
    assert prior.logpdf(theta) == approx(np.asarray(expected), abs=1e-5)


@pytest.mark.parametrize(
    ("pasted", "plain"),
    [
        ("normal(m, s) T[u[1], ]", "normal(m, s, lower=u[1])"),
        ("pm.StudentT('b', 3, m, lam=s^-2)", "student_t(3, m, s)"),
        ("pm.HalfNormal('b', tau=s^-2)", "half_normal(s)"),
        ("dist.LogNormal(m, s)", "lognormal(m, s)"),
        ("dist.Pareto(m, s)", "pareto(m, s)"),
        ("normal(T[1], `a#b`)", "normal(m, s)"),
    ],
)
def test_arguments_may_be_other_quantities(pasted, plain):
    m, s, theta = np.array([0.2, 0.5]), np.array([1.0, 3.0]), np.array([1.5, 2.0])
    given = {"m": m, "s": s, "u[1]": m / 2, "T[1]": m, "a#b": s}
    for factor in (1, 2):
        found, expected = (any_prior(text).scaled(factor, given) for text in (pasted, plain))
        assert found.log_density(theta, given) == approx(expected.log_density(theta, given))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("normal(0, 1) T[0]", "expected ','"),
        ("normal(0, 1) T[2, 1]", "leaves nothing"),
        ("normal(0, 1, lower=0) T[1,]", "lower bound twice"),
        ("(0.5*normal(0, 1) + 0.5*cauchy(0, 1)) T[0,]", "one distribution"),
        ("log(b) ~ normal(0, 1);", "found '~'"),
        ("a ~ normal(0, 1); b ~ normal(0, 2);", "found 'b'"),
        ("target += normal_lpdf(log(b) | 0, 1);", r"expected '\|'"),
        ("target += 0.5 * normal_lpdf(b | 0, 1);", "sum to 0.5"),
        ("normal(mean=NA, sd=1)", "'NA' has no value"),
        ("truncated_normal(0, 1)", "its bounds"),
        ("laplace(0, lam=2)", r"Write laplace\(location, scale\)"),
        ("cauchy(0, tau=2)", r"Write cauchy\(location, scale\)"),
        ("student_t(3, 0, tau=2)", "precision="),
        ("normal(0, lam=2)", "precision="),
        ("pm.Normal.dist(sigma=1, tau=2)", "Write normal"),
        ("lognormal(loc=0, scale=1)", "meanlog"),
        ("inv_gamma(2, rate=3)", "scale"),
        ("pm.StudentT.dist(3, 0, 2)", r"takes only \(nu, mu, \*"),
        ("pm.Normal.dist(0, mu=1)", "twice"),
        ("pm.Wald.dist(1, 2, alpha=3)", "takes only"),
        ('pm.Normal("b", transform=pm.distributions.transforms.ordered)', "takes only"),
        ('pm.Normal("y", 0, 1, observed=y)', "takes only"),
        ('numpyro.sample("y", dist.Normal(), obs=y)', "only the site's distribution"),
        ("dist.Normal().mask(False)", "expand or to_event"),
        ("pm.Kumaraswamy.dist(2, 3)", "give the distribution itself"),
        ("normal(0, 2.5, autoscale = TRUE)", "prior_summary"),
    ],
)
def test_what_has_no_sure_meaning_is_refused(text, message):
    with pytest.raises(ps.InputError, match=message):
        ps.prior(text)
