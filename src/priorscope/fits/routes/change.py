"""The list of routes, and what the verbs ask of it: new priors, a power of the old ones, a tilt."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from priorscope.fits.routes import trust
from priorscope.fits.routes.approximation import NormalApproximation
from priorscope.fits.routes.moving import moment_matching, sequential_monte_carlo
from priorscope.fits.routes.reweighting import Reweighting
from priorscope.fits.routes.route import Route, Sample, Target, importance_sampling
from priorscope.fits.runs.alternatives import placed_alternatives
from priorscope.fits.runs.constants import why_no_ratio
from priorscope.fits.runs.run import Run
from priorscope.fits.samplers.backend import Terms, point_totals
from priorscope.fits.samplers.joint import Joint
from priorscope.notes import Note
from priorscope.numerics.arrays import Array
from priorscope.numerics.draws.forecast import Forecast
from priorscope.numerics.draws.weights import Weights

# The cheapest first. A withheld result gives the first one's failure as the cause, and the last
# one's as the next step.
ROUTES: list[Route] = [
    importance_sampling,
    moment_matching,
    sequential_monte_carlo,
]


def draw(target: Target) -> Sample | Note:
    """The sample from the first route that gives one, or why none does."""
    target.failures = []
    for route in ROUTES:
        found = route(target)
        if isinstance(found, Sample):
            return found
        target.failures.append(found)
    return Note("no_route", failures=tuple(target.failures))


class Change(Reweighting):
    """A run's posterior under new priors. Call it with floating-point warnings off.

    Parameters
    ----------
    run : Run
    priors : mapping
        The new priors, by variable, element or pattern.
    argument : str
        What the user called `priors`, for error messages.
    after : Change, optional
        Its priors hold where `priors` are silent.
    seed : int

    Attributes
    ----------
    notes : tuple of Note
        On priors that were asked for and left alone.
    """

    def __init__(
        self,
        run: Run,
        priors: Any,
        argument: str = "alternative",
        after: "Change | None" = None,
        seed: int = 0,
    ) -> None:
        placed = placed_alternatives(run, priors, argument)
        super().__init__(run, placed.after(after.asked if after else []), seed)
        self.notes = placed.notes
        self._vouched = not self.swaps

    @cached_property
    def approximation(self) -> NormalApproximation:
        return NormalApproximation(self)

    @property
    def widens(self) -> bool:
        return self._widening is not None

    def vouch(self) -> None:
        """Take the weights as sound without judging them, which costs ten times their use."""
        self._vouched = True
        vars(self).pop("_found", None)

    @property
    def weights_problem(self) -> Note | None:
        return None if self._vouched or self._flaw else self._problem

    @property
    def weights_suffice(self) -> bool:
        return self._vouched or not (self._flaw or self._problem)

    @property
    def outcome(self) -> Sample | None:
        """The new posterior as weighted points, or None if it is withheld."""
        return self._found if isinstance(self._found, Sample) else None

    @property
    def failure(self) -> Note | None:
        """Why there is no outcome, and the next step."""
        return self._found if isinstance(self._found, Note) else None

    @property
    def forecast(self) -> Forecast | None:
        """A rough new posterior for the approximation's sample, for when the weights fail."""
        return self.approximation.forecast(self.widens) if self.weights_problem else None

    @property
    def log_evidence_ratio(self) -> tuple[float, float]:
        """Over the fitted priors, with its error."""
        return self.outcome.log_evidence_ratio if self.outcome else self.weights.log_mean

    @property
    def evidence_problem(self) -> Note | None:
        """Why `log_evidence_ratio` is not the ratio of the evidence."""
        for new, olds in self.swaps.items():
            if cause := why_no_ratio(self.run, new, olds):
                return cause
        return self._bound_doubts.evidence

    @cached_property
    def _found(self) -> Sample | Note:
        if not self._vouched and self._flaw:
            return self._flaw
        return draw(self)

    @cached_property
    def _flaw(self) -> Note | None:
        """Why the draws can't be trusted at all. No route would mend that."""
        return trust.unsound_inputs(self) or self._bound_doubts.weights

    @cached_property
    def _problem(self) -> Note | None:
        return (
            self._widening
            or trust.uneven(self.weights)
            or trust.out_of_reach(self.approximation)
            or trust.far_mode(self)
        )

    @cached_property
    def _widening(self) -> Note | None:
        return trust.wider_support(self)

    @cached_property
    def _bound_doubts(self) -> trust.Doubts:
        return trust.unstated_bounds(self)


class Power(Target):
    """A run's posterior with some of its priors, or its likelihood, raised to a power.

    Parameters
    ----------
    run : Run
    power : float
    weights : Weights
        Those that the power gives the draws.
    problem : Note or None
        Why they can't be trusted.
    priors : sequence of str or None
        The parameters whose priors are raised; none for the likelihood. With None the model is
        not used.
    """

    def __init__(
        self,
        run: Run,
        power: float,
        weights: Weights,
        problem: Note | None,
        priors: Sequence[str] | None,
    ) -> None:
        super().__init__(run, weights)
        self._power, self._problem, self._priors = power, problem, priors

    @property
    def weights_problem(self) -> Note | None:
        return self._problem

    @cached_property
    def joint(self) -> Joint | None:
        if self._priors is None or not (attachment := self.run.attachment):
            return None
        apart = attachment.terms.log_priors
        if not (apart and set(self._priors) <= apart.keys()):
            return None
        return attachment.with_changes(extra=self._log_ratio)

    def _log_ratio(self, terms: Terms) -> Array:
        logs = [point_totals(terms.log_priors[name]) for name in self._priors or ()]
        return (self._power - 1) * np.sum(logs or [terms.log_rest], axis=0)


class _Tilt(Target):
    def __init__(self, run: Run, log_ratio: Array, predicted_draws: float) -> None:
        super().__init__(run, Weights(log_ratio, run.draws.chains))
        self._predicted_draws = predicted_draws

    @property
    def weights_problem(self) -> Note | None:
        if not self.weights.log_ratio.any():
            return None
        return trust.too_few_predicted(self._predicted_draws) or trust.uneven(self.weights)


def tilted(run: Run, log_ratio: Array, predicted_draws: float) -> Sample | None:
    """A run's posterior times exp(`log_ratio`), or None if it is withheld.

    Parameters
    ----------
    run : Run
    log_ratio : array
        At each draw. The caller checks that the quantities behind it have converged.
    predicted_draws : float
        The effective draws that a normal approximation predicts.
    """
    found = draw(_Tilt(run, log_ratio, predicted_draws))
    return found if isinstance(found, Sample) else None
