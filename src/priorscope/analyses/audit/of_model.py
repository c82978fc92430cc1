"""The checks for a model made from summaries."""

from functools import partial
from typing import Any

import numpy as np

from priorscope.analyses.audit import shared_checks as checks
from priorscope.analyses.audit.record import Record
from priorscope.analyses.bayes_factor import bayes_factor
from priorscope.analyses.compare.verb import compare
from priorscope.analyses.conflict import CONFLICT_BELOW, conflict
from priorscope.analyses.prior_ess import prior_ess
from priorscope.errors import InputError
from priorscope.models.base import Model
from priorscope.models.difference import ARMS, Difference
from priorscope.models.scalar import OneNumberModel, ScalarModel
from priorscope.notes import Note
from priorscope.priors.scalar import ScalarPrior

_SUBJECT = "the prior"


def audit_model(record: Record, model: Model, prior: Any, alternatives: list[Any] | None) -> None:
    decision: Any = record.decision
    if isinstance(model, OneNumberModel):
        prior = model.resolve(prior)
        model.pair(prior, prior)  # a bad prior is an error, and not a check that was skipped
        _compare(record, model, prior, alternatives)
    elif decision and decision.event:
        raise InputError(f"For {type(model).__name__}, a decision must be about BF10 or BF01.")
    if (
        model.default_prior
        or not isinstance(model, OneNumberModel)
        or record.null is not None
        or (decision and not decision.event)
    ):
        found = bayes_factor(model, prior, record.null)
        prior = found.prior
        checks.report_bayes_factor(record, found)
        if not isinstance(model, OneNumberModel):
            _other_bayes_factors(
                record, model, found.log_bf10, checks.stated(alternatives) or prior.neighbours()
            )
        if not model.shape and abs(found.log_bf10) > np.log(3):
            decision = decision or ("BF10 > 3" if found.log_bf10 > 0 else "BF01 > 3")
    arms = (
        [
            (f"the prior on {arm}", getattr(model, arm), own)
            for arm, own in zip(ARMS, prior, strict=True)
        ]
        if isinstance(model, Difference)
        else [(_SUBJECT, model, prior)]
    )
    record.priors += [(subject.removeprefix("the prior on "), own) for subject, _, own in arms]
    if model.shape:
        record.unchecked.append(
            "Tipping points, the worst case, prior size and conflict: these take one row at a time."
        )
        return
    templates = [own.widened() for _, _, own in arms]
    if decision and any(templates):
        swept = tuple(
            template or own for template, (_, _, own) in zip(templates, arms, strict=True)
        )
        baseline = prior if isinstance(model, OneNumberModel) else None
        checks.report_tipping(
            record, _SUBJECT, swept if swept[1:] else swept[0], baseline, decision, 21
        )
    elif decision:
        record.unchecked.append("Tipping points: the prior has no one width to vary. Use sweep.")
    if isinstance(model, ScalarModel):
        checks.report_worst_case(record, _SUBJECT, prior)
    for subject, arm, own in arms:
        if isinstance(arm, ScalarModel):
            _strength(record, subject, arm, own)


def _usual_alternatives(model: ScalarModel, prior: ScalarPrior) -> dict[str, Any]:
    found: dict[str, Any] = prior.neighbours() if not prior.alias or prior.alias == "jzs" else {}
    reference = next(
        (
            name
            for name in ("jeffreys", "flat")
            if (name == "flat" or name in model.references)
            and model.resolve(name).components != prior.components
        ),
        None,
    )
    if reference:
        found["reference"] = reference
    if not found and not model.shape:
        reach = float(np.max(np.abs(model.posterior(prior).interval(0.95))))
        found["weakly informative"] = f"normal(0, {2 * reach:.1g})"
    return found


def _compare(
    record: Record, model: OneNumberModel, prior: Any, alternatives: list[Any] | None
) -> None:
    tried = checks.stated(alternatives)
    if not tried and isinstance(model, Difference):
        first = _usual_alternatives(model.first, prior.first)
        second = _usual_alternatives(model.second, prior.second)
        tried = {
            name: (first.get(name, prior.first), second.get(name, prior.second))
            for name in {**first, **second}
        }
    elif not tried and isinstance(model, ScalarModel):
        tried = _usual_alternatives(model, prior)
    comparisons = {}
    for name, alternative in tried.items():
        run: partial[Any] = partial(compare, model, prior, alternative, null=record.null)
        decision = record.decision.text if record.decision else None
        if record.decision and record.decision.event:
            model.probability(record.decision.event, prior)  # an unknown name is an error
        elif not model.resolve(alternative).proper:
            decision = None  # an improper prior has no Bayes factor
        if (
            found := run(decision)
            if alternatives
            else record.attempt(f"The {name} prior", partial(run, decision))
        ):
            comparisons[name] = found
            record.alternatives.append((name, found.priors[1]))
    rows = range(int(np.prod(model.shape)))
    names = [
        f"the {model.parameter}{f' in {model.batch.name_row(i)}' if model.shape else ''}"
        for i in rows
    ]
    checks.report_shifts(record, _SUBJECT, comparisons, names)


def _other_bayes_factors(record: Record, model: Model, stated: Any, tried: dict[str, Any]) -> None:
    logs = {name: bayes_factor(model, alternative).log_bf10 for name, alternative in tried.items()}
    record.alternatives += tried.items()
    if not logs or np.ndim(stated):
        record.unchecked.append(
            "Other priors' Bayes factors: name some in alternatives, for one analysis."
        )
        return
    margin = record.decision.margin if record.decision else np.positive
    flipped = [name for name, value in logs.items() if margin(value) * margin(stated) < 0]
    least, most = min(stated, *logs.values()), max(stated, *logs.values())
    text = f"Over the alternatives, log BF10 runs from {least:.3g} to {most:.3g}"
    text += f", and the {flipped[0]} one reverses the conclusion." if flipped else "."
    record.add(
        "alarm" if flipped else "ok",
        checks.CONFLICT,
        "Bayes factor",
        _SUBJECT,
        text,
        "Report the range.",
    )


def _strength(record: Record, subject: str, model: ScalarModel, prior: ScalarPrior) -> None:
    if not prior.proper:
        record.unchecked.append(
            f"The size of {subject} and its conflict with the data: it is improper."
        )
        return
    if clash := record.attempt("Conflict", lambda: conflict(model, prior)):
        record.results[f"Conflict between {subject} and the data"] = clash
        level = (
            "alarm"
            if clash.p_value < CONFLICT_BELOW / 5
            else "warning"
            if clash.p_value < CONFLICT_BELOW
            else "ok"
        )
        verb = "agree" if level == "ok" else "conflict"
        text = f"The data {verb} with {subject} (prior-predictive p = {clash.p_value:.2g})."
        if clash.reliable:
            record.add(
                level,
                checks.CONFLICT,
                "conflict",
                subject,
                text,
                "Check its source, or mix in a vague component.",
            )
    size = record.attempt("The effective sample size", lambda: prior_ess(model, prior))
    if size and size.preferred:
        record.results[f"What {subject} is worth"] = size
        worth, text = (
            size.preferred[1],
            f"{subject.capitalize()} is worth {Note('prior_worth', result=size)}.",
        )
        record.add(
            "warning" if worth > model.size else "ok",
            1,
            "prior size",
            subject,
            text,
            "Say so when you report it.",
        )
