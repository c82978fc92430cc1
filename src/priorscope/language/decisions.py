"""Decisions, such as "P(theta > 0) > 0.975", "E(theta) > 0.2" and "BF10 > 3", joined by and and or."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from priorscope.errors import InputError, suggest
from priorscope.language.arithmetic import evaluate, names_in
from priorscope.language.syntax import (
    COMPARISONS,
    Call,
    Chain,
    Name,
    Node,
    Number,
    children,
    join_of,
    parse,
    unparse,
    walk,
)
from priorscope.numerics.arrays import Array, Numbers, quiet

_FORM = "Write a decision as in 'P(theta > 0) > 0.975', 'E(theta) > 0.2' or 'BF10 > 3'."
# Within this many Monte Carlo errors of its threshold, a condition is too close to call.
CLOSE = 2


class Joined(NamedTuple):
    """The "and" or the "or" of some parts. A number stands for that entry of a list."""

    join: str
    parts: tuple["Joined | int", ...]

    def of(self, values: Sequence[Numbers]) -> Numbers:
        """The least for "and" and the greatest for "or", which serves truths and margins alike."""
        found = (values[part] if isinstance(part, int) else part.of(values) for part in self.parts)
        return reduce(np.minimum if self.join == "and" else np.maximum, found)

    @property
    def needs_all(self) -> bool:
        return (self.join == "and" or len(self.parts) == 1) and all(
            isinstance(part, int) or part.needs_all for part in self.parts
        )


_ONLY = Joined("and", (0,))


@dataclass(frozen=True)
class Event:
    """Comparisons, each as (larger side, smaller side, whether a tie counts), and how they join."""

    tree: Node
    comparisons: tuple[tuple[Node, Node, bool], ...]
    logic: Joined

    @classmethod
    def above(cls, larger: Node, smaller: Node, tie: bool = False) -> "Event":
        tree = Chain(larger, ((">=" if tie else ">", smaller),))
        return cls(tree, ((larger, smaller, tie),), _ONLY)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return names_in(self.tree)

    @property
    def numbers(self) -> list[float]:
        return [node.value for node in walk(self.tree) if isinstance(node, Number)]

    @cached_property
    def singly(self) -> list["Event"]:
        """Each comparison as an event."""
        return [Event.above(*comparison) for comparison in self.comparisons]

    def each(self, values: Mapping[str, Numbers]) -> list[Array]:
        tests = [(np.greater_equal if tie else np.greater, a, b) for a, b, tie in self.comparisons]
        return [test(evaluate(a, values), evaluate(b, values)) for test, a, b in tests]

    def holds(self, values: Mapping[str, Numbers]) -> Array:
        return self.logic.of(self.each(values))


def require_names(names: Iterable[str], known: Mapping[str, object]) -> None:
    if unknown := [name for name in names if name not in known]:
        raise InputError(
            f"The decision names {unknown[0]!r}, which this model lacks. {suggest(unknown[0], known)}"
        )


@dataclass(frozen=True)
class Condition:
    """A threshold on an event's probability, on a formula's mean or, with neither, on log BF10."""

    threshold: float
    above: bool
    event: Event | None = None
    formula: Node | None = None

    @property
    def on_evidence(self) -> bool:
        return not (self.event or self.formula)

    @property
    def names(self) -> tuple[str, ...]:
        return self.event.names if self.event else names_in(self.formula) if self.formula else ()

    @property
    def subject(self) -> str:
        if self.event:
            return f"P({unparse(self.event.tree)})"
        return f"E({unparse(self.formula)})" if self.formula else "BF10"

    @property
    def column(self) -> str:
        """What tables call its value."""
        return "probability" if self.event else "expectation" if self.formula else "log_bf10"

    def margin(self, value: Numbers) -> Numbers:
        """Positive where it holds."""
        return value - self.threshold if self.above else self.threshold - value


@dataclass(frozen=True, repr=False)
class Decision:
    """Conditions, and how they join."""

    text: str
    conditions: tuple[Condition, ...]
    logic: Joined = _ONLY

    def __repr__(self) -> str:
        return self.text

    @property
    def only(self) -> Condition | None:
        """Its condition, if it has just one."""
        return None if self.conditions[1:] else self.conditions[0]

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The quantities in it. One about the Bayes factor alone has none."""
        return tuple(dict.fromkeys(name for each in self.conditions for name in each.names))

    @property
    def needs_evidence(self) -> bool:
        return any(each.on_evidence for each in self.conditions)

    @cached_property
    def event(self) -> Event | None:
        """Its event; or for several, one with all their edges, for a search to watch."""
        events = [each.event for each in self.conditions if each.event]
        if not events[1:]:
            return events[0] if events else None
        tree = Chain(events[0].tree, tuple(("or", event.tree) for event in events[1:]))
        every = tuple(dict.fromkeys(each for event in events for each in event.comparisons))
        return Event(tree, every, Joined("or", tuple(range(len(every)))))

    @property
    def columns(self) -> list[str]:
        """What tables call its conditions' values. Several are numbered."""
        if self.only:
            return [self.only.column]
        return [f"{each.column}_{i}" for i, each in enumerate(self.conditions, 1)]

    def value(self, values: Sequence[Numbers]) -> Numbers:
        """One number to follow, from each condition's: the only one, or the margin that decides."""
        return values[0] if self.only else self.logic.of(self.margins(values))

    def margin(self, value: Numbers) -> Numbers:
        """From its `value`: positive where the decision holds."""
        return self.conditions[0].margin(value) if self.only else value

    def margins(self, values: Sequence[Numbers]) -> list[Numbers]:
        return [each.margin(value) for each, value in zip(self.conditions, values, strict=True)]

    @quiet
    def clearance(self, measured: Sequence[tuple[Numbers, Numbers]]) -> Numbers:
        """By how many errors it holds or, if negative, fails, given each condition's value and error.

        It is NaN if it turns on a value that is withheld.
        """
        values, errors = zip(*measured, strict=True)
        scores = [
            np.where((margin == 0) & (error == 0), -np.inf, np.divide(margin, error))
            for margin, error in zip(self.margins(values), errors, strict=True)
        ]
        least, most = (
            self.logic.of([np.where(np.isnan(score), end, score) for score in scores])
            for end in (-np.inf, np.inf)
        )
        return np.where(least >= 0, least, np.where(most <= 0, most, np.nan))

    def call(self, measured: Sequence[tuple[Numbers, Numbers]]) -> Array:
        """Whether it holds: None where that is withheld, or too close to call."""
        clearance = self.clearance(measured)
        holds, is_clear = np.asarray(clearance > 0), np.abs(clearance) > CLOSE
        return holds if is_clear.all() else np.where(is_clear, holds, np.array(None))


def as_decision(text: object) -> Decision | None:
    if text is None or isinstance(text, Decision):
        return text
    if not isinstance(text, str):
        raise InputError(f"A decision must be text. {_FORM}")
    return _parsed(text)


@lru_cache(maxsize=64)
def _parsed(text: str) -> Decision:
    conditions: list[Condition] = []

    def add(left: Node, operator: str, right: Node) -> int:
        if names_in(right) and not names_in(left):
            conditions.append(_condition(right, left, "<" in operator, text))
        else:
            conditions.append(_condition(left, right, ">" in operator, text))
        return len(conditions) - 1

    logic = _joined(parse(text, joins=True), add, text)
    return Decision(text, tuple(conditions), logic)


def _joined(node: Node, add: Callable[[Node, str, Node], Joined | int], text: str) -> Joined:
    """`add` takes one comparison, and says how to find it again."""
    if join := join_of(node):
        return Joined(join, tuple(_joined(part, add, text) for part in children(node)))
    if not (isinstance(node, Chain) and node.rest[0][0] in COMPARISONS):
        raise _unreadable(text)
    steps = pairwise((("", node.first), *node.rest))
    return Joined(
        "and", tuple(add(left, operator, right) for (_, left), (operator, right) in steps)
    )


def _condition(subject: Node, limit: Node, above: bool, text: str) -> Condition:
    if any(isinstance(n, Call) and n.name.upper() in ("E", "P", "PR") for n in walk(limit)):
        raise InputError(
            f"In {text[:80]!r}, a threshold must be a number. To compare two means, write "
            "'E(a - b) > 0'."
        )
    match subject:
        case Name(name) if name.upper() in ("BF10", "BF01"):
            if not 0 < (value := evaluate(limit, {})) < np.inf:
                raise InputError(f"A Bayes factor's threshold must be positive; got {value:g}.")
            inverse = name.upper() == "BF01"
            return Condition(float(np.log(value)) * (-1 if inverse else 1), above != inverse)
        case Call(name, (tree,), ()) if name.upper() in ("P", "PR"):
            if not 0 < (value := evaluate(limit, {})) < 1:
                raise InputError(
                    f"A probability's threshold must be between 0 and 1; got {value:g}."
                )
            found = Condition(float(value), above, event=_event(tree, text))
        case Call(name, (tree,), ()) if name.upper() == "E":
            if not np.isfinite(value := evaluate(limit, {})):
                raise InputError(f"A mean's threshold must be finite; got {value:g}.")
            evaluate(tree, dict.fromkeys(names_in(tree), 1.0))  # it must be arithmetic
            found = Condition(float(value), above, formula=tree)
        case _:
            raise _unreadable(text)
    if not found.names:
        raise InputError(f"The decision {text[:80]!r} names no parameter. {_FORM}")
    return found


def _event(tree: Node, text: str) -> Event:
    comparisons: list[tuple[Node, Node, bool]] = []

    def add(left: Node, operator: str, right: Node) -> Joined:
        larger, smaller = (left, right) if ">" in operator else (right, left)
        # Two plain comparisons can't be missed, however narrow the interval between them.
        if inner := _inside_abs(smaller):
            join, pairs = "and", [(larger, inner), (inner, _negative(larger))]
        elif inner := _inside_abs(larger):
            join, pairs = "or", [(inner, smaller), (_negative(smaller), inner)]
        else:
            join, pairs = "and", [(larger, smaller)]
        comparisons.extend((*pair, "=" in operator) for pair in pairs)
        return Joined(join, tuple(range(len(comparisons) - len(pairs), len(comparisons))))

    logic = _joined(tree, add, text)
    return Event(tree, tuple(comparisons), logic)


def _inside_abs(node: Node) -> Node | None:
    match node:
        case Call(name, (inner,), ()) if name.casefold() == "abs":
            return inner
    return None


def _negative(node: Node) -> Node:
    return Chain(Number(0), (("-", node),))


def _unreadable(text: str) -> InputError:
    return InputError(f"Can't read {text[:80]!r} as a decision. {_FORM}")
