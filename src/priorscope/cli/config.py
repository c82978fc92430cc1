"""`priorscope audit FILE.toml`: the file's keys are the command's options."""

import tomllib
from pathlib import Path
from typing import Any

from priorscope.cli.options import dashed
from priorscope.cli.source import model_named
from priorscope.errors import InputError
from priorscope.models.inputs import Kind

_MOST_BYTES = 100_000
# The audit's own keys whose values are not plain. A model declares the kinds of its own.
_KINDS = {
    **dict.fromkeys(("data", "output", "plot"), Kind.FILES),
    **dict.fromkeys(("prior", "alternative"), Kind.PRIORS),
    "null": Kind.FORMULAS,
}
_SIGNS = {Kind.PRIORS: " ~ ", Kind.RANGES: "=", Kind.FORMULAS: "="}


def with_config(arguments: list[str]) -> list[str]:
    """The arguments with the file spelled out. Options on the command line win."""
    if arguments[:1] != ["audit"] or not "".join(arguments[1:2]).lower().endswith(".toml"):
        return arguments
    path, rest = Path(arguments[1]), arguments[2:]
    try:
        with path.open("rb") as file:
            content = file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}.") from None
    return ["audit", *options_from(content, path, {word.partition("=")[0] for word in rest}), *rest]


def options_from(content: bytes, path: Path, overridden: set[str]) -> list[str]:
    if len(content) > _MOST_BYTES:
        raise InputError(f"{path} is larger than the limit of {_MOST_BYTES:,} bytes.")
    try:
        table = tomllib.loads(content.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"Can't read {path} as TOML: {error}.") from None
    if not isinstance(model := table.pop("model", None), str):
        raise InputError(f'{path} must name its model, as in model = "fit".')
    kinds = _KINDS | {name: i.kind for name, i in model_named(model).options().items()}
    options = [model]
    for key, value in table.items():
        name = key.lower().replace("-", "_").replace("alternatives", "alternative")
        option, kind = dashed(name), kinds.get(name, Kind.TEXT)
        if option in overridden or value is False:
            continue
        if value is True:
            options.append(option)
        elif kind is Kind.REFITS:
            for refit in value if isinstance(value, list) else [value]:
                options += _refit_options(refit, path.parent)
        else:
            options += [f"{option}={text}" for text in _texts(name, kind, value, path.parent)]
    return options


def _refit_options(refit: Any, folder: Path) -> list[str]:
    """From a path, or from a table with the refit's `data` and its `fitted` priors."""
    table = refit if isinstance(refit, dict) else {"data": refit}
    if not table.get("data") or table.keys() - {"data", "fitted"}:
        raise InputError("A refit is a path, or a table with data and, if it is needed, fitted.")
    files = _texts("refit", Kind.FILES, table["data"], folder.absolute())
    priors = _texts("fitted", Kind.PRIORS, table.get("fitted", []), folder)
    return ["--refit", *files, *(f"--refit-prior={prior}" for prior in priors)]


def _texts(name: str, kind: Kind, value: Any, folder: Path) -> list[str]:
    """A key's value, as the text of each time that its option is given."""
    if isinstance(value, dict) and kind in _SIGNS:
        texts = [key + _SIGNS[kind] + ":".join(_scalars(name, item)) for key, item in value.items()]
        return [", ".join(texts)] if name == "null" else texts
    texts = _scalars(name, value)
    if kind in (Kind.FILES, Kind.FILE, Kind.PYTHON, Kind.PROGRAM):
        return [str(folder / text) for text in texts]
    if kind is Kind.BY_GROUP:
        return [" ".join(texts)]
    return [":".join(texts)] if name == "null" else texts


def _scalars(name: str, value: Any) -> list[str]:
    items = value if isinstance(value, list) else [value]
    if not all(isinstance(item, str | int | float) for item in items):
        raise InputError(f"The value of {name} must be text, a number, or a list of them.")
    return [str(item) for item in items]
