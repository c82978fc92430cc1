"""A model's joint density on unconstrained coordinates, with some of its priors replaced."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from priorscope.fits.samplers.backend import Backend, Box, Terms, Values, point_totals
from priorscope.fits.variables.placement import PriorFactor
from priorscope.fits.variables.quantities import Quantities
from priorscope.numerics.arrays import Array, Numbers
from priorscope.numerics.draws.density_checks import leaves_mass_out
from priorscope.numerics.kernel import REAL
from priorscope.priors.hierarchy import to_axis

_BLOCK = 1000


class Joint:
    """Rows hold the parameters' coordinates, and then any hyperparameters' that a new prior adds.

    `swaps` maps each new prior to those it replaces. `extra` is a further term of the log density,
    as power-scaling needs.
    """

    def __init__(
        self,
        backend: Backend,
        quantities: Quantities,
        draws: Values,
        swaps: Mapping[PriorFactor, Sequence[PriorFactor]] | None = None,
        extra: Callable[[Terms], Array] | None = None,
    ) -> None:
        self._backend, self._quantities, self._extra = backend, quantities, extra
        self._swaps = swaps or {}
        self.layout = Layout(backend, quantities, draws, self._swaps)
        self.start = self.layout.start
        self._shrinks = {new: self._can_shrink(new) for new in self._swaps}
        self.hypers = [hyper for new in self._swaps for hyper in new.hypers]

    @property
    def changed(self) -> set[str]:
        """The parameters whose priors are new."""
        return {name for new in self._swaps for name, _ in self._quantities.split(new.selection)}

    @property
    def adds_a_level(self) -> bool:
        return any(new.prior.is_conditional for new in self._swaps)

    def funnel_axes(self, parents: Iterable[str]) -> Array:
        """The coordinates that set other parameters' priors, apart from those `_shrunk` allows for."""
        inputs = [self._quantities.of(name) for name in parents]
        axes: list[int] = []
        column = self.layout.size
        for new in self._swaps:
            inputs.append(np.setdiff1d(new.inputs(self._quantities), new.selection))
            if not self._shrinks[new]:
                axes += range(column, column + len(new.hypers))
            column += len(new.hypers)
        return np.concatenate([axes, *map(self.layout.columns_of, inputs)]).astype(int)

    def has_mass_beyond(self, rows: Array) -> bool:
        """Whether a changed prior opens up a mode or a tail that these rows don't reach."""
        axes = np.concatenate([[], *(self.layout.columns_of(new.selection) for new in self._swaps)])
        reach = np.where(self.layout.bounded, 30, np.inf)
        return leaves_mass_out(rows, self.log_density, np.unique(axes).astype(int), reach)

    def evaluate(self, rows: Array) -> tuple[Values, Terms, Array]:
        """Every quantity that the model gives, its terms, and the log density."""
        hypers, total = self._hyperparameters(rows)
        for new in self._swaps:
            rows, log_jacobian = self._shrunk(rows, new, hypers[new])
            total += log_jacobian
        values, log_jacobian = self.layout.values(rows)
        terms = self._backend.terms(values)
        values |= terms.deterministics
        priors = dict(terms.log_priors)
        if self._swaps:
            at = self._quantities.at(values)
            for new, olds in self._swaps.items():
                total += new.log_density_given(at, hypers[new])
                for old in olds:
                    total += self._remove(old, at, priors)
        total += log_jacobian + terms.log_rest + sum(map(point_totals, priors.values()))
        return values, terms, total + (self._extra(terms) if self._extra else 0)

    def log_density(self, rows: Array) -> Array:
        """NaN, from overflow far out or a parameter that the likelihood rules out, counts as zero density."""
        logs = np.concatenate(
            [self.evaluate(rows[i : i + _BLOCK])[2] for i in range(0, len(rows), _BLOCK)]
        )
        return np.where(logs < np.inf, logs, -np.inf)

    def _hyperparameters(self, rows: Array) -> tuple[dict[PriorFactor, list[Array]], Array]:
        """Their values by prior, and their log density."""
        axes, total = iter(rows[:, self.layout.size :].T), np.zeros(len(rows))
        values: dict[PriorFactor, list[Array]] = {new: [] for new in self._swaps}
        for new in self._swaps:
            for hyper in new.hypers:
                value, log_prior = to_axis(hyper, next(axes))
                values[new].append(value)
                total += log_prior
        return values, total

    def _can_shrink(self, new: PriorFactor) -> bool:
        """For one uncut location-scale family with hyperparameters, on unbounded parameters."""
        if not new.hypers or new.prior.names:
            return False
        columns = self.layout.columns_of(new.selection)
        part, *others = new.prior.components_at(hypers=[hyper.centre[0] for hyper in new.hypers])
        unbounded = columns.size == new.selection.size and not self.layout.bounded[columns].any()
        return unbounded and not others and part.family.support == REAL

    def _shrunk(self, rows: Array, new: PriorFactor, hypers: list[Array]) -> tuple[Array, Numbers]:
        """Elements drawn in towards their hierarchical prior's centre, and the log Jacobian.

        As the shared scale falls, the posterior narrows to a funnel that no sampler enters. Shrinking
        as a normal model would keeps the coordinates' spread the same at every scale.
        """
        if not self._shrinks[new]:
            return rows, 0.0
        columns = self.layout.columns_of(new.selection)
        (part,) = new.prior.components_at(hypers=[value[:, None] for value in hypers])
        centre, scale = part.family.landmarks[0]
        mean, variance = (moment[columns] for moment in self.layout.moments)
        kept = np.broadcast_to(1 / (1 + variance / scale**2), rows[:, columns].shape)
        rows = rows.copy()
        rows[:, columns] = centre + kept * (mean - centre) + kept**0.5 * (rows[:, columns] - mean)
        return rows, np.log(kept).sum(axis=1) / 2

    def _remove(self, old: PriorFactor, at: Quantities, priors: dict[str, Array]) -> Array | float:
        """Drop the old prior from the model's terms; or if it has none apart, return what cancels it."""
        if not priors:
            return -old.log_density(at)
        for name, places in self._quantities.split(old.selection):
            logs = priors[name].reshape(len(priors[name]), -1).copy()
            logs[:, places if logs.shape[1] == at.variables[name].size else slice(None)] = 0
            priors[name] = logs
        return 0.0


class Layout:
    """A changed parameter's coordinates span its new support, be that wider or narrower."""

    def __init__(
        self,
        backend: Backend,
        quantities: Quantities,
        draws: Values,
        changed: Iterable[PriorFactor],
    ) -> None:
        self._quantities, self._coordinates = quantities, dict(backend.coordinates)
        for new in changed:
            self._follow_support(new)
        parts = []
        self._columns: dict[str, slice] = {}
        self.size = 0
        for key, coordinates in self._coordinates.items():
            rows = coordinates.forward(draws)
            if isinstance(coordinates, Box) and coordinates is not backend.coordinates[key]:
                rows = _started_inside(rows, draws[key], coordinates)
            parts.append(rows)
            self._columns[key] = slice(self.size, self.size + rows.shape[1])
            self.size += rows.shape[1]
        self.start = np.hstack(parts)

    def _follow_support(self, new: PriorFactor) -> None:
        for name, places in self._quantities.split(new.selection):
            if isinstance(box := self._coordinates.get(name), Box):
                low, high = (end.astype(float) for end in box.ends)
                low[places], high[places] = new.fixed_ends(self._quantities)
                self._coordinates[name] = replace(
                    box, low=low.reshape(box.shape), high=high.reshape(box.shape)
                )

    def values(self, rows: Array) -> tuple[dict[str, Array], Array]:
        """The parameters, and the log Jacobian."""
        values: dict[str, Array] = {}
        total = np.zeros(len(rows))
        for key, coordinates in self._coordinates.items():
            found, log_jacobian = coordinates.backward(rows[:, self._columns[key]])
            values |= found
            total += log_jacobian
        return values, total

    def columns_of(self, selection: Array) -> Array:
        """The coordinates of these quantities; all there are if they have none of their own."""
        found = [np.array([], dtype=int)]
        for name, places in self._quantities.split(selection):
            columns = np.arange(self.size)[self._columns.get(name, slice(None))]
            by_element = isinstance(self._coordinates.get(name), Box)
            found.append(columns[places] if by_element else columns)
        return np.concatenate(found)

    def name_of(self, column: int) -> str:
        key = next(key for key, columns in self._columns.items() if column < columns.stop)
        return key or "its parameters"

    @cached_property
    def bounded(self) -> Array:
        """The coordinates that are known to be logs or logits."""
        found = np.zeros(self.size, dtype=bool)
        for key, coordinates in self._coordinates.items():
            if isinstance(coordinates, Box):
                found[self._columns[key]] = np.isfinite(coordinates.ends).any(axis=0)
            elif key:  # Stan's have no name, and nothing is known of them
                found[self._columns[key]] = True
        return found

    @cached_property
    def moments(self) -> tuple[Array, Array]:
        """Each coordinate's mean and variance over the draws."""
        return self.start.mean(axis=0), self.start.var(axis=0)


def _started_inside(rows: Array, draws: Array, box: Box) -> Array:
    """Draws outside a narrower support have no coordinates in it, so they start anywhere."""
    (low, high), theta = box.ends, draws.reshape(rows.shape)
    anywhere = np.random.default_rng(0).normal(size=theta.shape)
    return np.where((theta < low) | (theta > high), anywhere, rows)
