"""What one call of a verb asks of a model: the quantities to show, and the runs that it may make."""

import fnmatch
from collections.abc import Callable, Iterable, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from priorscope.errors import InputError, suggest
from priorscope.numerics.arrays import Array

VarNames = str | Iterable[str] | None
RUNS = 6


def checked_runs(runs: Any) -> int:
    if runs is None:
        return RUNS
    if isinstance(runs, bool) or not isinstance(runs, Integral) or int(runs) < 0:
        raise InputError(f"runs must be a whole number, 0 or more; got {runs!r}.")
    return int(runs)


def chosen(var_names: Any, select: Callable[[str], Array], count: int) -> Array:
    """The numbers of the quantities asked for, in the order asked. "~name" leaves some out."""
    is_several = isinstance(var_names, Iterable) and not isinstance(var_names, str)
    keys = list(var_names) if is_several else [var_names]
    if not keys or not all(isinstance(key, str) for key in keys):
        raise InputError(f"var_names must be a name or a list of names; got {var_names!r}.")
    wanted = [select(key) for key in keys if not key.startswith("~")] or [np.arange(count)]
    unwanted = [select(key[1:]) for key in keys if key.startswith("~")]
    numbers = np.concatenate(wanted)
    numbers = numbers[np.sort(np.unique(numbers, return_index=True)[1])]
    numbers = numbers[~np.isin(numbers, np.concatenate([[], *unwanted]))]
    if not numbers.size:
        raise InputError(f"var_names={var_names!r} leaves no quantity to show.")
    return numbers


def chosen_among(var_names: Any, names: Sequence[str]) -> Array:
    """As `chosen`, where only the names are at hand, such as those of a result's rows."""

    def select(key: str) -> Array:
        whole, *parts = key.split(" except ")
        if key not in names and parts:
            return np.setdiff1d(select(whole), np.concatenate([*map(select, parts)]))
        text, pattern = _squeezed(key), _squeezed(key).replace("[", "[[]")
        found = [i for i, name in enumerate(names) if name == key] or [
            i
            for i, name in enumerate(map(_squeezed, names))
            if fnmatch.fnmatchcase(name if "[" in text else name.partition("[")[0], pattern)
        ]
        if not found:
            known = dict.fromkeys(name if "[" in key else name.partition("[")[0] for name in names)
            raise InputError(f"There is no quantity {key!r} here. {suggest(key, known)}")
        return np.array(found)

    return chosen(var_names, select, len(names))


def _squeezed(name: str) -> str:
    return "".join(name.split())
