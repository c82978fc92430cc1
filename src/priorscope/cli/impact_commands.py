"""Commands that measure what a change of prior does."""

from typing import Any, Literal

import priorscope as ps
from priorscope.analyses.verdict import THRESHOLDS
from priorscope.cli.app import NO_DATA, TEXT, app
from priorscope.cli.data import Data
from priorscope.cli.models import model_from
from priorscope.cli.output import Output
from priorscope.cli.values import only_one, priors_by_name


@app.command
def compare(
    model: str,
    /,
    *,
    alternative: list[str],
    prior: list[str] | None = None,
    thresholds: tuple[float, float] = THRESHOLDS,
    data: Data = NO_DATA,
    output: Output = TEXT,
) -> None:
    """Say how far apart the posteriors under two priors are.

    Example: `priorscope compare binomial --successes 7 --n 20 --prior jeffreys --alternative
    "beta(12, 8)"`

    Args:
        model: binomial, poisson, exponential, normal-mean, normal-variance, normal-sd, estimate,
            t-test, likelihood or fit.
        prior: The prior to start from, such as jeffreys or "normal(0, 1)".
        alternative: The prior to try in its place. For a fit, "b ~ normal(0, 1)"; repeat for more.
        thresholds: The relative distances at which "moderate" and "large" begin.
    """
    with model_from(model, data) as built:
        priors = _priors(built, prior, "--prior"), _priors(built, alternative, "--alternative")
        output.show(ps.compare(built, *priors, thresholds=thresholds))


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


def _priors(model: Any, entries: list[str] | None, option: str) -> Any:
    return (
        priors_by_name(entries) or None if isinstance(model, ps.Fit) else only_one(entries, option)
    )
