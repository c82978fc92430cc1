"""`compare` and `power_scale` on fits of 4,000 draws."""

import logging
import sys
import warnings

import numpy as np
import xarray as xr
from scipy import stats

import priorscope as ps
from benchmarks.harness import COMMAND, Race, process

NEW = {"mu": "normal(0.3, 1)"}


def simulated_tree(rng, quantities):
    mu = rng.normal(size=(4, 1000))
    b = 0.3 * mu[..., None] + rng.normal(size=(4, 1000, quantities - 1))
    draw = ("chain", "draw")
    groups = {
        "posterior": {"mu": (draw, mu), "b": ((*draw, "i"), b)},
        "log_prior": {"mu": (draw, stats.norm.logpdf(mu, 0, 2))},
        "log_likelihood": {"y": (draw, -0.375 * mu**2)},
    }
    return xr.DataTree.from_dict({name: xr.Dataset(group) for name, group in groups.items()})


def scipy_loop(tree):
    mu, b = (tree.posterior[name].values.reshape(4000, -1) for name in ("mu", "b"))
    weights = np.exp(stats.norm.logpdf(mu, 0.3, 1) - stats.norm.logpdf(mu, 0, 2))[:, 0]
    return [stats.wasserstein_distance(x, x, None, weights) for x in (*mu.T, *b.T)]


def races(rng, folder):
    import arviz

    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore", FutureWarning)
    for size, targets in ((10, (2, 2)), (1000, (5, 4)), (10_000, (5, 4))):
        tree = simulated_tree(rng, size)
        psense = "ArviZ `psense_summary`", lambda tree=tree: arviz.psense_summary(tree)
        loop = "weighted SciPy loop", lambda tree=tree: scipy_loop(tree)
        yield Race(
            f"power_scale, {size:,} quantities",
            lambda tree=tree: ps.power_scale(ps.Fit(tree)),
            *psense,
            targets[0],
        )
        yield Race(
            f"compare, {size:,} quantities",
            lambda tree=tree: ps.compare(ps.Fit(tree), alternative=NEW),
            *(psense if size == 10 else loop),
            targets[1],
        )

    path = folder / "fit.nc"
    simulated_tree(rng, 1000).to_netcdf(path)
    script = f"import arviz; arviz.psense_summary(arviz.from_netcdf({str(path)!r}))"
    peer = "ArviZ script", process(sys.executable, "-c", script)
    yield Race(
        "`priorscope power-scale`, 1,000 quantities",
        process(COMMAND, "power-scale", "fit", "--data", path),
        *peer,
    )
    ours = process(COMMAND, "compare", "fit", "--data", path, "--alternative", f"mu ~ {NEW['mu']}")
    yield Race("`priorscope compare`, 1,000 quantities", ours, *peer)
