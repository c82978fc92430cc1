"""The command that runs every check."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import priorscope as ps
from priorscope.analyses.audit.record import LEVELS
from priorscope.cli.app import NO_DATA, TEXT, Signed, app
from priorscope.cli.building.builder import model_from
from priorscope.cli.data import Data
from priorscope.cli.output import Output
from priorscope.cli.values import null_value, prior_for
from priorscope.report.documents import writer_for


@app.command
def audit(
    model: str,
    /,
    *,
    prior: list[str] | None = None,
    alternative: list[str] | None = None,
    decision: str | None = None,
    null: Signed = None,
    report: Annotated[Path | None, Parameter(name="--output")] = None,
    fail_on: Literal["alarm", "warning", "unchecked"] | None = None,
    seed: int = 0,
    data: Data = NO_DATA,
    shown: Output = TEXT,
) -> int:
    """Run every check that applies, and say what matters.

    Example: `priorscope audit fit --data fit.nc --output report.html`

    Args:
        model: Any model, or fit; or a TOML file whose keys are these options and `model`.
        prior: The prior that the analysis uses.
        alternative: A prior to try. Repeat for more. By default sensible ones are picked.
        decision: The conclusion at stake, such as "P(theta > 0) > 0.975".
        null: The Bayes factor's null: a value, or LOW:HIGH.
        report: Write the report here: .html, .md or .json.
        fail_on: Exit with status 3 at a finding this serious. unchecked is the strictest.
    """
    if report:
        writer_for(report)  # a bad name fails before the work
    with model_from(model, data) as built:
        each, entries = 1 + isinstance(built, ps.Difference), alternative or []
        tried = [
            prior_for(built, entries[i : i + each], "--alternative")
            for i in range(0, len(entries), each)
        ]
        result = ps.audit(
            built,
            prior_for(built, prior, "--prior"),
            tried or None,
            decision,
            null=null_value(null),
            seed=seed,
        )
    if report:
        result.save(report)
    shown.show(result)
    failing = LEVELS[: 1 if fail_on == "alarm" else 2] if fail_on else ()
    return 3 if result.level in failing or (fail_on == "unchecked" and result.unchecked) else 0
