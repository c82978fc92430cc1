"""CmdStan's CSV files. Elements keep Stan's numbers, which start at 1."""

import math
import re
import warnings
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

import numpy as np

from priorscope.errors import InputError
from priorscope.fits.files.columns import from_columns
from priorscope.fits.files.draws import Draws, unequal_chains
from priorscope.numerics.arrays import Array


def settings(path: Path) -> dict[str, str]:
    """The run's configuration, from the comments above the header. Empty if it is not Stan's."""
    with path.open(encoding="utf-8", errors="replace") as file:
        comments = "".join(takewhile(lambda line: line.startswith("#"), file))
    found = dict(re.findall(r"^#\s*(\w+)\s*=\s*(\S+)", comments, flags=re.MULTILINE))
    return found if "stan_version_major" in found else {}


def read_stan(paths: Sequence[Path]) -> Draws:
    headers, chains = zip(*map(_read_chain, paths), strict=True)
    if len(set(headers)) > 1:
        other = paths[next(i for i, header in enumerate(headers) if header != headers[0])]
        raise InputError(f"{paths[0]} and {other} have different columns, so are not one fit.")
    if len({len(chain) for chain in chains}) > 1:
        raise unequal_chains([len(chain) for chain in chains])
    if len({chain[:20].tobytes() for chain in chains}) < len(chains):
        raise InputError("Two of the CSV files hold the same chain. Give each chain once.")
    parts = (column.partition(".") for column in headers[0].split(","))
    names = [f"{stem}[{index.replace('.', ',')}]" if index else stem for stem, _, index in parts]
    return from_columns(names, np.stack(chains))


def _read_chain(path: Path) -> tuple[str, Array]:
    run = settings(path)
    if not run:
        raise InputError(f"{path} is not a CmdStan output file.")
    if run.get("method", "sample") != "sample":
        raise InputError(f"{path} is from Stan's {run['method']} method; MCMC draws are needed.")
    try:
        # The warning is of an empty table, reported below. Only comments hold anything but ASCII.
        with warnings.catch_warnings(action="ignore"), path.open(encoding="latin-1") as file:
            header = next((line.strip() for line in file if not line.startswith("#")), "")
            rows = np.loadtxt(file, delimiter=",", ndmin=2)
        thin = int(run.get("thin", 1))
        kept = math.ceil(int(run["num_samples"]) / thin)
        saved = run.get("save_warmup", "0").casefold() in ("1", "true")
        warmup = math.ceil(int(run.get("num_warmup", 0)) / thin) * saved
    except (ValueError, KeyError) as error:
        cause = str(error).partition(";")[0]
        raise InputError(f"{path} is truncated or damaged: {cause}.") from None
    if rows.shape != (warmup + kept, header.count(",") + 1):
        raise InputError(
            f"{path} is truncated or damaged: it has {len(rows)} rows, and its header promises "
            f"{warmup + kept}."
        )
    return header, rows[warmup:]
