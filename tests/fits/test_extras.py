"""Short real uses of the extras whose other tests are slow or need outside files."""

import shutil

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from pytest import approx

import priorscope as ps
from tests.support.fits import regression_tree
from tests.support.stan import stan_model


@pytest.mark.filterwarnings("ignore:.*Zarr (format|V)")
def test_a_zarr_store_with_text_labels(tmp_path):
    pytest.importorskip("zarr")
    draws = np.random.default_rng(0).normal([0, 5], size=(4, 500, 2))
    posterior = xr.Dataset({"b": (("chain", "draw", "arm"), draws)}, {"arm": ["old", "new"]})
    xr.DataTree.from_dict({"posterior": posterior}).to_zarr(tmp_path / "fit.zarr")
    stored, plain = (
        ps.compare(ps.Fit(source, {"b": "flat"}), alternative={"b": "normal(0, 5)"}).distance
        for source in (tmp_path / "fit.zarr", {"b": draws})
    )
    assert list(stored.index) == ["b[old]", "b[new]"]
    assert stored.to_numpy() == approx(plain.to_numpy())


@pytest.mark.filterwarnings("ignore:.*Zarr (format|V)")
def test_a_zipped_zarr_store_reads_as_its_tree(tmp_path):
    pytest.importorskip("zarr")
    tree = regression_tree(sd=0.5)
    tree.to_zarr(tmp_path / "store")
    zipped = shutil.make_archive(tmp_path / "fit.zarr", "zip", tmp_path / "store")
    stored, plain = (ps.power_scale(ps.Fit(source)) for source in (zipped, tree))
    for name in ("prior", "likelihood"):
        assert getattr(stored, name).to_dict() == approx(getattr(plain, name).to_dict())


def test_a_parquet_file(tmp_path):
    pytest.importorskip("pyarrow")
    a = np.random.default_rng(0).normal(size=400)
    pd.DataFrame({"chain": np.arange(400) // 100, "a": a}).to_parquet(tmp_path / "fit.parquet")
    assert ps.Fit(tmp_path / "fit.parquet").draws.posterior["a"].values == approx(a.reshape(4, -1))


def test_a_bridgestan_model():
    """A normal mean under normal(0, 1), given one observation of 2, has the posterior N(1, ½)."""
    model = stan_model("parameters { real mu; } model { mu ~ normal(0, 1); 2 ~ normal(mu, 1); }")
    draws = {"mu": np.random.default_rng(0).normal(1, 0.5**0.5, (4, 1000))}
    fit = ps.Fit(draws, {"mu": "normal(0, 1)"}, model=model)
    found = ps.compare(fit, alternative={"mu": "normal(10, 1)"})
    assert abs(found.distance["mu"] - 5) < 3 * found.error["mu"] < 0.5
