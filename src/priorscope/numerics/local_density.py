"""A density at one point, from weighted draws, by local likelihood (Loader, 1996).

Draws that a normal kernel has drawn in around the point are fitted by a normal, cut to the support.
That is exact where the log density is quadratic, at an edge too, so the bias is of fourth order in
the kernel's width, where a plain kernel estimate's is of second order, and of first at an edge.
"""

from functools import reduce

import numpy as np
from scipy import special

from priorscope.numerics.arrays import Array
from priorscope.numerics.special import LOG_ROOT_TWO_PI

# In the kernel's widths: an end any farther cuts nothing.
_REACH = 8.0
# The grid has `_NODES` to the power of their number.
MOST_CUT_AXES = 3
_NODES = 40


def log_density_at_zero(u: Array, weights: Array, low: Array, high: Array) -> tuple[float, Array]:
    """The fitted density's log at 0, and each point's influence on it; NaN if there is no fit.

    `u` has a row for each axis, in the kernel's widths, and lies between `low` and `high`. The
    weights have mean 1.
    """
    is_cut = (low > -_REACH) | (high < _REACH)
    shares, terms = weights / weights.size, _quadratic_terms(u)
    centred = terms - (terms @ shares)[:, None]
    pull = np.linalg.lstsq((centred * shares) @ centred.T, -terms @ shares)[0]
    value = _free_part(u[~is_cut], u[is_cut], shares)
    if is_cut.any():
        value += _cut_part(_quadratic_terms(u[is_cut]) @ shares, low[is_cut], high[is_cut])
    return value, weights * (pull @ centred)


def _quadratic_terms(u: Array) -> Array:
    rows, columns = np.triu_indices(len(u))
    return np.vstack([u, u[rows] * u[columns]])


def _free_part(free: Array, cut: Array, shares: Array) -> float:
    """Given the axes that are cut, the others are a normal regression on them."""
    if not len(free):
        return 0.0
    design = np.vstack([np.ones(shares.size), cut])
    slopes = np.linalg.lstsq((design * shares) @ design.T, (design * shares) @ free.T)[0]
    rest = free - slopes.T @ design
    variances, axes = np.linalg.eigh((rest * shares) @ rest.T)
    logs = (slopes[0] @ axes) ** 2 / variances + np.log(variances)
    return float(-logs.sum() / 2 - len(free) * LOG_ROOT_TWO_PI)


def _cut_part(moments: Array, low: Array, high: Array) -> float:
    """The exponential family of those terms, fitted to their means on a Gauss-Legendre grid."""
    from scipy.optimize import minimize

    nodes, masses = np.polynomial.legendre.leggauss(_NODES)
    low, high = np.maximum(low, -_REACH), np.minimum(high, _REACH)
    axes = [a + (b - a) * (nodes + 1) / 2 for a, b in zip(low, high, strict=True)]
    grid = np.reshape(np.meshgrid(*axes, indexing="ij"), (len(axes), -1))
    log_masses = reduce(np.add.outer, np.log(np.outer((high - low) / 2, masses))).ravel()
    log_base, terms = log_masses - (grid**2).sum(axis=0) / 2, _quadratic_terms(grid)

    def loss(slopes: Array) -> tuple[float, Array]:
        logs = log_base + slopes @ terms
        return special.logsumexp(logs) - slopes @ moments, terms @ special.softmax(logs) - moments

    found = minimize(loss, np.zeros(len(terms)), jac=True, method="BFGS", options={"gtol": 1e-7})
    is_fitted = np.abs(found.jac).max() < 1e-4
    return -float(special.logsumexp(log_base + found.x @ terms)) if is_fitted else np.nan
