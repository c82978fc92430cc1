"""What passes to R and back, and the one line for each file that can't be used."""

import os
import shutil

import pytest

import priorscope as ps
from tests.support.r import rscript, rstanarm_fit


def test_without_r(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "No such file" in cli.error("audit fit --data model.rds")
    assert "give only one" in cli.error("audit fit --data model.rds --data other.rds")
    (tmp_path / "model.rds").touch()
    assert "no Rscript on the PATH" in cli.error("audit fit --data model.rds")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("meanfield", "algorithm = 'meanfield'"),
        ("optimizing", "algorithm = 'optimizing'"),
        ("table", "holds an R data.frame"),
        ("workspace", "as a file from saveRDS"),
        ("clashing", "two quantities named 'sigma'"),
    ],
)
def test_refusals(name, message, cli):
    assert message in cli.error(f"audit fit --data {rstanarm_fit(name)}")


@pytest.mark.slow
def test_a_file_that_was_cut_short(cli, tmp_path):
    (tmp_path / "cut.rds").write_bytes(rstanarm_fit("plain").read_bytes()[:5000])
    assert "R can't read cut.rds" in cli.error("audit fit --data cut.rds")


@pytest.mark.slow
def test_a_failure_in_r(cli, tmp_path):
    path = rstanarm_fit("plain")
    (tmp_path / ".Rprofile").write_text("stop('no library')\n")
    assert "no library" in cli.error(f"audit fit --data {path}")


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        "-e q().rds",
        "~",
        "$(touch ran) `touch ran`.RDS",
        "'\"); file.create('ran'); #\n.rds",
        b"\xe9{x}%s",
    ],
)
def test_a_files_name_is_only_a_name(name, tmp_path, monkeypatch):
    source, name = rstanarm_fit("xz"), os.fsdecode(name)
    name += "" if name.lower().endswith(".rds") else ".rds"
    monkeypatch.chdir(tmp_path)
    shutil.copy(source, name)
    assert ps.Fit(name).quantities.names[:3] == ["(Intercept)", "wt", "hp"]
    assert os.listdir() == [name]


@pytest.mark.slow
def test_names_in_a_fit_are_only_names(tmp_path, monkeypatch):
    rscript()
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".Rprofile").write_text("cat('Welcome'); options(OutDec = ',', scipen = -9)\n")
    names = ps.Fit(rstanarm_fit("odd_names")).quantities.names
    assert names[1:7] == ["`q(status = 9)`", "ga b", "gc,d", "ge[1]", "band[3.5,4)", "band[4,5]"]
    assert "b[(Intercept) g:$(false)]" in ps.Fit(rstanarm_fit("groups")).quantities.names
