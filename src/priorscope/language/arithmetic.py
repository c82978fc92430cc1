"""The value of an arithmetic tree, given values for its names."""

from collections.abc import Mapping

import numpy as np
from scipy import special

from priorscope.errors import InputError, suggest
from priorscope.language.syntax import COMPARISONS, Call, Chain, Name, Node, Number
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
                result = OPERATORS[operator](result, evaluate(operand, values))
            return result
