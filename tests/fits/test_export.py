"""Exported draws carry the likelihood and data of the very draws that they hold."""

import pickle

import numpy as np
import pytest
import xarray as xr
from pytest import approx
from scipy import stats

import priorscope as ps
from priorscope.fits.export import exported
from priorscope.fits.files import trees
from priorscope.fits.routes.change import Change
from priorscope.numerics.arrays import quiet
from tests.support.fits import X, Y, regression_tree

PRIORS = {"a": "normal(0, 5)", "b": "normal(0, 1)"}
NEAR, FAR = {"b": "normal(0, 0.4)"}, {"b": "normal(3, 0.1)"}


@quiet
def export(fit, priors, seed=0):
    return exported(fit, Change(fit, priors).outcome, seed)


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


def test_loo_is_that_of_the_new_prior():
    arviz = pytest.importorskip("arviz_stats")
    covariance = X @ np.diag([25, 0.3**2]) @ X.T + np.eye(len(Y))
    precision = np.linalg.inv(covariance)
    exact = stats.norm.logpdf(precision @ Y / precision.diagonal(), 0, precision.diagonal() ** -0.5)
    found = arviz.loo(export(ps.Fit(full_tree()), {"b": "normal(0, 0.3)"}))
    assert found.elpd == approx(exact.sum(), abs=0.15)
