"""Theorem 1's upper bound, from weighted draws."""

import numpy as np

from priorscope.numerics.arrays import Array


def stein_bound(values: Array, first: Array, second: Array) -> float:
    """Theorem 1 for a quantity of which both weights are functions: Cov₁(Θ, V).

    V is the running total variation of the weights' ratio. Either weighting may be the base, if
    its support holds the other's.
    """
    order = values.argsort()
    bounds = [np.inf]
    for base, other in ((first[order], second[order]), (second[order], first[order])):
        if not (other[base == 0] > 0).any():
            theta, ratio, mass = values[order][base > 0], (other / base)[base > 0], base[base > 0]
            variation = np.concatenate([[0], np.abs(np.diff(ratio)).cumsum()])
            bounds.append(
                np.average((theta - np.average(theta, weights=mass)) * variation, weights=mass)
            )
    return float(np.nanmin(bounds))
