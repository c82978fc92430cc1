"""`compare`: how far apart the posteriors under two priors are."""

from typing import Any

from priorscope.analyses.compare.of_fit import FitComparison, compare_fit
from priorscope.analyses.compare.of_model import Comparison, compare_scalar
from priorscope.analyses.shared.verdict import THRESHOLDS, checked_thresholds
from priorscope.errors import InputError, wrong_model
from priorscope.fits.fit import Fit
from priorscope.language.decisions import as_decision
from priorscope.models.scalar import OneNumberModel
from priorscope.priors.build import PriorLike


def compare(
    model: OneNumberModel | Fit,
    prior: PriorLike = None,
    alternative: PriorLike = None,
    decision: str | None = None,
    *,
    null: Any = None,
    thresholds: tuple[float, float] = THRESHOLDS,
    seed: int = 0,
) -> Comparison | FitComparison:
    """How far apart are the posteriors under two priors, in the parameter's own units?

    Args:
        model: The data, such as `Binomial(successes=7, n=20)`, or a `Fit`.
        prior: The prior to start from, whose posterior is the yardstick for the verdict. A fit
            starts from its fitted priors, except for those that this maps to others.
        alternative: The prior to try in its place. For a fit, a dict of those that change.
        decision: A conclusion to test under both, such as "P(theta > 0) > 0.975" or "BF10 > 3".
        null: The null hypothesis, for a decision on a Bayes factor.
        thresholds: The relative distances at which "moderate" and "large" begin.
        seed: For moving a fit's draws, when its model is attached and weights alone fail.
    """
    thresholds = checked_thresholds(thresholds)
    if isinstance(model, Fit):
        if not alternative:
            raise InputError("Name the priors to change: alternative={'b': 'normal(0, 1)'}.")
        return compare_fit(model, prior, alternative, as_decision(decision), null, thresholds, seed)
    if not isinstance(model, OneNumberModel):
        raise wrong_model(
            "compare", model, "a one-parameter model, such as Binomial, a Difference or a Fit"
        )
    if prior is None or alternative is None:
        raise InputError("compare needs two priors for this model: prior and alternative.")
    return compare_scalar(model, prior, alternative, as_decision(decision), null, thresholds)
