"""The one entrance for data in memory: numbers, lists, arrays, and any library's frames and series.

Narwhals reads pandas, Polars and Arrow alike. Plain numbers and arrays never import it.
"""

from collections import Counter
from datetime import date, time, timedelta
from typing import TYPE_CHECKING, Any

import numpy as np

from priorscope.errors import InputError
from priorscope.numerics.arrays import Array, Numbers
from priorscope.numerics.blocks import is_on_dask

if TYPE_CHECKING:
    import narwhals as nw

_CATEGORIES = (
    "categories. If they stand for amounts, convert them to floats; "
    "as a predictor, give a column of 0 and 1 for each category but one"
)
_TIMES = (
    "dates or durations. Convert them to the unit that the prior is in, "
    "as in durations / timedelta(days=1)"
)
_TEXT = "text. If it spells amounts, convert it to floats"
# Casting to float would accept several of these, and count durations in whatever unit they are kept.
_NOT_NUMBERS: dict[Any, str] = {
    (np.datetime64, np.timedelta64, date, time, timedelta): _TIMES,
    (str, bytes): _TEXT,
    (complex, np.complexfloating): "complex numbers. Give real ones",
    (np.void,): "records. Give one field of them",
}


def is_frame(value: Any) -> bool:
    """Whether it is a data frame or an Arrow table, eager or lazy."""
    if not hasattr(type(value), "columns"):
        return False
    if is_on_dask(value):
        return value.ndim == 2
    import narwhals as nw

    try:
        return isinstance(nw.from_native(value, pass_through=True), nw.DataFrame | nw.LazyFrame)
    except nw.exceptions.DuplicateError:
        return True


def columns_of(frame: Any) -> dict[str, Any]:
    """Each column in order, as its own library's series. A lazy frame is collected."""
    names, table = _collected(frame)
    return dict(zip(names, (column.to_native() for column in table.iter_columns()), strict=True))


def as_matrix(frame: Any, argument: str) -> tuple[list[str], Array]:
    """The columns' names, and the table as floats."""
    names, table = _collected(frame)
    # Draws have thousands of columns, which are far quicker to convert together.
    if (matrix := table.to_numpy()).dtype.kind != "f" or not all(
        kind.is_numeric() for kind in table.schema.dtypes()
    ):
        columns = zip(names, table.iter_columns(), strict=True)
        matrix = np.column_stack(
            [_series_floats(v, f"{argument}'s column {k!r}") for k, v in columns]
        )
    if matrix.shape[1] != len(names):
        raise _refusal(argument, "a column of lists. Give each element a column")
    return names, matrix.astype(float)


def _collected(frame: Any) -> tuple[list[str], "nw.DataFrame[Any]"]:
    import narwhals as nw

    try:
        table = nw.from_native(_computed(frame))
        table = table.collect() if isinstance(table, nw.LazyFrame) else table
    except nw.exceptions.DuplicateError as error:
        cause = " ".join(str(error).split())
        raise InputError(f"The table repeats a column's name; rename one. {cause}.") from None
    names = [str(name) for name in table.columns]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"The table repeats a column's name, {repeated[0]!r}; rename one.")
    return names, table


def as_numbers(values: Any, argument: str) -> Numbers:
    """A float64 scalar or a private read-only array. Masked and missing values become NaN.

    Dates, durations and text are refused, and so are categories other than 0 and 1.
    """
    if type(values) in (int, float, np.float64) and abs(values) < 1e300:
        return np.float64(values)
    values = _computed(values)
    try:
        if values is None or isinstance(values, str | bytes):
            raise TypeError
        array = _floats(values, argument)
    except InputError:
        raise
    except (TypeError, ValueError, OverflowError):
        shown = repr(values)[:60]
        raise InputError(
            f"{argument} must be a number or an array of numbers; got {shown}."
        ) from None
    array.flags.writeable = False
    return array[()]


def as_list(values: Any) -> list[Any]:
    """A column's entries, such as labels or words. `is_missing` knows those that are absent."""
    values = _computed(values)
    series = _series(values)
    if series is not None:
        return series.to_list()
    return values.tolist() if np.ma.isMaskedArray(values) else list(values)


def is_missing(value: Any) -> bool:
    # NaN differs from itself, and pandas' NA compares as NA.
    return value is None or not isinstance(same := value == value, bool | np.bool_) or not same


def _computed(values: Any) -> Any:
    return values.compute() if is_on_dask(values) else values


def _floats(values: Any, argument: str) -> Array:
    if is_frame(values):
        return as_matrix(values, argument)[1]
    if (series := _series(values)) is not None:
        return _series_floats(series, argument)
    if hasattr(type(values), "columns"):
        raise TypeError  # a table whose columns' types can't be seen
    first: Any = values[0] if isinstance(values, list | tuple) and values else None
    if hasattr(first, "__array__") and np.ndim(first):
        # Each row has a type and a mask of its own.
        return np.stack([_floats(row, argument) for row in values])
    array = values if np.ma.isMaskedArray(values) else np.asarray(values)
    if array.dtype.kind == "O":
        entries = [np.nan if _is_gap(entry) else entry for entry in array.ravel()]
        _require_numbers(set(map(type, entries)), argument)
        return np.array(entries, dtype=float).reshape(array.shape)
    _require_numbers({array.dtype.type}, argument)
    return np.asarray(np.ma.filled(array.astype(float), np.nan))


def _is_gap(entry: Any) -> bool:
    return entry is np.ma.masked or (not hasattr(entry, "__len__") and is_missing(entry))


def _require_numbers(kinds: set[type], argument: str) -> None:
    for refused, cause in _NOT_NUMBERS.items():
        if any(issubclass(kind, refused) for kind in kinds):
            raise _refusal(argument, cause)


def _refusal(argument: str, cause: str) -> InputError:
    return InputError(f"{argument} must be a number or an array of numbers, but holds {cause}.")


def _series_floats(series: "nw.Series[Any]", argument: str) -> Array:
    import narwhals as nw

    if series.dtype.is_numeric() or series.dtype == nw.Boolean:
        return np.array(series.cast(nw.Float64).to_numpy(), dtype=float)
    entries = series.to_list()
    categorical = series.dtype in (nw.Categorical, nw.Enum)
    # 0 and 1 mean the same as categories and as numbers.
    if categorical and not all(is_missing(entry) or entry in (0, 1) for entry in set(entries)):
        raise _refusal(argument, _CATEGORIES)
    return _floats(entries, argument)


def _series(values: Any) -> "nw.Series[Any] | None":
    """A column that has a type of its own library's, which NumPy would lose."""
    dtype = getattr(values, "dtype", None)
    if hasattr(dtype, "na_value"):  # pandas' types, which indexes, arrays and xarray hold too
        import pandas as pd

        values = pd.Series(values.data if hasattr(type(values), "dims") else values)
    elif hasattr(values, "to_pylist") and hasattr(values, "type"):  # Narwhals needs it chunked
        import pyarrow as pa

        values = pa.chunked_array([values])
    elif isinstance(dtype, np.dtype) or not hasattr(values, "to_list"):
        return None
    import narwhals as nw

    series = nw.from_native(values, series_only=True, pass_through=True)
    return series if isinstance(series, nw.Series) else None
