"""Where a run's priors end: bounds that only the draws suggest, and new priors that pass an end."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from priorscope.fits.runs.run import Run
from priorscope.fits.variables.placement import PriorFactor
from priorscope.notes import Note
from priorscope.numerics.arrays import Array
from priorscope.numerics.draws import limits
from priorscope.numerics.kernel import POSITIVE, REAL, UNIT, Interval

_MOST_ELEMENTS = 200
_SCALE_NAME = re.compile(
    r"(?:^|_)(?:sigma|sd|sds|tau|scale|shape|nu|phi|var|variance)\d*(?:$|_|\[)", re.I
)


def hard_edges(values: Array) -> tuple[Array, Array]:
    """For each row, whether its draws stop abruptly below, and above."""
    gaps = np.diff(np.quantile(values, [0, 0.01, 0.1, 0.9, 0.99, 1], axis=1), axis=0)
    shortest = limits.SHORTEST_FREE_TAIL
    return gaps[0] < shortest * gaps[1], gaps[4] < shortest * gaps[3]


def _suggested_bounds(values: Array, name: str) -> Interval:
    """0 or 1 as a bound on all rows, if the draws crowd against it or the name is a scale's."""
    if not values.min() >= 0:
        return REAL
    mean, near = values.mean(axis=1), limits.NEAR_A_BOUND * values.std(axis=1)
    if values.max() <= 1 and (1 - mean < near).any():
        return UNIT
    return POSITIVE if (mean < near).any() or _SCALE_NAME.search(name) else REAL


def likely_limits(run: Run, old: PriorFactor) -> Interval:
    """The stated bounds, narrowed by any that the draws suggest and the prior reaches past."""
    part = old.selection[:: 1 + old.selection.size // _MOST_ELEMENTS]
    if (
        not old.prior.known
        or old.prior.surface
        or (run.draws.log_prior and run.attachment)
        or any(np.isin(part, bounded).any() for bounded, _ in run.bounds)
    ):
        return old.limits
    low, high = _suggested_bounds(run.quantities.values(part), run.quantities.describe(part[:1]))
    own_low, own_high = old.support(run.quantities)
    return (
        low if np.min(own_low) < low else old.limits[0],
        high if np.max(own_high) > high else old.limits[1],
    )


def unstated_bound(run: Run, old: PriorFactor) -> Note | None:
    """A question for the user, if the draws suggest a bound that this prior reaches past."""
    low, high = likely_limits(run, old)
    if (low, high) == old.limits:
        return None
    return Note("unstated_bound", name=run.quantities.describe(old.selection), low=low, high=high)


def widened(run: Run, swaps: Mapping[PriorFactor, Sequence[PriorFactor]]) -> list[PriorFactor]:
    """The replaced priors whose supports the new ones pass."""
    pairs = ((old, new) for new, olds in swaps.items() for old in olds)
    return [old for old, new in pairs if widens(run, old, new.on(old.selection))]


def widens(run: Run, old: PriorFactor, new: PriorFactor) -> bool:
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
