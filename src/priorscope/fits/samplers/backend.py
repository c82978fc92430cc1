"""What priorscope needs of a model. Values are dicts of arrays shaped (points, ...)."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from priorscope.errors import InputError
from priorscope.fits.files.draws import Draws
from priorscope.fits.variables.declared import Declared
from priorscope.fits.variables.quantities import Quantities
from priorscope.notes import Note
from priorscope.numerics import transforms
from priorscope.numerics.arrays import Array, Numbers
from priorscope.numerics.draws.nuts import ChainSampler, Gradient, Sharing, nuts_sampler
from priorscope.numerics.kernel import Interval

Values = Mapping[str, Array]
MISMATCH = "The model and the draws don't belong together"


class Terms(NamedTuple):
    log_priors: Values  # by parameter, for those whose prior the model sets apart
    log_rest: Array  # the likelihood, potentials, and any prior that it does not
    deterministics: Values
    potentials: Values = {}  # noqa: RUF012  # each one's share of `log_rest`


class Hierarchy(NamedTuple):
    """A model's parameters, by their place in it."""

    centred: Sequence[str] = ()  # their priors depend on other parameters
    parents: Sequence[str] = ()  # other parameters' priors depend on them
    offsets: Sequence[str] = ()  # the standard scores of a non-centred level


class Coordinates(Protocol):
    """A map between some parameters and rows of unconstrained numbers."""

    def forward(self, values: Values) -> Array: ...

    def backward(self, rows: Array) -> tuple[Values, Array]:
        """The values, and the log Jacobian."""


class Traceable(Coordinates, Protocol):
    def traced(self, xp: Any, row: Any) -> tuple[Any, Any]:
        """As `backward` up to a constant, for one row, in an array library that can differentiate."""


# From such a library and a whole row: every parameter's value, and the log Jacobian.
Tracer = Callable[[Any, Any], tuple[dict[str, Any], Any]]


class Program(ABC):
    """A model as its user has it, which may be only a text."""

    # Whether `backend` is quick. If not, it is asked for only once a sampler is needed.
    is_ready = False

    def as_sampled(self, draws: Draws) -> Draws:
        """The draws, with any parameters that the sampler's interface left out."""
        return draws

    def declared(self, draws: Draws) -> Declared | None:
        """For draws from `as_sampled`. None if it doesn't say."""
        return None

    @abstractmethod
    def backend(self) -> "Backend | Note":
        """What evaluates it, or why nothing can."""


class Backend(Program):
    """A sampler's model. A subclass sets `coordinates` and `shapes`, and gives `terms`."""

    is_ready = True
    # Keyed by a parameter's name, or by any name for coordinates that cover several.
    coordinates: dict[str, Coordinates]
    shapes: dict[str, tuple[int, ...]]
    improper: tuple[str, ...] = ()
    # Parameters whose priors are known to integrate to 1 where they are sampled, or in any order.
    normalised: Collection[str] = ()
    # Vectors whose prior the sampler cut to increasing order, and did not renormalise.
    ordered: tuple[str, ...] = ()
    # The data, if the model sets all of them apart.
    observed: Sequence[Array] = ()
    notes: tuple[Note, ...] = ()
    discrete: tuple[str, ...] = ()
    # Whether it has a `gradient`, and how that can be called on several cores.
    is_differentiable = False
    sharing: Sharing = "processes"

    def backend(self) -> "Backend":
        return self

    @abstractmethod
    def terms(self, values: Values) -> Terms: ...

    def gradient(self, trace: Tracer, size: int, freed: Collection[str]) -> Gradient:
        """The log density of a row of `size` coordinates, without the priors of the `freed`."""
        raise NotImplementedError

    @cached_property
    def compiled(self) -> dict[Hashable, Gradient]:
        """The gradients that have been asked for. Compiling one takes longer than a run."""
        return {}

    def chain_sampler(self, columns: Mapping[str, slice]) -> ChainSampler:
        """For rows in which the parameters have these columns."""
        return nuts_sampler()

    @property
    def constrained(self) -> Collection[str]:
        """Parameters whose elements can't each take any value between its own ends."""
        return [name for name in self.shapes if not isinstance(self.coordinates.get(name), Box)]

    @property
    def hierarchy(self) -> Hierarchy:
        """It is asked only of a model that sets its priors apart."""
        return Hierarchy()

    def values_in(self, quantities: Quantities, step: int = 1) -> dict[str, Array]:
        """The parameters at every `step`-th draw."""
        return {name: _draws_of(name, s, quantities)[::step] for name, s in self.shapes.items()}

    def bounds(self) -> dict[str, Interval]:
        """Declared ranges that the priors' own densities don't show."""
        return {}

    def generated(self, rows: Array, seed: int) -> Values:
        """Every quantity at these coordinates, if the model draws some of them at random."""
        return {}

    def pointwise(self, values: Values) -> Any:
        """Each observation's log likelihood, as a Dataset with one chain; None if it can't say."""
        return None

    def data_groups(self) -> dict[str, Any]:
        """The model's `observed_data` and `constant_data`, as Datasets."""
        return {}


@dataclass(frozen=True, eq=False)
class Box:
    """Each element between two fixed ends, by a log or a logit where they are finite."""

    name: str
    shape: tuple[int, ...]
    low: Numbers
    high: Numbers

    @property
    def ends(self) -> tuple[Array, Array]:
        low, high = (np.broadcast_to(end, self.shape).ravel() for end in (self.low, self.high))
        return low, high

    def forward(self, values: Values) -> Array:
        x = values[self.name]
        return transforms.to_line(x.reshape(len(x), -1), *self.ends)

    def backward(self, rows: Array) -> tuple[Values, Array]:
        x, log_jacobian = transforms.from_line(rows, *self.ends)
        return {self.name: x.reshape(len(x), *self.shape)}, point_totals(log_jacobian)

    def traced(self, xp: Any, row: Any) -> tuple[Any, Any]:
        has_low, has_high = np.isfinite(self.ends)
        low, high = np.nan_to_num(self.ends, posinf=0, neginf=0)
        value, log_jacobian = row * ~(has_low | has_high), 0.0
        # Masks, since a branch that is not taken can still make a gradient NaN.
        if (one := has_low ^ has_high).any():
            logs = row * (sign := one * np.where(has_low, 1.0, -1.0))
            value, log_jacobian = value + one * (low + high) + sign * xp.exp(logs), logs.sum()
        if (both := has_low & has_high).any():
            up, down = -xp.logaddexp(0, -row), -xp.logaddexp(0, row)
            value = value + both * (low * xp.exp(down) + high * xp.exp(up))
            log_jacobian = log_jacobian + (both * (up + down)).sum()
        return value.reshape(self.shape), log_jacobian


@dataclass(frozen=True)
class Whole:
    """Whole numbers, which are their own coordinates."""

    name: str
    shape: tuple[int, ...]

    def forward(self, values: Values) -> Array:
        return values[self.name].reshape(len(values[self.name]), -1)

    def backward(self, rows: Array) -> tuple[Values, Array]:
        return {self.name: rows.round().reshape(len(rows), *self.shape)}, np.zeros(len(rows))

    def traced(self, xp: Any, row: Any) -> tuple[Any, Any]:
        return xp.round(row).reshape(self.shape), 0.0


@dataclass(frozen=True)
class Simplex:
    """Each vector along the last axis sums to 1."""

    name: str
    shape: tuple[int, ...]

    def forward(self, values: Values) -> Array:
        x = values[self.name]
        return transforms.Simplex().to_line(x.reshape(-1, self.shape[-1])).reshape(len(x), -1)

    def backward(self, rows: Array) -> tuple[Values, Array]:
        x, log_jacobian = transforms.Simplex().from_line(rows.reshape(-1, self.shape[-1] - 1))
        total = log_jacobian.reshape(len(rows), -1).sum(axis=1)
        return {self.name: x.reshape(len(rows), *self.shape)}, total

    def traced(self, xp: Any, row: Any) -> tuple[Any, Any]:
        free = row.reshape((-1, self.shape[-1] - 1))
        logs = xp.concatenate([free, xp.zeros_like(free[:, :1])], axis=1)
        logs = logs - xp.log(xp.exp(logs).sum(axis=1, keepdims=True))
        return xp.exp(logs).reshape(self.shape), logs.sum()


def point_totals(values: Array) -> Array:
    """The total for each point."""
    return np.reshape(values, (len(values), -1)).sum(axis=1)


def are_close(first: Array, second: Array, tolerance: float = 1e-3) -> bool:
    """The default allows for float32 and for files that round to six digits."""
    scale = np.nan_to_num(np.std(first, axis=0) + 0.1 * np.abs(first), nan=0, posinf=0)
    return bool(
        np.all(np.isclose(first, second, rtol=0, atol=tolerance * scale + 1e-12, equal_nan=True))
    )


def _draws_of(name: str, shape: tuple[int, ...], quantities: Quantities) -> Array:
    if name not in quantities.variables:
        raise InputError(f"{MISMATCH}: the draws lack its parameter {name}.")
    if (drawn := quantities.variables[name].shape) != shape:
        raise InputError(f"{MISMATCH}: {name} has shape {shape} in one and {drawn} in the other.")
    values = quantities.by_point(name)
    if not np.isfinite(values).all():
        raise InputError(
            f"Some draws of {name} are NaN or infinite, so the model can't be used with them."
        )
    return values
