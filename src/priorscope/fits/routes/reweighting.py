"""New priors on a fit, and the importance weights that they give its draws."""

from functools import cached_property, partial

import numpy as np

from priorscope.fits.pool.member import FITTED, Member
from priorscope.fits.pool.points import Ratio, Swaps
from priorscope.fits.pool.pool import Pool
from priorscope.fits.routes.reach import few, unseen_from
from priorscope.fits.routes.route import Target
from priorscope.fits.runs.bounds import widened
from priorscope.fits.runs.run import Run
from priorscope.fits.variables.placement import PriorFactor
from priorscope.numerics.arrays import Array
from priorscope.numerics.draws import limits
from priorscope.numerics.draws.tails import Unseen, hides_a_peak
from priorscope.numerics.draws.weights import Weights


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

    def __init__(self, pool: Pool, asked: list[PriorFactor]) -> None:
        self.asked, run = asked, pool.run
        self.fitted = {
            new: run.fitted.on(new.selection) if new.prior.replaces else [] for new in asked
        }
        self.swaps: Swaps = {
            new: olds
            for new, olds in self.fitted.items()
            if not olds or any(old.prior != new.prior for old in olds)
        }
        logs = log_ratio(run, self.swaps)
        super().__init__(pool, Weights(logs, run.draws.chains, find_unseen=self._unseen_weights))

    @cached_property
    def ratio(self) -> Ratio:
        return Ratio(self.swaps, widened(self.run, self.swaps))

    @property
    def pairs(self) -> list[tuple[PriorFactor, PriorFactor]]:
        """Each replaced prior, and the new one on the same quantities."""
        return [(old, new.on(old.selection)) for new, olds in self.swaps.items() for old in olds]

    @cached_property
    def inputs(self) -> Array:
        """The quantities that the weights depend on, as far as is known."""
        return Ratio(self.swaps).inputs(self.run.quantities)

    @property
    def is_function_of_inputs(self) -> bool:
        return all(old.prior.known for old, _ in self.pairs)

    @property
    def usable(self) -> bool:
        """Whether there are weights at all."""
        return bool(np.isfinite(self.weights.log_ratio.max()))

    def reach_from(self, member: Member, anchor: Ratio) -> Unseen | None:
        if member is self.pool.own:
            return None if self.ratio.widened else self.unseen
        return unseen_from(self.pool, member, anchor, self.ratio)

    @cached_property
    def unseen(self) -> Unseen:
        """What the fit's own draws can't see, if the support is no wider."""
        found = unseen_from(self.pool, self.pool.own, FITTED, Ratio(self.swaps))
        assert found
        return found

    def _unseen_weights(self) -> Array | None:
        # Where a judged neighbour found little, weights this even have no tail either.
        is_tame = self.is_vouched and self.weights.values.max() < limits.HARMLESS_WEIGHT
        return None if is_tame or not self.swaps else self.unseen.weights

    @cached_property
    def has_bare_peak(self) -> bool:
        """Whether a new prior has a spike or a far peak with few draws in it.

        Weights don't show one, so nor can its neighbours in a sweep vouch for it.
        """
        for new in self.swaps:
            if prior := new.prior.scalar:
                chosen = few(new.selection, new)
                find = partial(self.run.quantities.values, chosen)
                values = self.pool.remember(("values", chosen.tobytes()), find)
                for mark in (mark for part in prior.components for mark in part.family.landmarks):
                    if hides_a_peak(values, mark, prior.log_density).any():
                        return True
        return False
