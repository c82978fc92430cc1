"""Rows that total or average the others, and so must not count as data."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from priorscope.errors import InputError
from priorscope.readers.tables.cells import to_number

_LABEL = re.compile(r"\s*(grand |sub-?)?(totals?|sum|mean|average)\b", re.IGNORECASE)
_PLAINLY_A_TOTAL = re.compile(r"\s*(grand |sub-?)?totals?\s*:?\s*", re.IGNORECASE)


def summary_rows(rows: Sequence[Sequence[Any]], lines: Sequence[int], name: str) -> list[int]:
    """The label only raises the suspicion, since "Average" may be a group. The numbers decide."""
    labels = {i: label for i, row in enumerate(rows) if _LABEL.match(label := _first(row))}
    if not labels or len(labels) == len(rows):
        return []
    used = Counter(labels.values())
    suspects = {i for i, label in labels.items() if used[label] == 1 and len(used) < 10}
    others, found = [row for i, row in enumerate(rows) if i not in suspects], []
    for i, label in labels.items():
        if i in suspects and _summarises(rows[i], others, label):
            found.append(i)
        elif _PLAINLY_A_TOTAL.fullmatch(label):
            raise InputError(
                f"Line {lines[i]} of {name} is labelled {label.strip()!r}, but does not add up the "
                "other rows. Remove it, or rename it if it is data."
            )
    return found


def _first(row: Sequence[Any]) -> str:
    return row[0] if isinstance(row[0], str) and row[0] else str(next(filter(None, row), ""))


def _summarises(row: Sequence[Any], others: Sequence[Sequence[Any]], label: str) -> bool:
    combine = np.mean if re.search("mean|average", label, re.IGNORECASE) else np.sum
    for mark in ".,":
        for column, cell in enumerate(row):
            if (value := to_number(str(cell).strip(), mark)) is not None:
                cells = (to_number(str(r[column]).strip(), mark) for r in others if column < len(r))
                numbers = [number for number in cells if number is not None]
                if numbers and np.isclose(combine(numbers), value, rtol=5e-3, atol=0):
                    return True
    return False
