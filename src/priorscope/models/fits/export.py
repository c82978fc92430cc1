"""Draws back in ArviZ's layout."""

from collections.abc import Mapping
from typing import Any

from priorscope.numerics.arrays import Array
from priorscope.readers.fits.draws import Variable, as_columns
from priorscope.readers.fits.weighted import EXPORTED


def to_tree(
    variables: Mapping[str, Variable], weights: Array | None = None, chosen: Array | None = None
) -> Any:
    """A DataTree of the draws, or of those `chosen`, with any weights in `sample_stats`."""
    import xarray as xr

    arrays: dict[str, Any] = {}
    coords: dict[str, Any] = {}
    for name, variable in variables.items():
        values = as_columns(variable.values)[slice(None) if chosen is None else chosen]
        arrays[name] = (
            ("chain", "draw", *variable.coords),
            values.reshape(variable.values.shape).copy(),
        )
        coords |= {dim: list(labels) for dim, labels in variable.coords.items()}
    shape = variable.values.shape[:2]
    places = {"chain": range(shape[0]), "draw": range(shape[1])}
    groups = {"posterior": xr.Dataset(arrays, {**coords, **places})}
    if weights is not None:
        groups["posterior"].attrs["weighted"] = 1  # so that it is not read back without them
        groups["sample_stats"] = xr.Dataset(
            {EXPORTED: (tuple(places), weights.reshape(shape))}, places
        )
    return xr.DataTree.from_dict(groups)
