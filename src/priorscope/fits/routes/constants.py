"""Evidence needs priors that integrate to 1 where the model samples, so it is shown only where
that is known. Each check gives the reason against, or None."""

import numpy as np

from priorscope.fits.files.storage import loaded
from priorscope.fits.routes.edges import bounds_question, likely_limits
from priorscope.fits.runs.run import Run
from priorscope.fits.samplers.attachment import Attachment
from priorscope.fits.variables.placement import PriorFactor
from priorscope.priors.scalar import ScalarPrior

_DECLARE = "If every prior does, pass normalised=True (--normalised)."


def why_no_evidence(fit: Run, attachment: Attachment) -> str | None:
    """For the marginal likelihood of the model as it was fitted."""
    backend = attachment.backend
    if np.isnan(attachment.log_prior_mass):
        return (
            f"Ordering {backend.ordered[0]} cuts its prior by an unknown share. Give its elements one "
            "prior, or build it from positive steps."
        )
    for piece in fit.fitted.stated if fit.likelihood_function else ():
        if likely_limits(fit, piece) != piece.limits:
            return bounds_question(fit, piece)
    if not (attachment.terms.log_priors or fit.normalised):
        return (
            "Stan can't show that each prior integrates to 1 over its parameter's range: a "
            f"half-normal, for one, needs its `- normal_lccdf(0 | ...)`. {_DECLARE}"
        )
    return _unknown_constant(fit, attachment, list(attachment.terms.log_priors))


def why_no_ratio(fit: Run, new: PriorFactor, olds: list[PriorFactor]) -> str | None:
    """For the evidence under one new prior, over that under those it replaces."""
    for piece in (new, *olds):
        if isinstance(piece.prior, ScalarPrior) and not piece.prior.proper:
            return f"The prior {piece.prior} is improper."
        if not piece.prior.known and not (fit.attachment and fit.attachment.terms.log_priors):
            name = fit.quantities.describe(piece.selection)
            return f"The stored log prior of {name} may lack its constant. State that prior."
    names = [name for name, _ in fit.quantities.split(new.selection)]
    for name in names:
        if _is_constrained(fit, name) and not _share_a_constant(fit, name, new, olds):
            return (
                f"The values of {name} are constrained, as by a fixed sum or an order, and what that "
                "leaves of each prior is not known. Refit, and compare the two marginal likelihoods."
            )
    if not ((attachment := fit.attachment) and attachment.terms.log_priors):
        return None
    if improper := [name for name in names if name in attachment.backend.improper]:
        return f"The prior on {improper[0]} is improper."
    # A missing constant in a lower level may depend on the changed parameter.
    unknown = attachment.terms.log_priors.keys() - attachment.backend.normalised
    if unknown and set(names) & set(attachment.parents):
        names += attachment.centred
    return _unknown_constant(fit, attachment, names)


def _unknown_constant(fit: Run, attachment: Attachment, names: list[str]) -> str | None:
    if fit.normalised:
        return None
    for name, logs in attachment.terms.potentials.items():
        if not logs.any():
            return (
                f"{name} is 0 at every draw, so it is a constraint that cuts the priors. {_DECLARE}"
            )
    if unknown := [name for name in names if name not in attachment.backend.normalised]:
        return (
            f"The prior on {unknown[0]} is not known to integrate to 1 over its range. {_DECLARE}"
        )
    return None


def _is_constrained(fit: Run, name: str) -> bool:
    if fit.attachment and name in fit.attachment.backend.constrained:
        return True
    variable = fit.quantities.variables[name]
    if variable.size < 2:
        return False
    few = loaded(variable.values[0, :: fit.draws.length // 20]).reshape(-1, variable.size)
    return bool(few.sum(axis=1).std() < 1e-3 * few.std(axis=0).max())


def _share_a_constant(fit: Run, name: str, new: PriorFactor, olds: list[PriorFactor]) -> bool:
    """Dirichlet priors lose nothing to a simplex, and like elements lose 1/K! to an order."""
    if new.prior.constraint:
        return all(
            old.prior.constraint == new.prior.constraint or not old.prior.known for old in olds
        )
    if not (fit.attachment and name in fit.attachment.backend.ordered):
        return False
    whole = fit.quantities.of(name)
    old = next((old for old in olds if np.isin(whole, old.selection).all()), None)
    return (
        old is not None
        and isinstance(old.prior, ScalarPrior)
        and isinstance(new.prior, ScalarPrior)
        and old.prior.support() == new.prior.support()
    )
