"""A model's joint density on unconstrained coordinates, with some of its priors replaced."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from priorscope.errors import InputError
from priorscope.models.attached.backend import Backend, Box, Terms, Values, by_point
from priorscope.models.fits.placement import Placed
from priorscope.models.fits.quantities import Quantities
from priorscope.numerics.arrays import Array
from priorscope.numerics.draws.far_modes import leaves_mass_out
from priorscope.priors import formula
from priorscope.priors.families import REAL
from priorscope.priors.formula import Formula
from priorscope.priors.hierarchy import to_axis

_BLOCK = 1000
Swap = tuple[Placed, Sequence[Placed]]


class Joint:
    """Rows hold the parameters' coordinates, and then any hyperparameters' that a new prior adds.

    `extra` is a further term of the log density, as power-scaling needs.
    """

    def __init__(
        self,
        backend: Backend,
        quantities: Quantities,
        draws: Values,
        swaps: Sequence[Swap] = (),
        extra: Callable[[Terms], Array] | None = None,
    ) -> None:
        self._backend = backend
        self._quantities = quantities
        self._swaps = swaps
        self._extra = extra
        self._coordinates = dict(backend.coordinates)
        for new, _ in swaps:
            self._follow_support(new)
        parts = {key: coordinates.forward(draws) for key, coordinates in self._coordinates.items()}
        for key, box in self._coordinates.items():
            if isinstance(box, Box) and box is not backend.coordinates[key]:
                # Draws outside a narrower support have no coordinates in it, so they start anywhere.
                (low, high), theta = box.ends, draws[key].reshape(parts[key].shape)
                anywhere = np.random.default_rng(0).normal(size=theta.shape)
                parts[key] = np.where((theta < low) | (theta > high), anywhere, parts[key])
        stops = np.cumsum([part.shape[1] for part in parts.values()])
        self._columns = {
            key: slice(stop - parts[key].shape[1], stop)
            for key, stop in zip(parts, stops, strict=True)
        }
        self.start, self.size = np.hstack(list(parts.values())), int(stops[-1])
        self.hypers = [
            hyper
            for new, _ in swaps
            if isinstance(new.prior, Formula)
            for hyper in new.prior.hypers
        ]

    @property
    def adds_a_level(self) -> bool:
        return any(isinstance(new.prior, Formula) for new, _ in self._swaps)

    def _follow_support(self, new: Placed) -> None:
        """A changed parameter's coordinates span its new support, be that wider or narrower."""
        for name, places in self._quantities.split(new.selection):
            if name not in self._backend.shapes:
                raise InputError(
                    f"{name} is not one of the model's parameters, so it has no prior to change."
                )
            if isinstance(box := self._coordinates.get(name), Box):
                low, high = (end.astype(float) for end in box.ends)
                ends = new.support(self._quantities)
                low[places], high[places] = (
                    np.min(e) if np.min(e) == np.max(e) else i
                    for e, i in zip(ends, (-np.inf, np.inf), strict=True)
                )
                self._coordinates[name] = replace(
                    box, low=low.reshape(box.shape), high=high.reshape(box.shape)
                )

    def _columns_of(self, new: Placed) -> Array:
        """The coordinates of a changed prior's elements; all of them if it has none of its own."""
        found = []
        for name, places in self._quantities.split(new.selection):
            columns = np.arange(self.size)[self._columns.get(name, slice(None))]
            found.append(
                columns[places] if isinstance(self._coordinates.get(name), Box) else columns
            )
        return np.concatenate(found)

    @cached_property
    def _bounded(self) -> Array:
        """The coordinates that are known to be logs or logits."""
        found = np.zeros(self.size, dtype=bool)
        for key, coordinates in self._coordinates.items():
            found[self._columns[key]] = (
                np.isfinite(coordinates.ends).any(axis=0)
                if isinstance(coordinates, Box)
                else key != ""
            )
        return found

    def has_mass_beyond(self, rows: Array) -> bool:
        """Whether a changed prior opens up a mode or a tail that these rows don't reach."""
        axes = np.concatenate([[], *(self._columns_of(new) for new, _ in self._swaps)])
        reach = np.where(self._bounded, 30, np.inf)
        return leaves_mass_out(rows, self.log_density, np.unique(axes).astype(int), reach)

    @cached_property
    def _moments(self) -> tuple[Array, Array]:
        return self.start.mean(axis=0), self.start.var(axis=0)

    def _shrunk(self, rows: Array) -> tuple[Array, Array]:
        """Elements drawn in towards their hierarchical prior's centre, and the log Jacobian.

        As the shared scale falls, the posterior narrows to a funnel that no sampler enters. Shrinking
        as a normal model would keeps the coordinates' spread the same at every scale.
        """
        log_jacobian, axes = np.zeros(len(rows)), iter(rows[:, self.size :].T)
        for new, _ in self._swaps:
            if not (isinstance(new.prior, Formula) and new.prior.hypers):
                continue
            hypers = [to_axis(hyper, next(axes))[0][:, None] for hyper in new.prior.hypers]
            columns = self._columns_of(new)
            if (
                new.prior.names
                or columns.size != new.selection.size
                or self._bounded[columns].any()
            ):
                continue
            part, *others = new.prior.components({}, *hypers)
            if not others and part.family.support == REAL:
                centre, scale = part.family.landmarks[0]
                mean, variance = (moment[columns] for moment in self._moments)
                kept = np.broadcast_to(1 / (1 + variance / scale**2), rows[:, columns].shape)
                rows = rows.copy()
                rows[:, columns] = (
                    centre + kept * (mean - centre) + kept**0.5 * (rows[:, columns] - mean)
                )
                log_jacobian += np.log(kept).sum(axis=1) / 2
        return rows, log_jacobian

    def name_of(self, column: int) -> str:
        return (
            next(key for key, columns in self._columns.items() if column < columns.stop)
            or "its parameters"
        )

    def evaluate(self, rows: Array) -> tuple[Values, Terms, Array]:
        """Every quantity that the model gives, its terms, and the log density."""
        values: dict[str, Array] = {}
        rows, total = self._shrunk(rows)
        for key, coordinates in self._coordinates.items():
            found, log_jacobian = coordinates.backward(rows[:, self._columns[key]])
            values, total = {**values, **found}, total + log_jacobian
        terms = self._backend.terms(values)
        values |= terms.deterministics
        priors = dict(terms.log_priors)
        if self._swaps:
            at, axes = self._quantities.at(values), iter(rows[:, self.size :].T)
            for new, olds in self._swaps:
                total += self._log_new_prior(new, at, axes)
                for old in olds:
                    total += self._remove(old, at, priors)
        total += terms.log_rest + sum(map(by_point, priors.values()))
        return values, terms, total + (self._extra(terms) if self._extra else 0)

    def log_density(self, rows: Array) -> Array:
        """NaN, from overflow far out or a parameter that the likelihood rules out, counts as zero density."""
        logs = np.concatenate(
            [self.evaluate(rows[i : i + _BLOCK])[2] for i in range(0, len(rows), _BLOCK)]
        )
        return np.where(logs < np.inf, logs, -np.inf)

    @staticmethod
    def _log_new_prior(new: Placed, at: Quantities, axes: Iterator[Array]) -> Array:
        if not (isinstance(new.prior, Formula) and new.prior.hypers):
            return new.log_density(at)
        hypers, log_priors = zip(
            *(to_axis(hyper, next(axes)) for hyper in new.prior.hypers), strict=True
        )
        parts = new.prior.components(new.arguments(at, new.selection), *hypers)
        return formula.log_density(parts, at.values(new.selection), new.limits).sum(axis=0) + sum(
            log_priors
        )

    def _remove(self, old: Placed, at: Quantities, priors: dict[str, Array]) -> Array | float:
        """Drop the old prior from the model's terms; or if it has none apart, return what cancels it."""
        if not priors:
            return -old.log_density(at)
        for name, places in self._quantities.split(old.selection):
            logs = priors[name].reshape(len(priors[name]), -1).copy()
            logs[:, places if logs.shape[1] == at.variables[name].size else slice(None)] = 0
            priors[name] = logs
        return 0.0
