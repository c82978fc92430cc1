"""An audit's findings, and the record in which they gather."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from priorscope.analyses.result import Result, ratio_context
from priorscope.errors import InputError
from priorscope.language.decisions import Decision
from priorscope.models.base import Model, Posterior
from priorscope.notes import Note, report_layer
from priorscope.progress import Progress

T = TypeVar("T")
LEVELS = ("alarm", "warning", "ok")
_USUAL_STEPS = 12


@dataclass(frozen=True)
class Finding:
    """What one of the audit's checks found.

    Attributes
    ----------
    level
        "alarm", "warning" or "ok".
    check
        The check that found it.
    code
        The kind of finding. It stays the same if the words change.
    subject, text, next_step
        In words: the prior or quantity concerned, what was found, and what to do.

    Examples
    --------
    >>> import priorscope as ps
    >>> finding = ps.audit(ps.Binomial(14, 24), "beta(11, 32)").findings[0]
    >>> finding.level, finding.code
    ('alarm', 'data_against_prior')
    """

    level: str
    check: str
    about: Note
    note: Note
    advice: Note | None = None

    @property
    def code(self) -> str:
        return self.note.code

    @property
    def subject(self) -> str:
        return str(self.about)

    @property
    def text(self) -> str:
        return str(self.note)

    @property
    def next_step(self) -> str:
        return str(self.advice or "")

    def __str__(self) -> str:
        return f"{self.text} {self.next_step}".rstrip()


@dataclass(frozen=True, repr=False, eq=False)
class Audit(Result):
    """Every check that applies to an analysis.

    Attributes
    ----------
    findings
        The most important first. `level` is that of the first.
    unchecked
        What could not be checked, and why.
    priors, alternatives
        Each as (what it is on or called, the prior).
    results
        The result behind each check, by its title.

    Examples
    --------
    >>> import priorscope as ps
    >>> ps.audit(ps.Binomial(700, 2000), "beta(2, 2)").level
    'ok'
    """

    model: Model
    priors: tuple[tuple[str, Any], ...]
    alternatives: tuple[tuple[str, Any], ...]
    decision: Decision | None
    findings: tuple[Finding, ...]
    seed: int
    _unchecked: tuple[Note, ...]
    _results: Mapping[Note, Result]
    _notes: tuple[Note, ...]

    verb = "audit"

    @property
    def level(self) -> str:
        return self.findings[0].level

    @property
    def unchecked(self) -> tuple[str, ...]:
        return tuple(map(str, self._unchecked))

    @property
    def results(self) -> dict[str, Result]:
        return {str(title): result for title, result in self._results.items()}

    @cached_property
    def input_hash(self) -> str:
        """The SHA-256 of the model's summaries, or of the fit's draws."""
        import hashlib

        digest = hashlib.sha256(repr(self.model).encode())
        for values in self.model.input_arrays():
            digest.update(np.ascontiguousarray(values).data)
        return digest.hexdigest()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the report as .html, .md or .json. A failed write leaves an earlier report whole."""
        report_layer().save(self, Path(path))

    def _columns(self) -> Mapping[str, Any]:
        return {
            name: np.array([getattr(finding, name) for finding in self.findings], dtype=object)
            for name in ("level", "check", "subject", "text", "next_step", "code")
        }

    def _context(self) -> Mapping[str, Any]:
        names = ("level", "priors", "alternatives", "decision", "unchecked", "seed", "input_hash")
        priors = [prior for _, prior in (*self.priors, *self.alternatives)]
        return {
            "model": repr(self.model),
            **self._fields(*names),
            **ratio_context(self.model, *priors),
        }


@dataclass
class Record:
    """What the checks are given, and what they have found so far."""

    posterior: Posterior
    # The user's own alternatives, by the names that findings give them.
    stated: Mapping[str, Any]
    decision: Decision | None
    null: Any
    seed: int
    # Without a decision, the one that a Bayes factor's grade implies.
    implied_decision: Decision | None = None
    alternatives: list[tuple[str, Any]] = field(default_factory=list)
    unchecked: list[Note] = field(default_factory=list)
    results: dict[Note, Result] = field(default_factory=dict)
    _findings: list[tuple[float, Finding]] = field(default_factory=list)
    _progress: Progress = field(default_factory=lambda: Progress("auditing"))
    _steps: int = 0

    @property
    def model(self) -> Model:
        return self.posterior.model

    def attempt(self, what: Note, check: Callable[[], T]) -> T | None:
        """The check's result; or None, with the reason recorded, if it does not apply."""
        self._steps += 1
        self._progress(self._steps / max(self._steps + 1, _USUAL_STEPS))
        try:
            return check()
        except InputError as error:
            self.skip(what, error)
            return None

    def skip(self, what: Note, *causes: Note | InputError) -> None:
        self.unchecked.append(Note("unchecked", what=what, causes=causes))

    def add(
        self,
        level: str,
        weight: float,
        check: str,
        about: Note,
        note: Note,
        advice: Note | None = None,
    ) -> None:
        """Within a level, findings of greater weight come first."""
        finding = Finding(level, check, about, note, None if level == "ok" else advice)
        self._findings.append((weight, finding))

    def finish(self) -> Audit:
        if not self._findings:
            self.add(
                "warning",
                0,
                "coverage",
                Note("the_analysis"),
                Note("no_answer"),
                Note("see_unchecked"),
            )
        ranked = sorted(self._findings, key=lambda entry: (LEVELS.index(entry[1].level), -entry[0]))
        findings = tuple(finding for _, finding in ranked)
        priors = tuple(self.posterior.priors.items())
        reported = {finding.note for finding in findings}
        return Audit(
            self.model.original,
            (("the prior", priors[0][1]),) if len(self.model.places) == 1 else priors,
            tuple(self.alternatives),
            self.decision,
            findings,
            self.seed,
            tuple(dict.fromkeys(self.unchecked)),
            self.results,
            tuple(note for note in self.model.notes if note not in reported),
        )


# Weights of findings that outrank any shift.
SAMPLER, DECISION, INDEPENDENCE, CONFLICT = 5e3, 4e3, 3e3, 2e3


def the_prior(place: str | None = None) -> Note:
    """A finding's subject: the prior in one place, or all of them together."""
    return Note("the_prior", place=place)
