"""The distribution of the arms' difference."""

from functools import cached_property
from itertools import product

import numpy as np
from scipy import special

from priorscope.numerics.arrays import Array, Numbers
from priorscope.numerics.distribution import Distribution
from priorscope.numerics.two_arms.exceedance import exceedance
from priorscope.numerics.two_arms.parts import Line, Parts


class DifferenceLaw(Distribution):
    """The first arm's parameter less the second's."""

    def __init__(self, first: Parts, second: Parts) -> None:
        self.arms = first, second

    @cached_property
    def pieces(self) -> list[tuple[Numbers, Numbers, Numbers, Numbers]]:
        """For each pair of parts: the weight, the mean, the sd, and a width that is finite."""
        return [
            (
                w1 * w2,
                a.mean() - b.mean(),
                np.hypot(a.std(), b.std()),
                np.hypot(a.typical_width(), b.typical_width()),
            )
            for (w1, a), (w2, b) in product(*self.arms)
        ]

    def mean(self) -> Numbers:
        return sum(weight * mean for weight, mean, *_ in self.pieces)

    def _spread(self, which: int) -> Numbers:
        return np.sqrt(sum(p[0] * (p[which] ** 2 + (p[1] - self.mean()) ** 2) for p in self.pieces))

    def std(self) -> Numbers:
        return self._spread(2)

    def typical_width(self) -> Numbers:
        return self._spread(3)

    def support(self) -> tuple[float, float]:
        first, second = (np.array([part.support() for _, part in arm]) for arm in self.arms)
        return float(first.min() - second.max()), float(first.max() - second.min())

    def survival(self, theta: Array) -> tuple[Numbers, Numbers]:
        return exceedance(*self.arms, Line(1.0, np.clip(np.nan_to_num(theta), -1e300, 1e300)))

    def _tail(self, theta: Array, lower: Numbers) -> Numbers:
        return 1 - self.survival(theta)[0] if lower else self.survival(theta)[0]

    def _logpdf(self, theta: Array) -> Numbers:
        step = 1e-3 * np.min([piece[3] for piece in self.pieces], axis=0)
        return np.log(np.maximum(self.sf(theta - step) - self.sf(theta + step), 0) / (2 * step))

    def _quantile(self, p: Array) -> Numbers:
        from scipy.optimize import elementwise

        # The search passes on only the rows that are left, so each call fills in the whole batch.
        mean, width, p = np.broadcast_arrays(self.mean(), self.typical_width(), p)
        places = np.arange(p.size).reshape(p.shape)

        def excess(z: Array, rows: Array) -> Array:
            theta = mean.astype(float)
            theta.flat[rows.astype(int)] = (
                mean.flat[rows.astype(int)] + z * width.flat[rows.astype(int)]
            )
            return np.ravel(
                special.ndtri(np.clip(self.cdf(theta), 1e-16, 1 - 1e-16)) - special.ndtri(p)
            )[rows.astype(int)]

        reach = 10 + 1 / np.minimum(p, 1 - p)
        found = elementwise.find_root(
            excess, (-reach, reach), args=(places,), tolerances={"xatol": 1e-9}
        )
        return mean + width * found.x
