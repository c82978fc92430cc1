"""New priors on a fit, and the importance weights that they give its draws."""

from functools import cached_property

import numpy as np

from priorscope.fits.runs.run import Run
from priorscope.fits.variables.placement import PriorFactor
from priorscope.numerics.arrays import Array
from priorscope.numerics.draws.weights import Weights

Swaps = dict[PriorFactor, list[PriorFactor]]


class Reweighting:
    """Call its methods with floating-point warnings off."""

    def __init__(self, run: Run, asked: list[PriorFactor]) -> None:
        self.run, self.asked = run, asked
        self.fitted = {new: run.fitted.on(new.selection) for new in asked}
        # Priors that really differ, each with the fitted ones that it replaces.
        self.swaps: Swaps = {
            new: olds
            for new, olds in self.fitted.items()
            if any(old.prior != new.prior for old in olds)
        }
        self.weights = Weights(self.log_ratio(self.swaps), run.draws.chains)

    def log_ratio(self, swaps: Swaps) -> Array:
        total = np.zeros(self.run.draws.size)
        for new, olds in swaps.items():
            total += new.log_density(self.run.quantities) - self.run.fitted.log_density(olds)
        return total

    @property
    def pairs(self) -> list[tuple[PriorFactor, PriorFactor]]:
        """Each replaced prior, and the new one on the same quantities."""
        return [(old, new.on(old.selection)) for new, olds in self.swaps.items() for old in olds]

    @property
    def pieces(self) -> list[PriorFactor]:
        """The new priors and the replaced ones."""
        return [piece for new, olds in self.swaps.items() for piece in (new, *olds)]

    @cached_property
    def inputs(self) -> Array:
        """The quantities that the weights depend on, as far as is known."""
        inputs = [piece.inputs(self.run.quantities) for piece in self.pieces]
        return np.unique(np.concatenate([[], *inputs])).astype(int)

    @property
    def usable(self) -> bool:
        """Whether there are weights at all."""
        return bool(np.isfinite(self.weights.log_ratio.max()))
