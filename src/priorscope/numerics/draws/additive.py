"""Splitting a total at each draw into a sum of smooth terms, by forward selection and pruning."""

from collections.abc import Collection, Sequence

import numpy as np

from priorscope.numerics.arrays import Array

_DEGREE, _KNOTS = 10, 60


def smooth_features(values: Array) -> Array:
    """Rows that span Σ f(θ) over the rows of `values`, for any usual log density f."""
    features = [values, values**2, np.abs(values)]
    if values.min() > 0:
        features += [np.log(values), 1 / values]
    if np.abs(values).max() < 1:
        features += [np.log1p(-values), np.log1p(values)]
    bounded = np.arcsinh((values - values.mean()) / (values.std() or 1))
    powers = np.polynomial.chebyshev.chebvander(bounded / (np.abs(bounded).max() or 1), _DEGREE)
    return np.vstack([np.sum(features, axis=1), powers.sum(axis=0).T[1:]])


def spline_features(values: Array) -> Array:
    """As `smooth_features`, for an f with kinks or spikes: broken lines, with knots at quantiles."""
    values = np.log(values) if values.min() > 0 else values
    knots = np.quantile(values[:, :: max(len(values) // 10, 1)], np.linspace(0, 1, _KNOTS))
    hinges = [np.abs(values - knot).sum(axis=0) for knot in knots]
    return np.vstack([*hinges, (values**2).sum(axis=0)])


class AdditiveFit:
    """The fewest blocks of features, each with one row a feature, that account for a total.

    The first `kept` blocks are always `used`. `noise` is the sd of what they all leave.
    """

    def __init__(self, total: Array, blocks: Sequence[Array], kept: int = 0) -> None:
        blocks = [_orthonormal(_standardised(block)) for block in blocks]
        self.used = _forward_selection(total - total.mean(), blocks, kept)
        self._features = np.vstack([np.empty((0, total.size)), *(blocks[i] for i in self.used)])
        self._owners = np.repeat(self.used, [len(blocks[i]) for i in self.used])
        self._gram = self._features @ self._features.T
        self.noise = self.unexplained(total) + 1e-9 * np.abs(total).max()
        # A block that was chosen early may only have stood in for later ones.
        for i in self.used[kept:]:
            if self.unexplained(total, [i]) < 1.2 * self.noise:
                self.used.remove(i)

    def unexplained(self, values: Array, without: Collection[int] = ()) -> float:
        """The sd of what the blocks in use leave of `values`, with some of them taken away."""
        rows = np.isin(self._owners, [i for i in self.used if i not in without])
        if 2 * rows.sum() > values.size:
            return np.inf
        gram, left = self._gram[rows][:, rows] + 1e-12 * np.eye(rows.sum()), values - values.mean()
        left = left - np.linalg.solve(gram, self._features[rows] @ left) @ self._features[rows]
        return float(np.sqrt(left @ left / (left.size - rows.sum())))


def _forward_selection(left: Array, blocks: list[Array], kept: int) -> list[int]:
    owners = np.repeat(np.arange(len(blocks)), sizes := [len(block) for block in blocks])
    # Each feature is held at right angles to those in use, so its gain is what it would add.
    features, used = np.vstack([np.empty((0, left.size)), *blocks]), list[int]()
    floor = 1e-14 * (left @ left)
    while (best := len(used)) < len(blocks):
        if best >= kept:
            each = (features @ left) ** 2 / (np.einsum("ij,ij->i", features, features) + 1e-12)
            by_chance = 3 * np.add(sizes, 2) * (left @ left) / left.size
            gains = np.bincount(owners, each, len(blocks)) - by_chance
            gains[used] = 0
            best = int(gains.argmax())
            if gains[best] <= floor or 3 * np.isin(owners, used).sum() > left.size:
                break
        basis = _orthonormal(features[owners == best])
        features -= features @ basis.T @ basis
        left = left - basis @ left @ basis
        used.append(best)
    return used


def _standardised(features: Array) -> Array:
    features = features[np.isfinite(features).all(axis=1)]
    features = features - features.mean(axis=1, keepdims=True)
    return features / (np.linalg.norm(features, axis=1, keepdims=True) + 1e-300)


def _orthonormal(features: Array) -> Array:
    """Rows with the same span, less the directions that are only rounding."""
    squares, axes = np.linalg.eigh(features @ features.T)
    return (axes / np.sqrt(np.abs(squares) + 1e-300)).T[squares > 1e-11] @ features
