"""The priors that PyMC, Bambi and NumPyro models declare. The draws are exact."""

import sys

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import priorscope as ps

pytestmark = pytest.mark.filterwarnings("ignore")
SHAPE = (4, 500)
GROUP = np.array([0, 1, 1, 0])
X = np.random.default_rng(5).normal(size=(6, 3))


def read(fit):
    return {fit.quantities.describe(p.selection): str(p.prior) for p in fit.fitted.stated}


def by_chain(values):
    return {name: np.reshape(v, (4, -1, *np.shape(v)[1:])) for name, v in values.items()}


def pymc_fit(build, draws=120, **options):
    """Of a model that has no data."""
    pm = pytest.importorskip("pymc")
    with pm.Model() as model:
        build(pm)
    drawn = pm.draw(model.free_RVs, draws, random_seed=1, mode="FAST_COMPILE")
    names = [rv.name for rv in model.free_RVs]
    return ps.Fit(by_chain(dict(zip(names, drawn, strict=True))), model=model, **options)


def numpyro_fit(sites, **options):
    numpyro, jax = pytest.importorskip("numpyro"), pytest.importorskip("jax")

    def model():
        sites(numpyro, numpyro.distributions)

    draw = numpyro.infer.Predictive(model, num_samples=int(np.prod(SHAPE)), parallel=True)
    return ps.Fit(by_chain(draw(jax.random.key(0))), model=model, **options)


@pytest.mark.slow
def test_pymc_families():
    def build(pm):
        pm.Normal("normal", [0, 0, 1], tau=4)
        pm.StudentT("t", nu=3, mu=1, sigma=0.1)
        pm.Laplace("laplace", 1, 2)
        pm.Logistic("logistic", 1, 2)
        pm.Gumbel("gumbel", 1, 2)
        pm.SkewNormal("skew", mu=1, sigma=2, alpha=3)
        pm.HalfNormal("half", 2, shape=(2, 2))
        pm.HalfCauchy("cauchy", 2)
        pm.Gamma("gamma", 2, 3)
        pm.Exponential("exponential", scale=4)
        pm.InverseGamma("inverse", 3, 2)
        pm.Weibull("weibull", 2, 3)
        pm.Wald("wald", mu=1, lam=2)
        pm.Pareto("pareto", alpha=3, m=2)
        pm.VonMises("angle", 1, 2)
        pm.Truncated("cut", pm.Gamma.dist(2, 1), lower=1, upper=3)
        pm.NormalMixture("mixed", [0.25, 0.75], [0, 1], 2)
        pm.Mixture("unlike", [0.5, 0.5], [pm.Normal.dist(), pm.Laplace.dist(0, 2)], shape=2)
        pm.Dirichlet("shares", [2, 3, 4])
        pm.ZeroSumNormal("zero", 0.5, shape=(2, 3))
        pm.MvNormal("pair", [0, 1], [[2, 1], [1, 2]])
        pm.MvNormal("apart", [0, 0], 4 * np.eye(2))
        pm.LKJCorr("corr", n=3, eta=2)
        pm.Wald("shifted", mu=1, lam=2, alpha=0.05)
        pm.Poisson("count", 3)

    fit = pymc_fit(build)
    expected = {
        "normal[0], normal[1]": "normal(0, 0.5)",
        "normal[2]": "normal(1, 0.5)",
        "t": "student_t(3, 1, 0.1)",
        "laplace": "laplace(1, 2)",
        "logistic": "logistic(1, 2)",
        "gumbel": "gumbel(1, 2)",
        "skew": "skew_normal(1, 2, 3)",
        "half": "half_normal(2)",
        "cauchy": "half_cauchy(2)",
        "gamma": "gamma(2, 3)",
        "exponential": "exponential(0.25)",
        "inverse": "inv_gamma(3, 2)",
        "weibull": "weibull(2, 3)",
        "wald": "inv_gaussian(1, 2)",
        "pareto": "pareto(2, 3)",
        "angle": "von_mises(1, 2)",
        "cut": "gamma(2, 1, lower=1, upper=3)",
        "mixed": "0.25*normal(0, 2) + 0.75*normal(1, 2)",
        "unlike": "0.5*normal(0, 1) + 0.5*laplace(0, 2)",
        "shares": "dirichlet(2, 3, 4)",
        "zero": "zero_sum_normal(0.5)",
        "pair": "multi_normal([0, 1], [[2, 1], [1, 2]])",
        "apart": "normal(0, 2)",
        "corr": "lkj(2)",
    }
    assert read(fit) == {name: str(ps.prior(text)) for name, text in expected.items()}
    assert fit.declared.unknown.keys() == {"shifted", "count"}
    assert str(fit.under(None).priors["count"]) == "the model's Poisson"


def test_pymc_arguments_that_depend_on_other_parameters():
    def build(pm):
        sigma, mu = pm.Gamma("sigma", 20, 20), pm.Normal("mu", 0, 2, shape=2)
        tau = pm.HalfStudentT("tau", nu=9, sigma=sigma * 0.07)
        pm.Normal("b", mu, tau * pm.Gamma("lam", 9, 9, shape=2))
        pm.Normal("precise", mu[1], tau=sigma)
        pm.Normal("indexed", mu[GROUP], pm.math.tanh(sigma))
        pm.Normal("crossed", mu[:, None], shape=(2, 2))
        pm.Normal("named", pm.Deterministic("line", X[:, :2] @ mu), [1, 1, 1, 2, 2, 2])

    fit = pymc_fit(build, 2000)
    found = read(fit)
    assert found["tau"] == "half_student_t(9, 0.07 * sigma)"
    assert found["b"] == "normal(mu, tau * lam)"
    assert found["precise"] == "normal(mu[1], sigma ^ -0.5)"
    assert found["indexed"] == "normal(mu[...], f(sigma))"
    assert found["crossed"] == "normal(mu[...], 1)"
    assert found["named[3], named[4], named[5]"] == "normal(line, 2)"
    assert ps.power_scale(fit).scaled == ("sigma", "mu", "lam")
    # Without data, the draws under a new prior are that prior's.
    result = ps.compare(fit, alternative={"named[4]": "scaled(0.5)", "indexed[0]": "scaled(0.8)"})
    exact = np.hypot(1, 2 * np.linalg.norm(X[4, :2]))
    assert result.posteriors[1].loc["named[4]", "sd"] == approx(exact, rel=0.06)
    assert abs(result.log_evidence_ratio) < 4 * result.log_evidence_error < 0.1


def test_pymc_offsets_are_told_from_slopes():
    def build(pm):
        pt = pytest.importorskip("pytensor.tensor")
        tau, lam = pm.Gamma("tau", 9, 9), pm.Gamma("lam", 9, 9, shape=3)
        log_sd = pm.Normal("log_sd", 0, 0.2)

        def standard(name):
            return pm.Normal(name, shape=3)

        slab = pt.sqrt(4 / (4 + tau**2 * lam**2))
        kernel = pt.exp(-(np.subtract.outer(*[np.arange(3.0)] * 2) ** 2) / tau) + 0.1 * np.eye(3)
        twice = standard("also_bare")
        effects = [
            standard("horseshoe") * tau * lam * slab,
            standard("by_a_log")[GROUP[:3]] * pt.exp(log_sd),
            standard("by_a_precision") / pt.sqrt(tau),
            pt.linalg.cholesky(kernel) @ standard("process"),
            standard("walk").cumsum() * tau,
            pm.ZeroSumNormal("zero_sum", shape=3) * tau,
            pm.Normal("wide", 0, 5, shape=3) * tau,
            standard("slopes"),
            standard("by_a_slope") * log_sd,
            (standard("amplitudes") * (1 - pt.exp(-lam * np.abs(X)))).sum(axis=0),
            twice + twice * tau,
        ]
        pm.Normal("y", X @ sum(effects), 5 * tau)

    offsets = {"horseshoe", "by_a_log", "by_a_precision", "process", "walk", "zero_sum"}
    assert set(pymc_fit(build).declared.levels) == {*offsets, "y"}


def covariance_fit(sd_law, sds, size=3, eta=2, **options):
    pm = pytest.importorskip("pymc")
    with pm.Model() as model:
        pm.LKJCholeskyCov("chol", n=size, eta=eta, sd_dist=sd_law(pm), **options)
        pm.Normal("y", pm.Normal("mu"), 1, observed=0.5)
    factors = correlations(eta, size, 4000) * sds.rvs((4000, size, 1), random_state=2)
    packed = factors[:, *np.tril_indices(size)].reshape(4, 1000, -1)
    mu = np.random.default_rng(0).normal(0.25, 0.5**0.5, (4, 1000))
    return ps.Fit({"chol": packed, "mu": mu}, model=model)


@pytest.mark.parametrize("compute_corr", [True, False])
def test_pymc_lkj_cholesky_cov_has_a_prior_for_each_part(compute_corr):
    fit = covariance_fit(
        lambda pm: pm.Exponential.dist(1), stats.expon(), compute_corr=compute_corr
    )
    assert read(fit)["chol_corr"] == "lkj(eta=2)"
    assert read(fit)["chol_stds"] == "exponential(rate=1)"
    result = ps.compare(fit, alternative={"chol_corr": "lkj(3)", "chol_stds[1]": "scaled(0.5)"})
    after = result.posteriors[1]
    assert after.loc["chol_corr[2,0]", "sd"] == approx((2 * 3 + 2) ** -0.5, abs=0.02)
    assert after.loc[["chol_stds[0]", "chol_stds[1]"], "mean"].tolist() == approx(
        [1, 0.5], abs=0.07
    )
    with pytest.raises(ps.InputError, match="chol_corr"):
        ps.compare(fit, alternative={"chol": "normal(0, 1)"})


@pytest.mark.slow
def test_pymc_lkj_cholesky_cov_in_new_runs():
    fit = covariance_fit(lambda pm: pm.Normal.dist(0, 0.5), stats.halfnorm(0, 0.5), size=2, eta=20)
    result = ps.compare(fit, alternative={"chol_corr": "lkj(1)", "chol_stds": "normal(0, 5)"})
    assert result.method == "NUTS"
    after = result.posteriors[1]
    assert after.loc["chol_corr[1,0]", "sd"] == approx(3**-0.5, abs=0.04)
    assert after.loc["chol_stds[1]", "mean"] == approx(5 * (2 / np.pi) ** 0.5, abs=0.35)
    assert after.loc["chol[0]", "mean"] == approx(after.loc["chol_stds[0]", "mean"])


def test_pymc_lkj_cholesky_cov_stays_whole_if_its_names_are_taken():
    def build(pm):
        packed = pm.LKJCholeskyCov(
            "chol", n=2, eta=2, sd_dist=pm.Gamma.dist(9, 9, shape=2), compute_corr=False
        )
        pm.Deterministic("chol_stds", packed[:2])

    assert pymc_fit(build).declared.unknown.keys() == {"chol"}


def test_a_stated_prior_that_contradicts_a_pymc_model_is_refused():
    def build(pm):
        pm.Normal("b", 0, 100)

    assert read(pymc_fit(build, priors={"b": "normal(0, 100)"})) == {"b": "normal(mean=0, sd=100)"}
    with pytest.raises(ps.InputError, match="contradicts the model"):
        pymc_fit(build, priors={"b": "normal(0, 200)"})


def test_a_pymc_graph_with_inner_functions_is_right_at_many_points():
    """Threads that shared such a function would mix up their points."""
    pm, y = pytest.importorskip("pymc"), np.zeros(500)
    with pm.Model() as model:
        w = pm.Dirichlet("w", [2, 2])
        pm.NormalMixture("y", w, [0, 0.1], 1, observed=y)
    # Not converged, so that they need not be the posterior's.
    w = np.sort(np.random.default_rng(0).dirichlet([2, 2], 4000)[:, 0])
    w = np.column_stack([w, 1 - w])
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        found = ps.Fit(by_chain({"w": w}), model=model).log_likelihood
    finally:
        sys.setswitchinterval(interval)
    assert found == approx(y.size * np.log(w @ stats.norm.pdf([0, 0.1])), abs=1e-4)


def test_a_pymc_dims_model_is_refused_with_the_way_on():
    pm, dims = pytest.importorskip("pymc"), pytest.importorskip("pymc.dims")
    with pm.Model(coords={"g": range(3)}) as model:
        dims.Normal("z", dims="g")
    with pytest.raises(ps.InputError, match="compute_log_prior"):
        ps.Fit({"z": np.random.default_rng(0).normal(size=(*SHAPE, 3))}, model=model)


@pytest.mark.slow
def test_bambi_priors_and_offsets():
    bambi, rng = pytest.importorskip("bambi"), np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(3, 1, 60), "g": list("abcdef") * 10})
    data["y"] = data["x"] + np.tile(rng.normal(size=6), 10) + rng.normal(size=60)
    spread = bambi.Prior("Normal", mu=0, sigma=bambi.Prior("Exponential", lam=2))
    priors = {"x": bambi.Prior("Normal", mu=0, sigma=3), "1|g": spread}
    model = bambi.Model("y ~ x + (1|g)", data, priors=priors)
    fit = ps.Fit(model.fit(500, 500, chains=2, cores=1, random_seed=1), model=model)
    found = read(fit)
    assert (found["x"], found["1|g_sigma"]) == ("normal(mean=0, sd=3)", "exponential(rate=2)")
    assert found["Intercept_centred"].startswith(f"normal(mean={data['y'].mean():.12g}"[:18])
    assert not fit.declared.unknown
    assert list(fit.declared.levels) == ["1|g_offset"]


def correlations(eta, size=3, count=2000):
    """Cholesky factors. A Wishart matrix's correlations are LKJ."""
    wishart = stats.wishart(2 * eta + size - 1, np.eye(size)).rvs(count, random_state=1)
    factors = np.linalg.cholesky(wishart)
    return factors / np.linalg.norm(factors, axis=2, keepdims=True)


@pytest.mark.slow
def test_numpyro_families_in_every_shape():
    numpyro, jnp = pytest.importorskip("numpyro"), pytest.importorskip("jax.numpy")
    d, sample, rng = numpyro.distributions, numpyro.sample, np.random.default_rng(0)

    def model():
        sample("event", d.Normal(0, jnp.array([0.1, 0.1, 3], "float32")).to_event(1))
        sample("expanded", d.Gamma(2, 3).expand([2, 2]).to_event(1))
        sample("shaped", d.StudentT(9, 1, 2), sample_shape=(2,))
        with numpyro.plate("rows", 2, dim=-2), numpyro.plate("columns", 2):
            sample("plated", d.Laplace(np.array([[0.0], [1.0]]), 2))
        sample("inverse", d.InverseGamma(3, 2))
        sample("weibull", d.Weibull(3, 2))
        sample("beta", d.Beta(2, 3))
        sample("log", d.LogUniform(1, 10))
        sample("pareto", d.Pareto(2, 3))
        sample("cut", d.TruncatedNormal(1, 2, low=0.5))
        sample("folded", d.FoldedDistribution(d.StudentT(9, 0, 2)))
        sample("moved", d.TransformedDistribution(d.Normal(), d.transforms.AffineTransform(1, 2)))
        weights = d.Categorical(np.array([0.25, 0.75]))
        sample("mixed", d.MixtureSameFamily(weights, d.Normal(np.array([0.0, 1]), 2)))
        sample("unlike", d.MixtureGeneral(weights, [d.Normal(), d.Logistic(0, 2)]))
        sample("angle", d.VonMises(1, 2))
        sample("shares", d.Dirichlet(2 * np.ones((2, 3))).to_event(1))
        sample("zero", d.ZeroSumNormal(2.0, (4,)))
        sample("pair", d.MultivariateNormal(np.array([0.0, 1]), np.eye(2) + 1))
        sample("factor", d.LKJCholesky(3, 2.0))
        sample("matrix", d.LKJ(3, 4.0))
        sample("off_centre", d.FoldedDistribution(d.Normal(1, 1)))
        sample("walk", d.GaussianRandomWalk(1.0, 3))
        flat = sample("flat", d.ImproperUniform(d.constraints.positive, (), ()))
        sample("y", d.Exponential(flat), obs=1.0)

    n, second = 2000, rng.random(2000) < 0.75
    draws = {
        "event": rng.normal(0, [0.1, 0.1, 3], (n, 3)),
        "expanded": rng.gamma(2, 1 / 3, (n, 2, 2)),
        "shaped": 1 + 2 * rng.standard_t(9, (n, 2)),
        "plated": rng.laplace([[0], [1]], 2, (n, 2, 2)),
        "inverse": 2 / rng.gamma(3, size=n),
        "weibull": 3 * rng.weibull(2, n),
        "beta": rng.beta(2, 3, n),
        "log": 10 ** rng.random(n),
        "pareto": 2 + 2 * rng.pareto(3, n),
        "cut": stats.truncnorm(-0.25, np.inf, 1, 2).rvs(n, random_state=rng),
        "folded": abs(2 * rng.standard_t(9, n)),
        "moved": rng.normal(1, 2, n),
        "mixed": rng.normal(second, 2),
        "unlike": np.where(second, rng.logistic(0, 2, n), rng.normal(size=n)),
        "angle": rng.vonmises(1, 2, n),
        "shares": rng.dirichlet([2, 2, 2], (n, 2)),
        "zero": rng.normal(0, 2, (n, 4)) @ (np.eye(4) - 1 / 4),
        "pair": rng.multivariate_normal([0, 1], np.eye(2) + 1, n),
        "factor": correlations(2),
        "matrix": correlations(4) @ correlations(4).mT,
        "off_centre": abs(rng.normal(1, 1, n)),
        "walk": rng.normal(size=(n, 3)).cumsum(axis=1),
        "flat": rng.gamma(2, size=n),
    }
    fit = ps.Fit(by_chain({k: v.astype("float32") for k, v in draws.items()}), model=model)
    expected = {
        "event[0], event[1]": "normal(0, 0.1)",
        "event[2]": "normal(0, 3)",
        "expanded": "gamma(2, 3)",
        "shaped": "student_t(9, 1, 2)",
        "plated[0,0], plated[0,1]": "laplace(0, 2)",
        "plated[1,0], plated[1,1]": "laplace(1, 2)",
        "inverse": "inv_gamma(3, 2)",
        "weibull": "weibull(2, 3)",
        "beta": "beta(2, 3)",
        "log": "log_uniform(1, 10)",
        "pareto": "pareto(2, 3)",
        "cut": "normal(1, 2, lower=0.5)",
        "folded": "half_student_t(9, 2)",
        "moved": "normal(1, 2)",
        "mixed": "0.25*normal(0, 2) + 0.75*normal(1, 2)",
        "unlike": "0.25*normal(0, 1) + 0.75*logistic(0, 2)",
        "angle": "von_mises(1, 2)",
        "shares": "dirichlet(2)",
        "zero": "zero_sum_normal(2)",
        "pair": "multi_normal([0, 1], [[2, 1], [1, 2]])",
        "factor": "lkj(2)",
        "matrix": "lkj(4)",
        "flat": "flat(lower=0)",
    }
    assert read(fit) == {name: str(ps.prior(text)) for name, text in expected.items()}
    assert fit.declared.unknown.keys() == {"off_centre", "walk"}


def test_one_element_of_a_numpyro_event():
    numpyro, y = pytest.importorskip("numpyro"), np.array([2.0, -1])

    def model():
        b = numpyro.sample("b", numpyro.distributions.Normal().expand([2]).to_event(1))
        numpyro.sample("y", numpyro.distributions.Normal(b, 1), obs=y)

    fit = ps.Fit({"b": np.random.default_rng(0).normal(y / 2, 0.5**0.5, (*SHAPE, 2))}, model=model)
    result = ps.compare(fit, alternative={"b[0]": "normal(0, 0.8)"})
    exact = ps.compare(ps.Estimate(2, 1), "normal(0, 1)", "normal(0, 0.8)").distance
    assert abs(result.distance["b[0]"] - exact) < 3 * result.error["b[0]"] < 0.06
    assert result.distance["b[1]"] < 0.05


@pytest.mark.slow
def test_numpyro_hierarchies_and_reparametrisations():
    def sites(numpyro, d):
        from numpyro.contrib.control_flow import scan
        from numpyro.infer import reparam

        jnp, sample = pytest.importorskip("jax.numpy"), numpyro.sample
        sigma, mu = sample("sigma", d.Gamma(20, 20)), sample("mu", d.Normal(0, 2).expand([2]))
        tau = sample("tau", d.HalfNormal(0.07 * sigma))
        sample("b", d.Normal(mu, jnp.sqrt(sigma) * sample("lam", d.Gamma(9, 9).expand([2]))))
        sample("indexed", d.Normal(mu[GROUP], jnp.tanh(sigma)))
        with (
            numpyro.handlers.reparam(config={"theta": reparam.LocScaleReparam(0)}),
            numpyro.plate("g", 3),
        ):
            theta = sample("theta", d.Normal(mu[0], tau))
        z, slopes = (sample(name, d.Normal().expand([3]).to_event(1)) for name in ("z", "slopes"))

        def turn(state, _):
            shock = sample("shock", d.Normal())
            return (0.5 * state + sigma * shock,) * 2

        path = scan(turn, jnp.zeros(()), None, length=3)[1]
        effects = theta + sample("L", d.LKJCholesky(3, 5.0)) @ z + slopes + path
        sample("y", d.Normal(X @ effects, 5 * sigma))

    fit = numpyro_fit(sites)
    found = read(fit)
    assert found["tau"] == "half_normal(0.07 * sigma)"
    assert found["b"] == "normal(mu, sqrt(sigma) * lam)"
    assert found["indexed"] == "normal(mu[...], f(sigma))"
    assert set(fit.declared.levels) == {
        "theta_decentered",
        "z",
        "shock",
        "tau",
        "b",
        "indexed",
        "y",
    }
    assert set(ps.power_scale(fit).scaled) == {"sigma", "mu", "lam", "slopes", "L"}


def test_a_numpyro_angle_under_circular_reparam():
    numpyro, rng = pytest.importorskip("numpyro"), np.random.default_rng(0)
    from numpyro.infer.reparam import CircularReparam

    @numpyro.handlers.reparam(config={"angle": CircularReparam()})
    def model():
        angle = numpyro.sample("angle", numpyro.distributions.VonMises(0.0, 2.0))
        numpyro.sample("y", numpyro.distributions.VonMises(angle, 3.0), obs=1.0)

    def posterior(kappa):
        pull = kappa + 3 * np.exp(1j)
        return stats.vonmises(abs(pull), np.angle(pull))

    angle = posterior(2).rvs(SHAPE, random_state=rng)
    turns = 2 * np.pi * np.arange(4)[:, None]
    fit = ps.Fit({"angle": angle, "angle_unwrapped": angle + turns}, model=model)
    assert read(fit) == {"angle": "von_mises(mean=0, kappa=2)"}
    result = ps.compare(fit, alternative={"angle": "von_mises(0, 4)"})
    assert result.reliable.all()
    assert result.posteriors[1].loc["angle", "mean"] == approx(posterior(4).mean(), abs=0.03)


def test_a_numpyro_fit_leaves_what_jax_has_compiled():
    numpyro, jax = pytest.importorskip("numpyro"), pytest.importorskip("jax")
    index, y, traced = np.array([0, 1, 1, 0]), np.array([1.0, 2, 0, 1]), []

    def model():
        b = numpyro.sample("b", numpyro.distributions.Normal().expand([2]))
        numpyro.sample("y", numpyro.distributions.Normal(b[index], 1), obs=y)

    def density(b):
        traced.append(b.dtype)
        return numpyro.infer.util.log_density(model, (), {}, {"b": b})[0]

    users, point = jax.jit(density), jax.numpy.ones(2)
    before = users(point)
    fit = ps.Fit({"b": np.random.default_rng(0).normal(2 / 3, 3**-0.5, (*SHAPE, 2))}, model=model)
    exact = stats.multivariate_normal(cov=np.eye(4) + np.equal.outer(index, index)).logpdf(y)
    assert ps.marginal_likelihood(fit).log_value == approx(exact, abs=0.01)
    assert users(point) == before
    assert traced == [np.float32]
    assert jax.jit(lambda b: 2 * density(b))(point) == approx(2 * before)


def test_pymc_slopes_in_units_of_the_noise_are_no_offsets():
    pm, rng = pytest.importorskip("pymc"), np.random.default_rng(0)
    with pm.Model() as model:
        b, s = pm.Normal("b", 0, 1, shape=3), pm.HalfNormal("s", 2)
        pm.Normal("y", (rng.normal(size=(5, 3)) @ b) * s, s, observed=np.zeros(5))
    # The chains are set apart, since draws that have not converged are not held against the model.
    apart = np.arange(2)[:, None]
    draws = {"b": rng.normal(size=(2, 50, 3)), "s": rng.random((2, 50)) + 0.5 + apart}
    fit = ps.Fit(draws, {"s": "normal(0, 2)"}, model=model)
    assert fit.quantities.describe(fit.top_level) == "b, s"
