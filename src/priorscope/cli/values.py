"""Option values that hold more than one thing."""

import runpy
from collections.abc import Callable, Sequence
from typing import Any

from priorscope.cli.data import typed_number
from priorscope.errors import InputError, suggest
from priorscope.fits.fit import Fit
from priorscope.models.difference import Difference


def named(entries: Sequence[str] | None, sign: str, example: str) -> dict[str, str]:
    """Entries such as "b ~ normal(0, 1)", by name."""
    found: dict[str, str] = {}
    for entry in entries or ():
        name, _, value = (part.strip() for part in entry.partition(sign))
        if not (name and value):
            raise InputError(f"Can't read {entry!r}. Write it as in {example!r}.")
        if name in found:
            raise InputError(f"{name} is given twice.")
        found[name] = value
    return found


def priors_by_name(entries: Sequence[str] | None) -> dict[str, str]:
    return named(entries, "~", "b ~ normal(0, 1)")


def interval(text: str) -> tuple[float | None, float | None]:
    """LOW:HIGH, where either may be left out."""
    parts = [part.strip() for part in text.split(":")]
    if len(parts) != 2 or any(part and typed_number(part) is None for part in parts):
        raise InputError(f"Can't read the range {text!r}. Write it as LOW:HIGH, such as 0:1.")
    return typed_number(parts[0]), typed_number(parts[1])


def null_value(text: str | None) -> Any:
    """A number, or LOW:HIGH."""
    if text is None or typed_number(text) is not None:
        return text and typed_number(text)
    return interval(text)


def load_function(reference: str) -> Callable[..., Any]:
    path, _, name = reference.rpartition(":")
    if not path.endswith(".py"):
        raise InputError(f"Name the function as FILE.py:FUNCTION; got {reference!r}.")
    try:
        names = runpy.run_path(path)
    except Exception as error:
        raise InputError(f"Can't run {path}: {error!r}.") from None
    if name not in names:
        known = [key for key in names if not key.startswith("_")]
        raise InputError(f"{path} does not define {name!r}. {suggest(name, known)}")
    return names[name]


def prior_for(model: Any, entries: Sequence[str] | None, option: str) -> Any:
    """An option's priors in the form that the model takes: one, a pair, or a dict."""
    if not entries:
        return None
    if isinstance(model, Fit):
        return priors_by_name(entries)
    if len(entries) != 1 + isinstance(model, Difference):
        wanted = (
            "twice, for the first arm and then the second"
            if isinstance(model, Difference)
            else "once"
        )
        raise InputError(f"For this model, give {option} {wanted}.")
    return tuple(entries) if entries[1:] else entries[0]
