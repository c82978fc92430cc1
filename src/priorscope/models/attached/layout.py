"""Where each parameter lies in a row of unconstrained numbers."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np

from priorscope.models.attached.backend import Backend, Box, Values
from priorscope.models.fits.placement import Placed
from priorscope.models.fits.quantities import Quantities
from priorscope.numerics.arrays import Array


class Layout:
    """A changed parameter's coordinates span its new support, be that wider or narrower."""

    def __init__(
        self, backend: Backend, quantities: Quantities, draws: Values, changed: Iterable[Placed]
    ) -> None:
        self._quantities, self._coordinates = quantities, dict(backend.coordinates)
        for new in changed:
            self._follow_support(new)
        parts = {key: coordinates.forward(draws) for key, coordinates in self._coordinates.items()}
        for key, box in self._coordinates.items():
            if isinstance(box, Box) and box is not backend.coordinates[key]:
                # Draws outside a narrower support have no coordinates in it, so they start anywhere.
                (low, high), theta = box.ends, draws[key].reshape(parts[key].shape)
                anywhere = np.random.default_rng(0).normal(size=theta.shape)
                parts[key] = np.where((theta < low) | (theta > high), anywhere, parts[key])
        stops = np.cumsum([part.shape[1] for part in parts.values()])
        self._columns = {
            key: slice(stop - parts[key].shape[1], stop)
            for key, stop in zip(parts, stops, strict=True)
        }
        self.start, self.size = np.hstack(list(parts.values())), int(stops[-1])

    def _follow_support(self, new: Placed) -> None:
        for name, places in self._quantities.split(new.selection):
            if isinstance(box := self._coordinates.get(name), Box):
                low, high = (end.astype(float) for end in box.ends)
                low[places], high[places] = new.fixed_ends(self._quantities)
                self._coordinates[name] = replace(
                    box, low=low.reshape(box.shape), high=high.reshape(box.shape)
                )

    def values(self, rows: Array) -> tuple[dict[str, Array], Array]:
        """The parameters, and the log Jacobian."""
        values: dict[str, Array] = {}
        total = np.zeros(len(rows))
        for key, coordinates in self._coordinates.items():
            found, log_jacobian = coordinates.backward(rows[:, self._columns[key]])
            values |= found
            total += log_jacobian
        return values, total

    def columns_of(self, selection: Array) -> Array:
        """The coordinates of these quantities; all there are if they have none of their own."""
        found = [np.array([], dtype=int)]
        for name, places in self._quantities.split(selection):
            columns = np.arange(self.size)[self._columns.get(name, slice(None))]
            found.append(
                columns[places] if isinstance(self._coordinates.get(name), Box) else columns
            )
        return np.concatenate(found)

    def name_of(self, column: int) -> str:
        return (
            next(key for key, columns in self._columns.items() if column < columns.stop)
            or "its parameters"
        )

    @cached_property
    def bounded(self) -> Array:
        """The coordinates that are known to be logs or logits."""
        found = np.zeros(self.size, dtype=bool)
        for key, coordinates in self._coordinates.items():
            found[self._columns[key]] = (
                np.isfinite(coordinates.ends).any(axis=0)
                if isinstance(coordinates, Box)
                else key != ""
            )
        return found

    @cached_property
    def moments(self) -> tuple[Array, Array]:
        """Each coordinate's mean and variance over the draws."""
        return self.start.mean(axis=0), self.start.var(axis=0)
