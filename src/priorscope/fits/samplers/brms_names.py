"""The map between a Stan program's variables and the names that brms gives their elements."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import groupby

import numpy as np

from priorscope.errors import InputError
from priorscope.fits.files.r.brms import BrmsFit, cholesky_factors
from priorscope.fits.samplers.backend import Values
from priorscope.fits.variables.quantities import Quantities
from priorscope.numerics.arrays import Array

# One of the fit's variables, some places in it, and theirs in one of Stan's.
_Part = tuple[str, Array, Array]


class Names:
    """Values are shaped (points, ...). A Cholesky factor is held as its correlations."""

    def __init__(self, fit: BrmsFit, quantities: Quantities) -> None:
        self.shapes = {name: variable.shape for name, variable in quantities.variables.items()}
        self._saved = _located(fit.columns, quantities)
        self.factors = _located(fit.correlations, quantities)
        self._held = self._saved | self.factors

    def __iter__(self) -> Iterator[str]:
        return iter(self._held)

    def holders(self, names: Iterable[str]) -> list[str]:
        """The fit's variables that hold these of Stan's."""
        parts = (part for name in names if name in self._held for part in self._held[name][1])
        return list(dict.fromkeys(variable for variable, _, _ in parts))

    def elements(self, name: str) -> list[tuple[str, int]]:
        """For each element in C order: the fit's variable that holds it, and its place there."""
        found = {
            position: (variable, place)
            for variable, places, positions in self._held[name][1]
            for place, position in zip(places.tolist(), positions.tolist(), strict=True)
        }
        return [found[position] for position in range(len(found))]

    def to_stan(self, values: Values, names: Iterable[str]) -> dict[str, Array]:
        found = {}
        for name in names:
            shape, parts = self._held[name]
            points = len(values[parts[0][0]])
            flat = np.empty((points, int(np.prod(shape))))
            for variable, places, positions in parts:
                flat[:, positions] = values[variable].reshape(points, -1)[:, places]
            shaped = flat.reshape(points, *shape)
            found[name] = cholesky_factors(shaped) if name in self.factors else shaped
        return found

    def to_brms(self, values: Values) -> dict[str, Array]:
        """The fit's variables that these give in full."""
        given = [(self._saved[name], each) for name, each in values.items() if name in self._saved]
        for name in self.factors.keys() & values.keys():
            matrices = values[name] @ values[name].mT
            below = matrices[..., *np.tril_indices(matrices.shape[-1], -1)]
            given.append((self.factors[name], below))
        flat: dict[str, Array] = {}
        filled: dict[str, Array] = {}
        for (_, parts), each in given:
            for variable, places, positions in parts:
                size = int(np.prod(self.shapes[variable]))
                columns = flat.setdefault(variable, np.empty((len(each), size)))
                columns[:, places] = each.reshape(len(each), -1)[:, positions]
                filled.setdefault(variable, np.zeros(size, dtype=bool))[places] = True
        return {k: v.reshape(len(v), *self.shapes[k]) for k, v in flat.items() if filled[k].all()}


def _located(
    columns: Mapping[str, Array], quantities: Quantities
) -> dict[str, tuple[tuple[int, ...], list[_Part]]]:
    found = {}
    for name, names in columns.items():
        # The log prior and the log likelihood are not among the quantities.
        with suppress(InputError):
            owners = [next(quantities.split(quantities.select(each))) for each in names.flat]
            parts = []
            for variable, run in groupby(enumerate(owners), key=lambda entry: entry[1][0]):
                positions, places = np.array([(at, place[0]) for at, (_, place) in run]).T
                parts.append((variable, places, positions))
            if parts:
                found[name] = names.shape, parts
    return found
