"""Real brms and rstanarm fits, from the Rscript on the PATH."""

import hashlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.files import ROOT


def rscript():
    return shutil.which("Rscript") or pytest.skip("Rscript is not on the PATH")


def _made(script, name, *arguments, inside=()):
    """Its place follows from the script's text, so that each model is fitted only once."""
    command, script = rscript(), ROOT / "tests" / "fits" / "r" / script
    key = hashlib.sha256(script.read_bytes()).hexdigest()[:16]
    path = Path(tempfile.gettempdir(), f"priorscope-r-{os.getuid()}", key, f"{name}.rds")
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run([*inside, command, script, path.parent, *arguments], check=True)
    return path


def rstanarm_fit(name):
    return _made("rstanarm_fits.R", name)


def brms_fit(name):
    """Sampled by CmdStan as conda-forge installs it."""
    if "CMDSTAN" not in os.environ:
        pytest.skip("CMDSTAN is not set")
    inside = ["micromamba", "run", "-p", Path(os.environ["CMDSTAN"]).parents[1]]
    return _made("brms_fits.R", name, "cmdstanr", name, inside=inside)
