"""The scalar quantities in a fit: their names, their draws a block at a time, and formulas in them."""

import fnmatch
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np

from priorscope.errors import InputError, suggest
from priorscope.fits.files.draws import Variable, as_columns, unmasked
from priorscope.language.arithmetic import CONSTANTS, evaluate
from priorscope.language.syntax import Name, Node, parse, walk
from priorscope.numerics.arrays import Array
from priorscope.numerics.blocks import is_on_dask, map_blocks

# From a block with one row a quantity, some arrays whose last axis is the quantity.
Analysis = Callable[[Array], Mapping[str, Array]]
_BLOCK_ENTRIES = 2**17
# From a dict of arrays shaped (points, ...) to an array shaped (points, ...).
Function = Callable[[Mapping[str, Array]], Array]


class Quantities:
    """Quantities are numbered in order. A selection is a sorted array of those numbers."""

    def __init__(
        self, variables: Mapping[str, Variable], derived: Mapping[str, str | Function] | None = None
    ) -> None:
        self._derived = derived or {}
        # Derived quantities that are worked out only if they are read.
        self._pending: set[str] = set()
        self.variables, self._order = dict(variables), list(variables)
        sizes = [variable.size for variable in variables.values()]
        self._starts = dict(zip(variables, np.cumsum([0, *sizes]).tolist(), strict=False))
        self._bounds = np.cumsum([0, *sizes])
        self.count = sum(sizes)

    @cached_property
    def names(self) -> list[str]:
        return [
            f"{name}[{label}]" if variable.shape else name
            for name, variable in self.variables.items()
            for label in variable.labels
        ]

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.names)}

    def of(self, variable: str) -> Array:
        return self._starts[variable] + np.arange(self.variables[variable].size)

    def select(self, key: str) -> Array:
        """A variable, an element such as "b[2]", a pattern with * and ?, or "b_* except b_0"."""
        if not isinstance(key, str):
            raise InputError(f"A quantity's name must be text; got {key!r}.")
        if key in self.variables:
            return self.of(key)
        if key not in self._numbers and " except " in key:
            whole, *parts = (self.select(part.strip()) for part in key.split(" except "))
            if not (rest := np.setdiff1d(whole, np.hstack(parts))).size:
                raise InputError(f"Nothing is left of {key!r}.")
            return rest
        tidy = key if key in self._numbers else re.sub(r"\s*([\[,\]])\s*", r"\1", key.strip())
        if tidy in self._numbers:
            if len(self._numbers) < self.count and self.names.count(tidy) > 1:
                raise InputError(f"Several elements are labelled {tidy}. Make the labels unique.")
            return np.array([self._numbers[tidy]])
        pattern = re.compile(fnmatch.translate(tidy.replace("[", "[[]")))
        if "[" in tidy:
            found = [number for number, name in enumerate(self.names) if pattern.fullmatch(name)]
        else:
            found = [n for name in self.variables if pattern.fullmatch(name) for n in self.of(name)]
        # A prior placed by pattern must not land on the user's own sums and ratios.
        skipped = {n for name in self.variables if name in self._derived for n in self.of(name)}
        if not (found := [number for number in found if number not in skipped]):
            known = self.names if "[" in key else self.variables
            raise InputError(f"The fit has no quantity {key!r}. {suggest(key, known)}")
        return np.array(found)

    def split(self, selection: Array) -> Iterator[tuple[str, Array]]:
        """Each variable in a selection, with the places of its selected elements."""
        owners = np.searchsorted(self._bounds, selection, "right") - 1
        starts = [0, *(np.flatnonzero(owners[1:] != owners[:-1]) + 1).tolist(), owners.size]
        for start, stop in pairwise(starts if owners.size else ()):
            yield self._order[owners[start]], selection[start:stop] - self._bounds[owners[start]]

    def describe(self, selection: Array) -> str:
        """Whole variables by name, and other elements one by one."""
        parts: list[str] = []
        for name, places in self.split(selection):
            whole = places.size == self.variables[name].size
            parts += [name] if whole else [self.names[self._starts[name] + i] for i in places]
        return ", ".join(parts[:4]) + (f" and {len(parts) - 4:,} more" if len(parts) > 4 else "")

    def shaped(self, key: str) -> Array:
        """A variable in its own shape, or one element, with the draw as the last axis."""
        values = self.values(self.select(key))
        if key in self.variables:
            return values.reshape(*self.variables[key].shape, -1)
        if len(values) > 1:
            raise InputError(f"{key!r} matches several quantities, and here one is needed.")
        return values[0]

    def by_point(self, key: str) -> Array:
        """As `shaped`, but with the draw first, as samplers and users' functions have it."""
        return np.moveaxis(self.shaped(key), -1, 0)

    def at(self, values: Mapping[str, Array]) -> "Quantities":
        """The same quantities at other points, shaped (points, ...).

        Derived ones follow from their definitions, and others that are not given are NaN.
        """
        count = len(next(iter(values.values())))
        moved = {
            name: Variable(
                np.broadcast_to(values.get(name, np.nan), (count, *variable.shape))[None],
                variable.coords,
            )
            for name, variable in self.variables.items()
        }
        found = Quantities(moved, self._derived)
        found._pending = {name for name in self._derived if name in moved and name not in values}
        return found

    def _variable(self, name: str) -> Variable:
        if name in self._pending:
            self._pending.remove(name)
            if isinstance(definition := self._derived[name], str):
                values = np.moveaxis(evaluate_on(parse(definition), self), -1, 0)
            else:
                values = call_on(definition, self, f"The function for {name}")
            self.variables[name] = Variable(values[None], self.variables[name].coords)
        return self.variables[name]

    def aligned(self, key: str, like: str) -> Array:
        """As `shaped`, but arranged to broadcast against a variable by dimension name and label."""
        values = self.shaped(key)
        if values.ndim == 1:
            return values
        own, theirs = self.variables[key].coords, self.variables[like].coords
        dims = list(own) if set(own) <= set(theirs) else list(theirs)[-len(own) :]
        if len(dims) != len(own) or [len(theirs[dim]) for dim in dims] != list(values.shape[:-1]):
            raise InputError(f"The shape of {key} does not fit that of {like}.")
        for axis, (labels, dim) in enumerate(zip(own.values(), dims, strict=True)):
            places = {label: place for place, label in enumerate(labels)}
            if len(places) == len(labels) and set(places) == set(theirs[dim]):
                values = values.take([places[label] for label in theirs[dim]], axis)
        values = values.transpose(*(dims.index(dim) for dim in theirs if dim in dims), len(dims))
        return values.reshape(*(len(theirs[dim]) if dim in dims else 1 for dim in theirs), -1)

    def values(self, selection: Array) -> Array:
        """One row a quantity."""
        return np.concatenate([block for _, block in self.blocks(selection)])

    def blocks(self, selection: Array) -> Iterator[tuple[Array, Array]]:
        """Parts of the selection, each with its draws, one row a quantity."""
        for numbers, slab, places in self._slabs(selection):
            columns = as_columns(slab)
            step = max(8 * _BLOCK_ENTRIES // len(columns), 1)
            for start in range(0, places.size, step):
                yield numbers[start : start + step], _rows(columns, places[start : start + step])

    def map(self, analysis: Analysis, selection: Array | None = None) -> dict[str, Array]:
        """`analysis` of every selected quantity, on all cores, or on Dask's scheduler."""
        selection = np.arange(self.count) if selection is None else selection
        parts: list[Any] = []
        waiting: list[Array] = []

        def flush() -> None:
            if waiting:
                parts.append(_analyse(analysis, np.column_stack(waiting)[None], None))
                waiting.clear()

        for _, slab, places in self._slabs(selection):
            if places.size < 16 and not is_on_dask(slab):
                # Thousands of scalars, as brms gives, are quicker together.
                waiting.append(as_columns(slab)[:, places])
                if len(waiting) >= 256:
                    flush()
                continue
            flush()
            if is_on_dask(slab):
                from dask.delayed import delayed

                parts.append(delayed(_analyse)(analysis, slab, places))
            else:
                parts.append(_analyse(analysis, slab, places))
        flush()
        if not all(isinstance(part, dict) for part in parts):
            from dask.base import compute

            parts = list(compute(*parts))
        return _joined(parts)

    def _slabs(self, selection: Array) -> Iterator[tuple[Array, Any, Array]]:
        for name, places in self.split(selection):
            for run, slab, inside in self._variable(name).slabs(places):
                yield self._starts[name] + run, slab, inside


def _rows(columns: Array, places: Array) -> Array:
    if places[-1] - places[0] + 1 == places.size:
        return np.array(columns[:, places[0] : places[-1] + 1].T, dtype=float, order="C")
    return np.array(columns[:, places].T, dtype=float, order="C")


def _analyse(analysis: Analysis, slab: Any, places: Array | None) -> dict[str, Array]:
    columns = as_columns(slab)
    chosen = np.arange(columns.shape[1]) if places is None else places
    one_block = partial(_analyse_block, analysis, columns, chosen)
    return _joined(map_blocks(one_block, chosen.size, max(_BLOCK_ENTRIES // len(columns), 1)))


def _analyse_block(
    analysis: Analysis, columns: Array, places: Array, block: slice
) -> Mapping[str, Array]:
    return analysis(_rows(columns, places[block]))


def _joined(parts: list[Any]) -> dict[str, Array]:
    return {key: np.concatenate([part[key] for part in parts], axis=-1) for key in parts[0]}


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
