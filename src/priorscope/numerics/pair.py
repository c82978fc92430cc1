"""Two posteriors from one likelihood: what every method of comparing them provides, and a batch of them row by row."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import ClassVar, Generic, NamedTuple, TypeVar

import numpy as np

from priorscope.numerics.arrays import Array, Numbers
from priorscope.numerics.blocks import map_blocks
from priorscope.numerics.distribution import Distribution

T = TypeVar("T")
_ROWS_A_TASK = 50


class Distance(NamedTuple):
    value: Numbers
    error: Numbers
    lower_bound: Numbers


class UpperBounds(NamedTuple):
    stein: Numbers
    variance: Numbers
    monotone: Numbers


class Pair(ABC):
    """Callers turn floating-point warnings off. Results are scalars, or flat arrays by row."""

    method: ClassVar[str]

    @property
    @abstractmethod
    def posteriors(self) -> tuple[Distribution, Distribution]: ...

    @abstractmethod
    def distance(self) -> Distance: ...

    @abstractmethod
    def upper_bounds(self) -> UpperBounds: ...

    @abstractmethod
    def log_evidence_ratio(self) -> Numbers:
        """The second prior over the first. It has a meaning only if both are proper."""

    def width(self) -> Numbers:
        """The yardstick for the distance."""
        return self.posteriors[0].typical_width()


class Rows(Generic[T]):
    """`solve(row)` for a batch whose rows with equal `keys` have equal answers."""

    def __init__(self, solve: Callable[[int], T], keys: Sequence[Array], on_dask: bool) -> None:
        self.solve, self._on_dask = solve, on_dask
        table = np.column_stack([key.ravel() for key in keys])
        _, firsts, inverse = np.unique(table, axis=0, return_index=True, return_inverse=True)
        # In the batch's own order, so that an error names the first bad row.
        self.firsts = np.sort(firsts)
        self.group = np.searchsorted(self.firsts, firsts)[inverse].reshape(keys[0].shape)

    def collect(self, read: Callable[[T], Sequence[Numbers]]) -> list[Array]:
        """One array, shaped like the batch, for each number that `read` returns."""
        # Threads would only wait for each other here, so without Dask there is one block.
        blocks = map_blocks(
            lambda rows: [read(self.solve(int(row))) for row in self.firsts[rows]],
            self.firsts.size,
            _ROWS_A_TASK if self._on_dask else self.firsts.size,
            self._on_dask,
        )
        answers = [answer for block in blocks for answer in block]
        return [np.array(column)[self.group] for column in zip(*answers, strict=True)]


class RowwiseDistribution(Distribution):
    def __init__(self, rows: Rows[Distribution], support: tuple[float, float]) -> None:
        self._rows, self._support = rows, support

    @cached_property
    def _digest(self) -> list[Array]:
        return self._rows.collect(lambda one: (one.mean(), one.std(), *one.interval(0.95)))

    def mean(self) -> Array:
        return self._digest[0].copy()

    def std(self) -> Array:
        return self._digest[1].copy()

    def interval(self, confidence: float = 0.95) -> tuple[Array, Array]:
        if confidence == 0.95:
            return self._digest[2].copy(), self._digest[3].copy()
        return super().interval(confidence)

    def support(self) -> tuple[float, float]:
        return self._support

    def _each(self, method: Callable[[Distribution, Array], Numbers], values: Array) -> Array:
        groups, values = np.broadcast_arrays(self._rows.group, values)
        result = np.empty(values.size)
        order = np.argsort(groups, axis=None, kind="stable")
        members = np.split(order, np.cumsum(np.bincount(groups.ravel()))[:-1])
        for row, places in zip(self._rows.firsts, members, strict=False):
            result[places] = method(self._rows.solve(int(row)), values.flat[places])
        return result.reshape(values.shape)

    def _logpdf(self, theta: Array) -> Array:
        return self._each(Distribution.logpdf, theta)

    def _tail(self, theta: Array, lower: Numbers) -> Array:
        return self._each(Distribution.cdf if lower else Distribution.sf, theta)

    def _quantile(self, p: Array) -> Array:
        return self._each(lambda one, levels: one.ppf(levels), p)

    def _stein_kernel(self, theta: Array) -> Array:
        return self._each(Distribution.stein_kernel, theta)


class RowwisePair(Pair):
    method = "quadrature"

    def __init__(self, rows: Rows[Pair], posteriors: tuple[Distribution, Distribution]) -> None:
        self._rows, self._posteriors = rows, posteriors
        self._found = rows.collect(lambda p: (*p.distance(), p.width(), p.log_evidence_ratio()))

    @property
    def posteriors(self) -> tuple[Distribution, Distribution]:
        return self._posteriors

    def distance(self) -> Distance:
        return Distance(*self._found[:3])

    def width(self) -> Array:
        return self._found[3]

    def log_evidence_ratio(self) -> Array:
        return self._found[4]

    def upper_bounds(self) -> UpperBounds:
        return UpperBounds(*self._rows.collect(lambda pair: pair.upper_bounds()))
