"""Dask-backed draws on a real local cluster."""

import os

import numpy as np
import pandas as pd
import pytest

import priorscope as ps

distributed = pytest.importorskip("dask.distributed")
array = pytest.importorskip("dask.array")


def results(b):
    mu = np.random.default_rng(0).normal(size=(4, 500))
    fit = ps.Fit({"mu": mu, "b": b}, {"mu": "normal(0, 2)"})
    return ps.compare(fit, alternative={"mu": "normal(0.3, 1)"}), ps.power_scale(fit)


@pytest.mark.parametrize("a_worker_dies", [False, True])
def test_a_cluster_gives_the_same_results(a_worker_dies, tmp_path):
    b, died = np.random.default_rng(1).normal(size=(4, 500, 120)), tmp_path / "died"
    parent = os.getpid()

    def read(block):
        assert os.getpid() != parent
        if a_worker_dies and not died.exists():
            died.touch()
            os._exit(1)
        return block

    lazy = array.from_array(b, chunks=(4, 500, 30)).map_blocks(read, meta=b[:0, :0, :0])
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with distributed.LocalCluster(host="127.0.0.1", **options) as cluster, cluster.get_client():
        found = results(lazy)
    assert died.exists() == a_worker_dies
    for on_cluster, in_memory in zip(found, results(b), strict=True):
        pd.testing.assert_frame_equal(on_cluster.to_frame(), in_memory.to_frame())
