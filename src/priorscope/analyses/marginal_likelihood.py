"""`marginal_likelihood`: a fit's evidence, by bridge sampling."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from priorscope.analyses.result import Result
from priorscope.errors import wrong_model
from priorscope.fits.evidence import log_evidence
from priorscope.fits.fit import Fit
from priorscope.notes import Note


@dataclass(frozen=True, repr=False, eq=False)
class MarginalLikelihood(Result):
    """`log_value` is a natural log, and `error` is one Monte Carlo standard error."""

    model: str
    log_value: float
    error: float
    reliable: bool
    _notes: tuple[Note, ...]

    verb = "marginal_likelihood"

    def _columns(self) -> Mapping[str, Any]:
        return self._fields("log_value", "error", "reliable")

    def _context(self) -> Mapping[str, Any]:
        return {"model": self.model}


def marginal_likelihood(fit: Fit, *, seed: int = 0) -> MarginalLikelihood:
    """The log marginal likelihood of a fit whose model is attached, with all its constants."""
    if not isinstance(fit, Fit):
        raise wrong_model("marginal_likelihood", fit, "a Fit")
    value, error, notes = log_evidence(fit, seed)
    return MarginalLikelihood(repr(fit), value, error, not np.isnan(value), notes)
