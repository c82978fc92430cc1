"""From paths to the reader of each kind of file, and from a folder to the files of its run."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from priorscope.errors import InputError
from priorscope.fits.files import coda, stan
from priorscope.fits.files.columns import from_tables, indexed_grid
from priorscope.fits.files.draws import Draws
from priorscope.fits.files.layouts import is_log_with_burn_in
from priorscope.fits.files.trees import read_tree
from priorscope.tables.content import Stored
from priorscope.tables.grid import Grid, read_grid
from priorscope.tables.kinds import zip_kind
from priorscope.tables.parquet import is_parquet, read_parquet


def read_paths(given: Sequence[Any]) -> Draws:
    try:
        return _read([Path(each) for each in given])
    except OSError as error:
        raise InputError(f"Can't read {error.filename}: {error.strerror}.") from None


def _read(paths: Sequence[Path]) -> Draws:
    if len(paths) == 1 and (kind := _kind_of_tree(paths[0])):
        return read_tree(paths[0], kind)
    files = [
        file for path in paths for file in (_run_in(path) if path.is_dir() else [Stored(path)])
    ]
    if any(map(stan.settings, files)):
        return stan.read_stan(files)
    if any(map(coda.is_coda, files)):
        return coda.read_coda(files)
    return from_tables([_grid(file) for file in files], [file.name for file in files])


def _kind_of_tree(path: Path) -> str | None:
    if path.is_dir():
        return "zarr" if (path / "zarr.json").exists() or (path / ".zgroup").exists() else None
    if not (path.is_file() and (file := Stored(path)).is_plain_file):
        return None
    if file.start.startswith(b"PK\x03\x04") and zip_kind(path, file.name) == "zarr":
        return "zip"
    return "netcdf" if file.start.startswith(b"\x89HDF") else None


def _grid(file: Stored) -> Grid:
    return indexed_grid(read_parquet(file)) if is_parquet(file) else read_grid(file)


def _run_in(folder: Path) -> list[Stored]:
    """A folder may also hold data, profiles, diagnostics and the output of other methods."""
    files = [Stored(path) for path in sorted(folder.iterdir()) if path.is_file()]
    tables = _named(files, r".*\.csv")
    if any(map(stan.settings, tables)):
        # An empty CSV is a chain that died.
        return [file for file in tables if stan.settings(file) or not file.start]
    if indexes := [file for file in files if coda.is_index(file)]:
        return _one_run(folder, {file.path.name: [file] for file in indexes})
    runs: dict[str, list[Stored]] = {}
    for file in filter(is_log_with_burn_in, _named(files, r".*\.(p|log)")):
        # Only MrBayes' names show that two files are runs of one analysis.
        runs.setdefault(re.sub(r"\.run\d+(?=\.p)", ".run*", file.path.name), []).append(file)
    if not runs:
        raise InputError(
            f"The folder {folder} is not a Zarr store, and has no draws from Stan, JAGS, MrBayes or "
            "BEAST. If it holds tables of draws, name the files."
        )
    return _one_run(folder, runs)


def _named(files: Sequence[Stored], pattern: str) -> list[Stored]:
    return [file for file in files if re.fullmatch(rf"{pattern}(\.gz)?", file.path.name, re.I)]


def _one_run(folder: Path, runs: dict[str, list[Stored]]) -> list[Stored]:
    if len(runs) > 1:
        raise InputError(
            f"The folder {folder} holds {', '.join(runs)}, which may be different analyses. Name "
            "the files of one."
        )
    return next(iter(runs.values()))
