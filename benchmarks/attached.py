"""Repair against a refit, bridge sampling against morphZ, and the audit against ArviZ."""

import contextlib
import io
import logging
import sys

import numpy as np
from scipy import stats

import priorscope as ps
from benchmarks.fits import simulated_tree
from benchmarks.harness import COMMAND, Race, process


def races(rng, folder):
    logging.disable(logging.WARNING)
    yield repair(rng)
    yield bridge(rng)
    path = folder / "audited.nc"
    simulated_tree(rng, 1000).to_netcdf(path)
    script = f"import arviz; arviz.psense_summary(arviz.from_netcdf({str(path)!r}))"
    yield Race(
        "`priorscope audit` and report, 1,000 quantities",
        process(COMMAND, "audit", "fit", "--data", path, "--output", folder / "report.html"),
        "ArviZ script",
        process(sys.executable, "-c", script),
        1,
    )


def repair(rng):
    """Each side builds and compiles its model afresh."""
    import pymc as pm

    X = rng.normal(size=(30, 3))
    y = X @ [1.5, 0.5, 0] + rng.normal(size=30)

    def regression(width):
        with pm.Model() as model:
            pm.Normal("y", X @ pm.Normal("b", 0, width, shape=3), pm.HalfNormal("s", 5), observed=y)
        return model

    def sample(width):
        return pm.sample(model=regression(width), chains=4, progressbar=False)

    draws = sample(0.2)

    def repaired():
        result = ps.compare(ps.Fit(draws, model=regression(0.2)), alternative={"b": "normal(0, 5)"})
        assert result.reliable.all()

    return Race("compare, repair of a PyMC fit", repaired, "PyMC refit", lambda: sample(5))


def bridge(rng):
    """Five Poisson rates. The errors are root-mean-square, against the exact evidence."""
    from morphZ import evidence

    counts = rng.poisson(6, 5)
    exact = stats.nbinom.logpmf(counts, 2, 1 / 3).sum()
    constant = stats.poisson.logpmf(counts, 1).sum() + counts.size

    def draws():
        return rng.gamma(2 + counts, 1 / 1.5, (4, 1000, 5))

    def log_likelihood(d):
        return (counts * np.log(d["r"]) - d["r"]).sum(axis=-1) + constant

    def ours():
        fit = ps.Fit({"r": draws()}, {"r": "gamma(2, 0.5)"}, log_likelihood=log_likelihood)
        return ps.marginal_likelihood(fit).log_value

    def log_posterior(u):
        return log_likelihood({"r": np.exp(u)}) + (2 * u - np.exp(u) / 2 - np.log(4)).sum(axis=-1)

    def theirs():
        points = np.log(draws().reshape(-1, 5))
        with contextlib.redirect_stdout(io.StringIO()):
            return evidence(points, log_posterior, log_posterior(points), show_progress=False)[0][0]

    mine, peer = (np.mean([(f() - exact) ** 2 for _ in range(10)]) ** 0.5 for f in (ours, theirs))
    return Race(
        f"marginal_likelihood, error {mine:.4f}", ours, f"morphZ, error {peer:.4f}", theirs, 5
    )
