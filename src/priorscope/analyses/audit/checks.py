"""The checks that any model may have. Each adds to the record what applies, and otherwise nothing."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from priorscope.analyses.audit.record import CONFLICT, DECISION, INDEPENDENCE, Record, the_prior
from priorscope.analyses.bayes_factor import BayesFactor, bayes_factor
from priorscope.analyses.compare import Comparison, compare
from priorscope.analyses.conflict import CONFLICT_BELOW, conflict
from priorscope.analyses.prior_ess import prior_ess
from priorscope.analyses.result import draws_of
from priorscope.analyses.sweep.verb import sweep
from priorscope.analyses.worst_case import worst_case
from priorscope.language.decisions import as_decision
from priorscope.notes import Note
from priorscope.priors.prior import WIDTH, Prior

_LEVEL_OF_VERDICT = {"large": "alarm", "moderate": "warning", "negligible": "ok"}
# Where priors are varied one at a time, it is done for this many: the most informative.
_MOST_PRIORS = 3
# Some priors by place, which are varied together; under their one place, or None for all.
_Groups = dict[str | None, Mapping[str, Prior]]


def _groups(record: Record) -> _Groups:
    """A model of one number has its priors varied together, and others one at a time."""
    priors = record.posterior.top_level()
    if not record.model.by_quantity:
        return {None: priors}
    # A Bayes factor leans most on the priors of what its null fixes.
    tested = _held_by_null(record)
    places = sorted(priors, key=lambda place: place not in tested)
    return {place: {place: priors[place]} for place in places if priors[place].neighbours()}


def _held_by_null(record: Record) -> set[str]:
    if not ((fit := draws_of(record.model)) and isinstance(record.null, Mapping)):
        return set()
    selections = map(fit.quantities.select, record.null)
    return {name for each in selections for name, _ in fit.quantities.split(each)}


def evidence(record: Record) -> None:
    model, decision = record.model, record.decision
    asked = record.null is not None or (decision and decision.needs_evidence)
    if model.has_posterior and not (asked or model.default_prior):
        return
    prior = None if model.has_draws else record.posterior.prior
    found = bayes_factor(model, prior, record.null, seed=record.seed)
    record.results[Note("the_bayes_factor")] = found
    _judge_evidence(record, found)
    if not model.has_posterior:
        record.posterior = model.under(found.prior)  # with any default scale filled in
        _other_evidence(record, found.log_bf10)
    if not (model.shape or model.has_draws) and abs(found.log_bf10) > np.log(3):
        record.implied_decision = as_decision("BF10 > 3" if found.log_bf10 > 0 else "BF01 > 3")


def _judge_evidence(record: Record, found: BayesFactor) -> None:
    if not np.all(found.reliable):
        record.skip(Note("the_bayes_factor"), *found.coded_notes)
    elif found.flagged:
        note = Note("evidence_misleads", p_value=found.p_value, log_bf10=found.log_bf10)
        mended = found.hierarchical
        advice = Note(
            "use_hierarchy", prior=mended and mended.prior, log_bf10=mended and mended.log_bf10
        )
        record.add("alarm", INDEPENDENCE, "independent prior", the_prior(), note, advice)
    elif not record.model.shape:
        decision = record.decision if record.decision and not record.decision.names else None
        error = found.error if record.model.has_draws else 0.0
        holds = (
            decision and decision.call([(found.log_bf10, error)] * len(decision.conditions)).item()
        )
        note = Note("evidence", log_bf10=found.log_bf10, decision=decision, holds=holds)
        record.add("ok", INDEPENDENCE, "Bayes factor", the_prior(), note)


def _other_evidence(record: Record, stated: Any) -> None:
    tried = record.stated or _usual_alternatives(record, record.posterior.top_level())
    logs = {name: bayes_factor(record.model, prior).log_bf10 for name, prior in tried.items()}
    record.alternatives += tried.items()
    if not logs or record.model.shape:
        record.unchecked.append(Note("no_other_evidence"))
        return

    def margin(log_bf10: float) -> float:
        if not (decision := record.decision):
            return log_bf10
        return decision.margin(decision.value([log_bf10] * len(decision.conditions)))

    reversing = next((name for name in logs if margin(logs[name]) * margin(stated) < 0), None)
    values = [stated, *logs.values()]
    note = Note("evidence_range", least=min(values), most=max(values), reversing=reversing)
    level = "alarm" if reversing else "ok"
    record.add(level, CONFLICT, "Bayes factor", the_prior(), note, Note("report_range"))


def alternatives(record: Record) -> None:
    model = record.model
    if not model.has_posterior:
        return
    if record.stated:
        comparisons = {name: _compared(record, prior) for name, prior in record.stated.items()}
        for name, comparison in comparisons.items():
            prior = comparison.priors[1]
            record.alternatives.append((name, str(prior) if model.by_quantity else prior))
        _judge_shifts(
            record, Note("the_fitted_priors") if model.has_draws else the_prior(), comparisons
        )
        return
    groups = dict([*_groups(record).items()][:_MOST_PRIORS])
    for place, priors in groups.items():
        comparisons = {}
        for name, prior in _usual_alternatives(record, priors).items():
            what = Note("the_other_prior", name=name, place=place)
            if found := record.attempt(what, partial(_compared, record, prior)):
                comparisons[name] = found
                shown = (
                    (f"{place}, {name}", found.changes[0][2]) if place else (name, found.priors[1])
                )
                record.alternatives.append(shown)
        _judge_shifts(record, the_prior(place), comparisons)
    done = {*groups, *record.posterior.levels}
    if model.by_quantity and (left := [p for p in record.posterior.priors if p not in done]):
        record.unchecked.append(Note("priors_not_varied", places=left, most=_MOST_PRIORS))


def _usual_alternatives(record: Record, priors: Mapping[str, Prior]) -> dict[str, Any]:
    """By name, each made in every place that has one of that name."""
    changes: dict[str, dict[str, Any]] = {}
    for place, prior in priors.items():
        arm = record.model.arms.get(place)
        for name, other in (arm.usual_alternatives(prior) if arm else prior.neighbours()).items():
            changes.setdefault(name, {})[place] = other
    return {name: record.posterior.prior_with(change) for name, change in changes.items()}


def _compared(record: Record, alternative: Any) -> Comparison:
    model, start, decision = record.model, record.posterior, record.decision
    if decision and decision.needs_evidence and not model.under(alternative, start).proper:
        decision = None  # an improper prior has no Bayes factor
    text = decision.text if decision else None
    return compare(model, start.prior, alternative, text, null=record.null, seed=record.seed)


def _judge_shifts(record: Record, about: Note, comparisons: Mapping[str, Comparison]) -> None:
    """One finding for the alternative that moves things most, and one on the decision."""
    answered = {name: found for name, found in comparisons.items() if np.any(found.reliable)}
    for name in (name for name in comparisons if name not in answered):
        what = Note("the_alternative", name=name, about=about)
        record.skip(what, *comparisons[name].coded_notes[:1])
        if name in record.stated:
            record.add(
                "warning",
                DECISION,
                "coverage",
                about,
                Note("unanswered", what=what),
                Note("refit_under_it"),
            )
    if not answered:
        return
    name = max(answered, key=lambda name: np.nanmax(answered[name].relative))
    worst = record.results[Note("the_alternative", name=name, about=about)] = answered[name]
    row = worst.worst_row()
    note = Note("shift", about=about, name=name, row=row)
    level, weight = _LEVEL_OF_VERDICT[row.verdict], min(row.relative, 1e3)
    record.add(level, weight, "distance", about, note, Note("justify"))
    known = {name: found for name, found in answered.items() if found.flips is not None}
    if known:
        _judge_decision(record, about, known, len(comparisons))
    if close := {
        name: draws for name, found in comparisons.items() if (draws := found.draws_to_settle)
    }:
        note = Note("decision_too_close", decision=record.decision, names=[*close], about=about)
        advice = Note("draw_more", draws=max(close.values()))
        record.add("warning", DECISION, "decision", about, note, advice)
    elif worst.decision and not known:
        causes = [note for note in worst.coded_notes if "subject" in note.values]
        record.skip(Note("the_decision", about=about), *(causes or worst.coded_notes[:1]))


def _judge_decision(
    record: Record, about: Note, known: Mapping[str, Comparison], tried: int
) -> None:
    flipped = [name for name, found in known.items() if np.any(np.equal(found.flips, True))]
    outcomes = next(iter(known.values())).holds
    holds = None if record.model.shape or not outcomes else outcomes[0]
    if flipped:
        note = Note(
            "decision_flips", decision=record.decision, holds=holds, names=flipped, about=about
        )
        record.add("alarm", DECISION, "decision", about, note, Note("report_dependence"))
    else:
        note = Note(
            "decision_stands",
            decision=record.decision,
            holds=holds,
            checked=len(known),
            tried=tried,
            about=about,
        )
        record.add("ok", DECISION, "decision", about, note)


def _deciding_place(record: Record, groups: _Groups) -> str | None:
    """The first whose quantity the decision names, or else the first of all."""
    names = record.decision.names if record.decision else ()
    return next((name for name in names if name in groups), next(iter(groups), None))


def tipping_points(record: Record) -> None:
    """How far a prior's width must change to tip the decision."""
    if not (decision := record.decision or record.implied_decision):
        return
    model, groups = record.model, _groups(record)
    groups = {at: group for at, group in groups.items() if any(p.widened() for p in group.values())}
    place = _deciding_place(record, groups)
    widened = {at: wide for at, prior in groups.get(place, {}).items() if (wide := prior.widened())}
    if not widened:
        record.unchecked.append(Note("no_width"))
        return
    about, what = the_prior(place), Note("tipping_points")
    search = partial(
        sweep,
        model,
        record.posterior.prior_with(widened),
        {WIDTH: (0.1, 10)},
        decision.text,
        record.posterior.prior if model.has_posterior else None,
        null=record.null,
        points=31 if model.has_draws else 21,
        quantity=decision.names[0] if model.by_quantity and decision.names else None,
        seed=record.seed,
    )
    if not (found := record.attempt(what, search)):
        return
    record.results[Note("varying_width", about=about)] = found
    if found.withheld and not found.tipping_points:
        record.skip(Note("some_tipping_points"), *found.coded_notes[-1:])
        return
    nearest = min(found.tipping_points, key=lambda tip: abs(np.log(tip)), default=None)
    if nearest is None and (close := [n for n in found.coded_notes if n.code == "sweep_too_close"]):
        record.skip(Note("some_tipping_points"), *close)
        return
    level = "warning" if nearest and 1 / 3 < nearest < 3 else "ok"
    note = Note("tips", decision=decision, about=about, width=nearest)
    record.add(level, DECISION / 2, "tipping point", about, note, Note("defend_width"))


def worst_tilt(record: Record) -> None:
    """For a model with one prior, or for the one parameter of a fit that the decision is about."""
    model, event = (
        record.model,
        record.decision.event if record.decision and record.decision.only else None,
    )
    place = _deciding_place(record, _groups(record)) if model.has_draws else None
    if not (len(model.arms) == 1 or (event and event.names == (place,))):
        return
    decision = record.decision.text if record.decision and event else None
    what, about = Note("the_worst_case"), the_prior(place)
    tilted = partial(worst_case, model, place or record.posterior.prior, decision=decision)
    found = record.attempt(what, partial(tilted, var_names=place))
    if not found:
        return
    if not found.reliable:
        record.skip(what, found.coded_notes[-1])
        return
    record.results[Note("worst_case_near", about=about)] = found
    is_fragile = found.breakdown_factor is not None and found.breakdown_factor < found.factor
    note = Note(
        "tilted",
        about=about,
        scale=found.scale,
        parameter=found.parameter,
        means=found.mean_range,
        breakdown=found.breakdown_factor if is_fragile else None,
    )
    record.add("warning" if is_fragile else "ok", 0, "worst case", about, note, Note("borderline"))


def strength(record: Record) -> None:
    """Each prior that meets data of its own: do they conflict, and what is it worth?"""
    arms = record.model.arms
    for place, arm in arms.items():
        prior, about = record.posterior.priors[place], the_prior(place if len(arms) > 1 else None)
        if not prior.proper:
            record.unchecked.append(Note("improper_has_no_size", about=about))
            continue
        if clash := record.attempt(Note("conflict"), partial(conflict, arm, prior)):
            record.results[Note("conflict_with", about=about)] = clash
            if clash.reliable:
                _judge_conflict(record, about, clash.p_value)
        size = record.attempt(Note("the_prior_size"), partial(prior_ess, arm, prior))
        if size and size.preferred:
            record.results[Note("worth_of", about=about)] = size
            level = "warning" if size.preferred[1] > arm.size else "ok"
            record.add(
                level, 1, "prior size", about, Note("worth", about=about, size=size), Note("say_so")
            )


def _judge_conflict(record: Record, about: Note, p_value: float) -> None:
    if p_value >= CONFLICT_BELOW:
        record.add(
            "ok", CONFLICT, "conflict", about, Note("data_with_prior", about=about, p_value=p_value)
        )
        return
    level = "alarm" if p_value < CONFLICT_BELOW / 5 else "warning"
    note = Note("data_against_prior", about=about, p_value=p_value)
    record.add(level, CONFLICT, "conflict", about, note, Note("check_source"))
