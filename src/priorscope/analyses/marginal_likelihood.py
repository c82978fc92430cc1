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
    """A fit's evidence.

    Attributes
    ----------
    model : str
        The fit, in brief.
    log_value : float
        The natural log of the marginal likelihood.
    error : float
        One Monte Carlo standard error of `log_value`.
    reliable : bool
        False if both are withheld, as NaN. `notes` then says why.

    Examples
    --------
    >>> import priorscope as ps
    >>> import numpy as np
    >>> draws = {"p": np.random.default_rng(0).beta(2, 1, (4, 1000))}
    >>> fit = ps.Fit(draws, {"p": "beta(1, 1)"}, log_likelihood=lambda d: np.log(d["p"]))
    >>> found = ps.marginal_likelihood(fit)
    >>> round(float(found.log_value), 1), found.reliable
    (-0.7, True)
    """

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
    """The log marginal likelihood of a fit whose model is attached, with all its constants.

    Parameters
    ----------
    fit : Fit
        A fit with ``model=``, or with ``log_likelihood=`` and a proper prior for every parameter.
    seed : int
        For the bridge sampler's proposals.

    Returns
    -------
    MarginalLikelihood

    References
    ----------
    Meng, X.-L. and Wong, W. H. (1996). Simulating ratios of normalizing constants via a simple
    identity: a theoretical exploration. Statistica Sinica 6, 831-860.

    Examples
    --------
    Under a uniform prior, each count of successes in 12 trials has probability 1/13.

    >>> import priorscope as ps
    >>> import numpy as np
    >>> from scipy.stats import binom
    >>> draws = {"p": np.random.default_rng(0).beta(4, 10, (4, 1000))}
    >>> fit = ps.Fit(draws, {"p": "beta(1, 1)"}, log_likelihood=lambda d: binom.logpmf(3, 12, d["p"]))
    >>> round(np.exp(-ps.marginal_likelihood(fit).log_value))
    13
    """
    if not isinstance(fit, Fit):
        raise wrong_model("marginal_likelihood", fit, "a Fit")
    value, error, notes = log_evidence(fit, seed)
    return MarginalLikelihood(repr(fit), value, error, not np.isnan(value), notes)
