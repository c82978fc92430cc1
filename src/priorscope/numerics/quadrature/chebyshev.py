"""Interpolation and integration on one panel, at Chebyshev points that include its ends.

With the ends included, no jump can hide between a panel's last node and its edge.
"""

import numpy as np
from numpy.polynomial import chebyshev

from priorscope.numerics.arrays import Array

SIZE = 33
NODES = chebyshev.chebpts2(SIZE)

# Each matrix acts from the right on values at the nodes.
TO_SERIES = np.linalg.inv(chebyshev.chebvander(NODES, SIZE - 1)).T
TO_INTEGRAL_SERIES = chebyshev.chebint(TO_SERIES, lbnd=-1, axis=1)
TO_RUNNING_INTEGRAL = TO_INTEGRAL_SERIES @ chebyshev.chebvander(NODES, SIZE).T
WEIGHTS = TO_RUNNING_INTEGRAL[:, -1].copy()
# A finer grid between each pair of nodes, and (acting from the left) the running integral on it.
BETWEEN_NODES = np.linspace(NODES[:-1], NODES[1:], 33, axis=1)
TO_INTEGRAL_BETWEEN = chebyshev.chebvander(BETWEEN_NODES, SIZE) @ TO_INTEGRAL_SERIES.T
_DEGREES = np.arange(SIZE + 1.0)
_TO_LAST_TERMS = TO_SERIES[:, -3:].copy()


def roughness(values: Array) -> Array:
    """The size of the series' last terms, which estimates the error of interpolation."""
    last = np.abs(values @ _TO_LAST_TERMS)
    return last[..., 0] + last[..., 1] + last[..., 2]


def basis(t: Array) -> Array:
    """The polynomials of an integral's series, along a new last axis."""
    return np.cos(np.arccos(np.minimum(np.maximum(t, -1), 1))[..., None] * _DEGREES)


def integral_to(values: Array, t: Array) -> Array:
    """For each row of node values, the integral from −1 to the matching row of `t`."""
    return (basis(t) @ (values @ TO_INTEGRAL_SERIES)[..., None])[..., 0]
