"""`sweep`: vary one or two values in a prior, and find where the conclusion changes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from priorscope.analyses.sweep.gauges import fit_gauges
from priorscope.analyses.sweep.grids import checked_grids, combinations
from priorscope.analyses.sweep.of_fit import FitPath
from priorscope.analyses.sweep.of_model import ModelPath
from priorscope.analyses.sweep.path import SweepPath, rows_of
from priorscope.analyses.sweep.result import Sweep
from priorscope.analyses.sweep.search import Trace, follow
from priorscope.analyses.sweep.template import Setting, Template
from priorscope.errors import InputError, wrong_model
from priorscope.fits.fit import Fit
from priorscope.language.decisions import as_decision
from priorscope.models.base import Model
from priorscope.numerics.arrays import quiet


@quiet
def sweep(
    model: Model | Fit,
    prior: Any,
    over: Mapping[str, Any],
    decision: str | None = None,
    baseline: Any = None,
    *,
    null: Any = None,
    points: int | None = None,
    quantity: str | None = None,
    seed: int = 0,
) -> Sweep:
    """Follow the conclusion as one or two named values in the prior vary.

    Args:
        prior: Text with names in it, such as "normal(0, s)". A pair for `Difference`, a dict for a fit.
        over: For each name, a range (low, high), or a list of three or more values.
        decision: Such as "P(theta > 0) > 0.975" or "BF10 > 3".
        baseline: The prior that distances are from. By default the fitted one, or the range's start.
        null: The null hypothesis of the Bayes factor; for a fit, another fit.
        points: How many values to take from a range: by default 101, or 21 each for two names.
        quantity: For a fit, the one to summarise. By default the decision's first.
    """
    if not isinstance(model, Model | Fit):
        raise wrong_model("sweep", model, "any model or a Fit")
    if isinstance(model, Model) and model.shape:
        raise InputError("sweep takes one analysis, not a batch. Pass model.row(i) for each.")
    template, rule = Template(prior), as_decision(decision)
    grids = checked_grids(over, template, points, model)
    for corner in rows_of(combinations({name: grid[[0, -1]] for name, grid in grids.items()})):
        template.at(corner)
    path: SweepPath
    if isinstance(model, Fit):
        path = FitPath(model, template, rule, baseline, quantity, null, seed)
        gauges = fit_gauges(model, template)
    else:
        path = ModelPath(model, template, rule, baseline, null)
        path.start_from({name: grid[0] for name, grid in grids.items()})
        gauges = path.gauges
    (name, grid), *others = grids.items()
    fixed = [{other: value} for other, values in others for value in values.tolist()] or [{}]

    def along_first(rest: Setting) -> tuple[Trace, tuple[float, ...]]:
        return follow(path, gauges, name, grid, {name: np.nan, **rest}), tuple(rest.values())

    lines = [along_first(rest) for rest in fixed]
    trusted = np.concatenate([line.trusted for line, _ in lines])
    values = np.concatenate([line.values for line, _ in lines])
    tips: list[tuple[Any, float]] = []
    withheld: list[tuple[float, ...]] = []
    if rule and others and not any(line.tips for line, _ in lines):
        # The decision may change only between the second name's values.
        ((second, across),) = others
        for value in lines[len(lines) // 2][0].visited.tolist():
            line = follow(path, gauges, second, across, {name: value, second: np.nan})
            tips += [((value, tip), error) for tip, error in line.tips]
            if trusted.all():
                withheld += [(value, value, (low + high) / 2) for low, high in line.withheld]
            for low, high in line.holds:
                if not any(own.holds and low <= at <= high for own, (at,) in lines):
                    lines.append(along_first({second: (low + high) / 2}))
    tips += [
        ((tip, *rest) if rest else tip, error) for line, rest in lines for tip, error in line.tips
    ]
    withheld += [(*interval, *rest) for line, rest in lines for interval in line.withheld]
    return Sweep(
        model,
        grids,
        rule,
        tuple(tip for tip, _ in sorted(tips)),
        tuple(error for _, error in sorted(tips)),
        tuple((*interval, *rest) for line, rest in lines for interval in line.holds),
        tuple(withheld),
        tuple(path.notes),
        path,
        gauges,
        trusted,
        values,
    )
