"""Long tables, which have several rows a draw, as tidybayes and xarray write them.

An index is known by its values: every draw has the same ones. A variable has the fewest indexes
that its values follow, so a scalar that is repeated down the rows is a scalar again.
"""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from priorscope.errors import InputError
from priorscope.numerics.arrays import Array
from priorscope.tables.grid import Grid

WIDEN = (
    "Give each draw one row, and each element a column such as b[1]; or pass the ArviZ object "
    "itself."
)
# tidybayes' names, and those of ggmcmc, pandas' `melt` and tidyr's `pivot_longer`.
_NAMES, _VALUES = (".variable", "variable", "parameter", "name"), (".value", "value")
# A prior on a vector applies to all its elements at once, so these must not pass as its index.
_OF_RUNS = re.compile(
    r"(?:.*[\W_])?(chain|walker|run|seed|fit|model|prior|file|source|\.imp)s?(?:[\W_].*|id|\d*)",
    re.IGNORECASE,
)


def gathered(grid: Grid) -> tuple[int, int] | None:
    """The column that names each row's variable, and the one of its values, if there are such."""
    keys = [name.casefold() for name in grid.names]
    names = [i for i, key in enumerate(keys) if key in _NAMES and grid.names[i] in grid.labels]
    values = [i for i, key in enumerate(keys) if key in _VALUES]
    return (names[0], values[0]) if names and values else None


def widened(grid: Grid, order: Array, counts: Array) -> Grid:
    """One row a draw. `order` puts the rows in the draws' order, and `counts` are each draw's rows."""
    if np.ptp(counts):
        raise _repeats(counts.max(), f", and only {counts.min()} for another")
    # One layer a column, one row a draw.
    cube = grid.values.T[:, order].reshape(len(grid.names), counts.size, -1)
    cube = _aligned(cube)
    pair, same = gathered(grid), [_all_equal(layer, layer[0]) for layer in cube]
    indexes = [i for i, layer in enumerate(cube) if same[i] and np.unique(layer[0]).size > 1]
    if pair and not same[pair[0]]:
        raise _repeats(counts[0], ", which don't name the same variables for every draw")
    indexes = [i for i in indexes if not pair or i != pair[1]]
    for name in (grid.names[i] for i in indexes if _OF_RUNS.fullmatch(grid.names[i])):
        raise InputError(
            f"The column {name!r} seems to tell runs or fits apart. If it numbers the chains, call it "
            "chain; if fits, keep the rows of one; and if it indexes a vector, rename it."
        )
    found: list[tuple[str, Array]] = []
    for place, name in enumerate(grid.names):
        if pair and place == pair[1]:
            found += _by_variable(grid, cube, indexes, *pair)
        elif name in grid.labels and not same[place]:
            raise grid.labels[name].refusal
        elif place not in indexes and name not in grid.labels:
            found += _elements(grid, cube[:, 0], name, cube[place], indexes)
    for name, _ in found:
        if "__[" in name:
            raise _repeats(
                counts[0], f" that differ in {name.partition('[')[0]}, as when two fits are stacked"
            )
    if not found:
        raise InputError("The fit has no posterior draws.")
    return Grid([name for name, _ in found], np.array([values for _, values in found]).T)


def _repeats(count: int, detail: str) -> InputError:
    return InputError(f"The table has {count} rows for one chain and draw{detail}. {WIDEN}")


def _aligned(cube: Array) -> Array:
    """With each draw's rows in the first one's order, by the first columns that tell them apart."""
    size, chosen = cube.shape[2], list[int]()
    # Those already in one order come first, since a vector of ranks has an index's values too.
    for place in sorted(range(len(cube)), key=lambda i: not _all_equal(cube[i], cube[i, 0])):
        layer, told = cube[place], _distinct(cube[chosen, 0])[0].size if chosen else 1
        if told == size or _distinct(cube[[*chosen, place], 0])[0].size == told:
            continue
        if _all_equal(np.sort(layer), np.sort(layer[0])):
            chosen.append(place)
    if size > 1 and (not chosen or _distinct(cube[chosen, 0])[0].size < size):
        raise _repeats(
            size,
            ", and no index that tells them apart. Two fits may be stacked, or a label misspelt",
        )
    if _all_equal(cube[chosen], cube[chosen, :1]):
        return cube
    order = np.lexsort(cube[chosen])
    cube = np.take_along_axis(cube, order[None, :, np.argsort(order[0])], axis=2)
    if not _all_equal(cube[chosen], cube[chosen, :1]):
        raise _repeats(size, ", whose indexes are not the same for every draw")
    return cube


def _by_variable(
    grid: Grid, cube: Array, indexes: Sequence[int], names: int, values: int
) -> Iterator[tuple[str, Array]]:
    if grid.names[values] in grid.labels:
        raise grid.labels[grid.names[values]].refusal
    codes = cube[names, 0]
    firsts, owners = _distinct(codes[None])
    others = [i for i in indexes if i != names]
    by_owner = np.split(np.argsort(owners, kind="stable"), np.bincount(owners).cumsum()[:-1])
    for first, rows in zip(firsts, by_owner, strict=True):
        top = cube[:, 0, rows]
        own = [i for i in others if not np.isnan(top[i]).all()]
        yield from _elements(grid, top, grid.text(names, codes[first]), cube[values][:, rows], own)


def _elements(
    grid: Grid, top: Array, name: str, values: Array, indexes: Sequence[int]
) -> Iterator[tuple[str, Array]]:
    """`top` is the first draw, with one row a column, and `values` has one row a draw."""
    own = list(indexes)
    # The finest go first, so that a group's effect is not taken for one of each member. Of two
    # names for one index, the earlier stays.
    for index in sorted(indexes, key=lambda i: (-np.unique(top[i]).size, -i)):
        firsts, owners = _distinct(top[[i for i in own if i != index]])
        if values.shape[1] > 1 and _all_equal(values, values[:, firsts[owners]]):
            own.remove(index)
    for row in _distinct(top[own])[0]:
        # Vectors of unequal lengths that share an index are padded.
        if not (own and np.isnan(values[:, row]).all()):
            label = ",".join(grid.text(i, top[i, row]) for i in own)
            yield f"{name}[{label}]" if own else name, values[:, row]


def _distinct(layers: Array) -> tuple[Array, Array]:
    """Where each distinct column first stands, and each column's number among those."""
    numbers: dict[bytes, int] = {}
    columns = np.where(np.isnan(layers), np.nan, layers + 0.0).T
    owners = np.array([numbers.setdefault(column.tobytes(), len(numbers)) for column in columns])
    return np.unique(owners, return_index=True)[1], owners


def _all_equal(values: Array, others: Array) -> bool:
    return bool(((values == others) | (np.isnan(values) & np.isnan(others))).all())
