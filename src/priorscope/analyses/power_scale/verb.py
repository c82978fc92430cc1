"""`power_scale`: Kallioinen and others' sensitivity scores, with their reliability."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from priorscope.analyses.power_scale.scaling import REMEDY, Scaling, moved_scores, score_block
from priorscope.analyses.shared.by_quantity import Column, FitResult, healthy
from priorscope.errors import InputError, wrong_model
from priorscope.models.fits.fit import Fit
from priorscope.numerics.arrays import Array, quiet

if TYPE_CHECKING:
    import pandas as pd

CONFLICT = "potential prior-data conflict"
STRONG_PRIOR = "potential strong prior / weak likelihood"
PRIOR_ONLY = "sensitive to the prior; likelihood not judged"
INSENSITIVE = "✓"
UNTESTED = "not testable"


@dataclass(frozen=True, repr=False, eq=False)
class PowerScaling(FitResult):
    """How much each quantity responds when the prior, or the likelihood, is raised to a power.

    `prior` and `likelihood` are ArviZ's and priorsense's scores. `prior_shift` and
    `likelihood_shift` are Wasserstein distances in the quantity's own units, per doubling of the
    power. `scaled` lists the priors that were scaled.
    """

    fit: Fit
    threshold: float
    pareto_k: Mapping[str, float]
    notes: tuple[str, ...]
    _table: Mapping[str, Array]
    _log_priors: Mapping[str, Array]

    verb = "power_scale"
    prior = Column()
    likelihood = Column()
    diagnosis = Column()
    prior_shift = Column()
    likelihood_shift = Column()
    prior_reliable = Column()
    likelihood_reliable = Column()
    reliable = Column()

    @property
    def scaled(self) -> tuple[str, ...]:
        return tuple(self._log_priors)

    @property
    def by_prior(self) -> "pd.DataFrame":
        """The score of each quantity (a row) when only one prior (a column) is scaled."""
        import pandas as pd

        return pd.DataFrame(self._all_by_prior.T, index=self.names, columns=self.scaled, copy=True)

    @cached_property
    def _all_by_prior(self) -> Array:
        return self._by_prior(np.arange(len(self.names)))

    @cached_property
    def _scalings(self) -> list[Scaling]:
        return [Scaling("prior", logs, self.fit.draws.chains) for logs in self._log_priors.values()]

    def _by_prior(self, selection: Array) -> Array:
        found = self.fit.quantities.map(
            partial(score_block, self.fit.draws.chains, self._scalings), selection
        )
        return np.where(
            found["finite"] & (self._table["healthy"][selection]), found["score"], np.nan
        )

    def responsible(self, rows: Iterable[int]) -> list[str | None]:
        """For the quantities in these rows, the prior to which each is most sensitive."""
        selection, places = np.unique(np.fromiter(rows, dtype=int), return_inverse=True)
        if not selection.size:
            return []
        scores = np.nan_to_num(self._by_prior(selection))[:, places]
        return [self.scaled[column.argmax()] if column.any() else None for column in scores.T]

    def _columns(self) -> Mapping[str, Any]:
        return {name: values for name, values in super()._columns().items() if name != "healthy"}

    def _context(self) -> Mapping[str, Any]:
        return {
            "model": repr(self.fit),
            "scaled": self.scaled,
            "threshold": self.threshold,
            "pareto_k": self.pareto_k,
        }


@quiet
def power_scale(
    fit: Fit, only: str | Sequence[str] | None = None, *, threshold: float = 0.05
) -> PowerScaling:
    """Screen every quantity in a fit for sensitivity to the prior and to the likelihood.

    Args:
        fit: A fit whose priors are stated or stored.
        only: The variables, elements or patterns whose priors to scale. By default all that are
            known, or with the model attached, the top-level ones.
        threshold: The score from which a quantity counts as sensitive.
    """
    if not isinstance(fit, Fit):
        raise wrong_model("power_scale", fit, "a Fit")
    if not (isinstance(threshold, int | float) and 0 < threshold < np.inf):
        raise InputError(f"threshold must be positive; got {threshold}.")
    log_priors, total, notes = _log_priors(fit, None if only is None else np.ravel(only).tolist())
    prior = Scaling("prior", total, fit.draws.chains)
    likelihood = Scaling("likelihood", fit.log_likelihood, fit.draws.chains)
    found = fit.quantities.map(partial(score_block, fit.draws.chains, [prior, likelihood]))
    for i, scaling in enumerate((prior, likelihood)):
        if moved := moved_scores(fit, scaling, None if i else log_priors):
            found["score"][i], found["shift"][i] = (
                np.where(moved["finite"], moved[k][0], np.nan) for k in ("score", "shift")
            )
    usable, health_notes = healthy(fit, found)
    scores, shifts = (np.where(usable, found[name], np.nan) for name in ("score", "shift"))
    sensitive, known = scores >= threshold, ~np.isnan(scores)
    diagnosis = np.select(
        [usable & prior.constant, ~known[0], ~sensitive[0], ~known[1], sensitive[1]],
        [UNTESTED, "unreliable", INSENSITIVE, PRIOR_ONLY, CONFLICT],
        STRONG_PRIOR,
    )
    if not prior.constant and (
        flat := [name for name, logs in log_priors.items() if np.ptp(logs) == 0]
    ):
        notes.append(f"Power-scaling can't test the flat prior on {', '.join(flat[:10])}. {REMEDY}")
    table = {
        "prior": scores[0],
        "likelihood": scores[1],
        "diagnosis": diagnosis.astype(object),
        "prior_shift": shifts[0],
        "likelihood_shift": shifts[1],
        "prior_reliable": known[0],
        "likelihood_reliable": known[1],
        "reliable": known[0] & (known[1] | (fit.log_likelihood is None)),
        "healthy": usable,
    }
    notes = [*filter(None, [prior.problem, likelihood.problem]), *health_notes, *fit.notes, *notes]
    pareto_k = {"prior": prior.pareto_k, "likelihood": likelihood.pareto_k}
    return PowerScaling(fit, threshold, pareto_k, tuple(notes), table, log_priors)


def _log_priors(fit: Fit, only: Sequence[str] | None) -> tuple[dict[str, Array], Array, list[str]]:
    """Each prior's log density, the total to scale, and notes."""
    fitted, quantities = fit.fitted, fit.quantities
    chosen = fitted.known
    if only is None and fit.attachment:
        only = fit.attachment.top_level or None
    if only is not None:
        if not only:
            raise InputError("only must name at least one variable.")
        chosen = np.unique(np.concatenate([quantities.select(key) for key in only]))
    logs = {}
    for name, places in quantities.split(chosen):
        part = quantities.of(name)[places]
        logs[quantities.describe(part)] = fitted.log_density(fitted.on(part, recognising=False))
    summed = fitted.summed() if only is None and not fitted.stated_explain_summed else None
    if summed is not None:
        name = ", ".join(fit.draws.summed_log_prior)
        scaled = {name: summed, **{key: logs[key] for key in fit.draws.log_prior if key in logs}}
        note = f"The summed log prior, {name}, was scaled as a whole. State all its terms to scale stated priors."
        return scaled, np.sum(list(scaled.values()), axis=0), [note]
    if not logs:
        raise InputError(
            "No prior is known: the fit has no stored log prior. State the fitted priors, as in "
            "priors={'b': 'normal(0, 1)'} in Fit, or --fitted 'b ~ normal(0, 1)'."
        )
    return logs, np.sum(list(logs.values()), axis=0), []
