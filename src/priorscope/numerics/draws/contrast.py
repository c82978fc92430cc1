"""Two weightings of one set of draws, and the error of a difference between them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np

from priorscope.numerics.arrays import Array
from priorscope.numerics.draws.chains import mean_error
from priorscope.numerics.draws.weights import Weights, with_unseen


@dataclass(frozen=True, eq=False)
class Contrast:
    """It holds only arrays, since it is sent to workers.

    Attributes
    ----------
    weights : pair
        With mean 1; None stands for equal ones.
    unseen : pair
        As `Weights.unseen`.
    sampling_error : callable
        The standard error of each row's mean over the draws.
    noise : float or None
        For one run, that of the mean of the weights' difference.
    separate : bool
        Whether no draw serves both.
    """

    weights: tuple[Array | None, Array | None] = (None, None)
    unseen: tuple[Array | None, Array | None] = (None, None)
    sampling_error: Callable[[Array], Array] = mean_error
    noise: float | None = None
    separate: bool = False

    @classmethod
    def of_same_draws(cls, first: Weights, second: Weights) -> Self:
        error = second.sampling_error
        before, after = (
            None if each.flat and each.unseen is None else each.values for each in (first, second)
        )
        noise = float(mean_error(second.values - first.values)) if error is mean_error else None
        return cls((before, after), (first.unseen, second.unseen), error, noise)

    @classmethod
    def of_separate_draws(cls, first: Weights, second: Weights) -> Self:
        """The draws are the first's and then the second's."""
        sizes = first.values.size, second.values.size

        def placed(i: int, values: Array) -> Array:
            return np.pad(values, (sizes[0] * i, sizes[1] * (1 - i))) * sum(sizes) / sizes[i]

        before, after = (placed(i, each.values) for i, each in enumerate((first, second)))
        unseen = [
            None if each.unseen is None else placed(i, each.unseen)
            for i, each in enumerate((first, second))
        ]
        error = partial(_of_both, first.sampling_error, second.sampling_error, sizes[0])
        return cls((before, after), (unseen[0], unseen[1]), error, separate=True)

    def error(self, values: Array, also: Array | None = None) -> Array:
        """That of the difference in each row's mean.

        What the draws can't see is measured by the rows of `also` too, and the larger counts.
        """
        influence = np.zeros(())
        for sign, weights in zip((-1, 1), self.weights, strict=True):
            if weights is None:  # a constant leaves the error as it is
                influence = influence - values if sign < 0 else influence + values
                continue
            centred = values - np.einsum("ij,j->i", values, weights)[:, None] / weights.size
            centred *= sign * weights
            centred += influence
            influence = centred
        error = self.sampling_error(influence)
        if (change := self._unseen_change) is None:
            return error
        each = (np.einsum("ij,j->i", rows, change) for rows in (values, also) if rows is not None)
        return with_unseen(error, np.abs([*each]).max(axis=0))

    @cached_property
    def _unseen_change(self) -> Array | None:
        """For each draw, what the unseen mass would add to its share of the difference."""
        parts = [
            sign * (unseen - weights * unseen.mean()) / unseen.size
            for sign, weights, unseen in zip((-1, 1), self.weights, self.unseen, strict=True)
            if unseen is not None and weights is not None
        ]
        return np.sum(parts, axis=0) if parts else None


def _of_both(
    first: Callable[[Array], Array], second: Callable[[Array], Array], size: int, influence: Array
) -> Array:
    share = size / influence.shape[-1]
    return np.hypot(
        share * first(influence[..., :size]), (1 - share) * second(influence[..., size:])
    )
