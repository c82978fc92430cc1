"""The log density of a prior whose parameters are arrays."""

from dataclasses import replace

import numpy as np

from priorscope.errors import InputError
from priorscope.numerics.arrays import Array, Numbers, anywhere, log_sum_exp
from priorscope.numerics.kernel import REAL, Interval, Points
from priorscope.priors.scalar import Component, ScalarPrior


def mixture_log_density(
    parts: tuple[Component, ...],
    theta: Array,
    limits: Interval = REAL,
    only: Component | None = None,
) -> Array:
    """The log density of a mixture whose parameters are arrays, cut to `limits`; or one term of it."""
    points, logs, kept = Points.at(theta), [], 0.0
    for part in parts:
        family = part.family
        low, high = part.support
        weight = part.weight / _mass(part, low, high)
        kept = kept + weight * _mass(part, np.maximum(low, limits[0]), np.minimum(high, limits[1]))
        if only is None or part is only:
            values = family.log_kernel(points) + (family.log_constant + np.log(weight))
            logs.append(np.where(points.within(low, high), values, -np.inf))
    total = log_sum_exp(np.array(np.broadcast_arrays(*logs)), axis=0) if logs[1:] else logs[0]
    return total - np.log(kept)


def _mass(part: Component, low: Numbers, high: Numbers) -> Numbers:
    """The family's probability between two ends, from the CDF of its standard form."""
    family = part.family
    if not (anywhere(low > family.support[0]) or anywhere(high < family.support[1])):
        return 1.0
    location, scale, standard = 0.0, 1.0, {}
    if family.location_name:
        location = getattr(family, family.location_name)
        standard[family.location_name] = 0.0
    if family.scale_name:
        scale, standard[family.scale_name] = getattr(family, family.scale_name), 1.0
    unit = replace(family, **standard)
    if any(np.ndim(getattr(unit, name)) for name in unit.parameters()):
        raise InputError(
            f"{family.names[0]} can't be truncated while its shape depends on other quantities. "
            "Only a location and a scale may."
        )
    whole = ScalarPrior((Component(unit),))
    low = (low - location) / scale
    high = (high - location) / scale
    mass = np.where(low > 0, whole.sf(low) - whole.sf(high), whole.cdf(high) - whole.cdf(low))
    return np.where((mass > 1e-12) | (low >= high), np.maximum(mass, 0), np.nan)
