"""The audit's findings and advice, the titles of its results, and what it could not check."""

from collections.abc import Mapping, Sequence
from typing import Any

from priorscope.report.notes.models import worth
from priorscope.report.wording import Words, quantity_of, yardstick


def _capital(words: object) -> str:
    return str(words)[:1].upper() + str(words)[1:]


def _outcome(holds: Any, otherwise: str) -> str:
    if holds is None:
        return otherwise
    return "holds" if holds else "fails"


def _shift(about: Any, name: str, row: Any) -> str:
    return (
        f"Changing {about} has a {row.verdict} effect: the {name} alternative moves {quantity_of(row)} "
        f"by {row.distance:.3g} ({row.relative:.2g} {yardstick(row)})."
    )


def _decision_flips(decision: Any, holds: Any, names: Sequence[str], about: Any) -> str:
    return (
        f"The decision {decision} {_outcome(holds, 'stands as it is')}, but flips under the "
        f"{' and the '.join(names)} alternative to {about}."
    )


def _decision_stands(decision: Any, holds: Any, checked: int, tried: int, about: Any) -> str:
    which = (
        "every alternative"
        if checked == tried
        else f"the {checked} checked of {tried} alternatives"
    )
    return f"The decision {decision} {_outcome(holds, 'is unchanged')} under {which} to {about}."


def _tips(decision: Any, about: Any, width: float | None) -> str:
    if width is None:
        return f"The decision {decision} does not tip as {about} goes from a tenth to ten times its width."
    return f"The decision {decision} tips if {about} is made {width:.3g} times as wide."


def _tilted(about: Any, scale: float, parameter: str, means: Any, breakdown: float | None) -> str:
    fragile = f", and a {breakdown:.3g}-fold tilt can overturn the decision" if breakdown else ""
    return (
        f"However {about} is tilted, by up to twofold over a distance of {scale:.3g}, the mean of "
        f"{parameter} stays from {means[0]:.4g} to {means[1]:.4g}{fragile}."
    )


def _evidence(log_bf10: float, decision: Any, holds: Any) -> str:
    favoured = "alternative" if log_bf10 > 0 else "null"
    outcome = (
        f", so the decision {decision} {_outcome(holds, 'is too close to call')}"
        if decision
        else ""
    )
    return f"The data favour the {favoured}: log BF10 is {log_bf10:.3g}{outcome}."


def _evidence_range(least: float, most: float, reversing: str | None) -> str:
    reversal = f", and the {reversing} one reverses the conclusion" if reversing else ""
    return f"Over the alternatives, log BF10 runs from {least:.3g} to {most:.3g}{reversal}."


def _sensitive(about: Any, clashes: bool, quantity: str, score: float, shift: float) -> str:
    return (
        f"{_capital(about)} {'may conflict with the data' if clashes else 'shapes the result'}: "
        f"{quantity} has a power-scaling sensitivity of {score:.2g}, and moves by about {shift:.2g} "
        "when the priors' power doubles."
    )


def _spread_fixed(row: Mapping[str, Any]) -> str:
    return (
        "The independent prior on {variable} all but fixes its spread at {prior_sd:.2g}, but the data "
        "support {supported_sd:.2g} (p = {p_value:.1g}). Learning the spread would move a typical "
        "element by {relative_shift:.1g} posterior standard deviations."
    ).format(**row)


def _use_hierarchy(prior: Any, log_bf10: float | None) -> str:
    return (
        "Use a hierarchical prior."
        if prior is None
        else f"Use {prior}, which gives {log_bf10:.3g}."
    )


def _priors_not_varied(places: Sequence[str], most: int) -> str:
    return (
        f"Alternatives for {', '.join(places[:6])}{' and others' if places[6:] else ''}: they are tried "
        f"only for the {most} most informative priors of a known family. Name others in alternatives."
    )


_SUBJECTS: Words = {
    "the_prior": lambda place: f"the prior on {place}" if place else "the prior",
    "the_priors": "the priors",
    "the_fitted_priors": "the fitted priors",
    "the_analysis": "the analysis",
    "the_sampler": "the sampler",
    "the_draws": "the draws",
}
_FINDINGS: Words = {
    "shift": _shift,
    "unanswered": "{what} has no reliable answer, and its effect may be large.",
    "decision_flips": _decision_flips,
    "decision_stands": _decision_stands,
    "decision_too_close": lambda decision, names, about: (
        f"Whether the decision {decision} flips under the {' and the '.join(names)} alternative to "
        f"{about} is too close to call: it is within two Monte Carlo errors of its threshold."
    ),
    "tips": _tips,
    "tilted": _tilted,
    "evidence": _evidence,
    "evidence_range": _evidence_range,
    "evidence_misleads": "The data contradict an independent prior's spread (p = {p_value:.1g}), so "
    "log BF10 = {log_bf10:.3g} is misleading.",
    "data_with_prior": "The data agree with {about} (prior-predictive p = {p_value:.2g}).",
    "data_against_prior": "The data conflict with {about} (prior-predictive p = {p_value:.2g}).",
    "worth": lambda about, size: f"{_capital(about)} is worth {worth(size)}.",
    "sensitive": _sensitive,
    "insensitive": "Power-scaling the priors moves nothing much (largest score {score:.2g}).",
    "spread_fixed": _spread_fixed,
    "no_answer": "No check gave a reliable answer.",
}
_ADVICE: Words = {
    "justify": "Justify this prior from evidence outside the data, and report both analyses.",
    "refit_under_it": "Refit under it.",
    "report_dependence": "Report the conclusion as depending on the prior.",
    "draw_more": "About {draws:,} draws in all would settle it. Until then, report it as borderline.",
    "report_range": "Report the range.",
    "defend_width": "Say why that width is not credible, or report the range.",
    "borderline": "Treat the conclusion as borderline.",
    "use_hierarchy": _use_hierarchy,
    "refit_hierarchically": "Refit with {row[variable]} ~ {row[hierarchical]}.",
    "check_source": "Check its source, or mix in a vague component.",
    "widen_prior": "Check its scale and source, and refit with a wider prior.",
    "say_so": "Say so when you report it.",
    "see_unchecked": "See what was not checked.",
}
_TITLES: Words = {
    "the_alternative": "The {name} alternative to {about}",
    "the_other_prior": lambda name, place: f"The {name} prior" + (f" on {place}" if place else ""),
    "the_bayes_factor": "The Bayes factor",
    "the_decision": "The decision under alternatives to {about}",
    "power_scaling": "Power-scaling",
    "some_power_scaling": "Power-scaling, in part",
    "independent_priors": "Independent priors",
    "tipping_points": "Tipping points",
    "some_tipping_points": "Tipping points, over part of the range of widths",
    "varying_width": "Varying the width of {about}",
    "the_worst_case": "The worst case",
    "worst_case_near": "The worst case near {about}",
    "conflict": "Conflict",
    "conflict_with": "Conflict between {about} and the data",
    "the_prior_size": "The effective sample size",
    "worth_of": "What {about} is worth",
}
_UNCHECKED: Words = {
    "unchecked": lambda what, causes: f"{what}: {' '.join(map(str, causes))}",
    "no_other_evidence": "Other priors' Bayes factors: name some in alternatives, for one analysis.",
    "priors_not_varied": _priors_not_varied,
    "no_width": "Tipping points: the prior has no one width to vary. Use sweep.",
    "improper_has_no_size": "The size of {about} and its conflict with the data: it is improper.",
    "not_for_a_batch": "Tipping points, the worst case, prior size and conflict: these take one row "
    "at a time.",
}
WORDS = _SUBJECTS | _FINDINGS | _ADVICE | _TITLES | _UNCHECKED
