"""What the draws suggest about bounds that nobody has stated."""

import re
from typing import NamedTuple

import numpy as np

from priorscope.errors import InputError
from priorscope.fits.routes.reweighting import Reweighting
from priorscope.fits.runs.run import Run
from priorscope.fits.variables.placement import PriorFactor
from priorscope.numerics.arrays import Array
from priorscope.numerics.kernel import Interval

_MOST_ELEMENTS = 200
_SCALE_NAME = re.compile(
    r"(?:^|_)(?:sigma|sd|sds|tau|scale|shape|nu|phi|var|variance)\d*(?:$|_|\[)", re.I
)


def hard_edges(values: Array) -> tuple[Array, Array]:
    """For each row, whether its draws stop abruptly below, and above.

    The last 1% of a normal tail is 1.3 times as long as the 9% before it; at a wall, 0.11 times.
    """
    q = np.quantile(values, [0, 0.01, 0.1, 0.9, 0.99, 1], axis=1)
    return q[1] - q[0] < 0.3 * (q[2] - q[1]), q[5] - q[4] < 0.3 * (q[4] - q[3])


def _suggested_bounds(values: Array, name: str) -> Interval:
    """0 or 1 as a bound on all rows, if the draws crowd against it or the name is a scale's."""
    least, most = values.min(), values.max()
    mean, sd = values.mean(axis=1), values.std(axis=1)
    # A normal posterior this close to the bound would have put ten draws of 4,000 past it.
    low = least >= 0 and (bool((mean < 2.8 * sd).any()) or bool(_SCALE_NAME.search(name)))
    high = least >= 0 and most <= 1 and bool((1 - mean < 2.8 * sd).any())
    return 0.0 if low or high else -np.inf, 1.0 if high else np.inf


def likely_limits(fit: Run, old: PriorFactor) -> Interval:
    """The stated bounds, narrowed by any that the draws suggest and the prior reaches past."""
    part = old.selection[:: 1 + old.selection.size // _MOST_ELEMENTS]
    if (
        not old.prior.known
        or (fit.draws.log_prior and fit.attachment)
        or any(np.isin(part, bounded).any() for bounded, _ in fit.bounds)
    ):
        return old.limits
    low, high = _suggested_bounds(fit.quantities.values(part), fit.quantities.describe(part[:1]))
    own_low, own_high = old.support(fit.quantities)
    return (
        low if np.min(own_low) < low else old.limits[0],
        high if np.max(own_high) > high else old.limits[1],
    )


class Unchanged(NamedTuple):
    """What stays the same if the suggested bounds hold."""

    weights: bool
    evidence: bool


def under_suggested_bounds(change: Reweighting) -> Unchanged:
    cut = {}
    for new, olds in change.swaps.items():
        limits = [likely_limits(change.fit, old) for old in olds]
        if limits != [old.limits for old in olds]:
            common = min(low for low, _ in limits), max(high for _, high in limits)
            try:
                cut[new] = new.cut(common), [old.cut(common) for old in olds]
            except InputError:  # the new prior lies wholly beyond the suggested bound
                return Unchanged(True, False)
    if not cut or not change.usable:
        return Unchanged(True, True)
    uncut = {new: change.swaps[new] for new in cut}
    gap = change.log_ratio(dict(cut.values())) - change.log_ratio(uncut)
    gap = gap[np.isfinite(gap)]
    return Unchanged(bool(gap.size and np.ptp(gap) < 1e-6), bool(np.all(np.abs(gap) < 1e-6)))


def ask_for_bounds(change: Reweighting) -> str:
    fit = change.fit
    return bounds_question(
        fit, next(old for old, _ in change.pairs if likely_limits(fit, old) != old.limits)
    )


def bounds_question(fit: Run, old: PriorFactor) -> str:
    name, (low, high) = fit.quantities.describe(old.selection), likely_limits(fit, old)
    return (
        f"The draws of {name} suggest a bound that its prior does not state, and the answer "
        f"depends on it. Say bounds={{'{name}': ({low:g}, {high if high < np.inf else None})}}, "
        "or (None, None) if it has none."
    )
