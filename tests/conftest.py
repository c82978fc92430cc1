import getpass
import json
import os
import shlex
import tempfile

import matplotlib
import pytest
from hypothesis import settings

from priorscope.cli import main

matplotlib.use("agg")
# Stan programs are compiled into it, once for all runs of the tests.
os.environ["XDG_CACHE_HOME"] = os.path.join(
    tempfile.gettempdir(), f"priorscope-{getpass.getuser()}"
)
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome = "failed"
    return report


class Command:
    """The command line, run in this process."""

    def __init__(self, capsys):
        self._capsys = capsys

    def text(self, line):
        status = main(shlex.split(line))
        captured = self._capsys.readouterr()
        assert status == 0, captured.err
        return captured.out

    def json(self, line):
        return json.loads(self.text(f"{line} --format json"), parse_constant=pytest.fail)

    def rows(self, line):
        return self.json(line)["rows"]

    def error(self, line):
        status = main(shlex.split(line))
        captured = self._capsys.readouterr()
        assert (status, captured.out, captured.err.count("\n")) == (2, "", 1)
        return captured.err


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Command(capsys)
