"""What the user's Rscript finds in an .rds file."""

import json
import math
import os
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from priorscope.errors import InputError
from priorscope.fits.files.columns import from_columns
from priorscope.fits.files.draws import Draws, from_array
from priorscope.numerics.arrays import Array

_SCRIPT = Path(__file__).with_name("export.R")
_EXPORT = "save the draws with write.csv(posterior::as_draws_df(fit), ...)"
_PROBLEMS = {
    "unreadable": "R can't read {path} as a file from saveRDS: {detail}.",
    "not_a_fit": "{path} holds an R {detail}, and not a brms or rstanarm fit. For another fit, "
    f"{_EXPORT}.",
    "no_package": "{path} needs the R package {detail}, which the Rscript on the PATH lacks.",
    "not_sampled": "{path} was fitted with algorithm = {detail!r}, so its draws are not from the "
    "posterior. Refit with algorithm = 'sampling'.",
    "no_draws": "{path} is a model with no draws. Sample it first.",
    "imputed": "{path} joins fits to several data sets, which are not one posterior. Save each by "
    "itself, from brm_multiple(..., combine = FALSE).",
}


def exported(path: Path) -> dict[str, Any]:
    """As export.R wrote it, with every number in an array."""
    path.open("rb").close()  # a missing file is not R's to report
    if not (rscript := shutil.which("Rscript")):
        raise InputError(
            f"Reading {path} needs R, and there is no Rscript on the PATH. Add it, or {_EXPORT}."
        )
    with tempfile.TemporaryDirectory() as folder:
        paths = {"PRIORSCOPE_FIT": str(path.absolute()), "PRIORSCOPE_FOLDER": folder}
        done = subprocess.run(
            [rscript, _SCRIPT],
            env=os.environ | paths,
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        if done.returncode or not Path(folder, "fit.json").exists():
            said = " ".join(done.stderr.decode(errors="replace").split())[-300:]
            raise InputError(f"R failed while reading {path}, and said {said!r}.")
        found = _decoded(Path(folder))
    if problem := found.get("problem"):
        detail = " ".join(repr(word)[1:-1] for word in found["detail"].split())
        raise InputError(_PROBLEMS[problem].format(path=path, detail=detail))
    return found


def _decoded(folder: Path) -> dict[str, Any]:
    with (folder / "numbers.bin").open("rb") as numbers:

        def with_arrays(entry: dict[str, Any]) -> Any:
            if "" not in entry:
                return entry
            return np.fromfile(numbers, "<f8", math.prod(entry[""])).reshape(entry[""], order="F")

        text = (folder / "fit.json").read_bytes().decode(errors="replace")
        return json.loads(text, object_hook=with_arrays, strict=False)


def spans(shapes: Mapping[str, Array]) -> dict[str, Array]:
    """Each Stan variable's places in a row that holds them all, in its own shape."""
    found, start = {}, 0
    for name, shape in shapes.items():
        size = int(shape.prod())
        found[name] = start + np.arange(size).reshape(shape.astype(int), order="F")
        start += size
    return found


@dataclass(frozen=True, eq=False)
class Columns:
    """A fit's draws after warm-up. `values` has one for each name, with the chains end to end."""

    values: dict[str, Array]
    chains: int
    diverging: Array
    # By the Stan program's name for it: a variable's columns, in its own shape.
    variables: dict[str, Array]
    # For the model to take up. A total log likelihood must not be exported as a pointwise one.
    statistics: dict[str, Array] = field(default_factory=dict)

    @classmethod
    def of(cls, draws: Mapping[str, Any]) -> "Columns":
        names, places = np.array(draws["names"], dtype=object), spans(draws["saved"])
        if len(set(names)) < names.size:
            twice = next(name for name in names if (names == name).sum() > 1)
            raise InputError(f"The fit has two quantities named {twice!r}. Rename the predictor.")
        if sum(each.size for each in places.values()) != names.size:
            raise InputError(f"The fit's columns don't match its own list of them, so {_EXPORT}.")
        return cls(
            dict(zip(names, np.vstack(draws["chains"]).T, strict=True)),
            len(draws["chains"]),
            np.vstack(draws["diverging"]),
            {k: np.array(names[at], dtype=object) for k, at in places.items()},
        )

    def gathered(self, names: Any) -> Array:
        """These columns, shaped (points, ...)."""
        names, points = np.asarray(names, dtype=object), next(iter(self.values.values())).size
        return np.array([self.values[name] for name in names.flat]).T.reshape(points, *names.shape)

    def add(self, stem: str, values: Array) -> Array:
        """New columns, from values shaped (points, ...), numbered as in Stan. Returns their names."""
        shape = values.shape[1:]
        labels = [",".join(str(i + 1) for i in at) for at in np.ndindex(shape)]
        names = [f"{stem}[{label}]" for label in labels] if shape else [stem]
        if taken := self.values.keys() & {stem, *names}:
            raise InputError(f"The name {min(taken)!r} is needed for a parameter. Rename yours.")
        self.values.update(zip(names, values.reshape(len(values), -1).T, strict=True))
        return np.array(names, dtype=object).reshape(shape)

    def as_draws(self, package: str, model: Any, responses: Mapping[str, Array]) -> Draws:
        names = list(self.values)
        values = np.hstack([self.gathered(names), self.diverging])
        draws = from_columns(
            [*names, "divergent__"], values.reshape(self.chains, -1, len(names) + 1)
        )
        observed = partial(_observed, responses)
        stats = {k: from_array(k, v.reshape(self.chains, -1)) for k, v in self.statistics.items()}
        return replace(
            draws, interface=package, model=model, other_groups=observed, sample_stats=stats
        )


def _observed(responses: Mapping[str, Array]) -> dict[str, Any]:
    """By these, a refit to other data is told from one under other priors."""
    import xarray

    arrays = {k: ([f"{k}_dim_{i}" for i in range(v.ndim)], v) for k, v in responses.items()}
    return {"observed_data": xarray.Dataset(arrays)} if arrays else {}
