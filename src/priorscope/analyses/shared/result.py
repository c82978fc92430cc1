"""What every result can do: print, show in a notebook, plot, and become a table or JSON."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from priorscope.models.base import Model
from priorscope.numerics.arrays import Array, Numbers

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class Result(ABC):
    """Subclasses are frozen dataclasses with `repr=False`."""

    verb: ClassVar[str]
    # The column, if present, that names the rows.
    label_column: ClassVar[str] = "label"
    notes: tuple[str, ...]

    @abstractmethod
    def _columns(self) -> Mapping[str, Any]:
        """The table: by field name, a value for each row or one for all."""

    @abstractmethod
    def _context(self) -> Mapping[str, Any]:
        """What was analysed, and any results that are not by row."""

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

    def plot(self, figure: "Figure | None" = None) -> "Figure":
        """Draw on a new pyplot figure, or on the empty one given, and return it."""
        return report_layer().plot(self, figure)

    def __repr__(self) -> str:
        return report_layer().as_text(self)

    def _repr_html_(self) -> str:
        return report_layer().as_html(self)


def report_layer() -> ModuleType:
    import priorscope.report

    return priorscope.report


def field(values: Numbers) -> Any:
    """A result's field: a Python scalar for one analysis, a read-only array for a batch."""
    if isinstance(values, float):
        return float(values)
    if isinstance(values, np.ndarray) and values.ndim:
        values.flags.writeable = False
        return values
    return values.item() if isinstance(values, np.generic | np.ndarray) else values


def labels_column(labels: Any) -> Array:
    """Labels as a column, even if they are tuples."""
    return np.fromiter(labels, dtype=object)


def row_labels(model: Model) -> dict[str, Array]:
    """The column that names a batch's rows, if they have names."""
    labels = model.batch.labels if model.shape else None
    return {} if labels is None else {"label": labels_column(labels)}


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
