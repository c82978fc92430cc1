"""A PyMC model's data and pointwise log likelihood, in ArviZ's layout. Bambi's model is one too."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pymc as pm
import xarray as xr
from pymc.backends.arviz import coords_and_dims_for_inferencedata, find_constants, find_observations

from priorscope.numerics.arrays import Array


def pointwise(model: Any, values: Sequence[Array]) -> xr.Dataset:
    """`values` are those of the model's `free_RVs` in order, each shaped (points, ...)."""
    if not model.observed_RVs:
        return xr.Dataset()
    each = zip(model.free_RVs, values, strict=True)
    arrays = {rv.name: points[None].astype(rv.dtype) for rv, points in each}
    posterior = _labelled(model, arrays, "chain", "draw")
    posterior = posterior.assign_coords(chain=[0], draw=range(posterior.sizes["draw"]))
    # PyMC 5 can't read a DataTree, and either version only looks up this one group.
    return pm.compute_log_likelihood(
        {"posterior": posterior}, model=model, extend_inferencedata=False, progressbar=False
    )


def data_groups(model: Any) -> dict[str, xr.Dataset]:
    found = {"observed_data": find_observations(model), "constant_data": find_constants(model)}
    return {group: _labelled(model, arrays) for group, arrays in found.items() if arrays}


def _labelled(model: Any, arrays: Mapping[str, Any], *leading: str) -> xr.Dataset:
    coords, dims = coords_and_dims_for_inferencedata(model)
    variables = {}
    for name, values in arrays.items():
        own = dims.get(name) or [None] * (np.ndim(values) - len(leading))
        variables[name] = (*leading, *(d or f"{name}_dim_{i}" for i, d in enumerate(own))), values
    found = xr.Dataset(variables)
    return found.assign_coords({d: coords.get(d, range(n)) for d, n in found.sizes.items()})
