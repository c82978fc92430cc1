"""`python -m benchmarks.large`: time and peak memory on 4,000 draws of 100,000 quantities."""

import tempfile
from pathlib import Path

import dask.array
import numpy as np

from benchmarks.harness import COMMAND, process
from benchmarks.inputs import simulated_tree

VERBS = (["compare", "fit", "--alternative", "mu ~ normal(0.3, 1)"], ["power-scale"])
BY_QUANTITY, BY_DRAW = (4, 1000, 500), (1, 20, 99_999)

print("| File | `compare` | `power_scale` |\n|---|--:|--:|")
for name, suffix, chunks in (
    ("netCDF", "nc", BY_QUANTITY),
    ("Zarr, in chunks of quantities", "zarr", BY_QUANTITY),
    ("Zarr, in chunks of draws", "zarr", BY_DRAW),
):
    tree = simulated_tree(np.random.default_rng(), 2)
    b = dask.array.random.default_rng().normal(size=(4, 1000, 99_999), chunks=chunks)
    tree["posterior"] = (
        tree["posterior"].to_dataset().drop_vars("b").assign(b=(("chain", "draw", "i"), b))
    )
    with tempfile.TemporaryDirectory() as folder:
        (tree.to_netcdf if suffix == "nc" else tree.to_zarr)(path := Path(folder, f"fit.{suffix}"))
        cells = [
            "{:.0f} s, {:.0f} MB".format(*process(COMMAND, *verb, "--data", path)) for verb in VERBS
        ]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
