"""`sweep`: vary one or two values in a prior, and find where the conclusion changes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from priorscope.analyses.sweep.calling import follow
from priorscope.analyses.sweep.grids import checked_grids, combinations
from priorscope.analyses.sweep.path import Path, Template, rows_of
from priorscope.analyses.sweep.plane import Plane
from priorscope.analyses.sweep.result import Sweep
from priorscope.analyses.sweep.search import Trace
from priorscope.errors import InputError, wrong_model
from priorscope.language.decisions import as_decision
from priorscope.models.base import Model
from priorscope.models.calls import RUNS, VarNames
from priorscope.numerics.arrays import Array, quiet


@quiet
def sweep(
    model: Model,
    prior: Any,
    over: Mapping[str, Any],
    decision: str | None = None,
    baseline: Any = None,
    *,
    null: Any = None,
    points: int | None = None,
    quantity: str | None = None,
    var_names: VarNames = None,
    runs: int = RUNS,
    seed: int = 0,
) -> Sweep:
    """Follow the conclusion as one or two named values in the prior vary.

    Parameters
    ----------
    model
        Any model, or a `Fit`.
    prior
        Text with names in it, such as ``"normal(0, s)"``. A model with several priors takes a
        tuple or a dict, and a fit a dict.
    over
        For each name, a range (low, high), or a list of three or more values.
    decision
        Such as ``"P(theta > 0) > 0.975"`` or ``"BF10 > 3"``.
    baseline
        The prior that distances are from. By default the fitted one, or the range's start.
    null
        The null hypothesis of the Bayes factor; for a fit, such as ``{"b": 0}``, or another fit.
    points
        How many values to take from a range: by default 101, or 21 each for two names.
    quantity
        Of a model with several, the one to summarise. By default the decision's first.
    var_names
        In place of `quantity`, any number of them: names, elements or patterns.
    runs
        The most new runs of the sampler that the call may make on a fit. 0 never samples.
    seed
        For a fit's Monte Carlo steps.

    Returns
    -------
    Sweep

    Examples
    --------
    >>> import priorscope as ps
    >>> found = ps.sweep(ps.TTest(t=2.8, n=30), "jzs(r)", {"r": (0.01, 3)}, "BF10 > 3")
    >>> [round(tip, 3) for tip in found.tipping_points]
    [0.075, 1.575]
    """
    if not isinstance(model, Model):
        raise wrong_model("sweep", model, "any model or a Fit")
    if model.shape:
        raise InputError("sweep takes one analysis, not a batch. Pass model.row(i) for each.")
    if quantity is not None and var_names is not None:
        raise InputError("Give quantity or var_names, not both.")
    template, rule = Template(prior), as_decision(decision)
    grids = checked_grids(over, template, points, model)
    corners = rows_of(combinations({name: grid[[0, -1]] for name, grid in grids.items()}))
    for corner in corners:
        template.at(corner)
    with model.for_call(var_names, runs, seed) as model:
        return _along(
            Path(model, template, corners[0], rule, baseline, quantity, null, seed), grids
        )


def _along(path: Path, grids: Mapping[str, Array]) -> Sweep:
    name, *second = grids
    tips: list[Any] = []
    withheld: list[Any] = []
    lines: list[tuple[Trace, tuple[float, ...]]]
    if second:
        plane = Plane(path, grids)
        shown = [plane.line(at) for at in grids[second[0]].tolist()]
        chosen, tips, withheld = plane.search()
        lines = [(plane.line(at), (at,)) for at in chosen]
    else:
        shown = [follow(path, name, grids[name], {name: np.nan})]
        lines = [(shown[0], ())]
    for line, rest in lines:
        tips += [((tip, *rest) if rest else tip, error) for tip, error in line.tips]
        withheld += [(*interval, *rest) for interval in line.withheld]
    return Sweep(
        path.model.original,
        grids,
        path.decision,
        tuple(tip for tip, _ in sorted(tips)),
        tuple(error for _, error in sorted(tips)),
        tuple((*interval, *rest) for line, rest in lines for interval in line.holds),
        tuple(withheld),
        tuple(dict.fromkeys(path.notes)),
        path,
        np.concatenate([line.trusted for line in shown]),
        np.concatenate([line.values for line in shown]),
    )
