"""`washout_size`: how much data it takes for two priors to agree."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from priorscope.analyses.compare.of_model import Comparison, compare_scalar
from priorscope.analyses.result import Result, ratio_context, single_model
from priorscope.analyses.shared.verdict import THRESHOLDS
from priorscope.errors import InputError
from priorscope.models.scalar import ScalarModel
from priorscope.numerics.arrays import Array, quiet
from priorscope.numerics.roots import local_maximum
from priorscope.priors.build import PriorLike
from priorscope.priors.scalar import ScalarPrior
from priorscope.tables.frames import as_numbers

MOST = 10**12


@dataclass(frozen=True, repr=False, eq=False)
class Washout(Result):
    """`n` is the least sample size from which the priors stay within `limit`; infinite if none is."""

    model: ScalarModel
    priors: tuple[ScalarPrior, ScalarPrior]
    measure: str  # "distance" or "relative"
    limit: float
    n: float
    _notes: tuple[Any, ...]

    verb = "washout_size"

    @cached_property
    def curve(self) -> Mapping[str, Array]:
        """The measure and Stein's bounds on it, against the sample size."""
        top = 30 * max(self.model.size, self.n if self.n < np.inf else 1e4)
        found = {
            n: _at(self.model, self.priors, n)
            for n in np.unique(np.round(np.geomspace(1, top, 30)))
        }
        rows = [
            (
                n,
                *np.divide(
                    [c.distance, c.lower_bound, c.upper_bounds["stein"]],
                    c.width if self.measure == "relative" else 1,
                ),
            )
            for n, c in found.items()
            if c
        ]
        return dict(
            zip(("n", self.measure, "lower_bound", "upper_bound"), np.transpose(rows), strict=True)
        )

    def _columns(self) -> Mapping[str, Any]:
        return {
            "n": self.n,
            "washes_out": self.n < np.inf,
            "measure": self.measure,
            "limit": self.limit,
        }

    def _context(self) -> Mapping[str, Any]:
        return {"model": repr(self.model), "priors": self.priors} | ratio_context(
            self.model, *self.priors
        )


@quiet
def washout_size(
    model: ScalarModel,
    prior: PriorLike,
    alternative: PriorLike,
    tolerance: float | None = None,
    relative: float | None = None,
) -> Washout:
    """The least n from which the distance stays below a limit, for data like those seen.

    Args:
        tolerance: The limit in the parameter's units.
        relative: In its place, the limit on `compare`'s relative distance.
    """
    model = single_model("washout_size", model)
    limit = relative if tolerance is None else tolerance
    if (
        (tolerance is None) == (relative is None)
        or limit is None
        or not 0 < as_numbers(limit, "The limit") < np.inf
    ):
        raise InputError("Give either tolerance or relative, as a positive number.")
    priors = (model.resolve(prior), model.resolve(alternative))
    measure = "relative" if tolerance is None else "distance"
    model.scaled(1).pair(*priors)  # bad input is an error at the observed size

    def value(n: float) -> float:
        found = _at(model, priors, n)
        return getattr(found, measure) if found else np.inf

    # The distance can rise before it falls, so look at every size and take the last excess.
    sizes = np.unique(np.round(np.geomspace(1, MOST, 100)))
    values = np.array([value(n) for n in sizes])
    known = dict(zip(sizes, values, strict=True))
    for i in (
        np.flatnonzero(
            (values[1:-1] > values[:-2]) & (values[1:-1] > values[2:]) & (values[1:-1] > limit / 2)
        )
        + 1
    ):
        peak = local_maximum(value, sizes, int(i))[0]
        known |= {n: value(n) for n in (np.floor(peak), np.ceil(peak))}
    low = max((n for n, found in known.items() if found >= limit), default=0)
    high = min((n for n, found in known.items() if n > low and found < limit), default=np.inf)
    notes = list(model.notes)
    while high - low > 1 and high < np.inf:
        middle = (low + high) // 2
        low, high = (low, middle) if value(middle) < limit else (middle, high)
    if low < MOST and (high == np.inf or np.isnan(value(max(low, 1)))):
        high = np.nan
        notes.append(
            "The size is withheld: the distances near it are too noisy. Use a larger limit."
        )
    if not model.has_size:
        notes.append("n counts multiples of the whole study.")
    return Washout(
        model, priors, measure, limit, int(high) if high < np.inf else high, tuple(notes)
    )


def _at(model: ScalarModel, priors: tuple[ScalarPrior, ScalarPrior], n: float) -> Comparison | None:
    """None if there is no distance at that size, as when a posterior is improper."""
    try:
        return compare_scalar(model.scaled(n / model.size), *priors, None, None, THRESHOLDS)
    except InputError:
        return None
