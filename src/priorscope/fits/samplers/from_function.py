"""A model made of a user's log likelihood and a stated prior for every parameter."""

from collections.abc import Callable, Collection
from functools import cached_property
from itertools import chain
from math import prod

import numpy as np

from priorscope.fits.samplers.backend import (
    Backend,
    Box,
    Hierarchy,
    Terms,
    Values,
    are_close,
    point_totals,
)
from priorscope.fits.variables.placement import PriorFactor
from priorscope.fits.variables.quantities import Quantities
from priorscope.numerics.arrays import Array, quiet
from priorscope.priors.family import exploring


class FunctionBackend(Backend):
    def __init__(
        self,
        log_likelihood: Callable[[Values], Array],
        stated: list[PriorFactor],
        quantities: Quantities,
    ) -> None:
        self._log_likelihood, self._stated, self._quantities = log_likelihood, stated, quantities
        names = {piece: [name for name, _ in quantities.split(piece.selection)] for piece in stated}
        self.shapes = {
            name: quantities.variables[name].shape for name in chain.from_iterable(names.values())
        }
        self._names, tied = names, [names[piece] for piece in stated if piece.prior.constraint]
        self.coordinates = {
            ", ".join(names[piece]): piece.joint_coordinates(quantities)
            for piece in stated
            if piece.prior.constraint
        }
        self.coordinates |= self._boxes(set(chain.from_iterable(tied)))
        elements = sum(quantities.variables[name].size for name in self.shapes)
        # Whether every element of those variables has a prior.
        self.complete = elements == sum(piece.selection.size for piece in stated)
        cut = [piece for piece in stated if piece.prior.proper and not piece.prior.normalised]
        self.normalised = self.shapes.keys() - {name for piece in cut for name in names[piece]}
        self.improper = tuple(
            quantities.describe(piece.selection) for piece in stated if not piece.prior.proper
        )

    def _boxes(self, tied: Collection[str]) -> dict[str, Box]:
        low, high = np.full((2, self._quantities.count), np.nan)
        for piece in self._stated:
            low[piece.selection], high[piece.selection] = piece.fixed_ends(self._quantities)
        boxes = {}
        for name, shape in self.shapes.items():
            if name not in tied:
                own = self._quantities.of(name).reshape(shape)
                boxes[name] = Box(name, shape, low[own], high[own])
        return boxes

    @cached_property
    @quiet
    def hierarchy(self) -> Hierarchy:
        """A function has no graph to read, so it is tried at a few draws."""
        quantities = self._quantities
        drawn = self.values_in(quantities)
        few = {name: values[:: len(values) // 20] for name, values in drawn.items()}
        levels = [piece for piece in self._stated if piece.prior.is_conditional]
        centred = [name for piece in levels for name in self._names[piece]]
        named = np.unique(np.hstack([[], *(piece.parents(quantities) for piece in levels)]))

        def arguments(changes: Values) -> Array:  # they may be derived quantities
            return quantities.at({**few, **changes}).values(named.astype(int)).T

        def governs(name: str) -> bool:
            return not are_close(arguments({name: few[name][::-1]}), arguments({}), 1e-9)

        parents, base = [*filter(governs, few)] if named.size else [], self.terms(few)
        return Hierarchy(centred, parents, [k for k in few if self._holds_offsets(k, few, base)])

    def _holds_offsets(self, name: str, few: Values, base: Terms) -> bool:
        """Halving the standard scores of a non-centred level undoes doubling some scale."""
        # Up to a constant, which a zero sum changes.
        logs, standard = point_totals(base.log_priors[name]), point_totals(-(few[name] ** 2) / 2)
        is_standard = are_close(logs - logs.mean(), standard - standard.mean(), 1e-4)
        if few[name].ndim == 1 or not is_standard:
            return False

        def is_undone(changes: Values) -> bool:
            traded = self._log_likelihood({**few, name: few[name] / 2, **changes})
            return are_close(traded, base.log_rest, 1e-9)

        others = {scale: values for scale, values in few.items() if scale != name}
        if is_undone({}):  # the data don't show, so any scale may be theirs
            return any(values.min() > 0 for values in others.values())
        return any(is_undone({k: new}) for k, values in others.items() for new in _doubled(values))

    @exploring()
    def terms(self, values: Values) -> Terms:
        at, count = self._quantities.at(values), len(next(iter(values.values())))
        logs = {name: np.zeros((count, prod(shape))) for name, shape in self.shapes.items()}
        for piece in self._stated:
            for numbers, block in piece.log_densities(at):
                if len(block) < numbers.size:  # a joint density is shared out among its elements
                    block = np.broadcast_to(block / numbers.size, (numbers.size, count))
                done = 0
                for name, places in at.split(numbers):
                    logs[name][:, places] = block[done : done + places.size].T
                    done += places.size
        shaped = {name: value.reshape(count, *self.shapes[name]) for name, value in logs.items()}
        return Terms(shaped, self._log_likelihood(values), {})


def _doubled(values: Array) -> list[Array]:
    """A scale doubled, if these are its sd, variance or precision, or the log of one."""
    factors = (2, 4, 1 / 4)
    plain = [values * factor for factor in factors if values.min() > 0]
    return plain + [values + np.log(factor) for factor in factors]
