"""The reasons not to trust importance weights. Each check gives None if it finds nothing."""

from typing import NamedTuple

import numpy as np

from priorscope.errors import InputError
from priorscope.fits.pool.joint import Joint
from priorscope.fits.pool.points import Ratio
from priorscope.fits.pool.pool import Pool
from priorscope.fits.routes.approximation import NormalApproximation
from priorscope.fits.routes.reweighting import Reweighting, log_ratio
from priorscope.fits.runs.bounds import likely_limits, unstated_bound
from priorscope.fits.variables.quantities import Quantities
from priorscope.notes import Note
from priorscope.numerics.draws import limits
from priorscope.numerics.draws.tails import Unseen
from priorscope.numerics.draws.weights import Weights


class Doubts(NamedTuple):
    """A question about a bound, for each answer that depends on it."""

    weights: Note | None = None
    evidence: Note | None = None


def unstated_bounds(change: Reweighting) -> Doubts:
    """What would change if the bounds that the draws suggest were true."""
    cut = {}
    questions: list[Note] = []
    for new, olds in change.swaps.items():
        likely = [likely_limits(change.run, old) for old in olds]
        if likely == [old.limits for old in olds]:
            continue
        questions += filter(None, (unstated_bound(change.run, old) for old in olds))
        common = min(low for low, _ in likely), max(high for _, high in likely)
        try:
            cut[new] = new.cut(common), [old.cut(common) for old in olds]
        except InputError:  # the new prior lies wholly beyond the suggested bound
            return Doubts(evidence=questions[0])
    if not cut or not change.usable:
        return Doubts()
    uncut = {new: change.swaps[new] for new in cut}
    gap = log_ratio(change.run, dict(cut.values())) - log_ratio(change.run, uncut)
    gap = gap[np.isfinite(gap)]
    return Doubts(
        weights=None if gap.size and np.ptp(gap) < 1e-6 else questions[0],
        evidence=None if np.all(np.abs(gap) < 1e-6) else questions[0],
    )


def wider_support(change: Reweighting) -> Note | None:
    if olds := change.ratio.widened:
        return Note("wider_support", name=change.run.quantities.describe(olds[0].selection))
    return None


def uneven(weights: Weights) -> Note | None:
    if np.isfinite(weights.log_ratio.max()) and weights.is_too_uneven:
        return Note("weights_uneven", pareto_k=weights.pareto_k)
    return too_few(weights)


def too_few(weights: Weights) -> Note | None:
    largest = weights.log_ratio.max()
    if not largest < np.inf:
        return Note("weights_undefined")
    if largest == -np.inf:
        return Note("weights_all_zero")
    if weights.effective_draws < (needed := limits.LEAST_EFFECTIVE_DRAWS):
        return Note("few_effective_draws", draws=weights.effective_draws, needed=needed)
    return None


def too_much_unseen(unseen: Unseen) -> Note | None:
    return Note("unseen_mass") if unseen.most_pull > limits.MOST_UNSEEN_PULL else None


def out_of_reach(approximation: NormalApproximation) -> Note | None:
    if (share := approximation.unreached) > limits.MOST_UNREACHED_SHARE:
        return Note("unreached_neck", share=share)
    return too_few_predicted(approximation.effective_draws)


def too_few_predicted(draws: float) -> Note | None:
    if draws >= limits.LEAST_PREDICTED_DRAWS:
        return None
    return Note("few_predicted_draws", draws=draws, needed=limits.LEAST_PREDICTED_DRAWS)


def far_pull(pool: Pool, ratio: Ratio, quantities: Quantities, weights: Weights) -> float:
    """That of mass far from all the draws. Weights can't show it, but the model can."""
    if Joint.why_not(pool.run, ratio) or ratio.adds_hypers:
        return 0.0
    return Joint(pool.run, [ratio]).pull_beyond(pool.values(quantities, weights.values))


def far_mode(pull: float, unseen: Unseen, is_choosy: bool = False) -> Note | None:
    """Where a run can be made, any that the error does not already allow for counts."""
    allowed = 2 * unseen.most_pull + limits.NEGLIGIBLE_PULL if is_choosy else np.inf
    return Note("far_mode") if pull > min(allowed, limits.MOST_PULL) else None
