"""Evidence needs priors that integrate to 1 where the model samples, so it is shown only where
that is known. Each check gives the reason against, or None."""

import numpy as np

from priorscope.fits.files.storage import loaded
from priorscope.fits.runs.bounds import unstated_bound
from priorscope.fits.runs.run import Run
from priorscope.fits.samplers.attachment import Attachment
from priorscope.fits.variables.placement import PriorFactor
from priorscope.notes import Note


def why_no_evidence(run: Run, attachment: Attachment) -> Note | None:
    """For the marginal likelihood of the model as it was fitted."""
    if np.isnan(attachment.log_prior_mass):
        return Note("order_cuts_prior", name=attachment.backend.ordered[0])
    for piece in run.fitted.stated if run.likelihood_function else ():
        if question := unstated_bound(run, piece):
            return question
    if not (attachment.terms.log_priors or run.normalised):
        return Note("stan_hides_constants")
    return _unknown_constant(run, attachment, list(attachment.terms.log_priors))


def why_no_ratio(run: Run, new: PriorFactor, olds: list[PriorFactor]) -> Note | None:
    """For the evidence under one new prior, over that under those it replaces."""
    if not new.prior.replaces:
        name = run.quantities.describe(new.selection)
        return Note("outside_evidence", prior=new.prior, name=name)
    for piece in (new, *olds):
        if cause := _lacks_its_constant(run, piece):
            return cause
    names = [name for name, _ in run.quantities.split(new.selection)]
    by_a_prior = any(piece.prior.surface for piece in (new, *olds))
    for name in names:
        constrained = by_a_prior or _is_constrained(run, name)
        if constrained and not _share_a_constant(run, name, new, olds):
            return Note("constrained_values", name=name)
    return _lost_in_the_model(run, new) or _why_not_in_the_model(run, names)


def why_no_density(run: Run, piece: PriorFactor) -> Note | None:
    """For the value at one point of a prior on one number, which a point null divides by."""
    name = next(run.quantities.split(piece.selection))[0]
    if cause := _lacks_its_constant(run, piece) or _lost_in_the_model(run, piece):
        return cause
    if _is_constrained(run, name):
        return Note("constrained_values", name=name)
    if not ((attachment := run.attachment) and attachment.terms.log_priors):
        return None
    # A flat prior has no constant to lose, and the piece has taken its place.
    return _unknown_constant(run, attachment, [] if name in attachment.backend.improper else [name])


def _lacks_its_constant(run: Run, piece: PriorFactor) -> Note | None:
    prior = piece.prior
    if prior.normalised:
        return None
    if not prior.proper:
        return Note("ratio_of_improper_prior", prior=prior)
    name = run.quantities.describe(piece.selection)
    if prior.known:
        return None if run.normalised else Note("unknown_constant", name=name)
    if run.attachment and run.attachment.terms.log_priors:
        return None  # it is the model's own, and the model is asked in its turn
    return Note("stored_prior_lacks_constant", name=name)


def _lost_in_the_model(run: Run, piece: PriorFactor) -> Note | None:
    names = [name for name, _ in run.quantities.split(piece.selection)]
    if run.declared and (set(names) & set(run.declared.unnormalised) or _cuts_a_level(run, piece)):
        return Note("declared_lacks_constant", name=names[0])
    return None


def _cuts_a_level(run: Run, new: PriorFactor) -> bool:
    """Whether it is on a level that bounds cut with nothing to make up for it, or on that level's parents."""
    return any(
        np.isin(new.selection, level.inputs(run.quantities)).any()
        for level in run.fitted.stated
        if level.prior.names
        and (level.prior.cut(level.limits) != level.prior or not level.prior.normalised)
    )


def _why_not_in_the_model(run: Run, names: list[str]) -> Note | None:
    if not ((attachment := run.attachment) and attachment.terms.log_priors):
        return None
    if improper := [name for name in names if name in attachment.backend.improper]:
        return Note("parameter_has_improper_prior", name=improper[0])
    # A missing constant in a lower level may depend on the changed parameter.
    unknown = attachment.terms.log_priors.keys() - attachment.backend.normalised
    if unknown and set(names) & set(attachment.backend.hierarchy.parents):
        names = [*names, *attachment.backend.hierarchy.centred]
    return _unknown_constant(run, attachment, names)


def _unknown_constant(run: Run, attachment: Attachment, names: list[str]) -> Note | None:
    if run.normalised:
        return None
    for name, logs in attachment.terms.potentials.items():
        if not logs.any():
            return Note("potential_cuts_priors", name=name)
    if unknown := [name for name in names if name not in attachment.backend.normalised]:
        return Note("unknown_constant", name=unknown[0])
    return None


def _is_constrained(run: Run, name: str) -> bool:
    if run.attachment and name in run.attachment.backend.constrained:
        return True
    if run.declared and name in run.declared.constrained:
        return True
    variable = run.quantities.variables[name]
    if variable.size < 2:
        return False
    few = loaded(variable.values[0, :: run.draws.length // 20]).reshape(-1, variable.size)
    return bool(few.sum(axis=1).std() < 1e-3 * few.std(axis=0).max())


def _share_a_constant(run: Run, name: str, new: PriorFactor, olds: list[PriorFactor]) -> bool:
    """Priors made for a constraint lose nothing to it, and like elements lose 1/K! to an order."""
    if surface := new.prior.surface:
        return all(old.prior.surface == surface for old in olds if old.prior.known)
    if not (run.attachment and name in run.attachment.backend.ordered):
        return False
    whole = run.quantities.of(name)
    old = next((old for old in olds if np.isin(whole, old.selection).all()), None)
    if not (old and old.prior.scalar and new.prior.scalar):
        return False
    return old.prior.support() == new.prior.support()
