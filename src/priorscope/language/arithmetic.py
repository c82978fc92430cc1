"""The value of an arithmetic tree, given values for its names."""

from collections.abc import Mapping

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
    children,
    walk,
)
from priorscope.numerics.arrays import Numbers, quiet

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
