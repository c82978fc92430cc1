"""One integral over the real line, of a function that may have several narrow bumps far apart."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from priorscope.numerics.arrays import Array
from priorscope.numerics.quadrature.windows import log_integrals
from priorscope.numerics.roots import bisect

# A bump whose log mass is this far below another's is lost in any tolerance.
_NEGLIGIBLE = 30.0
# On an arcsinh axis: the first grid's longest step, and how far it goes past the outer bumps.
_STEP, _MARGIN = 0.35, 5.0


class Scouts(NamedTuple):
    """Rising places where bumps of about this width may be. They may miss a top by `loss` in logs."""

    places: Array
    width: float
    loss: float


def log_integral_over_bumps(
    log_function: Callable[[Array], tuple[Array, Array]], scouts: Sequence[Scouts], tolerance: float
) -> tuple[float, float]:
    """The log integral and its error. `log_function` gives its own errors beside its values.

    The trapezoid rule runs on a sum of arcsinh axes, one about each bump, so its points are dense
    at all of them.
    """
    places, widths = _bumps(lambda x: log_function(x)[0], scouts)
    inherited = 0.0

    def axis(x: Array) -> Array:
        return np.arcsinh((x[..., None] - places) / widths).sum(axis=-1)

    def integrand(t: Array) -> Array:
        nonlocal inherited
        if places.size == 1:
            x = places + widths * np.sinh(t.clip(-300, 300))
        else:
            x = bisect(lambda x: axis(x) >= t, np.full(t.size, -1e130), np.full(t.size, 1e130))
        logs, errors = log_function(x)
        logs = logs - np.log((1 / np.hypot(x[:, None] - places, widths)).sum(axis=1))
        shares = np.nan_to_num(np.exp(logs - np.fmax.reduce(logs)))
        inherited = np.fmin(errors, 1) @ shares / shares.sum()
        return logs

    low, high = axis(places).min() - _MARGIN, axis(places).max() + _MARGIN
    points = 1 + 2 ** int(np.ceil(np.log2((high - low) / _STEP)))
    value, error = log_integrals(integrand, low, high, tolerance, points)
    return float(value), float(error + inherited)


def _bumps(log_function: Callable[[Array], Array], scouts: Sequence[Scouts]) -> tuple[Array, Array]:
    """The places and widths of those that matter."""
    scouts = sorted(scouts, key=lambda each: each.width)
    heights = [np.fmax(log_function(each.places), -np.inf) for each in scouts]
    # No bump is narrower than the first, so the integral is at least about this.
    least = max(logs.max() for logs in heights) + np.log(scouts[0].width)
    found: list[tuple[float, float]] = []
    for (places, width, loss), logs in zip(scouts, heights, strict=True):
        beside = np.pad(logs, 1, constant_values=-np.inf)
        is_top = (logs >= beside[:-2]) & (logs >= beside[2:])
        for place in places[is_top & (logs + np.log(width) + loss >= least - _NEGLIGIBLE)]:
            # The axis about a narrower bump serves a wider one beside it.
            if all(abs(place - other) > 3 * width for other, _ in found):
                found.append((place, width))
    places, widths = np.transpose(found)
    return places, widths
