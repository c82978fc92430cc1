"""Past a stated limit, and when the machine fails us. Each case is a real process."""

import gzip
import os
import signal
import subprocess
import sys
import time
import zipfile

import h5netcdf
import numpy as np
import openpyxl
import pytest

resource = pytest.importorskip("resource")
pytestmark = pytest.mark.slow

COMMAND = [sys.executable, "-m", "priorscope"]
DATA = ["binomial", "--successes", "7", "--n", "20"]
COMPARE = ["compare", *DATA, "--prior", "flat", "--alternative"]
ROWS = ["compare", "poisson", "--column", "x", "--prior", "flat", "--alternative", "gamma(2, 1)"]
SWEEP = ["sweep", *DATA, "--prior", "beta(a, b)", "--over", "a=1:9", "--over", "b=1:9", "--points"]


def run(*arguments, most_file_bytes=resource.RLIM_INFINITY, stdout=subprocess.PIPE):
    """With at most 1 GB of data and 15 s of processor time, most of it for starting Python."""

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (10**9, 10**9))
        resource.setrlimit(resource.RLIMIT_CPU, (15, 15))
        resource.setrlimit(resource.RLIMIT_FSIZE, (most_file_bytes, most_file_bytes))

    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
        preexec_fn=cap,
        env=os.environ | {"OMP_NUM_THREADS": "1"},
        stdout=stdout,
        stderr=subprocess.PIPE,
        text=True,
    )


def assert_refused(done, words="limit", status=2):
    assert (done.returncode, done.stderr.count("\n")) == (status, 1), done.stderr
    assert words in done.stderr


def mixture(count):
    return " + ".join(f"1/{count}*beta({i + 2}, 30)" for i in range(count))


def nested(depth):
    return f"P({'(' * (depth - 1)}theta{')' * (depth - 1)} > 0.5) > 0.9"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([*COMPARE, "beta(1, 1" + " + 0" * 5000 + ")"], "limit is 20,000"),
        ([*COMPARE, "beta(" * 3000 + ")" * 3000], "50 deep"),
        ([*COMPARE, "flat", "--decision", nested(51)], "50 deep"),
        ([*COMPARE, mixture(201)], "limit is 200"),
        ([*SWEEP, 10**12], "limit of 20,000"),
        ([*SWEEP, 20_000], "limit of 20,000"),
    ],
    ids=["length", "nested prior", "nested decision", "components", "points", "grid"],
)
def test_text_past_a_limit(arguments, words):
    assert_refused(run(*arguments), words)


def test_text_at_the_limits():
    assert run(*COMPARE, mixture(200), "--decision", nested(50)).returncode == 0


def add_huge_entry(path, name):
    """Its index claims 3 GB. Nothing should read far enough to learn otherwise."""
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, b" " * 1000)
        archive.getinfo(name).file_size = 3 * 10**9


def test_workbooks(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "far.xlsx"
    book.active["XFD1048575"], book.active["XFD1048576"] = "x", 4
    book.save(path)
    assert "total=4" in run(*ROWS, "--data", path).stdout
    book.active["A1"] = "a title"
    book.save(path)
    assert_refused(run(*ROWS, "--data", path))
    add_huge_entry(path, "xl/worksheets/sheet2.xml")
    assert_refused(run(*ROWS, "--data", path), "unpacks")


@pytest.mark.parametrize(
    ("shape", "words"), [((4, 1000, 10**9), "200 times"), ((1, 20, 3 * 10**6), "quantities")]
)
def test_a_small_netcdf_file_that_claims_a_huge_fit(shape, words, tmp_path):
    with h5netcdf.File(path := tmp_path / "fit.nc", "w") as file:
        group = file.create_group("posterior")
        group.dimensions = dict(zip(("chain", "draw", "i"), shape, strict=True))
        group.create_variable("b", ("chain", "draw", "i"), float, chunks=(1, 10, 1000))
        group.create_variable("i", ("i",), np.int64, chunks=(1000,))
    assert_refused(run("power-scale", "fit", "--data", path), words)


def test_a_zipped_store_that_unpacks_too_far(tmp_path):
    pytest.importorskip("zarr")
    add_huge_entry(path := tmp_path / "fit.zip", "zarr.json")
    assert_refused(run("power-scale", "fit", "--data", path), "unpacks")


@pytest.mark.parametrize("top", [b"x\n", b"# stan_version_major = 2\n# num_samples = 9\nx\n"])
def test_gzip_that_unpacks_too_far(top, tmp_path):
    """10 GB, in members that each declare 1 MB."""
    path = tmp_path / "a.csv.gz"
    path.write_bytes(gzip.compress(top) + gzip.compress(b"1\n" * 500_000) * 10_000)
    assert_refused(run("power-scale", "fit", "--data", path), "limit for gzip")
    assert_refused(run(*ROWS, "--data", path), "limit for gzip")


def test_a_full_disk_leaves_the_old_report(tmp_path):
    (report := tmp_path / "report.md").write_text("old")
    done = run("audit", *DATA, "--prior", "beta(2, 2)", "--output", report, most_file_bytes=2000)
    assert_refused(done, "Can't write")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("report.md", "old")]


def test_an_unwritable_path(tmp_path):
    assert_refused(run(*COMPARE, "flat", "--plot", tmp_path / "absent" / "a.svg"), "Can't write")
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs Linux")
def test_standard_output_on_a_full_disk():
    with open("/dev/full", "w") as full:
        assert_refused(run(*COMPARE, "flat", stdout=full), "No space", status=1)


def test_a_closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    assert_refused(run(*COMPARE, "flat", stdout=writer), "Broken pipe", status=1)
    os.close(writer)


@pytest.mark.parametrize("moment", ["numpy", "priorscope.cli.run"])
def test_ctrl_c_while_starting_and_while_working(moment, tmp_path):
    rows = "".join(f"{i},{i}\n" for i in range(50_000))
    (data := tmp_path / "rows.csv").write_text(f"x,g\n{rows}")
    arguments = [
        *ROWS[:-1],
        "lognormal(0, 1)",
        "--data",
        data,
        "--by",
        "g",
        "--plot",
        tmp_path / "a.png",
    ]
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        next(line for line in process.stderr if line.endswith(f" {moment}\n"))
        time.sleep(0 if moment == "numpy" else 1)
        process.send_signal(signal.SIGINT)
        said = [line for line in process.stderr if not line.startswith("import time")]
    assert (process.returncode, said) == (130, ["priorscope: interrupted\n"])
    assert list(tmp_path.iterdir()) == [data]
