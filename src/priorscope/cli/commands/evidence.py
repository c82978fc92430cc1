"""Commands for Bayes factors, surveys and independent priors."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from cyclopts import Parameter

import priorscope as ps
from priorscope.cli.app import NO_DATA, TEXT, Signed, app
from priorscope.cli.building import columns
from priorscope.cli.building.builder import model_from
from priorscope.cli.building.fits import fit_from
from priorscope.cli.data import Data, typed_number
from priorscope.cli.output import Output
from priorscope.cli.values import null_value
from priorscope.errors import InputError


@app.command
def bayes_factor(
    model: str,
    /,
    *,
    prior: str | None = None,
    null: Signed = None,
    null_attach: str | None = None,
    data: Data = NO_DATA,
    output: Output = TEXT,
) -> None:
    """Weigh an effect against none. Groups must be independent: no subject in two.

    Example: `priorscope bayes-factor t-test --t 2.8 --n 30`

    Args:
        model: t-test, one-way, regression, group-variances, or any model that compare takes.
        prior: The alternative's prior. t-test, one-way and regression default to jzs.
        null: A value, or an interval LOW:HIGH. By default, no effect. fit: the null's draws.
        null_attach: fit: the null's model, as for --attach.
    """
    with model_from(model, data) as built:
        other = (
            fit_from(Data([null], attach=null_attach, normalised=data.normalised))
            if null and isinstance(built, ps.Fit)
            else null_value(null)
        )
        output.show(ps.bayes_factor(built, prior, other))


@app.command
def bayes_factor_law(
    *,
    prior_sd: float,
    true_sd: float | None = None,
    true_means: Signed = None,
    repeat: Annotated[int, Parameter(name="--groups")] = 1,
    data: Data = NO_DATA,
    output: Output = TEXT,
) -> None:
    """Show how the one-way Bayes factor behaves under independent normal priors.

    Example: `priorscope bayes-factor-law --sizes 10 --groups 50 --sigma 1 --prior-sd 1 --true-sd 0.3`

    Args:
        prior_sd: The sd of the prior on each group's mean.
        true_sd: The sd of the true means, if they are random.
        true_means: Fixed true means: a column, or a quoted list.
        repeat: The number of groups, if --sizes is one number.
    """
    data.allow("bayes-factor-law", "sizes", "sigma")
    found = replace(data, means=true_means).lists(
        "sizes",
        *(["means"] if true_means else []),
    )
    sigma = data.number("sigma")
    if sigma is None or not 1 <= repeat <= 10**7 or (repeat > 1 and len(found["sizes"]) > 1):
        raise InputError(
            "Give --sigma; and --groups, up to 10 million, only if --sizes is one number."
        )
    output.show(
        ps.bayes_factor_law(
            [*found["sizes"]] * repeat, sigma, prior_sd, true_sd, found.get("means")
        )
    )


@app.command
def select_variables(
    *,
    inclusion: str = "beta(1, 1)",
    slab: str = "unit_information",
    data: Data = NO_DATA,
    output: Output = TEXT,
) -> None:
    """Weigh every subset of up to 25 predictors. --column names the response.

    Example: `priorscope select-variables --data crime.csv --column rate`

    Args:
        inclusion: A beta prior on the chance that a predictor is in the model, or that chance.
        slab: The slopes' prior: unit_information, g(...), hyper_g(...) or jzs(...).
    """
    predictors, response, notes = columns.predictors_and_response(data)
    chance = inclusion if typed_number(inclusion) is None else typed_number(inclusion)
    output.show(ps.select_variables(predictors, response, chance, slab, missing="drop"), notes)


@app.command
def survey_mean(
    *,
    outcomes: str | None = None,
    strata: str | None = None,
    population: float | None = None,
    prior: str = "flat",
    dispersion: str = "flat",
    fpc: bool = False,
    data: Data = NO_DATA,
    output: Output = TEXT,
) -> None:
    """Estimate a population's share of successes from --successes and --n, or from a file.

    Example: `priorscope survey-mean --successes 30 --n 100 --population 1000`

    Args:
        outcomes: The column of yes-or-no outcomes; --column does the same.
        strata: The column of strata.
        population: Its size. With weights, their sum by default.
        prior: A beta prior on the mean that the units' probabilities share.
        dispersion: The prior on their variance, as a share of the most that it can be.
        fpc: Apply a finite-population correction to design-based errors.
    """
    data.allow("survey-mean", "successes", "n", "column", "weights")
    weights = data.weights
    sample: dict[str, Any] = {name: data.number(name) for name in ("successes", "n")}
    sample |= {"weights": weights, "strata": strata}
    notes = []
    if outcomes := outcomes or data.column:
        table = data.table([outcomes, *filter(None, [weights, strata])])
        sample |= {"outcomes": table.numbers(outcomes, yes_no=True), "missing": "drop"}
        sample |= {
            "weights": weights and table.numbers(weights),
            "strata": strata and table.labels(strata),
        }
        notes = table.notes()
    output.show(
        ps.survey_mean(
            **sample, population=population, prior=prior, dispersion=dispersion, fpc=fpc
        ),
        notes,
    )


@app.command
def marginal_likelihood(
    model: Literal["fit"] = "fit", /, *, seed: int = 0, data: Data = NO_DATA, output: Output = TEXT
) -> None:
    """Estimate a fit's evidence by bridge sampling. It needs --attach, or --log-likelihood and --fitted."""
    with model_from(model, data) as built:
        output.show(ps.marginal_likelihood(built, seed=seed))


@app.command
def check_iid(
    model: Literal["fit"] = "fit",
    /,
    *,
    level: float = 0.05,
    data: Data = NO_DATA,
    output: Output = TEXT,
) -> None:
    """Check whether a fit's data contradict an independent prior on a vector.

    Example: `priorscope check-iid fit --data fit.nc --fitted "mu ~ normal(0, 1)"`

    Args:
        level: The p-value below which a vector is flagged.
    """
    with model_from(model, data) as built:
        output.show(ps.check_iid(built, level=level))
