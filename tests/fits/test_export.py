"""Exported draws carry the likelihood and data of the very draws that they hold."""

import pickle

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from pytest import approx
from scipy import stats

import priorscope as ps
from priorscope.fits.files import trees
from tests.support.fits import X, Y, regression_tree

PRIORS = {"a": "normal(0, 5)", "b": "normal(0, 1)"}
NEAR, FAR = {"b": "normal(0, 0.4)"}, {"b": "normal(3, 0.1)"}


def export(fit, priors, seed=0):
    found = ps.compare(fit, alternative=priors)
    return found.weighted_draws() if seed is None else found.resample(seed)


def means(values):
    return (
        np.asarray(values["a"])[..., None] * X[:, 0] + np.asarray(values["b"])[..., None] * X[:, 1]
    )


def pointwise(values):
    return stats.norm.logpdf(Y, means(values))


def full_tree():
    tree = regression_tree(1)
    tree["observed_data"] = xr.Dataset({"y": ("row", Y)})
    tree["constant_data"] = xr.Dataset({"x": (("row", "column"), X)})
    tree["posterior_predictive"] = xr.Dataset(
        {"y": (("chain", "draw", "row"), means(tree.posterior))}
    )
    return tree


def assert_whole(tree):
    assert tree.log_likelihood["y"].dims == ("chain", "draw", "row")
    assert np.allclose(tree.log_likelihood["y"], pointwise(tree.posterior))
    assert np.array_equal(tree.observed_data["y"], Y)
    assert np.array_equal(tree.constant_data["x"], X)


@pytest.mark.parametrize("seed", [None, 1])
@pytest.mark.parametrize("source", ["memory", "file", "large file", "dask"])
def test_stored_groups_follow_their_draws(source, seed, tmp_path, monkeypatch):
    given = full_tree()
    if "file" in source:
        given.to_netcdf(given := tmp_path / "fit.nc", engine="h5netcdf")
    if source == "large file":
        monkeypatch.setattr(trees, "_LAZY_FROM_BYTES", 0)
    if source == "dask":
        pytest.importorskip("dask")
        given = given.chunk({"draw": 500})
    tree = export(pickle.loads(pickle.dumps(ps.Fit(given))), NEAR, seed)
    if source in ("large file", "dask"):
        assert not tree.log_likelihood["y"].variable._in_memory
    assert_whole(tree)
    assert np.allclose(tree.posterior_predictive["y"], means(tree.posterior))
    tree.to_netcdf(tmp_path / "out.nc", engine="h5netcdf")
    assert_whole(export(ps.Fit(tmp_path / "out.nc", {"a": "normal(0, 5)"}), {"a": "scaled(0.5)"}))


def test_draws_that_were_weighted_lose_their_predictions():
    tree = export(ps.Fit(full_tree(), weights=np.linspace(1, 2, 4000)), NEAR)
    assert_whole(tree)
    assert "posterior_predictive" not in tree


def test_a_replaced_file_lends_nothing(tmp_path):
    full_tree().to_netcdf(path := tmp_path / "fit.nc", engine="h5netcdf")
    fit, other = ps.Fit(path), full_tree()
    other["posterior"] = regression_tree(2).posterior
    other.to_netcdf(path, engine="h5netcdf")
    assert set(export(fit, NEAR).children) == {"posterior", "log_likelihood"}


def test_new_points_get_their_own_likelihood():
    tree = export(ps.Fit(full_tree(), PRIORS, log_likelihood=pointwise), FAR)
    assert tree.posterior["b"].mean() > 2
    assert_whole(tree)
    assert "posterior_predictive" not in tree


def test_a_total_is_not_passed_off_as_one_observation():
    fit = ps.Fit(full_tree(), PRIORS, log_likelihood=lambda values: pointwise(values).sum(axis=1))
    assert "log_likelihood" not in export(fit, FAR)
    assert_whole(export(fit, NEAR))


def assert_loo(tree, mean, sd):
    """Against the exact value under b ~ normal(mean, sd)."""
    arviz = pytest.importorskip("arviz_stats")
    precision = np.linalg.inv(X @ np.diag([25, sd**2]) @ X.T + np.eye(len(Y)))
    residuals = precision @ (Y - mean * X[:, 1]) / precision.diagonal()
    exact = stats.norm.logpdf(residuals, 0, precision.diagonal() ** -0.5)
    assert arviz.loo(tree).elpd == approx(exact.sum(), abs=0.3)


def test_loo_is_that_of_the_new_prior():
    assert_loo(export(ps.Fit(full_tree()), {"b": "normal(0, 0.3)"}), 0, 0.3)


def test_refits_bring_their_own_likelihood():
    fit, refit = ps.Fit(full_tree()), ps.Fit(regression_tree(0.1))
    for tree, sd in (
        (export(fit, refit), 0.1),
        (export(ps.Fit.pool(fit, refit), {"b": "normal(0, 0.15)"}), 0.15),
    ):
        assert_whole(tree)
        assert_loo(tree, 0, sd)
    for seed in (0, None):  # as one chain, the runs must not look unconverged
        again = ps.Fit(
            export(ps.Fit.pool(fit, refit), {"b": "normal(0, 0.15)"}, seed), {"a": "normal(0, 5)"}
        )
        assert ps.compare(again, alternative={"a": "normal(0, 3)"}).reliable.all()
    bare = regression_tree(0.1).drop_nodes("log_likelihood")
    assert "log_likelihood" not in export(fit, ps.Fit(bare))


def from_new_runs(model):
    """The fit has neither a log likelihood nor data."""
    found = ps.compare(ps.Fit(regression_tree(1).posterior, model=model), alternative=FAR)
    tree = found.resample()
    assert tree.posterior["b"].mean() > 2
    assert np.allclose(tree.log_likelihood["y"], pointwise(tree.posterior), atol=1e-5)
    assert np.allclose(tree.observed_data["y"], Y)
    assert_loo(tree, 3, 0.1)
    return tree


def assert_predicts(tree):
    arviz = pytest.importorskip("arviz_stats")
    noise = tree.posterior_predictive["y"].values - means(tree.posterior)
    assert (noise.mean(), noise.std()) == approx((0, 1), abs=0.03)
    assert arviz.loo_pit(tree)["y"].shape == Y.shape


@pytest.mark.slow
def test_new_runs_of_a_pymc_model():
    pm = pytest.importorskip("pymc")
    with pm.Model(coords={"row": range(len(Y))}) as model:
        a, b, x = pm.Normal("a", 0, 5), pm.Normal("b", 0, 1), pm.Data("x", X)
        pm.Normal("y", a * x[:, 0] + b * x[:, 1], 1, observed=Y, dims="row")
    tree = from_new_runs(model)
    assert_whole(tree)
    pm.sample_posterior_predictive(tree, model, extend_inferencedata=True, random_seed=0)
    assert_predicts(tree)


@pytest.mark.slow
def test_new_runs_of_a_bambi_model():
    bambi = pytest.importorskip("bambi")
    priors = {"a": bambi.Prior("Normal", mu=0, sigma=5), "b": bambi.Prior("Normal", mu=0, sigma=1)}
    data = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": Y})
    model = bambi.Model("y ~ 0 + a + b", data, priors=priors | {"sigma": 1})
    model.build()
    tree = from_new_runs(model)
    model.predict(tree, kind="response", random_seed=0)
    assert_predicts(tree)


@pytest.mark.slow
def test_new_runs_of_a_numpyro_model():
    numpyro = pytest.importorskip("numpyro")
    normal = numpyro.distributions.Normal

    def model():
        a, b = numpyro.sample("a", normal(0, 5)), numpyro.sample("b", normal(0, 1))
        numpyro.sample("y", normal(a * X[:, 0] + b * X[:, 1], 1), obs=Y)

    from_new_runs(model)
