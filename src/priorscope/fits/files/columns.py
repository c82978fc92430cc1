"""Draws that come as columns: a data frame, or a table as R's posterior and brms write it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from priorscope.errors import InputError
from priorscope.fits.files.draws import LEAST_DRAWS, Draws, Variable, assemble, unequal_chains
from priorscope.fits.files.layouts import layout_of
from priorscope.fits.files.long import WIDEN, gathered, widened
from priorscope.fits.files.weight_names import is_weight_name
from priorscope.numerics.arrays import Array, quiet
from priorscope.tables.grid import Grid, grid_of

_CHAINS = (".chain", "chain__", "chain", "chains")
_COUNTERS = (".iteration", "iter__", "iteration", "iterations", "iter", ".draw", "draw", "draw__")
_UNNAMED = re.compile(r"|Unnamed: \d+|\.\.\.1")
_ELEMENT = re.compile(r"(.+?)\[(.*)\]")
_DIAGNOSTICS = {"r_hat", "rhat", "n_eff", "n.eff", "ess_bulk", "mcse", "psrf", "naive se"}


def from_frame(frame: Any) -> Draws:
    return from_tables([indexed_grid(frame)], ["The table"])


def indexed_grid(frame: Any) -> Grid:
    """pandas may keep the chain, the draw, the weight or a long table's indexes in its own index."""
    named = [n for n in getattr(getattr(frame, "index", None), "names", ()) if n is not None]
    known = [n for n in named if str(n).casefold() in (*_CHAINS, *_COUNTERS)]
    if known and len(known) < len(named) and frame.index.to_frame()[known].duplicated().any():
        known = named
    if levels := [n for n in named if n in known or is_weight_name(str(n))]:
        frame = frame.reset_index([name for name in levels if name not in frame.columns])
    return grid_of(frame)


@quiet
def from_tables(grids: Sequence[Grid], sources: Sequence[str]) -> Draws:
    """Each table holds one chain, or has a column of chains."""
    layouts = [layout_of(grid) for grid in grids]
    found = [_arranged(grid, layout.counter) for grid, layout in zip(grids, layouts, strict=True)]
    names, values, rows = found[0]
    if found[1:]:
        chains = [(s, f[0], chain) for s, f in zip(sources, found, strict=True) for chain in f[1]]
        values, rows = stacked(*zip(*chains, strict=True)), None
    draws = from_columns(layouts[0].renamed(names), values)
    return replace(draws, form="table", rows=rows, customary_burn=layouts[0].customary_burn)


def stacked(sources: Sequence[str], headers: Sequence[Any], chains: Sequence[Array]) -> Array:
    """Chains from several files, once it is known that they can be one fit's."""
    for source, header in zip(sources, headers, strict=True):
        if header != headers[0]:
            raise InputError(
                f"{sources[0]} and {source} have different columns, so are not one fit."
            )
    if len({len(chain) for chain in chains}) > 1:
        raise unequal_chains([len(chain) for chain in chains])
    if len({chain[:LEAST_DRAWS].tobytes() for chain in chains}) < len(chains):
        raise InputError("Two of the files hold the same chain. Give each chain once.")
    return np.stack(chains)


def _arranged(grid: Grid, own_counter: str) -> tuple[Sequence[str], Array, Array | None]:
    """The names, the values shaped (chain, draw, column), and each draw's row if it has just one."""
    if not grid.values.size:
        raise InputError("There are no draws.")
    is_tidy = ".draw" in grid.names
    grid, chain, counter = _places_apart(grid, own_counter)
    is_gathered = gathered(grid) is not None
    if counter is None:
        _require_draws(grid, is_gathered)
        _require_no_index(grid.names, grid.values, chain)
    elif chain is None and not is_gathered:
        chain = _stacked_chains(counter, grid.values)
    counter = np.arange(len(grid.values), dtype=float) if counter is None else counter
    chain = np.zeros(counter.size) if chain is None else chain
    rows = np.lexsort((counter, chain))
    is_new = np.r_[True, (np.diff(chain[rows]) != 0) | (np.diff(counter[rows]) != 0)]
    lengths = np.unique(chain[rows][is_new], return_counts=True)[1]
    # tidybayes' `ndraws` picks draws at random, so the chains' shares differ and most steps skip.
    steps = np.diff(counter[rows][is_new])
    if (
        np.ptp(lengths)
        and is_tidy
        and 2 * (steps > steps[steps > 0].min(initial=np.inf)).sum() > steps.size
    ):
        lengths = lengths.sum(keepdims=True)
    if np.ptp(lengths):
        raise unequal_chains(lengths.tolist())
    if is_gathered or not is_new.all():
        grid = widened(grid, rows, np.diff(np.flatnonzero(np.r_[is_new, True])))
        return grid.names, grid.values.reshape(lengths.size, lengths[0], -1), None
    grid = _numbers_only(grid)
    return grid.names, grid.values[rows].reshape(lengths.size, lengths[0], -1), rows


def _places_apart(grid: Grid, own_counter: str) -> tuple[Grid, Array | None, Array | None]:
    """The other columns, and each row's chain and counter where the table gives them."""
    table, counters = grid.values, (*_COUNTERS, *filter(None, [own_counter.casefold()]))
    places = {
        name.casefold(): i
        for i, name in enumerate(grid.names)
        if name.casefold() in (_CHAINS if name in grid.labels else (*_CHAINS, *counters))
        and not (table[:, i] % 1 > 0).any()
    }
    # tidybayes leaves the chain and iteration NA where it knows only the draw.
    filled = {name: table[:, i] for name, i in places.items() if not np.isnan(table[:, i]).all()}
    chain, counter = (
        next((name for name in options if name in filled), "") for options in (_CHAINS, counters)
    )
    for name in (name for name in (chain, counter) if name and np.isnan(filled[name]).any()):
        raise InputError(f"The column {grid.names[places[name]]!r} is empty in some rows.")
    kept = [i for i, name in enumerate(grid.names) if name.casefold() not in places]
    kept = [i for i in kept if not _UNNAMED.fullmatch(grid.names[i])]
    if not kept:
        raise InputError("The fit has no posterior draws.")
    return grid.only(kept), filled.get(chain), filled.get(counter)


def _require_draws(grid: Grid, is_gathered: bool) -> None:
    """For a table with no counter."""
    names = {name.casefold() for name in grid.names}
    if "mean" in names and names & _DIAGNOSTICS:
        raise InputError(
            "The table is a summary, with one row a quantity. Give the draws themselves."
        )
    if is_gathered:
        raise InputError(f"The table is in long form, and has no column that counts draws. {WIDEN}")
    _numbers_only(grid)


def _numbers_only(grid: Grid) -> Grid:
    """A label that all rows share, as xarray leaves after a selection, says nothing."""
    for name, labels in grid.labels.items():
        if (
            len(grid.labels) == len(grid.names)
            or np.ptp(grid.values[:, grid.names.index(name)]) != 0
        ):
            raise labels.refusal
    return grid.only([i for i, name in enumerate(grid.names) if name not in grid.labels])


def _require_no_index(names: Sequence[str], values: Array, chain: Array | None) -> None:
    """No draws run in a cycle, or through whole numbers in equal blocks, as a long table's index does."""
    if chain is not None and chain.size:
        values = values[chain == chain[0]]
    top = values[:LEAST_DRAWS]
    is_whole = (top % 1 == 0).all(axis=0)
    for place in np.flatnonzero(is_whole | (top[1:] == top[0]).any(axis=0)).tolist():
        column = values[:, place]
        period = np.unique(column).size
        if not 1 < period <= column.size / LEAST_DRAWS:
            continue
        blocks = np.diff(np.flatnonzero(np.diff(column, prepend=np.nan, append=np.nan)))
        if (column[period:] == column[:-period]).all():
            pattern = f"repeats every {period} rows"
        elif is_whole[place] and not np.ptp(blocks) and blocks[0] >= LEAST_DRAWS:
            pattern = f"is constant in blocks of {blocks[0]:,} rows"
        else:
            continue
        raise InputError(
            f"The column {names[place]!r} {pattern}, as when a vector is in long form. {WIDEN} "
            "If it numbers the chains, call it chain."
        )


def _stacked_chains(counter: Array, values: Array) -> Array:
    """Each row's chain, where the counter starts again; all 0 unless the runs look like chains."""
    length, one = np.unique(counter).size or 1, np.zeros(counter.size)
    if counter.size % length or (counter.reshape(-1, length) != counter[:length]).any():
        return one
    # In long form, a scalar repeats in every run, and an index is constant within each.
    runs = values.reshape(-1, length, values.shape[1])
    across, within = ((np.ptp(runs, axis=axis) == 0).all(axis=0) for axis in (0, 1))
    return one if (across != within).any() else np.arange(counter.size) // length


def from_columns(names: Sequence[str], values: Array) -> Draws:
    """`values` is shaped (chain, draw, column). Columns such as b[1] and b[2] become one vector."""
    groups: dict[str, dict[str | None, int]] = {}
    for place, name in enumerate(names):
        match = _ELEMENT.fullmatch(name)
        stem, label = (match[1], match[2].replace(", ", ",")) if match else (name, None)
        elements = groups.setdefault(stem, {})
        if label in elements or (elements and None in (label, *list(elements)[:1])):
            raise InputError(f"The draws have more than one column named {name!r}.")
        elements[label] = place
    return assemble({stem: _variable(stem, elements, values) for stem, elements in groups.items()})


def _variable(name: str, elements: dict[Any, int], values: Array) -> Variable:
    if None in elements:
        return Variable(values[..., elements[None]])
    indices = [label.split(",") for label in elements]
    axes = [list(dict.fromkeys(axis)) for axis in zip(*indices, strict=False)]
    axes = [sorted(axis, key=int) if all(map(str.isdecimal, axis)) else axis for axis in axes]
    if len(set(map(len, indices))) > 1 or np.prod([len(axis) for axis in axes]) != len(elements):
        axes = [list(elements)]  # not a full grid
    coords = {f"{name}_dim_{i}": axis for i, axis in enumerate(axes)}
    places = [elements[label] for label in Variable(None, coords).labels]
    return Variable(values[..., np.reshape(places, [len(axis) for axis in axes])], coords)
