"""Inputs drawn afresh."""

import itertools

import numpy as np
import pandas as pd
import xarray as xr
from scipy import stats

# More than any cache holds.
POOL = 500


def saved(path, **columns):
    pd.DataFrame(columns).to_csv(path, index=False)
    return path


def beta_mixture(rng, count):
    """As (weight, a, b) rows, and as text. With several components, the last is flat."""
    shapes = rng.uniform((5, 10), (15, 35), (count, 2)).round(3).tolist()
    parts = [(1.0, *shapes[0])]
    if count > 1:
        parts = [(0.8 / (count - 1), a, b) for a, b in shapes[1:]] + [(0.2, 1.0, 1.0)]
    return parts, " + ".join(f"{w:.12g}*beta({a}, {b})" for w, a, b in parts)


def new_priors(rng, count):
    return itertools.cycle([beta_mixture(rng, count)[1] for _ in range(POOL)])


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


def saved_tree(rng, folder, quantities):
    tree, path = simulated_tree(rng, quantities), folder / f"fit{quantities}.nc"
    tree.to_netcdf(path)
    return tree, path


def one_or_many(values):
    """A single analysis gets plain numbers, as a user would give them."""
    return values if np.size(values) > 1 else values.item()
