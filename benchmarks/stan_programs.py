"""`python -m benchmarks.stan_programs FOLDER`: how many priors are read from Stan programs, and how soon.

Each of the folder's own folders holds a model.stan and a data.json.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np

import priorscope as ps
from priorscope.fits.samplers.stan_program import StanProgram
from tests.support.stan import draws_for


def main():
    parameters, unknown, seconds = 0, 0, []
    for folder in sorted(Path(sys.argv[1]).iterdir()):
        text, data = (
            (folder / "model.stan").read_text(),
            json.loads((folder / "data.json").read_text()),
        )
        draws = ps.Fit(draws_for(text, data)).draws
        start = time.perf_counter()
        declared = (program := StanProgram(text, data)).declared(draws)
        seconds.append(time.perf_counter() - start)
        parameters, unknown = parameters + len(program.shapes), unknown + len(declared.unknown)
    print(
        f"{len(seconds)} programs; {parameters - unknown} of {parameters} parameters' priors read"
    )
    print(f"Seconds: median {np.median(seconds):.3f}, most {max(seconds):.3f}")


if __name__ == "__main__":
    main()
