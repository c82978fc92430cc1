"""A model's joint density on unconstrained coordinates, with some of its priors replaced."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from priorscope.models.attached.backend import Backend, Terms, Values, point_totals
from priorscope.models.attached.layout import Layout
from priorscope.models.fits.placement import Placed
from priorscope.models.fits.quantities import Quantities
from priorscope.numerics.arrays import Array, Numbers
from priorscope.numerics.draws.far_modes import leaves_mass_out
from priorscope.numerics.kernel import REAL
from priorscope.priors.formula import Formula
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
        swaps: Mapping[Placed, Sequence[Placed]] | None = None,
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
        return any(isinstance(new.prior, Formula) for new in self._swaps)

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

    def _hyperparameters(self, rows: Array) -> tuple[dict[Placed, list[Array]], Array]:
        """Their values by prior, and their log density."""
        axes, total = iter(rows[:, self.layout.size :].T), np.zeros(len(rows))
        values: dict[Placed, list[Array]] = {new: [] for new in self._swaps}
        for new in self._swaps:
            for hyper in new.hypers:
                value, log_prior = to_axis(hyper, next(axes))
                values[new].append(value)
                total += log_prior
        return values, total

    def _can_shrink(self, new: Placed) -> bool:
        """For one uncut location-scale family with hyperparameters, on unbounded parameters."""
        if not (new.hypers and isinstance(new.prior, Formula)) or new.prior.names:
            return False
        columns = self.layout.columns_of(new.selection)
        part, *others = new.prior.components({}, *(hyper.centre[0] for hyper in new.hypers))
        unbounded = columns.size == new.selection.size and not self.layout.bounded[columns].any()
        return unbounded and not others and part.family.support == REAL

    def _shrunk(self, rows: Array, new: Placed, hypers: list[Array]) -> tuple[Array, Numbers]:
        """Elements drawn in towards their hierarchical prior's centre, and the log Jacobian.

        As the shared scale falls, the posterior narrows to a funnel that no sampler enters. Shrinking
        as a normal model would keeps the coordinates' spread the same at every scale.
        """
        if not (self._shrinks[new] and isinstance(new.prior, Formula)):
            return rows, 0.0
        columns = self.layout.columns_of(new.selection)
        (part,) = new.prior.components({}, *(value[:, None] for value in hypers))
        centre, scale = part.family.landmarks[0]
        mean, variance = (moment[columns] for moment in self.layout.moments)
        kept = np.broadcast_to(1 / (1 + variance / scale**2), rows[:, columns].shape)
        rows = rows.copy()
        rows[:, columns] = centre + kept * (mean - centre) + kept**0.5 * (rows[:, columns] - mean)
        return rows, np.log(kept).sum(axis=1) / 2

    def _remove(self, old: Placed, at: Quantities, priors: dict[str, Array]) -> Array | float:
        """Drop the old prior from the model's terms; or if it has none apart, return what cancels it."""
        if not priors:
            return -old.log_density(at)
        for name, places in self._quantities.split(old.selection):
            logs = priors[name].reshape(len(priors[name]), -1).copy()
            logs[:, places if logs.shape[1] == at.variables[name].size else slice(None)] = 0
            priors[name] = logs
        return 0.0
