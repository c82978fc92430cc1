"""A model's parameters as rows of unconstrained numbers, and its density on those rows."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from priorscope.fits.samplers.backend import Backend, Box, Terms, Traceable, Values, point_totals
from priorscope.fits.variables.quantities import Quantities
from priorscope.numerics import transforms
from priorscope.numerics.arrays import Array, LogDensity
from priorscope.numerics.draws.nuts import Gradient
from priorscope.numerics.kernel import REAL, Interval

_BLOCK = 1000


def in_blocks(log_density: LogDensity, rows: Array) -> Array:
    """NaN, from overflow far out or a parameter that the likelihood rules out, counts as zero density."""
    logs = np.concatenate([log_density(rows[i : i + _BLOCK]) for i in range(0, len(rows), _BLOCK)])
    return np.where(logs < np.inf, logs, -np.inf)


class Layout:
    """The model's own coordinates, except that some quantities have other `ends`.

    `typical` holds a few draws. The priors of the `freed` parameters are left out of the density, so
    that they can pass those priors' ends.
    """

    def __init__(
        self,
        backend: Backend,
        quantities: Quantities,
        typical: Values,
        ends: Sequence[tuple[Array, Interval]] = (),
        freed: Collection[str] = (),
    ) -> None:
        self.backend, self.freed = backend, freed
        self._quantities, self._typical = quantities, typical
        self._coordinates = dict(backend.coordinates)
        narrowed = []
        for selection, interval in ends:
            for name, places in quantities.split(selection):
                if name in freed:
                    self._move_ends(name, places, interval)
                else:
                    narrowed += [(number, interval) for number in quantities.of(name)[places]]
        parts = {key: each.forward(typical) for key, each in self._coordinates.items()}
        stops = np.cumsum([0, *(rows.shape[1] for rows in parts.values())]).tolist()
        self.columns = {key: slice(*stops[i : i + 2]) for i, key in enumerate(parts)}
        self.size, self._row = stops[-1], np.hstack([*parts.values()])[0]
        self._walled, self._walls = self._find_walls(narrowed)
        self._narrowed = dict(narrowed)

    def _move_ends(self, name: str, places: Array, interval: Interval) -> None:
        if isinstance(box := self._coordinates[name], Box):
            low, high = (end.astype(float) for end in box.ends)
            low[places], high[places] = interval
            self._coordinates[name] = replace(
                box, low=low.reshape(box.shape), high=high.reshape(box.shape)
            )

    def declared_ends(self, number: int) -> Interval:
        """Where one quantity's own coordinate ends; the whole line if it has none."""
        ((name, (place,)),) = self._quantities.split(np.array([number]))
        if isinstance(box := self._coordinates.get(name), Box):
            return float(box.ends[0][place]), float(box.ends[1][place])
        return self.backend.bounds().get(name, REAL)

    def ends_of(self, number: int) -> Interval:
        (low, high), narrowed = self.declared_ends(number), self._narrowed.get(number, REAL)
        return max(low, narrowed[0]), min(high, narrowed[1])

    def column_of(self, number: int) -> int | None:
        """The column that alone sets a quantity, if there is one."""
        ((name, _),) = self._quantities.split(np.array([number]))
        is_free = isinstance(self._coordinates.get(name), Box) or name in self.backend.bounds()
        columns = self.columns_of(np.array([number])) if is_free else np.zeros(0)
        return int(columns[0]) if len(columns) == 1 else None

    def _find_walls(self, narrowed: Sequence[tuple[int, Interval]]) -> tuple[Array, Array]:
        """A sampler can't meet a wall, so a column that has one is mapped to the line again."""
        walls = {}
        for number, interval in narrowed:
            low, high = self.declared_ends(number)
            inside = [end for end in interval if low < end < high]
            if inside and (found := self._own_coordinate(number, np.array(inside))):
                column, at, rises = found
                first = at[0] if low < interval[0] else -np.inf if rises else np.inf
                last = at[-1] if interval[1] < high else np.inf if rises else -np.inf
                walls[column] = sorted((first, last))
        return np.array([*walls], dtype=int), np.reshape([*walls.values()], (-1, 2)).T

    def _own_coordinate(self, number: int, theta: Array) -> tuple[int, Array, bool] | None:
        """If one column alone sets a quantity: which, where it gives these values, and whether it rises."""
        if (column := self.column_of(number)) is None:
            return None
        ((name, (place,)),) = self._quantities.split(np.array([number]))
        key = name if name in self._coordinates else ""
        values = {k: np.repeat(v[:1], theta.size + 1, axis=0) for k, v in self._typical.items()}
        own = values[name].reshape(theta.size + 1, -1)
        own[1:, place] = theta
        at = self._coordinates[key].forward(values)[:, column - self.columns[key].start]
        return column, at[1:], bool((at[1:] - at[0]) @ (theta - own[0, place]) >= 0)

    def place(self, number: int, theta: Array) -> tuple[int, Array] | None:
        """If one column alone sets a quantity: which, and where it gives those of these values that it can."""
        low, high = self.declared_ends(number)
        if not (found := self._own_coordinate(number, theta[(theta > low) & (theta < high)])):
            return None
        column, at, _ = found
        for walls in self._walls.T[self._walled == column]:
            at = transforms.to_line(at[(at > walls[0]) & (at < walls[1])], *walls)
        return column, at

    def rows(self, values: Values) -> Array:
        """A value that lies past an end has no coordinate, and gets NaN."""
        parts = []
        for key, coordinates in self._coordinates.items():
            parts.append(coordinates.forward(values))
            if isinstance(coordinates, Box) and key in self.freed:
                parts[-1] = _unless_past(values[key].reshape(parts[-1].shape), coordinates.ends)
        rows = np.hstack(parts)
        rows[:, self._walled] = _unless_past(rows[:, self._walled], self._walls)
        return rows

    def values(self, rows: Array) -> tuple[dict[str, Array], Array]:
        """The parameters, and the log Jacobian."""
        rows, log_jacobian = self.unwalled(rows)
        values, more = self._own_values(rows)
        return values, log_jacobian + more

    def unwalled(self, rows: Array) -> tuple[Array, Array]:
        """The model's own coordinates, and the log Jacobian."""
        if not self._walled.size:
            return rows, np.zeros(len(rows))
        rows = rows.copy()
        rows[:, self._walled], logs = transforms.from_line(rows[:, self._walled], *self._walls)
        return rows, logs.sum(axis=1)

    def _own_values(self, rows: Array) -> tuple[dict[str, Array], Array]:
        values: dict[str, Array] = {}
        total = np.zeros(len(rows))
        for key, coordinates in self._coordinates.items():
            found, log_jacobian = coordinates.backward(rows[:, self.columns[key]])
            values |= found
            total += log_jacobian
        return values, total

    def evaluate(self, rows: Array) -> tuple[Values, Terms, Array]:
        """Every quantity that the model gives, its terms, and the log density."""
        values, total = self.values(rows)
        terms = self.backend.terms(values)
        kept = (point_totals(v) for name, v in terms.log_priors.items() if name not in self.freed)
        return values | dict(terms.deterministics), terms, total + terms.log_rest + sum(kept)

    def log_density(self, rows: Array) -> Array:
        return in_blocks(lambda block: self.evaluate(block)[2], rows)

    def gradient(self) -> Gradient:
        """`log_density` for one row, up to a constant. A model is compiled once for each set of ends."""
        boxes = (self._coordinates.get(name) for name in sorted(self.freed))
        ends = (np.array(box.ends).tobytes() for box in boxes if isinstance(box, Box))
        key = (*sorted(self.freed), *ends)
        if key not in self.backend.compiled:
            self.backend.compiled[key] = self.backend.gradient(self._traced, self.size, self.freed)
        own, walled, (low, high) = self.backend.compiled[key], self._walled, self._walls
        one_sided = np.isfinite(low) * 1.0 - np.isfinite(high)

        def inside_walls(row: Array) -> tuple[float, Array]:
            free, row = row[walled], row.copy()
            row[walled], logs = transforms.from_line(free, low, high)
            value, gradient = own(row)
            slope = np.where(one_sided, one_sided, -np.tanh(free / 2))
            gradient[walled] = gradient[walled] * np.exp(logs) + slope
            return value + logs.sum(), gradient

        return inside_walls if walled.size else own

    def _traced(self, xp: Any, row: Any) -> tuple[dict[str, Any], Any]:
        parts = cast(dict[str, Traceable], self._coordinates)
        found = {k: each.traced(xp, row[self.columns[k]]) for k, each in parts.items()}
        return {k: value for k, (value, _) in found.items()}, sum(j for _, j in found.values())

    def columns_of(self, selection: Array) -> Array:
        """The coordinates that these quantities depend on."""
        found = [np.array([], dtype=int)]
        for name, places in self._quantities.split(selection):
            own = np.arange(self.size)[self.columns.get(name, slice(None))]
            if isinstance(self._coordinates.get(name), Box):
                own = own[places]
            elif name in self.backend.shapes and name not in self.columns:
                own = np.flatnonzero(self._moves(name)[:, places].any(axis=1))
            found.append(own)
        return np.unique(np.concatenate(found))

    def _moves(self, name: str) -> Array:
        """By column and element, whether the one moves the other. Stan does not say."""
        if name not in self._probed:
            still, blocks = self._own_values(self._row[None])[0][name], []
            for first in range(0, self.size, _BLOCK):
                steps = np.eye(min(_BLOCK, self.size - first), self.size, first)
                moved = self._own_values(self._row + 0.01 * steps)[0][name]
                blocks.append((moved != still).reshape(len(moved), -1))
            self._probed[name] = np.vstack(blocks)
        return self._probed[name]

    @cached_property
    def _probed(self) -> dict[str, Array]:
        return {}

    def name_of(self, column: int) -> str:
        key = next(key for key, columns in self.columns.items() if column < columns.stop)
        return key or "its parameters"

    @cached_property
    def discrete(self) -> Array:
        """For each coordinate, whether it is a whole number."""
        found = np.zeros(self.size, dtype=bool)
        for name in self.backend.discrete:
            found[self.columns[name]] = True
        return found

    @cached_property
    def bounded(self) -> Array:
        """The coordinates that are known to be logs or logits."""
        found = np.isin(np.arange(self.size), self._walled)
        for key, coordinates in self._coordinates.items():
            if isinstance(coordinates, Box):
                found[self.columns[key]] |= np.isfinite(coordinates.ends).any(axis=0)
            elif key:  # Stan's have no name, and nothing is known of them
                found[self.columns[key]] = True
        return found


def _unless_past(x: Array, ends: Any) -> Array:
    return np.where((x < ends[0]) | (x > ends[1]), np.nan, transforms.to_line(x, *ends))
