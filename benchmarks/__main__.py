"""Time every verb beside its peer, on inputs drawn afresh. A ratio in bold misses its target."""

import argparse
import logging
import os
import tempfile
import warnings
from pathlib import Path

import numpy as np

from benchmarks import decisions, evidence, fits, sampling, scalar
from benchmarks.harness import HEADER, run

TASKS = {
    task.__name__: task
    for suite in (scalar, fits, sampling, evidence, decisions)
    for task in suite.TASKS
}

parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("tasks", nargs="*", help=f"all by default: {', '.join(TASKS)}")
parser.add_argument("--python-only", action="store_true", help="leave out the command line")
options = parser.parse_args()

logging.disable(logging.WARNING)
warnings.simplefilter("ignore")
print(HEADER)
with tempfile.TemporaryDirectory() as folder:
    # Every process starts from compiled bytecode, as it does after `pip install`.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ.setdefault("PYTHONPYCACHEPREFIX", f"{folder}/bytecode")
    for name in options.tasks or TASKS:
        for race in TASKS[name](np.random.default_rng(), Path(folder)):
            print(run(race, not options.python_only), flush=True)
