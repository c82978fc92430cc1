"""New priors on a fit, and the importance weights that they give its draws."""

from functools import cached_property

import numpy as np

from priorscope.fits.routes.route import Target
from priorscope.fits.runs.run import Run
from priorscope.fits.samplers.joint import Joint
from priorscope.fits.variables.placement import PriorFactor
from priorscope.numerics.arrays import Array
from priorscope.numerics.draws.weights import Weights

Swaps = dict[PriorFactor, list[PriorFactor]]


def log_ratio(run: Run, swaps: Swaps) -> Array:
    """At each draw, the new priors over those that they replace."""
    total = np.zeros(run.draws.size)
    for new, olds in swaps.items():
        total += new.log_density(run.quantities) - run.fitted.log_density(olds)
    return total


class Reweighting(Target):
    """What follows from new priors before anything is judged.

    Attributes
    ----------
    asked : list of PriorFactor
        The new priors, placed.
    fitted : dict
        For each of those, the fitted priors that it replaces; none for outside evidence.
    swaps : dict
        The part of `fitted` in which the priors really differ.
    """

    def __init__(self, run: Run, asked: list[PriorFactor], seed: int) -> None:
        self.asked = asked
        self.fitted = {
            new: run.fitted.on(new.selection) if new.prior.replaces else [] for new in asked
        }
        self.swaps: Swaps = {
            new: olds
            for new, olds in self.fitted.items()
            if not olds or any(old.prior != new.prior for old in olds)
        }
        super().__init__(run, Weights(log_ratio(run, self.swaps), run.draws.chains), seed)

    @cached_property
    def joint(self) -> Joint | None:
        attachment = self.run.attachment
        return attachment.with_changes(self.swaps) if attachment else None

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
    def is_function_of_inputs(self) -> bool:
        return all(old.prior.known for old, _ in self.pairs)

    @property
    def usable(self) -> bool:
        """Whether there are weights at all."""
        return bool(np.isfinite(self.weights.log_ratio.max()))
