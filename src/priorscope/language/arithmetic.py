"""The value of an arithmetic tree, given values for its names."""

from collections.abc import Callable, Mapping

import numpy as np
from scipy import special

from priorscope.errors import InputError, suggest
from priorscope.language.syntax import (
    COMPARISONS,
    JOINS,
    Call,
    Chain,
    Name,
    Node,
    Number,
    Vector,
    children,
    rebuilt,
    walk,
)
from priorscope.numerics.arrays import Array, Numbers, quiet

CONSTANTS = {"inf": np.inf, "infinity": np.inf, "pi": np.pi, "nan": np.nan}
FUNCTIONS = {
    "abs": np.abs,
    "exp": np.exp,
    "inv_logit": special.expit,
    "log": np.log,
    "log10": np.log10,
    "logit": special.logit,
    "sqrt": np.sqrt,
}
OPERATORS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power}
# The length of a vector that a function makes, and the number of those calls. They bound its memory.
MOST_ELEMENTS, MOST_ARRAYS = 1000, 20


def _length(value: Array) -> int:
    if value.size != 1 or not 1 <= value.item() <= MOST_ELEMENTS or value.item() % 1:
        raise InputError(f"A length must be a whole number from 1 to {MOST_ELEMENTS:,}.")
    return int(value.item())


def _repeated(value: Array, length: Array) -> Array:
    if value.ndim:
        raise InputError("Only one number can be repeated.")
    return np.full(_length(length), value)


def _diagonal(values: Array) -> Array:
    if values.ndim != 1 or values.size > MOST_ELEMENTS:
        raise InputError(f"A diagonal must be a list of up to {MOST_ELEMENTS:,} numbers.")
    return np.diag(values)


# How Stan and NumPy write a vector or a matrix, with the number of arguments.
_ARRAYS: dict[tuple[str, int], Callable[..., Array]] = {
    ("array", 1): np.asarray,
    ("zeros", 1): lambda n: np.zeros(_length(n)),
    ("ones", 1): lambda n: np.ones(_length(n)),
    ("full", 2): lambda n, value: _repeated(value, n),
    ("rep_vector", 2): _repeated,
    **dict.fromkeys([("eye", 1), ("identity_matrix", 1)], lambda n: np.eye(_length(n))),
    **dict.fromkeys([("diag", 1), ("diag_matrix", 1)], _diagonal),
}


@quiet
def evaluate(node: Node, values: Mapping[str, Numbers]) -> Numbers:
    match node:
        case Number(value):
            return value
        case Name(text) if text in values:
            return values[text]
        case Name(text) if text.casefold() in CONSTANTS:
            return CONSTANTS[text.casefold()]
        case Name(text):
            advice = suggest(text, values) if values else "Put a number in its place."
            raise InputError(f"The name {text!r} has no value. {advice}")
        case Call(name, (argument,), ()) if name.casefold() in FUNCTIONS:
            return FUNCTIONS[name.casefold()](evaluate(argument, values))
        case Call(name):
            raise InputError(
                f"{name}(...) can't stand where a number is needed. "
                f"The functions, each of one argument, are {', '.join(FUNCTIONS)}."
            )
        case Vector():
            raise InputError(
                "A list can't stand where one number is needed. To give elements priors of their "
                "own, give each a key, as in b[1]."
            )
        case Chain(first, rest):
            result = evaluate(first, values)
            for operator, operand in rest:
                if operator in COMPARISONS:
                    raise InputError(f"A comparison ({operator}) can't stand for a number.")
                if operator in JOINS:
                    raise InputError(
                        f"{operator!r} joins comparisons, and can't stand for a number."
                    )
                result = OPERATORS[operator](result, evaluate(operand, values))
            return result


def evaluate_array(node: Node) -> Array:
    """As `evaluate` without names, where a vector or a matrix may stand."""
    calls = ((part.name, len(part.arguments)) for part in walk(node) if isinstance(part, Call))
    if sum(call in _ARRAYS for call in calls) > MOST_ARRAYS:
        raise InputError(
            f"An argument may call at most {MOST_ARRAYS} such functions as eye and ones."
        )
    return _array_value(node)


def _array_value(node: Node) -> Array:
    parts: dict[str, Array] = {}

    def lifted(child: Node) -> Node:
        parts[name := f"#{len(parts)}"] = _array_value(child)
        return Name(name)

    shallow = rebuilt(node, lifted)
    if len({part.shape for part in parts.values() if part.ndim or isinstance(node, Vector)}) > 1:
        raise InputError("Lists that are combined, and a matrix's rows, must be of one length.")
    match node:
        case Vector() if any(part.ndim > 1 for part in parts.values()):
            raise InputError("Lists nest at most two deep, as the rows of a matrix.")
        case Vector():
            return np.array(list(parts.values()))
        case Call(name, arguments, ()) if make := _ARRAYS.get((name, len(arguments))):
            return make(*parts.values())
    return np.asarray(evaluate(shallow, parts))


def names_in(node: Node) -> tuple[str, ...]:
    """In order, without the constants."""
    found = (part.text for part in walk(node) if isinstance(part, Name))
    return tuple(dict.fromkeys(name for name in found if name.casefold() not in CONSTANTS))


def is_linear(node: Node) -> bool:
    """Whether it is a constant plus multiples of its names, as it is written."""
    if isinstance(node, Name) or not names_in(node):
        return True
    if not (isinstance(node, Chain) and all(map(is_linear, children(node)))):
        return False
    varying = [operator for operator, part in (("*", node.first), *node.rest) if names_in(part)]
    return node.rest[0][0] in "+-" or (node.rest[0][0] in "*/" and varying == ["*"])


def divisors(node: Node) -> list[Node]:
    """The parts at whose zeros it may have a pole."""
    found = []
    for part in walk(node):
        for operator, operand in part.rest if isinstance(part, Chain) else ():
            if operator == "/":
                found.append(operand)
            elif operator == "^" and (names_in(operand) or evaluate(operand, {}) < 0):
                found.append(children(part)[0])
    return [part for part in found if names_in(part)]


def corners(node: Node) -> list[Node]:
    """The parts at whose zeros it may have a pole, a kink or an end."""
    inner = [
        children(part)[0]
        for part in walk(node)
        if (isinstance(part, Call) and part.name.casefold() not in ("exp", "inv_logit"))
        or (isinstance(part, Chain) and part.rest[0][0] == "^")
    ]
    return [*divisors(node), *filter(names_in, inner)]
