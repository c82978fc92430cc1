"""What every result can do: print, show in a notebook, plot, and become a table or JSON."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self, overload

import numpy as np

from priorscope.errors import InputError, wrong_model
from priorscope.fits.fit import Fit
from priorscope.models.base import Model
from priorscope.models.calls import VarNames
from priorscope.models.scalar import ScalarModel
from priorscope.notes import Note, report_layer
from priorscope.numerics.arrays import Array, Numbers, quiet
from priorscope.priors.families import Flat
from priorscope.priors.prior import Prior

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class Result(ABC):
    """Subclasses are frozen dataclasses with `repr=False`."""

    verb: ClassVar[str]
    # The column, if present, that names the rows.
    label_column: ClassVar[str] = "label"
    _notes: tuple[Note, ...]

    @abstractmethod
    def _columns(self) -> Mapping[str, Any]:
        """The table: by field name, a value for each row or one for all."""

    @abstractmethod
    def _context(self) -> Mapping[str, Any]:
        """What was analysed, and any results that are not by row."""

    @property
    def notes(self) -> tuple[str, ...]:
        """What a reader should know, such as why a number is withheld."""
        return tuple(map(str, self._notes))

    @property
    def coded_notes(self) -> tuple[Note, ...]:
        """`notes` as data: each has a `code` and `values`, which outlast changes of wording."""
        return self._notes

    def with_notes(self, *notes: Note) -> Self:
        result = copy.copy(self)
        vars(result)["_notes"] = (*self._notes, *notes)
        return result

    def _fields(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names}

    def columns(self) -> dict[str, Array]:
        """The columns of `to_frame()` as plain arrays."""
        columns = self._columns()
        arrays = np.broadcast_arrays(*(np.ravel(column) for column in columns.values()))
        return dict(zip(columns, arrays, strict=True))

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        columns = self.columns()
        return pd.DataFrame(columns, index=columns.get(self.label_column))

    def to_dict(self) -> dict[str, Any]:
        """The result as strict JSON would hold it: NaN and infinities become None."""
        columns = {name: _jsonable(column) for name, column in self.columns().items()}
        rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        context = _jsonable(self._context())
        return {"analysis": self.verb, **context, "notes": list(self.notes), "rows": rows}

    def plot(self, figure: "Figure | None" = None, *, var_names: VarNames = None) -> "Figure":
        """Draw on a new pyplot figure, or on the empty one given, and return it.

        For a result by quantity, `var_names` chooses which to draw, as it does in the verbs.
        """
        return report_layer().plot(self, figure, var_names)

    def __repr__(self) -> str:
        return report_layer().as_text(self)

    def _repr_html_(self) -> str:
        return report_layer().as_html(self)


def field(values: Numbers) -> Any:
    """A result's field: a Python scalar for one analysis, a read-only array for a batch."""
    if isinstance(values, float):
        return float(values)
    if isinstance(values, np.ndarray) and values.ndim:
        values.flags.writeable = False
        return values
    return values.item() if isinstance(values, np.generic | np.ndarray) else values


def as_series(values: Numbers, names: Sequence[str], name: str) -> "pd.Series":
    """A field by quantity. It is a copy, so that changing it can't change the result."""
    import pandas as pd

    return pd.Series(values, index=names, name=name, copy=True)


def labels_column(labels: Any) -> Array:
    """Labels as a column, even if they are tuples."""
    return np.fromiter(labels, dtype=object)


def row_labels(model: Any) -> dict[str, Array]:
    """The column that names a batch's rows, if they have names."""
    labels = model.batch.labels if model.shape else None
    return {} if labels is None else {"label": labels_column(labels)}


def row_label(model: Any, row: int) -> str:
    """What tables call a row of a batch."""
    return model.batch.label(row)


def row_name(model: Any, row: int) -> str:
    """What messages call a row of a batch; nothing for one analysis."""
    return model.batch.name_row(row) if model.shape else ""


def _jsonable(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_jsonable(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)


class FitResult(Result):
    """`_table` holds one array a field, with one entry for each of `names`."""

    label_column = "quantity"
    fit: Fit
    _table: Mapping[str, Array]

    @property
    @abstractmethod
    def names(self) -> list[str]: ...

    def _series(self, values: Any, name: str) -> "pd.Series":
        return as_series(values, self.names, name)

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


@quiet
def ratio_interval(model: Model, prior: Any) -> tuple[float, float] | None:
    """A proper prior's 95% interval as a ratio, if the model says that it is on a log ratio."""
    if not (model.is_log_ratio and prior.proper):
        return None
    low, high = np.exp(prior.interval(0.95))
    return float(low), float(high)


def ratio_context(model: Model, *priors: Any) -> dict[str, Any]:
    """For JSON: those intervals by each prior's text. A pair of priors gives one for each arm."""
    arms = [arm for prior in priors for arm in (prior if isinstance(prior, tuple) else (prior,))]
    found = {str(arm): ends for arm in arms if (ends := ratio_interval(model, arm))}
    return {"ratio_intervals": found} if found else {}


def cut_notes(*priors: Prior) -> list[Note]:
    scalars = [prior.scalar for prior in priors if prior.scalar]
    return [
        Note("prior_cut", prior=prior, low=prior.limits[0], high=prior.limits[1])
        for prior in scalars
        if prior.is_cut and prior.components[0].family != Flat()
    ]


def draws_of(model: Model) -> Fit | None:
    """For the checks that need draws."""
    return model if isinstance(model, Fit) else None


def single_model(verb: str, model: Any) -> ScalarModel:
    if not isinstance(model, ScalarModel):
        raise wrong_model(verb, model, "a one-parameter model, such as Binomial")
    if model.shape:
        raise InputError(f"{verb} takes one analysis, not a batch. Pass model.row(i) for each.")
    return model
