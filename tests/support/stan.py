"""Real Stan models, from the BridgeStan in $BRIDGESTAN and the CmdStan in $CMDSTAN."""

import hashlib
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest

from priorscope.language.stan.reading import Reader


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


def stan_model(text, data=None, quickly=False):
    """`quickly` is of the compiling, and makes the model slow."""
    bridgestan = pytest.importorskip("bridgestan")
    return bridgestan.StanModel(
        program_file(text), json.dumps(data or {}), make_args=["O=0"] * quickly, warn=False
    )


def sample(program, data, folder, digits=8, build=None):
    """The folder of four chains, from CmdStan as conda-forge installs it.

    It is compiled in `build`, if that is given, where it is kept for the next time.
    """
    cmdstan, output = Path(os.environ["CMDSTAN"]), folder / f"chains{digits}"
    output.mkdir()
    sampler = Path(shutil.copy2(program, build or folder)).with_suffix("")
    inside = ["micromamba", "run", "-p", cmdstan.parents[1]]
    subprocess.run([*inside, "make", "-C", cmdstan, sampler], check=True)
    options = f"sample num_chains=4 random seed=1 data file={data} output file={output}/coin.csv"
    subprocess.run([*inside, sampler, *options.split(), f"sig_figs={digits}"], check=True)
    return output


def draws_for(text, data, count=40):
    """Numbers between 0 and 1 in the shapes of a program's parameters and transformed parameters."""
    reader, rng = Reader(text, data), np.random.default_rng(0)
    shapes = {name: reader.shape(name) for name in reader.declared}
    return {
        name: rng.beta(9, 9, (1, count, *shape)) for name, shape in shapes.items() if all(shape)
    }
