"""Do many values look like independent draws from one stated distribution?"""

import numpy as np
from scipy import special

from priorscope.numerics.arrays import Array, Numbers


def score_tests(scores: Array, df: float = np.inf) -> tuple[Numbers, Numbers]:
    """Two-sided p-values for the mean and for the spread of standard normal scores.

    The scores lie along the first axis. `df` is that of the sd they were divided by, if estimated.
    """
    count, df = len(scores), min(df, 1e9)
    mean = 2 * special.stdtr(df, -np.abs(scores.mean(axis=0)) * np.sqrt(count))
    return mean, spread_test(scores.var(axis=0) * count, count - 1, df)


def spread_test(squares: Numbers, count: int, df: float) -> Numbers:
    """The two-sided p-value of a sum of `count` squared scores."""
    if count < 1:
        return np.ones(np.shape(squares))
    ratio, df = squares / count, min(df, 1e9)
    return 2 * np.minimum(special.fdtr(count, df, ratio), special.fdtrc(count, df, ratio))


def either(first: Numbers, second: Numbers) -> Numbers:
    """One p-value from two, by Bonferroni's rule."""
    return np.minimum(2 * np.minimum(first, second), 1)
