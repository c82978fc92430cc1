"""The checks that need draws."""

from functools import partial

import numpy as np

from priorscope.analyses import power_scale as scaling
from priorscope.analyses.audit.record import CONFLICT, INDEPENDENCE, SAMPLER, Record, the_prior
from priorscope.analyses.check_iid import check_iid, independent_vectors
from priorscope.analyses.compare import THRESHOLDS
from priorscope.analyses.result import draws_of
from priorscope.notes import Note

_BAD_DRAWS = ("not_finite", "not_converged", "log_density_not_finite", "log_density_not_converged")
_MOST_ROWS = 20


def sampler(record: Record) -> None:
    fit = draws_of(record.model)
    for note in fit.sampler_problems if fit else ():
        record.add("alarm", SAMPLER, "sampler", Note("the_sampler"), note)


def power_scaling(record: Record) -> None:
    fit, title = draws_of(record.model), Note("power_scaling")
    if not (fit and (found := record.attempt(title, partial(scaling.power_scale, fit)))):
        return
    record.results[title] = found
    for note in found.coded_notes:
        if note.code in _BAD_DRAWS:
            record.add("alarm", SAMPLER, "sampler", Note("the_draws"), note)
        elif note not in fit.notes:
            record.skip(Note("some_power_scaling"), note)
    columns = found.columns()
    rows = np.argsort(-np.nan_to_num(columns["prior"]))[:_MOST_ROWS]
    rows = rows[columns["prior"][rows] >= found.threshold][::-1]
    # Each prior is reported once, with the quantity that is most sensitive to it.
    culprits = dict(zip(found.responsible(rows), rows, strict=True))
    for culprit, row in culprits.items():
        about, score = the_prior(culprit or "several parameters"), columns["prior"][row]
        quantity, shift = found.names[row], columns["prior_shift"][row]
        clashes = columns["diagnosis"][row] == scaling.CONFLICT
        note = Note(
            "sensitive", about=about, clashes=clashes, quantity=quantity, score=score, shift=shift
        )
        level, advice = ("alarm", Note("widen_prior")) if clashes else ("warning", Note("justify"))
        record.add(level, CONFLICT + score, "power-scaling", about, note, advice)
    if not culprits and columns["prior_reliable"].any():
        note = Note("insensitive", score=np.nanmax(columns["prior"]))
        record.add("ok", 1, "power-scaling", Note("the_priors"), note)


def independence(record: Record) -> None:
    if not ((fit := draws_of(record.model)) and independent_vectors(fit)):
        return
    # Every vector, since its prior may bear on quantities of interest outside it.
    found = record.results[Note("independent_priors")] = check_iid(fit.original)
    columns = found.columns()
    for i in np.flatnonzero(columns["flagged"]):
        row = {name: column[i] for name, column in columns.items()}
        # A prior that is merely vague harms only Bayes factors.
        matters = not row["relative_shift"] < THRESHOLDS[0] or record.null is not None
        note, advice = Note("spread_fixed", row=row), Note("refit_hierarchically", row=row)
        about, level = the_prior(row["variable"]), "alarm" if matters else "ok"
        record.add(level, INDEPENDENCE + 1, "independent prior", about, note, advice)
