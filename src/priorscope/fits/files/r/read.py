"""The entrance for .rds files."""

import os
from pathlib import Path
from typing import Any

from priorscope.errors import InputError
from priorscope.fits.files.draws import Draws
from priorscope.fits.files.r.brms import from_brms
from priorscope.fits.files.r.rstanarm import from_rstanarm
from priorscope.fits.files.r.saved import exported


def is_rds(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) and Path(source).suffix.casefold() == ".rds"


def read_rds(path: Any) -> Draws:
    try:
        found = exported(Path(path))
    except OSError as error:
        raise InputError(f"Can't read {error.filename}: {error.strerror}.") from None
    return {"brms": from_brms, "rstanarm": from_rstanarm}[found["package"]](found)
