"""`python -m benchmarks [suite ...]` times priorscope beside its peers, on inputs drawn afresh."""

import importlib
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.harness import HEADER, run

SUITES = ["scalar", "fits", "evidence", "decisions", "attached"]

print(HEADER)
with tempfile.TemporaryDirectory() as folder:
    for suite in sys.argv[1:] or SUITES:
        races = importlib.import_module(f"benchmarks.{suite}").races
        for race in races(np.random.default_rng(), Path(folder)):
            print(run(race), flush=True)
