"""Every example in the README, the manual, the docstrings and `examples/` runs."""

import doctest
import importlib
import re
import runpy
import shutil
import sys

import matplotlib.pyplot as plt
import pytest
from pytest import approx

from tests.support.files import ROOT, sources

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)
EXAMPLES = {page: found for page in PAGES if (found := BLOCK.findall(page.read_text("utf-8")))}
WITH_DOCTESTS = [name for name, text in sources().items() if ">>>" in text]


# Not --doctest-modules: it would import the checkout beside the installed copy, and need every extra.
@pytest.mark.parametrize("module", WITH_DOCTESTS)
def test_docstrings(module):
    outcome = doctest.testmod(importlib.import_module(module), verbose=False)
    assert outcome.attempted
    assert not outcome.failed


@pytest.mark.parametrize("page", EXAMPLES, ids=lambda page: str(page.relative_to(ROOT)))
def test_a_page(page, cli, capsys):
    shutil.copytree(ROOT / "examples", "examples")
    names, printed = {}, ""
    for language, code in EXAMPLES[page]:
        if language == "python":
            exec(code, names)
            printed += capsys.readouterr().out
            continue
        # .ci/run runs the lines that install.
        for line in re.findall(r"^priorscope (.*)", code, re.MULTILINE):
            printed += cli.text(line)
    plt.close("all")
    assert printed


def test_the_papers(tmp_path, monkeypatch):
    """Against the figures in the errata."""
    monkeypatch.setattr(sys, "argv", ["papers.py", str(tmp_path)])
    found = runpy.run_path(str(ROOT / "examples/papers.py"))
    plt.close("all")
    assert found["impacts"]["variance"].distance[0] == approx(0.2500005, abs=1e-7)
    assert found["impacts"]["poisson"].distance[0] == approx(50 / 132)
    assert found["laws"][50].log_bf01.sf(0) == approx(0.96406, abs=1e-5)
    assert len(list(tmp_path.glob("*.png"))) == 5
