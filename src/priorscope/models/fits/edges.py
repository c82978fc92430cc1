"""What the draws suggest about bounds that nobody has stated."""

import re

import numpy as np

from priorscope.numerics.arrays import Array
from priorscope.numerics.kernel import Interval

_SCALE_NAME = re.compile(
    r"(?:^|_)(?:sigma|sd|sds|tau|scale|shape|nu|phi|var|variance)\d*(?:$|_|\[)", re.I
)


def hard_edges(values: Array) -> tuple[Array, Array]:
    """For each row, whether its draws stop abruptly below, and above.

    The last 1% of a normal tail is 1.3 times as long as the 9% before it; at a wall, 0.11 times.
    """
    q = np.quantile(values, [0, 0.01, 0.1, 0.9, 0.99, 1], axis=1)
    return q[1] - q[0] < 0.3 * (q[2] - q[1]), q[5] - q[4] < 0.3 * (q[4] - q[3])


def suggested_bounds(values: Array, name: str) -> Interval:
    """0 or 1 as a bound on all rows, if the draws crowd against it or the name is a scale's."""
    least, most = values.min(), values.max()
    mean, sd = values.mean(axis=1), values.std(axis=1)
    # A normal posterior this close to the bound would have put ten draws of 4,000 past it.
    low = least >= 0 and (bool((mean < 2.8 * sd).any()) or bool(_SCALE_NAME.search(name)))
    high = least >= 0 and most <= 1 and bool((1 - mean < 2.8 * sd).any())
    return 0.0 if low or high else -np.inf, 1.0 if high else np.inf
