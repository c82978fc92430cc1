"""Gauges: numbers that keep moving where a decision's own value has levelled off.

A probability is 0 on both sides of a narrow window, and a mixture's Bayes factor is level until
one part meets the data. Distances in widths don't level off, so they show what a grid stepped
over. Each gauge is scaled so that little can happen while it changes by less than 1.
"""

from collections.abc import Hashable, Sequence
from math import asinh, hypot, isfinite, log

from priorscope.language.decisions import Decision
from priorscope.models.base import Posterior
from priorscope.numerics.kernel import Landmark
from priorscope.priors.mixture import Component
from priorscope.priors.scalar import ScalarPrior

Readings = dict[Hashable, float]

# In standard deviations, how far a fit's draws reach and the finest detail that they show.
_REACH, _GRAIN = 4.0, 0.05


def readings(posterior: Posterior, decision: Decision | None) -> Readings:
    found: Readings = {}
    for place, (peaks, prior) in enumerate(posterior.likelihood_peaks()):
        own = _against_data(prior, peaks)
        if posterior.model.has_draws:
            own |= _among_draws(prior, peaks)
        found |= {(place, key): value for key, value in own.items()}
    if decision and decision.event:
        clearances = posterior.clearances(decision.event)
        found |= {key: _compressed(widths) for key, widths in clearances.items()}
    return found


def jumps(before: Readings, after: Readings) -> bool:
    return any(abs(after.get(key, value) - value) > 1 for key, value in before.items())


def _compressed(widths: float) -> float:
    """Steps of one width nearby, and of a constant factor far off. It ends where a width is 0.

    The factor is under √5, the least by which a grid's neighbours differ around a cone's tip.
    """
    return 1.5 * asinh(min(max(widths, -1e9), 1e9) / 1.5)


def _against_data(prior: ScalarPrior, peaks: Sequence[Landmark]) -> Readings:
    """Where each of the prior's parts and ends lies from the likelihood, and how wide it is."""
    found: Readings = {}
    for i, component in enumerate(prior.components):
        for j, (peak, spread) in enumerate(peaks):
            key = len(prior.components), i, j
            for side, end in enumerate(component.support):
                if isfinite(end):
                    found[*key, side] = _compressed((end - peak) / spread)
            if bulk := _bulk(component):
                found[*key, "place"] = _compressed(
                    (bulk.position - peak) / hypot(bulk.scale, spread)
                )
                found[*key, "width"] = _compressed(max(log(bulk.scale) - log(spread), -20))
    return found


def _bulk(component: Component) -> Landmark | None:
    family = component.family
    if not family.landmarks or not family.landmarks[0].scale > 0:
        return None
    # A skewed family's landmark jumps to the end of its support, and a gauge must not jump.
    position, scale = family.landmarks[0]
    return Landmark(getattr(family, "centre", max(position, family.support[0] + scale)), scale)


def _among_draws(prior: ScalarPrior, peaks: Sequence[Landmark]) -> Readings:
    """A posterior moves by at most its own width while a normal prior moves by one of its own."""
    return {
        (len(prior.components), i, j, "among"): min(
            max((bulk.position - peak) / spread, -_REACH), _REACH
        )
        / max(bulk.scale / spread, _GRAIN)
        for i, component in enumerate(prior.components)
        if (bulk := _bulk(component))
        for j, (peak, spread) in enumerate(peaks)
    }
