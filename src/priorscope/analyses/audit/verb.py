"""`audit`: a list of checks."""

from typing import Any

from priorscope.analyses.audit import checks, draws
from priorscope.analyses.audit.record import Audit, Record
from priorscope.errors import wrong_model
from priorscope.language.decisions import as_decision
from priorscope.models.base import Model
from priorscope.models.calls import RUNS, VarNames
from priorscope.notes import Note
from priorscope.numerics.arrays import quiet

CHECKS = (
    draws.sampler,
    checks.evidence,
    draws.power_scaling,
    draws.independence,
    checks.alternatives,
)
CHECKS_OF_ONE_ANALYSIS = (checks.tipping_points, checks.worst_tilt, checks.strength)


@quiet
def audit(
    model: Model,
    prior: Any = None,
    alternatives: Any = None,
    decision: str | None = None,
    *,
    null: Any = None,
    var_names: VarNames = None,
    runs: int = RUNS,
    seed: int = 0,
) -> Audit:
    """Check how much of an analysis comes from its prior.

    Parameters
    ----------
    model
        Any model, or a `Fit`.
    prior
        The prior that the analysis uses. A fit has its own.
    alternatives
        A list of priors to try. By default: narrower, wider, heavier-tailed and reference ones.
    decision
        The conclusion at stake, such as ``"P(theta > 0) > 0.975"`` or ``"BF10 > 3"``.
    null
        The null hypothesis, for a Bayes factor.
    var_names
        Of a fit's quantities, those of interest: names, elements or patterns.
    runs
        The most new runs of the sampler that the call may make on a fit. 0 never samples.
    seed
        For a fit's Monte Carlo steps.

    Returns
    -------
    Audit
        Its `save` writes the report.

    Examples
    --------
    >>> import priorscope as ps
    >>> result = ps.audit(ps.Binomial(14, 24), "beta(11, 32)", decision="P(theta > 0.3) > 0.9")
    >>> result.level
    'alarm'
    """
    if not isinstance(model, Model):
        raise wrong_model("audit", model, "any model or a Fit")
    with model.for_call(var_names, runs, seed) as model:
        posterior, rule = model.as_analysed(prior, seed), as_decision(decision)
        # A bad prior or an unknown name is an error, and not a check that was skipped.
        if model.has_posterior:
            posterior.shift_to(posterior)
        if rule:
            posterior.measure([each for each in rule.conditions if each.names], null)
        stated = {f"stated #{i}": each for i, each in enumerate(_listed(model, alternatives), 1)}
        record = Record(posterior, stated, rule, null, seed)
        for check in CHECKS if model.shape else CHECKS + CHECKS_OF_ONE_ANALYSIS:
            check(record)
        if model.shape:
            record.unchecked.append(Note("not_for_a_batch"))
        return record.finish()


def _listed(model: Model, alternatives: Any) -> list[Any]:
    """A tuple is one alternative to a model with several priors."""
    several = isinstance(alternatives, tuple) and len(model.places) < 2
    if isinstance(alternatives, list) or several:
        return list(alternatives)
    return [] if alternatives is None else [alternatives]
