"""A decision's probabilities and means from weighted draws, with errors that can be relied on."""

import numpy as np

from priorscope.fits.routes.route import Sample
from priorscope.fits.runs.run import Run
from priorscope.language.decisions import Event
from priorscope.language.syntax import Node
from priorscope.models.base import Measured
from priorscope.numerics.arrays import Array
from priorscope.numerics.draws import limits
from priorscope.numerics.draws.weights import Weights

WITHHELD = Measured(np.nan, np.nan)


def probability(run: Run, sample: Sample, event: Event) -> Measured:
    holds = run.indicator(event, sample.quantities) if sample.moved else run.holds(event)
    value, error = sample.weights.expect(holds)
    value, weights = min(value, 1.0), sample.weights.values
    # What one independent draw on the rarer side weighs. Until some are seen, it is a typical one.
    typical = weights @ weights / weights.size**2 / run.effective_share(event.names)
    one_draw = min((error**2 + typical**2) / (min(value, 1 - value) + typical), max(typical, error))
    # The usual error is 0 if no draw falls on that side, and too small if few do. With two draws'
    # worth added, two errors reach about as far as the exact binomial interval.
    return Measured(value, float(np.hypot(error, 2 * one_draw)))


def formula_values(run: Run, sample: Sample, formula: Node) -> Array:
    return run.formula(formula, sample.quantities if sample.moved else None)


def mean(run: Run, sample: Sample, formula: Node) -> Measured:
    values = formula_values(run, sample, formula)
    if np.isnan(values).any() or _is_heavy_tailed(values, sample.weights.values):
        return WITHHELD
    return Measured(*sample.weights.expect(values))


def _is_heavy_tailed(values: Array, weights: Array) -> bool:
    """Whether a few draws carry the mean, in a tail without the variance that an error needs."""
    sizes = np.abs(values - np.median(values))
    terms = sizes * weights
    if np.partition(terms, -10)[-10:].sum() <= limits.MOST_OUTERMOST_SHARE * terms.sum():
        return False
    # The weights' own tail is judged elsewhere, and a narrower prior may tame the quantity's.
    shapes = (Weights(np.log(each), 1, 1.0).pareto_k for each in (sizes, terms))
    return min(shapes) > limits.FINITE_VARIANCE_K
