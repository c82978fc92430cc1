"""An arm's parts and a boundary between arms, a block of rows at a time."""

from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from typing import Any, NamedTuple

import numpy as np

from priorscope.numerics.arrays import Array, Numbers, take
from priorscope.numerics.distribution import Distribution
from priorscope.numerics.exact.laws import Law
from priorscope.numerics.exact.normal import Normal

Parts = Sequence[tuple[Numbers, Distribution]]


class Line(NamedTuple):
    """The boundary first = slope · second + intercept, with a positive slope."""

    slope: float
    intercept: Numbers

    def first_at(self, second: Array) -> Array:
        return self.slope * second + self.intercept

    def second_at(self, first: Array) -> Array:
        return (first - self.intercept) / self.slope


class Curve(NamedTuple):
    first_at: Callable[[Array], Array]
    second_at: Callable[[Array], Array]


def _changed(change: Callable[[Numbers], Numbers], part: Any) -> Any:
    """A weight, a distribution or a boundary, with `change` made to its batched numbers."""
    if isinstance(part, np.ndarray):
        return change(part)
    if isinstance(part, Line):
        return Line(part.slope, change(part.intercept))
    if isinstance(part, Law | Normal):
        return replace(
            part, **{field.name: change(getattr(part, field.name)) for field in fields(part)}
        )
    return part


def flattened(part: Any, shape: tuple[int, ...]) -> Any:
    return _changed(
        lambda values: np.broadcast_to(values, shape).ravel() if np.ndim(values) else values, part
    )


def taken(parts: Sequence[Any], rows: Any) -> list[Any]:
    return [_changed(lambda values: take(values, rows), part) for part in parts]


def bulk(part: Distribution) -> tuple[Numbers, Numbers]:
    (low, high), mean, sd = part.support(), part.mean(), part.std()
    # Close to one end of the support, the other tail is long.
    below, above = (7.2 + 18 * sd / room for room in (high - mean, mean - low))
    return np.maximum(mean - below * sd, low), np.minimum(mean + above * sd, high)
