"""Every subset of the predictors in a regression, by doubling Schur complements across arrays."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from priorscope.numerics.arrays import Array
from priorscope.numerics.blocks import map_blocks

_BLOCK_PREDICTORS = 15


class Enumeration(NamedTuple):
    inclusion: Array  # by predictor
    size: Array  # by number of predictors
    top: Array  # the best models, as masks in which bit j is predictor j
    top_probability: Array


def enumerate_models(
    gram: Array, log_weight: Callable[[Array, Array], Array], most: int
) -> Enumeration:
    """`gram` is the correlation matrix with the response last.

    `log_weight` takes models' sizes and the shares of variance that they leave unexplained.
    """
    count = len(gram) - 1
    outer = max(count - _BLOCK_PREDICTORS, 0)
    starts, inner = _double(gram[..., None], outer), count - outer
    inner_sizes = np.bitwise_count(np.arange(2**inner)).astype(int)

    def one_block(rows: slice) -> tuple[float, Array, Array, Array, Array]:
        sizes = inner_sizes + int(rows.start).bit_count()
        logs = log_weight(sizes, _double(starts[..., rows], inner)[0, 0])
        weights = np.exp(logs - logs.max())
        by_size, inclusion = np.bincount(sizes, weights, count + 1), np.empty(count)
        for j in reversed(range(inner)):
            without, including = weights.reshape(2, -1)
            inclusion[outer + j], weights = including.sum(), without + including
        inclusion[:outer] = weights[0] * (rows.start >> np.arange(outer) & 1)
        best = np.argpartition(-logs, min(most, logs.size) - 1)[:most]
        return logs.max(), inclusion, by_size, best << outer | rows.start, logs[best]

    peaks, inclusion, by_size, masks, logs = map(
        np.array, zip(*map_blocks(one_block, 2**outer, 1), strict=True)
    )
    shares = np.exp(peaks - peaks.max())
    total = shares @ by_size.sum(axis=1)
    best = np.argsort(-logs.ravel(), kind="stable")[:most]
    probability = np.exp(logs.flat[best] - peaks.max()) / total
    return Enumeration(
        shares @ inclusion / total, shares @ by_size / total, masks.flat[best], probability
    )


def _double(matrices: Array, steps: int) -> Array:
    """Drop the first variable `steps` times, each time both without and with regressing on it."""
    for _ in range(steps):
        rest, column, models = matrices[1:, 1:], matrices[1:, 0], matrices.shape[2]
        doubled = np.empty((*rest.shape[:2], 2 * models))
        doubled[..., :models] = rest
        np.subtract(rest, column[:, None] * (column / matrices[0, 0]), out=doubled[..., models:])
        matrices = doubled
    return matrices
