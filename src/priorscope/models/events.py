"""A decision's event on one parameter, as intervals."""

from collections.abc import Callable, Mapping
from functools import lru_cache, partial

import numpy as np

from priorscope.language.decisions import Event
from priorscope.numerics.arrays import Array, Numbers, quiet
from priorscope.numerics.distribution import Distribution
from priorscope.numerics.kernel import Interval
from priorscope.numerics.roots import bisect

# Each name that a decision may use, with its function of the parameter.
Names = tuple[tuple[str, Callable[[Array], Array]], ...]
_OFFSETS = 10.0 ** np.concatenate([np.arange(-300, 300, 5), np.arange(-12, 12, 0.02)])


@lru_cache(maxsize=64)
@quiet
def intervals(event: Event, names: Names, support: Interval) -> tuple[Interval, ...]:
    event.require_names_in(dict(names))

    def named(theta: Array) -> Mapping[str, Array]:
        return {name: function(theta) for name, function in names}

    def agrees(comparison: int, wanted: Array, theta: Array) -> Array:
        return event.each(named(theta))[comparison] == wanted

    origins = np.unique([0, 1, *event.numbers, *np.negative(event.numbers)])
    grid = np.unique(np.add.outer(origins[np.isfinite(origins)][:50], [0, *_OFFSETS, *-_OFFSETS]))
    grid, cuts = grid[(grid > support[0]) & (grid < support[1])], list(support)
    for i, truth in enumerate(event.each(named(grid))):
        changes = np.flatnonzero(np.diff(np.broadcast_to(truth, grid.shape)))
        if changes.size:
            cuts += [
                *bisect(partial(agrees, i, truth[changes + 1]), grid[changes], grid[changes + 1])
            ]
    # A cut at 0 is found a float or two away, which matters beside a singular density.
    edges = np.unique(np.where(np.abs(cuts) < 1e-300, 0, cuts))
    inner = np.clip(edges, -1e300, 1e300)
    inside = event.holds(named(inner[:-1] / 2 + inner[1:] / 2))
    return tuple(
        (float(a), float(b)) for a, b in zip(edges[:-1][inside], edges[1:][inside], strict=True)
    )


def probability(distribution: Distribution, region: tuple[Interval, ...]) -> Numbers:
    total = 0 * distribution.cdf(0.0) if not region else 0.0
    for low, high in region:
        total = total + (
            distribution.sf(low)
            if high >= distribution.support()[1]
            else distribution.cdf(high) - distribution.cdf(low)
        )
    return total
