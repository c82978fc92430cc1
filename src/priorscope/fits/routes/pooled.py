"""The routes: weights on the draws in hand, and new runs where those are too thin."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from priorscope.fits.pool.group import Group
from priorscope.fits.pool.member import FITTED
from priorscope.fits.pool.pool import Pool
from priorscope.fits.routes import trust
from priorscope.fits.routes.route import Sample, Target
from priorscope.notes import Note
from priorscope.numerics.arrays import Array
from priorscope.numerics.draws import limits
from priorscope.numerics.draws.pooling import PooledWeights
from priorscope.numerics.draws.tails import Unseen

_THIN = Note("thin")
_SHARP_EVIDENCE = 0.02


def ample_draws(target: Target) -> Sample | Note:
    """The draws in hand, unless a new run can be made and would do much better."""
    found = _in_hand(target, is_choosy=target.pool.may_grow)
    if isinstance(found, Note) and target.pool.may_grow and not can_run(target):
        return _in_hand(target, is_choosy=False)
    return found


def new_runs(target: Target) -> Sample | Note:
    serve([target])
    found = ample_draws(target)
    if isinstance(found, Sample):
        return found
    return Note("next_step", cause=found, step=why_no_run(target))


def why_no_run(target: Target) -> Note | None:
    return target.pool.why_no_run(target.ratio) if target.ratio else Note("refit")


def can_run(target: Target) -> bool:
    """Ask it last, since it may compile the model."""
    return target.pool.may_grow and not why_no_run(target)


def is_open(target: Target) -> bool:
    """Whether a new run should be made for it."""
    is_thin = target.pool.may_grow and isinstance(_in_hand(target, is_choosy=True), Note)
    return is_thin and can_run(target)


def serve(targets: Sequence[Target]) -> None:
    """Make runs, each for as many of these as it can serve, until none is open."""
    while ratios := [target.ratio for target in targets if is_open(target) and target.ratio]:
        targets[0].pool.run_for(ratios)


def own_draws(target: Target) -> Sample | Note:
    """The fit's own draws, weighted."""
    problem = target.pool.divergence or target.weights_problem
    return problem or Sample(target.run.quantities, target.weights, moved=False)


def _in_hand(target: Target, is_choosy: bool) -> Sample | Note:
    """If it `is_choosy`, draws that give a right answer with a large error won't do."""
    best = None if target.pool.is_one_run or not target.ratio else target.pool.best(target.ratio)
    if best and best[0].members == [target.pool.own]:
        best = None
    # Draws that were made for it, or for posteriors on both sides of it, reach all of its mass.
    serving = len(best[0].serving(target.ratio)) if best and target.ratio else 0
    if best and (serving or target.is_vouched):
        problem = trust.too_few(best[1]) if serving else trust.uneven(best[1])
        if not (problem or (is_choosy and serving < 2 and _is_thin(best[1]))):
            return _pooled(target.pool, *best)
    own = own_draws(target)
    if isinstance(own, Sample) and is_choosy and target.has_much_unseen:
        own = _THIN
    if not best:
        return own
    group, weights = best
    reach = _Reach(target, group)
    # Any run may be added to draws that suffice by themselves.
    is_settled = isinstance(own, Sample) and target.pool.own in group.members
    if not is_settled and (problem := _doubt(reach, weights, is_choosy)):
        return own if isinstance(own, Sample) else problem
    return _pooled(target.pool, group, replace(weights, find_unseen=reach.weights))


def _is_thin(weights: PooledWeights) -> bool:
    return weights.effective_draws < limits.AMPLE_EFFECTIVE_DRAWS


def _pooled(pool: Pool, group: Group, weights: PooledWeights) -> Sample:
    evidence = partial(_log_evidence_ratio, pool, group, weights)
    return Sample(group.quantities, weights, True, group.method, evidence, group)


@dataclass(frozen=True, eq=False)
class _Reach:
    """What a group can't see of a target. It is costly, and a sweep seldom asks."""

    target: Target
    group: Group

    @cached_property
    def unseen(self) -> Unseen | None:
        """From whichever of the runs reaches farthest towards the target."""
        pooling, least = self.group.pooling, None
        for member, span in zip(self.group.members, pooling.spans, strict=True):
            each = (self.target.reach_from(member, anchor) for anchor in member.serves)
            for found in filter(None, each):
                if not least or found.most_pull < least.most_pull:
                    placed = np.zeros(pooling.size)
                    placed[span] = found.weights * placed.size / found.weights.size
                    least = Unseen(placed, found.pull)
                if least.most_pull < limits.NEGLIGIBLE_PULL:
                    return least
        return least

    def weights(self) -> Array | None:
        return self.unseen.weights if self.unseen else None


def _doubt(reach: _Reach, weights: PooledWeights, is_choosy: bool) -> Note | None:
    """About weights on runs that were made for other posteriors."""
    target, group = reach.target, reach.group
    assert target.ratio
    if problem := trust.uneven(weights):
        return problem
    if not (unseen := reach.unseen):
        return Note("no_run_reaches")
    if is_choosy and (_is_thin(weights) or unseen.most_pull > limits.HARMLESS_UNSEEN_PULL):
        return _THIN
    return trust.too_much_unseen(unseen) or trust.far_mode(
        trust.far_pull(target.pool, target.ratio, group.quantities, weights), unseen, is_choosy
    )


def _log_evidence_ratio(pool: Pool, group: Group, weights: PooledWeights) -> tuple[float, float]:
    """From the runs' overlap; or, where that is thin, from a bridge estimate on each side."""
    found = (np.nan, np.nan)
    if group.serving(FITTED):
        found = weights.log_mean_over(group.weights(FITTED))
    if found[1] < _SHARP_EVIDENCE or not pool.run.attachment or pool.divergence:
        return found
    value, error = group.log_evidence(weights)
    if np.isnan(value):
        return found
    own = pool.run.attachment.log_evidence(pool.seed)
    bridged = value - own.log_value, float(np.hypot(error, own.error))
    return found if np.isnan(bridged[0]) or found[1] < bridged[1] else bridged
