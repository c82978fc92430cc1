"""The one entrance for draws: it tells the kinds of object and file apart."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from priorscope.errors import InputError
from priorscope.fits.files import stan
from priorscope.fits.files.columns import from_frame, from_rows
from priorscope.fits.files.draws import Draws, assemble, from_array
from priorscope.fits.files.trees import from_tree, read_tree
from priorscope.fits.files.weighted import equally_weighted
from priorscope.tables.frames import is_frame
from priorscope.tables.read import read_table


def read_draws(source: Any, weights: Any = None) -> Draws:
    return equally_weighted(_read(source), weights)


def _read(source: Any) -> Draws:
    if isinstance(source, Draws):
        return source
    if hasattr(source, "runset"):  # CmdStanPy
        source = source.runset.csv_files
    if isinstance(source, str | os.PathLike):
        source = [source]
    if isinstance(source, list | tuple) and source and isinstance(source[0], str | os.PathLike):
        try:
            return _read_paths([Path(path) for path in source])
        except OSError as error:
            raise InputError(f"Can't read {error.filename}: {error.strerror}.") from None
    if is_frame(source):
        return from_frame(source)
    if hasattr(source, "data_vars") or hasattr(source, "groups"):
        return from_tree(source)
    if isinstance(source, Mapping):
        return assemble({str(name): from_array(name, values) for name, values in source.items()})
    raise InputError(
        "draws must be a path, an ArviZ object, a CmdStanPy fit, a data frame, or a dict of arrays "
        f"shaped (chain, draw, ...); got {type(source).__name__}."
    )


def _read_paths(paths: list[Path]) -> Draws:
    path = paths[0]
    if paths[1:]:
        return stan.read_stan(paths)
    if path.is_dir():
        if (path / "zarr.json").exists() or (path / ".zgroup").exists():
            return read_tree(path, "zarr")
        # A folder may also hold data and profiles, but an empty CSV is a chain that died.
        files = [f for f in sorted(path.glob("*.csv")) if stan.settings(f) or not f.stat().st_size]
        if not files:
            raise InputError(f"The folder {path} is not a Zarr store and has no CmdStan CSV files.")
        return stan.read_stan(files)
    if str(path) != "-":
        with path.open("rb") as file:
            start = file.read(4)
        if start == b"\x89HDF" or (start and path.suffix == ".nc"):
            return read_tree(path, "netcdf")
        if start == b"PK\x03\x04" and path.suffix != ".xlsx":
            return read_tree(path, "zip")
        if stan.settings(path):
            return stan.read_stan(paths)
    return _read_table(path)


def _read_table(path: Path) -> Draws:
    table = read_table(path, [])
    names = [name for name in table.header if name]
    if all(name.lstrip("-")[:1].isdigit() for name in names):
        raise InputError(f"{path} has no header. Its first row must name the quantities.")
    if not table.last_row_is_whole:
        raise InputError(f"{path} is truncated: its last row is short.")
    return from_rows(names, np.column_stack([table.numbers(name) for name in names]))
