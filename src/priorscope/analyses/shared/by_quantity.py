"""What results on a fit share: fields by quantity, and the health of each quantity's draws."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self, overload

import numpy as np

from priorscope.analyses.shared.result import Result, labels_column
from priorscope.models.fits.fit import Fit
from priorscope.numerics.arrays import Array
from priorscope.numerics.draws.health import MOST_R_HAT

if TYPE_CHECKING:
    import pandas as pd


class FitResult(Result):
    """`_table` holds one array a field, with one entry for each of `names`."""

    label_column = "quantity"
    fit: Fit
    _table: Mapping[str, Array]

    @property
    def names(self) -> list[str]:
        return self.fit.quantities.names

    def _series(self, values: Any, name: str) -> "pd.Series":
        import pandas as pd

        return pd.Series(values, index=self.names, name=name, copy=True)

    def _columns(self) -> Mapping[str, Any]:
        return {self.label_column: labels_column(self.names), **self._table}


class Column:
    """A field that reads as a fresh Series, so that changing it can't change the result."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    @overload
    def __get__(self, result: None, owner: type) -> Self: ...
    @overload
    def __get__(self, result: FitResult, owner: type) -> "pd.Series": ...
    def __get__(self, result: FitResult | None, owner: type) -> Any:
        return self if result is None else result._series(result._table[self._name], self._name)


def healthy(fit: Fit, found: Mapping[str, Array]) -> tuple[Array, list[str]]:
    """Which quantities have usable draws, and notes on those that don't."""
    notes, broken = [], ~found["finite"]
    stuck = (found["r_hat"] > MOST_R_HAT) & ~broken
    if broken.any():
        names = fit.quantities.describe(np.flatnonzero(broken))
        notes.append(f"Withheld for {names}: some draws are NaN or infinite. Mend or remove them.")
    if stuck.any():
        notes.append(
            f"Withheld for {fit.quantities.describe(np.flatnonzero(stuck))}: the chains have not "
            f"converged (R-hat up to {found['r_hat'][stuck].max():.2f}), which casts doubt on the "
            "other quantities too. Run the sampler for longer, or reparameterise."
        )
    return ~(broken | stuck), notes
