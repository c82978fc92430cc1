"""One command a verb."""

from cyclopts import App, Parameter

import priorscope as ps
from priorscope.analyses.verdict import THRESHOLDS
from priorscope.cli.data import Data
from priorscope.cli.models import model_from
from priorscope.cli.output import Output

app = App(
    name="priorscope",
    help=ps.__doc__,
    version=ps.__version__,
    default_parameter=Parameter(negative=()),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
_NO_DATA, _TEXT = Data(), Output()


@app.command
def compare(
    model: str,
    /,
    *,
    prior: str,
    alternative: str,
    thresholds: tuple[float, float] = THRESHOLDS,
    data: Data = _NO_DATA,
    output: Output = _TEXT,
) -> None:
    """Say how far apart the posteriors under two priors are.

    Example: `priorscope compare binomial --successes 7 --n 20 --prior jeffreys --alternative
    "beta(12, 8)"`

    Args:
        model: binomial, poisson, exponential, normal-mean, normal-variance, normal-sd, estimate
            or likelihood.
        prior: The prior to start from, such as jeffreys or "normal(0, 1)".
        alternative: The prior to try in its place.
        thresholds: The relative distances at which "moderate" and "large" begin.
    """
    with model_from(model, data) as built:
        output.show(ps.compare(built, prior, alternative, thresholds=thresholds))
