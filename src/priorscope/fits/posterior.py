"""A fit's posterior under some new priors."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from priorscope.fits import expectations
from priorscope.fits.evidence import against
from priorscope.fits.routes.change import Change
from priorscope.fits.runs.run import Run
from priorscope.fits.shift import DrawsShift
from priorscope.language.decisions import Condition, Event
from priorscope.language.syntax import Node
from priorscope.models.base import Evidence, Measured, Posterior, Shift
from priorscope.notes import Note
from priorscope.numerics.kernel import Landmark
from priorscope.priors.build import any_prior
from priorscope.priors.prior import Prior
from priorscope.priors.scalar import ScalarPrior

_MOST_PEAKS = 5


class _Changes(dict[str, Any]):
    """The priors that differ from the fitted ones, by name."""

    def __repr__(self) -> str:
        shown = {k: each if isinstance(each, str) else any_prior(each) for k, each in self.items()}
        return "; ".join(f"{name} ~ {prior}" for name, prior in shown.items()) or "the fitted prior"


class FitPosterior(Posterior):
    change: Change
    _evidence_notes: tuple[Note, ...] = ()

    def __init__(self, fit: Any, changes: Any, start: "FitPosterior | None", seed: int) -> None:
        self._run: Run = fit
        after = start.change if start else None
        self.change = Change(fit, changes, "alternative" if start else "prior", after, seed)
        super().__init__(fit, {**(start._priors if start else {}), **changes})
        self.footprint = fit.draws.size

    @property
    def first_quantity(self) -> str:  # type: ignore[override]
        """The first that varies: a correlation matrix starts with a constant."""
        quantities, shown = self._run.quantities, self._run.shown
        selection = self.change.asked[0].selection if shown is None else shown
        varying = (i for i in selection if np.ptp(quantities.values(np.array([i]))) > 0)
        return quantities.names[next(varying, selection[0])]

    @property
    def failure(self) -> Note | None:  # type: ignore[override]
        return self.change.failure

    @property
    def draws(self) -> int:
        return sample.weights.values.size if (sample := self.change.outcome) else 0

    @cached_property
    def _fitted(self) -> dict[str, Any]:
        fitted, quantities = self._run.fitted, self._run.quantities
        return {
            quantities.describe(factor.selection): factor
            for variable in fitted.by_variable(fitted.known)
            for factor in fitted.on(variable)
        }

    @property
    def priors(self) -> Mapping[str, Any]:
        return {name: factor.prior for name, factor in self._fitted.items()} | dict(self._priors)

    def prior_with(self, changes: Mapping[str, Any]) -> Any:
        return _Changes({**self._priors, **changes})

    @property
    def stated(self) -> list[Prior]:
        return [factor.prior for factor in self.change.asked]

    @property
    def proper(self) -> bool:
        return True  # `evidence` withholds where one is not

    @property
    def levels(self) -> list[str]:
        top = self._run.fitted.known if self._run.top_level is None else self._run.top_level
        return [
            name for name, each in self._fitted.items() if not np.isin(each.selection, top).all()
        ]

    def top_level(self) -> Mapping[str, Prior]:
        """Of whole variables and single elements. First is that whose density varies most over the draws."""
        fit, levels = self._run, set(self.levels)
        factors = {
            name: factor
            for name, factor in self._fitted.items()
            if (name in fit.quantities.variables or factor.selection.size == 1)
            and name not in levels
        }
        spread = {name: fit.fitted.log_density([factor]).std() for name, factor in factors.items()}
        ranked = sorted(factors, key=lambda name: -np.nan_to_num(spread[name]))
        return {name: factors[name].prior for name in ranked}

    def probability(self, event: Event) -> Measured:
        return expectations.probability(self.change, event)

    def expectation(self, formula: Node) -> Measured:
        return expectations.mean(self.change, formula)

    def why_withheld(self, condition: Condition) -> Note | None:
        if condition.on_evidence:
            return next(iter(self._evidence_notes), None)
        return expectations.why_withheld(self.change, condition)

    @property
    def shown(self) -> Sequence[str]:
        return () if self._run.shown is None else self._run.shown_names

    def evidence(self, null: Any) -> Evidence:
        value, error, self._evidence_notes = against(self.change, null)
        return Evidence(value, error, None, null)

    def shift_to(self, other: Any, quantity: str | None = None) -> Shift:
        return DrawsShift(self, other, quantity)

    def likelihood_peaks(self) -> list[tuple[Sequence[Landmark], ScalarPrior]]:
        """The draws stand in for the likelihood."""
        found: list[tuple[Sequence[Landmark], ScalarPrior]] = []
        for factor in self.change.asked:
            if prior := factor.prior.scalar:
                few = factor.selection[:: -(-factor.selection.size // _MOST_PEAKS)]
                peaks = (
                    Landmark(row.mean(), row.std()) for row in self._run.quantities.values(few)
                )
                found.append(([peak for peak in peaks if 0 < peak.scale < np.inf], prior))
        return found

    def vouch(self) -> None:
        self.change.vouch()
