"""Dropping the draws at the start of each chain."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from priorscope.errors import InputError
from priorscope.fits.files.draws import LEAST_DRAWS, Draws, Variable, first_columns, flagged
from priorscope.fits.files.trees import PREDICTIVE
from priorscope.notes import Note
from priorscope.numerics.arrays import Array, quiet
from priorscope.numerics.draws import limits


def burnt(draws: Draws, burn: Any) -> Draws:
    """`burn` is a number of draws, a share of each chain, or None."""
    if not draws.customary_burn:
        return _after(draws, 0 if burn is None else _count(draws, burn))
    if burn is not None:
        count = _count(draws, burn)
    else:
        count = round(draws.customary_burn * draws.length) if _has_burn_in(draws) else 0
    kept = _after(draws, _count(draws, count))
    # R-hat goes by ranks, so it passes a few wild draws, which would rule a mean or a distance.
    left = max((_unsettled(v.total(), kept) for v in kept.log_likelihood.values()), default=0)
    if left and burn is None:
        raise InputError(
            f"The log likelihood takes about {count + left:,} of {draws.length:,} draws to settle, "
            f"more than the customary burn-in of {draws.customary_burn:.0%}. Look at its trace, and "
            "say how many draws to drop with burn= (--burn)."
        )
    notes = [Note("burn_in_left", count=left)] if left else []
    if count and burn is None:
        notes.append(Note("burn_in_dropped", count=count, length=draws.length))
    return replace(kept, customary_burn=0, notes=(*kept.notes, *notes))


def _has_burn_in(draws: Draws) -> bool:
    traces = [v.total() for v in draws.log_likelihood.values()]
    return any(_unsettled(trace, draws) for trace in [*traces, *first_columns(draws.posterior, ())])


@quiet
def _unsettled(trace: Array, draws: Draws) -> int:
    """If a chain starts far from its later half, how many draws it takes to reach their median."""
    chains = trace.reshape(draws.chains, -1)
    later = chains[:, draws.length // 2 :]
    gaps = chains - np.median(later, axis=1, keepdims=True)
    is_far = np.abs(gaps[:, 0]) > limits.FARTHEST_START * np.ptp(later, axis=1)
    arrivals = (np.sign(gaps) != np.sign(gaps[:, :1])).argmax(axis=1)
    return int(arrivals[is_far].max(initial=0))


def _count(draws: Draws, burn: Any) -> int:
    is_number = isinstance(burn, Real) and not isinstance(burn, bool)
    if not (is_number and burn >= 0 and (burn < 1 or float(burn).is_integer())):
        raise InputError(
            f"burn must be a whole number of draws, or a share of each chain below 1; got {burn!r}."
        )
    count = round(burn * draws.length) if burn < 1 else int(burn)
    if draws.length - count < LEAST_DRAWS:
        raise InputError(
            f"burn drops {count:,} of each chain's {draws.length:,} draws, and at least "
            f"{LEAST_DRAWS} must remain. It counts saved draws, not iterations."
        )
    return count


def _after(draws: Draws, count: int) -> Draws:
    """What is still in a file stays there."""
    if not count:
        return draws

    def later(variables: Mapping[str, Variable]) -> dict[str, Variable]:
        return {name: replace(v, values=v.values[:, count:]) for name, v in variables.items()}

    return replace(
        draws.with_each_group(later),
        length=draws.length - count,
        divergences=flagged(later(draws.diverging)) if draws.diverging else draws.divergences,
        other_groups=partial(_later_groups, draws.other_groups, count),
    )


def _later_groups(groups: Any, count: int) -> dict[str, Any]:
    return {
        name: group.isel(draw=slice(count, None)) if name == PREDICTIVE else group
        for name, group in groups().items()
    }
