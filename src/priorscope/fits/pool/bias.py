"""What a new run adds to the model's density, in a form that a sampler can call at every step."""

from abc import ABC, abstractmethod

import numpy as np

from priorscope.fits.pool.joint import Joint
from priorscope.fits.pool.points import Points
from priorscope.fits.samplers.backend import Values
from priorscope.numerics.arrays import Array, log_sum_exp
from priorscope.numerics.draws import limits
from priorscope.numerics.draws.nuts import Gradient
from priorscope.numerics.draws.tables import Tables, is_rough
from priorscope.numerics.draws.umbrella import Umbrella

# These bound the work of making tables.
_MOST_AXES, _BLOCK_ENTRIES = 2000, 2**21
_LARGE_RISE = 1000


class Bias(ABC):
    """The new priors' ratios, and the umbrella's own bias."""

    def __init__(self, joint: Joint, umbrella: Umbrella) -> None:
        self._joint, self._umbrella, self._axes = joint, umbrella, umbrella.axes

    @abstractmethod
    def log_density(self, rows: Array) -> Array:
        """With the model's."""

    @abstractmethod
    def gradient(self) -> Gradient:
        """`log_density` for one row, up to a constant."""

    @abstractmethod
    def log_ratio(self, points: Points) -> Array:
        """`log_density` over the fitted posterior's."""

    def misses(self, rows: Array) -> Array:
        """At each row, the log of the priors' own ratios over what stands in for them."""
        return np.zeros(len(rows))

    def _at(self, tables: Tables, points: Points) -> Array:
        layout = self._joint.layout
        values: Values = {name: points.quantities.by_point(name) for name in layout.backend.shapes}
        return tables(layout.rows(values)[:, self._axes])


class Direct(Bias):
    """The priors themselves, differentiated by finite differences. It takes any, slowly."""

    def __init__(self, joint: Joint, umbrella: Umbrella) -> None:
        super().__init__(joint, umbrella)
        self._own = Tables(umbrella.grid, umbrella.bias[:, None]) if umbrella.bias.any() else None

    def _own_at(self, rows: Array) -> Array:
        return self._own(rows[:, self._axes]) if self._own else np.zeros(len(rows))

    def log_density(self, rows: Array) -> Array:
        return np.fmax(self._joint.log_density(rows) + self._own_at(rows), -np.inf)

    def gradient(self) -> Gradient:
        joint, model = self._joint, self._joint.layout.gradient()
        axes = np.setdiff1d(joint.axes, np.flatnonzero(joint.layout.discrete))
        sizes = 1e-5 * self._umbrella.widths[axes]
        steps = np.zeros((1 + axes.size, joint.size))
        steps[1 + np.arange(axes.size), axes] = sizes

        def density(row: Array) -> tuple[float, Array]:
            inner, each = joint.log_ratios(rows := row + steps)
            logs = log_sum_exp(each, axis=0) + self._own_at(rows)
            value, slopes = model(inner[0])
            gradient = np.append(slopes, np.zeros(joint.size - slopes.size))
            gradient[axes] = ((inner[1:] - inner[0]) @ slopes + logs[1:] - logs[0]) / sizes
            return value + logs[0], gradient

        return density

    def log_ratio(self, points: Points) -> Array:
        pairs = zip(self._joint.ratios, self._joint.offsets, strict=True)
        logs = log_sum_exp(np.array([ratio(points) + offset for ratio, offset in pairs]), axis=0)
        return np.fmax(logs + (self._at(self._own, points) if self._own else 0), -np.inf)


class Tabulated(Bias):
    """Each ratio as a sum of functions of one coordinate, read along lines through one point.

    That is exact for independent priors. For others it is a stand-in, which the weights correct.
    """

    def __init__(self, joint: Joint, umbrella: Umbrella) -> None:
        super().__init__(joint, umbrella)
        anchor, nodes = umbrella.anchor, umbrella.grid.nodes
        values = np.empty((len(nodes), len(joint.ratios), nodes.shape[1]))
        for chosen in np.array_split(np.arange(len(nodes)), self._blocks(nodes)):
            lines = np.tile(anchor, (chosen.size, nodes.shape[1], 1))
            lines[np.arange(chosen.size), :, self._axes[chosen]] = nodes[chosen]
            each = joint.log_ratios(lines.reshape(-1, anchor.size))[1]
            values[chosen] = each.reshape(len(each), chosen.size, -1).swapaxes(0, 1)
        at_anchor = joint.log_ratios(anchor[None])[1]
        # Far out, the tables undo a huge fitted prior, and their own error would make false peaks.
        rise = (values - at_anchor).max(axis=1, keepdims=True)
        values = np.where((rise > _LARGE_RISE) & is_rough(rise), np.nan, values)
        values[1:] -= at_anchor
        self._tables = Tables(umbrella.grid, values + umbrella.bias[:, None])
        self._unbiased = Tables(umbrella.grid, values) if umbrella.bias.any() else self._tables

    def _blocks(self, nodes: Array) -> int:
        return min(1 + nodes.size * self._joint.size // _BLOCK_ENTRIES, len(nodes))

    def misses(self, rows: Array) -> Array:
        exact = log_sum_exp(self._joint.log_ratios(rows)[1], axis=0)
        return exact - self._unbiased(rows[:, self._axes])

    def log_density(self, rows: Array) -> Array:
        logs = self._joint.layout.log_density(rows) + self._tables(rows[:, self._axes])
        return np.fmax(logs, -np.inf)

    def gradient(self) -> Gradient:
        model, axes, tables = self._joint.layout.gradient(), self._axes, self._tables.with_gradient

        def density(row: Array) -> tuple[float, Array]:
            (value, gradient), (more, slopes) = model(row), tables(row[axes])
            gradient[axes] += slopes
            return value + more, gradient

        return density

    def log_ratio(self, points: Points) -> Array:
        logs = self._at(self._tables, points) - self._joint.log_left_out(points)
        is_inside = self._joint.ratios[0](points) > -np.inf
        return np.fmax(np.where(is_inside, logs, -np.inf), -np.inf)


def tabulated(joint: Joint, umbrella: Umbrella, cloud: Array) -> Tabulated | None:
    """None unless tables follow the priors closely enough among these rows."""
    is_plain = not joint.is_reshaped and joint.axes.size == umbrella.axes.size
    if not (is_plain and 0 < umbrella.axes.size <= _MOST_AXES):
        return None
    tables = Tabulated(joint, umbrella)
    return tables if tables.misses(cloud).std() < limits.MOST_STAND_IN_ERROR else None
