"""The probability that the first arm lies above a boundary that the second sets."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy import special

from priorscope.numerics.arrays import Array, Numbers, revise
from priorscope.numerics.blocks import map_blocks
from priorscope.numerics.distribution import Distribution
from priorscope.numerics.quadrature import chebyshev
from priorscope.numerics.two_arms.parts import Curve, Line, Parts, bulk, flattened, taken

_LEVELS = special.ndtr(np.linspace(-6.5, 6.5, 45))[:, None]
_RULES = [np.polynomial.legendre.leggauss(order) for order in (4, 7)]
_HALVES = np.array([chebyshev.NODES + 1, chebyshev.NODES + 3])[..., None] / 4


def exceedance(
    first: Parts, second: Parts, boundary: Line | Curve, on_dask: bool = False
) -> tuple[Numbers, Numbers]:
    """P(first > boundary(second)), and its error."""
    total = error = 0.0
    for (weight, one), (other_weight, other) in product(first, second):
        value, doubt = _for_one_pair(one, other, boundary, on_dask)
        total, error = total + weight * other_weight * value, error + weight * other_weight * doubt
    return np.clip(total, 0, 1), error


def _for_one_pair(
    first: Distribution, second: Distribution, boundary: Line | Curve, on_dask: bool
) -> Array:
    intercept = boundary.intercept if isinstance(boundary, Line) else 0
    shape = np.broadcast_shapes(
        np.shape(first.mean()), np.shape(second.mean()), np.shape(intercept)
    )
    whole = [flattened(part, shape) for part in (first, second, boundary)]

    def one_block(rows: slice) -> Sequence[Array]:
        block = taken(whole, rows)
        found: Sequence[Array] = np.full((2, rows.stop - rows.start), np.inf)  # type: ignore[assignment]
        if isinstance(boundary, Line):
            found = _on_overlap(*block)
        return revise(found, ~(found[1] < 2e-6), lambda bad: _by_cells(*taken(block, bad)))

    blocks = map_blocks(one_block, int(np.prod(shape)), 1024, on_dask)
    return np.concatenate(blocks, axis=1).reshape(2, *shape)


def _on_overlap(first: Distribution, second: Distribution, line: Line) -> Sequence[Array]:
    """For smooth densities: one Chebyshev rule where they overlap gives the inner CDF too."""
    (low1, high1), (low2, high2) = bulk(first), bulk(second)
    low, high = np.atleast_1d(
        np.maximum(line.second_at(low1), low2), np.minimum(line.second_at(high1), high2)
    )
    low, high = np.minimum(low, (low + high) / 2), np.maximum(high, (low + high) / 2)
    nodes, scale = low + (high - low) * _HALVES, (high - low) / 4
    inner, outer = first.pdf(line.first_at(nodes)) * (line.slope * scale), second.pdf(nodes) * scale
    running = chebyshev.TO_RUNNING_INTEGRAL.T @ inner
    running[1] += running[0, -1]
    first_below, second_below = first.cdf(line.first_at(low)), second.cdf(low)
    terms = outer * (1 - first_below - running)
    error = sum(chebyshev.roughness(values.swapaxes(1, 2)).sum(axis=0) for values in (inner, terms))
    error = error + first_below * second_below + first.sf(line.first_at(high)) * second.sf(high)
    return second_below + (chebyshev.WEIGHTS @ terms).sum(axis=0), error


def _by_cells(first: Distribution, second: Distribution, boundary: Line | Curve) -> Sequence[Array]:
    """For any densities: cells between both arms' quantiles, each given its exact mass."""
    own, others = np.broadcast_arrays(second.ppf(_LEVELS), boundary.second_at(first.ppf(_LEVELS)))
    edges = np.sort(np.concatenate([own, np.clip(others, own[0], own[-1])]), axis=0)
    masses, results = np.diff(second.cdf(edges), axis=0), []
    for nodes, weights in _RULES:
        points = edges[:-1] + np.diff(edges, axis=0) * (nodes[:, None, None] + 1) / 2
        density = np.clip(second.pdf(points), 1e-300, 1e300) * weights[:, None, None]
        # The cells give only absolute accuracy, and a beta's `sf` is ten times slower than its `cdf`.
        above = 1 - first.cdf(boundary.first_at(points))
        results.append((masses * np.average(above, 0, density)).sum(axis=0))
    return results[1], np.abs(results[1] - results[0]) + np.abs(1 - masses.sum(axis=0))
