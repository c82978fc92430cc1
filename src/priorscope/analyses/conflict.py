"""`conflict`: how surprising the data are under the prior."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from priorscope.analyses.result import Result, field, ratio_context, row_labels
from priorscope.errors import wrong_model
from priorscope.models.planning.predictive import Predictive
from priorscope.models.scalar import ScalarModel
from priorscope.numerics.arrays import Array, Numbers, quiet
from priorscope.priors.build import PriorLike
from priorscope.priors.scalar import ScalarPrior

CONFLICT_BELOW = 0.05


@dataclass(frozen=True, repr=False, eq=False)
class Conflict(Result):
    """`p_value` is the prior-predictive chance of data no likelier than these. Ties count."""

    model: ScalarModel
    prior: ScalarPrior
    p_value: Numbers
    _notes: tuple[Any, ...]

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
    """Evans and Moshonov's check for prior-data conflict, in Evans and Jang's invariant form."""
    if not isinstance(model, ScalarModel):
        raise wrong_model("conflict", model, "a one-parameter model, such as Binomial")
    resolved = model.resolve(prior)

    def for_row(row: int) -> tuple[float]:
        one = model.row(row)
        sampling = one.sampling()
        return (Predictive(sampling, resolved).tail_probability(getattr(one, one.statistic())),)

    (p_value,) = model.by_row(for_row)
    notes = (
        ["A p-value is withheld because its integral did not converge."]
        if np.isnan(p_value).any()
        else []
    )
    return Conflict(model, resolved, field(p_value), (*model.notes, *notes))
