"""A jaxpr as steps."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from priorscope.fits.samplers.graph import DATA, Step, constant, step

_PRIMITIVES = {
    "+": "add add_any",
    "-": "sub",
    "*": "mul",
    "/": "div",
    "^": "pow",
    "inv_logit": "logistic",
    "same": "broadcast_in_dim convert_element_type copy copy_p reshape squeeze transpose",
    "pick": (
        "concatenate dynamic_slice dynamic_update_slice gather pad rev scatter select_n slice split "
        "stack tile unstack"
    ),
    "sum": "cumsum reduce_sum scatter-add",
    "dot": "dot_general",
    **{name: name for name in ("abs", "cholesky", "exp", "log", "neg", "sign", "sqrt", "square")},
}
_KINDS = {name: kind for kind, names in _PRIMITIVES.items() for name in names.split()}


def steps_of(closed: Any, inputs: Sequence[Step]) -> list[Step]:
    """Its outputs."""
    jaxpr = getattr(closed, "jaxpr", closed)
    known = dict(zip(jaxpr.invars, inputs, strict=True))
    known |= zip(jaxpr.constvars, map(_constant, getattr(closed, "consts", ())), strict=False)

    def of(atom: Any) -> Step:
        return _constant(atom.val) if hasattr(atom, "val") else known.get(atom, DATA)

    for equation in jaxpr.eqns:
        results = _results(equation, [*map(of, equation.invars)])
        known |= zip(equation.outvars, results, strict=True)
    return [*map(of, jaxpr.outvars)]


def _constant(value: Any) -> Step:
    try:
        return constant(np.asarray(value))
    except TypeError:  # a random key
        return DATA


def _results(equation: Any, inputs: list[Step]) -> list[Step]:
    name, options = equation.primitive.name, equation.params
    if options.get("name") == "softplus":
        return [step("softplus", inputs)]
    if name == "scan":
        return _loop(equation, inputs)
    if name in ("jit", "pjit", "closed_call", "custom_jvp_call", "checkpoint"):
        return steps_of(options.get("jaxpr") or options["call_jaxpr"], inputs)
    if name in ("integer_pow", "rsqrt"):
        return [step("^", [*inputs, constant(np.array(options.get("y", -0.5)))])]
    return [step(_KINDS.get(name, "other"), inputs)] * len(equation.outvars)


def _loop(equation: Any, inputs: list[Step]) -> list[Step]:
    """A scan takes constants, its state and sequences in turn, and gives its state first."""
    closed = equation.params["jaxpr"]
    body = getattr(closed, "jaxpr", closed)

    def unstacked(outer: Any, inner: Any) -> int:
        return sum(a.aval.ndim == b.aval.ndim for a, b in zip(outer, inner, strict=True))

    stop = unstacked(equation.invars, body.invars)
    start = stop - unstacked(equation.outvars, body.outvars)
    state = [step("pick", [each]) for each in inputs[start:stop]]
    while True:  # until a further turn brings no parameter into more of the state
        results = steps_of(closed, [*inputs[:start], *state, *inputs[stop:]])
        later = [step("pick", pair) for pair in zip(state, results, strict=False)]
        if [each.names for each in later] == [each.names for each in state]:
            return [*later, *results[len(later) :]]
        state = later
