"""Tables in files: separators, packing, and the files that are not tables."""

import bz2
import gzip
import io
import lzma
import os
import pickle
import threading
import zipfile

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from pytest import approx

import priorscope as ps
from priorscope.tables import content, grid, limits
from tests.support.tables import read

VALUES = np.random.default_rng(0).normal(size=(300, 2))
DRAWS = pd.DataFrame(VALUES, columns=["m[1,1]", "m[1,2]"])
EXPECTED = {name: [column.tolist()] for name, column in DRAWS.items()}
PRIORS = "--prior flat --alternative 'beta(2, 2)'"
COUNTS = f"compare binomial --successes x --n n {PRIORS} --data"


def as_r_writes(separator):
    rows = (f'"{i}"{separator}{a}{separator}{b}\n' for i, (a, b) in enumerate(VALUES, 1))
    return f'"m[1,1]"{separator}"m[1,2]"\n' + "".join(rows)


def saved(save):
    save(buffer := io.BytesIO())
    return buffer.getvalue()


TEXTS = {
    "tabs": DRAWS.to_csv(sep="\t", index=False),
    "spaces": DRAWS.to_csv(sep=" ", index=False),
    "aligned": DRAWS.to_string(float_format=repr).replace("np.float64(", "").replace(")", ""),
    "spaces and decimal commas": DRAWS.to_csv(sep=" ", decimal=",", index=False),
    "semicolons and decimal commas": DRAWS.to_csv(sep=";", decimal=",", index=False),
    "write.table": as_r_writes(" "),
    "write.table with tabs": as_r_writes("\t"),
    "write.table without quotes": as_r_writes(" ").replace('"', ""),
    "savetxt": saved(lambda file: np.savetxt(file, VALUES, header="m[1,1] m[1,2]")).decode(),
    "comments": f"# made by me, today\n{DRAWS.to_csv(index=False)}# 2 s\n#\n",
    "carriage returns": DRAWS.to_csv(lineterminator="\r"),
}


@pytest.mark.parametrize("text", TEXTS.values(), ids=list(TEXTS))
def test_draws_as_text_by_either_reader(text, tmp_path, monkeypatch):
    (path := tmp_path / "draws").write_bytes(text.encode())
    assert read(path) == EXPECTED
    path.write_bytes(gzip.compress(text.encode("utf-16")))
    monkeypatch.setattr(grid, "_at_once", lambda *_: None)
    assert read(path) == EXPECTED


@pytest.mark.parametrize("row", [0, 250])
def test_odd_cells_among_draws(tmp_path, row):
    def with_cell(cell):
        rows = [f"{a},{cell if i == row else b}\n" for i, (a, b) in enumerate(VALUES)]
        (path := tmp_path / "a.csv").write_text("# a comment\na,b\n" + "".join(rows))
        return path

    for cell, value in {"NA": np.nan, "": np.nan, "-Inf": -np.inf, "3": 3}.items():
        np.testing.assert_equal(read(with_cell(cell))["b"][0][row], value)
    with pytest.raises(ps.InputError, match=f"Line {row + 3} .* 'b': 'oops' is not a number"):
        ps.Fit(with_cell("oops"))


@pytest.mark.parametrize("name", ["σ", "τ²", "é", "a−b"])
def test_one_letter_among_numbers_keeps_its_encoding(tmp_path, name):
    table = DRAWS.set_axis([name, "b"], axis=1)
    table.to_csv(tmp_path / "a.csv", index=False)
    assert read(tmp_path / "a.csv") == read(table)


def test_a_last_row_that_was_cut(tmp_path):
    (path := tmp_path / "a.csv").write_text(DRAWS.to_csv(index=False) + "0.31")
    with pytest.raises(ps.InputError, match="line 302, is short"):
        ps.Fit(path)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_read_once(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    threading.Thread(target=path.write_text, args=[TEXTS["tabs"]], daemon=True).start()
    assert read(path) == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        'place x n\nOslo 4 40\n"New York" 2 15\n',
        'Table 2. Deaths\n\n  place \t x   n \n  Oslo\t4  40 \r\n  "New York"  2 \t15\n\n',
        '"place" "x" "n"\n"a" "Oslo" 4 40\n"b" "New York" 2 15\n',
        "x by n by place\nplace,x,n\nOslo,4,40\nNew York,2,15\n",
    ],
)
def test_spaces_in_data(cli, tmp_path, text):
    (tmp_path / "a.txt").write_bytes(text.encode())
    (tmp_path / "a.gz").write_bytes(gzip.compress(text.encode()))
    for name in ("a.txt", "a.gz"):
        rows = cli.rows(f"{COUNTS} {name} --by place")
        assert [(r["label"], r["successes"], r["n"]) for r in rows] == [
            ("Oslo", 4, 40),
            ("New York", 2, 15),
        ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x year n\n4 1990 40\n2 15\n", "Line 3 of a.txt has 2 cells"),
        ("place x n\nOslo 4 40\nSite 2 2 15\n", "Line 3 of a.txt has 4 cells"),
        ("place x n\nSite 1 4 40\nSite 2 2 15\n", "double quotes"),
        ("home town x n\nOslo 4 40\n", "Line 2 of a.txt has 3 cells"),
        ("place xx n\nOslo 4 40\n", "Did you mean 'xx'"),
    ],
)
def test_spaces_never_misplace_a_cell(cli, tmp_path, text, message):
    (tmp_path / "a.txt").write_text(text)
    assert message in cli.error(f"{COUNTS} a.txt")


def test_one_column_may_have_spaces_in_its_name_and_its_numbers(cli, tmp_path):
    (tmp_path / "a.txt").write_text("all deaths\n1 200\n3\n")
    line = "compare poisson --data a.txt --column 'all deaths' --prior flat --alternative jeffreys"
    assert cli.rows(line)[0]["total"] == 1203


def test_data_in_parquet(cli, tmp_path):
    pytest.importorskip("pyarrow")
    pd.DataFrame({"x": [4, None, 2], "n": [40, 9, 15]}).to_parquet("a.parquet")
    assert [row["n"] for row in cli.rows(f"{COUNTS} a.parquet")] == [40, 15]
    (tmp_path / "cut.parquet").write_bytes((tmp_path / "a.parquet").read_bytes()[:-9])
    assert "as Parquet" in cli.error(f"{COUNTS} cut.parquet")


def test_parquet_that_unpacks_too_far(tmp_path, monkeypatch):
    pytest.importorskip("pyarrow")
    pd.DataFrame({"a": np.zeros(10_000)}).to_parquet(tmp_path / "a.parquet")
    monkeypatch.setattr(limits, "MOST_BYTES", 70_000)
    with pytest.raises(ps.InputError, match="unpacks to 80,000"):
        ps.Fit(tmp_path / "a.parquet")


def test_gzip_on_either_side_of_its_limit(tmp_path, monkeypatch):
    text, path = TEXTS["tabs"].encode(), tmp_path / "a.gz"
    monkeypatch.setattr(content, "GZIP_UNCHECKED_BYTES", 100)
    # In two members, so that the size at the end understates.
    path.write_bytes(gzip.compress(text[:-9]) + gzip.compress(text[-9:]))
    monkeypatch.setattr(limits, "MOST_BYTES", len(text))
    assert read(path) == EXPECTED
    monkeypatch.setattr(limits, "MOST_BYTES", len(text) - 1)
    with pytest.raises(ps.InputError, match="limit for gzip"):
        ps.Fit(path)
    path.write_bytes(gzip.compress(text)[:-99])
    with pytest.raises(ps.InputError, match="truncated"):
        ps.Fit(path)


def emcee_backend(file):
    with h5py.File(file, "w") as store:
        store["mcmc/chain"] = VALUES


def zipped(file):
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("draws.csv", TEXTS["tabs"])


STAN = b"# stan_version_major = 2\n"
SUMMARY = pd.DataFrame(VALUES[:30], columns=["mean", "r_hat"]).to_csv().encode()
OTHERS = {
    "Feather": b"ARROW1\0\0\xff\xff\xff\xff",
    "Arrow IPC stream": b"\xff\xff\xff\xffp\0\0\0\x04\0\0\0",
    "pickle": pickle.dumps(DRAWS),
    "NumPy array": saved(lambda file: np.save(file, VALUES)),
    "NumPy archive": saved(lambda file: np.savez(file, a=VALUES)),
    "HDF5 file that is not a fit.*holds mcmc": saved(emcee_backend),
    "netCDF-3": bytes(xr.Dataset({"a": ("draw", VALUES[:, 0])}).to_netcdf(engine="scipy")),
    "HDF5 file, .* without gzip": gzip.compress(saved(emcee_backend)),
    "R workspace": gzip.compress(b"RDX3\nX\n\0\0\0\x03"),
    "R object": gzip.compress(b"X\n\0\0\0\x03\0\x04"),
    "R code or a dump": b"N <- 6\ny <- c(1, 2)\n",
    "JSON": DRAWS.to_json(orient="records", indent=1).encode(),
    "bzip2": bz2.compress(b"a,b\n"),
    "xz": lzma.compress(b"a,b\n"),
    "zip archive": saved(zipped),
    "Stan or BUGS model": b"// Eight schools\ndata { int J; }\nparameters {\n real mu;\n}\n",
    "NEXUS": b"#NEXUS\nbegin trees;\n",
    "Git LFS": b"version https://git-lfs.github.com/spec/v1\n",
    "summary": SUMMARY,
    "pathfinder method": STAN + b"# method = pathfinder\nlp__,a\n0,1\n",
    "optimize method": b"# Point Estimate Generated by Stan\n" + STAN + b"# iter=2000\n",
    "several chains in turn": (STAN + b"# num_samples = 1\nlp__,a\n0,1\n") * 2,
}


@pytest.mark.parametrize("kind", OTHERS)
@pytest.mark.parametrize("name", ["fit.nc", "fit.csv"])
def test_a_whole_file_of_another_kind_is_named(kind, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_bytes(OTHERS[kind])
    with pytest.raises(ps.InputError, match=kind) as refusal:
        ps.Fit(name)
    assert not {"damaged", "truncated"} & set(str(refusal.value).replace(",", " ").split())


def test_and_so_it_is_as_data(cli, tmp_path):
    (tmp_path / "a.csv").write_bytes(OTHERS["pickle"])
    assert "a.csv is a Python pickle" in cli.error(f"{COUNTS} a.csv")


ARMS = "study,x,n,y,m\nA,4,40,7,38\nB,0,0,1,2\nC,2,15,3,16\nD,1,9,,0\nE,1,8,NA,8\n"
DIFFERENCE = (
    "compare difference --arms binomial --first 'successes=x n=n' --second 'successes=y n=m' "
    "--prior flat --prior flat --alternative flat --alternative 'beta(2, 2)' --data"
)


def test_a_row_with_no_patients_is_left_out_with_a_note(cli, tmp_path):
    (tmp_path / "a.csv").write_text(ARMS)
    found = cli.json(f"{COUNTS} a.csv --by study")
    assert [row["label"] for row in found["rows"]] == list("ACDE")
    assert "1 of 5 rows with a size of 0" in found["notes"][0]
    assert found["notes"][1].endswith("left out: B.")
    (tmp_path / "a.csv").write_text(ARMS.replace("B,0,0", "B,1,0"))
    assert "line 3 of a.csv" in cli.error(f"{COUNTS} a.csv")
    (tmp_path / "a.csv").write_text("x,n\n0,0\n")
    assert "a size of 0" in cli.error(f"{COUNTS} a.csv")


@pytest.mark.parametrize("by", ["", "--by study"])
def test_a_row_that_one_arm_cant_use_is_left_out_of_both(cli, monkeypatch, by):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(ARMS.encode())))
    found = cli.json(f"{DIFFERENCE} - {by}")
    model = ps.Difference(ps.Binomial([4, 2], [40, 15]), ps.Binomial([7, 3], [38, 16]))
    expected = ps.compare(model, ("flat", "flat"), ("flat", "beta(2, 2)")).distance
    assert [row["distance"] for row in found["rows"]] == approx(list(expected))
    assert "1 of 5 rows for missing" in found["notes"][0]
    assert "2 of 5 rows with a size of 0" in found["notes"][1]


def test_no_exposure():
    model = ps.Poisson.from_data([2, 0, 3], exposure=[1, 0, 2])
    assert (model.total, model.n, model.notes[0].code) == (5, 3, "empty_rows_left_out")
    with pytest.raises(ps.InputError, match="exposure must be positive"):
        ps.Poisson.from_data([2, 1, 3], exposure=[1, 0, 2])
