"""Changes that need new runs, beside plain refits. Each side builds and compiles its model once."""

from functools import partial
from pathlib import Path

import numpy as np

import priorscope as ps
from benchmarks import peers
from benchmarks.harness import Python, Race
from benchmarks.inputs import saved

WIDE = "normal(0, 5)"
# A change may take one and a half refits.
TARGET = 0.67


def _regression(rng, folder, rows, slopes):
    """A table and its file, and a prior's width that weighs as much as the data, and is too narrow."""
    X = rng.normal(size=(rows, slopes))
    columns = {f"x{i}": column for i, column in enumerate(X.T)}
    y = X @ rng.normal(0, 3 * rows**-0.5, slopes) + rng.normal(size=rows)
    path = saved(folder / "xy.csv", y=y, **columns)
    return peers.load(path), path, rows**-0.5


def _attached(folder, draws, path, width):
    """The command line's words for that fit."""
    draws.to_netcdf(stored := folder / "narrow.nc")
    (model := folder / "model.py").write_text(
        f"import sys\nsys.path.append({str(Path.cwd())!r})\n"
        f"from benchmarks.peers import *\nmodel = regression(load({str(path)!r}), {width})"
    )
    return "fit", "--data", stored, "--attach", f"{model}:model"


def _compared(draws, build):
    found = ps.compare(ps.Fit(draws, model=build()), alternative={"b": WIDE})
    assert found.method == "NUTS"
    assert found.reliable.all()


def new_run(rng, folder):
    for rows, slopes in ((30, 3), (3000, 30)):
        table, path, width = _regression(rng, folder, rows, slopes)
        size, draws = f"{rows:,} × {slopes}", peers.refit(table, width)
        draws = draws.filter(lambda group: group.name in ("posterior", "sample_stats"))
        yield Race(
            "`compare`, new run, PyMC",
            size,
            partial(_compared, draws, partial(peers.regression, table, width)),
            Python("nutpie refit", peers.refit, path, 5.0),
            ["compare", *_attached(folder, draws, path, width), "--alternative", f"b ~ {WIDE}"],
            target=TARGET,
        )
        model = partial(peers.numpyro_regression, table, width)
        yield Race(
            "`compare`, new run, NumPyro",
            size,
            partial(_compared, peers.numpyro_refit(table, width), lambda: model),
            Python("NumPyro refit", peers.numpyro_refit, path, 5.0),
            target=TARGET,
        )


def sweep_with_model(rng, folder):
    for rows, slopes in ((30, 3), (3000, 10)):
        table, path, width = _regression(rng, folder, rows, slopes)
        draws, widths = peers.refit(table, width), width * np.geomspace(0.5, 20, 50)

        def swept():
            fit = ps.Fit(draws, model=peers.regression(table, width))
            assert not ps.sweep(fit, {"b": "normal(0, w)"}, {"w": widths}).withheld

        yield Race(
            "`sweep`, 50 points, new runs",
            f"{rows:,} × {slopes}",
            swept,
            Python("nutpie refit at each", peers.refit, path, *widths.tolist()),
            target=5,
        )


TASKS = [new_run, sweep_with_model]
