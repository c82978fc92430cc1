"""A PyMC model, evaluated at many points at once on the parameters' own scales."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from priorscope.errors import InputError, needs_extra
from priorscope.models.attached.backend import (
    Backend,
    Box,
    Coordinates,
    Simplex,
    Terms,
    Values,
    point_totals,
)
from priorscope.numerics.arrays import Array

with needs_extra("pymc"):
    import pytensor
    import pytensor.tensor as pt
    from pymc.logprob.utils import local_check_parameter_to_ninf_switch
    from pymc.model.transform.conditioning import remove_value_transforms
    from pytensor.graph import ancestors, vectorize_graph
    from pytensor.graph.rewriting import basic, rewrite_graph


def _batched(inputs: Sequence[Any], outputs: Sequence[Any]) -> Any:
    """A function with a leading axis of points. NumPy runs it, as compiling would take longer."""
    # One point's invalid parameter must not fail the others.
    outputs = rewrite_graph(
        list(outputs),
        include=(),
        custom_rewrite=basic.in2out(local_check_parameter_to_ninf_switch),
        clone=False,
    )
    batches = [
        pt.tensor(dtype=variable.dtype, shape=(None, *variable.type.shape)) for variable in inputs
    ]
    results = vectorize_graph(outputs, dict(zip(inputs, batches, strict=True)))
    mode = pytensor.Mode(linker="py", optimizer="fast_compile")
    function = pytensor.function(
        batches, results, mode=mode, on_unused_input="ignore", allow_input_downcast=True
    )

    def call(*arrays: Array) -> list[Array]:
        found = zip(function(*arrays), outputs, strict=True)
        return [
            np.broadcast_to(v, (len(arrays[0]), *v.shape[v.ndim - o.ndim :])).astype(float)
            for v, o in found
        ]

    return call


def _without_transforms(model: Any) -> Any:
    # PyMC refuses to copy a model that has initial values, which play no part here.
    initial = model.rvs_to_initial_values
    model.rvs_to_initial_values = dict.fromkeys(initial)
    try:
        return remove_value_transforms(model)
    finally:
        model.rvs_to_initial_values = initial


class PyMCBackend(Backend):
    def __init__(self, model: Any) -> None:
        if discrete := [variable.name for variable in model.discrete_value_vars]:
            raise InputError(
                f"The model has discrete parameters ({discrete[0]}). Sum them out, or leave out model=."
            )
        plain = _without_transforms(model)
        self._names = [variable.name for variable in plain.free_RVs]
        self._deterministics = [variable.name for variable in plain.deterministics]
        lengths = model.eval_rv_shapes()
        self.shapes = {name: tuple(map(int, lengths[name])) for name in self._names}
        self.improper = tuple(
            rv.name for rv in plain.free_RVs if "Flat" in type(rv.owner.op).__name__
        )
        self.coordinates = {rv.name: self._coordinates(model, rv) for rv in model.free_RVs}
        self.ordered = tuple(
            rv.name
            for rv, transform in model.rvs_to_transforms.items()
            for link in getattr(transform, "transform_list", [transform])
            if getattr(link, "name", None) == "ordered"
        )
        if model.potentials:
            self.notes = (
                "Potentials count as likelihood. One that belongs to the prior needs its normalising constant.",
            )
        else:
            self.observed = [
                model.rvs_to_values[rv].eval(mode="FAST_COMPILE") for rv in model.observed_RVs
            ]
        logps = plain.logp(
            vars=[*plain.free_RVs, *plain.observed_RVs, *plain.potentials],
            sum=False,
            jacobian=False,
        )
        rest = sum(
            (term.sum() for term in logps[len(self._names) :]), pt.constant(0.0, dtype="float64")
        )
        outputs = [
            *logps[: len(self._names)],
            rest,
            *plain.replace_rvs_by_values(plain.deterministics),
        ]
        self._function = _batched([plain.rvs_to_values[rv] for rv in plain.free_RVs], outputs)

    def terms(self, values: Values) -> Terms:
        found = self._function(*(values[name] for name in self._names))
        count = len(self._names)
        deterministics = dict(zip(self._deterministics, found[count + 1 :], strict=True))
        return Terms(dict(zip(self._names, found, strict=False)), found[count], deterministics)

    def _coordinates(self, model: Any, rv: Any) -> Coordinates:
        transform, shape = model.rvs_to_transforms[rv], self.shapes[rv.name]
        kind = getattr(transform, "name", None)
        if kind == "simplex":
            return Simplex(rv.name, shape)
        ends = {
            None: (-np.inf, np.inf),
            "log": (0.0, np.inf),
            "logodds": (0.0, 1.0),
            "log_exp_m1": (0.0, np.inf),
        }
        if kind in ends:
            return Box(rv.name, shape, *ends[kind])
        if kind == "interval":
            # An end that depends on other parameters is left to the density, which is zero beyond it.
            low, high = (
                infinite
                if end is None or set(model.free_RVs) & set(ancestors([pt.as_tensor(end)]))
                else pt.as_tensor(end).eval(mode="FAST_COMPILE")
                for end, infinite in zip(
                    transform.args_fn(*rv.owner.inputs), (-np.inf, np.inf), strict=True
                )
            )
            return Box(rv.name, shape, low, high)
        return _OwnTransform(rv, transform)


class _OwnTransform:
    """Ordered vectors, zero sums, Cholesky factors and the like."""

    def __init__(self, rv: Any, transform: Any) -> None:
        self._name, value = rv.name, rv.type()
        unconstrained = transform.forward(value, *rv.owner.inputs)
        self._forward = _batched([value], [unconstrained])
        free = unconstrained.type()
        inputs = rv.owner.inputs
        self._backward = _batched(
            [free], [transform.backward(free, *inputs), transform.log_jac_det(free, *inputs)]
        )

    def forward(self, values: Values) -> Array:
        (rows,) = self._forward(values[self._name])
        self._shape = rows.shape[1:]
        return rows.reshape(len(rows), -1)

    def backward(self, rows: Array) -> tuple[Values, Array]:
        values, log_jacobian = self._backward(rows.reshape(len(rows), *self._shape))
        return {self._name: values}, point_totals(log_jacobian)
