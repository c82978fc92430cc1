"""Dropping the start of each chain."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from pytest import approx

import priorscope as ps
from priorscope.fits.files import trees

FITTED, NEW = {"a": "normal(0, 1)"}, {"a": "normal(0, 0.7)"}
DIMS = ("chain", "draw")
A = np.random.default_rng(0).normal(0.8, 0.3, (2, 500))
A[:, :100] += np.linspace(9, 1, 100)


def found(source, **options):
    return ps.compare(ps.Fit(source, FITTED, **options), alternative=NEW).to_dict()["rows"]


def table(a):
    chain, draw = np.indices(a.shape).reshape(2, -1)
    return pd.DataFrame({"chain": chain, "draw": draw, "a": a.ravel()})


@pytest.mark.parametrize("burn", [100, 100.0, np.int64(100), 0.2])
def test_a_count_or_a_share(burn):
    assert found({"a": A}, burn=burn) == found({"a": A[:, 100:]})


def test_every_group_of_a_file_that_is_read_lazily(tmp_path, monkeypatch):
    groups = {
        "posterior": {"a": (DIMS, A)},
        "log_prior": {"a": (DIMS, -(A**2) / 2)},
        "log_likelihood": {"y": ((*DIMS, "i"), np.dstack([-A, A**2]))},
        "posterior_predictive": {"y": (DIMS, A + 1)},
        "sample_stats": {"diverging": (DIMS, np.tile(np.arange(500) < 101, (2, 1)))},
    }
    tree = xr.DataTree.from_dict({name: xr.Dataset(group) for name, group in groups.items()})
    tree.to_netcdf(tmp_path / "fit.nc", engine="h5netcdf")
    monkeypatch.setattr(trees, "_LAZY_FROM_BYTES", 0)
    fit = ps.Fit(tmp_path / "fit.nc", burn=100)
    assert fit.draws.divergences == 2
    assert fit.log_likelihood == approx((A**2 - A)[:, 100:].ravel())
    saved = ps.compare(fit, alternative=NEW).resample()
    assert saved["posterior_predictive"]["y"].values == approx(saved["posterior"]["a"].values + 1)


def test_weights_are_given_for_all_the_draws():
    shuffled = table(A).sample(frac=1, random_state=0)
    expected = found({"a": A[:, 100:]}, weights=np.exp(A[:, 100:]))
    assert found(shuffled, weights=np.exp(shuffled["a"]), burn=100) == expected
    assert found(shuffled.assign(w=np.exp(shuffled["a"])), weights="w", burn=100) == expected


def test_on_the_command_line(cli):
    table(A).to_csv("a.csv")
    line = "compare fit --data a.csv --fitted 'a ~ normal(0, 1)' --alternative 'a ~ normal(0, 0.7)'"
    assert cli.rows(f"{line} --burn 100")[0]["mean_before"] == approx(A[:, 100:].mean())
    assert "not iterations" in cli.error(f"{line} --burn 50000")


@pytest.mark.parametrize("burn", [-1, 2.5, "10", True, np.nan, np.inf, 481])
def test_bad_values(burn):
    with pytest.raises(ps.InputError, match="^burn "):
        ps.Fit({"a": A}, burn=burn)
