"""The checks for a fit."""

from functools import partial
from typing import Any

import numpy as np

from priorscope.analyses.audit import shared_checks as checks
from priorscope.analyses.audit.record import Record
from priorscope.analyses.bayes_factor import bayes_factor
from priorscope.analyses.check_iid import check_iid, independent_vectors
from priorscope.analyses.compare.verb import compare
from priorscope.analyses.power_scale import CONFLICT, power_scale
from priorscope.analyses.shared.verdict import THRESHOLDS
from priorscope.fits.fit import Fit

# Alternatives are tried for this many priors: those whose density varies most over the draws.
_MOST_PRIORS = 3


def audit_fit(record: Record, fit: Fit, alternatives: list[Any] | None) -> None:
    if record.decision and record.decision.event:
        fit.indicator(record.decision.event)  # an unknown name is an error
    for note in fit.sampler_problems:
        record.add("alarm", checks.SAMPLER, "sampler", "the sampler", str(note))
    if record.null is not None or (record.decision and not record.decision.event):
        checks.report_bayes_factor(record, bayes_factor(fit, null=record.null, seed=record.seed))
    priors = {
        fit.quantities.describe(piece.selection): piece
        for name, places in fit.quantities.split(fit.fitted.known)
        for piece in fit.fitted.on(fit.quantities.of(name)[places])
    }
    record.priors += [(name, piece.prior) for name, piece in priors.items()]
    _power_scaling(record, fit)
    if independent_vectors(fit):
        _independence(record, fit)
    run = partial(
        compare,
        fit,
        None,
        decision=record.decision.text if record.decision else None,
        null=record.null,
        seed=record.seed,
    )
    if alternatives:
        tried = checks.stated(alternatives)
        checks.report_shifts(
            record, "the fitted priors", {k: run(v) for k, v in tried.items()}, fit.quantities.names
        )
        record.alternatives += [
            (k, "; ".join(f"{on} ~ {new}" for on, new in v.items())) for k, v in tried.items()
        ]
    choices = (
        fit.attachment.top_level
        if fit.attachment and fit.attachment.top_level
        else fit.quantities.variables
    )
    variable = [name for name, piece in priors.items() if name in choices and piece.prior.widened()]
    ranked = sorted(
        variable, key=lambda name: -np.nan_to_num(fit.fitted.log_density([priors[name]]).std())
    )
    for name in () if alternatives else ranked[:_MOST_PRIORS]:
        comparisons = {}
        for label, new in priors[name].prior.neighbours().items():
            record.alternatives.append((f"{name}, {label}", new))
            if found := record.attempt(f"The {label} prior on {name}", partial(run, {name: new})):
                comparisons[label] = found
        checks.report_shifts(record, f"the prior on {name}", comparisons, fit.quantities.names)
    if not alternatives and (
        left := [name for name in priors if name not in ranked[:_MOST_PRIORS]]
    ):
        record.unchecked.append(
            f"Alternatives for {', '.join(left[:6])}{(' and others' if left[6:] else '')}: they are tried only for "
            f"the {_MOST_PRIORS} most informative priors of a known family. Name others in alternatives."
        )
    if record.decision and ranked:
        named = [
            name
            for name in (record.decision.event.names if record.decision.event else ())
            if name in ranked
        ]
        name = (named or ranked)[0]
        checks.report_tipping(
            record,
            f"the prior on {name}",
            {name: priors[name].prior.widened()},
            None,
            record.decision,
            31,
        )
        if named and record.decision.event and record.decision.event.names == (name,):
            checks.report_worst_case(record, f"the prior on {name}", name)


def _power_scaling(record: Record, fit: Fit) -> None:
    if not (found := record.attempt("Power-scaling", lambda: power_scale(fit))):
        return
    record.results["Power-scaling"] = found
    for note in found._notes:
        if note.code.removeprefix("log_density_") in ("not_converged", "not_finite"):
            record.add("alarm", checks.SAMPLER, "sampler", "the draws", str(note))
        elif note not in fit.notes:
            record.unchecked.append(f"Power-scaling, in part: {note}")
    columns = found.columns()
    rows = np.argsort(-np.nan_to_num(columns["prior"]))[:20]
    rows = rows[columns["prior"][rows] >= found.threshold]
    culprits = dict(zip(found.responsible(rows[::-1]), rows[::-1], strict=True))
    for culprit, row in culprits.items():
        subject = f"the prior on {culprit or 'several parameters'}"
        clash = columns["diagnosis"][row] == CONFLICT
        text = (
            f"{subject[0].upper()}{subject[1:]} {'may conflict with the data' if clash else 'shapes the result'}: "
            f"{found.names[row]} has a power-scaling sensitivity of {columns['prior'][row]:.2g}, and moves by about "
            f"{columns['prior_shift'][row]:.2g} when the priors' power doubles."
        )
        step = (
            "Check its scale and source, and refit with a wider prior." if clash else checks.JUSTIFY
        )
        record.add(
            "alarm" if clash else "warning",
            checks.CONFLICT + columns["prior"][row],
            "power-scaling",
            subject,
            text,
            step,
        )
    if not culprits and columns["prior_reliable"].any():
        text = f"Power-scaling the priors moves nothing much (largest score {np.nanmax(columns['prior']):.2g})."
        record.add("ok", 1, "power-scaling", "the priors", text)


def _independence(record: Record, fit: Fit) -> None:
    found = record.results["Independent priors"] = check_iid(fit)
    columns = found.columns()
    for i in np.flatnonzero(columns["flagged"]):
        name, shift = columns["variable"][i], columns["relative_shift"][i]
        text = (
            f"The independent prior on {name} all but fixes its spread at {columns['prior_sd'][i]:.2g}, but the data "
            f"support {columns['supported_sd'][i]:.2g} (p = {columns['p_value'][i]:.1g}). Learning the spread would "
            f"move a typical element by {shift:.1g} posterior standard deviations."
        )
        # A prior that is merely vague harms only Bayes factors.
        matters = not shift < THRESHOLDS[0] or record.null is not None
        step = f"Refit with {name} ~ {columns['hierarchical'][i]}."
        record.add(
            "alarm" if matters else "ok",
            checks.INDEPENDENCE + 1,
            "independent prior",
            f"the prior on {name}",
            text,
            step,
        )
