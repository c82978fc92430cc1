"""The real fits of ../shared/gauntlet, and its README's rules for judging a result."""

import json
import os
import runpy
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

import priorscope as ps
from tests.support.files import shared

STAN = ("horseshoe", "kidiq", "schools_c", "schools_nc", "separation", "sleep")
PYTHON = ("bambi_slopes", "changepoint", "horseshoe", "mixture", "mmm", "negbin", "numpyro_lkj")
FITS = [*(f"stan/{name}" for name in STAN), *(f"python/{name}" for name in PYTHON)]
_QUIET = {"progressbar": False, "compute_convergence_checks": False}


def truth(name):
    return json.loads(shared(f"gauntlet/{name}/truth.json").read_text())


def changes(name):
    """The PyMC horseshoe's local scales are left out, since their true distances are infinite.

    The slab makes the likelihood level in each, so its posterior keeps the prior's Cauchy tail.
    """
    found = truth(name)["changes"]
    for change in found.values() if name == "python/horseshoe" else ():
        change["quantities"] = {k: v for k, v in change["quantities"].items() if k[:3] != "lam"}
    return found


def stan_draws(name):
    return pd.read_csv(shared(f"gauntlet/{name}/draws.csv.gz"))


def from_program(name, priors=None):
    """A Stan fit, from its files alone."""
    folder = shared(f"gauntlet/{name}")
    return ps.Fit(
        folder / "draws.csv.gz", priors, model=folder / "model.stan", data=folder / "data.json"
    )


def attached(name):
    if name.startswith("python"):
        draws, model = draws_and_model(name)
        return ps.Fit(draws, model=model)
    if "BRIDGESTAN" not in os.environ:
        pytest.skip("BRIDGESTAN is not set")
    pytest.importorskip("bridgestan")
    return from_program(name)


def draws_and_model(name, seed=1):
    folder = shared(f"gauntlet/{name}")
    pytest.importorskip({"bambi": "bambi", "numpy": "numpyro"}.get(folder.name[:5], "pymc"))
    found = runpy.run_path(str(folder / "model.py"))
    if "build" not in found:
        return _numpyro(found, seed), partial(found["model"], found["y"])
    model = found["build"]()
    if "bambi" in name:
        options = {"inference_method": "nutpie", "target_accept": 0.95, **_QUIET}
        return model.fit(chains=4, random_seed=seed, **options), model
    if "exact" in found:
        return found["exact"](1, 1000, seed), model
    import nutpie

    compiled = nutpie.compile_pymc_model(model)
    return nutpie.sample(
        compiled, chains=4, seed=seed, target_accept=0.98, progress_bar=False
    ), model


def _numpyro(found, seed):
    sampler = found["NUTS"](found["model"], target_accept_prob=0.95)
    run = found["MCMC"](
        sampler,
        num_warmup=500,
        num_samples=1000,
        num_chains=4,
        chain_method="vectorized",
        progress_bar=False,
    )
    run.run(found["jax"].random.key(seed), found["y"])
    return {name: np.asarray(v) for name, v in run.get_samples(group_by_chain=True).items()}


class Verdict(NamedTuple):
    """`worst` is the largest miss, as a share of what is allowed."""

    answered: bool
    worst: float

    @property
    def wrong(self):
        return self.worst > 1


def judge(result, change):
    names = [*change["quantities"]]
    exact, noise, sd = np.transpose([*change["quantities"].values()])
    distance, error = (found.loc[names].to_numpy() for found in (result.distance, result.error))
    misses = np.abs(distance - exact) / (4 * np.hypot(error, noise) + 0.04 * sd + 1e-300)
    is_sharp = error <= 0.1 * sd + 0.1 * distance
    return Verdict(bool(is_sharp.mean() > 0.9), float(np.nan_to_num(misses).max()))
