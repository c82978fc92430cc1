"""A sweep's tipping points and its curve."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from priorscope.analyses.result import Result, field, labels_column, ratio_context
from priorscope.analyses.sweep.grids import combinations
from priorscope.analyses.sweep.path import Path, Settings, rows_of
from priorscope.analyses.sweep.plane import Plane
from priorscope.analyses.sweep.search import searched
from priorscope.language.decisions import Decision
from priorscope.models.base import Model
from priorscope.models.calls import VarNames
from priorscope.notes import Note
from priorscope.numerics.arrays import Array, quiet
from priorscope.numerics.roots import local_maximum

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False, eq=False)
class Sweep(Result):
    """How the conclusion changes as the prior varies.

    With two names, each tipping point and interval ends with its value of the second name.

    Attributes
    ----------
    tipping_points
        The sorted values at which the decision changes.
    tipping_errors
        Their Monte Carlo errors; 0 except on a fit. Two of them span the values around the point
        at which the decision is too close to call.
    holds
        The intervals on which the decision holds.
    withheld
        Those on which nothing reliable can be said.
    curve
        A table with one row for each value; with several `var_names`, for each value and quantity.

    Examples
    --------
    >>> import priorscope as ps
    >>> found = ps.sweep(ps.TTest(t=2.8, n=30), "jzs(r)", {"r": (0.01, 3)}, "BF10 > 3")
    >>> round(found.maximum["r"], 2)
    0.4
    """

    model: Model
    over: Mapping[str, Array]
    decision: Decision | None
    tipping_points: tuple[Any, ...]
    tipping_errors: tuple[float, ...]
    holds: tuple[tuple[float, ...], ...]
    withheld: tuple[tuple[float, ...], ...]
    _notes: tuple[Note, ...]
    _path: Path
    _trusted: Array
    _values: Array

    verb = "sweep"

    @property
    def prior(self) -> str:
        return str(self._path.template)

    @property
    def subject(self) -> str:
        return self.names[0]

    @property
    def names(self) -> list[str]:
        """What the estimates are of."""
        return list(self._path.subjects)

    def showing(self, var_names: VarNames) -> "Sweep":
        """The same sweep, with estimates of these quantities."""
        return replace(self, _path=self._path.showing(var_names))

    @property
    def baseline(self) -> Any:
        """The prior that distances are from."""
        start = self._path.start
        return start and (start.prior or str(start.prior))  # no change to a fit's is put in words

    @property
    def curve(self) -> "pd.DataFrame":
        return self.to_frame()

    @cached_property
    def settings(self) -> Mapping[str, Array]:
        return combinations(self.over)

    @cached_property
    @quiet
    def log_bf10(self) -> Array | None:
        """The robustness curve, if the model has a Bayes factor."""
        return (
            self._values.copy()
            if self._path.follows_evidence
            else self._path.log_bf10(self.settings)
        )

    @cached_property
    @quiet
    def maximum(self) -> Mapping[str, float] | None:
        """The values at which BF10 is greatest, and its `log_bf10` there."""
        if self.log_bf10 is None or np.isnan(self.log_bf10).all():
            return None

        def heights(settings: Settings) -> Array:
            found = self._path.log_bf10(settings)
            return np.full(len(rows_of(settings)), np.nan) if found is None else found

        if len(self.over) == 2:
            best, top = Plane(self._path, self.over).highest(heights)
            return {**best, "log_bf10": top}
        ((name, shown),) = self.over.items()

        def height(value: float) -> float:
            return heights({name: np.array([value])})[0]

        # A narrow peak may lie between the values shown.
        grid = searched(self._path, name, shown, {name: np.nan}).grid
        options = [shown[np.nanargmax(self.log_bf10)], *np.setdiff1d(grid, shown)]
        start = options[np.argmax([np.fmax(height(value), -np.inf) for value in options])]
        place, top = local_maximum(height, grid, int(grid.searchsorted(start)))
        return {name: place, "log_bf10": top}

    @property
    def reliable(self) -> Array:
        return field(self._trusted)

    @cached_property
    def _table(self) -> Mapping[str, Array]:
        return self.rows(np.arange(self._trusted.size))

    @quiet
    def rows(self, chosen: Array) -> dict[str, Array]:
        """Some rows of the curve. Each costs a comparison, so printing asks only for those it shows."""
        table = {name: values[chosen] for name, values in self.settings.items()}
        trusted = self._trusted[chosen]
        rows = [
            self._path.summary(row) if ok else {}
            for row, ok in zip(rows_of(table), trusted, strict=True)
        ]
        blank = np.full(len(self.names), np.nan)
        estimates = {
            name: np.concatenate([row.get(name, blank) for row in rows])
            for name in max(rows, key=len)
        }
        if self.names[1:]:
            estimates = {"quantity": np.tile(labels_column(self.names), chosen.size), **estimates}
        found = self._decided(table, chosen) | {"reliable": trusted}
        table, found = (
            {name: column.repeat(blank.size) for name, column in part.items()}
            for part in (table, found)
        )
        return table | estimates | found

    def _decided(self, settings: Mapping[str, Array], chosen: Array) -> dict[str, Array]:
        table: dict[str, Array] = {}
        trusted = self._trusted[chosen]
        if self.decision and not self._path.follows_evidence:
            blank = [(np.nan, np.nan)] * len(self.decision.conditions)
            rows = zip(rows_of(settings), trusted, strict=True)
            measured = np.array([self._path.measured(row) if ok else blank for row, ok in rows])
            for name, (values, errors) in zip(
                self.decision.columns, measured.transpose(1, 2, 0), strict=True
            ):
                table |= {name: values} | (
                    {f"{name}_error": errors} if self.model.has_draws else {}
                )
        if self.log_bf10 is not None:
            table["log_bf10"] = self.log_bf10[chosen]
        if self.decision:
            holds = self.decision.margin(self._values[chosen]) > 0
            table["holds"] = holds if trusted.all() else np.where(trusted, holds, np.array(None))
        return table

    def _columns(self) -> Mapping[str, Any]:
        return self._table

    def _context(self) -> Mapping[str, Any]:
        asked = self._fields("prior", "baseline", "decision")
        found = self._fields("tipping_points", "tipping_errors", "holds", "withheld", "maximum")
        return ratio_context(self.model, self.baseline) | asked | found
