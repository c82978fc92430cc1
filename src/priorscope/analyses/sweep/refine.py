"""Adding values to a sweep's grid until no gauge jumps between neighbours."""

from collections.abc import Callable
from itertools import pairwise
from math import copysign, sqrt
from typing import NamedTuple

import numpy as np

from priorscope.analyses.sweep.gauges import Readings
from priorscope.errors import InputError
from priorscope.numerics.arrays import Array

MOST_ADDED = 1000
# The gauges are read at about this many of a grid's values, and at others only where they jump.
_FIRST_READINGS = 20
Span = tuple[float, float]


class Refined(NamedTuple):
    grid: Array
    unresolved: list[Span]


def refine(read: Callable[[float], Readings], grid: Array) -> Refined:
    places = np.linspace(0, grid.size - 1, min(grid.size, _FIRST_READINGS)).round().astype(int)
    readings = {x: read(x) for x in grid[places].tolist()}
    added: list[float] = []
    unresolved: list[Span] = []
    fresh, depth = set(readings), 0
    while fresh:
        spans = list(pairwise(sorted(readings)))
        jumps = [
            (low in fresh or high in fresh) and _jumps(readings[low], readings[high])
            for low, high in spans
        ]
        fresh, depth = set(), depth + 1
        for i, (low, high) in enumerate(spans):
            # A gauge that turns back reads the same on both sides, so look beside a jump too.
            if not any(jumps[max(i - 1, 0) : i + 2]) or (low, high) in unresolved:
                continue
            inside = grid[grid.searchsorted(low, "right") : grid.searchsorted(high)]
            middle = float(inside[inside.size // 2]) if inside.size else _middle(low, high, depth)
            if not low < middle < high:
                continue
            if not inside.size and len(added) >= MOST_ADDED:
                unresolved += [(low, high)] * jumps[i]
                continue
            try:
                readings[middle] = read(middle)
            except InputError:  # such as a scale that touches 0 between two values
                if inside.size:
                    raise
                unresolved += [(low, high)] * jumps[i]
                continue
            fresh.add(middle)
            added += [middle] * (not inside.size)
    return Refined(np.union1d(grid, added), sorted(unresolved))


def _jumps(before: Readings, after: Readings) -> bool:
    return any(abs(after.get(key, value) - value) > 1 for key, value in before.items())


def _middle(low: float, high: float, depth: int) -> float:
    """Halving alone would take a thousand steps to reach a weight of 1e-300."""
    near, far = sorted((low, high), key=abs)
    if near == 0:
        return far / 2.0 ** min(depth, 50)
    if far / near > 4:
        return copysign(sqrt(abs(near)) * sqrt(abs(far)), far)
    return low / 2 + high / 2
