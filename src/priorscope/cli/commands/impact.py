"""Commands that measure what a change of prior does."""

from typing import Literal

import priorscope as ps
from priorscope.analyses.shared.verdict import THRESHOLDS
from priorscope.cli.app import NO_DATA, TEXT, Signed, app
from priorscope.cli.building.builder import model_from
from priorscope.cli.data import Data
from priorscope.cli.output import Output
from priorscope.cli.values import null_value, prior_for


@app.command
def compare(
    model: str,
    /,
    *,
    alternative: list[str],
    prior: list[str] | None = None,
    decision: str | None = None,
    null: Signed = None,
    thresholds: tuple[float, float] = THRESHOLDS,
    data: Data = NO_DATA,
    output: Output = TEXT,
) -> None:
    """Say how far apart the posteriors under two priors are.

    Example: `priorscope compare binomial --successes 7 --n 20 --prior jeffreys --alternative
    "beta(12, 8)"`

    Args:
        model: binomial, poisson, exponential, normal-mean, normal-variance, normal-sd, estimate,
            t-test, likelihood, difference or fit.
        prior: The prior to start from, such as jeffreys or "normal(0, 1)".
        alternative: The prior to try in its place. For a fit, "b ~ normal(0, 1)"; repeat for more.
        decision: A conclusion to test under both, such as "P(theta > 0) > 0.975".
        null: For a decision on BF10: a value, or LOW:HIGH.
        thresholds: The relative distances at which "moderate" and "large" begin.
    """
    with model_from(model, data) as built:
        priors = prior_for(built, prior, "--prior"), prior_for(built, alternative, "--alternative")
        output.show(
            ps.compare(built, *priors, decision, null=null_value(null), thresholds=thresholds)
        )


@app.command
def power_scale(
    model: Literal["fit"] = "fit",
    /,
    *,
    only: list[str] | None = None,
    threshold: float = 0.05,
    data: Data = NO_DATA,
    output: Output = TEXT,
) -> None:
    """Screen a fit for sensitivity to its priors and its likelihood.

    Example: `priorscope power-scale fit --data fit.nc`

    Args:
        only: Scale only this variable's prior. Repeat for more.
        threshold: The score from which a quantity counts as sensitive.
    """
    with model_from(model, data) as built:
        output.show(ps.power_scale(built, only, threshold=threshold))
