"""Decisions, such as "P(theta > 0) > 0.975" and "BF10 > 3"."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np

from priorscope.errors import InputError, suggest
from priorscope.language.arithmetic import CONSTANTS, evaluate
from priorscope.language.syntax import (
    COMPARISONS,
    Call,
    Chain,
    Name,
    Node,
    Number,
    parse,
    unparse,
    walk,
)
from priorscope.numerics.arrays import Array, Numbers

_FORM = "Write a decision as in 'P(theta > 0) > 0.975' or 'BF10 > 3'."


@dataclass(frozen=True)
class Event:
    """Comparisons that must all hold, each as (larger side, smaller side, whether a tie counts)."""

    tree: Node
    comparisons: tuple[tuple[Node, Node, bool], ...]

    @cached_property
    def names(self) -> tuple[str, ...]:
        found = (node.text for node in walk(self.tree) if isinstance(node, Name))
        return tuple(dict.fromkeys(name for name in found if name.casefold() not in CONSTANTS))

    @property
    def numbers(self) -> list[float]:
        return [node.value for node in walk(self.tree) if isinstance(node, Number)]

    def require_names_in(self, known: Mapping[str, object]) -> None:
        if unknown := [name for name in self.names if name not in known]:
            raise InputError(
                f"The decision names {unknown[0]!r}, which this model lacks. {suggest(unknown[0], known)}"
            )

    def each(self, values: Mapping[str, Numbers]) -> list[Array]:
        tests = [(np.greater_equal if tie else np.greater, a, b) for a, b, tie in self.comparisons]
        return [test(evaluate(a, values), evaluate(b, values)) for test, a, b in tests]

    def holds(self, values: Mapping[str, Numbers]) -> Array:
        return np.logical_and.reduce(np.broadcast_arrays(*self.each(values)))


@dataclass(frozen=True, repr=False)
class Decision:
    """A threshold on an event's probability or, if there is no event, on log BF10."""

    text: str
    event: Event | None
    threshold: float
    above: bool

    def __repr__(self) -> str:
        return self.text

    @property
    def subject(self) -> str:
        return f"P({unparse(self.event.tree)})" if self.event else "BF10"

    def margin(self, value: Numbers) -> Numbers:
        """Positive where the decision holds."""
        return value - self.threshold if self.above else self.threshold - value


def as_decision(text: object) -> Decision | None:
    if text is None or isinstance(text, Decision):
        return text
    if not isinstance(text, str):
        raise InputError(f"A decision must be text. {_FORM}")
    return _parsed(text)


@lru_cache(maxsize=64)
def _parsed(text: str) -> Decision:
    match parse(text):
        case Chain(subject, ((operator, limit),)) if operator in COMPARISONS:
            above = ">" in operator
        case _:
            raise InputError(f"Can't read {text[:80]!r} as a decision. {_FORM}")
    if isinstance(subject, Number):
        subject, limit, above = limit, subject, not above
    match subject:
        case Name(name) if name.upper() in ("BF10", "BF01"):
            if not 0 < (value := evaluate(limit, {})) < np.inf:
                raise InputError(f"A Bayes factor's threshold must be positive; got {value:g}.")
            inverse = name.upper() == "BF01"
            return Decision(
                text, None, float(np.log(value)) * (-1 if inverse else 1), above != inverse
            )
        case Call(name, (Chain(_, rest) as tree,), ()) if (
            name.upper() in ("P", "PR") and rest[0][0] in COMPARISONS
        ):
            if not 0 < (value := evaluate(limit, {})) < 1:
                raise InputError(
                    f"A probability's threshold must be between 0 and 1; got {value:g}."
                )
            if not (event := _event(tree)).names:
                raise InputError(f"The decision {text[:80]!r} names no parameter. {_FORM}")
            return Decision(text, event, float(value), above)
    raise InputError(f"Can't read {text[:80]!r} as a decision. {_FORM}")


def _event(tree: Chain) -> Event:
    comparisons: list[tuple[Node, Node, bool]] = []
    for (_, left), (operator, right) in pairwise((("", tree.first), *tree.rest)):
        larger, smaller = (left, right) if ">" in operator else (right, left)
        comparisons.append((larger, smaller, "=" in operator))
        if (
            isinstance(smaller, Call)
            and smaller.name.casefold() == "abs"
            and len(smaller.arguments) == 1
        ):
            # Two plain comparisons can't be missed, however narrow the interval between them.
            inner, negative = smaller.arguments[0], Chain(Number(0), (("-", larger),))
            comparisons[-1:] = [
                (larger, inner, "=" in operator),
                (inner, negative, "=" in operator),
            ]
    return Event(tree, tuple(comparisons))
