"""Numbers and users' text, as they appear in sentences and tables."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from priorscope.numerics.arrays import Numbers

LOG_TEN = math.log(10)
# By a note's code: a format string, or a function of its values.
Words = dict[str, str | Callable[..., str]]


def printable(text: object) -> str:
    """Text with control characters spelled out, so that it can't drive a terminal."""
    text = str(text)
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c == "\u00a0" else repr(c)[1:-1] for c in text)


def number(value: Numbers, digits: int = 3) -> str:
    if math.isnan(value):
        return "-"
    if 10**digits <= abs(value) < 1e7:
        return f"{value:.0f}"
    return f"{value + 0.0:.{digits}g}"


def located(value: float, width: float) -> str:
    """A location, with enough digits to resolve a hundredth of `width`."""
    ratio = abs(value) / width if width > 0 else 1.0
    return number(value, min(3 + int(math.log10(ratio)), 17) if 1 < ratio < math.inf else 3)


def span(low: float, high: float) -> str:
    if math.isnan(low) or math.isnan(high):
        return "-"
    return f"{located(low, high - low)} to {located(high, high - low)}"


def estimate(centre: Numbers, low: Numbers, high: Numbers) -> str:
    return "-" if math.isnan(centre) else f"{located(centre, high - low)} ({span(low, high)})"


def count(n: int, noun: str, plural: str | None = None) -> str:
    return f"{n:,} {noun if n == 1 else plural or noun + 's'}"


def listing(items: Sequence[str], most: int = 5) -> str:
    """Items joined as in a sentence: a, b and c."""
    items = [*items[:most], f"{len(items) - most:,} more"] if len(items) > most else list(items)
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def odds(log_value: float, digits: int = 3) -> str:
    """exp(log_value), as a power of ten where it would overflow or be unreadable."""
    if abs(log_value) < 13 or not np.isfinite(log_value):
        return number(np.exp(log_value), digits)
    exponent, fraction = divmod(log_value / LOG_TEN, 1)
    return (
        f"{10**fraction:.3g} x 10^{exponent:.0f}" if abs(exponent) < 1e9 else f"10^{exponent:.3g}"
    )


def quantity_of(row: Any) -> str:
    """What a row of a comparison is about."""
    if not row.is_parameter:
        return row.quantity
    return f"the {row.quantity} in {row.in_batch}" if row.in_batch else f"the {row.quantity}"


def yardstick(row: Any) -> str:
    """What a relative distance counts. Half a 68% interval is an sd only for a near-normal posterior."""
    is_sd = abs(row.width - row.sd) <= 0.05 * row.width
    return "posterior standard deviations" if is_sd else "half-widths of its 68% interval"
