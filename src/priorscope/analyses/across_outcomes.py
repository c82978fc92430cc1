"""`across_outcomes`: before a study, how much the prior could matter whatever it finds."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from priorscope.analyses.compare import compare
from priorscope.analyses.result import Result
from priorscope.errors import InputError, wrong_model
from priorscope.models.planning.predictive import MOST_OUTCOMES, Predictive
from priorscope.models.scalar import ScalarModel
from priorscope.notes import Note
from priorscope.numerics.arrays import Array, quiet
from priorscope.priors.build import PriorLike
from priorscope.priors.scalar import ScalarPrior

if TYPE_CHECKING:
    import pandas as pd

_MOST_LISTED_COUNTS = 20_000
_TAIL = 1e-7


@dataclass(frozen=True, repr=False, eq=False)
class AcrossOutcomes(Result):
    """What `across_outcomes` returns.

    Attributes
    ----------
    maximum : float
        The largest distance between the two posteriors.
    worst_outcome : float
        The outcome at which it arises.
    mean : float
        The mean distance over the outcomes that the first prior predicts; NaN if it is improper.
    distance : pandas.Series
        The distance at each outcome.
    statistic : str
        The name of the outcome, such as "successes".
    priors
        The two priors, as the model understood them.

    Examples
    --------
    >>> import priorscope as ps
    >>> planned = ps.across_outcomes(ps.Binomial, "flat", "beta(11, 32)", n=20)
    >>> planned.statistic, len(planned.to_frame())
    ('successes', 21)
    """

    statistic: str
    priors: tuple[ScalarPrior, ScalarPrior]
    maximum: float
    worst_outcome: float
    mean: float
    _notes: tuple[Note, ...]
    _table: Mapping[str, Array]

    verb = "across_outcomes"
    label_column = "outcome"

    @property
    def distance(self) -> "pd.Series":
        return self.to_frame()["distance"].copy()

    def _columns(self) -> Mapping[str, Any]:
        return self._table

    def _context(self) -> Mapping[str, Any]:
        return self._fields("statistic", "priors", "maximum", "worst_outcome", "mean")


@quiet
def across_outcomes(
    model: type[ScalarModel], prior: PriorLike, alternative: PriorLike, **design: float
) -> AcrossOutcomes:
    """Before a study, compare two priors at every plausible outcome.

    Parameters
    ----------
    model : type
        A one-parameter model's class, such as `Binomial`.
    prior, alternative : str, Prior or distribution
        The two priors. The first that is proper says which outcomes are plausible.
    **design : float
        The model's arguments other than the outcome, such as ``n=20``.

    Returns
    -------
    AcrossOutcomes
        The distance between the posteriors at each outcome, its maximum and its mean.

    Examples
    --------
    >>> import priorscope as ps
    >>> planned = ps.across_outcomes(ps.Binomial, "flat", "beta(11, 32)", n=20)
    >>> planned.worst_outcome, round(planned.maximum, 3)
    (20.0, 0.462)
    """
    if not (isinstance(model, type) and issubclass(model, ScalarModel)):
        raise wrong_model(
            "across_outcomes", model, "a model's class with no data, as in ps.Binomial"
        )
    statistic, names = model.statistic(), model.design_names()
    if set(design) != set(names) or any(map(np.ndim, design.values())):
        raise InputError(f"across_outcomes needs a number for {' and '.join(names)}, and no more.")

    def study(outcomes: Any) -> ScalarModel:
        make: Any = model
        return make(**{statistic: outcomes}, **design)

    example = study(1)
    priors = (example.resolve(prior), example.resolve(alternative))
    sampling = example.sampling()
    predictive = next((Predictive(sampling, p) for p in priors if p.proper), None)
    outcomes, probability = _outcomes(predictive, sampling.range[1])
    result, refused = _compare_at(outcomes, study, priors)

    distance, relative = np.full((2, outcomes.size), np.nan)
    usable = np.delete(np.arange(outcomes.size), list(refused))
    distance[usable], relative[usable] = result.distance, result.relative
    notes = []
    if not priors[0].proper:
        probability = np.nan * probability
        notes.append(Note("no_predictive_mean"))
    for row, cause in refused.items():
        notes.append(
            Note(
                "outcome_without_distance", statistic=statistic, outcome=outcomes[row], cause=cause
            )
        )
    if sampling.range[1] == np.inf:
        notes.append(Note("rare_outcomes_left_out", chance=_TAIL))
    worst = int(np.nanargmax(distance))
    return AcrossOutcomes(
        statistic,
        priors,
        float(distance[worst]),
        float(outcomes[worst]),
        float(probability @ distance),
        (*notes, *result._notes),
        {
            "outcome": outcomes,
            "distance": distance,
            "relative": relative,
            "probability": probability,
        },
    )


def _compare_at(
    outcomes: Array, study: Callable[[Array], ScalarModel], priors: tuple[ScalarPrior, ScalarPrior]
) -> tuple[Any, dict[int, str]]:
    """The comparison, without the outcome at either end that may have no posterior, and why not."""
    refused: dict[int, str] = {}
    while True:
        rows = np.delete(np.arange(outcomes.size), list(refused))
        try:
            return compare(study(outcomes[rows]), *priors), refused
        except InputError as error:
            if error.row is None or len(refused) == 2:
                raise
            refused[int(rows[error.row])] = error.cause


def _outcomes(predictive: Predictive | None, most: float) -> tuple[Array, Array]:
    """Outcomes and their probabilities. A continuous statistic gets a fine grid."""
    if most < np.inf:
        if most > MOST_OUTCOMES:
            raise InputError(f"n is limited to {MOST_OUTCOMES:,} here.")
        return _every_count(predictive, 0, most)
    if predictive is None:
        raise InputError("One of the priors must be proper, to say which outcomes are plausible.")
    grid, discrete = _plausible_grid(predictive), predictive.sampling.discrete
    if discrete and grid[-1] - grid[0] <= _MOST_LISTED_COUNTS:
        return _every_count(predictive, grid[0], grid[-1])
    outcomes = np.interp(np.linspace(0, grid.size - 1, 1001), np.arange(grid.size), grid)
    if discrete:
        outcomes = np.unique(np.round(outcomes))
    middles = (outcomes[1:] + outcomes[:-1]) / 2
    return outcomes, np.diff([0, *predictive.cdf(np.floor(middles) if discrete else middles), 1])


def _every_count(predictive: Predictive | None, least: float, most: float) -> tuple[Array, Array]:
    counts = np.arange(int(least), int(most) + 1)
    if predictive is None:
        return counts, np.nan * counts
    return counts, special.softmax(predictive.log_density(counts.astype(float)))


def _plausible_grid(predictive: Predictive) -> Array:
    """The predictive law's grid, with one point kept in each far tail."""
    grid = predictive.grid()
    levels = predictive.cdf(grid)
    median, high, extreme = (grid[np.argmax(levels > level)] for level in (0.5, 0.8, 1 - _TAIL))
    if not levels[-1] > 1 - _TAIL or extreme > 1e9 * (abs(median) + abs(high)):
        raise InputError(
            "The prior is too vague to say which outcomes are plausible. Put the informative one first."
        )
    bulk = np.flatnonzero((levels > _TAIL) & (levels < 1 - _TAIL))
    return grid[max(bulk[0] - 1, 0) : bulk[-1] + 2] if bulk.size else grid[:2]
