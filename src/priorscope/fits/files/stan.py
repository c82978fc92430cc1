"""The CSV files of CmdStan and RStan. Elements keep Stan's numbers, which start at 1."""

import io
import math
import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from priorscope.errors import InputError
from priorscope.fits.files.columns import stacked
from priorscope.fits.files.draws import Draws
from priorscope.fits.files.stan_names import from_stan_columns
from priorscope.notes import Note
from priorscope.numerics.arrays import Array
from priorscope.tables.content import Stored

# The comments, which may hold paths in any encoding, and then the header.
_TOP = re.compile(rb"(?:\xef\xbb\xbf)?((?:\s*#[^\n]*\n)*+)\s*([^\r\n]*)")
# RStan names its method only in its first line.
_RSTAN_METHODS = {"Point Estimate Generated": "optimize", "(Variational Bayes)": "variational"}
_END_OF_WARM_UP = b"\n# Adaptation terminated"


def settings(file: Stored) -> dict[str, str]:
    """The run's configuration, from the comments above the header. Empty if it is not Stan's."""
    comments = _top(file.start)[1].decode("latin-1")
    found = dict(re.findall(r"^#[ \t]*(\w+)[ \t]*=[ \t]*(\S+)", comments, flags=re.MULTILINE))
    for words, method in _RSTAN_METHODS.items():
        if words in comments.partition("\n")[0]:
            found["method"] = method
    return found if "stan_version_major" in found else {}


def _top(content: bytes) -> re.Match[bytes]:
    match = _TOP.match(content)
    assert match
    return match


def read_stan(files: Sequence[Stored]) -> Draws:
    """Diagnostic files and other methods' output are passed over, if there are chains too."""
    chains = [_read_chain(file) for file in files]
    if not (found := {f: c for f, c in zip(files, chains, strict=True) if not isinstance(c, str)}):
        raise InputError(f"{files[0].name} is {chains[0]}")
    headers, rows = zip(*found.values(), strict=True)
    values = stacked([file.name for file in found], headers, rows)
    draws = from_stan_columns(headers[0].split(","), values)
    return _without_fixed(draws) if any(_is_fixed(settings(file)) for file in found) else draws


def _without_fixed(draws: Draws) -> Draws:
    """A parameter that was held at its initial value would seem insensitive to any prior."""
    fixed = [name for name, v in draws.posterior.items() if not np.ptp(v.values, axis=1).any()]
    if not (drawn := {name: v for name, v in draws.posterior.items() if name not in fixed}):
        raise InputError(
            "This is a fixed-parameter run in which nothing is drawn. Sample with NUTS."
        )
    notes = [Note("fixed_parameters", names=fixed)] if fixed else []
    return replace(draws, posterior=drawn, notes=(*draws.notes, *notes))


def _read_chain(file: Stored) -> tuple[str, Array] | str:
    """Its header and kept draws; or, if it is Stan's but no chain, what it is."""
    if not (run := settings(file)):
        kind = "not a Stan output file, as the others are" if file.start else "empty"
        raise InputError(f"{file.name} is {kind}.")
    if (method := run.get("method", "sample")) != "sample":
        return f"from Stan's {method} method; MCMC draws are needed."
    content = file.content()
    top = _top(content)
    header = top[2].decode("utf-8", "replace").replace(" ", "")
    if _is_diagnostic(header):
        return "Stan's diagnostic file, with momenta and gradients. Give the run's output file."
    if content.find(b"\n" + top[2], top.end()) > 0 and header:
        raise InputError(f"{file.name} holds several chains in turn. Give each its own file.")
    try:
        warm_up, kept = _promised_rows(run)
        body = io.BytesIO(content)
        body.seek(top.end())
        # The warning is of an empty table, reported below.
        with warnings.catch_warnings(action="ignore"):
            rows = np.loadtxt(body, delimiter=",", ndmin=2, encoding="latin-1")
    except KeyError as error:
        raise InputError(f"The comments of {file.name} don't give the run's {error}.") from None
    except (ValueError, ZeroDivisionError) as error:
        cause = str(error).partition(";")[0].rstrip(".")
        # Stan ends every line, and a spreadsheet that saved the file again would have too.
        state = "is not as Stan wrote it" if content.endswith(b"\n") else "is truncated"
        raise InputError(f"{file.name} {state}: {cause}.") from None
    # This mark is surer than the settings, which not every interface writes as it used them.
    if (mark := content.find(_END_OF_WARM_UP, top.end())) > 0:
        warm_up = len(re.findall(rb"\n[^#\r\n]", content[top.end() : mark]))
    if len(rows) != warm_up + kept:
        cause = (
            "is truncated, or still being written" if len(rows) < warm_up + kept else "was added to"
        )
        raise InputError(
            f"{file.name} {cause}: it has {len(rows)} rows, and its header promises {warm_up + kept}."
        )
    if kept and rows.shape[1] != header.count(",") + 1:
        raise InputError(f"The rows of {file.name} don't have as many cells as its header.")
    return header, rows[warm_up:].reshape(kept, header.count(",") + 1)


def _promised_rows(run: Mapping[str, str]) -> tuple[int, int]:
    """Those of warm-up, and those after it. RStan's `iter` counts both."""
    warm_up, thin = int(run.get("num_warmup", run.get("warmup", 0))), int(run.get("thin", 1))
    kept = int(run["iter"]) - warm_up if "iter" in run else int(run["num_samples"])
    is_saved = run.get("save_warmup", "0").casefold() in ("1", "true") and not _is_fixed(run)
    return math.ceil(warm_up / thin) * is_saved, math.ceil(kept / thin)


def _is_fixed(run: Mapping[str, str]) -> bool:
    return run.get("algorithm", run.get("sampler_t", "")).casefold() == "fixed_param"


def _is_diagnostic(header: str) -> bool:
    """It has each unconstrained parameter, then their momenta, then their gradients."""
    names = [name for name in header.split(",") if not name.endswith("__")]
    own = names[: len(names) // 3]
    return bool(own) and names == [prefix + name for prefix in ("", "p_", "g_") for name in own]
