"""The one entrance for draws: it tells the kinds of object and file apart."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from priorscope.errors import InputError
from priorscope.fits.files import stan
from priorscope.fits.files.alignment import in_order
from priorscope.fits.files.burn import after, burn_count
from priorscope.fits.files.columns import from_frame, from_rows
from priorscope.fits.files.draws import Draws, assemble, from_array
from priorscope.fits.files.trees import from_tree, read_tree
from priorscope.fits.files.weighted import equally_weighted
from priorscope.tables.frames import is_frame
from priorscope.tables.read import read_table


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
    count = burn_count(read, burn)
    if not (weights is None or weights is False or isinstance(weights, str)):
        weights = in_order(weights, read, source).reshape(read.chains, -1)[:, count:].ravel()
    draws = equally_weighted(after(read, count), weights)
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


def _read_paths(given: Sequence[Any]) -> Draws:
    path, *others = paths = [Path(each) for each in given]
    try:
        if others:
            return stan.read_stan(paths)
        return _read_folder(path) if path.is_dir() else _read_file(path)
    except OSError as error:
        raise InputError(f"Can't read {error.filename}: {error.strerror}.") from None


# The first that accepts a source reads it.
READERS: list[tuple[Callable[[Any], bool], Callable[[Any], Draws]]] = [
    (lambda source: isinstance(source, Draws), lambda draws: draws),
    (lambda source: hasattr(source, "runset"), lambda fit: _read_paths(fit.runset.csv_files)),
    (_is_path, lambda path: _read_paths([path])),
    (_are_paths, _read_paths),
    (is_frame, from_frame),
    (_is_tree, from_tree),
    (lambda source: isinstance(source, Mapping), _from_dict),
]


def _read_folder(path: Path) -> Draws:
    if (path / "zarr.json").exists() or (path / ".zgroup").exists():
        return read_tree(path, "zarr")
    # A folder may also hold data and profiles, but an empty CSV is a chain that died.
    files = [f for f in sorted(path.glob("*.csv")) if stan.settings(f) or not f.stat().st_size]
    if not files:
        raise InputError(f"The folder {path} is not a Zarr store and has no CmdStan CSV files.")
    return stan.read_stan(files)


def _read_file(path: Path) -> Draws:
    if str(path) == "-":  # standard input can be read only once
        return _read_table(path)
    with path.open("rb") as file:
        start = file.read(4)
    if start == b"\x89HDF" or (start and path.suffix == ".nc"):
        return read_tree(path, "netcdf")
    if start == b"PK\x03\x04" and path.suffix != ".xlsx":
        return read_tree(path, "zip")
    return stan.read_stan([path]) if stan.settings(path) else _read_table(path)


def _read_table(path: Path) -> Draws:
    table = read_table(path, [])
    names = [name for name in table.header if name]
    if all(name.lstrip("-")[:1].isdigit() for name in names):
        raise InputError(f"{path} has no header. Its first row must name the quantities.")
    if not table.last_row_is_whole:
        raise InputError(f"{path} is truncated: its last row is short.")
    return from_rows(names, np.column_stack([table.numbers(name) for name in names]))
