"""A run's marginal likelihood, by bridge sampling, and its Bayes factor against a null."""

from collections.abc import Mapping
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from priorscope.errors import InputError
from priorscope.fits import point_null
from priorscope.fits.routes.change import Change
from priorscope.fits.runs.constants import why_no_evidence
from priorscope.fits.runs.run import Run
from priorscope.fits.samplers.attachment import Attachment
from priorscope.notes import Note


class LogEstimate(NamedTuple):
    """A natural log and one Monte Carlo standard error; both are NaN if it is withheld."""

    log_value: float
    error: float
    notes: tuple[Note, ...]


# By run and seed. A sweep asks for the same two at every point.
_KNOWN: WeakKeyDictionary[Run, dict[int, LogEstimate]] = WeakKeyDictionary()


def log_evidence(run: Run, seed: int) -> LogEstimate:
    """The log marginal likelihood of a run whose model is attached, with all its constants."""
    attachment = _proper_model(run)
    known = _KNOWN.setdefault(run, {})
    if seed not in known:
        value, error, notes = _estimate(run, attachment, seed)
        known[seed] = LogEstimate(value, error, (*notes, *run.notes, *attachment.backend.notes))
    return known[seed]


def against(change: Change, null: Any) -> LogEstimate:
    """The log Bayes factor under a change of priors. `null` is a point or a run.

    A point null shares the change in every other prior, and another run keeps its own. The notes
    give a cause for withholding it that neither the change nor `notes_against` gives.
    """
    if isinstance(null, Mapping):
        value, error, cause = point_null.log_bayes_factor(change, null)
        said = (
            None,
            change.failure,
            cause and point_null.why_withheld(change.run, null, change.seed),
        )
        notes = () if cause in said else (Note("new_point_null_withheld", cause=cause),)
        return LogEstimate(value, error, notes)
    # One bridge estimate serves every prior, since the rest is a ratio of evidence.
    value, error, _ = between_runs(change.run.original, null, change.seed)
    if not change.outcome or change.evidence_problem:
        return LogEstimate(np.nan, np.nan, ())
    ratio, ratio_error = change.log_evidence_ratio
    return LogEstimate(value + ratio, float(np.hypot(error, ratio_error)), ())


def notes_against(run: Run, null: Any, seed: int) -> tuple[Note, ...]:
    """What bears on that Bayes factor under every prior."""
    if not isinstance(null, Mapping):
        return between_runs(run.original, null, seed).notes
    cause = point_null.why_withheld(run, null, seed)
    return (*([Note("point_null_withheld", cause=cause)] if cause else []), *run.notes)


def between_runs(run: Run, null: Any, seed: int) -> LogEstimate:
    """The log Bayes factor for a run's model against that of `null`, a run on the same data."""
    if not isinstance(null, Run):
        raise InputError(
            "A fit's Bayes factor is against a point, as in null={'b': 0} (--null b=0), or against "
            "another fit of the same data: null=other_fit."
        )
    first, second = log_evidence(run, seed), log_evidence(null, seed + 1)
    _require_same_data(_proper_model(run), _proper_model(null))
    return LogEstimate(
        first.log_value - second.log_value,
        float(np.hypot(first.error, second.error)),
        tuple(dict.fromkeys(first.notes + second.notes)),
    )


def _proper_model(run: Run) -> Attachment:
    run = run if run.attachment else run.showing(None)
    if cause := run.attach():
        raise InputError(f"A marginal likelihood needs the model's density. {cause}")
    if not run.attachment:
        raise InputError(
            "A marginal likelihood needs the whole model: pass model= to Fit, or log_likelihood= "
            "and a prior for every quantity that it uses. Stan's lp__ won't do, as it drops constants."
        )
    flat = (piece.selection for piece in run.fitted.stated if not piece.prior.proper)
    if improper := [*run.attachment.backend.improper, *map(run.quantities.describe, flat)]:
        raise InputError(
            f"The prior on {improper[0]} is improper, so there is no marginal likelihood. Use a "
            "proper one."
        )
    return run.attachment


def _estimate(run: Run, attachment: Attachment, seed: int) -> LogEstimate:
    if cause := why_no_evidence(run, attachment):
        return _withheld(cause)
    value, error, cause = attachment.log_evidence(seed)
    if cause:
        return _withheld(cause)
    ordered = attachment.backend.ordered if attachment.log_prior_mass else ()
    notes = tuple(Note("renormalised_for_order", name=name) for name in ordered)
    return LogEstimate(value - attachment.log_prior_mass, error, notes)


def _withheld(cause: Note) -> LogEstimate:
    return LogEstimate(np.nan, np.nan, (Note("marginal_likelihood_withheld", cause=cause),))


def _require_same_data(*models: Attachment) -> None:
    data = [model.backend.observed for model in models]
    if not all(data):
        return
    mine, theirs = (np.sort(np.concatenate(parts, axis=None)) for parts in data)
    if mine.size != theirs.size or not np.allclose(mine, theirs, atol=0, equal_nan=True):
        raise InputError(
            f"The two models observe different data ({mine.size:,} and {theirs.size:,} values), so "
            "their evidence can't be compared. Fit both to the same rows, on the same scale."
        )
