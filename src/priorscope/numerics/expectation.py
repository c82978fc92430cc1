"""The mean of a function of one or two independent parameters, or NaN if it has none.

Gauss's rule on cells between quantiles, which halve towards each end and each corner of the
function. A mean exists only if those cells' shares of it die away.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce

import numpy as np
from scipy import special

from priorscope.numerics.arrays import Array, quiet
from priorscope.numerics.distribution import Distribution

_LEVELS = special.ndtr(np.linspace(-6, 6, 41))
_RULES = [np.polynomial.legendre.leggauss(order) for order in (5, 8)]
_DOUBLINGS = 2.0 ** np.arange(-200, 201)
# As for a distance, of the function's mean size.
_TOLERANCE = 1e-4
_NEGLIGIBLE = 1e-13
# Points and their weights.
_Rule = tuple[Array, Array]


class Undefined(ArithmeticError):
    """The function has no value on a stretch that has mass."""


@quiet
def expectation(
    function: Callable[..., Array],
    laws: Sequence[Distribution],
    corners: Sequence[Sequence[float]],
    divisors: Sequence[Callable[..., Array]] = (),
) -> float:
    """`corners` has each parameter's poles and kinks. There is no mean if a divisor changes sign."""
    typical = [law.ppf([0.3, 0.7]) for law in laws]

    def size(axis: int, points: Array) -> Array:
        """Along one axis, at two values of the other in case one makes it vanish."""
        at = ([points if j == axis else each[k] for j, each in enumerate(typical)] for k in (0, 1))
        return np.sum([np.abs(function(*values)) + 0 * points for values in at], axis=0)

    rules = []
    for axis, law in enumerate(laws):
        if not (own := _rules(law, corners[axis], partial(size, axis))):
            return np.nan
        rules.append(own)
    means = []
    for by_axis in zip(*rules, strict=True):
        points = np.meshgrid(*(nodes for nodes, _ in by_axis), indexing="ij", sparse=True)
        weights = reduce(np.multiply.outer, (weights for _, weights in by_axis))
        terms = weights * function(*points)
        if weights[np.isnan(terms)].sum() > _NEGLIGIBLE:
            raise Undefined
        if any((values := divisor(*points)).min() < 0 < values.max() for divisor in divisors):
            return np.nan
        means.append(np.nansum(terms))
    is_accurate = abs(means[1] - means[0]) <= _TOLERANCE * np.nansum(np.abs(terms)) < np.inf
    return float(means[1]) if is_accurate else np.nan


def _rules(
    law: Distribution, corners: Sequence[float], size: Callable[[Array], Array]
) -> list[_Rule]:
    """A coarse rule and a fine one; none if the function's mean size is not finite."""
    low, high = law.support()
    ends = np.unique([low, high, *(corner for corner in corners if low < corner < high)])
    edges = _edges(law, ends)
    masses, half = np.diff(law.cdf(edges)), np.diff(edges) / 2
    rules = []
    for nodes, weights in _RULES:
        points = edges[:-1] + half * (nodes[:, None] + 1)
        found = np.nan_to_num(law.pdf(points), posinf=0) * half * weights[:, None]
        # Its exact mass mends a cell with a kink or a singular end, but a CDF can't give a tiny one.
        is_known = (masses > 1e-7) & (found.sum(axis=0) > 0)
        rules.append((points, found * np.where(is_known, masses / found.sum(axis=0), 1)))
    points, weights = rules[1]
    shares = np.nansum(np.where(weights > 0, weights * size(points), 0), axis=0)
    if not (shares.sum() < np.inf and abs(weights.sum() - 1) < 1e-6):
        return []
    for place in edges.searchsorted(ends).clip(0, shares.size):
        # The cell that touches an end is no half of its neighbour, so the next two are compared.
        for side in (shares[place + 1 : place + 3], shares[:place][::-1][1:3]):
            if side.size == 2 and side[0] > 0 and side[0] > 0.95 * side[1]:
                return []
    kept = (shares > _NEGLIGIBLE * shares.sum()) | (weights.sum(axis=0) > _NEGLIGIBLE)
    return [(points[:, kept].ravel(), weights[:, kept].ravel()) for points, weights in rules]


def _edges(law: Distribution, ends: Array) -> Array:
    quantiles = law.ppf(_LEVELS)
    middle, width = quantiles[20], (quantiles[23] - quantiles[17]) / 2
    outward = width * _DOUBLINGS[_DOUBLINGS >= 4]
    edges = np.concatenate([quantiles, middle - outward, middle + outward])
    for end in ends[np.isfinite(ends)]:
        # Beside an end that is not 0, floats run out.
        reach = max(abs(end - middle), width)
        steps = _DOUBLINGS[(reach > _DOUBLINGS) & (2.0**-44 * abs(end) < _DOUBLINGS)]
        edges = edges[np.abs(edges - end) > 8 * steps.min(initial=reach)]
        edges = np.concatenate([edges, end - steps, [end], end + steps])
    return np.unique(edges[(edges >= ends[0]) & (edges <= ends[-1])])
