"""`power_scale`: Kallioinen and others' sensitivity scores, with their reliability."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from priorscope.analyses.result import Column, FitResult, healthy
from priorscope.analyses.shared.shifts import pooled
from priorscope.errors import InputError, wrong_model
from priorscope.fits.fit import Fit
from priorscope.fits.routes.change import Sample
from priorscope.fits.routes.repair import repair
from priorscope.fits.runs.levels import Levels, levels, log_priors
from priorscope.fits.samplers.backend import Terms, point_totals
from priorscope.numerics.arrays import Array, quiet
from priorscope.numerics.draws.ordered import Ordered, all_sound
from priorscope.numerics.draws.weights import Weights, most_pareto_k, tail_efficiency

POWERS = (0.99, 1.01)
REMEDY = "Use compare with a stated alternative, or refit."
if TYPE_CHECKING:
    import pandas as pd

CONFLICT = "potential prior-data conflict"
STRONG_PRIOR = "potential strong prior / weak likelihood"
PRIOR_ONLY = "sensitive to the prior; likelihood not judged"
INSENSITIVE = "✓"
UNTESTED = "not testable"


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
                f"make the result robust: its bounds may matter. {REMEDY}"
            )
        elif not all_sound(chains, logs[None]):
            self.problem = f"The chains have not converged in the log {name}, so it was not scaled."
        else:
            share = tail_efficiency(logs)
            scaled = [Weights((power - 1) * logs, chains, share) for power in POWERS]
            weights = [each.smoothed for each in scaled]
            self.pareto_k = max(each.pareto_k for each in scaled)
            if self.pareto_k > most_pareto_k(logs.size) and max(w.max() for w in weights) > 1.5:
                self.problem = (
                    f"The {name}'s scores are withheld: a few draws carry the weight (Pareto k is "
                    f"{self.pareto_k:.2f}). {REMEDY}"
                )
            else:
                self.weights = weights


def moved_scores(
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
            sum(point_totals(terms.log_priors[name]) for name in names) if names else terms.log_rest
        )

    samples = [Sample(fit.quantities, Weights(np.zeros(fit.draws.size), 1), moved=False)]
    for power in POWERS:
        joint = attachment.with_changes(extra=partial(scaled, power))
        if not (moved := repair(attachment, joint, fit.draws.chains, widens=False, seed=0)):
            return None
        samples.append(Sample(fit.quantities_at(moved.values), moved.weights, moved=True))
    quantities, (base, *scaling.weights) = pooled(samples)
    scaling.problem = f"The {'prior' if names else 'likelihood'}'s draws were moved with the model."
    return quantities.map(lambda block: score_block([scaling], Ordered(block), base))


def score_block(
    scalings: Sequence[Scaling], ordered: Ordered, base: Array | None = None
) -> dict[str, Array]:
    even = ordered.cdf(base)
    score, shift = np.zeros((2, len(scalings), len(ordered.values)))
    for i, scaling in enumerate(scalings):
        if not scaling.weights:
            score[i] = shift[i] = np.nan
        for power, weights in zip(POWERS, scaling.weights, strict=False):
            cdf, step = ordered.cdf(weights), len(POWERS) * abs(np.log2(power))
            distance, area = ordered.sensitivity(even, cdf)
            score[i] += distance / step
            shift[i] += area / step
    return {"score": score, "shift": shift, "finite": ordered.finite}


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
    _notes: tuple[Any, ...]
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
