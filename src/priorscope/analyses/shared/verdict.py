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


def yardstick(width: float, sd: float) -> str:
    """What a relative distance counts. Half a 68% interval is an sd only for a near-normal posterior."""
    is_sd = abs(width - sd) <= 0.05 * width
    return "posterior standard deviations" if is_sd else "half-widths of its 68% interval"
