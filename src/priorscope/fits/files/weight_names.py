"""What a column's name says about weights."""

import math
import re

from priorscope.errors import InputError

_KIND = (
    r"(log(10|2)?|ln|importance|imp|is|psis|sir|smc|sample|sampling|posterior|particle|raw|smoothed"
    r"|(un)?norm(ali[sz]ed)?)"
)
_WEIGHT = re.compile(rf"{_KIND}*(weights?|(log(10|2)?|ln)w(ts?)?|lw){_KIND}*")
_LOG = re.compile(r"(?<![a-z])(?:log|ln|lw)(?:[\W_]?(10|2)(?![\d]))?(?:s|w|wts?)?(?![a-z])")


def is_weight_name(name: str) -> bool:
    return bool(_WEIGHT.fullmatch(re.sub(r"[\W_]", "", name.casefold())))


def log_of_base(name: str) -> float | None:
    """What turns the column's logs into natural ones; None if it does not hold logs."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()
    if match := _LOG.search(re.sub(r"weights?|importance|sample|posterior", " ", words)):
        return math.log(int(match[1])) if match[1] else 1.0
    if "log" in words:
        raise InputError(
            f"The name {name!r} does not show whether the weights are logs. Call the column "
            "log_weight if they are, and weight if not."
        )
    return None
