"""Raising one log density to a power, and how far that moves each quantity."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from priorscope.analyses.shared.shifts import pooled
from priorscope.models.attached.backend import Terms, point_totals
from priorscope.models.attached.repair import repair
from priorscope.models.fits.change import Sample
from priorscope.models.fits.fit import Fit
from priorscope.numerics.arrays import Array, quiet
from priorscope.numerics.draws.health import all_sound
from priorscope.numerics.draws.ordered import Ordered
from priorscope.numerics.draws.weights import Weights, most_pareto_k, tail_efficiency

POWERS = (0.99, 1.01)
REMEDY = "Use compare with a stated alternative, or refit."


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
