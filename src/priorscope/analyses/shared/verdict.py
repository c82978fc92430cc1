"""The words for a relative distance."""

from typing import Any

import numpy as np

from priorscope.errors import InputError
from priorscope.numerics.arrays import Numbers

THRESHOLDS = (0.1, 0.5)
VERDICTS = ("negligible", "moderate", "large", "unreliable")


def checked_thresholds(thresholds: Any) -> tuple[float, float]:
    try:
        low, high = map(float, thresholds)
    except (TypeError, ValueError):
        low = high = np.nan
    if not 0 < low <= high:
        raise InputError(f"thresholds must be two rising positive numbers; got {thresholds!r}.")
    return low, high


def verdict(relative: Numbers, thresholds: tuple[float, float]) -> Any:
    """A word for each relative distance. NaN, a withheld one, is "unreliable"."""
    level = (
        3 * (relative != relative) + (relative >= thresholds[0]) * 1 + (relative >= thresholds[1])
    )
    return np.array(VERDICTS, dtype=object)[level]
