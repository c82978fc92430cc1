"""A user's formulas and functions, evaluated on a fit's quantities."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np

from priorscope.errors import InputError
from priorscope.language.arithmetic import CONSTANTS, evaluate
from priorscope.language.syntax import Name, Node, walk
from priorscope.models.fits.quantities import Quantities
from priorscope.numerics.arrays import Array
from priorscope.readers.fits.draws import unmasked

# From a dict of arrays shaped (points, ...) to an array shaped (points, ...).
Function = Callable[[Mapping[str, Array]], Array]


def evaluate_on(node: Node, quantities: Quantities) -> Array:
    """A formula's value at each draw, which is the last axis."""
    names = {part.text for part in walk(node) if isinstance(part, Name)}
    names = {n for n in names if n in quantities.variables or n.casefold() not in CONSTANTS}
    if not names:
        raise InputError("The formula names none of the fit's quantities.")
    vectors = sorted(
        name for name in names if name in quantities.variables and quantities.variables[name].shape
    )
    like = max(vectors, key=lambda name: len(quantities.variables[name].shape), default="")
    return np.asarray(evaluate(node, {name: quantities.aligned(name, like) for name in names}))


class _ByName(Mapping[str, Array]):
    """Draws shaped (points, ...), read only when a function asks for them."""

    def __init__(self, quantities: Quantities) -> None:
        self._quantities = quantities

    def __getitem__(self, name: str) -> Array:
        if name not in self._quantities.variables:
            raise KeyError(name)
        return self._quantities.by_point(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._quantities.variables)

    def __len__(self) -> int:
        return len(self._quantities.variables)


def call_on(function: Function, quantities: Quantities, name: str) -> Array:
    """A user's function of the draws."""
    points = int(np.prod(next(iter(quantities.variables.values())).values.shape[:2]))
    try:
        with np.errstate(all="ignore"):
            values = np.asarray(unmasked(function(_ByName(quantities))), dtype=float)
    except Exception as error:
        raise InputError(
            f"{name} failed ({error!r}). It gets a dict of arrays shaped (points, ...), with the "
            f"keys {', '.join(list(quantities.variables)[:10])}."
        ) from error
    if values.shape[:1] != (points,):
        raise InputError(f"{name} must return one value a point: ({points},), not {values.shape}.")
    return values
