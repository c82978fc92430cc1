"""What priorscope needs of a model. Values are dicts of arrays shaped (points, ...)."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import NamedTuple, Protocol

import numpy as np
from scipy import special

from priorscope.fits.files.draws import Draws
from priorscope.notes import Note
from priorscope.numerics.arrays import Array, Numbers
from priorscope.numerics.kernel import Interval
from priorscope.numerics.transforms import on_simplex

Values = Mapping[str, Array]


class Terms(NamedTuple):
    log_priors: Values  # by parameter, for those whose prior the model sets apart
    log_rest: Array  # the likelihood, potentials, and any prior that it does not
    deterministics: Values
    potentials: Values = MappingProxyType({})  # each one's share of `log_rest`


class Coordinates(Protocol):
    """A map between some parameters and rows of unconstrained numbers."""

    def forward(self, values: Values) -> Array: ...

    def backward(self, rows: Array) -> tuple[Values, Array]:
        """The values, and the log Jacobian."""


class Backend(ABC):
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

    @abstractmethod
    def terms(self, values: Values) -> Terms: ...

    @property
    def constrained(self) -> Collection[str]:
        """Parameters whose elements can't each take any value between its own ends."""
        return [name for name in self.shapes if not isinstance(self.coordinates[name], Box)]

    def bounds(self) -> dict[str, Interval]:
        """Declared ranges that the priors' own densities don't show."""
        return {}

    def generated(self, rows: Array, seed: int) -> Values:
        """Every quantity at these coordinates, if the model draws some of them at random."""
        return {}

    def as_sampled(self, draws: Draws) -> Draws:
        """The draws, with any parameters that the sampler's interface left out."""
        return draws


@dataclass(frozen=True, eq=False)
class Box:
    """Each element between two fixed ends, by a log or a logit where they are finite."""

    name: str
    shape: tuple[int, ...]
    low: Numbers
    high: Numbers

    @property
    def ends(self) -> tuple[Array, Array]:
        return np.broadcast_to(self.low, self.shape).ravel(), np.broadcast_to(
            self.high, self.shape
        ).ravel()

    def forward(self, values: Values) -> Array:
        low, high = self.ends
        x = values[self.name].reshape(len(values[self.name]), -1)
        # Rounding can put a draw on an end.
        up, down = (
            np.log(np.maximum(gap, 1e-16 * np.abs(x) + 1e-300)) for gap in (x - low, high - x)
        )
        return np.where(
            np.isfinite(low),
            np.where(np.isfinite(high), up - down, up),
            np.where(np.isfinite(high), -down, x),
        )

    def backward(self, rows: Array) -> tuple[Values, Array]:
        (low, high), x, log_jacobian = self.ends, rows.copy(), np.zeros(len(rows))
        below, above = np.isfinite(low), np.isfinite(high)
        for mask, end, sign in ((below & ~above, low, 1), (above & ~below, high, -1)):
            x[:, mask] = end[mask] + sign * np.exp(sign * rows[:, mask])
            log_jacobian += sign * rows[:, mask].sum(axis=1)
        both = below & above
        width, u = (high - low)[both], rows[:, both]
        x[:, both] = low[both] + width * special.expit(u)
        log_jacobian += (np.log(width) + special.log_expit(u) + special.log_expit(-u)).sum(axis=1)
        return {self.name: x.reshape(len(x), *self.shape)}, log_jacobian


@dataclass(frozen=True)
class Simplex:
    """The logs of all elements but the last, over the last."""

    name: str
    shape: tuple[int, ...]

    def forward(self, values: Values) -> Array:
        logs = np.log(on_simplex(values[self.name], axis=-1))
        return (logs[..., :-1] - logs[..., -1:]).reshape(len(logs), -1)

    def backward(self, rows: Array) -> tuple[Values, Array]:
        logits = rows.reshape(len(rows), *self.shape[:-1], -1)
        logs = special.log_softmax(np.concatenate([logits, 0 * logits[..., :1]], axis=-1), axis=-1)
        return {self.name: np.exp(logs)}, logs.reshape(len(rows), -1).sum(axis=1)


def point_totals(values: Array) -> Array:
    """The total for each point."""
    return np.reshape(values, (len(values), -1)).sum(axis=1)
