"""Commands that ask whether a conclusion would change, and what a prior is worth."""

from typing import Annotated, Any

from cyclopts import Parameter

import priorscope as ps
from priorscope.cli.app import NO_DATA, TEXT, Signed, app
from priorscope.cli.building.builder import model_from
from priorscope.cli.building.catalogue import kind_named
from priorscope.cli.data import Data, typed_number
from priorscope.cli.output import Output
from priorscope.cli.values import interval, named, null_value, prior_for


@app.command
def sweep(
    model: str,
    /,
    *,
    prior: list[str],
    over: list[str],
    decision: str | None = None,
    baseline: list[str] | None = None,
    null: Signed = None,
    points: int | None = None,
    quantity: str | None = None,
    data: Data = NO_DATA,
    output: Output = TEXT,
) -> None:
    """Vary a value in the prior, and find where the conclusion changes.

    Example: `priorscope sweep t-test --t 2.8 --n 30 --prior "jzs(r)" --over r=0.01:3 --decision "BF10 > 3"`

    Args:
        model: Any model that compare or bayes-factor takes.
        prior: A prior with a name in a number's place.
        over: NAME=LOW:HIGH, or NAME='1 2 5'. Repeat for a second name.
        decision: Such as "P(theta > 0) > 0.975" or "BF10 > 3".
        baseline: The prior that distances are from.
        null: The Bayes factor's null: a value, or LOW:HIGH.
        points: How many values to take from a range.
        quantity: For a fit, the one to summarise.
    """
    ranges = {
        name: interval(text) if ":" in text else [typed_number(value) for value in text.split()]
        for name, text in named(over, "=", "s=0.1:2").items()
    }
    with model_from(model, data) as built:
        swept, start = prior_for(built, prior, "--prior"), prior_for(built, baseline, "--baseline")
        output.show(
            ps.sweep(
                built,
                swept,
                ranges,
                decision,
                start,
                null=null_value(null),
                points=points,
                quantity=quantity,
            )
        )


@app.command
def worst_case(
    model: str,
    /,
    *,
    prior: Annotated[str | None, Parameter(alias="--parameter")] = None,
    factor: float = 2,
    scale: float | None = None,
    decision: str | None = None,
    data: Data = NO_DATA,
    output: Output = TEXT,
) -> None:
    """Find the most that any prior near yours could change.

    Args:
        model: A one-parameter model, or fit.
        prior: Your prior. For a fit, the name of one parameter.
        factor: How much another prior's ratio to yours may change per --scale.
        scale: By default, the prior's standard deviation.
        decision: Such as "P(theta > 0) > 0.975".
    """
    with model_from(model, data) as built:
        output.show(ps.worst_case(built, prior, factor, scale, decision))


@app.command
def washout_size(
    model: str,
    /,
    *,
    prior: str,
    alternative: str,
    tolerance: float | None = None,
    relative: float | None = None,
    data: Data = NO_DATA,
    output: Output = TEXT,
) -> None:
    """Find the sample size from which two priors agree, for data like these.

    Args:
        model: A one-parameter model.
        tolerance: The distance to get below, in the parameter's units.
        relative: Or as compare's relative distance.
    """
    with model_from(model, data) as built:
        output.show(ps.washout_size(built, prior, alternative, tolerance, relative))


@app.command
def prior_ess(model: str, /, *, prior: str, data: Data = NO_DATA, output: Output = TEXT) -> None:
    """Say how many observations a prior is worth.

    Args:
        model: A one-parameter model, with its data.
    """
    with model_from(model, data) as built:
        output.show(ps.prior_ess(built, prior))


@app.command
def conflict(model: str, /, *, prior: str, data: Data = NO_DATA, output: Output = TEXT) -> None:
    """Say how surprising the data are under the prior.

    Args:
        model: A one-parameter model.
    """
    with model_from(model, data) as built:
        output.show(ps.conflict(built, prior))


@app.command
def across_outcomes(
    model: str, /, *, prior: str, alternative: str, data: Data = NO_DATA, output: Output = TEXT
) -> None:
    """Before a study, compare two priors at every plausible outcome.

    Example: `priorscope across-outcomes binomial --n 20 --prior flat --alternative "beta(11, 32)"`

    Args:
        model: A one-parameter model. Give its design, such as --n, and no outcome.
    """
    design: dict[str, Any] = {
        name: data.number(name) for name in data.allow(model, "n", "sigma", "se")
    }
    output.show(ps.across_outcomes(kind_named(model), prior, alternative, **design))
