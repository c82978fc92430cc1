"""A model made of a user's log likelihood and a stated prior for every parameter."""

from collections.abc import Callable, Collection
from itertools import chain
from math import prod

import numpy as np

from priorscope.fits.samplers.backend import Backend, Box, Terms, Values
from priorscope.fits.variables.placement import PriorFactor
from priorscope.fits.variables.quantities import Quantities
from priorscope.numerics.arrays import Array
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
        self._tied = [names[piece] for piece in stated if piece.prior.constraint]
        self.coordinates = {
            ", ".join(names[piece]): piece.joint_coordinates(quantities)
            for piece in stated
            if piece.prior.constraint
        }
        self.coordinates |= self._boxes(set(chain.from_iterable(self._tied)))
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

    def drawn_with(self, name: str) -> Collection[str]:
        return next((names for names in self._tied if name in names), (name,))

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
