"""The entrance for .rds files."""

import os
from pathlib import Path
from typing import Any

from priorscope.errors import InputError
from priorscope.fits.files.draws import Draws
from priorscope.fits.files.r.brms import from_brms
from priorscope.fits.files.r.rstanarm import from_rstanarm
from priorscope.fits.files.r.saved import exported


def _listed(source: Any) -> list[Any]:
    return list(source) if isinstance(source, list | tuple) else [source]


def is_rds(source: Any) -> bool:
    paths = (each for each in _listed(source) if isinstance(each, str | os.PathLike))
    return any(Path(path).suffix.casefold() == ".rds" for path in paths)


def read_rds(source: Any) -> Draws:
    path, *others = _listed(source)
    if others:
        raise InputError("An .rds file is a whole fit, so give only one.")
    try:
        found = exported(Path(path))
    except OSError as error:
        raise InputError(f"Can't read {error.filename}: {error.strerror}.") from None
    return {"brms": from_brms, "rstanarm": from_rstanarm}[found["package"]](found)
