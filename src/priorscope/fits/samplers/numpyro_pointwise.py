"""A NumPyro model's data and pointwise log likelihood, in ArviZ's layout."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import xarray as xr
from numpyro import distributions, handlers
from numpyro.infer import init_to_feasible, log_likelihood

from priorscope.fits.samplers.backend import Values


def pointwise(model: Callable[[], None], values: Values) -> xr.Dataset:
    """`values` hold the parameters alone, since a deterministic would override the model's own."""
    with distributions.distribution.validation_enabled(False):
        logs = log_likelihood(model, dict(values))
    observed = _observed(model)
    return _labelled({name: np.asarray(logs[name])[None] for name in observed}, "chain", "draw")


def data_groups(model: Callable[[], None]) -> dict[str, xr.Dataset]:
    observed = _observed(model)
    return {"observed_data": _labelled(observed)} if observed else {}


def _observed(model: Callable[[], None]) -> dict[str, Any]:
    """A factor is an observed site too, but no observation."""
    # An improper prior can't be sampled.
    started = handlers.substitute(handlers.seed(model, 0), substitute_fn=init_to_feasible)
    with distributions.distribution.validation_enabled(False):
        sites = handlers.trace(started).get_trace()
    return {
        name: np.asarray(site["value"])
        for name, site in sites.items()
        if site.get("is_observed") and not isinstance(site["fn"], distributions.Unit)
    }


def _labelled(arrays: Mapping[str, Any], *leading: str) -> xr.Dataset:
    variables = {
        name: ((*leading, *(f"{name}_dim_{i}" for i in range(v.ndim - len(leading)))), v)
        for name, v in arrays.items()
    }
    found = xr.Dataset(variables)
    return found.assign_coords({dim: range(length) for dim, length in found.sizes.items()})
