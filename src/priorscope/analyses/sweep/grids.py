"""The values that a sweep visits."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from priorscope.analyses.sweep.path import Template
from priorscope.errors import InputError, suggest
from priorscope.models.base import Model
from priorscope.numerics.arrays import Array
from priorscope.tables.frames import as_numbers

MOST_POINTS = 20_000
_RESERVED = ("estimate", "low", "high", "distance", "probability", "log_bf10", "holds", "reliable")


def checked_grids(
    over: Any, template: Template, points: int | None, model: Model
) -> dict[str, Array]:
    if not isinstance(over, Mapping) or len(over) not in (1, 2):
        raise InputError("over must give a range for one or two names, as in over={'s': (0.1, 2)}.")
    for name in over:
        if name not in template.names:
            hint = (
                suggest(name, template.names)
                if template.names
                else "Put the name in a number's place."
            )
            raise InputError(f"The prior {template} does not use {name!r}. {hint}")
        if name in _RESERVED:
            raise InputError(
                f"{name!r} names a column of the result. Call the swept value something else."
            )
    if (missing := template.names - set(over)) and not model.open_places:
        raise InputError(f"The name {min(missing)!r} in the prior has no value. Add it to over.")
    count = (101 if len(over) == 1 else 21) if points is None else points
    if not (isinstance(count, int | np.integer) and 2 <= count <= MOST_POINTS):
        raise InputError(
            f"points must be a whole number from 2 to the limit of {MOST_POINTS:,}; got {points!r}."
        )
    grids = {}
    for name, given in over.items():
        values = as_numbers(given, f"over[{name!r}]")
        if (
            values.ndim != 1
            or values.size < 2
            or not np.isfinite(values).all()
            or (values[0] >= values[1] and values.size == 2)
        ):
            raise InputError(
                f"over[{name!r}] must be a range (low, high) with low < high, or a list of values."
            )
        spacing = np.geomspace if is_logarithmic(values) else np.linspace
        grids[name] = (
            spacing(values[0], values[1], count) if values.size == 2 else np.unique(values)
        )
    if np.prod([grid.size for grid in grids.values()]) > MOST_POINTS:
        raise InputError(f"The sweep has more points than the limit of {MOST_POINTS:,}.")
    return grids


def is_logarithmic(values: Array) -> bool:
    """Whether rising values span enough of a factor to be spaced, searched and drawn in logs."""
    return bool(values[0] > 0 and values[-1] > 15 * values[0])


def combinations(grids: Mapping[str, Array]) -> dict[str, Array]:
    """Every setting of the names, with the first changing fastest."""
    return dict(zip(grids, (axis.ravel() for axis in np.meshgrid(*grids.values())), strict=True))
