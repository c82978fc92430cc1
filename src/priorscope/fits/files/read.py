"""The one entrance for draws: it tells the kinds of object and file apart."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from priorscope.errors import InputError
from priorscope.fits.files.alignment import in_order
from priorscope.fits.files.burn import burnt
from priorscope.fits.files.columns import from_frame
from priorscope.fits.files.draws import Draws, assemble, from_array
from priorscope.fits.files.log_terms import with_log_terms
from priorscope.fits.files.paths import read_paths
from priorscope.fits.files.r.read import is_rds, read_rds
from priorscope.fits.files.trees import from_tree
from priorscope.fits.files.weighted import equally_weighted
from priorscope.tables.frames import is_frame


def read_draws(source: Any, weights: Any = None, burn: Any = None) -> Draws:
    """Equally weighted draws, from anything that `Fit` takes."""
    for accepts, read in READERS:
        if accepts(source):
            return _ready(read(source), weights, burn, source)
    raise InputError(
        "draws must be a path, an ArviZ object, a CmdStanPy fit, a data frame, or a dict of arrays "
        f"shaped (chain, draw, ...); got {type(source).__name__}."
    )


def _ready(read: Draws, weights: Any, burn: Any, source: Any) -> Draws:
    kept = burnt(read, burn)
    if not (weights is None or weights is False or isinstance(weights, str)):
        by_chain = in_order(weights, read, source).reshape(read.chains, -1)
        weights = by_chain[:, -kept.length :].ravel()
    draws = equally_weighted(with_log_terms(kept), weights)
    if not any(note.code == "resampled" for note in draws.notes):
        return replace(draws, pointwise=draws.pointwise or draws.log_likelihood)
    return replace(draws, pointwise=draws.log_likelihood, is_in_source_order=False)


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _are_paths(source: Any) -> bool:
    return isinstance(source, list | tuple) and bool(source) and _is_path(source[0])


def _is_tree(source: Any) -> bool:
    return hasattr(source, "data_vars") or hasattr(source, "groups")


def _from_dict(arrays: Mapping[Any, Any]) -> Draws:
    variables = {str(name): from_array(name, values) for name, values in arrays.items()}
    return replace(assemble(variables), form="dict")


# The first that accepts a source reads it.
READERS: list[tuple[Callable[[Any], bool], Callable[[Any], Draws]]] = [
    (lambda source: isinstance(source, Draws), lambda draws: draws),
    # CmdStanPy's fits, from version 2 and before it.
    (lambda source: hasattr(source, "csv_files"), lambda fit: read_paths(fit.csv_files)),
    (lambda source: hasattr(source, "runset"), lambda fit: read_paths(fit.runset.csv_files)),
    (is_rds, read_rds),
    (_is_path, lambda path: read_paths([path])),
    (_are_paths, read_paths),
    (is_frame, from_frame),
    (_is_tree, from_tree),
    (lambda source: isinstance(source, Mapping), _from_dict),
]
