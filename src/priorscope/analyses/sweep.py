"""`sweep`: vary one or two values in a prior, and find where the conclusion changes."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from priorscope.analyses.result import Result
from priorscope.analyses.sweep_paths import FitPath, ModelPath, Path, Template, rows_of
from priorscope.errors import InputError, suggest, wrong_model
from priorscope.language.decisions import Decision, as_decision
from priorscope.models.base import Model
from priorscope.models.batch import as_numbers
from priorscope.models.fits.fit import Fit
from priorscope.numerics.arrays import Array
from priorscope.numerics.distribution import quiet
from priorscope.numerics.roots import crossings, summit

if TYPE_CHECKING:
    import pandas as pd

MOST_POINTS = 20_000
_LEAST_SEARCHED = 21
_RESERVED = ("estimate", "low", "high", "distance", "probability", "log_bf10", "holds", "reliable")


class _Line(NamedTuple):
    """The sweep along its first name, with any second one fixed."""

    trusted: Array
    values: Array
    tips: list[tuple[float, float]]  # each with its error
    holds: list[tuple[float, float]]
    withheld: list[tuple[float, float]]


@dataclass(frozen=True, repr=False, eq=False)
class Sweep(Result):
    """With two names, each tipping point and interval ends with its value of the second name.

    Attributes:
        tipping_points: The sorted values at which the decision changes.
        tipping_errors: Their Monte Carlo errors; 0 except on a fit.
        holds: The intervals on which the decision holds.
        withheld: Those on which nothing reliable can be said.
    """

    over: Mapping[str, Array]
    decision: Decision | None
    tipping_points: tuple[Any, ...]
    tipping_errors: tuple[float, ...]
    holds: tuple[tuple[float, ...], ...]
    withheld: tuple[tuple[float, ...], ...]
    notes: tuple[str, ...]
    _path: Path
    _trusted: Array
    _values: Array

    verb = "sweep"

    @property
    def prior(self) -> str:
        return str(self._path.template)

    @property
    def subject(self) -> str:
        return self._path.subject

    @property
    def baseline(self) -> Any:
        return self._path.baseline

    @property
    def curve(self) -> "pd.DataFrame":
        return self.to_frame()

    @cached_property
    def settings(self) -> Mapping[str, Array]:
        return dict(
            zip(self.over, (axis.ravel() for axis in np.meshgrid(*self.over.values())), strict=True)
        )

    @cached_property
    @quiet
    def log_bf10(self) -> Array | None:
        """The robustness curve, if the model has a Bayes factor."""
        return (
            self._values.copy()
            if self.decision and not self.decision.event
            else self._path.log_bf10(self.settings)
        )

    @cached_property
    @quiet
    def maximum(self) -> Mapping[str, float] | None:
        """The values at which BF10 is greatest, and its `log_bf10` there."""
        if self.log_bf10 is None or np.isnan(self.log_bf10).all():
            return None
        best = {
            name: float(values[np.nanargmax(self.log_bf10)])
            for name, values in self.settings.items()
        }
        for name, grid in [*self.over.items()] * (1 if len(self.over) == 1 else 4):

            def height(value: float, name: str = name) -> float:
                return self._path.log_bf10(
                    {k: np.array([v]) for k, v in {**best, name: value}.items()}
                )[0]  # type: ignore[index]

            best[name], top = summit(height, grid, int(np.abs(grid - best[name]).argmin()))
        return {**best, "log_bf10": top}

    @cached_property
    @quiet
    def _table(self) -> Mapping[str, Array]:
        rows = [
            self._path.summary(row) if ok else {}
            for row, ok in zip(rows_of(self.settings), self._trusted, strict=True)
        ]
        table = {
            name: np.array([row.get(name, np.nan) for row in rows]) for name in max(rows, key=len)
        }
        if self.decision and self.decision.event:
            table["probability"] = self._values
        if self.log_bf10 is not None:
            table["log_bf10"] = self.log_bf10
        if self.decision:
            holds = self.decision.margin(self._values) > 0
            table["holds"] = (
                holds if self._trusted.all() else np.where(self._trusted, holds, np.array(None))
            )
        return {**self.settings, **table, "reliable": self._trusted}

    def _columns(self) -> Mapping[str, Any]:
        return self._table

    def _context(self) -> Mapping[str, Any]:
        names = (
            "prior",
            "baseline",
            "decision",
            "tipping_points",
            "tipping_errors",
            "holds",
            "withheld",
            "maximum",
        )
        return {name: getattr(self, name) for name in names}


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
    grids = _grids(over, template, points, model)
    for corner in rows_of(
        dict(
            zip(
                grids,
                (a.ravel() for a in np.meshgrid(*(g[[0, -1]] for g in grids.values()))),
                strict=True,
            )
        )
    ):
        template.at(corner)
    path: Path
    if isinstance(model, Fit):
        path = FitPath(model, template, rule, baseline, quantity, null, seed)
    else:
        path = ModelPath(model, template, rule, baseline, null)
        path.start_from({name: grid[0] for name, grid in grids.items()})
    (name, grid), *others = grids.items()
    fixed = [{other: value} for other, values in others for value in values] or [{}]
    lines = [
        (_follow(path, name, grid, setting), tuple(map(float, setting.values())))
        for setting in fixed
    ]
    tips = sorted(
        ((tip, *rest) if rest else tip, error) for line, rest in lines for tip, error in line.tips
    )
    return Sweep(
        grids,
        rule,
        tuple(tip for tip, _ in tips),
        tuple(error for _, error in tips),
        tuple((*interval, *rest) for line, rest in lines for interval in line.holds),
        tuple((*interval, *rest) for line, rest in lines for interval in line.withheld),
        tuple(path.notes),
        path,
        np.concatenate([line.trusted for line, _ in lines]),
        np.concatenate([line.values for line, _ in lines]),
    )


def _grids(
    over: Any, template: Template, points: int | None, model: Model | Fit
) -> dict[str, Array]:
    if not isinstance(over, Mapping) or len(over) not in (1, 2):
        raise InputError("over must give a range for one or two names, as in over={'s': (0.1, 2)}.")
    for name in over:
        if name not in template.names:
            hint = (
                suggest(name, template.names)
                if template.names
                else "Put the name in a number's place."
            )
            raise InputError(f"The prior {template} does not use {name!r}. {hint}")
        if name in _RESERVED:
            raise InputError(
                f"{name!r} names a column of the result. Call the swept value something else."
            )
    if (missing := template.names - set(over)) and not isinstance(model, Fit):
        raise InputError(f"The name {min(missing)!r} in the prior has no value. Add it to over.")
    count = (101 if len(over) == 1 else 21) if points is None else points
    if not (isinstance(count, int | np.integer) and 2 <= count <= MOST_POINTS):
        raise InputError(
            f"points must be a whole number from 2 to the limit of {MOST_POINTS:,}; got {points!r}."
        )
    grids = {}
    for name, given in over.items():
        values = as_numbers(given, f"over[{name!r}]")
        if (
            values.ndim != 1
            or values.size < 2
            or not np.isfinite(values).all()
            or (values[0] >= values[1] and values.size == 2)
        ):
            raise InputError(
                f"over[{name!r}] must be a range (low, high) with low < high, or a list of values."
            )
        spacing = np.geomspace if values[0] > 0 and values[1] > 15 * values[0] else np.linspace
        grids[name] = (
            spacing(values[0], values[1], count) if values.size == 2 else np.unique(values)
        )
    if np.prod([grid.size for grid in grids.values()]) > MOST_POINTS:
        raise InputError(f"The sweep has more points than the limit of {MOST_POINTS:,}.")
    return grids


def _follow(path: Path, name: str, shown: Array, fixed: Mapping[str, float]) -> _Line:
    # However few points are shown, the search for tipping points looks at enough.
    on_logs = shown[0] > 0 and shown[-1] > 15 * shown[0]
    axis = np.log(shown) if on_logs else shown
    parts = max(
        -(-(_LEAST_SEARCHED - 1) // max(shown.size - 1, 1)),
        int(np.ceil(2 * np.diff(axis).max())) * on_logs,
    )
    grid = np.interp(np.arange((shown.size - 1) * parts + 1) / parts, np.arange(shown.size), axis)
    grid = np.exp(grid) if on_logs else grid
    grid[::parts] = shown
    settings = {name: grid, **{other: np.full(grid.size, value) for other, value in fixed.items()}}
    trusted = path.trusted(settings)
    values = np.full(grid.size, np.nan)
    decision = path.decision
    tips, holds = [], []
    if decision and trusted.any():
        values[trusted] = path.values({key: column[trusted] for key, column in settings.items()})
        trusted = ~np.isnan(values)

        def margin(value: float) -> float:
            return decision.margin(path.value({name: value, **fixed})[0])

        for run in _runs(trusted):
            found = (
                crossings(margin, grid[run], decision.margin(values[run])) if run.size > 1 else []
            )
            for tip in found:
                error = path.value({name: tip, **fixed})[1]
                low, high = grid[run][
                    np.clip(np.searchsorted(grid[run], tip) + np.array([-1, 0]), 0, run.size - 1)
                ]
                tips.append(
                    (
                        tip,
                        float(abs(error * (high - low) / (margin(high) - margin(low))))
                        if error
                        else 0.0,
                    )
                )
            # The decision changes at each tipping point.
            pieces = list(pairwise([float(grid[run[0]]), *found, float(grid[run[-1]])]))
            holds += pieces[int(not decision.margin(values[run[0]]) > 0) :: 2]
    gaps = [
        (float(grid[max(run[0] - 1, 0)]), float(grid[min(run[-1] + 1, grid.size - 1)]))
        for run in _runs(~trusted)
    ]
    return _Line(trusted[::parts], values[::parts], tips, holds, gaps)


def _runs(mask: Array) -> list[Array]:
    places = np.flatnonzero(mask)
    return np.split(places, np.flatnonzero(np.diff(places) > 1) + 1) if places.size else []
