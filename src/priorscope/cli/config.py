"""`priorscope audit FILE.toml`: the file's keys are the command's options."""

import tomllib
from pathlib import Path
from typing import Any

from priorscope.errors import InputError

_MOST_BYTES = 100_000
_PATHS = ("data", "output", "plot", "attach", "log-likelihood")
_SIGNS = {"fitted": " ~ ", "alternative": " ~ ", "derived": "=", "bounds": "="}


def with_config(arguments: list[str]) -> list[str]:
    """The arguments with the file spelled out. Options on the command line win."""
    if (
        arguments[:1] != ["audit"]
        or len(arguments) < 2
        or not arguments[1].lower().endswith(".toml")
    ):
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
    options = [model]
    for key, value in table.items():
        name = key.lower().replace("_", "-").replace("alternatives", "alternative")
        if f"--{name}" not in overridden and value is not False:
            texts = [
                str(path.parent / text) if name in _PATHS else text for text in _texts(name, value)
            ]
            options += [f"--{name}"] if value is True else [f"--{name}={text}" for text in texts]
    return options


def _texts(name: str, value: Any) -> list[str]:
    if isinstance(value, dict) and name in _SIGNS:
        return [
            f"{key}{_SIGNS[name]}{':'.join(_scalars(name, item))}" for key, item in value.items()
        ]
    return [":".join(_scalars(name, value))] if name == "null" else _scalars(name, value)


def _scalars(name: str, value: Any) -> list[str]:
    items = value if isinstance(value, list) else [value]
    if not all(isinstance(item, str | int | float) for item in items):
        raise InputError(f"The value of {name} must be text, a number, or a list of them.")
    return [str(item) for item in items]
