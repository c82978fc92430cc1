"""A real Stan model for BridgeStan's Python package, built with the CmdStan in $CMDSTAN and libtbb-dev."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest


def compile_for_bridgestan(program, folder):
    bridgestan = pytest.importorskip("bridgestan")
    if "CMDSTAN" not in os.environ:
        pytest.skip("CMDSTAN is not set")
    cmdstan, header, library = (
        Path(os.environ["CMDSTAN"]),
        folder / "model.hpp",
        folder / "model.so",
    )
    math = cmdstan / "stan/lib/stan_math"
    subprocess.run([cmdstan / "bin/stanc", program, f"--o={header}"], check=True)
    includes = [cmdstan / "stan/src", math, *math.glob("lib/eigen_*"), *math.glob("lib/boost_*")]
    includes += [
        *math.glob("lib/sundials_*/include"),
        *cmdstan.glob("stan/lib/rapidjson_*"),
    ]
    version = zip(("MAJOR", "MINOR", "PATCH"), bridgestan.__version__.split("."), strict=False)
    command = ["g++", "-std=c++17", "-w", "-shared", "-fPIC", "-D_REENTRANT", "-DTBB_INTERFACE_NEW"]
    command += [f'-DMODEL_HEADER="{header}"', *(f"-D{name}={value}" for name, value in version)]
    command += [*(f"-I{path}" for path in includes), Path(__file__).with_name("stan_library.cpp")]
    subprocess.run(
        [*command, "-ltbb", "-o", library],
        check=True,
    )
    return library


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
