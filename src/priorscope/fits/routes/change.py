"""A change of prior on a fit, and its outcome: re-weighted draws, moved draws, or none."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from priorscope.fits.routes import trust
from priorscope.fits.routes.approximation import NormalApproximation
from priorscope.fits.routes.constants import why_no_ratio
from priorscope.fits.routes.edges import Unchanged, ask_for_bounds, under_suggested_bounds
from priorscope.fits.routes.repair import Repair, repair
from priorscope.fits.routes.reweighting import Reweighting
from priorscope.fits.runs.run import Run
from priorscope.fits.variables.quantities import Quantities
from priorscope.numerics.draws.forecast import Forecast
from priorscope.numerics.draws.weights import Weights


class Sample(NamedTuple):
    quantities: Quantities
    weights: Weights
    moved: bool


class Change(Reweighting):
    def __init__(
        self,
        fit: Run,
        priors: Any,
        argument: str = "alternative",
        after: "Change | None" = None,
        seed: int = 0,
    ) -> None:
        """Where `priors` are silent, those of the change `after` hold."""
        asked = fit.place(priors, argument)
        named = np.concatenate([[], *(piece.selection for piece in asked)])
        for piece in after.asked if after else ():
            if (rest := np.setdiff1d(piece.selection, named)).size:
                asked.append(piece.on(rest))
        super().__init__(fit, asked)
        self.seed = seed

    @cached_property
    def approximation(self) -> NormalApproximation:
        return NormalApproximation(self)

    @cached_property
    def _unchanged(self) -> Unchanged:
        return under_suggested_bounds(self)

    @cached_property
    def _flaw(self) -> str | None:
        """Why the draws can't be trusted at all. No other prior or method would mend that."""
        if not self.swaps:
            return None
        return trust.unsound_inputs(self) or (
            None if self._unchanged.weights else ask_for_bounds(self)
        )

    @cached_property
    def _widening(self) -> trust.Problem | None:
        return trust.wider_support(self)

    @cached_property
    def _problem(self) -> trust.Problem | None:
        if not self.swaps or self._flaw:
            return None
        return (
            self._widening
            or trust.uneven(self.weights)
            or trust.out_of_reach(self.approximation)
            or trust.far_mode(self, self.seed)
        )

    @property
    def weights_suffice(self) -> bool:
        return not (self._flaw or self._problem)

    @cached_property
    def repair(self) -> Repair | None:
        """If the weights fail and the model is at hand, draws that were moved to the new posterior."""
        if not (self._problem and (attachment := self.fit.attachment)):
            return None
        joint = attachment.with_changes(self.swaps)
        return repair(attachment, joint, self.fit.draws.chains, bool(self._widening), self.seed)

    @cached_property
    def outcome(self) -> Sample | None:
        """The new posterior as weighted points, or None if it is withheld."""
        if self.repair:
            moved = self.fit.quantities_at(self.repair.values)
            return Sample(moved, self.repair.weights, moved=True)
        if self.weights_suffice:
            return Sample(self.fit.quantities, self.weights, moved=False)
        return None

    @property
    def cause(self) -> str:
        """Why there is no outcome, and the next step."""
        if not self._problem:
            return self._flaw or ""
        failed = "Moving the draws failed too, so refit under the new prior."
        return self._problem.advise(failed if self.fit.attachment else trust.REFIT)

    @property
    def forecast(self) -> Forecast | None:
        """A rough new posterior for the approximation's sample, for when the weights fail."""
        return self.approximation.forecast(bool(self._widening)) if self._problem else None

    @property
    def log_evidence_ratio(self) -> tuple[float, float]:
        """Over the fitted priors, with its error."""
        return self.repair.log_evidence_ratio if self.repair else self.weights.log_mean

    @property
    def evidence_problem(self) -> str | None:
        """Why the weights' mean is not the evidence ratio."""
        for new, olds in self.swaps.items():
            if cause := why_no_ratio(self.fit, new, olds):
                return cause
        return None if self._unchanged.evidence else ask_for_bounds(self)
