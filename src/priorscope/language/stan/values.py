"""Stan's values, at many points at once, and their indexing."""

from collections.abc import Sequence
from math import prod
from typing import Literal, NamedTuple

import numpy as np

from priorscope.numerics.arrays import Array

MOST_ELEMENTS = 20_000_000
Kind = Literal["scalar", "vector", "row", "matrix"]
_RANKS = {"scalar": 0, "vector": 1, "row": 1, "matrix": 2}


class NotEvaluated(Exception):  # it is no error: Stan has more than is needed here
    pass


class Value(NamedTuple):
    """The array's last axis is the point, and has length 1 for data. `kind` is of the innermost type."""

    array: Array
    kind: Kind = "scalar"

    @classmethod
    def of(cls, numbers: object, kind: Kind = "scalar") -> "Value":
        return cls(np.asarray(numbers)[..., None], kind)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.array.shape[:-1]

    @property
    def lengths(self) -> tuple[int, ...]:
        """Those of its array dimensions."""
        return self.shape[: len(self.shape) - _RANKS[self.kind]]

    @property
    def is_whole(self) -> bool:
        return self.array.dtype.kind == "i"

    @property
    def number(self) -> float:
        """For one that is the same at every point."""
        if self.array.shape != (1,):
            raise NotEvaluated
        return self.array.item()

    @property
    def integer(self) -> int:
        if not self.is_whole:
            raise NotEvaluated
        return int(self.number)

    @property
    def flat(self) -> Array:
        """(elements, points), in Stan's order: by column in a matrix, and otherwise by row."""
        array = self.array.swapaxes(-2, -3) if self.kind == "matrix" else self.array
        return array.reshape(prod(self.shape), array.shape[-1])


def filled(shape: Sequence[int], content: Array, kind: Kind) -> Value:
    """`content` has a last axis of points."""
    if min(shape, default=0) < 0 or prod(max(size, 1) for size in shape) > MOST_ELEMENTS:
        raise NotEvaluated
    return Value(np.broadcast_to(content, (*shape, content.shape[-1])), kind)


# One place or several, counted from 0; or a range of them.
Index = int | Array | slice


def indexed(value: Value, indexes: Sequence[Index]) -> Value:
    array, axis = value.array, 0
    if len(indexes) == array.ndim - 1 and all(type(i) is int and i >= 0 for i in indexes):
        return Value(array[tuple(indexes)])  # one element, as loops ask for
    for index in _checked(value, indexes):
        array = array[(slice(None),) * axis + (index,)]
        axis += not isinstance(index, int)
    dropped = [isinstance(index, int) for index in indexes[len(value.lengths) :]] + [False, False]
    if value.kind != "matrix":
        return Value(array, "scalar" if dropped[0] else value.kind)
    kinds: list[list[Kind]] = [["matrix", "vector"], ["row", "scalar"]]
    return Value(array, kinds[dropped[0]][dropped[1]])


def _checked(value: Value, indexes: Sequence[Index]) -> Sequence[Index]:
    """NumPy would count a negative place from the end, and cut a range short."""
    if len(indexes) > len(value.shape):
        raise NotEvaluated
    size = prod(value.shape)
    for index, length in zip(indexes, value.shape, strict=False):
        if isinstance(index, slice):
            is_inside = (index.start or 0) >= 0 and 0 <= (index.stop or 0) <= length
        elif isinstance(index, int):
            is_inside = 0 <= index < length
        else:
            size = size // max(length, 1) * index.size
            is_inside = index.ndim == 1 and index.min(initial=0) >= 0 and size <= MOST_ELEMENTS
        if not is_inside:
            raise NotEvaluated
    return indexes


def assigned(whole: Value, steps: Sequence[Sequence[Index]], part: Value) -> Value:
    """`whole` with a new part, where each of the `steps` is one pair of brackets.

    It is changed in place, unless it is read-only.
    """
    array, points = whole.array, max(whole.array.shape[-1], part.array.shape[-1])
    if not array.flags.writeable or array.shape[-1] < points:
        array = np.array(np.broadcast_to(array, (*whole.shape, points)))
    indexes = [index for step in steps for index in step]
    if all(isinstance(index, int) for index in indexes):
        array[tuple(_checked(whole, indexes))] = part.array
        return Value(array, whole.kind)
    places = Value.of(np.arange(prod(whole.shape)).reshape(whole.shape), whole.kind)
    for step in steps:
        places = indexed(places, step)
    array[np.unravel_index(places.array[..., 0], whole.shape)] = part.array
    return Value(array, whole.kind)
