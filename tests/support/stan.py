"""Real Stan models, from the BridgeStan in $BRIDGESTAN and the CmdStan in $CMDSTAN."""

import hashlib
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest


def program_file(text):
    """Its place follows from its text, so that BridgeStan compiles each program only once."""
    if "BRIDGESTAN" not in os.environ:
        pytest.skip("BRIDGESTAN is not set")
    key = hashlib.sha256((os.environ["BRIDGESTAN"] + text).encode()).hexdigest()[:16]
    path = Path(tempfile.gettempdir(), f"priorscope-stan-{os.getuid()}", key, "model.stan")
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return path


def stan_model(text, data=None):
    bridgestan = pytest.importorskip("bridgestan")
    return bridgestan.StanModel(program_file(text), json.dumps(data or {}), warn=False)


def sample(program, data, folder):
    """The folder of four chains, from CmdStan as conda-forge installs it."""
    cmdstan, output = Path(os.environ["CMDSTAN"]), folder / "chains"
    output.mkdir()
    sampler = Path(shutil.copy(program, folder)).with_suffix("")
    inside = ["micromamba", "run", "-p", cmdstan.parents[1]]
    subprocess.run([*inside, "make", "-C", cmdstan, sampler], check=True)
    options = f"sample num_chains=4 random seed=1 data file={data} output file={output}/coin.csv"
    subprocess.run([*inside, sampler, *options.split()], check=True)
    return output
