"""Dask-backed draws and batches on a real local cluster."""

import os

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import priorscope as ps

distributed = pytest.importorskip("dask.distributed")
array = pytest.importorskip("dask.array")


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        distributed.LocalCluster(host="127.0.0.1", **options) as cluster,
        cluster.get_client() as client,
    ):
        yield client


def results(b):
    mu = np.random.default_rng(0).normal(size=(4, 500))
    fit = ps.Fit({"mu": mu, "b": b}, {"mu": "normal(0, 2)"})
    return ps.compare(fit, alternative={"mu": "normal(0.3, 1)"}), ps.power_scale(fit)


@pytest.mark.parametrize("a_worker_dies", [False, True])
def test_a_cluster_gives_the_same_results(client, a_worker_dies, tmp_path):
    b, died = np.random.default_rng(1).normal(size=(4, 500, 120)), tmp_path / "died"
    parent = os.getpid()

    def read(block):
        assert os.getpid() != parent
        if a_worker_dies and not died.exists():
            died.touch()
            os._exit(1)
        return block

    lazy = array.from_array(b, chunks=(4, 500, 30)).map_blocks(read, meta=b[:0, :0, :0])
    found = results(lazy)
    assert died.exists() == a_worker_dies
    for on_cluster, in_memory in zip(found, results(b), strict=True):
        pd.testing.assert_frame_equal(on_cluster.to_frame(), in_memory.to_frame())


BATCHES = {
    "conjugate": (20_000, lambda x: ps.compare(ps.Binomial(x, 1000), "flat", "beta(12, 8)")),
    "quadrature": (120, lambda x: ps.compare(ps.Poisson(x, 90), "flat", "lognormal(1, 1)")),
    "t tests": (2000, lambda x: ps.bayes_factor(ps.TTest(x / 200, 30))),
    "conflict": (120, lambda x: ps.conflict(ps.Binomial(x, 1000), "beta(12, 8)")),
    "two arms": (
        3,
        lambda x: ps.compare(
            ps.Difference(ps.Binomial(x, 1000), ps.Binomial(500, 1000)),
            ("flat", "flat"),
            ("beta(5, 5)", "beta(9, 5)"),
            "P(theta > 0) > 0.9",
        ),
    ),
}


@pytest.mark.parametrize("name", BATCHES)
def test_batches_are_analysed_by_the_workers(client, name):
    rows, analyse = BATCHES[name]
    counts = np.random.default_rng(2).integers(1, 1000, rows)
    with distributed.get_task_stream(client) as tasks:
        found = analyse(array.from_array(counts, chunks=rows // 3)).to_frame()
    assert any("apply" in str(task["key"]) for task in tasks.data)
    pd.testing.assert_frame_equal(found, analyse(counts).to_frame(), check_exact=True)


@pytest.mark.parametrize("kind", ["xarray", "series"])
def test_other_lazy_columns_and_errors_from_workers(client, kind):
    counts = pd.Series([3, 0, 5])
    if kind == "series":
        lazy = pytest.importorskip("dask.dataframe").from_pandas(counts, npartitions=2)
    else:
        lazy = xr.DataArray(counts).chunk(2)
    with pytest.raises(ps.InputError, match="In row 1 .* improper") as caught:
        ps.compare(ps.Binomial(lazy, 10), "haldane", "normal(0.5, 1)")
    assert caught.value.row == 1


def test_a_batch_outlives_a_worker(client, tmp_path):
    died, parent = tmp_path / "died", os.getpid()

    def log_density(theta):
        if os.getpid() != parent and not died.exists():
            died.touch()
            os._exit(1)
        return -(theta**4)

    values, prior = np.linspace(-1, 1, 110), ps.prior(log_density=log_density, support=(-9, 9))
    found, expected = (
        ps.compare(ps.Estimate(given, 1), "flat", prior).distance
        for given in (array.from_array(values, chunks=40), values)
    )
    assert died.exists()
    assert found.tolist() == expected.tolist()
