"""`washout_size`: how much data it takes for two priors to agree."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from priorscope.analyses.compare import Comparison, compare
from priorscope.analyses.result import Result, ratio_context, single_model
from priorscope.errors import InputError
from priorscope.models.scalar import ScalarModel
from priorscope.notes import Note
from priorscope.numerics.arrays import Array, quiet
from priorscope.numerics.roots import local_maximum
from priorscope.priors.build import PriorLike
from priorscope.priors.scalar import ScalarPrior
from priorscope.tables.frames import as_numbers

MOST = 10**12


@dataclass(frozen=True, repr=False, eq=False)
class Washout(Result):
    """What `washout_size` returns.

    Attributes
    ----------
    n : int or float
        The least sample size from which the priors stay within `limit`. It is infinite if there is
        none, and NaN if it is withheld.
    measure : {"distance", "relative"}
        What `limit` applies to.
    limit : float
        The tolerance that was asked for.
    model, priors
        What was analysed, with the priors as the model understood them.

    Examples
    --------
    >>> import priorscope as ps
    >>> found = ps.washout_size(ps.Estimate(0, se=1), "flat", "normal(1, 1)", tolerance=0.03)
    >>> found.limit, found.n
    (0.03, 33)
    """

    model: ScalarModel
    priors: tuple[ScalarPrior, ScalarPrior]
    measure: str
    limit: float
    n: float
    _notes: tuple[Note, ...]

    verb = "washout_size"

    @cached_property
    def curve(self) -> Mapping[str, Array]:
        """The measure and Stein's bounds on it, against the sample size."""
        top = 30 * max(self.model.size, self.n if self.n < np.inf else 1e4)
        rows = []
        for n in _whole_sizes(top, 30):
            if found := _at(self.model, self.priors, n):
                unit = found.width if self.measure == "relative" else 1
                values = [found.distance, found.lower_bound, found.upper_bounds["stein"]]
                rows.append((n, *np.divide(values, unit)))
        names = ("n", self.measure, "lower_bound", "upper_bound")
        return dict(zip(names, np.transpose(rows), strict=True))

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
    """Find the sample size from which two priors agree, for data like those seen.

    Parameters
    ----------
    model : Binomial, Poisson, Estimate or another one-parameter model
        The data seen. A model with no sample size counts multiples of the whole study.
    prior, alternative : str, Prior or distribution
        The two priors.
    tolerance : float, optional
        The distance between the posteriors to stay below, in the parameter's units.
    relative : float, optional
        In its place, the limit on `compare`'s relative distance.

    Returns
    -------
    Washout
        Its `n` is the least size from which the distance stays below the limit.

    Examples
    --------
    >>> import priorscope as ps
    >>> ps.washout_size(ps.Estimate(0, se=1), "flat", "normal(1, 1)", tolerance=0.03).n
    33
    """
    model = single_model("washout_size", model)
    limits = [limit for limit in (tolerance, relative) if limit is not None]
    if len(limits) != 1 or not 0 < as_numbers(limits[0], "The limit") < np.inf:
        raise InputError("Give either tolerance or relative, as a positive number.")
    priors = (model.resolve(prior), model.resolve(alternative))
    measure = "relative" if tolerance is None else "distance"
    model.scaled(1).pair(*priors)  # bad input is an error at the observed size

    def value(n: float) -> float:
        found = _at(model, priors, n)
        return getattr(found, measure) if found else np.inf

    n = _least_size(value, limits[0])
    notes = list(model.notes)
    if np.isnan(n):
        notes.append(Note("washout_too_noisy"))
    if not model.has_size:
        notes.append(Note("washout_in_studies"))
    return Washout(model, priors, measure, limits[0], n, tuple(notes))


def _least_size(value: Callable[[float], float], limit: float) -> float:
    """The size after the last at which the value reaches the limit; NaN if that can't be told."""
    known = _scan(value, limit)
    low = max((n for n, found in known.items() if found >= limit), default=0)
    high = min((n for n, found in known.items() if n > low and found < limit), default=np.inf)
    while high - low > 1 and high < np.inf:
        middle = (low + high) // 2
        low, high = (low, middle) if value(middle) < limit else (middle, high)
    if low < MOST and (high == np.inf or np.isnan(value(max(low, 1)))):
        return np.nan
    return int(high) if high < np.inf else high


def _scan(value: Callable[[float], float], limit: float) -> dict[float, float]:
    """The value at sizes of every order. It can rise before it falls, so its peaks are found too."""
    sizes = _whole_sizes(MOST, 100)
    values = np.array([value(n) for n in sizes])
    known = dict(zip(sizes, values, strict=True))
    inner = values[1:-1]
    peaks = (inner > values[:-2]) & (inner > values[2:]) & (inner > limit / 2)
    for place in np.flatnonzero(peaks) + 1:
        peak = local_maximum(value, sizes, int(place))[0]
        known |= {n: value(n) for n in (np.floor(peak), np.ceil(peak))}
    return known


def _whole_sizes(most: float, count: int) -> Array:
    return np.unique(np.round(np.geomspace(1, most, count)))


def _at(model: ScalarModel, priors: tuple[ScalarPrior, ScalarPrior], n: float) -> Comparison | None:
    """None if there is no distance at that size, as when a posterior is improper."""
    try:
        return compare(model.scaled(n / model.size), *priors)
    except InputError:
        return None
