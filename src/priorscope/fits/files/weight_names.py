"""What a column's name says about weights."""

import math
import re

from priorscope.errors import InputError

_KIND = (
    r"(log(10|2)?|ln|importance|imp|is|psis|sir|smc|sample|sampling|posterior|particle|raw|smoothed"
    r"|(un)?norm(ali[sz]ed)?)"
)
_WEIGHT = re.compile(rf"{_KIND}*(weights?|(log(10|2)?|ln)w(ts?)?|lw|iw){_KIND}*")
# Names that samplers give to weights, and modellers to parameters.
_SHORT = re.compile(r"w|wts?|wgts?|(log|ln)ratios?")
_LOG = re.compile(
    r"(?<![a-z])(?:log|ln|lw)(?:[\W_]?(10|2)(?![\d]))?(?:s|i?w|wts?|ratios?)?(?![a-z])"
)


def is_weight_name(name: str) -> bool:
    return bool(_WEIGHT.fullmatch(_letters(name)))


def is_ambiguous_name(name: str) -> bool:
    return bool(_SHORT.fullmatch(_letters(name)))


def is_weight_statistic(name: str) -> bool:
    """Among a sampler's own columns, a short name is no parameter's."""
    return is_weight_name(name) or is_ambiguous_name(name)


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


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
