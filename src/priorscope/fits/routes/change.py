"""A run's posterior under new priors, and the list of routes to it."""

from functools import cached_property, partial
from typing import Any

import numpy as np

from priorscope.errors import InputError
from priorscope.fits.pool.group import grouped
from priorscope.fits.pool.pool import Pool
from priorscope.fits.pool.refits import RefitPriors
from priorscope.fits.routes import trust
from priorscope.fits.routes.approximation import NormalApproximation
from priorscope.fits.routes.pooled import ample_draws, new_runs, own_draws
from priorscope.fits.routes.reweighting import Reweighting
from priorscope.fits.routes.route import Route, Sample, Target
from priorscope.fits.runs.alternatives import Alternatives, placed_alternatives
from priorscope.fits.runs.constants import why_no_ratio
from priorscope.fits.runs.run import Run
from priorscope.fits.runs.soundness import unsound
from priorscope.notes import Note
from priorscope.numerics.draws import limits
from priorscope.numerics.draws.forecast import Forecast

# The cheapest first. A withheld result gives the first one's failure as the cause, and the last
# one's as the next step.
ROUTES: list[Route] = [ample_draws, new_runs]


def draw(target: Target) -> Sample | Note:
    """The sample from the first route that gives one, or why none does."""
    failures = []
    for route in ROUTES:
        found = route(target)
        if isinstance(found, Sample):
            return found
        failures.append(found)
    return Note("no_route", failures=tuple(failures))


class Change(Reweighting):
    """A run's posterior under new priors. Call it with floating-point warnings off.

    Parameters
    ----------
    run : Run
    priors : mapping
        The new priors, by variable, element or pattern; or a refit's.
    argument : str
        What the user called `priors`, for error messages.
    after : Change, optional
        Its priors hold where `priors` are silent.
    seed : int

    Attributes
    ----------
    notes : tuple of Note
        On priors that were asked for and left alone, or on a refit that could not be pooled.
    """

    def __init__(
        self,
        run: Run,
        priors: Any,
        argument: str = "alternative",
        after: "Change | None" = None,
        seed: int = 0,
    ) -> None:
        pool = after.pool if after else Pool.of(run, seed)
        self.refit = priors.refit if isinstance(priors, RefitPriors) else None
        if after and after.refit and after.refit.apart and not self.refit:
            raise InputError(f"Other priors can't be tried from this refit. {after.refit.apart}")
        if self.refit:
            placed = Alternatives([*self.refit.swaps], tuple(filter(None, [self.refit.apart])))
        else:
            placed = placed_alternatives(run, priors, argument)
        earlier = after.asked if after and not self.refit else []
        super().__init__(pool, placed.after(earlier))
        self.notes, self.seed = placed.notes, seed
        self._needs_no_judging = not self.swaps
        # With the number of runs that it was found from.
        self._known: tuple[int, Sample | Note] | None = None

    @cached_property
    def approximation(self) -> NormalApproximation:
        return NormalApproximation(self)

    def vouch(self) -> None:
        """Take it as lying between sound posteriors. To judge weights costs ten times their use."""
        is_known = self._known and isinstance(self._known[1], Sample)
        if not (self.is_vouched or is_known or self.has_bare_peak):
            self.is_vouched, self._known = True, None
            self._needs_no_judging |= self.pool.is_one_run

    @property
    def weights_problem(self) -> Note | None:
        return None if self._needs_no_judging else self._problem

    @property
    def is_fitted(self) -> bool:
        return not (self.swaps or self.refit)

    @property
    def is_apart(self) -> bool:
        """Whether it is a refit that is not in the pool."""
        return bool(self.refit and (self.refit.apart or self.refit.failure))

    @property
    def outcome(self) -> Sample | None:
        """The new posterior as weighted points, or None if it is withheld."""
        return found if isinstance(found := self._found, Sample) else None

    @property
    def alone(self) -> Sample | None:
        """The same from the fit's own draws, if they suffice."""
        found = None if self.refit or self.flaw else own_draws(self)
        return found if isinstance(found, Sample) else None

    @property
    def failure(self) -> Note | None:
        """Why there is no outcome, and the next step."""
        return found if isinstance(found := self._found, Note) else None

    @property
    def forecast(self) -> Forecast | None:
        """A rough new posterior for the approximation's sample, for when the weights fail."""
        is_rough = not (self.refit or self.flaw) and self.weights_problem
        return self.approximation.forecast(bool(self.ratio.widened)) if is_rough else None

    @property
    def log_evidence_ratio(self) -> tuple[float, float]:
        """Over the fitted priors, with its error."""
        if self.is_fitted:
            return 0.0, 0.0
        return self.outcome.log_evidence_ratio if self.outcome else self.weights.log_mean

    @property
    def evidence_problem(self) -> Note | None:
        """Why `log_evidence_ratio` is not the ratio of the evidence."""
        if self.refit and self.refit.apart:
            return Note("runs_apart")
        for new, olds in self.swaps.items():
            if cause := why_no_ratio(self.run, new, olds):
                return cause
        if self.outcome and self.outcome.moved and np.isnan(self.log_evidence_ratio[0]):
            return Note("runs_apart")
        return self._bound_doubts.evidence

    @property
    def _found(self) -> Sample | Note:
        """A later run of the same call adds to what an earlier posterior was found from."""
        if not self._known or self._known[0] != len(self.pool.members):
            found = self._find()
            self._known = len(self.pool.members), found
        return self._known[1]

    def _find(self) -> Sample | Note:
        if self.refit and self.refit.failure:
            return self.refit.failure
        if self.refit and self.refit.apart:
            member = self.refit.member
            (group,) = grouped([member], [[member.log_ratio(member.points)]])
            weights = group.pooling.weights(np.zeros(member.points.size))
            return Sample(group.quantities, weights, True, member.method, group=group)
        return self.flaw or draw(self)

    @cached_property
    def flaw(self) -> Note | None:
        """Why the draws can't be trusted at all. No route would mend that."""
        if self.is_vouched or not self.swaps:
            return None
        key, find = ("unsound", self.inputs.tobytes()), partial(unsound, self.run, self.inputs)
        return self.pool.remember(key, find) or self._bound_doubts.weights

    @cached_property
    def _problem(self) -> Note | None:
        return (
            trust.wider_support(self)
            or trust.uneven(self.weights)
            or trust.out_of_reach(self.approximation)
            or trust.too_much_unseen(self.unseen)
            or trust.far_mode(self._far_pull, self.unseen)
        )

    @cached_property
    def _far_pull(self) -> float:
        return trust.far_pull(self.pool, self.ratio, self.run.quantities, self.weights)

    @property
    def has_much_unseen(self) -> bool:
        if self._needs_no_judging or self.weights.unseen is None:
            return False
        noise = np.sqrt(self.weights.values.var() / self.weights.share / self.run.draws.size)
        is_large = self.unseen.most_pull > max(limits.HARMLESS_UNSEEN_PULL, 3 * noise)
        return bool(is_large or trust.far_mode(self._far_pull, self.unseen, is_choosy=True))

    @cached_property
    def _bound_doubts(self) -> trust.Doubts:
        return trust.unstated_bounds(self)
