"""Checks whose findings read the same for a model and for a fit."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from priorscope.analyses.audit.record import Record
from priorscope.analyses.bayes_factor import BayesFactor
from priorscope.analyses.sweep.verb import sweep
from priorscope.analyses.worst_case.verb import worst_case
from priorscope.priors.prior import WIDTH

LEVEL_OF_VERDICT = {"large": "alarm", "moderate": "warning", "negligible": "ok"}
JUSTIFY = "Justify this prior from evidence outside the data, and report both analyses."
# Weights of findings that outrank any shift.
SAMPLER, DECISION, INDEPENDENCE, CONFLICT = 5e3, 4e3, 3e3, 2e3


def stated(alternatives: list[Any] | None) -> dict[str, Any]:
    """The user's own alternatives, by the names that findings give them."""
    return {f"stated #{i}": alternative for i, alternative in enumerate(alternatives or (), 1)}


def report_shifts(
    record: Record, subject: str, comparisons: Mapping[str, Any], names: list[str]
) -> None:
    """One finding for the alternative that moves things most, and one if any flips the decision."""
    reach = {k: np.nanmax(np.append(c.relative, -1)) for k, c in comparisons.items()}
    for label in (label for label in reach if reach[label] < 0):
        record.unchecked.append(
            f"The {label} alternative to {subject}: {' '.join(comparisons[label].notes[:1])}"
        )
        if label.startswith("stated"):
            text = f"The {label} alternative to {subject} has no reliable answer, and its effect may be large."
            record.add("warning", DECISION, "coverage", subject, text, "Refit under it.")
    if not (answered := [label for label in reach if reach[label] >= 0]):
        return
    label = max(answered, key=lambda k: reach[k])
    worst = comparisons[label]
    row = int(np.nanargmax(np.ravel(worst.relative)))
    verdict, distance = np.ravel(worst.verdict)[row], np.ravel(worst.distance)[row]
    record.results[f"The {label} alternative to {subject}"] = worst
    text = (
        f"Changing {subject} has a {verdict} effect: the {label} alternative moves "
        f"{names[row]} by {distance:.3g} ({reach[label]:.2g} {worst.yardstick(row)})."
    )
    record.add(
        LEVEL_OF_VERDICT[verdict], min(reach[label], 1e3), "distance", subject, text, JUSTIFY
    )
    if record.decision:
        known = [k for k in answered if comparisons[k].flips is not None]
        if flipped := [k for k in known if np.any(np.equal(comparisons[k].flips, True))]:
            which = " and the ".join(flipped)
            now = _outcome(comparisons[flipped[0]].holds[0], "stands as it is")
            text = f"The decision {record.decision} {now}, but flips under the {which} alternative to {subject}."
            record.add(
                "alarm",
                DECISION,
                "decision",
                subject,
                text,
                "Report the conclusion as depending on the prior.",
            )
        elif known:
            outcome = _outcome(comparisons[known[0]].holds[0], "is unchanged")
            which = (
                "every alternative"
                if len(known) == len(comparisons)
                else f"the {len(known)} checked of {len(comparisons)} alternatives"
            )
            record.add(
                "ok",
                DECISION,
                "decision",
                subject,
                f"The decision {record.decision} {outcome} under {which} to {subject}.",
            )


def _outcome(holds: Any, for_a_batch: str) -> str:
    return for_a_batch if np.ndim(holds) else "holds" if holds else "fails"


def report_tipping(
    record: Record, subject: str, template: Any, baseline: Any, decision: Any, points: int
) -> None:
    """How far the prior's width must change to tip the decision."""
    over = {WIDTH: (0.1, 10)}
    found = record.attempt(
        "Tipping points",
        lambda: sweep(
            record.model,
            template,
            over,
            decision,
            baseline,
            null=record.null,
            points=points,
            seed=record.seed,
        ),
    )
    if not found:
        return
    record.results[f"Varying the width of {subject}"] = found
    if found.tipping_points:
        nearest = min(found.tipping_points, key=lambda tip: abs(np.log(tip)))
        text = f"The decision {decision} tips if {subject} is made {nearest:.3g} times as wide."
        level = "warning" if 1 / 3 < nearest < 3 else "ok"
        record.add(
            level,
            DECISION / 2,
            "tipping point",
            subject,
            text,
            "Say why that width is not credible, or report the range.",
        )
    elif found.withheld:
        record.unchecked.append(
            f"Tipping points, over part of the range of widths: {' '.join(found.notes[-1:])}"
        )
    else:
        text = f"The decision {decision} does not tip as {subject} goes from a tenth to ten times its width."
        record.add("ok", DECISION / 2, "tipping point", subject, text)


def report_worst_case(record: Record, subject: str, prior: Any) -> None:
    decision = record.decision if record.decision and record.decision.event else None
    found = record.attempt(
        "The worst case",
        lambda: worst_case(record.model, prior, decision=decision.text if decision else None),
    )
    if not found or not found.reliable:
        record.unchecked += [f"The worst case: {found.notes[-1]}"] if found else []
        return
    record.results[f"The worst case near {subject}"] = found
    low, high = found.mean_range
    text = (
        f"However {subject} is tilted, by up to twofold over a distance of {found.scale:.3g}, the mean of "
        f"{found.parameter} stays from {low:.4g} to {high:.4g}"
    )
    fragile = found.breakdown_factor is not None and found.breakdown_factor < found.factor
    text += (
        f", and a {found.breakdown_factor:.3g}-fold tilt can overturn the decision."
        if fragile
        else "."
    )
    record.add(
        "warning" if fragile else "ok",
        0,
        "worst case",
        subject,
        text,
        "Treat the conclusion as borderline.",
    )


def report_bayes_factor(record: Record, found: BayesFactor) -> None:
    record.results["The Bayes factor"] = found
    if not np.all(found.reliable):
        record.unchecked.append(f"The Bayes factor: {' '.join(found.notes)}")
    elif found.flagged:
        text = (
            f"The data contradict an independent prior's spread (p = {found.p_value:.1g}), "
            f"so log BF10 = {found.log_bf10:.3g} is misleading."
        )
        mended = found.hierarchical
        step = (
            f"Use {mended.prior}, which gives {mended.log_bf10:.3g}."
            if mended
            else "Use a hierarchical prior."
        )
        record.add("alarm", INDEPENDENCE, "independent prior", "the prior", text, step)
    elif not np.ndim(found.log_bf10):
        outcome = ""
        if (decision := record.decision) and not decision.event:
            outcome = (
                f", so the decision {decision} {_outcome(decision.margin(found.log_bf10) > 0, '')}"
            )
        favoured = "alternative" if found.log_bf10 > 0 else "null"
        record.add(
            "ok",
            INDEPENDENCE,
            "Bayes factor",
            "the prior",
            f"The data favour the {favoured}: log BF10 is {found.log_bf10:.3g}{outcome}.",
        )
