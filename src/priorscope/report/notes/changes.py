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
    "unread": "it is of no family that can be scaled. To change it, write out a new prior.",
    "unknown": "it is not known. If that is a parameter, state its prior in Fit.",
}


def _not_scaled(cause: str, names: Sequence[str]) -> str:
    more = f" and {len(names) - 10:,} more" if len(names) > 10 else ""
    return f"The prior on {', '.join(names[:10])}{more} was not scaled: {_WHY_NOT_SCALED[cause]}"


def _few_near_null(names: str, needed: int, model: bool) -> str:
    advice = (
        "Draw more, or fit the null as a model of its own."
        if model
        else "Attach the model with Fit(..., model=...), so that draws can be made there."
    )
    return (
        f"Too few draws of {names} lie near the null: {needed} effective ones are needed. {advice}"
    )


WORDS: Words = {
    "point_null_withheld": "The Bayes factor under the fitted priors is withheld. {cause}",
    "new_point_null_withheld": "The Bayes factor under new priors is withheld. {cause}",
    "few_near_null": _few_near_null,
    "null_not_reached": "Too few draws lie near the null, and none could be made there. {cause}",
    "rough_at_null": "The likelihood of {names} changes quickly around the null. {cause}",
    "vanishes_at_null": (
        "The likelihood of {names} does not settle to one value at that edge, as when the data "
        "rule it out. Fit the null as a model of its own."
    ),
    "not_scaled": _not_scaled,
    "outside_evidence": "{prior} on {name} is further data, and not another prior.",
}
