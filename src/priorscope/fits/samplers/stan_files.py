"""A Stan program and its data, from the files and objects that users have."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from priorscope.errors import InputError
from priorscope.fits.samplers.backend import Program
from priorscope.fits.samplers.from_stan import StanBackend
from priorscope.fits.samplers.stan_program import StanProgram
from priorscope.language.stan.tokens import MOST_CHARACTERS

MOST_INCLUDES = 100
# Comments and strings come first, so that an #include in one is passed over.
_INCLUDE = re.compile(
    r'//[^\n]*|/\*.*?(?:\*/|\Z)|"[^"\n]*"|\#include\s*(?:"([^"\n]+)"|<([^>\n]+)>|(\S+))', re.DOTALL
)


def from_path(path: str | os.PathLike[str], data: Any, folders: Sequence[Path] = ()) -> StanProgram:
    if "{" in str(path) and ";" in str(path):
        raise InputError("model must be the path of a .stan file, and not the program's text.")
    return StanProgram(_text(Path(path), folders), _data(data))


def from_cmdstanpy(model: Any, data: Any) -> StanProgram:
    if not model.stan_file:
        raise InputError("This CmdStanModel has no .stan file. Give that file's path as the model.")
    # Its include paths are private, but Stan's compiler lists the files that it finds there.
    included = model.src_info().get("included_files", []) if "#include" in model.code() else []
    return from_path(
        model.stan_file, data, [folder for file in included for folder in Path(file).parents]
    )


def from_bridgestan(model: Any) -> Program:
    """With its text, if that lies beside the library and has not been changed since."""
    library = Path(model.lib_path)
    source = library.with_name(f"{library.stem.removesuffix('_model')}.stan")
    with suppress(InputError):
        if source.exists() and source.stat().st_mtime <= library.stat().st_mtime:
            return StanProgram(_text(source, ()), _parsed(model.data or "{}", "the data"), model)
    return StanBackend(model)


def _text(path: Path, folders: Sequence[Path]) -> str:
    """With each included file in its place."""
    read: list[Path] = []

    def included(match: re.Match[str]) -> str:
        if not match.lastindex:
            return match[0]
        places = [folder / match[match.lastindex] for folder in (*folders, path.parent, Path())]
        return whole(next(filter(Path.is_file, places), places[len(folders)]))

    def whole(file: Path) -> str:
        if len(read) > MOST_INCLUDES:
            raise InputError(f"{path} includes over {MOST_INCLUDES} files, or includes itself.")
        read.append(file)
        return _INCLUDE.sub(included, _contents(file, MOST_CHARACTERS + 1))[: MOST_CHARACTERS + 1]

    return whole(path)


def _contents(path: Path, most: int = -1) -> str:
    try:
        # Stan allows other characters than ASCII only in comments and strings.
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return file.read(most)
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}.") from None


def _data(data: Any) -> Mapping[str, Any] | None:
    if isinstance(data, str | os.PathLike):
        return _parsed(_contents(Path(data)), str(data))
    if not isinstance(data, Mapping | None):
        raise InputError(f"data must be a dict, or a JSON file's path; got {type(data).__name__}.")
    return data


def _parsed(text: str, name: str) -> Mapping[str, Any]:
    try:
        found = json.loads(text)
    except (ValueError, RecursionError) as error:
        advice = " It looks like R's dump format: save it with cmdstanr::write_stan_json." * (
            "<-" in text
        )
        raise InputError(f"{name} is not JSON: {error}.{advice}") from None
    if not isinstance(found, dict):
        raise InputError(f"{name} must hold one JSON object, with a name for each variable.")
    return found
