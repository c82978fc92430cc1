"""A model's summaries: single numbers, or arrays with one analysis a row."""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NoReturn, Self

import numpy as np

from priorscope.errors import InputError
from priorscope.models.base import Model
from priorscope.notes import Note
from priorscope.numerics.arrays import Array, Numbers, everywhere
from priorscope.numerics.blocks import is_on_dask
from priorscope.tables.frames import as_list, as_numbers

# Whole numbers are exact in a float up to 9e15.
MOST_COUNT = 1e15


class Batch:
    """Named finite numbers that broadcast to one shape, and checks that name a bad row."""

    def __init__(self, summaries: Mapping[str, Any], labels: Any = None) -> None:
        self.values = {name: as_numbers(value, name) for name, value in summaries.items()}
        self.shape: tuple[int, ...] = ()
        # Whether the rows are analysed on the user's Dask scheduler.
        self.on_dask = False
        if any(isinstance(value, np.ndarray) for value in self.values.values()):
            self._broadcast()
            self.on_dask = any(map(is_on_dask, summaries.values()))
            labels = shared_index(summaries) if labels is None else labels
        self.labels = None if labels is None else as_list(labels)
        if self.labels is not None and [len(self.labels)] != list(self.shape):
            raise InputError(
                f"There are {len(self.labels)} labels for a batch of shape {self.shape}."
            )
        for name, value in self.values.items():
            self.require(abs(value) < np.inf, f"{name} must be a finite number", name)

    def _broadcast(self) -> None:
        try:
            self.shape = np.broadcast_shapes(*(value.shape for value in self.values.values()))
        except ValueError:
            shapes = ", ".join(f"{name} {value.shape}" for name, value in self.values.items())
            raise InputError(f"The summaries' shapes don't broadcast: {shapes}.") from None
        if 0 in self.shape:
            raise InputError("The batch is empty.")
        self.values = {k: np.broadcast_to(value, self.shape) for k, value in self.values.items()}

    def row(self, index: int) -> dict[str, float]:
        return {name: float(value.flat[index]) for name, value in self.values.items()}

    def require(self, valid: Numbers, rule: str | Callable[[], str], *shown: str) -> None:
        """Raise for the first row that is not `valid`. A function words the whole message."""
        if not everywhere(valid):
            index = int(np.argmin(valid))
            got = ", ".join(f"{name}={self.values[name].flat[index]:.15g}" for name in shown)
            self.refuse(index, rule() if callable(rule) else f"{rule}; got {got}.")

    def require_positive(self, *names: str) -> None:
        for name in names:
            self.require(self.values[name] > 0, f"{name} must be positive", name)

    def require_count(self, name: str, least: int) -> None:
        value = self.values[name]
        if not everywhere(
            valid := (value >= least) & (value <= MOST_COUNT) & (value == np.floor(value))
        ):
            self.require(valid, f"{name} must be a whole number from {least} to 1e15", name)

    def refuse(self, index: int, message: str) -> NoReturn:
        if not self.shape:
            raise InputError(message) from None
        label = None if self.labels is None else self.labels[index]
        raise InputError(f"In {self.name_row(index)}: {message}", index, message, label) from None

    def label(self, index: int) -> str:
        """The row's label, or else its number."""
        return str(index if self.labels is None else self.labels[index])

    def name_row(self, index: int) -> str:
        if self.labels is not None:
            return f"row {str(self.labels[index])!r}"
        place = tuple(int(i) for i in np.unravel_index(index, self.shape))
        return f"row {place if place[1:] else index} (counting from 0)"


def shared_index(summaries: Mapping[str, Any]) -> Array | None:
    """The labels of pandas inputs, which must agree since rows are matched by position."""
    indexes = [v.index for v in summaries.values() if _is_series(v)]
    if not all(index.equals(indexes[0]) for index in indexes):
        raise InputError("The pandas Series have different indexes. Align them, or pass arrays.")
    flat = all(np.ndim(value) <= 1 for value in summaries.values())
    return indexes[0] if indexes and flat and len(indexes[0]) > 1 else None


def _is_series(values: Any) -> bool:
    return not is_on_dask(values) and hasattr(values, "iloc") and values.ndim == 1


class SummaryModel(Model):
    """A model made from summaries. Each is an attribute, which its class declares as an `Input`."""

    def __init__(self, labels: Sequence[Any] | None, **summaries: Any) -> None:
        self.batch = Batch(summaries, labels)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the batch of analyses; empty for one."""
        return self.batch.shape

    def __setattr__(self, name: str, value: Any) -> None:
        if "batch" in self.__dict__ and name in self.batch.values:
            raise AttributeError(f"A model's summaries are fixed. Make a new one to change {name}.")
        self.__dict__[name] = value
        if name == "batch":  # the summaries become plain attributes
            self.__dict__.update(value.values)

    def __repr__(self) -> str:
        if self.batch.shape:
            return f"{type(self).__name__}({np.prod(self.batch.shape):,} rows)"
        summaries = ", ".join(f"{name}={value:.10g}" for name, value in self.batch.values.items())
        return f"{type(self).__name__}({summaries})"

    def input_arrays(self) -> Iterable[Array]:
        return self.batch.values.values()

    def with_notes(self, *notes: Note) -> Self:
        model = copy.copy(self)
        model.notes = self.notes + notes
        return model

    def row(self, index: int | Array) -> Self:
        """One row of a batch, or several, as a model of its own."""
        if not self.batch.shape:
            return self
        model = copy.copy(self)
        model.batch = Batch(
            {name: values.flat[index] for name, values in self.batch.values.items()}
        )
        return model

    def table_columns(self) -> dict[str, Numbers]:
        """The summaries that a result's table echoes."""
        return dict(self.batch.values)

    @property
    def has_size(self) -> bool:
        """Whether it knows its number of observations, and not only the whole study."""
        return self.size_name is not None

    @property
    def size(self) -> float:
        """The number of observations; 1 for a model that knows only the whole study."""
        return float(self.batch.values[self.size_name]) if self.size_name else 1.0

    @classmethod
    def statistic(cls) -> str:
        """The name of the summary that varies from study to study."""
        if cls.outcome_name is None:
            raise InputError(
                f"This needs to know what other data could have arisen, and {cls.__name__} does "
                "not say: none of its inputs is declared with outcome=True."
            )
        return cls.outcome_name

    def scaled(self, factor: float) -> Self:
        """The model for data like these, but `factor` times as many. Counts need not stay whole."""
        growth = {name: declared.growth for name, declared in self.inputs.items()}
        if not any(growth.values()) or (self.size_name and growth[self.size_name] != 1):
            raise InputError(
                f"{type(self).__name__} does not say how its inputs grow with the sample size. Declare "
                "that in each Input: growth=1 for the size or a total, -0.5 for a standard error."
            )
        model = copy.copy(self)
        model.batch = Batch(
            {name: v * factor ** growth.get(name, 0) for name, v in self.batch.values.items()}
        )
        return model
