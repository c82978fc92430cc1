"""Gauges: numbers that keep moving where a decision's own value has levelled off.

A probability is 0 on both sides of a narrow window, and a mixture's Bayes factor is level until
one part meets the data. Distances in widths don't level off, so they show what a grid stepped
over. Each gauge is scaled so that little can happen while it changes by less than 1.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from math import asinh, hypot, isfinite, log

import numpy as np

from priorscope.analyses.sweep.template import Setting, Template
from priorscope.errors import InputError
from priorscope.fits.fit import Fit
from priorscope.numerics.kernel import Landmark
from priorscope.priors.mixture import Component
from priorscope.priors.scalar import ScalarPrior

Readings = dict[Hashable, float]
Gauges = Callable[[Setting], Readings]

_MOST_ELEMENTS = 5
# In standard deviations, how far a fit's draws reach and the finest detail that they show.
_REACH, _GRAIN = 4.0, 0.05


def compressed(widths: float) -> float:
    """Steps of one width nearby, and of a constant factor far off. It ends where a width is 0."""
    return asinh(min(max(widths, -1e9), 1e9))


def against_data(prior: ScalarPrior, peaks: Sequence[Landmark]) -> Readings:
    """Where each of the prior's parts and ends lies from the likelihood, and how wide it is."""
    found: Readings = {}
    for i, component in enumerate(prior.components):
        for j, (peak, spread) in enumerate(peaks):
            key = len(prior.components), i, j
            for side, end in enumerate(component.support):
                if isfinite(end):
                    found[*key, side] = compressed((end - peak) / spread)
            if bulk := _bulk(component):
                found[*key, "place"] = compressed(
                    (bulk.position - peak) / hypot(bulk.scale, spread)
                )
                found[*key, "width"] = compressed(max(log(bulk.scale) - log(spread), -20))
    return found


def _bulk(component: Component) -> Landmark | None:
    family = component.family
    if not family.landmarks or not family.landmarks[0].scale > 0:
        return None
    # A skewed family's landmark jumps to the end of its support, and a gauge must not jump.
    position, scale = family.landmarks[0]
    return Landmark(getattr(family, "centre", max(position, family.support[0] + scale)), scale)


def fit_gauges(fit: Fit, template: Template) -> Gauges:
    """The draws stand in for the likelihood."""

    @cache
    def peaks(key: str) -> list[Landmark]:
        with suppress(InputError):  # the sweep itself says what is wrong with a key
            chosen = fit.quantities.select(key)
            draws = fit.quantities.values(chosen[:: -(-chosen.size // _MOST_ELEMENTS)])
            return [Landmark(row.mean(), sd) for row in draws if 0 < (sd := row.std()) < np.inf]
        return []

    def read(setting: Setting) -> Readings:
        priors = template.at(setting)
        return {
            (key, name): value
            for key, prior in (priors.items() if isinstance(priors, Mapping) else ())
            if isinstance(prior, ScalarPrior)
            for name, value in (
                against_data(prior, peaks(key)) | _among_draws(prior, peaks(key))
            ).items()
        }

    return read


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
