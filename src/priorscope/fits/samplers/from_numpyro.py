"""A NumPyro model, evaluated at many points at once in double precision."""

import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from priorscope.errors import InputError, needs_extra
from priorscope.fits.files.draws import Draws
from priorscope.fits.samplers.backend import (
    MISMATCH,
    Box,
    Coordinates,
    Simplex,
    Terms,
    Tracer,
    Values,
    point_totals,
)
from priorscope.fits.samplers.graph import parameter
from priorscope.fits.samplers.laws import Given, Readable, Reading, Source
from priorscope.notes import Note
from priorscope.numerics.arrays import Array
from priorscope.numerics.draws.nuts import Gradient, Sharing
from priorscope.priors.libraries.law import Law

with needs_extra("numpyro"):
    import jax
    import jax.numpy as jnp
    from jax._src import dtypes
    from numpyro import distributions, handlers
    from numpyro.infer.reparam import CircularReparam

    from priorscope.fits.samplers import numpyro_pointwise
    from priorscope.fits.samplers.numpyro_graph import steps_of
    from priorscope.priors.libraries.numpyro_laws import is_recut, laws_of, title_of

# JAX compiles once for each size, so every call is padded to whole blocks.
_BLOCK = 500


@contextmanager
def _replaced(owner: Any, name: str, value: Any) -> Iterator[None]:
    original = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, original)


@contextmanager
def _tracing_in_double_precision() -> Iterator[None]:
    """JAX keeps each NumPy array in whichever precision met it first, and then fails in the other.

    It goes by identity, so here it is shown views, and the user's own caches stay as they are.
    """
    convert = dtypes.canonicalize_value

    def afresh(value: Any) -> Any:
        return convert(value.view() if type(value) is np.ndarray else value)

    with _replaced(dtypes, "canonicalize_value", afresh), jax.enable_x64():
        yield


def _with_plain_angles(model: Callable[[], None]) -> None:
    """CircularReparam would leave a flat parameter with no posterior, and hide the prior in a factor."""
    with _replaced(CircularReparam, "__call__", lambda _, name, prior, value: (prior, value)):
        model()


def _batched(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    compiled = None

    def call(values: Any) -> Any:
        nonlocal compiled
        count = len(jax.tree.leaves(values)[0])
        rows = (np.arange(start, start + _BLOCK) for start in range(0, count, _BLOCK))
        inputs = [
            jax.tree.map(partial(np.take, indices=r, axis=0, mode="clip"), values) for r in rows
        ]
        if compiled is None:
            with _tracing_in_double_precision():
                compiled = jax.jit(jax.vmap(function)).lower(inputs[0]).compile()
        with jax.enable_x64():
            blocks = [compiled(block) for block in inputs]
        return jax.tree.map(lambda *parts: np.concatenate(parts, dtype=float)[:count], *blocks)

    return call


class NumPyroBackend(Readable):
    is_differentiable = True
    sharing: Sharing = "threads"  # JAX does not survive a fork

    def __init__(self, model: Callable[[], None], draw: Values) -> None:
        """`model` takes no arguments, and `draw` is one draw of everything in the fit."""
        self._model = partial(_with_plain_angles, model)
        try:
            with (
                _tracing_in_double_precision(),
                distributions.distribution.validation_enabled(False),
            ):
                sites = self._trace(draw)
                shifted = self._trace({k: 0.99 * v for k, v in draw.items()})
                self._checks_support = self._data_are_in_support(draw)
        except Exception as error:
            raise InputError(
                f"The NumPyro model failed on these draws ({error!r}). Give it its data, as in "
                "model=functools.partial(model, x, y), or pass the MCMC object."
            ) from error
        free = {name: site for name, site in sites.items() if _is_parameter(site)}
        _require_sampled(free, draw)
        self.shapes = {
            name: tuple(site["fn"].shape(site["kwargs"]["sample_shape"]))
            for name, site in free.items()
        }
        observed = [site for site in sites.values() if site.get("is_observed")]
        if not any(isinstance(site["fn"], distributions.Unit) for site in observed):
            self.observed = [np.asarray(site["value"]) for site in observed]
        else:
            self.notes = (Note("potentials"),)
        self.normalised = [
            name
            for name, site in free.items()
            if site["scale"] is None and _is_normalised(site["fn"])
        ]
        self.improper = tuple(name for name, site in free.items() if _is_improper(site["fn"]))
        self.coordinates = {
            name: self._coordinates(name, site, shifted[name]) for name, site in free.items()
        }
        self._terms = _batched(partial(self._at_one_point, checked=self._checks_support))
        self._draw = {name: draw[name] for name in free}
        self._priors = {name: site["fn"] for name, site in free.items()}
        self._unwrapped = {f"{name}_unwrapped" for name in free} - sites.keys()

    def as_sampled(self, draws: Draws) -> Draws:
        kept = {k: v for k, v in draws.posterior.items() if k not in self._unwrapped}
        return replace(draws, posterior=kept)

    def _arguments(self, values: Values) -> dict[str, list[list[Any]]]:
        """By parameter and law."""
        with distributions.distribution.validation_enabled(False):
            sites = self._trace(values)
            return {k: [law.values for law in laws_of(sites[k]["fn"])] for k in self.shapes}

    def read(self) -> Source:
        own = self._priors

        def everything(values: Values) -> Any:
            return self._arguments(values), self._at_one_point(values, checked=False)

        with _tracing_in_double_precision():
            jaxpr, shapes = jax.make_jaxpr(everything, return_shape=True)(self._draw)
            laws = {name: laws_of(prior) for name, prior in self._priors.items()}
        leaves = {k: parameter(k, self.is_positive(k) or "LKJ" in title_of(own[k])) for k in own}
        steps = steps_of(jaxpr, [leaves[name] for name in sorted(leaves)])
        arguments, (priors, rest, reported, _) = jax.tree.structure(shapes).unflatten(steps)

        def with_givens(name: str, part: int, law: Law) -> Law:
            places = iter(range(len(law.values)))

            def given(value: Any) -> Given:
                place = next(places)
                if (found := arguments[name][part][place]).names:
                    # JAX compiles it only if it has no formula.
                    return Given(found, _batched(lambda v: self._arguments(v)[name][part][place]))
                return Given(found, lambda _: np.asarray(value)[None])

            return law.map(given)

        readings = {
            name: Reading(
                title_of(own[name]),
                [with_givens(name, *each) for each in enumerate(laws[name])],
                priors[name],
            )
            for name in self.shapes
        }
        return Source(readings, [rest], [*reported.values()])

    def _trace(self, values: Values) -> Any:
        # Only sample sites are set, since a saved deterministic would override the model's own.
        def fill(site: Any) -> Any:
            is_given = _is_parameter(site) and site["name"] in values
            return jnp.asarray(values[site["name"]]) if is_given else None  # a scan indexes it

        model = handlers.substitute(handlers.seed(self._model, 0), substitute_fn=fill)
        return handlers.trace(model).get_trace()

    def _data_are_in_support(self, draw: Values) -> bool:
        """If not, as with fractional counts, the model was sampled with NumPyro's checks off."""
        try:
            with warnings.catch_warnings(action="ignore"):
                return bool(np.isfinite(self._at_one_point(draw, checked=True)[1]))
        except ValueError:
            return False

    def _at_one_point(self, values: Values, checked: bool) -> Any:
        """`checked` gives zero density to data outside a support, which may move with the parameters."""
        priors, rest, deterministics, factors = {}, jnp.zeros(()), {}, {}
        with distributions.distribution.validation_enabled(checked):
            for name, site in self._trace(values).items():
                if site["type"] == "deterministic":
                    deterministics[name] = site["value"]
                elif _is_parameter(site):
                    inside = site["fn"].support(site["value"])
                    priors[name] = jnp.where(inside, _log_density(site), -jnp.inf)
                elif site["type"] == "sample":
                    total = _log_density(site).sum()
                    rest += total
                    if isinstance(site["fn"], distributions.Unit):
                        factors[name] = total
        return priors, rest, deterministics, factors

    def terms(self, values: Values) -> Terms:
        return Terms(*self._terms({name: values[name] for name in self.shapes}))

    def pointwise(self, values: Values) -> Any:
        with _tracing_in_double_precision():
            return numpyro_pointwise.pointwise(self._model, values)

    def data_groups(self) -> dict[str, Any]:
        with _tracing_in_double_precision():
            return numpyro_pointwise.data_groups(self._model)

    def gradient(self, trace: Tracer, size: int, freed: Collection[str]) -> Gradient:
        def log_density(row: Any) -> Any:
            values, log_jacobian = trace(jnp, row)
            priors, rest, *_ = self._at_one_point(values, checked=self._checks_support)
            return log_jacobian + rest + sum(priors[k].sum() for k in priors if k not in freed)

        def both(row: Any) -> Any:
            value, gradient = jax.value_and_grad(log_density)(row)
            return jnp.append(gradient, value)  # one array comes back in half the time of two

        with _tracing_in_double_precision():
            compiled = jax.jit(both).lower(np.zeros(size)).compile()

        def density(row: Array) -> tuple[float, Array]:
            with jax.enable_x64():
                found = np.array(compiled(row))
            return found[-1], found[:-1]

        return density

    def _coordinates(self, name: str, site: Any, shifted: Any) -> Coordinates:
        support, other = (_bare(s["fn"].support, "base_constraint") for s in (site, shifted))
        if support is distributions.constraints.simplex:
            return Simplex(name, self.shapes[name])
        if support.event_dim:
            return _OwnTransform(name, distributions.biject_to(site["fn"].support))
        ends = []
        for end, infinite in (("lower_bound", -np.inf), ("upper_bound", np.inf)):
            value = np.asarray(getattr(support, end, infinite), dtype=float)
            # An end that moves with other parameters is left to the density.
            is_fixed = np.array_equal(value, getattr(other, end, infinite))
            ends.append(value if is_fixed else infinite)
        return Box(name, self.shapes[name], *ends)


def _is_parameter(site: Any) -> bool:
    return site["type"] == "sample" and not site["is_observed"]


def _require_sampled(parameters: Mapping[str, Any], draw: Values) -> None:
    if discrete := [name for name, site in parameters.items() if site["fn"].support.is_discrete]:
        raise InputError(
            f"The model has discrete or unobserved sites ({discrete[0]}). Pass its data, or sum "
            "them out."
        )
    if unsampled := [name for name in parameters if name not in draw]:
        raise InputError(
            f"{MISMATCH}: the draws lack {unsampled[0]}. If it is data, bind it, as in "
            "model=functools.partial(model, x, y)."
        )


def _log_density(site: Any) -> Any:
    # A moving support can't be checked against NumPy's arrays while tracing.
    logs = site["fn"].log_prob(jnp.asarray(site["value"]))
    return logs if site["scale"] is None else logs * site["scale"]


def _is_improper(prior: Any) -> bool:
    return isinstance(_bare(prior, "base_dist"), distributions.ImproperUniform)


def _is_normalised(prior: Any) -> bool:
    """NumPyro's own distributions are, unless something in them is masked, flat or a point mass."""
    unknown = (distributions.MaskedDistribution, distributions.ImproperUniform, distributions.Delta)
    if isinstance(prior, unknown) or not type(prior).__module__.startswith("numpyro.distributions"):
        return False
    if is_recut(prior):
        return False
    parts = [getattr(prior, name, None) for name in ("base_dist", "_component_distribution")]
    parts += getattr(prior, "_component_distributions", [])
    return all(_is_normalised(part) for part in parts if part is not None)


def _bare(wrapper: Any, attribute: str) -> Any:
    while hasattr(wrapper, attribute):
        wrapper = getattr(wrapper, attribute)
    return wrapper


class _OwnTransform:
    def __init__(self, name: str, transform: Any) -> None:
        self._name, self._transform, self._forward = name, transform, _batched(transform.inv)
        self._backward = _batched(
            lambda u: (transform(u), transform.log_abs_det_jacobian(u, transform(u)))
        )

    def forward(self, values: Values) -> Array:
        rows = self._forward(values[self._name])
        self._shape = rows.shape[1:]
        return rows.reshape(len(rows), -1)

    def backward(self, rows: Array) -> tuple[Values, Array]:
        values, log_jacobian = self._backward(rows.reshape(len(rows), *self._shape))
        return {self._name: values}, point_totals(log_jacobian)

    def traced(self, xp: Any, row: Any) -> tuple[Any, Any]:
        value = self._transform(free := row.reshape(self._shape))
        return value, self._transform.log_abs_det_jacobian(free, value).sum()
