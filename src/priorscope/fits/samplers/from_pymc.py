"""A PyMC model, evaluated at many points at once on the parameters' own scales."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from priorscope.errors import InputError, needs_extra
from priorscope.fits.files.draws import Draws, from_array
from priorscope.fits.samplers.backend import (
    Box,
    Coordinates,
    Simplex,
    Terms,
    Tracer,
    Values,
    Whole,
    point_totals,
)
from priorscope.fits.samplers.graph import parameter, step
from priorscope.fits.samplers.laws import Given, Readable, Reading, Source
from priorscope.notes import Note
from priorscope.numerics.arrays import Array
from priorscope.numerics.blocks import WORKERS, map_blocks, one_blas_thread
from priorscope.numerics.draws.nuts import ChainSampler, Gradient
from priorscope.numerics.kernel import POSITIVE, Interval

with needs_extra("pymc"):
    import pytensor
    import pytensor.tensor as pt
    from pymc.logprob.utils import local_check_parameter_to_ninf_switch
    from pymc.model.transform.conditioning import remove_value_transforms
    from pymc.pytensorf import compile, rewrite_pregrad
    from pytensor.graph import Constant, graph_replace, vectorize_graph
    from pytensor.graph.op import HasInnerGraph
    from pytensor.graph.rewriting import basic, rewrite_graph
    from pytensor.tensor.blockwise import Blockwise

    from priorscope.fits.samplers import pymc_pointwise
    from priorscope.fits.samplers.pymc_covariance import Covariance
    from priorscope.fits.samplers.pymc_graph import Steps
    from priorscope.fits.samplers.pymc_priors import PyMCPrior
    from priorscope.fits.samplers.pymc_steps import own_steps
    from priorscope.priors.libraries.pymc_laws import laws_of, title_of

# So many points are taken at once that their terms stay in the processor's cache.
_CACHED = 2**17


def _batched(inputs: Sequence[Any], outputs: Sequence[Any], block: int = _CACHED) -> Any:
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
    # A function keeps its work in one place, so no two threads can share one.
    idle, can_be_copied = [function], not any(map(_keeps_work, function.maker.fgraph.apply_nodes))

    def of_block(arrays: Sequence[Array], rows: slice) -> list[Array]:
        own = idle.pop()
        try:
            found = zip(own(*(array[rows] for array in arrays)), outputs, strict=True)
        finally:
            idle.append(own)
        count = len(arrays[0][rows])
        return [
            np.broadcast_to(v, (count, *v.shape[v.ndim - o.ndim :])).astype(float) for v, o in found
        ]

    def call(*arrays: Array) -> list[Array]:
        if len(arrays[0]) <= block:
            return of_block(arrays, slice(None))
        if can_be_copied:
            idle.extend(function.copy() for _ in range(WORKERS - len(idle)))
            with one_blas_thread():
                blocks = map_blocks(partial(of_block, arrays), len(arrays[0]), block)
        else:
            starts = range(0, len(arrays[0]), block)
            blocks = [of_block(arrays, slice(start, start + block)) for start in starts]
        return [np.concatenate(parts) for parts in zip(*blocks, strict=True)]

    return call


def _keeps_work(node: Any) -> bool:
    """Whether it runs a function of its own, whose storage all copies of the node would share."""
    op = getattr(node.op, "scalar_op", node.op)
    if isinstance(op, Blockwise):
        return not (op.gufunc_spec or getattr(op.core_op, "gufunc_spec", None))
    return isinstance(op, HasInnerGraph)


def _without_transforms(model: Any) -> Any:
    # PyMC refuses to copy a model that has initial values, which play no part here.
    initial = model.rvs_to_initial_values
    model.rvs_to_initial_values = dict.fromkeys(initial)
    try:
        return remove_value_transforms(model)
    finally:
        model.rvs_to_initial_values = initial


class PyMCBackend(Readable):
    is_differentiable = True

    def __init__(self, model: Any) -> None:
        if named := [rv for rv in model.free_RVs if not isinstance(rv.type, pt.TensorType)]:
            raise InputError(
                f"{named[0].name} is from pymc.dims, whose models can't be attached. Leave out the "
                "model, and store its priors with pm.stats.compute_log_prior."
            )
        self._model, self._plain = model, (plain := _without_transforms(model))
        self._potentials = [variable.name for variable in plain.potentials]
        self.shapes, self.coordinates = {}, {}
        self._priors: dict[str, PyMCPrior] = {}
        # By PyMC's name for the variable that each stands for.
        self._covariances: dict[str, Covariance] = {}
        lengths = model.eval_rv_shapes()
        for rv in model.free_RVs:
            self._add(rv, tuple(map(int, lengths[rv.name])))
        self._deterministics = [v for v in plain.deterministics if v.name not in self.shapes]
        self.improper = tuple(name for name, prior in self._priors.items() if prior.improper)
        self.normalised = [name for name, prior in self._priors.items() if prior.normalised]
        self.ordered = tuple(name for name, prior in self._priors.items() if prior.ordered)
        data = [model.rvs_to_values[rv].eval(mode="FAST_COMPILE") for rv in model.observed_RVs]
        if model.potentials:
            self.notes = (Note("potentials"),)
        else:
            self.observed = data
        self._whole = {k: p.rv for k, p in self._priors.items() if p.rv.dtype.startswith("int")}
        self.discrete = tuple(self._whole)
        self._inputs = [plain.rvs_to_values[rv] for rv in plain.free_RVs]
        self._graphs = self._outputs(plain)
        block = 20 + _CACHED // (1 + sum(values.size for values in data))
        self._function = _batched(self._inputs, self._graphs, block)

    def _add(self, rv: Any, shape: tuple[int, ...]) -> None:
        if parts := Covariance.of(self._plain, self._plain[rv.name], shape):
            self._covariances[rv.name] = parts
            self.shapes |= parts.shapes
            self._priors |= parts.priors
            sds = _coordinates(parts.stds, parts.shapes[parts.stds], parts.priors[parts.stds])
            self.coordinates |= {parts.corr: parts, parts.stds: sds}
        else:
            self.shapes[name := self._renamed(rv.name)] = shape
            self._priors[name] = PyMCPrior(self._model, rv, shape)
            self.coordinates[name] = _coordinates(name, shape, self._priors[name])

    def _sampled(
        self, values: Values, pack: Callable[..., Any] = Covariance.packed
    ) -> dict[str, Any]:
        """PyMC's own free variables, in the order of `_inputs`."""
        return {
            name: pack(self._covariances[name], values)
            if name in self._covariances
            else values[self._renamed(name)]
            for name in (rv.name for rv in self._plain.free_RVs)
        }

    def as_sampled(self, draws: Draws) -> Draws:
        posterior = dict(draws.posterior)
        for name, parts in self._covariances.items():
            packed = posterior.get(name)
            if packed and packed.shape == parts.packed_shape:
                for part, values in parts.split(np.asarray(packed.values)).items():
                    posterior.setdefault(part, from_array(part, values))
        return replace(draws, posterior=posterior)

    def read(self) -> Source:
        plain = self._plain
        leaves = {
            name: parameter(name, self.is_positive(name) or "LKJ" in title_of(prior.rv))
            for name, prior in self._priors.items()
        }
        known, laws = {}, dict.fromkeys(self.shapes)
        for rv in plain.free_RVs:
            if parts := self._covariances.get(rv.name):
                known[rv] = step("dot", [leaves[name] for name in parts.shapes])
                known |= {plain[k]: leaves[k] for k in parts.shapes if k in plain.named_vars}
                laws |= {name: prior.rv for name, prior in parts.priors.items()}
            else:
                known[rv], laws[self._renamed(rv.name)] = leaves[self._renamed(rv.name)], rv
        steps = Steps(known, plain.deterministics)

        def given(argument: Any) -> Given:
            return Given(steps.of(argument), self._evaluator(argument))

        def inputs(rv: Any) -> Any:
            return step("other", [*map(steps.of, rv.owner.inputs)])

        readings = {}
        for name, rv in laws.items():
            is_cut_oddly = self._priors[name].is_cut and name not in self.bounds()
            own = [] if is_cut_oddly else [law.map(given) for law in laws_of(rv)]
            readings[name] = Reading(title_of(rv), own, inputs(rv))
        data = [*map(inputs, plain.observed_RVs), *map(steps.of, plain.potentials)]
        return Source(readings, data, [*map(steps.of, plain.deterministics)])

    def _evaluator(self, argument: Any) -> Callable[[Values], Array]:
        inner = argument
        while inner.owner and isinstance(inner.owner.op, pt.elemwise.DimShuffle):
            inner = inner.owner.inputs[0]
        if isinstance(inner, Constant) and inner.data.size == 1:  # nothing need be compiled
            return lambda _: inner.data.reshape(1, *[1] * argument.ndim)

        @cache
        def function() -> Any:
            return _batched(self._inputs, self._plain.replace_rvs_by_values([argument]))

        return lambda values: function()(*self._sampled(values).values())[0]

    def pointwise(self, values: Values) -> Any:
        own = self._sampled(values)
        return pymc_pointwise.pointwise(self._model, [own[rv.name] for rv in self._model.free_RVs])

    def data_groups(self) -> dict[str, Any]:
        return pymc_pointwise.data_groups(self._model)

    def _outputs(self, plain: Any) -> list[Any]:
        """The graphs of the rest, each prior, each deterministic and each potential, in turn."""
        variables = [*plain.free_RVs, *plain.observed_RVs, *plain.potentials]
        logps = plain.logp(vars=variables, sum=False, jacobian=False)
        priors: dict[str, Any] = {}
        for rv, logp in zip(plain.free_RVs, logps, strict=False):
            if parts := self._covariances.get(rv.name):
                priors |= zip(parts.shapes, parts.log_priors(), strict=True)
            else:
                priors[self._renamed(rv.name)] = logp
        cuts = {name: prior.log_mass for name, prior in self._priors.items()}
        whole = [priors[k] - cut if np.any(cut) else priors[k] for k, cut in cuts.items()]
        totals = [term.sum() for term in logps[len(plain.free_RVs) :]]
        rest = sum(totals, pt.constant(0.0, dtype="float64"))
        deterministics = plain.replace_rvs_by_values(self._deterministics)
        return [rest, *whole, *deterministics, *totals[len(plain.observed_RVs) :]]

    def _renamed(self, name: str) -> str:
        """What the draws call one of the model's parameters."""
        return name

    @property
    def constrained(self) -> Collection[str]:
        odd = [
            name
            for name, prior in self._priors.items()
            if prior.has_moving_cut or (prior.is_cut and name not in self.bounds())
        ]
        return [*super().constrained, *odd]

    def bounds(self) -> dict[str, Interval]:
        return {parts.stds: POSITIVE for parts in self._covariances.values()} | {
            name: (float(prior.ends[0].max()), float(prior.ends[1].max()))
            for name, prior in self._priors.items()
            if prior.is_cut and prior.ends and all(end.min() == end.max() for end in prior.ends)
        }

    def terms(self, values: Values) -> Terms:
        sampled = self._sampled(values)
        found = iter(self._function(*sampled.values()))
        rest, named = next(found), [variable.name for variable in self._deterministics]
        priors, deterministics, potentials = (
            dict(zip(keys, found, strict=False)) for keys in (self.shapes, named, self._potentials)
        )
        packed = {name: sampled[name] for name in self._covariances}
        return Terms(priors, rest, deterministics | packed, potentials)

    def gradient(self, trace: Tracer, size: int, freed: Collection[str]) -> Gradient:
        row = pt.tensor(dtype="float64", shape=(size,))
        values, log_jacobian = trace(pt, row)
        rest, *priors = self._graphs
        kept = (logs.sum() for k, logs in zip(self.shapes, priors, strict=False) if k not in freed)
        sampled = self._sampled(values, Covariance.traced_packed).values()
        filled = {
            given: given.type.filter_variable(value.astype(given.dtype))
            for value, given in zip(sampled, self._inputs, strict=True)
        }
        total = rewrite_pregrad(graph_replace(sum(kept, rest), filled, strict=False) + log_jacobian)
        function = compile([row], [total, pt.grad(total, row, disconnected_inputs="ignore")])
        function.trust_input = True

        def density(point: Array) -> tuple[float, Array]:
            value, gradient = function(point)
            return float(value), gradient

        density(np.zeros(size))  # Numba compiles at the first call, which must come before a fork
        return density

    def chain_sampler(self, columns: Mapping[str, slice]) -> ChainSampler:
        if not self._whole:
            return super().chain_sampler(columns)
        return partial(own_steps, [(rv, columns[name]) for name, rv in self._whole.items()])


def _coordinates(name: str, shape: tuple[int, ...], prior: PyMCPrior) -> Coordinates:
    if (rv := prior.rv).dtype.startswith("int"):
        return Whole(name, shape)
    if getattr(prior.transform, "name", None) == "simplex":
        return Simplex(name, shape)
    if prior.ends:
        return Box(name, shape, *prior.ends)
    return _OwnTransform(name, rv, prior.transform)


class _OwnTransform:
    """Ordered vectors, zero sums, Cholesky factors and the like."""

    def __init__(self, name: str, rv: Any, transform: Any) -> None:
        self._name, value = name, rv.type()
        unconstrained = transform.forward(value, *rv.owner.inputs)
        self._forward = _batched([value], [unconstrained])
        free = unconstrained.type()
        inputs, self._free = rv.owner.inputs, free
        self._graphs = [transform.backward(free, *inputs), transform.log_jac_det(free, *inputs)]
        self._backward = _batched([free], self._graphs)

    def forward(self, values: Values) -> Array:
        (rows,) = self._forward(values[self._name])
        self._shape = rows.shape[1:]
        return rows.reshape(len(rows), -1)

    def backward(self, rows: Array) -> tuple[Values, Array]:
        values, log_jacobian = self._backward(rows.reshape(len(rows), *self._shape))
        return {self._name: values}, point_totals(log_jacobian)

    def traced(self, xp: Any, row: Any) -> tuple[Any, Any]:
        free = self._free.type.filter_variable(row.reshape(self._shape).astype(self._free.dtype))
        value, log_jacobian = graph_replace(self._graphs, {self._free: free}, strict=False)
        return value, log_jacobian.sum()
