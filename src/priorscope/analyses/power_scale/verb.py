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
from priorscope.models.fits.levels import Levels, levels, log_priors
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
    power. `scaled` lists the priors that were scaled together.
    """

    fit: Fit
    threshold: float
    pareto_k: Mapping[str, float]
    notes: tuple[str, ...]
    _table: Mapping[str, Array]
    scaled: tuple[str, ...]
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
    def by_prior(self) -> "pd.DataFrame":
        """The score of each quantity (a row) when only one prior (a column) is scaled."""
        import pandas as pd

        return pd.DataFrame(
            self._all_by_prior.T, index=self.names, columns=[*self._log_priors], copy=True
        )

    @cached_property
    def _all_by_prior(self) -> Array:
        return self._by_prior(np.arange(len(self.names)))

    @cached_property
    def _scalings(self) -> list[Scaling]:
        return [Scaling("prior", logs, self.fit.draws.chains) for logs in self._log_priors.values()]

    def _by_prior(self, selection: Array) -> Array:
        found = self.fit.scan(partial(score_block, self._scalings), selection)
        return np.where(
            found["finite"] & (self._table["healthy"][selection]), found["score"], np.nan
        )

    def responsible(self, rows: Iterable[int]) -> list[str | None]:
        """For the quantities in these rows, the prior to which each is most sensitive."""
        selection, places = np.unique(np.fromiter(rows, dtype=int), return_inverse=True)
        if not selection.size:
            return []
        scores = np.nan_to_num(self._by_prior(selection))[: len(self.scaled), places]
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
        only: The variables, elements or patterns whose priors to scale. By default the
            top-level ones.
        threshold: The score from which a quantity counts as sensitive.
    """
    if not isinstance(fit, Fit):
        raise wrong_model("power_scale", fit, "a Fit")
    if not (isinstance(threshold, int | float) and 0 < threshold < np.inf):
        raise InputError(f"threshold must be positive; got {threshold}.")
    chosen = _chosen(fit, None if only is None else np.ravel(only).tolist())
    notes = _left_out(fit, chosen) if only is None else []
    prior = Scaling("prior", np.sum(list(chosen.top.values()), axis=0), fit.draws.chains)
    likelihood = Scaling("likelihood", fit.log_likelihood, fit.draws.chains)
    found = fit.scan(partial(score_block, [prior, likelihood]))
    for i, scaling in enumerate((prior, likelihood)):
        if moved := moved_scores(fit, scaling, None if i else chosen.top):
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
        flat := [name for name, logs in chosen.top.items() if np.ptp(logs) == 0]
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
    apart = chosen.top | chosen.unclear
    return PowerScaling(fit, threshold, pareto_k, tuple(notes), table, tuple(chosen.top), apart)


def _chosen(fit: Fit, only: Sequence[str] | None) -> Levels:
    if only is not None:
        if not only:
            raise InputError("only must name at least one variable.")
        if fit.fitted.summed is not None and set(only) == set(fit.draws.summed_log_prior):
            return Levels({", ".join(only): fit.fitted.summed}, {}, {})
        selection = np.unique(np.concatenate([fit.quantities.select(key) for key in only]))
        return Levels(log_priors(fit, selection), {}, {})
    if (found := levels(fit)).top:
        return found
    if found.lower:
        raise InputError(
            f"No top-level prior is known: the prior on {next(iter(found.lower))} depends on other "
            "parameters. State theirs, or name it in only= to scale it all the same."
        )
    raise InputError(
        "".join(f"{fit.parameters.why_not(name)} " for name in fit.misplaced[:1])
        + "No prior is known: the fit has no stored log prior. State the fitted priors, as in "
        "priors={'b': 'normal(0, 1)'} in Fit, or --fitted 'b ~ normal(0, 1)'."
    )


def _left_out(fit: Fit, found: Levels) -> list[str]:
    notes = [
        f"The stored log prior of {name} was not scaled. {fit.parameters.why_not(name)}"
        for name in fit.misplaced
    ]
    if (summed := ", ".join(fit.draws.summed_log_prior)) in found.top:
        notes.append(
            f"The summed log prior, {summed}, was scaled as one. State all its terms to scale stated priors."
        )
    if found.lower:
        notes.append(
            f"The prior on {', '.join([*found.lower][:10])} depends on other parameters, so it is a "
            "level of the hierarchy, and was not scaled."
        )
    if found.unclear:
        notes.append(
            f"The prior on {', '.join([*found.unclear][:10])} was left out of the total, since it may be a "
            "level of a hierarchy, as standard normal offsets are. by_prior has its scores. If it is "
            "a choice of yours, name it in only=, or attach the model."
        )
    return notes
