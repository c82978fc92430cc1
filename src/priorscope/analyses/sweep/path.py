"""What a sweep needs to know at each setting of the prior."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from priorscope.analyses.sweep.template import Setting, Template
from priorscope.language.decisions import Decision
from priorscope.numerics.arrays import Array

SUMMARY = ("estimate", "low", "high", "distance")


class SweepPath(ABC):
    """Settings come as one array a name. What is withheld is NaN."""

    baseline: Any = None
    notes: list[str]

    def __init__(self, template: Template, decision: Decision | None) -> None:
        self.template, self.decision = template, decision

    @property
    @abstractmethod
    def subject(self) -> str:
        """What the estimates are of."""

    @abstractmethod
    def value(self, setting: Setting) -> tuple[float, float]:
        """What the decision is about, and its Monte Carlo error."""

    @abstractmethod
    def summary(self, setting: Setting) -> Mapping[str, float]: ...

    def values(self, settings: Mapping[str, Array]) -> Array:
        return np.array([self.value(setting)[0] for setting in rows_of(settings)])

    def trusted(self, settings: Mapping[str, Array]) -> Array:
        return np.ones(len(rows_of(settings)), dtype=bool)

    @abstractmethod
    def log_bf10(self, settings: Mapping[str, Array]) -> Array | None:
        """None if the analysis has no Bayes factor."""


def rows_of(settings: Mapping[str, Array]) -> list[Setting]:
    return [dict(zip(settings, row, strict=True)) for row in zip(*settings.values(), strict=True)]
