"""Weights that come apart from the draws, put in the draws' order."""

from typing import Any

import numpy as np

from priorscope.errors import InputError
from priorscope.fits.files.draws import Draws
from priorscope.numerics.arrays import Array
from priorscope.tables.frames import as_numbers

_DIMS = ("chain", "draw")


def in_order(weights: Any, draws: Draws, source: Any) -> Array:
    """Chain by chain. Labels go by chain and draw, and a flat array by the rows of a table."""
    index = getattr(weights, "index", None)
    if set(getattr(index, "names", ())) == set(_DIMS) and weights.ndim == 1:
        weights = weights.to_xarray()
    elif hasattr(index, "equals") and hasattr(rows := getattr(source, "index", None), "equals"):
        _require_one_order(index, rows)
    if hasattr(weights, "unstack") and set(_DIMS) <= {*getattr(weights, "coords", ())}:
        weights = weights.unstack()
    if set(getattr(weights, "dims", ())) == set(_DIMS):
        return _by_label(weights, draws)
    values = np.squeeze(as_numbers(weights, "weights"))
    shape = (draws.chains, draws.length)
    if values.size != draws.size:
        raise InputError(f"There are {values.size:,} weights for {draws.size:,} draws.")
    if values.ndim == 1 and not (draws.is_draw_first and draws.chains > 1):
        return values if draws.rows is None else values[draws.rows]
    if values.shape == shape[::-1] and (draws.is_draw_first or values.shape != shape):
        return values.T.ravel()
    return _shaped(values, draws)


def _require_one_order(index: Any, rows: Any) -> None:
    if not index.equals(rows) and index.sort_values().equals(rows.sort_values()):
        raise InputError(
            "The weights' index is in another order than the table's. To match them by label, pass "
            "weights.loc[table.index]; by position, weights.to_numpy()."
        )


def _by_label(weights: Any, draws: Draws) -> Array:
    for dim in (dim for dim in _DIMS if dim in weights.coords):
        own = draws.labels.get(dim)
        if own is None:
            weights = weights.sortby(dim)
        elif np.array_equal(np.unique(own), np.sort(weights[dim].values)):
            weights = weights.sel({dim: own})
    return _shaped(np.asarray(as_numbers(weights.transpose(*_DIMS), "weights")), draws)


def _shaped(values: Array, draws: Draws) -> Array:
    if values.shape != (shape := (draws.chains, draws.length)):
        raise InputError(
            f"Weights shaped {values.shape} can't be matched to these draws. Shape them (chain, "
            f"draw), which is {shape}."
        )
    return values.ravel()
