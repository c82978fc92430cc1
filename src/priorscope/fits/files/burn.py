"""Dropping the draws at the start of each chain."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

from priorscope.errors import InputError
from priorscope.fits.files.draws import LEAST_DRAWS, Draws, Variable, flagged
from priorscope.fits.files.trees import PREDICTIVE


def burn_count(draws: Draws, burn: Any) -> int:
    """`burn` is a number of draws, a share of each chain, or None."""
    if burn is None:
        return 0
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


def after(draws: Draws, count: int) -> Draws:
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
