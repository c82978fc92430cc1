"""`across_outcomes`: before a study, how much the prior could matter whatever it finds."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from priorscope.analyses.compare.verb import compare
from priorscope.analyses.result import Result
from priorscope.errors import InputError, wrong_model
from priorscope.models.planning.predictive import MOST_OUTCOMES, Predictive
from priorscope.models.scalar import ScalarModel
from priorscope.numerics.arrays import Array, quiet
from priorscope.priors.build import PriorLike
from priorscope.priors.scalar import ScalarPrior

if TYPE_CHECKING:
    import pandas as pd

_STATISTICS = ("successes", "total", "mean", "sum_sq", "value")
_MOST_LISTED_COUNTS = 20_000
_TAIL = 1e-7


@dataclass(frozen=True, repr=False, eq=False)
class AcrossOutcomes(Result):
    """`maximum` is the largest distance, at `worst_outcome`; `mean` is the prior-predictive one."""

    statistic: str
    priors: tuple[ScalarPrior, ScalarPrior]
    maximum: float
    worst_outcome: float
    mean: float
    _notes: tuple[Any, ...]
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
    """The distance between two priors' posteriors at every plausible outcome of a planned study.

    Args:
        model: A model's class, such as `Binomial`.
        design: Its arguments other than the outcome, such as `n=20`.
    """
    if not (isinstance(model, type) and issubclass(model, ScalarModel)):
        raise wrong_model(
            "across_outcomes", model, "a model's class with no data, as in ps.Binomial"
        )
    arguments = [name for name in inspect.signature(model).parameters if name != "labels"]
    if (
        arguments[0] not in _STATISTICS
        or set(design) != set(arguments[1:])
        or any(map(np.ndim, design.values()))
    ):
        raise InputError(
            f"across_outcomes needs a model with a sampling law, and a number for {' and '.join(arguments[1:])}."
        )
    build: Any = model
    example = build(1, **design)
    priors = (example.resolve(prior), example.resolve(alternative))
    sampling = example.sampling()
    predictor = next((p for p in priors if p.proper), None)
    notes = (
        []
        if predictor is priors[0]
        else ["The first prior is improper, so it gives no prior-predictive mean."]
    )
    outcomes, probability = _outcomes(
        Predictive(sampling, predictor) if predictor else None, sampling.range[1]
    )
    usable = np.ones(outcomes.size, dtype=bool)
    while True:
        try:
            result = compare(build(outcomes[usable], **design), *priors)
            break
        except InputError as error:
            if error.row is None or usable.sum() <= outcomes.size - 2:
                raise
            row = np.flatnonzero(usable)[error.row]
            usable[row] = False
            notes.append(
                f"At {model.statistic()} = {outcomes[row]:g} there is no distance. {str(error).partition(': ')[2]}"
            )
    distance, relative = np.full((2, outcomes.size), np.nan)
    distance[usable], relative[usable] = result.distance, result.relative
    probability = probability if predictor is priors[0] else np.nan * probability
    table = {
        "outcome": outcomes,
        "distance": distance,
        "relative": relative,
        "probability": probability,
    }
    worst = int(np.nanargmax(distance))
    if sampling.range[1] == np.inf:
        notes.append(
            f"Outcomes less likely than {_TAIL:g} are left out, and the distance may be larger there."
        )
    return AcrossOutcomes(
        model.statistic(),
        priors,
        float(distance[worst]),
        float(outcomes[worst]),
        float(probability @ distance),
        (*notes, *result.notes),
        table,
    )


def _outcomes(predictive: Predictive | None, most: float) -> tuple[Array, Array]:
    """Outcomes and their probabilities. A continuous statistic gets a fine grid."""
    if most < np.inf:
        if most > MOST_OUTCOMES:
            raise InputError(f"n is limited to {MOST_OUTCOMES:,} here.")
        outcomes: Array = np.arange(int(most) + 1)
        if predictive is None:
            return outcomes, np.nan * outcomes
        return outcomes, special.softmax(predictive.log_density(outcomes.astype(float)))
    if predictive is None:
        raise InputError("One of the priors must be proper, to say which outcomes are plausible.")
    grid = predictive.grid()
    levels = predictive.cdf(grid)
    if not levels[-1] > 1 - _TAIL or grid[np.argmax(levels > 1 - _TAIL)] > 1e9 * (
        abs(grid[np.argmax(levels > 0.5)]) + abs(grid[np.argmax(levels > 0.8)])
    ):
        raise InputError(
            "The prior is too vague to say which outcomes are plausible. Put the informative one first."
        )
    bulk = np.flatnonzero((levels > _TAIL) & (levels < 1 - _TAIL))
    grid = grid[max(bulk.min(initial=grid.size) - 1, 0) * bool(bulk.size) : bulk.max(initial=0) + 2]
    if predictive.sampling.discrete and grid[-1] - grid[0] <= _MOST_LISTED_COUNTS:
        outcomes = np.arange(int(grid[0]), int(grid[-1]) + 1)
        return outcomes, special.softmax(predictive.log_density(outcomes.astype(float)))
    outcomes = np.interp(np.linspace(0, grid.size - 1, 1001), np.arange(grid.size), grid)
    outcomes = np.unique(np.round(outcomes)) if predictive.sampling.discrete else outcomes
    middles = (outcomes[1:] + outcomes[:-1]) / 2
    return outcomes, np.diff(
        [0, *predictive.cdf(np.floor(middles) if predictive.sampling.discrete else middles), 1]
    )
