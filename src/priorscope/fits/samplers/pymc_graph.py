"""A PyTensor graph as steps."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from pymc.distributions.distribution import SymbolicRandomVariable
from pytensor.compile import SharedVariable
from pytensor.compile.builders import OpFromGraph
from pytensor.graph import Constant
from pytensor.scan.op import Scan
from pytensor.tensor.elemwise import Elemwise

from priorscope.fits.samplers.graph import DATA, Step, constant, step

_OPS = {
    "+": "Add",
    "-": "Sub",
    "*": "Mul",
    "/": "TrueDiv",
    "^": "Pow",
    "square": "Sqr",
    "inv_logit": "Sigmoid",
    "same": "Alloc Assert Cast CheckAndRaise DimShuffle Identity Reshape SpecifyShape ViewOp",
    "pick": (
        "AdvancedIncSubtensor AdvancedIncSubtensor1 AdvancedSubtensor AdvancedSubtensor1 ExtractDiag "
        "IncSubtensor Join JoinDims MakeVector Repeat Split SplitDims Subtensor Switch"
    ),
    "sum": "CumOp Sum",
    "dot": "BatchedDot Dot StructuredDot",
}
_KINDS = {op: kind for kind, ops in _OPS.items() for op in ops.split()}
_KINDS |= {
    op: op.lower()
    for op in ("Abs", "Cholesky", "Exp", "Log", "Neg", "Reciprocal", "Sign", "Softplus", "Sqrt")
}


class Steps:
    """`known` has those of the graph's inputs, and `labels` the names of its deterministics."""

    def __init__(self, known: Mapping[Any, Step], labels: Iterable[Any] = ()) -> None:
        self._known, self._labelled = dict(known), set(labels)

    def of(self, variable: Any) -> Step:
        known, waiting = self._known, [variable]
        while waiting:
            if (last := waiting[-1]) in known:
                waiting.pop()
            elif not last.owner:
                known[last] = _leaf(last)
            elif missing := [x for x in last.owner.inputs if x not in known]:
                waiting += missing
            else:
                known[last] = self._result(last, [known[x] for x in last.owner.inputs])
        return known[variable]

    def _result(self, variable: Any, inputs: list[Step]) -> Step:
        op = getattr(variable.owner.op, "core_op", variable.owner.op)
        name = type(op.scalar_op if isinstance(op, Elemwise) else op).__name__
        label = variable.name if variable in self._labelled else ""
        if name in ("Shape", "Shape_i"):
            return DATA
        if name == "Second":  # its first input gives only a shape
            return step("same", inputs[1:], label)
        if isinstance(op, Scan):
            return _loop(op, inputs)
        if isinstance(op, OpFromGraph) and not isinstance(op, SymbolicRandomVariable):
            inner = Steps(dict(zip(op.inner_inputs, inputs, strict=False)))
            return inner.of(op.inner_outputs[variable.index])
        kind = _KINDS.get(name, "other")
        return step(kind, inputs[:1] if kind == "same" else inputs, label)


def _leaf(variable: Any) -> Step:
    if isinstance(variable, SharedVariable):
        return constant(variable.get_value(borrow=True))
    return constant(np.asarray(variable.data)) if isinstance(variable, Constant) else DATA


def _loop(op: Any, inputs: list[Step]) -> Step:
    """Through its state, any result may depend on any input."""
    places = op.get_oinp_iinp_iout_oout_mappings()["outer_inp_from_inner_inp"]
    inner = Steps({x: step("pick", [inputs[places[i]]]) for i, x in enumerate(op.inner_inputs)})
    state = Step("other", names=step("other", inputs).names)
    return step("other", [state, *map(inner.of, op.inner_outputs)])
