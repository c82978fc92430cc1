"""A model's arithmetic in no library's terms: what depends on what, and how."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from priorscope.language.arithmetic import FUNCTIONS, OPERATORS
from priorscope.language.syntax import Call, Chain, Name, Node, Number
from priorscope.priors.libraries.law import as_typed

# A formula that nests deeper than this tells a reader less than the names in it.
_DEEPEST = 4
_ALWAYS_POSITIVE = ("exp", "softplus", "sqrt", "abs")


@dataclass(frozen=True, eq=False, repr=False)
class Step:
    """An array that a model works out.

    Attributes
    ----------
    kind : str
        An operator or function of the prior language, or one of: "parameter"; "same", for its input
        broadcast or cast; "pick", for elements of its inputs; "sum"; "dot"; "softplus"; "cholesky";
        and "other".
    inputs : sequence of Step
    names : frozenset of str
        The parameters that it depends on.
    label : str
        The model's name for it.
    number : float or None
        The value of all its elements, if that is one constant.
    is_scale : bool
        Whether it is a positive parameter or a Cholesky factor, or has one as a factor.
    has_data : bool
        Whether an array of constants enters its arithmetic.
    """

    kind: str
    inputs: Sequence["Step"] = ()
    names: frozenset[str] = frozenset()
    label: str = ""
    number: float | None = None
    is_scale: bool = False
    has_data: bool = False


DATA = Step("other", has_data=True)


def parameter(name: str, is_scale: bool) -> Step:
    return Step("parameter", names=frozenset([name]), label=name, is_scale=is_scale)


def constant(value: Any) -> Step:
    is_numeric = isinstance(value, np.ndarray) and value.dtype.kind in "biuf" and value.size
    if not (is_numeric and value.min() == value.max()):
        return DATA
    return Step("other", number=float(as_typed(value.ravel()[:1])[0]))


def step(kind: str, inputs: Sequence[Step], label: str = "") -> Step:
    """Besides a step's own kinds, it takes "neg", "reciprocal", "square" and "sign"."""
    match kind, inputs:
        case "neg", [x]:
            return step("*", [_number(-1), x], label)
        case "reciprocal", [x]:
            return step("/", [_number(1), x], label)
        case "square", [x]:
            return step("^", [x, _number(2)], label)
        case "sign" | "abs", [x] if x.kind == "parameter" and x.is_scale:
            return _number(1) if kind == "sign" else x
        case "*", _ if any(x.number == 0 for x in inputs):
            return _number(0)
    if not (varying := [x for x in inputs if x.names]):
        return _folded(kind, inputs)
    has_data = any(x.has_data for x in (varying if kind == "pick" else inputs))
    names = frozenset().union(*(x.names for x in varying))
    return Step(kind, inputs, names, label, None, _is_scale(kind, inputs, has_data), has_data)


def _number(value: float) -> Step:
    return Step("other", number=float(value))


def _folded(kind: str, inputs: Sequence[Step]) -> Step:
    numbers = [x.number for x in inputs if x.number is not None]
    if not numbers or len(numbers) < len(inputs):
        return DATA
    with np.errstate(all="ignore"):
        if kind in OPERATORS:
            return _number(OPERATORS[kind].reduce(numbers))
        if kind in FUNCTIONS:
            return _number(FUNCTIONS[kind](numbers[0]))
    return inputs[0] if kind == "same" else DATA


def _is_scale(kind: str, inputs: Sequence[Step], has_data: bool) -> bool:
    """A curve in the data with a positive rate, such as exp(-rate * x), is none."""
    scales = [x.is_scale for x in inputs if x.names]
    if kind in ("*", "/", "dot"):
        return any(scales)
    if kind in _ALWAYS_POSITIVE:
        if kind == "sqrt" and all(scales):
            return True
        return not (has_data and any(x.kind == "parameter" and x.is_scale for x in _below(inputs)))
    if kind == "^":
        return inputs[0].is_scale and inputs[1].number is not None
    if kind in ("+", "-", "sum"):
        return all(scales) and not has_data
    return kind == "cholesky" or (kind in ("same", "pick") and all(scales))


def _below(tops: Iterable[Step]) -> set[Step]:
    """These steps and all that they are made of, as far as parameters enter."""
    found, waiting = set(), list(tops)
    while waiting:
        if (each := waiting.pop()).names and each not in found:
            found.add(each)
            waiting += each.inputs
    return found


def used_bare(uses: Iterable[Step]) -> set[str]:
    """The parameters that reach these steps other than as the scale of others, as the noise's does."""
    found, waiting, seen = set[str](), list(uses), set[Step]()
    while waiting:
        if (each := waiting.pop()) in seen:
            continue
        seen.add(each)
        found |= {each.label} if each.kind == "parameter" else set()
        scaled = [x for x in each.inputs if x.names and not x.is_scale]
        waiting += scaled if scaled and each.kind in ("*", "/", "dot") else each.inputs
    return found


def is_always_scaled(name: str, uses: Iterable[Step], bare: Collection[str] = ()) -> bool | None:
    """Whether a parameter reaches these steps only after it is multiplied by a scale.

    That makes a standard vector the offsets of a non-centred hierarchy. A scale of only `bare`
    parameters is learnt elsewhere, and just sets its units. None if it reaches none.
    """
    users: dict[Step, list[Step]] = defaultdict(list)
    for user in _below([step("other", [*uses])]):
        for used in user.inputs:
            users[used].append(user)
    waiting = [each for each in users if each.kind == "parameter" and each.label == name]
    if not (linear := set(waiting)):
        return None
    while waiting:
        for user in users[used := waiting.pop()]:
            others = [x for x in user.inputs if x is not used]
            multiplies = user.kind in ("*", "dot") or (user.kind == "/" and user.inputs[0] is used)
            if multiplies and any(x.is_scale and x.names.difference(bare) for x in others):
                continue
            if user.kind in ("+", "-"):
                stays_linear = all(x.number == 0 or x.names == {name} for x in others)
            else:
                stays_linear = user.kind in ("same", "pick", "sum") or (multiplies and bool(others))
            if not stays_linear:
                return False
            if user not in linear:
                linear.add(user)
                waiting.append(user)
    return True


def formula(top: Step, depth: int = _DEEPEST) -> Node | None:
    """In the prior language, if it is short. Its names may not line up as they do in the model."""
    while top.kind == "same":
        top = top.inputs[0]
    if top.number is not None:
        return Number(top.number)
    if top.kind == "parameter":
        return Name(top.label)
    if not depth or top.kind not in (*OPERATORS, *FUNCTIONS):
        return None
    parts = [part for x in top.inputs if (part := formula(x, depth - 1))]
    if len(parts) < len(top.inputs):
        return None
    return Call(top.kind, tuple(parts), ()) if top.kind in FUNCTIONS else _chain(top.kind, parts)


def _chain(operator: str, parts: list[Node]) -> Node:
    idle, commutes = Number(0.0 if operator in "+-" else 1.0), operator in "+*"
    if operator == "*":  # a number comes first, where `scaled` can multiply it
        parts.sort(key=lambda part: not isinstance(part, Number))
    first, *rest = [p for i, p in enumerate(parts) if p != idle or not (i or commutes)]
    links = tuple((operator, part) for part in rest)
    if isinstance(first, Chain) and {first.rest[0][0], operator} in ({"+"}, {"*"}, {"*", "/"}):
        return Chain(first.first, first.rest + links)
    return Chain(first, links) if links else first
