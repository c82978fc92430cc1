"""The other posteriors that verbs ask for: a power of the priors or the likelihood, and a tilt."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from priorscope.fits.pool.member import FITTED, Member
from priorscope.fits.pool.points import Points, Ratio
from priorscope.fits.pool.pool import Pool
from priorscope.fits.routes import trust
from priorscope.fits.routes.route import Target
from priorscope.fits.variables.placement import PriorFactor
from priorscope.notes import Note
from priorscope.numerics.arrays import Array
from priorscope.numerics.draws.tails import Unseen
from priorscope.numerics.draws.weights import Weights


class Power(Target):
    """A run's posterior with some of its priors, or its likelihood, raised to a power.

    Parameters
    ----------
    pool : Pool
    power : float
    weights : Weights
        Those that the power gives the run's own draws.
    problem : Note or None
        Why they can't be trusted.
    priors : sequence of PriorFactor or None
        Those that are raised; none for the likelihood. With None only the run's own draws are used.
    """

    def __init__(
        self,
        pool: Pool,
        power: float,
        weights: Weights,
        problem: Note | None,
        priors: Sequence[PriorFactor] | None,
    ) -> None:
        self._power, self._problem, self._priors = power, problem, priors or ()
        inputs = [piece.inputs(pool.run.quantities) for piece in self._priors]
        ratio = Ratio(
            extra=self._log_ratio,
            extra_inputs=np.unique(np.hstack(inputs)) if inputs else None,
            label=("power", power, bool(priors)),
            needs_terms=not (priors and all(piece.prior.known for piece in priors)),
        )
        self._ratio = None if priors is None else FITTED if power == 1 else ratio
        super().__init__(pool, weights)

    @property
    def ratio(self) -> Ratio | None:
        return self._ratio

    @property
    def weights_problem(self) -> Note | None:
        return self._problem

    def _log_ratio(self, points: Points) -> Array:
        logs = points.log_fitted(self._priors) if self._priors else points.terms.log_rest
        return (self._power - 1) * logs


class Tilt(Target):
    """A run's posterior times exp(slope·θ), or exp(slope·|θ − fold|), for one quantity θ.

    The caller checks that its draws have converged.
    """

    def __init__(self, pool: Pool, selection: Array, slope: float, fold: float | None) -> None:
        self._selection, self._slope, self._fold = selection, float(slope), fold
        super().__init__(pool, Weights(self._log_ratio(pool.own.points), pool.run.draws.chains))

    @cached_property
    def ratio(self) -> Ratio:
        label = "tilt", self._slope, self._fold
        tilted = Ratio(extra=self._log_ratio, extra_inputs=self._selection, label=label)
        return tilted if self._slope else FITTED

    def _log_ratio(self, points: Points) -> Array:
        theta = points.quantities.values(self._selection)[0]
        return self._slope * (theta if self._fold is None else np.abs(theta - self._fold))

    @cached_property
    def weights_problem(self) -> Note | None:
        if not self._slope:
            return None
        # What the tilt would leave of the draws of a normal posterior.
        spread = self._slope * self.run.quantities.values(self._selection).std()
        predicted = self.run.draws.size * np.exp(-(spread**2))
        return trust.too_few_predicted(predicted) or trust.uneven(self.weights)

    def reach_from(self, member: Member, anchor: Ratio) -> Unseen | None:
        """A run for a steeper tilt of the same kind sees all that the fit does not."""
        match anchor.label:
            case ("tilt", float(slope), fold) if fold == self._fold and slope / self._slope >= 1:
                return Unseen(np.zeros(member.points.size), np.zeros(0))
        return None
