"""Real PyMC, NumPyro and Stan models. Each test is skipped without its extra."""

import importlib.util
import runpy
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from pytest import approx
from scipy import stats

import priorscope as ps
from tests.support.files import ROOT, shared
from tests.support.stan import sample, stan_model

Y, S = np.array([28.0, 8, -3, 7, -1, 1, 18, 12]), np.array([15.0, 10, 16, 11, 9, 11, 10, 18])
COUNTS = np.array([3, 9, 1])


def schools_evidence(mu_sd=5):
    tau = np.tan(np.pi / 2 * (np.arange(2000) + 0.5) / 2000) * 5
    return np.log(
        np.mean(
            [stats.multivariate_normal(0 * Y, mu_sd**2 + np.diag(S**2 + t**2)).pdf(Y) for t in tau]
        )
    )


def near(result, exact):
    assert abs(result.log_value - exact) < 3 * result.error < 0.1


def pymc_schools(centred=False, y=Y):
    pm = pytest.importorskip("pymc")
    with pm.Model() as model:
        mu, tau = pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5)
        theta = (
            pm.Normal("theta", mu, tau, shape=8)
            if centred
            else pm.Deterministic("theta", mu + tau * pm.Normal("z", shape=8))
        )
        pm.Normal("y", theta, S, observed=y)
    return model


@pytest.mark.slow
def test_pymc_eight_schools_in_both_forms():
    path = shared("fits/eight_schools_pymc_bare.nc")
    fits = [ps.Fit(path, model=pymc_schools(centred)) for centred in (False, True)]
    scalings = [ps.power_scale(fit) for fit in fits]
    assert scalings[0].scaled == scalings[1].scaled == ("mu", "tau")
    assert scalings[0].prior.tolist() == approx(scalings[1].prior.tolist())
    near(ps.marginal_likelihood(fits[0]), schools_evidence())
    moved, funnel = (ps.compare(fit, alternative={"mu": "normal(15, 1)"}) for fit in fits)
    assert moved.reliable.all()
    # By quadrature over tau. In the centred form, a run that misses the neck gives 5.5.
    assert moved.posteriors[1].loc["tau", "mean"] == approx(4.151, abs=0.3)
    assert funnel.posteriors[1].loc["tau", "mean"] == approx(4.151, abs=0.3)
    far = ps.compare(fits[0], alternative={"mu": "normal(30, 1)"})
    assert far.reliable.all()
    assert far.posteriors[1].loc["mu", "mean"] == approx(29.6, abs=0.3)
    with pytest.raises(ps.InputError, match="don't belong together"):
        ps.Fit(path, model=pymc_schools(y=Y + 15))


def exact_draws():
    rng = np.random.default_rng(0)
    x = stats.truncnorm(-9.5, 0.5, 0.95, 0.1).rvs((4, 1000), random_state=rng)
    pair = np.sort(rng.normal(size=(4, 1000, 2)))
    return {
        "x": x,
        "shares": rng.dirichlet(1 + COUNTS, (4, 1000)).round(6),
        "twice": 2 * x,
        "pair": pair,
    }


def check_widening(fit):
    exact = ps.compare(ps.Estimate(0.95, 0.1), "uniform(0, 1)", "uniform(0, 2)")
    result = ps.compare(fit, alternative={"x": "uniform(0, 2)"})
    assert abs(result.distance["x"] - exact.distance) < 3 * result.error["x"]
    assert result.distance["twice"] == approx(2 * result.distance["x"], rel=1e-4)
    assert abs(result.log_evidence_ratio - exact.log_evidence_ratio) < 3 * result.log_evidence_error
    near(ps.marginal_likelihood(fit), np.log(stats.norm.cdf(0.5) / 105))


@pytest.mark.slow
def test_pymc_potentials_simplexes_ordering_and_a_wider_support():
    pm = pytest.importorskip("pymc")
    with pm.Model() as model:
        x = pm.Uniform("x", 0, 1, initval=0.9)
        pm.Potential("data", pm.logp(pm.Normal.dist(x, 0.1), 0.95))
        pm.Deterministic("twice", 2 * x)
        pm.Multinomial("counts", 13, pm.Dirichlet("shares", np.ones(3)), observed=COUNTS)
        pm.Normal("pair", shape=2, transform=pm.distributions.transforms.ordered)
    check_widening(ps.Fit(exact_draws(), model=model))
    with pm.Model() as improper:
        pm.Normal("y", pm.Flat("x"), 1, observed=0.0)
    with pytest.raises(ps.InputError, match="improper"):
        ps.marginal_likelihood(
            ps.Fit({"x": np.random.default_rng(0).normal(size=(4, 500))}, model=improper)
        )


@pytest.mark.slow
def test_pymc_stack_loss():
    pm, path = pytest.importorskip("pymc"), shared("fits/stackloss_very_tight.nc")
    tree = xr.open_datatree(path, engine="h5netcdf")
    with pm.Model() as model:
        slopes = pm.math.stack(
            [pm.Normal(f"b_{name}", 0, sd) for name, sd in (("air", 5), ("temp", 0.1), ("acid", 5))]
        )
        mean = (
            pm.Normal("intercept", 15, 20) + pm.Data("X", tree["constant_data/X"].values) @ slopes
        )
        pm.Normal("y", mean, pm.HalfNormal("sigma", 10), observed=tree["observed_data/y"].values)
    result = ps.compare(ps.Fit(path, model=model), alternative={"b_temp": "normal(0, 5)"})
    assert abs(result.distance["b_temp"] - 1.2328) < 3 * result.error["b_temp"] < 0.1


def test_numpyro_in_float32_and_with_factors():
    numpyro = pytest.importorskip("numpyro")
    dist = numpyro.distributions

    def schools(y):
        mu, tau = numpyro.sample("mu", dist.Normal(0, 5)), numpyro.sample("tau", dist.HalfCauchy(5))
        with numpyro.plate("school", 8):
            theta = numpyro.deterministic("theta", mu + tau * numpyro.sample("z", dist.Normal()))
            numpyro.sample("y", dist.Normal(theta, S), obs=y)

    def mixed():
        x = numpyro.sample("x", dist.Uniform(0, 1))
        numpyro.factor("data", dist.Normal(x, 0.1).log_prob(0.95))
        numpyro.deterministic("twice", 2 * x)
        numpyro.sample(
            "counts",
            dist.Multinomial(13, numpyro.sample("shares", dist.Dirichlet(np.ones(3)))),
            obs=COUNTS,
        )

    check_widening(ps.Fit(exact_draws(), model=mixed))
    fit = ps.Fit(shared("fits/eight_schools_numpyro.nc"), model=partial(schools, Y))
    near(ps.marginal_likelihood(fit), schools_evidence())
    assert ps.power_scale(fit).scaled == ("mu", "tau")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.slow
def test_bambi_with_its_centred_intercept_and_dropped_offsets():
    bambi, rng = pytest.importorskip("bambi"), np.random.default_rng(0)
    data = pd.DataFrame(
        {"x": rng.normal(3, 1, 60), "g": list("abcdef") * 10, "h": list("uvw") * 20}
    )
    data["y"] = data["x"] + np.tile(rng.normal(size=6), 10) + rng.normal(size=60)

    def fitted(width):
        priors = {"x": bambi.Prior("Normal", mu=0, sigma=width)}
        model = bambi.Model("y ~ x + h + (0 + h | k) + (1 | g)", data, priors=priors)
        return model.fit(chains=4, cores=1, random_seed=1, target_accept=0.95), model

    data["k"] = np.repeat(list("pqrs"), 15)
    draws, model = fitted(0.1)
    result = ps.compare(ps.Fit(draws, model=model), alternative={"x": "normal(0, 0.12)"})
    assert result.reliable.all(), result.notes
    refit = fitted(0.12)[0].posterior
    for name, tolerance in (("x", 0.015), ("Intercept", 0.15)):
        assert result.posteriors[1].loc[name, "mean"] == approx(
            float(refit[name].mean()), abs=tolerance
        )


def test_fits_of_different_data_have_no_bayes_factor():
    pm, fits = pytest.importorskip("pymc"), []
    for y in (np.zeros(4), np.zeros(3)):
        with pm.Model() as model:
            pm.Normal("y", pm.Normal("x"), observed=y)
        draws = np.random.default_rng(0).normal(0, (1 + y.size) ** -0.5, (4, 500))
        fits.append(ps.Fit({"x": draws}, model=model))
    with pytest.raises(ps.InputError, match="different data"):
        ps.bayes_factor(fits[0], null=fits[1])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("sampler", ["pymc", "numpyro"])
def test_the_worked_example(sampler):
    pytest.importorskip(sampler)
    found = runpy.run_path(str(ROOT / f"examples/attach_{sampler}.py"))
    near(ps.marginal_likelihood(found["fit"]), schools_evidence(1))
    wider = found["wider"]
    assert wider.reliable.all()
    exact = schools_evidence(10) - schools_evidence(1)
    assert abs(wider.log_evidence_ratio - exact) < 3 * wider.log_evidence_error


@pytest.mark.slow
def test_stan(tmp_path, monkeypatch):
    text = (ROOT / "examples/coin.stan").read_text()
    model = stan_model(text, {"n": 12, "successes": 3, "counts": COUNTS.tolist()})
    theta = np.random.default_rng(0).beta(203, 209, (4, 1000))
    draws = {
        "theta": theta,
        "shares": exact_draws()["shares"],
        "odds": theta / (1 - theta),
        "percent": 100 * theta,
    }
    assert "normalised=True" in ps.marginal_likelihood(ps.Fit(draws, model=model)).notes[0]
    fit = ps.Fit(draws, {"theta": "beta(200, 200)"}, model=model, normalised=True)
    near(ps.marginal_likelihood(fit), stats.betabinom.logpmf(3, 12, 200, 200) - np.log(105))
    result = ps.compare(fit, alternative={"theta": "normal(0.5, 1)"})
    exact = ps.compare(ps.Binomial(3, 12), "beta(200, 200)", "normal(0.5, 1)")
    assert abs(result.distance["percent"] - 100 * exact.distance) < 3 * result.error["percent"]
    assert abs(result.log_evidence_ratio - exact.log_evidence_ratio) < 3 * result.log_evidence_error

    assert ps.audit(fit).findings[0].subject == "the prior on theta"

    output = sample(ROOT / "examples/coin.stan", ROOT / "examples/coin.json", tmp_path)
    monkeypatch.setattr(sys, "argv", ["attach_stan.py", str(output)])
    wider = runpy.run_path(str(ROOT / "examples/attach_stan.py"))["wider"]
    exact = ps.compare(ps.Binomial(3, 12), "beta(200, 200)", "beta(1, 1)")
    assert abs(wider.distance["theta"] - exact.distance) < 3 * wider.error["theta"]


@pytest.mark.skipif(bool(importlib.util.find_spec("numpyro")), reason="the extra is installed")
def test_a_missing_extra_gives_the_install_command():
    with pytest.raises(ps.InputError, match=r"pip install .priorscope\[numpyro\]"):
        ps.Fit(exact_draws(), model=lambda: None)
