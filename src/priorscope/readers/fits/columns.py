"""Draws that come as columns: a data frame, or a table as R's posterior and brms write it."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from priorscope.errors import InputError
from priorscope.numerics.arrays import Array
from priorscope.readers.fits.draws import Draws, Variable, assemble, unequal_chains

_CHAINS = (".chain", "chain__", "chain")
_COUNTERS = (".iteration", "iter__", "iteration", "draw", ".draw", "draw__")
_ELEMENT = re.compile(r"(.+?)\[(.*)\]")


def from_frame(frame: Any) -> Draws:
    if {*frame.index.names} & {*_CHAINS, *_COUNTERS}:
        frame = frame.reset_index()
    if text := [str(name) for name, kind in frame.dtypes.items() if kind.kind not in "biuf"]:
        raise InputError(f"The column {text[0]!r} is not numeric, so it can't hold draws.")
    return from_rows([str(name) for name in frame.columns], frame.to_numpy(float, na_value=np.nan))


def from_rows(names: Sequence[str], table: Array) -> Draws:
    """A table with one row a draw. Without a column of chains it is one chain."""
    places = {name.casefold(): i for i, name in enumerate(names)}
    if ".log_weight" in places:
        raise InputError("These draws are weighted (.log_weight). Resample them first.")
    chain, counter = (
        next((table[:, places[name]] for name in options if name in places), np.zeros(len(table)))
        for options in (_CHAINS, _COUNTERS)
    )
    lengths = np.unique(chain, return_counts=True)[1]
    if len(set(lengths)) != 1:
        raise (
            unequal_chains(lengths.tolist()) if lengths.size else InputError("There are no draws.")
        )
    if not any(name in places for name in _CHAINS):
        counter = chain  # counters restart in stacked chains, and must not interleave them
    kept = [i for i, name in enumerate(names) if name.casefold() not in (*_CHAINS, *_COUNTERS)]
    kept = [i for i in kept if not re.fullmatch(r"|Unnamed: 0|\.\.\.1", names[i])]
    values = table[:, kept][np.lexsort((counter, chain))].reshape(lengths.size, lengths[0], -1)
    return from_columns([names[i] for i in kept], values)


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
