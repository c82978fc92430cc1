"""A decision's probabilities and means from weighted draws, with errors that can be relied on."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from priorscope.fits.routes.change import Change
from priorscope.language.arithmetic import evaluate, names_in
from priorscope.language.decisions import Condition, Event
from priorscope.language.syntax import Node
from priorscope.models.base import Measured
from priorscope.models.means import undefined
from priorscope.notes import Note
from priorscope.numerics.arrays import Array
from priorscope.numerics.draws import limits
from priorscope.numerics.draws.ordered import is_sound
from priorscope.numerics.draws.weights import Weights

_WITHHELD = Measured(np.nan, np.nan)


class _Weighted(NamedTuple):
    values: Array
    weights: Weights


def probability(change: Change, event: Event) -> Measured:
    if not isinstance(found := _indicator(change, event), _Weighted):
        return _WITHHELD
    value, error = found.weights.expect(found.values)
    value, weights = min(value, 1.0), found.weights.values
    # What one independent draw on the rarer side weighs. Until some are seen, it is a typical one.
    typical = weights @ weights / weights.size**2 / change.run.effective_share(event.names)
    one_draw = min((error**2 + typical**2) / (min(value, 1 - value) + typical), max(typical, error))
    # The usual error is 0 if no draw falls on that side, and too small if few do. With two draws'
    # worth added, two errors reach about as far as the exact binomial interval.
    return Measured(value, float(np.hypot(error, 2 * one_draw)))


def mean(change: Change, formula: Node) -> Measured:
    found = _formula(change, formula)
    if not isinstance(found, _Weighted) or _is_heavy_tailed(found.values, found.weights.values):
        return _WITHHELD
    return Measured(*found.weights.expect(found.values))


def why_withheld(change: Change, condition: Condition) -> Note | None:
    """For a probability or a mean that is; None if the whole posterior is."""
    if condition.event:
        found = _indicator(change, condition.event, condition.subject)
    else:
        assert condition.formula
        found = _formula(change, condition.formula, condition.subject)
    if isinstance(found, _Weighted):
        return Note("no_mean_from_draws", subject=condition.subject)
    return found


def _indicator(change: Change, event: Event, subject: str = "") -> _Weighted | Note | None:
    return _at_points(change, event.names, change.run.holds(event), event.holds, subject)


def _formula(change: Change, formula: Node, subject: str = "") -> _Weighted | Note | None:
    own = change.run.formula(formula)
    found = _at_points(change, names_in(formula), own, partial(evaluate, formula), subject)
    if isinstance(found, _Weighted) and not np.isfinite(found.values).all():
        raise undefined(formula)
    return found


def _at_points(
    change: Change,
    names: Iterable[str],
    own: Array,
    function: Callable[[Mapping[str, Array]], Array],
    subject: str,
) -> _Weighted | Note | None:
    """A function of these quantities at the posterior's points, or why `subject` is withheld.

    `own` holds its values at the fit's draws, which are NaN if those are unusable.
    """
    if not (sample := change.outcome):
        return None
    if np.isnan(own).any():
        return Note("decision_on_unsound_draws", subject=subject)
    if not sample.moved:
        return _Weighted(own, sample.weights)
    # Each run is judged by itself, since runs under different priors ought to differ.
    selection = np.unique([change.run.quantities.select(name) for name in names])
    if not is_sound(sample.with_health(change.run.health(selection), selection)).all():
        return Note("decision_on_unsound_draws", subject=subject)
    values = {name: sample.quantities.shaped(name) for name in names}
    if not np.isfinite([*values.values()]).all():
        # Weights alone may answer for what the model can't recompute.
        alone = change.alone
        return (
            _Weighted(own, alone.weights)
            if alone
            else Note("decision_not_recomputed", subject=subject)
        )
    # A run under a wider prior has points that this posterior rules out.
    return _Weighted(np.where(sample.weights.values > 0, function(values), 0.0), sample.weights)


def _is_heavy_tailed(values: Array, weights: Array) -> bool:
    """Whether a few draws carry the mean, in a tail without the variance that an error needs."""
    sizes = np.abs(values - np.median(values))
    terms = sizes * weights
    if np.partition(terms, -10)[-10:].sum() <= limits.MOST_OUTERMOST_SHARE * terms.sum():
        return False
    # The weights' own tail is judged elsewhere, and a narrower prior may tame the quantity's.
    shapes = (Weights(np.log(each), 1, 1.0).pareto_k for each in (sizes, terms))
    return min(shapes) > limits.FINITE_VARIANCE_K
