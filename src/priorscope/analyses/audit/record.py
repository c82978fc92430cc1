"""An audit's findings, and the record in which they gather."""

import hashlib
import os
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from priorscope.analyses.result import Result, ratio_context
from priorscope.errors import InputError
from priorscope.fits.fit import Fit
from priorscope.language.decisions import Decision
from priorscope.notes import report_layer
from priorscope.progress import Progress

T = TypeVar("T")
LEVELS = ("alarm", "warning", "ok")
_USUAL_STEPS = 12


@dataclass(frozen=True)
class Finding:
    """`level` is "alarm", "warning" or "ok". `subject` is the prior or quantity concerned."""

    level: str
    check: str
    subject: str
    text: str
    next_step: str = ""

    def __str__(self) -> str:
        return f"{self.text} {self.next_step}".rstrip()


@dataclass(frozen=True, repr=False, eq=False)
class Audit(Result):
    """`findings` come most important first. `unchecked` says what could not be checked, and why.

    Attributes:
        priors, alternatives: Each as (what it is on or called, the prior).
        results: The result behind each check, by its title.
    """

    model: Any
    priors: tuple[tuple[str, Any], ...]
    alternatives: tuple[tuple[str, Any], ...]
    decision: Decision | None
    findings: tuple[Finding, ...]
    unchecked: tuple[str, ...]
    results: Mapping[str, Result]
    seed: int
    _notes: tuple[Any, ...]

    verb = "audit"

    @property
    def level(self) -> str:
        """That of the most important finding."""
        return self.findings[0].level

    @cached_property
    def input_hash(self) -> str:
        """The SHA-256 of the model's summaries, or of the fit's draws."""
        digest = hashlib.sha256(repr(self.model).encode())
        if isinstance(self.model, Fit):
            arrays: Any = (
                block
                for _, block in self.model.quantities.blocks(np.arange(self.model.quantities.count))
            )
        else:
            arrays = self.model.batch.values.values()
        for values in arrays:
            digest.update(np.ascontiguousarray(values).data)
        return digest.hexdigest()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the report as .html, .md or .json. A failed write leaves an earlier report whole."""
        report_layer().save(self, Path(path))

    def _columns(self) -> Mapping[str, Any]:
        rows = [asdict(finding) for finding in self.findings]
        return {name: np.array([row[name] for row in rows], dtype=object) for name in rows[0]}

    def _context(self) -> Mapping[str, Any]:
        return {
            "model": repr(self.model),
            **self._fields(
                "level", "priors", "alternatives", "decision", "unchecked", "seed", "input_hash"
            ),
            **ratio_context(self.model, *(prior for _, prior in self.priors + self.alternatives)),
        }


@dataclass
class Record:
    model: Any
    decision: Decision | None
    null: Any
    seed: int
    priors: list[tuple[str, Any]] = field(default_factory=list)
    alternatives: list[tuple[str, Any]] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    results: dict[str, Result] = field(default_factory=dict)
    _findings: list[tuple[float, Finding]] = field(default_factory=list)
    _progress: Progress = field(default_factory=lambda: Progress("auditing"))
    _steps: int = 0

    def attempt(self, what: str, check: Callable[[], T]) -> T | None:
        """The check's result; or None, with the reason recorded, if it does not apply."""
        self._steps += 1
        self._progress(self._steps / max(self._steps + 1, _USUAL_STEPS))
        try:
            return check()
        except InputError as error:
            self.unchecked.append(f"{what}: {error}")
            return None

    def add(
        self, level: str, weight: float, check: str, subject: str, text: str, next_step: str = ""
    ) -> None:
        """Within a level, findings of greater weight come first."""
        self._findings.append(
            (weight, Finding(level, check, subject, text, "" if level == "ok" else next_step))
        )

    def finish(self) -> Audit:
        if not self._findings:
            self.add(
                "warning",
                0,
                "coverage",
                "the analysis",
                "No check gave a reliable answer.",
                "See what was not checked.",
            )
        ranked = sorted(self._findings, key=lambda entry: (LEVELS.index(entry[1].level), -entry[0]))
        return Audit(
            self.model,
            tuple(self.priors),
            tuple(self.alternatives),
            self.decision,
            tuple(finding for _, finding in ranked),
            tuple(dict.fromkeys(self.unchecked)),
            self.results,
            self.seed,
            self.model.draws.notes if isinstance(self.model, Fit) else self.model.notes,
        )
