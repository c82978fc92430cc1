import gc
import pickle
import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from pytest import approx

import priorscope as ps
from priorscope.fits.files import storage, trees
from tests.support.chains import normal_chains
from tests.support.files import shared

RNG = np.random.default_rng(0)
MATRIX = normal_chains(RNG, shape=(2, 60, 2, 3)) + np.arange(6).reshape(2, 3)


def means(fit):
    values = fit.quantities.values(np.arange(fit.quantities.count))
    return dict(zip(fit.quantities.names, values.mean(axis=1), strict=True))


def write_stan(path, kept, warmup=0, save="0", thin=1, shift=0.0):
    header = (
        f"# stan_version_major = 2\n# method = sample (Default)\n#   num_samples = {kept * thin}\n"
    )
    header += "# file = /data/Álvaro/y.json\n"  # its second byte is not in Windows-1252
    header += f"#   num_warmup = {warmup * thin - 1}\n#   save_warmup = {save}\n#   thin = {thin}\n"
    rows = ["-1,1,99,99,99,99"] * (warmup if save in ("1", "true") else 0) + [
        "# Adaptation terminated"
    ]
    rows += [f"-1,{int(i == 0)},{i + shift},2,3,4" for i in range(kept)]
    path.write_text(
        header + "lp__,divergent__,m.1.1,m.2.1,m.1.2,m.2.2\n" + "\n".join(rows) + "\n", "utf-8"
    )
    return path


@pytest.mark.parametrize("save", ["0", "1", "false", "true"])
def test_stan_warm_up_thinning_and_column_order(tmp_path, save):
    files = [write_stan(tmp_path / f"{i}.csv", 30, 7, save, thin=3, shift=i) for i in range(2)]
    (tmp_path / "data.csv").write_text("y\n1\n")
    for source in (files, tmp_path, SimpleNamespace(runset=SimpleNamespace(csv_files=files))):
        fit = ps.Fit(source)
        assert means(fit) == {"m[1,1]": 15, "m[1,2]": 3, "m[2,1]": 2, "m[2,2]": 4}
        assert "2 divergent" in str(fit.notes[0])


def test_tables_as_r_writes_them(tmp_path):
    frame = pd.DataFrame({f"r[{g},x]": MATRIX[..., 0, i].ravel() for i, g in enumerate("abc")})
    frame[[".chain", ".iteration"]] = np.argwhere(np.ones((2, 60))) + 1
    frame["lp__"] = frame["lprior"] = 0.0
    shuffled = frame.sample(frac=1, random_state=0)
    shuffled.to_csv(tmp_path / "a.csv")
    shuffled.to_csv(tmp_path / "b.csv", sep=";", decimal=",", index=False)
    for source in (shuffled, tmp_path / "a.csv", tmp_path / "b.csv"):
        fit = ps.Fit(source)
        assert fit.quantities.names == ["r[a,x]", "r[b,x]", "r[c,x]"]
        assert fit.quantities.shaped("r[b, x]") == approx(MATRIX[..., 0, 1].ravel())


def test_trees_in_memory_and_read_lazily_in_slabs(tmp_path, monkeypatch):
    posterior = xr.Dataset({"m": (("chain", "draw", "i", "j"), MATRIX)}, {"i": ["A", "B"]})
    tree = xr.DataTree.from_dict(
        {"posterior": posterior.transpose("j", "draw", "chain", "i").transpose(..., "j")}
    )
    tree.to_netcdf(tmp_path / "fit.nc", engine="h5netcdf")
    monkeypatch.setattr(trees, "_LAZY_FROM_BYTES", 0)
    monkeypatch.setattr(storage, "BLOCK_ENTRIES", 240)
    expected = {f"m[{'AB'[i]},{j}]": MATRIX[..., i, j].mean() for i, j in np.ndindex(2, 3)}
    for source in (
        tree,
        posterior,
        SimpleNamespace(groups=None, posterior=posterior),
        tmp_path / "fit.nc",
    ):
        assert means(ps.Fit(source)) == approx(expected)


def test_every_reference_fit_opens():
    folder = shared("fits")
    for path in [*folder.glob("*.nc"), *folder.glob("stan_csv*")]:
        assert ps.Fit(path).draws.size == 4000
    assert means(ps.Fit(folder / "stan_csv")) == means(ps.Fit(folder / "stan_csv_warmup"))


def test_zarr_zipped_and_not(tmp_path):
    pytest.importorskip("zarr")
    zipped = shared("fits/eight_schools_pymc.zarr.zip")
    shutil.unpack_archive(zipped, tmp_path / "store")
    expected = means(ps.Fit(shared("fits/eight_schools_pymc.nc")))
    assert means(ps.Fit(zipped)) == means(ps.Fit(tmp_path / "store")) == approx(expected)


def test_bad_files(tmp_path):
    def refused(name, content, message):
        (tmp_path / name).write_bytes(content)
        with pytest.raises(ps.InputError, match=message):
            ps.Fit(tmp_path / name)

    xr.Dataset({"x": ("t", np.arange(9000.0))}).to_netcdf(tmp_path / "plain.nc", engine="h5netcdf")
    netcdf, stan = (
        (tmp_path / "plain.nc").read_bytes(),
        write_stan(tmp_path / "s.csv", 30).read_bytes(),
    )
    refused("other.nc", netcdf, "no posterior")
    refused("cut.nc", netcdf[:3000], "truncated")
    refused("empty.nc", b"", "empty")
    refused("image.png", b"\x89PNG\r\n\x1a\n\0\0\0", "not a table")
    refused("cut.csv", stan[:-40], "truncated")
    refused("short.csv", stan[: stan.rindex(b"-1,0")], "promises 30")
    refused("optimum.csv", stan.replace(b"= sample", b"= optimize"), "optimize")
    with pytest.raises(ps.InputError, match=r"unequal lengths \(30, 25\)"):
        ps.Fit([tmp_path / "s.csv", write_stan(tmp_path / "t.csv", 25)])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("nowhere.nc", "No such file"),
        ({"a": [[1.0] * 30, [1.0] * 29]}, "unequal lengths"),
        ({"a": np.ones((2, 30)), "b": np.ones((2, 31))}, "must all be shaped"),
        ({"a": np.ones((4000, 8))}, r"\(chain, draw, ...\)"),
        (pd.DataFrame({"a": np.ones(61), "chain": np.arange(61) % 2}), "unequal lengths"),
        (pd.DataFrame({"a": ["x"] * 30}), "'a' .* holds text"),
        ({}, "no posterior draws"),
        (3, "got int"),
    ],
)
def test_bad_draws(source, message):
    with pytest.raises(ps.InputError, match=message):
        ps.Fit(source)


def test_a_file_stored_draw_by_draw_is_unpacked_once(tmp_path, monkeypatch):
    values = np.random.default_rng(0).normal(size=(2, 60, 5, 8))
    group = xr.Dataset({"m": (("chain", "draw", "i", "j"), values)})
    group.m.encoding = {"zlib": True, "chunksizes": (1, 7, 5, 8)}
    tree = xr.DataTree.from_dict({"posterior": group, "log_likelihood": group})
    tree.to_netcdf(tmp_path / "fit.nc", engine="h5netcdf")
    monkeypatch.setattr(trees, "_LAZY_FROM_BYTES", 0)
    monkeypatch.setattr(storage, "BLOCK_ENTRIES", 600)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    fit = ps.Fit(tmp_path / "fit.nc")
    assert list(means(fit).values()) == approx(values.mean(axis=(0, 1)).ravel())
    assert fit.log_likelihood == approx(values.sum(axis=(2, 3)).ravel())
    assert len(list(tmp_path.glob("priorscope-*"))) == 1
    assert means(pickle.loads(pickle.dumps(fit))) == means(fit)
    del fit
    gc.collect()
    assert not list(tmp_path.glob("priorscope-*"))
