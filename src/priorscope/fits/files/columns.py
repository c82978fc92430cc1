"""Draws that come as columns: a data frame, or a table as R's posterior and brms write it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from priorscope.errors import InputError
from priorscope.fits.files.draws import LEAST_DRAWS, Draws, Variable, assemble, unequal_chains
from priorscope.fits.files.weight_names import is_weight_name
from priorscope.numerics.arrays import Array
from priorscope.tables.frames import as_matrix

_CHAINS = (".chain", "chain__", "chain", "chains")
_COUNTERS = (".iteration", "iter__", "iteration", "iterations", "iter", ".draw", "draw", "draw__")
_WIDEN = (
    "Give each draw one row, and each element a column such as b[1]; or pass the ArviZ object "
    "itself."
)
_ELEMENT = re.compile(r"(.+?)\[(.*)\]")


def from_frame(frame: Any) -> Draws:
    # pandas may keep the chain, the draw or the weight in its index.
    levels = [str(name) for name in getattr(getattr(frame, "index", None), "names", ())]
    if levels := [n for n in levels if n.casefold() in (*_CHAINS, *_COUNTERS) or is_weight_name(n)]:
        frame = frame.reset_index([name for name in levels if name not in frame.columns])
    return from_rows(*as_matrix(frame, "The table"))


def from_rows(names: Sequence[str], table: Array) -> Draws:
    """A table with one row a draw. Without a column of chains it is one chain."""
    places = {
        name.casefold(): i
        for i, name in enumerate(names)
        if name.casefold() in (*_CHAINS, *_COUNTERS) and not (table[:, i] % 1 > 0).any()
    }
    # tidybayes leaves the chain and iteration NA where it knows only the draw.
    filled = {name: table[:, i] for name, i in places.items() if not np.isnan(table[:, i]).all()}
    chain, counter = (
        next((filled[name] for name in options if name in filled), None)
        for options in (_CHAINS, _COUNTERS)
    )
    kept = [i for i, name in enumerate(names) if name.casefold() not in places]
    kept = [i for i in kept if not re.fullmatch(r"|Unnamed: 0|\.\.\.1", names[i])]
    if counter is None:
        _require_no_index([names[i] for i in kept], table[:, kept], chain)
        counter = np.arange(len(table))
    if chain is None:
        chain = _stacked_chains(counter, table[:, kept])
    if (repeats := np.unique(chain + 1j * counter, return_counts=True)[1].max(initial=0)) > 1:
        raise InputError(
            f"The table has up to {repeats} rows for one chain and draw, as when a vector is in long "
            f"form or two fits are stacked. {_WIDEN}"
        )
    lengths = np.unique(chain, return_counts=True)[1]
    if len(set(lengths)) != 1:
        raise (
            unequal_chains(lengths.tolist()) if lengths.size else InputError("There are no draws.")
        )
    rows = np.lexsort((counter, chain))
    values = table[:, kept][rows].reshape(lengths.size, lengths[0], -1)
    return replace(from_columns([names[i] for i in kept], values), form="table", rows=rows)


def _require_no_index(names: Sequence[str], values: Array, chain: Array | None) -> None:
    """No draws run through whole numbers in a cycle or in equal blocks, as a long table's index does."""
    if chain is not None and chain.size:
        values = values[chain == chain[0]]
    for place in np.flatnonzero((values[:LEAST_DRAWS] % 1 == 0).all(axis=0)).tolist():
        column = values[:, place]
        period = np.unique(column).size
        if not 1 < period <= column.size / LEAST_DRAWS:
            continue
        blocks = np.diff(np.flatnonzero(np.diff(column, prepend=np.nan, append=np.nan)))
        if (column[period:] == column[:-period]).all():
            pattern = f"repeats every {period} rows"
        elif not np.ptp(blocks) and blocks[0] >= LEAST_DRAWS:
            pattern = f"is constant in blocks of {blocks[0]:,} rows"
        else:
            continue
        raise InputError(
            f"The column {names[place]!r} {pattern}, as when a vector is in long form. {_WIDEN} "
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
