"""The commands. One that starts with `source` takes a model's name, and that model's options."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

from cyclopts import Parameter

import priorscope as ps
from priorscope.analyses.compare import THRESHOLDS
from priorscope.cli import options
from priorscope.cli.options import NO_FILE, TEXT, DataFile, Output, Several, Signed, null_value
from priorscope.cli.source import Source
from priorscope.errors import InputError
from priorscope.models.base import Model
from priorscope.models.calls import RUNS
from priorscope.report.documents import writer_for

F = TypeVar("F", bound=Callable[..., Any])


class ShownIf(NamedTuple):
    """Marks an option that help shows only for the models with this trait."""

    trait: str


FOR_FITS, BY_QUANTITY = ShownIf("has_draws"), ShownIf("by_quantity")
VarNames = Annotated[
    list[str] | None,
    BY_QUANTITY,
    Parameter(
        consume_multiple=True,
        help="The quantities of interest: names, elements or patterns. '~name' leaves one out.",
    ),
]
Runs = Annotated[
    int, FOR_FITS, Parameter(help="The most new runs of the sampler to make. 0 never samples.")
]
Seed = Annotated[int, FOR_FITS, Parameter(help="For the Monte Carlo steps.")]


class Verb(NamedTuple):
    function: Callable[..., int | None]
    # The one model that it takes, whose name may then be left out.
    only: str = ""
    # Which models its help lists.
    takes: Callable[[type[Model]], Any] = lambda _: True
    # Whether it takes a model's design, with no outcome.
    takes_design: bool = False


VERBS: dict[str, Verb] = {}


def verb(**traits: Any) -> Callable[[F], F]:
    def register(function: F) -> F:
        VERBS[function.__name__.replace("_", "-")] = Verb(function, **traits)
        return function

    return register


@verb()
def audit(
    source: Source,
    *,
    prior: list[str] | None = None,
    alternative: list[str] | None = None,
    decision: str | None = None,
    null: Signed = None,
    report: Annotated[Path | None, Parameter(name="--output")] = None,
    fail_on: Literal["alarm", "warning", "unchecked"] | None = None,
    var_names: VarNames = None,
    runs: Runs = RUNS,
    seed: int = 0,
    shown: Output = TEXT,
) -> int:
    """Run every check that applies, and say what matters.

    In the model's place, a TOML file may hold `model` and the options.

    Example: `priorscope audit fit --data fit.nc --output report.html`

    Args:
        prior: The prior that the analysis uses.
        alternative: A prior to try. Repeat for more. By default sensible ones are picked.
        decision: The conclusion at stake, such as "P(theta > 0) > 0.975".
        null: The Bayes factor's null: a value, LOW:HIGH, or in a fit NAME=VALUE.
        report: Write the report here: .html, .md or .json.
        fail_on: Exit with status 3 at a finding this serious. unchecked is the strictest.
    """
    if report:
        writer_for(report)  # a bad name fails before the work
    start = source.priors(prior, "--prior")
    tried = source.several_priors(alternative or [], "--alternative")
    result = ps.audit(
        source.model,
        start,
        tried or None,
        decision,
        null=null_value(null),
        var_names=var_names,
        runs=runs,
        seed=seed,
    )
    if report:
        result.save(report)
    shown.show(result)
    return 3 if fail_on and _fails(result, fail_on) else 0


def _fails(result: ps.Audit, fail_on: str) -> bool:
    if fail_on == "alarm":
        return result.level == "alarm"
    return result.level in ("alarm", "warning") or (
        fail_on == "unchecked" and bool(result.unchecked)
    )


@verb(takes=lambda model: model.has_posterior)
def compare(
    source: Source,
    *,
    alternative: list[str] | None = None,
    prior: list[str] | None = None,
    decision: str | None = None,
    null: Signed = None,
    thresholds: tuple[float, float] = THRESHOLDS,
    var_names: VarNames = None,
    runs: Runs = RUNS,
    seed: Seed = 0,
    output: Output = TEXT,
) -> None:
    """Say how far apart the posteriors under two priors are.

    Example: `priorscope compare binomial --successes 7 --n 20 --prior jeffreys --alternative
    "beta(12, 8)"`

    Args:
        prior: The prior to start from, such as jeffreys or "normal(0, 1)".
        alternative: The prior to try in its place. For a fit, by default that of --refit.
        decision: A conclusion to test under both, such as "P(theta > 0) > 0.975".
        null: For a decision on BF10: a value, LOW:HIGH, or in a fit NAME=VALUE.
        thresholds: The relative distances at which "moderate" and "large" begin.
    """
    start = source.priors(prior, "--prior")
    if (new := source.priors(alternative, "--alternative") or source.take_refit()) is None:
        raise InputError(f"Give --alternative{' or --refit' * source.kind.has_draws}.")
    output.show(
        ps.compare(
            source.model,
            start,
            new,
            decision,
            null=null_value(null),
            thresholds=thresholds,
            var_names=var_names,
            runs=runs,
            seed=seed,
        )
    )


@verb()
def sweep(
    source: Source,
    *,
    prior: list[str],
    over: list[str],
    decision: str | None = None,
    baseline: list[str] | None = None,
    null: Signed = None,
    points: int | None = None,
    quantity: Annotated[str | None, BY_QUANTITY] = None,
    var_names: VarNames = None,
    runs: Runs = RUNS,
    seed: Seed = 0,
    output: Output = TEXT,
) -> None:
    """Vary a value in the prior, and find where the conclusion changes.

    Example: `priorscope sweep t-test --t 2.8 --n 30 --prior "jzs(r)" --over r=0.01:3 --decision "BF10 > 3"`

    Args:
        prior: A prior with a name in a number's place.
        over: NAME=LOW:HIGH, or NAME='1 2 5'. Repeat for a second name.
        decision: Such as "P(theta > 0) > 0.975" or "BF10 > 3".
        baseline: The prior that distances are from.
        null: The Bayes factor's null: a value, LOW:HIGH, or in a fit NAME=VALUE.
        points: How many values to take from a range.
        quantity: The one to summarise.
    """
    entries = options.named(over, "=", "s=0.1:2")
    result = ps.sweep(
        source.model,
        source.priors(prior, "--prior"),
        {name: _values_to_sweep(text) for name, text in entries.items()},
        decision,
        source.priors(baseline, "--baseline"),
        null=null_value(null),
        points=points,
        quantity=quantity,
        var_names=var_names,
        runs=runs,
        seed=seed,
    )
    output.show(result)


def _values_to_sweep(text: str) -> Any:
    if ":" in text:
        return options.interval(text)
    return [options.number(value, "over") for value in text.split()]


@verb(takes=lambda model: model.tilts is not Model.tilts)
def worst_case(
    source: Source,
    *,
    prior: Annotated[list[str] | None, Parameter(alias="--parameter")] = None,
    factor: float = 2,
    scale: float | None = None,
    decision: str | None = None,
    var_names: VarNames = None,
    runs: Runs = RUNS,
    seed: Seed = 0,
    output: Output = TEXT,
) -> None:
    """Find the most that any prior near yours could change.

    Args:
        prior: Your prior. For a fit, the name of one parameter.
        factor: How much another prior's ratio to yours may change per --scale.
        scale: By default, the prior's standard deviation.
        decision: Such as "P(theta > 0) > 0.975".
    """
    if prior and source.kind.has_draws:
        if prior[1:]:
            raise InputError("For a fit, give --parameter once.")
        chosen = prior[0]
    else:
        chosen = source.priors(prior, "--prior")
    output.show(
        ps.worst_case(
            source.model, chosen, factor, scale, decision, var_names=var_names, runs=runs, seed=seed
        )
    )


@verb()
def bayes_factor(
    source: Source,
    *,
    prior: list[str] | None = None,
    null: Signed = None,
    null_attach: Annotated[str | None, FOR_FITS] = None,
    var_names: VarNames = None,
    runs: Runs = RUNS,
    seed: Seed = 0,
    output: Output = TEXT,
) -> None:
    """Weigh an effect against none. Groups must be independent: no subject in two.

    Example: `priorscope bayes-factor t-test --t 2.8 --n 30`

    Args:
        prior: The alternative's prior. t-test, one-way and regression default to jzs.
        null: A value, or an interval LOW:HIGH. By default, no effect. For a fit, NAME=VALUE
            or the null's draws.
        null_attach: The null's model, as for --attach.
    """
    model = source.model
    if null and source.kind.has_draws and ("=" not in null or Path(null).exists()):
        given = {
            "data": [null],
            "attach": null_attach,
            "normalised": source.given.get("normalised"),
        }
        other = Source(source.kind, given).model
    else:
        other = null_value(null)
    output.show(
        ps.bayes_factor(
            model, source.priors(prior, "--prior"), other, var_names=var_names, runs=runs, seed=seed
        )
    )


@verb(takes=lambda model: model.has_posterior and len(model.places) == 1)
def washout_size(
    source: Source,
    *,
    prior: list[str],
    alternative: list[str],
    tolerance: float | None = None,
    relative: float | None = None,
    output: Output = TEXT,
) -> None:
    """Find the sample size from which two priors agree, for data like these.

    Args:
        tolerance: The distance to get below, in the parameter's units.
        relative: Or as compare's relative distance.
    """
    priors = source.priors(prior, "--prior"), source.priors(alternative, "--alternative")
    output.show(ps.washout_size(source.model, *priors, tolerance, relative))


@verb(takes=lambda model: model.outcome_name)
def prior_ess(source: Source, *, prior: list[str], output: Output = TEXT) -> None:
    """Say how many observations a prior is worth."""
    output.show(ps.prior_ess(source.model, source.priors(prior, "--prior")))


@verb(takes=lambda model: model.outcome_name)
def conflict(source: Source, *, prior: list[str], output: Output = TEXT) -> None:
    """Say how surprising the data are under the prior."""
    output.show(ps.conflict(source.model, source.priors(prior, "--prior")))


@verb(takes=lambda model: model.outcome_name, takes_design=True)
def across_outcomes(
    source: Source, *, prior: list[str], alternative: list[str], output: Output = TEXT
) -> None:
    """Before a study, compare two priors at every plausible outcome.

    Example: `priorscope across-outcomes binomial --n 20 --prior flat --alternative "beta(11, 32)"`
    """
    priors = source.priors(prior, "--prior"), source.priors(alternative, "--alternative")
    design = {name: options.number(text, name) for name, text in source.given.items()}
    output.show(ps.across_outcomes(source.kind, *priors, **design))


@verb(only="fit")
def power_scale(
    source: Source,
    *,
    only: list[str] | None = None,
    threshold: float = 0.05,
    var_names: VarNames = None,
    runs: Runs = RUNS,
    seed: Seed = 0,
    output: Output = TEXT,
) -> None:
    """Screen a fit for sensitivity to its priors and its likelihood.

    Example: `priorscope power-scale fit --data fit.nc`

    Args:
        only: Scale only this variable's prior. Repeat for more.
        threshold: The score from which a quantity counts as sensitive.
    """
    output.show(
        ps.power_scale(
            source.model, only, threshold=threshold, var_names=var_names, runs=runs, seed=seed
        )
    )


@verb(only="fit")
def marginal_likelihood(source: Source, *, seed: int = 0, output: Output = TEXT) -> None:
    """Estimate a fit's evidence by bridge sampling. It needs --attach, or --log-likelihood and --fitted."""
    output.show(ps.marginal_likelihood(source.model, seed=seed))


@verb(only="fit")
def check_iid(
    source: Source, *, level: float = 0.05, var_names: VarNames = None, output: Output = TEXT
) -> None:
    """Check whether a fit's data contradict an independent prior on a vector.

    Example: `priorscope check-iid fit --data fit.nc --fitted "mu ~ normal(0, 1)"`

    Args:
        level: The p-value below which a vector is flagged.
    """
    output.show(ps.check_iid(source.model, level=level, var_names=var_names))


@verb()
def bayes_factor_law(
    *,
    sizes: str,
    sigma: float,
    prior_sd: float,
    true_sd: float | None = None,
    true_means: Signed = None,
    groups: int = 1,
    file: DataFile = NO_FILE,
    output: Output = TEXT,
) -> None:
    """Show how the one-way Bayes factor behaves under independent normal priors.

    Example: `priorscope bayes-factor-law --sizes 10 --groups 50 --sigma 1 --prior-sd 1 --true-sd 0.3`

    Args:
        sizes: The groups' sizes: a column, or a quoted list such as '10 12 9'.
        sigma: The known sd of one observation.
        prior_sd: The sd of the prior on each group's mean.
        true_sd: The sd of the true means, if they are random.
        true_means: Fixed true means: a column, or a quoted list.
        groups: The number of groups, if --sizes is one number.
    """
    lists = file.lists([sizes, true_means] if true_means else [sizes])
    if not 1 <= groups <= 10**7 or (groups > 1 and len(lists[sizes]) > 1):
        raise InputError("Give --groups, up to 10 million, only if --sizes is one number.")
    means = lists[true_means] if true_means else None
    output.show(ps.bayes_factor_law([*lists[sizes]] * groups, sigma, prior_sd, true_sd, means))


@verb()
def select_variables(
    *,
    column: Annotated[str, Parameter(allow_leading_hyphen=True)],
    predictors: Several = None,
    inclusion: str = "beta(1, 1)",
    slab: str = "unit_information",
    file: DataFile = NO_FILE,
    output: Output = TEXT,
) -> None:
    """Weigh every subset of up to 25 predictors.

    Example: `priorscope select-variables --data crime.csv --column rate`

    Args:
        column: The column of the response.
        predictors: Their columns. By default, all but --column.
        inclusion: A beta prior on the chance that a predictor is in the model, or that chance.
        slab: The slopes' prior: unit_information, g(...), hyper_g(...) or jzs(...).
    """
    table = file.table([column, *(predictors or ())])
    columns, response = (
        options.predictor_columns(table, predictors, [column]),
        table.numbers(column),
    )
    chance = options.typed_number(inclusion)
    result = ps.select_variables(
        columns, response, inclusion if chance is None else chance, slab, missing="drop"
    )
    output.show(result.with_notes(*table.notes()))


@verb()
def survey_mean(
    *,
    successes: Signed = None,
    n: Signed = None,
    outcomes: Annotated[str | None, Parameter(alias="--column")] = None,
    weights: str | None = None,
    strata: str | None = None,
    population: float | None = None,
    prior: str = "flat",
    dispersion: str = "flat",
    fpc: bool = False,
    file: DataFile = NO_FILE,
    output: Output = TEXT,
) -> None:
    """Estimate a population's share of successes from --successes and --n, or from a file.

    Example: `priorscope survey-mean --successes 30 --n 100 --population 1000`

    Args:
        successes: The number of successes in the sample.
        n: The sample's size.
        outcomes: The column of yes-or-no outcomes.
        weights: The column of 1/probability.
        strata: The column of strata.
        population: Its size. With weights, their sum by default.
        prior: A beta prior on the mean that the units' probabilities share.
        dispersion: The prior on their variance, as a share of the most that it can be.
        fpc: Apply a finite-population correction to design-based errors.
    """
    sample: dict[str, Any] = {
        "successes": successes and options.number(successes, "successes"),
        "n": n and options.number(n, "n"),
        "weights": weights,
        "strata": strata,
    }
    notes = []
    if outcomes:
        table = file.table([outcomes, *filter(None, [weights, strata])])
        sample |= {
            "outcomes": table.numbers(outcomes, yes_no=True),
            "weights": weights and table.numbers(weights),
            "strata": strata and table.labels(strata),
            "missing": "drop",
        }
        notes = table.notes()
    result = ps.survey_mean(
        **sample, population=population, prior=prior, dispersion=dispersion, fpc=fpc
    )
    output.show(result.with_notes(*notes))
