"""What the values in a column say of it, where its name could as well be a parameter's."""

from collections.abc import Iterable

import numpy as np

from priorscope.numerics.arrays import Array
from priorscope.numerics.draws.additive import AdditiveFit, smooth_features
from priorscope.numerics.draws.forecast import normal_scores

# These bound the work.
MOST_COLUMNS, _MOST_IN_PRODUCTS, _MOST_DRAWS = 200, 20, 4000
# As a share of a column's sd.
_ROUNDING = 1e-4


def is_normal_log_density(logs: Array, others: Array) -> bool:
    """Whether `logs` fall away from the middle of the rows of `others` as their density would.

    A normal log density has covariance -1 with the square of any one standardised coordinate.
    Normal scores undo the maps to bounded parameters.
    """
    if not (others := _varying(others)).size:
        return False
    squares = (normal_scores(others) ** 2).mean(axis=0)
    products = (logs - logs.mean()) * (squares - squares.mean())
    error = products.std() / products.size**0.5
    # Quantities that are not monotone in one coordinate dilute it.
    return bool(-1.5 - 3 * error < products.mean() < -max(0.5, 3 * error))


def are_normalised(weights: Array) -> bool:
    """Whether their sum, mean or sole maximum is 1, more nearly than chance would have it."""
    by_chance = (weights / weights.mean()).std() / weights.size**0.5
    is_one = min(abs(weights.sum() - 1), abs(weights.mean() - 1)) < 1e-3 * by_chance
    return bool(is_one or (weights.max() == 1 and (weights == 1).sum() == 1))


def are_repeats(weights: Array) -> bool:
    """Whether they are whole numbers from 1, as are the counts of a Metropolis sampler's repeats."""
    return bool(weights.min() == 1 < weights.max() and not (weights % 1).any())


def are_determined(weights: Array, others: Array) -> bool:
    """Whether their logs are a function of the rows of `others`, as a parameter's are not."""
    kept = np.flatnonzero(weights > 0)[:: weights.size // _MOST_DRAWS + 1]
    weights, others = weights[kept], _varying(others[:, kept])[:_MOST_IN_PRODUCTS]
    if not (others.size and np.ptp(weights)):
        return False
    centred = others - others.mean(axis=1, keepdims=True)
    products = np.vstack([row * centred[i:] for i, row in enumerate(centred)])

    def unexplained(values: Array, blocks: Iterable[Array]) -> float:
        return AdditiveFit(values, [others, *blocks], 1).noise / values.std()

    logs = np.log(weights)
    left = unexplained(logs, [products, *(smooth_features(row[None]) for row in others)])
    # A parameter on a ridge nearly follows the others too, but a straight line does as well.
    if (straight := unexplained(weights, [])) < _ROUNDING:
        return False
    return left < max(0.1 * min(unexplained(logs, []), straight, 1), _ROUNDING)


def _varying(rows: Array) -> Array:
    return rows[np.isfinite(rows).all(axis=1) & (np.ptp(rows, axis=1) > 0)]
