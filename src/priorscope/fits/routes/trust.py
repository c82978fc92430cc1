"""The reasons not to trust importance weights. Each check gives None if it finds nothing."""

from typing import NamedTuple

import numpy as np

from priorscope.errors import InputError
from priorscope.fits.routes.approximation import NormalApproximation
from priorscope.fits.routes.reweighting import Reweighting, log_ratio
from priorscope.fits.runs.bounds import hard_edges, likely_limits, unstated_bound
from priorscope.fits.runs.run import Run
from priorscope.fits.variables.placement import PriorFactor
from priorscope.notes import Note
from priorscope.numerics.arrays import Array
from priorscope.numerics.draws import limits
from priorscope.numerics.draws.ordered import is_sound
from priorscope.numerics.draws.weights import Weights, systematic_resample


def unsound_inputs(change: Reweighting) -> Note | None:
    describe, inputs = change.run.quantities.describe, change.inputs
    found = change.run.health(inputs)
    if not found["finite"].all():
        return Note("inputs_not_finite", names=describe(inputs[~found["finite"]]))
    if not (sound := is_sound(found)).all():
        names = describe(inputs[~sound])
        return Note("inputs_not_converged", names=names, r_hat=float(found["r_hat"].max()))
    return None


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
    for old, new in change.pairs:
        if _widens(change.run, old, new):
            return Note("wider_support", name=change.run.quantities.describe(old.selection))
    return None


def _widens(run: Run, old: PriorFactor, new: PriorFactor) -> bool:
    if (before := old.prior.scalar) and (after := new.prior.scalar):
        return not before.target().covers(after.target())  # which sees gaps in a mixture too
    low, high = old.support(run.quantities)
    new_low, new_high = new.support(run.quantities)
    if not old.prior.known:
        name = next(run.quantities.split(old.selection))[0]
        if not (run.attachment and (ends := run.attachment.support(name))):
            return _passes_an_edge(run, old.selection, np.min(new_low), np.max(new_high))
        low, high = max(ends[0], low), min(ends[1], high)
    return bool(np.any(new_low < low) or np.any(new_high > high))


def _passes_an_edge(run: Run, selection: Array, low: float, high: float) -> bool:
    """A stored log prior does not say where it ends, so the draws must."""
    for _, block in run.quantities.blocks(selection):
        below, above = hard_edges(block)
        least, most = np.quantile(block, [0.001, 0.999], axis=1)
        margin = 0.05 * block.std(axis=1)
        if (below & (low < least - margin)).any() or (above & (high > most + margin)).any():
            return True
    return False


def uneven(weights: Weights) -> Note | None:
    largest = weights.log_ratio.max()
    if not largest < np.inf:
        return Note("weights_undefined")
    if largest == -np.inf:
        return Note("weights_all_zero")
    if weights.is_too_uneven:
        return Note("weights_uneven", pareto_k=weights.pareto_k)
    if weights.effective_draws < (needed := limits.LEAST_EFFECTIVE_DRAWS):
        return Note("few_effective_draws", draws=weights.effective_draws, needed=needed)
    return None


def out_of_reach(approximation: NormalApproximation) -> Note | None:
    if (share := approximation.unreached) > limits.MOST_UNREACHED_SHARE:
        return Note("unreached_neck", share=share)
    return too_few_predicted(approximation.effective_draws)


def too_few_predicted(draws: float) -> Note | None:
    if draws >= limits.LEAST_PREDICTED_DRAWS:
        return None
    return Note("few_predicted_draws", draws=draws, needed=limits.LEAST_PREDICTED_DRAWS)


def far_mode(change: Reweighting) -> Note | None:
    """Weights can't show one, but the model can."""
    attachment, split = change.run.attachment, change.run.quantities.split
    changed = {name for new in change.swaps for name, _ in split(new.selection)}
    if not (attachment and changed <= attachment.backend.shapes.keys()):
        return None
    # Not `change.joint`, which would keep a copy of the draws for each setting of a sweep.
    joint = attachment.with_changes(change.swaps)
    chosen = systematic_resample(change.weights.values, np.random.default_rng(change.seed))
    if joint.hypers or not joint.has_mass_beyond(joint.start[chosen]):
        return None
    return Note("far_mode")
