"""`marginal_likelihood`: a fit's evidence, by bridge sampling."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from priorscope.analyses.result import Result
from priorscope.errors import InputError, wrong_model
from priorscope.fits.fit import Fit
from priorscope.fits.routes.constants import why_no_evidence

# A sweep asks for the same two at every point.
_KNOWN: WeakKeyDictionary[Fit, dict[int, "MarginalLikelihood"]] = WeakKeyDictionary()


@dataclass(frozen=True, repr=False, eq=False)
class MarginalLikelihood(Result):
    """`log_value` is a natural log, and `error` is one Monte Carlo standard error."""

    model: str
    log_value: float
    error: float
    reliable: bool
    _notes: tuple[Any, ...]

    verb = "marginal_likelihood"

    def _columns(self) -> Mapping[str, Any]:
        return self._fields("log_value", "error", "reliable")

    def _context(self) -> Mapping[str, Any]:
        return {"model": self.model}


def marginal_likelihood(fit: Fit, *, seed: int = 0) -> MarginalLikelihood:
    """The log marginal likelihood of a fit whose model is attached, with all its constants."""
    if not isinstance(fit, Fit):
        raise wrong_model("marginal_likelihood", fit, "a Fit")
    if not fit.attachment:
        raise InputError(
            "A marginal likelihood needs the whole model: pass model= to Fit, or log_likelihood= and a prior "
            "for every quantity that it uses. Stan's lp__ won't do, as it drops constants."
        )
    if improper := fit.attachment.backend.improper:
        raise InputError(
            f"The prior on {improper[0]} is improper, so there is no marginal likelihood. Use a proper one."
        )
    known = _KNOWN.setdefault(fit, {})
    if seed not in known:
        value, error, problem = np.nan, np.nan, why_no_evidence(fit, fit.attachment)
        if not problem:
            value, error, problem = fit.attachment.log_evidence(seed)
            value -= fit.attachment.log_prior_mass
        ordered = fit.attachment.backend.ordered if fit.attachment.log_prior_mass else ()
        notes = [f"The marginal likelihood is withheld. {problem}"] if problem else []
        notes += [
            f"The prior on {name} is renormalised for its order." for name in ordered if not problem
        ]
        known[seed] = MarginalLikelihood(
            repr(fit),
            value,
            error,
            not problem,
            (*notes, *fit.notes, *fit.attachment.backend.notes),
        )
    return known[seed]


def between_fits(fit: Any, null: Any, seed: int) -> tuple[float, float, tuple[str, ...]]:
    """log BF10, its error, and notes."""
    if not isinstance(null, Fit):
        raise InputError(
            "A fit's Bayes factor is against another fit of the same data: pass null=other_fit."
        )
    first, second = marginal_likelihood(fit, seed=seed), marginal_likelihood(null, seed=seed + 1)
    data = [each.attachment.backend.observed for each in (fit, null) if each.attachment]
    if all(data):
        mine, theirs = (np.sort(np.concatenate([np.ravel(part) for part in d])) for d in data)
        if mine.size != theirs.size or not np.allclose(mine, theirs, atol=0, equal_nan=True):
            raise InputError(
                f"The two models observe different data ({mine.size:,} and {theirs.size:,} values), so "
                "their evidence can't be compared. Fit both to the same rows, on the same scale."
            )
    notes = tuple(dict.fromkeys(first.notes + second.notes))
    return first.log_value - second.log_value, float(np.hypot(first.error, second.error)), notes
