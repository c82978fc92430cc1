"""A model made of a user's log likelihood and a stated prior for every parameter."""

from collections.abc import Callable

import numpy as np

from priorscope.fits.samplers.backend import Backend, Box, Simplex, Terms, Values
from priorscope.fits.variables.placement import PriorFactor
from priorscope.fits.variables.quantities import Quantities
from priorscope.numerics.arrays import Array
from priorscope.priors.multivariate import Dirichlet
from priorscope.priors.scalar import ScalarPrior


class FunctionBackend(Backend):
    def __init__(
        self,
        log_likelihood: Callable[[Values], Array],
        stated: list[PriorFactor],
        quantities: Quantities,
    ) -> None:
        self._log_likelihood, self._stated, self._quantities = log_likelihood, stated, quantities
        low, high = np.full((2, quantities.count), np.nan)
        self.shapes, self.coordinates = {}, {}
        for piece in stated:
            low[piece.selection], high[piece.selection] = piece.fixed_ends(quantities)
            for name, _ in quantities.split(piece.selection):
                self.shapes[name] = shape = quantities.variables[name].shape
                if isinstance(piece.prior, Dirichlet):
                    self.coordinates[name] = Simplex(name, shape)
        for name, shape in self.shapes.items():
            self.coordinates.setdefault(
                name,
                Box(name, shape, *(end[quantities.of(name)].reshape(shape) for end in (low, high))),
            )
        self.complete = not any(np.isnan(low[quantities.of(name)]).any() for name in self.shapes)
        self.normalised = list(self.shapes)
        self.improper = tuple(
            quantities.describe(p.selection)
            for p in stated
            if isinstance(p.prior, ScalarPrior) and not p.prior.proper
        )

    def terms(self, values: Values) -> Terms:
        at, count = self._quantities.at(values), len(next(iter(values.values())))
        logs = {name: np.zeros((count, int(np.prod(shape)))) for name, shape in self.shapes.items()}
        for piece in self._stated:
            for numbers, block in piece.log_densities(at):
                done = 0
                for name, places in at.split(numbers):
                    # A joint prior's density is shared out among its elements.
                    logs[name][:, places] = (
                        block[done : done + places.size]
                        if len(block) == numbers.size
                        else block.sum(axis=0)[None] / numbers.size
                    ).T
                    done += places.size
        shaped = {name: value.reshape(count, *self.shapes[name]) for name, value in logs.items()}
        return Terms(shaped, self._log_likelihood(values), {})
