"""A prior placed on some of a fit's quantities, and its log density at the draws."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import prod
from typing import Any, NamedTuple

import numpy as np

from priorscope.errors import InputError
from priorscope.fits.variables.parameters import Parameters
from priorscope.fits.variables.quantities import Quantities
from priorscope.numerics.arrays import Array, Numbers
from priorscope.numerics.kernel import REAL, Interval
from priorscope.numerics.transforms import Transform
from priorscope.priors.build import any_prior
from priorscope.priors.prior import Prior
from priorscope.priors.scalar import ScalarPrior


@dataclass(frozen=True, repr=False)
class Stored(Prior):
    """A prior that is known only by the log density that was stored with the draws."""

    limits: Interval = REAL
    # What its model calls it.
    title: str = ""

    known = False

    def __repr__(self) -> str:
        return f"the model's {self.title}" if self.title else "its stored log prior"

    @property
    def normalised(self) -> bool:
        return False  # samplers may drop constants

    def cut(self, limits: Interval) -> "Stored":
        return replace(self, limits=limits)

    def support(self) -> Interval:
        return self.limits


class Computed(NamedTuple):
    """An argument that is worked out from `inputs`. `values` gives it for some selected quantities."""

    inputs: Array
    values: Callable[[Quantities, Array], Array]


@dataclass(frozen=True, eq=False)
class PriorFactor:
    """`prior` on the selected quantities, cut to their bounds, `limits`.

    Each of the prior's names is a quantity's, or else is `computed`.
    """

    selection: Array
    prior: Prior
    limits: Interval = REAL
    computed: Mapping[str, Computed] = field(default_factory=dict)

    @property
    def is_hierarchical(self) -> bool:
        return bool(self.prior.hypers)

    @property
    def hypers(self) -> tuple[ScalarPrior, ...]:
        return self.prior.hypers

    def on(self, selection: Array) -> "PriorFactor":
        return replace(self, selection=selection)

    def cut(self, limits: Interval) -> "PriorFactor":
        return replace(self, prior=self.prior.cut(limits), limits=limits)

    def inputs(self, quantities: Quantities) -> Array:
        """The quantities that the density depends on."""
        return np.union1d(self.selection, self.parents(quantities))

    def parents(self, quantities: Quantities) -> Array:
        """Those that its arguments depend on."""
        named = (
            self.computed[name].inputs if name in self.computed else quantities.select(name)
            for name in self.prior.names
        )
        return np.concatenate([self.selection[:0], *named])

    def support(self, quantities: Quantities) -> tuple[Numbers, Numbers]:
        """The ends of the support, which may differ from draw to draw."""
        return self.prior.support_given(self.arguments(quantities, self.selection))

    def fixed_ends(self, quantities: Quantities) -> Interval:
        """The support, without any end that moves with other parameters: that is left to the density."""
        low, high = self.support(quantities)
        return _if_fixed(low, -np.inf), _if_fixed(high, np.inf)

    def log_density(self, quantities: Quantities) -> Array:
        """At each draw, the sum over the selected quantities."""
        return np.sum([logs.sum(axis=0) for _, logs in self.log_densities(quantities)], axis=0)

    def log_density_given(self, quantities: Quantities, hypers: Sequence[Array]) -> Array:
        """As `log_density`, with any hyperparameters at these values and not integrated out."""
        if not hypers:
            return self.log_density(quantities)
        given = self.arguments(quantities, self.selection)
        return self.prior.log_density(quantities.values(self.selection), given, hypers).sum(axis=0)

    def log_densities(self, quantities: Quantities) -> Iterator[tuple[Array, Array]]:
        """Blocks of quantities with their log densities; a joint prior has one row for all."""
        prior = self.prior
        if prior.constraint:
            theta = quantities.values(self.selection)
            given = self.arguments(quantities, self.selection)
            for event in self.events(quantities):
                logs = prior.log_density(theta[event], given)
                yield np.sort(self.selection[event.ravel()]), logs[None]
        elif prior.hypers:
            given = self.arguments(quantities, self.selection)
            theta = off_the_ends(quantities.values(self.selection), *self.limits)
            yield self.selection, prior.log_density(theta, given)[None]
        else:
            for numbers, theta in quantities.blocks(self.selection):
                inside = off_the_ends(theta, *prior.support())
                yield numbers, prior.log_density(inside, self.arguments(quantities, numbers))

    def events(self, quantities: Quantities) -> list[Array]:
        """Under a constraint: for each draw of the prior, its elements' places in the selection."""
        shapes = self._whole_shapes(quantities)
        return self.prior.events(shapes, quantities.variables.keys() - shapes.keys())

    def other_stored_forms(self, quantities: Quantities) -> list[Array]:
        """`log_density` on any other scale on which a sampler may have stored it."""
        if not self.prior.constraint:
            return []
        theta = quantities.values(self.selection)
        by_event = [self.prior.other_forms(theta[event]) for event in self.events(quantities)]
        return list(np.sum(by_event, axis=0))

    def joint_coordinates(self, quantities: Quantities) -> "JointCoordinates":
        """Under a constraint: the map from the selected variables to the real line."""
        theta, events = quantities.values(self.selection), self.events(quantities)
        transforms = [self.prior.transform(theta[event]) for event in events]
        sizes = [
            transform.to_line(np.moveaxis(theta[event], -1, 0)).shape[1]
            for event, transform in zip(events, transforms, strict=True)
        ]
        return JointCoordinates(self._whole_shapes(quantities), events, transforms, sizes)

    def _whole_shapes(self, quantities: Quantities) -> dict[str, tuple[int, ...]]:
        shapes = {}
        for name, places in quantities.split(self.selection):
            if places.size < quantities.variables[name].size:
                raise InputError(
                    f"{self.prior} applies only to a whole vector or matrix, so give one prior "
                    f"for all of {name}."
                )
            shapes[name] = quantities.variables[name].shape
        return shapes

    def arguments(self, quantities: Quantities, selection: Array) -> dict[str, Array]:
        """The draws of the names that the prior depends on."""
        return {
            name: self.computed[name].values(quantities, selection)
            if name in self.computed
            else _matched(quantities, name, selection)
            for name in self.prior.names
        }


@dataclass(frozen=True, eq=False)
class JointCoordinates:
    """A sampler's coordinates for the variables in `shapes`, whose values are (points, ...)."""

    shapes: Mapping[str, tuple[int, ...]]
    # For each draw of the prior: its elements, its map, and how many coordinates it has.
    events: Sequence[Array]
    transforms: Sequence[Transform]
    sizes: Sequence[int]

    def forward(self, values: Mapping[str, Array]) -> Array:
        flat = np.hstack([values[name].reshape(len(values[name]), -1) for name in self.shapes])
        pairs = zip(self.events, self.transforms, strict=True)
        return np.hstack([transform.to_line(flat[:, event]) for event, transform in pairs])

    def backward(self, rows: Array) -> tuple[Mapping[str, Array], Array]:
        """The values, and the log Jacobian."""
        counts = [prod(shape) for shape in self.shapes.values()]
        flat, total = np.empty((len(rows), sum(counts))), np.zeros(len(rows))
        parts = _split_columns(rows, self.sizes)
        for event, transform, part in zip(self.events, self.transforms, parts, strict=True):
            flat[:, event], log_jacobian = transform.from_line(part)
            total += log_jacobian
        columns = zip(self.shapes.items(), _split_columns(flat, counts), strict=True)
        return {name: part.reshape(len(rows), *shape) for (name, shape), part in columns}, total


def _split_columns(rows: Array, sizes: Sequence[int]) -> list[Array]:
    return np.split(rows, np.cumsum(sizes)[:-1], axis=1)


def _if_fixed(end: Numbers, otherwise: float) -> float:
    return float(np.min(end)) if np.min(end) == np.max(end) else otherwise


def _matched(quantities: Quantities, name: str, selection: Array) -> Array:
    """A named argument's draws. A vector is matched to the selection element by element."""
    values = quantities.shaped(name)
    if values.ndim == 1:
        return values
    rows, draws = [], values.shape[-1]
    for variable, places in quantities.split(selection):
        shape = (*quantities.variables[variable].shape, draws)
        aligned = np.broadcast_to(quantities.aligned(name, variable), shape)
        rows.append(aligned.reshape(-1, draws)[places])
    return np.concatenate(rows)


def off_the_ends(theta: Array, low: float, high: float) -> Array:
    """Draws that rounding put on an end of the support, or just past it, moved back inside."""
    for end, inward in ((low, 1.0), (high, -1.0)):
        if np.isfinite(end):
            depth = inward * (theta - end)
            rounded = (depth <= 0) & (depth >= -5e-6 * abs(end))
            if rounded.any():
                inside = np.min(depth, where=depth > 0, initial=1e-7 * (abs(end) or 1))
                theta = np.where(
                    rounded, end + inward * max(inside / 2, np.spacing(abs(end))), theta
                )
    return theta


def place(
    priors: Any, parameters: Parameters, bounds: list[tuple[Array, Interval]], argument: str
) -> list[PriorFactor]:
    """Priors by name, cut to the stated bounds. A narrower key overrides a wider one."""
    quantities, priors = parameters.quantities, checked_priors(priors, argument)
    selections = {key: quantities.select(key) for key in priors}
    for key, selection in selections.items():
        priors[key].require_standalone()
        parameters.require(selection, key)
    return [
        piece
        for key, selection in without_overlap(selections, quantities.count).items()
        for piece in on_selection(priors[key], selection, quantities, bounds)
    ]


def checked_priors(priors: Any, argument: str) -> dict[str, Prior]:
    if not isinstance(priors, Mapping):
        raise InputError(
            f"{argument} must map names to priors, such as {{'b': 'normal(0, 1)'}}; got {priors!r}."
        )
    return {key: any_prior(prior) for key, prior in priors.items()}


def on_selection(
    prior: Prior, selection: Array, quantities: Quantities, bounds: list[tuple[Array, Interval]]
) -> list[PriorFactor]:
    """One factor for each range that the selected quantities have."""
    whole = PriorFactor(selection, prior)
    whole.inputs(quantities)  # an unknown name in an argument is an error now
    pieces = split_by_bounds(whole, bounds)
    if pieces[1:] and whole.is_hierarchical:
        raise InputError(f"The quantities under {whole.prior} must all have the same bounds.")
    return pieces


def without_overlap(selections: Mapping[str, Array], count: int) -> dict[str, Array]:
    """Each key's quantities, less those that a narrower key takes."""
    owner, kept = np.full(count, -1), dict(selections)
    keys = sorted(selections, key=lambda key: (selections[key].size, "*" in key))
    for i, key in enumerate(keys):
        selection = selections[key]
        for rival in np.unique(owner[selection]):
            if rival >= 0 and not np.isin(selections[keys[rival]], selection).all():
                raise InputError(
                    f"The keys {keys[rival]!r} and {key!r} overlap. Name the shared part."
                )
        kept[key] = selection[owner[selection] < 0]
        owner[kept[key]] = i
    return kept


def split_by_bounds(whole: PriorFactor, bounds: list[tuple[Array, Interval]]) -> list[PriorFactor]:
    parts: dict[Interval, list[Array]] = {}
    rest = whole.selection
    for bounded, limits in [*bounds, (rest, REAL)]:
        if (shared := np.intersect1d(rest, bounded)).size:
            parts.setdefault(limits, []).append(shared)
            if not (rest := np.setdiff1d(rest, shared)).size:
                break
    return [whole.on(np.sort(np.hstack(each))).cut(limits) for limits, each in parts.items()]


def narrowed(
    declared: list[tuple[Array, Interval]], stated: list[tuple[Array, Interval]]
) -> list[tuple[Array, Interval]]:
    """Bounds that a user states may narrow a model's, and can't widen them. The first that fits holds."""
    both = [
        (shared, (max(low, ends[0]), min(high, ends[1])))
        for theirs, (low, high) in stated
        for ours, ends in declared
        if (shared := np.intersect1d(theirs, ours)).size
    ]
    return [*both, *stated, *declared]
