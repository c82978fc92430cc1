"""A decision's event as intervals of one parameter, or as boundaries between two arms'."""

from collections.abc import Callable, Hashable, Mapping
from functools import lru_cache, partial
from itertools import combinations

import numpy as np

from priorscope.errors import InputError
from priorscope.language.decisions import Event, require_names
from priorscope.numerics.arrays import Array, Numbers, quiet
from priorscope.numerics.distribution import Distribution
from priorscope.numerics.kernel import Interval
from priorscope.numerics.roots import bisect
from priorscope.numerics.two_arms import Curve, Line, Region

# Each name that a decision may use, with its function of the parameter.
Names = tuple[tuple[str, Callable[[Array], Array]], ...]
_OFFSETS = 10.0 ** np.concatenate([np.arange(-300, 300, 5), np.arange(-12, 12, 0.02)])


@lru_cache(maxsize=64)
@quiet
def intervals(event: Event, names: Names, support: Interval) -> tuple[Interval, ...]:
    require_names(event.names, dict(names))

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


def two_arm_names(first: Numbers, second: Numbers, of_ratios: bool) -> dict[str, Numbers]:
    if of_ratios:  # a bare name would not say whether it is on the log scale
        return {"ratio": np.exp(first - second), "log_ratio": first - second}
    return {"first": first, "second": second, "theta": first - second}


@lru_cache(maxsize=64)
@quiet
def two_arm_region(
    event: Event, supports: tuple[Interval, Interval], of_ratios: bool
) -> tuple[Region, bool]:
    """The event's region, and whether it fails just where exactly one comparison does."""
    probes = [_probes(support) for support in supports]
    truths = np.array(
        np.broadcast_arrays(
            *event.each(two_arm_names(probes[0][:, None], probes[1], of_ratios)),
            probes[0][:, None] > probes[1],
        )[:-1]
    )

    def holds(comparison: Event, first: Array, second: Array) -> Array:
        return comparison.holds(two_arm_names(first, second, of_ratios))

    sides: list[tuple[Line | Curve, bool]] = []
    corners: list[float] = []
    for comparison, step in zip(event.singly, np.diff(truths.astype(int), axis=1), strict=True):
        if comparison.names == ("second",):
            spans = intervals(comparison, (("second", np.positive),), supports[1])
            corners += [end for span in spans for end in span]
            sides.append((_all_or_none(comparison), True))
        elif step.min() < 0 < step.max() or not step.any():
            raise InputError(
                "For two arms, each comparison must rise or fall steadily with first, as do theta > 0, "
                "-0.1 < theta < 0.1, and first / second < 0.8 for positive parameters."
            )
        else:
            above = bool(step.max() > 0)
            sides.append(_boundary(partial(holds, comparison), above, probes, supports))
    if event.logic.needs_all and not corners and (~truths).sum(axis=0).max() <= 1:
        return Region(sides, event.logic.of), True
    for (one, _), (other, _) in combinations(sides, 2):
        corners += _meetings(one, other, probes[1])
    return Region(sides, event.logic.of, np.unique(corners).tolist()), False


def _all_or_none(comparison: Event) -> Curve:
    """A comparison about the second arm alone holds for every value of the first, or for none."""
    return Curve(
        lambda second: np.where(comparison.holds({"second": second}), -np.inf, np.inf),
        np.zeros_like,
    )


def _meetings(one: Line | Curve, other: Line | Curve, probes: Array) -> list[float]:
    def is_higher(second: Array) -> Array:
        return one.first_at(second) > other.first_at(second)

    higher = is_higher(probes)
    if not (before := np.flatnonzero(np.diff(higher))).size:
        return []
    return bisect(
        lambda second: is_higher(second) == higher[before + 1], probes[before], probes[before + 1]
    ).tolist()


def _boundary(
    holds: Callable[[Array, Array], Array],
    above: bool,
    probes: list[Array],
    supports: tuple[Interval, Interval],
) -> tuple[Line | Curve, bool]:
    (low, high), (other_low, other_high) = np.clip(supports, -1e150, 1e150)

    def first_at(second: Array) -> Array:
        return bisect(
            lambda first: holds(first, second) == above, low + 0 * second, high + 0 * second
        )

    values = first_at(probes[1])
    inside = (values > probes[0][0]) & (values < probes[0][-1])
    rising = values[-1] >= values[0]
    if inside.sum() > 3:
        x, y = probes[1][inside], values[inside]
        slope, nearest = (y[-1] - y[0]) / (x[-1] - x[0]), np.abs(x).argmin()
        line = Line(slope, y[nearest] - slope * x[nearest])
        if slope > 0 and np.allclose(
            line.first_at(x), y, rtol=1e-10, atol=1e-12 * abs(line.intercept)
        ):
            return line, above

    def second_at(first: Array) -> Array:
        return bisect(
            lambda second: holds(first, second) == (above != rising),
            other_low + 0 * first,
            other_high + 0 * first,
        )

    return Curve(first_at, second_at), above


def _probes(support: Interval) -> Array:
    sizes = np.geomspace(1.1e-12, 1e12, 150)
    points = np.unique([*-sizes, *sizes, *(1 - sizes[sizes > 1e-6])])
    return points[(points > support[0]) & (points < support[1])]


def place_and_width(posterior: Distribution) -> tuple[Numbers, Numbers]:
    """The mean and the sd where they exist, since quantiles cost more."""
    if (sd := np.float64(posterior.std())) < np.inf:
        return posterior.mean(), sd
    low, middle, high = posterior.ppf([0.16, 0.5, 0.84])
    return middle, (high - low) / 2


def clearances(
    parts: Mapping[Hashable, Distribution], region: tuple[Interval, ...], support: Interval
) -> dict[Hashable, float]:
    """By how many of its widths each distribution is past each edge of the region."""
    edges = {edge for interval in region for edge in interval} - set(support)
    spots = {key: place_and_width(part) for key, part in parts.items()}
    return {
        (key, edge): (place - edge) / width
        for key, (place, width) in spots.items()
        for edge in edges
    }
