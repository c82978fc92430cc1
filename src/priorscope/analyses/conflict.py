"""`conflict`: how surprising the data are under the prior."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from priorscope.analyses.result import Result, field, ratio_context, row_labels
from priorscope.errors import wrong_model
from priorscope.models.planning.predictive import Predictive
from priorscope.models.scalar import ScalarModel
from priorscope.notes import Note
from priorscope.numerics.arrays import Array, Numbers, quiet
from priorscope.priors.build import PriorLike
from priorscope.priors.scalar import ScalarPrior

CONFLICT_BELOW = 0.05


@dataclass(frozen=True, repr=False, eq=False)
class Conflict(Result):
    """What `conflict` returns.

    Attributes
    ----------
    p_value : float or ndarray
        The prior-predictive chance of data no likelier than these. Ties count.
    reliable : bool or ndarray
        False where the p-value is withheld, as NaN.
    model, prior
        What was checked, with the prior as the model understood it.

    Examples
    --------
    >>> import priorscope as ps
    >>> ps.conflict(ps.Binomial(19, 20), "beta(11, 32)").p_value < 0.05
    True
    """

    model: ScalarModel
    prior: ScalarPrior
    p_value: Numbers
    _notes: tuple[Note, ...]

    verb = "conflict"

    @property
    def reliable(self) -> Numbers:
        return field(~np.isnan(self.p_value))

    @quiet
    def curve(self) -> tuple[Array, Array, float]:
        """For one analysis: values of the statistic, their relative likelihood, and the observed one."""
        sampling = self.model.sampling()
        predictive = Predictive(sampling, self.prior)
        observed = getattr(self.model, self.model.statistic())
        grid = predictive.grid()
        logs = predictive.log_density(grid)
        bulk = [*grid[logs > np.nanmax(logs) - 4], observed]
        grid = np.union1d(np.linspace(min(bulk), max(bulk), 200), bulk)
        grid = np.unique(np.round(grid)) if sampling.discrete else grid
        logs = predictive.log_density(grid)
        return grid, np.exp(logs - np.nanmax(logs)), observed

    def _columns(self) -> Mapping[str, Any]:
        return row_labels(self.model) | self._fields("p_value", "reliable")

    def _context(self) -> Mapping[str, Any]:
        return {"model": repr(self.model), "prior": self.prior} | ratio_context(
            self.model, self.prior
        )


@quiet
def conflict(model: ScalarModel, prior: PriorLike) -> Conflict:
    """Check for prior-data conflict: how surprising the data are under the prior.

    Parameters
    ----------
    model : Binomial, Poisson, Estimate or another one-parameter model
        The data. A batch gives one p-value a row.
    prior : str, Prior or distribution
        A proper prior.

    Returns
    -------
    Conflict
        Its `p_value` does not depend on the scale on which the data are summarised.

    References
    ----------
    Evans, M. and Moshonov, H. (2006). Checking for prior-data conflict. Bayesian Analysis 1, 893-914.

    Evans, M. and Jang, G. H. (2010). Invariant P-values for model checking. Annals of Statistics 38,
    512-525.

    Examples
    --------
    >>> import priorscope as ps
    >>> round(ps.conflict(ps.Estimate(2.5, se=0.6), "normal(0, 0.8)").p_value, 3)
    0.012
    """
    if not isinstance(model, ScalarModel):
        raise wrong_model("conflict", model, "a one-parameter model, such as Binomial")
    resolved = model.resolve(prior)

    def for_row(row: int) -> tuple[float]:
        one = model.row(row)
        predictive = Predictive(one.sampling(), resolved)
        return (predictive.tail_probability(getattr(one, one.statistic())),)

    (p_value,) = model.by_row(for_row)
    notes = [Note("conflict_not_converged")] if np.isnan(p_value).any() else []
    return Conflict(model, resolved, field(p_value), (*model.notes, *notes))
