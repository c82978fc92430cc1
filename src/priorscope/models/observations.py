"""Raw observations, checked and grouped on their way to summaries."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Literal
from unicodedata import normalize

import numpy as np

from priorscope.errors import InputError
from priorscope.models.batch import shared_index
from priorscope.notes import Note
from priorscope.numerics.arrays import Array, Numbers
from priorscope.tables.cells import YES_NO
from priorscope.tables.frames import as_list, as_numbers, is_frame, is_missing

Missing = Literal["refuse", "drop"]


def as_outcomes(values: Any) -> Any:
    """Words such as yes and no as 1 and 0. Numbers pass through."""
    if is_frame(values) or np.ndim(values) != 1 or np.asarray(values).dtype.kind in "biuf":
        return values
    words = YES_NO | {"1": 1.0, "0": 0.0}
    outcomes = [
        words.get(v.strip().casefold(), v) if isinstance(v, str) else v for v in as_list(values)
    ]
    for row, value in enumerate(outcomes):
        if isinstance(value, str):
            raise _in_row(row, f"{value!r} is not yes or no.")
    return [np.nan if is_missing(value) else value for value in outcomes]


def _in_row(row: int, cause: str) -> InputError:
    return InputError(f"In row {row} (counting from 0): {cause}", row, cause)


class Observations:
    """Columns of equal length, without missing rows, in groups if `by` is given.

    `sizes` pairs each column of sizes with that of its outcomes. A row with a size of 0 is left out
    too, unless it has events: that is a mistake, which the model is left to refuse.
    """

    def __init__(
        self,
        columns: Mapping[str, Any],
        by: Any,
        missing: Missing,
        sizes: Sequence[tuple[str, str]] = (),
    ) -> None:
        if missing not in ("refuse", "drop"):
            raise InputError(f"missing must be 'refuse' or 'drop'; got {missing!r}.")
        shared_index({**columns, "by": by})
        arrays = {name: as_numbers(values, name) for name, values in columns.items()}
        by = None if by is None else _group_labels(by)
        size = _shared_length(arrays, by)
        gaps = {name: np.broadcast_to(np.isnan(values), size) for name, values in arrays.items()}
        if by is not None:
            labels, group = _groups(by)
            gaps["by"] = np.array([is_missing(label) for label in labels])[group]
        empty = np.zeros(size, dtype=bool)
        for name, outcome in sizes:
            empty |= (arrays[name] == 0) & ((arrays[outcome] == 0) | gaps[outcome])
        gaps = {name: gap & ~empty for name, gap in gaps.items()}
        # The places of the rows that are neither empty nor have a missing value.
        self.kept = np.flatnonzero(~np.any([empty, *gaps.values()], axis=0))
        self.notes = self._account_for(gaps, missing, empty)
        self.columns = {k: np.broadcast_to(v, size)[self.kept] for k, v in arrays.items()}
        for name, values in self.columns.items():
            self.require(name, np.isfinite(values), "finite")
        self.labels: list[Any] | None = None
        self.group = np.zeros(self.kept.size, dtype=int)
        if by is not None:
            self._keep_groups(labels, group)

    def _keep_groups(self, labels: list[Any], group: Array) -> None:
        """Number the groups that still have rows, and note those that don't."""
        kept, self.group = _coded(group[self.kept].tolist())
        self.labels = [labels[code] for code in kept]
        if len({_composed(str(label).casefold()) for label in self.labels}) < len(kept):
            self.notes += (Note("groups_differ_in_case"),)
        lost = [labels[code] for code in np.setdiff1d(group, kept)]
        if names := [str(label) for label in lost if not is_missing(label)]:
            self.notes += (Note("groups_left_out", names=names),)

    def _account_for(
        self, gaps: Mapping[str, Array], missing: Missing, empty: Array
    ) -> tuple[Note, ...]:
        size, empties = empty.size, int(empty.sum())
        dropped = size - empties - self.kept.size
        if dropped and missing == "refuse":
            name, gap = next((name, gap) for name, gap in gaps.items() if gap.any())
            raise InputError(
                f"{name} has {gap.sum()} missing (NaN) value(s), the first in row {gap.argmax()} "
                "(counting from 0). Pass missing='drop' to leave such rows out.",
                row=int(gap.argmax()),
            )
        if not self.kept.size:
            causes = ["a missing value"] * bool(dropped) + ["a size of 0"] * bool(empties)
            raise InputError(f"All {size} rows have {' or '.join(causes)}.")
        notes = (
            Note("rows_left_out", count=dropped, total=size),
            Note("empty_rows_left_out", count=empties, total=size),
        )
        return tuple(note for note in notes if note.values["count"])

    def require(self, name: str, valid: Array, rule: str) -> None:
        if not valid.all():
            row = int(self.kept[valid.argmin()])
            value = self.columns[name][valid.argmin()]
            raise _in_row(row, f"{name} must be {rule}; got {value:.15g}.")

    def total(self, values: Array) -> Numbers:
        return values.sum() if self.labels is None else np.bincount(self.group, values)

    def count(self) -> Numbers:
        return self.total(np.ones(self.group.size))

    def mean(self, values: Array) -> Numbers:
        # The second pass recovers the digits that a long running sum loses.
        rough = self.total(values) / self.count()
        return rough + self.total(values - np.atleast_1d(rough)[self.group]) / self.count()

    def sum_of_squares(self, values: Array) -> Numbers:
        """About each group's own mean."""
        return self.total((values - np.atleast_1d(self.mean(values))[self.group]) ** 2)

    def constant(self, name: str) -> Numbers:
        """A column's one value in each group."""
        firsts = self.columns[name][np.unique(self.group, return_index=True)[1]]
        self.require(name, self.columns[name] == firsts[self.group], "the same throughout a group")
        return firsts[0] if self.labels is None else firsts


def _shared_length(arrays: Mapping[str, Numbers], by: list[Any] | None) -> int:
    """The first column's length. Each other has the same, or is one number for all rows."""
    name, first = next(iter(arrays.items()))
    if first.ndim != 1 or not first.size:
        raise InputError(f"{name} must be a non-empty list of observations. Use `by` for groups.")
    shapes = [(other, values.shape) for other, values in arrays.items()]
    for other, shape in [*shapes, ("by", () if by is None else (len(by),))]:
        if shape not in ((), first.shape):
            raise InputError(f"{other} has shape {shape}, but {name} has {first.size} values.")
    return first.size


def _coded(values: Any) -> tuple[list[Any], Array]:
    """The distinct values in order of appearance, and each value's place among them."""
    codes: dict[Any, int] = {}
    places = np.array([codes.setdefault(value, len(codes)) for value in values])
    return list(codes), places


def _group_labels(by: Any) -> list[Any]:
    if (
        hasattr(by, "__len__")
        and getattr(by, "ndim", 1) == 1
        and not (isinstance(by, str) or is_frame(by))
    ):
        labels = as_list(by)
        if all(issubclass(kind, Hashable) for kind in set(map(type, labels))):
            return labels
    raise InputError(
        f"Groups must be given as one label for each observation; got {repr(by)[:60]}."
    )


def _groups(by: list[Any]) -> tuple[list[Any], Array]:
    """As `_coded`, but spellings that Unicode holds to be the same text are one, named by the first."""
    spellings, places = _coded(by)
    _, merged = _coded(map(_composed, spellings))
    return [spellings[first] for first in np.unique(merged, return_index=True)[1]], merged[places]


def _composed(label: Any) -> Any:
    if isinstance(label, tuple):
        return tuple(map(_composed, label))
    return normalize("NFC", label) if isinstance(label, str) else label
