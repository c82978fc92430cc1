"""New runs of NUTS on attached models, against exact posteriors."""

import pickle
from functools import cache

import numpy as np
import pytest
from pytest import approx
from scipy import special, stats

import priorscope as ps
from priorscope.fits.pool import pool, sampling
from priorscope.notes import Note
from tests.support.hard_cases import KINDS
from tests.support.stan import stan_model

pytestmark = pytest.mark.filterwarnings("ignore")
DATA, FITTED, WIDE = ps.Estimate(3, 1), "normal(0, 0.3)", {"a": "normal(0, 5)"}
DRAWS = {"a": np.random.default_rng(0).normal(0.27 / 1.09, 0.3 / 1.09**0.5, (4, 1000))}


@cache
def attached(sampler):
    if sampler == "function":
        return ps.Fit(DRAWS, {"a": FITTED}, log_likelihood=log_likelihood)
    if sampler == "stan":
        text = "parameters { real a; } model { a ~ normal(0, 0.3); 3 ~ normal(a, 1); }"
        return ps.Fit(DRAWS, {"a": FITTED}, model=stan_model(text))
    if sampler == "pymc":
        pm = pytest.importorskip("pymc")
        with pm.Model() as model:
            pm.Normal("y", pm.Normal("a", 0, 0.3), 1, observed=3.0)
        return ps.Fit(DRAWS, model=model)
    numpyro = pytest.importorskip("numpyro")

    def sites():
        normal = numpyro.distributions.Normal
        numpyro.sample("y", normal(numpyro.sample("a", normal(0, 0.3)), 1), obs=3.0)

    return ps.Fit(DRAWS, model=sites)


def log_likelihood(d):
    return -((d["a"] - 3) ** 2) / 2


@pytest.fixture
def runs(monkeypatch):
    """The plan of each run that is made."""
    plans = []

    def counted(joint, start, plan, *rest):
        plans.append(plan)
        return sampling.new_run(joint, start, plan, *rest)

    monkeypatch.setattr(pool, "new_run", counted)
    return plans


SAMPLERS = ["function", pytest.param("stan", marks=pytest.mark.slow), "pymc", "numpyro"]


@pytest.mark.parametrize("sampler", SAMPLERS)
@pytest.mark.parametrize(
    "new", ["normal(0, 5)", "0.99*normal(0, 0.003) + 0.01*normal(0, 2)", "uniform(2, 2.5)"]
)
def test_compare(sampler, new, runs):
    result, exact = (
        ps.compare(attached(sampler), alternative={"a": new}),
        ps.compare(DATA, FITTED, new),
    )
    by_particles = sampler == "function" or "+" in new
    assert result.method == ("sequential Monte Carlo" if by_particles else "NUTS")
    assert abs(result.distance["a"] - exact.distance) < 4 * result.error["a"] < 0.25
    assert abs(result.log_evidence_ratio - exact.log_evidence_ratio) < 4 * result.log_evidence_error
    assert len(runs) == 1


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_a_few_runs_serve_a_whole_sweep(sampler, runs):
    arguments = {"s": (0.1, 4)}, "P(a > 1) > 0.9"
    found = ps.sweep(attached(sampler), {"a": "normal(0, s)"}, *arguments, points=50)
    exact = ps.sweep(DATA, "normal(0, s)", {"s": (0.1, 4)}, "P(theta > 1) > 0.9", FITTED, points=50)
    assert not found.withheld
    assert found.tipping_points == approx(exact.tipping_points, abs=4 * found.tipping_errors[0])
    assert found.curve["distance"].tolist() == approx(exact.curve["distance"].tolist(), abs=0.1)
    assert len(runs) <= 2


@pytest.mark.slow
def test_a_long_sweep_puts_its_runs_in_the_gaps(runs):
    """Ten slopes travel 13 sds."""
    pm = pytest.importorskip("pymc")
    y, widths = np.linspace(-5, 5, 10), np.geomspace(0.5, 20, 50)
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("b", 0, 1, shape=10), 1, observed=y)
    draws = {"b": np.random.default_rng(0).normal(y / 2, 0.5**0.5, (4, 1000, 10))}
    found = ps.sweep(
        ps.Fit(draws, model=model), {"b": "normal(0, w)"}, {"w": widths}, quantity="b[9]"
    )
    exact = [
        ps.compare(ps.Estimate(5, 1), "normal(0, 1)", f"normal(0, {w})").distance for w in widths
    ]
    assert found.curve["distance"].tolist() == approx(exact, abs=0.12)
    assert len(runs) <= 5


@pytest.mark.parametrize("sampler", ["function", "pymc"])
def test_worst_case(sampler):
    options = {"factor": 30, "scale": 0.3}
    assert np.isnan(ps.worst_case(ps.Fit(DRAWS, {"a": FITTED}), "a", **options).mean_range).all()
    found = ps.worst_case(attached(sampler), "a", **options)
    exact = ps.worst_case(DATA, FITTED, **options)
    assert found.mean_range == approx(exact.mean_range, abs=0.03)


@pytest.mark.parametrize("sampler", ["function", "pymc"])
def test_a_result_follows_from_its_seed_and_not_from_earlier_calls(sampler):
    def distance(seed):
        return ps.compare(attached(sampler), alternative=WIDE, seed=seed).distance["a"]

    first, other = distance(1), distance(2)
    assert first == distance(1) != other


def test_weights_that_suffice_make_no_run(runs):
    result = ps.compare(attached("function"), alternative={"a": "normal(0, 0.28)"})
    assert (result.method, runs) == ("importance sampling", [])


def test_runs_caps_the_work(runs):
    result = ps.compare(attached("function"), alternative=WIDE, runs=0)
    assert (result.reliable["a"], runs) == (False, [])
    assert "Raise runs=" in result.notes[0]


def test_a_run_is_retried_once_and_then_withheld_with_its_cause(runs, monkeypatch):
    monkeypatch.setattr(sampling, "_unsound", lambda *_: Note("run_not_converged", r_hat=1.3))
    result = ps.compare(attached("function"), alternative=WIDE)
    assert [plan.is_careful for plan in runs] == [False, True]
    assert not result.reliable["a"]
    assert "R-hat 1.30" in result.notes[0]


def test_a_result_from_a_new_run_pickles():
    result = ps.compare(attached("function"), alternative=WIDE)
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()


def test_without_nutpie_weights_still_answer(monkeypatch):
    monkeypatch.setattr(sampling, "find_spec", lambda name: None)
    assert "pip install nutpie" in ps.compare(attached("pymc"), alternative=WIDE).notes[0]
    assert ps.compare(attached("pymc"), alternative={"a": "normal(0, 0.28)"}).reliable["a"]


def test_a_fit_that_diverged_is_sampled_afresh():
    draws = {"a": DRAWS["a"], "divergent__": 1.0 * (DRAWS["a"] > 0.7)}
    new = "normal(0, 0.25)"
    assert not ps.compare(ps.Fit(draws, {"a": FITTED}), alternative={"a": new}).reliable["a"]
    fit = ps.Fit(draws, {"a": FITTED}, log_likelihood=log_likelihood)
    result = ps.compare(fit, alternative={"a": new})
    assert result.method == "sequential Monte Carlo"
    assert (
        abs(result.distance["a"] - ps.compare(DATA, FITTED, new).distance) < 3 * result.error["a"]
    )


@pytest.mark.slow
def test_pymc_with_a_discrete_parameter():
    """k picks one of three offsets, and 3 ~ normal(a + k, 1)."""
    pm, rng, k = pytest.importorskip("pymc"), np.random.default_rng(0), np.arange(3)

    def exact(scale, size):
        chances = special.softmax(stats.norm.logpdf(3, k, np.hypot(scale, 1)))
        picks, kept = rng.choice(k, size, p=chances), scale**2 / (scale**2 + 1)
        return {"k": picks, "a": rng.normal(kept * (3 - picks), kept**0.5)}

    with pm.Model() as model:
        mean = pm.Normal("a", 0, 0.3) + pm.Categorical("k", np.ones(3) / 3)
        pm.Normal("y", mean, 1, observed=3.0)
    result = ps.compare(ps.Fit(exact(0.3, (4, 1000)), model=model), alternative=WIDE)
    before, after = exact(0.3, 200_000), exact(5, 200_000)
    for name in ("a", "k"):
        truth = stats.wasserstein_distance(before[name], after[name])
        assert abs(result.distance[name] - truth) < 4 * result.error[name] < 0.4


def exact_sweep(prior, values):
    return [ps.compare(DATA, FITTED, prior.format(*np.ravel(v))).distance for v in values]


def test_a_sweep_does_not_vouch_for_a_far_component():
    """The likelihood has Cauchy tails, so a component matters however far off it is."""
    data, prior = (
        ps.Likelihood(lambda a: -np.log1p(a**2), (-np.inf, np.inf)),
        "0.1*normal(0, 1) + 0.9*normal({}, 0.3)",
    )
    levels = np.random.default_rng(0).random((4, 1000))
    draws = {"a": data.posterior(data.resolve("normal(0, 1)")).ppf(levels)}
    fit = ps.Fit(draws, {"a": "normal(0, 1)"}, log_likelihood=lambda d: -np.log1p(d["a"] ** 2))
    curve = ps.sweep(fit, {"a": prior.format("m")}, {"m": (0, 20)}, points=11).curve
    exact = [ps.compare(data, "normal(0, 1)", prior.format(m)).distance for m in curve["m"]]
    assert (abs(curve["distance"] - exact) < 4 * curve["distance_error"]).all()


@pytest.mark.slow
@pytest.mark.parametrize("over", [{"m": (-2, 2), "s": (0.25, 5)}, {"s": (0.25, 5), "m": (-2, 2)}])
def test_a_sweep_over_two_names_plans_its_runs_for_both(over):
    curve = ps.sweep(attached("function"), {"a": "normal(m, s)"}, over, points=7).curve
    exact = exact_sweep("normal({}, {})", curve[["m", "s"]].to_numpy())
    assert curve["distance"].tolist() == approx(exact, abs=0.12)


def test_one_run_covers_a_sweep_of_a_bound(runs):
    data = ps.Estimate(3, 1)
    levels = np.random.default_rng(0).random((4, 1000))
    draws = {"a": data.posterior(data.resolve("uniform(0, 1)")).ppf(levels)}
    fit = ps.Fit(draws, {"a": "uniform(0, 1)"}, log_likelihood=log_likelihood)
    curve = ps.sweep(fit, {"a": "uniform(0, h)"}, {"h": (0.5, 6)}, points=21).curve
    exact = [ps.compare(data, "uniform(0, 1)", f"uniform(0, {h})").distance for h in curve["h"]]
    assert curve["distance"].tolist() == approx(exact, abs=0.08)
    assert len(runs) <= 3


def ridge():
    """Only the sum of two slopes is observed."""
    covariance = np.linalg.inv(np.eye(2) + 4)
    b = np.random.default_rng(0).multivariate_normal(covariance @ [4, 4], covariance, (4, 1000))
    return ps.Fit(
        {"b": b}, {"b": "normal(0, 1)"}, log_likelihood=lambda d: -2 * (d["b"].sum(axis=1) - 1) ** 2
    )


def test_particles_spread_along_a_ridge():
    result = ps.compare(ridge(), alternative={"b": "normal(0, 1000)"})
    exact = (2 / np.pi) ** 0.5 * (1000 / 2**0.5 - (5 / 9) ** 0.5)
    assert (abs(result.distance - exact) < 4 * result.error).all()


@pytest.mark.slow
def test_an_improper_posterior_is_withheld():
    assert not ps.compare(ridge(), alternative={"b": "flat"}).reliable.any()
    fit = KINDS["Flat-tailed likelihood"][0].fit(np.random.default_rng(0), "function")
    assert "improper" in ps.compare(fit, alternative={"x": "flat"}).notes[0]


@pytest.mark.slow
def test_pymc_with_a_spike_among_many_parameters():
    pm, new = pytest.importorskip("pymc"), "0.99*normal(0, 0.01) + 0.01*normal(0, 2)"
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("a", 0, 0.3), 1, observed=3.0)
        pm.Normal("others", shape=15)
    draws = {**DRAWS, "others": np.random.default_rng(1).normal(size=(4, 1000, 15))}
    result = ps.compare(ps.Fit(draws, model=model), alternative={"a": new})
    assert result.method == "NUTS"
    assert (
        abs(result.distance["a"] - ps.compare(DATA, FITTED, new).distance) < 3 * result.error["a"]
    )


def test_a_constant_that_the_file_rounded_does_not_move():
    pm = pytest.importorskip("pymc")
    with pm.Model() as model:
        pm.Normal("y", a := pm.Normal("a", 0, 0.3), 1, observed=3.0)
        pm.Deterministic("third", 0 * a + 1 / 3)
    fit = ps.Fit(DRAWS | {"third": np.full((4, 1000), 0.333333)}, model=model)
    assert ps.compare(fit, alternative=WIDE).verdict["third"] == "negligible"
