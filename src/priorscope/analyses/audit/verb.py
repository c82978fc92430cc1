"""The audit's entrance: it checks the arguments and picks the checks."""

from typing import Any

from priorscope.analyses.audit.of_fit import audit_fit
from priorscope.analyses.audit.of_model import audit_model
from priorscope.analyses.audit.record import Audit, Record
from priorscope.errors import InputError, wrong_model
from priorscope.fits.fit import Fit
from priorscope.language.decisions import as_decision
from priorscope.models.base import Model
from priorscope.models.difference import Difference
from priorscope.numerics.arrays import quiet


@quiet
def audit(
    model: Model | Fit,
    prior: Any = None,
    alternatives: Any = None,
    decision: str | None = None,
    *,
    null: Any = None,
    seed: int = 0,
) -> Audit:
    """Check how much of an analysis comes from its prior. `save` writes the report.

    Args:
        model: Any model, or a `Fit`.
        prior: The prior that the analysis uses. A fit has its own.
        alternatives: A list of priors to try. By default: narrower, wider, heavier-tailed and reference.
        decision: The conclusion at stake, such as "P(theta > 0) > 0.975" or "BF10 > 3".
        null: The null hypothesis, for a Bayes factor.
    """
    record = Record(model, as_decision(decision), null, seed)
    if alternatives is not None and not isinstance(alternatives, list):
        several = isinstance(alternatives, tuple) and not isinstance(model, Difference)
        alternatives = list(alternatives) if several else [alternatives]
    if isinstance(model, Fit):
        if prior is not None:
            raise InputError(
                "A fit's own priors are audited. State them in Fit, and others in alternatives."
            )
        audit_fit(record, model, alternatives)
    elif isinstance(model, Model):
        if prior is None and model.default_prior is None:
            raise InputError(f"Give the prior to audit; {type(model).__name__} has no default.")
        audit_model(record, model, model.default_prior if prior is None else prior, alternatives)
    else:
        raise wrong_model("audit", model, "any model or a Fit")
    return record.finish()
