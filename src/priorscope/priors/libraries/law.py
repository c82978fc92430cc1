"""A library's distribution by its family, while its arguments are still the library's own."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from priorscope.language.syntax import Call, Chain, Node, Number


class Law(NamedTuple):
    """A distribution, by its name in the prior language, and with its arguments in that order.

    `options` may hold its `lower` and `upper` ends, and its `weight` in a mixture.
    """

    family: str
    arguments: tuple[Any, ...] = ()
    options: Mapping[str, Any] = {}

    @property
    def values(self) -> list[Any]:
        return [*self.arguments, *self.options.values()]

    def map(self, change: Callable[[Any], Any]) -> "Law":
        arguments = tuple(map(change, self.arguments))
        return Law(self.family, arguments, {k: change(v) for k, v in self.options.items()})

    def having(self, **options: Any) -> "Law":
        return self._replace(options={**self.options, **options})


def mixture(weights: Any, parts: Sequence[Sequence[Law]]) -> list[Law]:
    """Nothing unless each part is one law. The last axis of `weights` is the part."""
    if any(len(part) != 1 for part in parts):
        return []
    return [law.having(weight=weights[..., k]) for k, (law,) in enumerate(parts)]


def tree_of(laws: Sequence[Law]) -> Node:
    """Of laws whose arguments are trees."""
    calls = []
    for family, arguments, options in laws:
        ends = ((word, options.get(word)) for word in ("lower", "upper"))
        kept = [(w, end) for w, end in ends if end not in (None, Number(-np.inf), Number(np.inf))]
        calls.append(Call(family, arguments, tuple(kept)))
    if len(calls) == 1:
        return calls[0]
    weights = np.array([law.options["weight"].value for law in laws])
    shares = map(Number, (weights / weights.sum()).tolist())
    first, *rest = (Chain(w, (("*", call),)) for w, call in zip(shares, calls, strict=True))
    return Chain(first, tuple(("+", part) for part in rest))


def as_typed(values: Any) -> Any:
    """In double precision. What single precision made of 0.1 is 0.1 again."""
    values = np.array(values, dtype=float)
    with np.errstate(over="ignore"):
        is_single = (values.astype(np.float32) == values) & (values != values.round())
    values[is_single] = values[is_single].astype(np.float32).astype(str).astype(float)
    return values
