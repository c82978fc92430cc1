"""`power_scale`: Kallioinen and others' sensitivity scores, with their reliability."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from priorscope.analyses.by_quantity import Column, FitResult, healthy
from priorscope.analyses.shifts import pooled
from priorscope.errors import InputError, wrong_model
from priorscope.models.attached.backend import Terms, by_point
from priorscope.models.attached.repair import repair
from priorscope.models.fits.change import Sample
from priorscope.models.fits.fit import Fit
from priorscope.numerics.arrays import Array
from priorscope.numerics.distribution import quiet
from priorscope.numerics.draws.chains import MOST_R_HAT
from priorscope.numerics.draws.ordered import Ordered, health
from priorscope.numerics.draws.weights import (
    Weights,
    most_pareto_k,
    pareto_smoothed,
    tail_efficiency,
)

if TYPE_CHECKING:
    import pandas as pd

POWERS = (0.99, 1.01)
CONFLICT = "potential prior-data conflict"
STRONG_PRIOR = "potential strong prior / weak likelihood"
PRIOR_ONLY = "sensitive to the prior; likelihood not judged"
INSENSITIVE = "✓"
UNTESTED = "not testable"
_REMEDY = "Use compare with a stated alternative, or refit."


class Scaling:
    """The weights that raise one log density to each of `POWERS`, or why there are none."""

    @quiet
    def __init__(self, name: str, logs: Array | None, chains: int) -> None:
        self.weights: list[Array] = []
        self.pareto_k, self.problem = np.nan, ""
        self.constant = logs is not None and bool(
            np.ptp(logs) <= 1e-9 * (1 + np.abs(logs).max()) < np.inf
        )
        if logs is None:
            self.problem = (
                "The fit has no log likelihood, so the likelihood was not scaled, and a conflict "
                "can't be told from a prior that outweighs weak data. Save the pointwise log "
                "likelihood (log_lik in Stan), or pass log_likelihood= to Fit."
            )
        elif not np.isfinite(logs).all():
            self.problem = f"The log {name} is NaN or infinite at some draws, so it was not scaled."
        elif self.constant:
            self.problem = (
                f"The {name} is flat over the draws, so power-scaling can't test it. That does not "
                f"make the result robust: its bounds may matter. {_REMEDY}"
            )
        elif health(chains, logs[None])["r_hat"][0] > MOST_R_HAT:
            self.problem = f"The chains have not converged in the log {name}, so it was not scaled."
        else:
            share = tail_efficiency(logs)
            weights, ks = zip(
                *(pareto_smoothed((p - 1) * logs, share) for p in POWERS), strict=True
            )
            self.pareto_k = max(ks)
            if self.pareto_k > most_pareto_k(logs.size) and max(w.max() for w in weights) > 1.5:
                self.problem = (
                    f"The {name}'s scores are withheld: a few draws carry the weight (Pareto k is "
                    f"{self.pareto_k:.2f}). {_REMEDY}"
                )
            else:
                self.weights = list(weights)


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
            partial(_scores, self.fit.draws.chains, self._scalings), selection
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
    found = fit.quantities.map(partial(_scores, fit.draws.chains, [prior, likelihood]))
    for i, scaling in enumerate((prior, likelihood)):
        if moved := _moved_scores(fit, scaling, None if i else log_priors):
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
        notes.append(
            f"Power-scaling can't test the flat prior on {', '.join(flat[:10])}. {_REMEDY}"
        )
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


def _moved_scores(
    fit: Fit, scaling: Scaling, priors: Iterable[str] | None
) -> dict[str, Array] | None:
    """Where the weights are too uneven, the scores from draws that were moved with the model."""
    attachment, names = fit.attachment, list(priors or ())
    if scaling.weights or np.isnan(scaling.pareto_k) or not attachment:
        return None
    if not attachment.terms.log_priors or set(names) - set(attachment.terms.log_priors):
        return None

    def scaled(power: float, terms: Terms) -> Any:
        return (power - 1) * (
            sum(by_point(terms.log_priors[name]) for name in names) if names else terms.log_rest
        )

    samples = [Sample(fit.quantities, Weights(np.zeros(fit.draws.size), 1), moved=False)]
    for power in POWERS:
        joint = attachment.with_changes(extra=partial(scaled, power))
        if not (moved := repair(attachment, joint, fit.draws.chains, widens=False, seed=0)):
            return None
        samples.append(Sample(fit.quantities_at(moved.values), moved.weights, moved=True))
    quantities, (base, *scaling.weights) = pooled(samples)
    scaling.problem = f"The {'prior' if names else 'likelihood'}'s draws were moved with the model."
    return quantities.map(partial(_scores, 1, [scaling], base=base))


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


def _scores(
    chains: int, scalings: Sequence[Scaling], block: Array, base: Array | None = None
) -> dict[str, Array]:
    ordered = Ordered(block, chains)
    even = ordered.cdf(base)
    score, shift = np.zeros((2, len(scalings), len(block)))
    for i, scaling in enumerate(scalings):
        if not scaling.weights:
            score[i] = shift[i] = np.nan
        for power, weights in zip(POWERS, scaling.weights, strict=False):
            cdf, step = ordered.cdf(weights), len(POWERS) * abs(np.log2(power))
            score[i] += ordered.jensen_shannon(even, cdf) / step
            shift[i] += ordered.area(even, cdf) / step
    return {"score": score, "shift": shift, "finite": ordered.finite, "r_hat": ordered.r_hat()}
