"""Notes on `scaled`, `also` and point nulls."""

from collections.abc import Sequence

from priorscope.report.wording import Words

_WHY_NOT_SCALED = {
    "no_scale": "it has no scale.",
    "lower": "it is a lower level of the model. To scale it, give it a key of its own.",
    "unclear": (
        "it may be a lower level of the model, as standard normal offsets are. If it is a choice "
        "of yours, give it a key of its own."
    ),
    "unknown": "it is not known. If that is a parameter, state its prior in Fit.",
}


def _not_scaled(cause: str, names: Sequence[str]) -> str:
    more = f" and {len(names) - 10:,} more" if len(names) > 10 else ""
    return f"The prior on {', '.join(names[:10])}{more} was not scaled: {_WHY_NOT_SCALED[cause]}"


WORDS: Words = {
    "not_scaled": _not_scaled,
    "outside_evidence": "{prior} on {name} is further data, and not another prior.",
}
