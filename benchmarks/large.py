"""`python -m benchmarks.large`: peak memory on a fit of 4,000 draws of 100,000 quantities."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

import dask.array
import numpy as np

from benchmarks.fits import simulated_tree
from benchmarks.harness import COMMAND

VERBS = {"compare": ["--alternative", "mu ~ normal(0.3, 1)"], "power-scale": []}

tree = simulated_tree(np.random.default_rng(), 2)
b = dask.array.random.default_rng().normal(size=(4, 1000, 99_999), chunks=(4, 1000, 500))
tree["posterior"] = (
    tree["posterior"].to_dataset().drop_vars("b").assign(b=(("chain", "draw", "i"), b))
)
print("| Verb | File | Seconds | Peak MB |\n|---|---|--:|--:|")
for name, write in (("fit.nc", tree.to_netcdf), ("fit.zarr", tree.to_zarr)):
    with tempfile.TemporaryDirectory() as folder:
        write(path := Path(folder, name))
        for verb, options in VERBS.items():
            start, command = time.perf_counter(), [COMMAND, verb, "fit", "--data", path, *options]
            _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
            assert status == 0
            seconds, peak = time.perf_counter() - start, usage.ru_maxrss / 1000
            print(f"| {verb} | {name} | {seconds:.0f} | {peak:.0f} |", flush=True)
