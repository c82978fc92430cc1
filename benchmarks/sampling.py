"""Changes that need new runs, beside plain refits. Each side builds and compiles its model once."""

import os
from functools import partial
from pathlib import Path

import numpy as np

import priorscope as ps
from benchmarks import peers
from benchmarks.harness import Python, Race
from benchmarks.inputs import saved
from tests.support.stan import stan_model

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


def _attached(folder, table, path, width):
    """The command line's words for that fit."""
    draws = peers.refit(table, width)
    draws = draws.filter(lambda group: group.name in ("posterior", "sample_stats"))
    draws.to_netcdf(stored := folder / "narrow.nc")
    (model := folder / "model.py").write_text(
        f"import sys\nsys.path.append({str(Path.cwd())!r})\n"
        f"from benchmarks.peers import *\nmodel = regression(load({str(path)!r}), {width})"
    )
    return "fit", "--data", stored, "--attach", f"{model}:model"


def _fits(table, width):
    """For each kind of model: its peer's name and function, and a call that attaches it."""
    draws = peers.refit(table, width)
    yield "PyMC", "nutpie", peers.refit, lambda: ps.Fit(draws, model=peers.regression(table, width))
    arrays, model = (
        peers.numpyro_refit(table, width),
        partial(peers.numpyro_regression, table, width),
    )
    yield "NumPyro", "NumPyro", peers.numpyro_refit, partial(ps.Fit, arrays, model=model)
    if "BRIDGESTAN" in os.environ:
        stan = stan_model(peers.STAN_REGRESSION, peers.stan_data(table, width))
        options = {"model": stan, "priors": {"b": f"normal(0, {width})"}}
        yield (
            "Stan",
            "nutpie",
            peers.stan_refit,
            partial(ps.Fit, peers.stan_refit(table, width), **options),
        )


def _compared(fit):
    found = ps.compare(fit(), alternative={"b": WIDE})
    assert found.method == "NUTS"
    assert found.reliable.all()


def _swept(fit, widths):
    assert not ps.sweep(fit(), {"b": "normal(0, w)"}, {"w": widths}).withheld


def new_run(rng, folder):
    for rows, slopes in ((30, 3), (3000, 30)):
        table, path, width = _regression(rng, folder, rows, slopes)
        command = [
            "compare",
            *_attached(folder, table, path, width),
            "--alternative",
            f"b ~ {WIDE}",
        ]
        for kind, sampler, refit, fit in _fits(table, width):
            yield Race(
                f"`compare`, new run, {kind}",
                f"{rows:,} × {slopes}",
                partial(_compared, fit),
                Python(f"{sampler} refit", refit, path, 5.0),
                command if kind == "PyMC" else (),
                target=TARGET,
            )


def sweep_with_model(rng, folder):
    for rows, slopes in ((30, 3), (3000, 10)):
        table, path, width = _regression(rng, folder, rows, slopes)
        widths = width * np.geomspace(0.5, 20, 50)
        for kind, sampler, refit, fit in _fits(table, width):
            yield Race(
                f"`sweep`, 50 points, {kind}",
                f"{rows:,} × {slopes}",
                partial(_swept, fit, widths),
                Python(f"{sampler} refit at each", refit, path, *widths.tolist()),
                target=5,
            )


TASKS = [new_run, sweep_with_model]
