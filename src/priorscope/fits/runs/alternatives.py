"""New priors as the user wrote them, as ordinary factors on a run's quantities."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from priorscope.errors import InputError
from priorscope.fits.runs.levels import levels
from priorscope.fits.runs.run import Run
from priorscope.fits.runs.written_out import unread, written_out
from priorscope.fits.variables.placement import (
    PriorFactor,
    checked_priors,
    on_selection,
    without_overlap,
)
from priorscope.notes import Note
from priorscope.numerics.arrays import Array
from priorscope.priors.prior import Prior


class Alternatives(NamedTuple):
    """`notes` name the priors that ``{"*": "scaled(k)"}`` left alone."""

    factors: list[PriorFactor]
    notes: tuple[Note, ...]

    def after(self, earlier: list[PriorFactor]) -> list[PriorFactor]:
        """With the earlier factors where these are silent. Evidence displaces only evidence."""
        factors = list(self.factors)
        for piece in earlier:
            rivals = (f.selection for f in self.factors if f.prior.replaces == piece.prior.replaces)
            if (rest := np.setdiff1d(piece.selection, np.concatenate([[], *rivals]))).size:
                factors.append(piece.on(rest))
        return factors


def placed_alternatives(run: Run, priors: Any, argument: str) -> Alternatives:
    """`argument` is what the user called `priors`, for error messages."""
    priors = checked_priors(priors, argument)
    factors: list[PriorFactor] = []
    notes: list[Note] = []
    for replaces in (True, False):
        own = {key: prior for key, prior in priors.items() if prior.replaces == replaces}
        for key, selection in _selections(run, own).items():
            if not (factor := own[key].scaling):
                factors += on_selection(own[key], selection, run.quantities, run.bounds)
            elif _is_everything(key, own[key]):
                found = _every_top_level_scaled(run, selection, factor)
                factors += found.factors
                notes += found.notes
            else:
                factors += _each_scaled(run, selection, factor)
    return Alternatives(factors, tuple(notes))


def _is_everything(key: Any, prior: Prior) -> bool:
    return bool(prior.scaling) and str(key).partition(" except ")[0].strip() == "*"


def _selections(run: Run, priors: Mapping[str, Prior]) -> dict[str, Array]:
    quantities, selections = run.quantities, {}
    for key, prior in priors.items():
        if _is_everything(key, prior):  # with derived quantities, since a centred intercept is one
            left_out = [quantities.select(part.strip()) for part in key.split(" except ")[1:]]
            selections[key] = np.setdiff1d(np.arange(quantities.count), np.hstack([[], *left_out]))
        else:
            selections[key] = quantities.select(key)
            if prior.replaces:
                run.parameters.require(selections[key], key)
    return without_overlap(selections, quantities.count) if selections else {}


def _scaled(run: Run, piece: PriorFactor, factor: float) -> PriorFactor | None:
    prior = piece.prior.scaled(factor, piece.arguments(run.quantities, piece.selection))
    return replace(piece, prior=prior) if prior else None


def _each_scaled(run: Run, selection: Array, factor: float) -> list[PriorFactor]:
    factors = []
    for piece in written_out(run, selection):
        if not (scaled := _scaled(run, piece, factor)):
            shown = f", {piece.prior}," if piece.prior.known else ""
            raise InputError(
                f"The prior on {run.quantities.describe(piece.selection)}{shown} has no scale for "
                "scaled to change. Write out the new prior."
            )
        factors.append(scaled)
    return factors


def _every_top_level_scaled(run: Run, selection: Array, factor: float) -> Alternatives:
    groups = {kind: np.intersect1d(part, selection) for kind, part in _by_level(run).items()}
    groups["unread"] = unread(run, top := groups.pop("top"))
    top = np.setdiff1d(top, groups["unread"])
    pieces = written_out(run, top, " To leave it out, write '* except {name}'.")
    scaled = [_scaled(run, piece, factor) for piece in pieces]
    unscaled = [piece.selection for piece, new in zip(pieces, scaled, strict=True) if not new]
    groups = {"no_scale": np.sort(np.hstack([selection[:0], *unscaled])), **groups}
    notes = tuple(
        Note("not_scaled", cause=kind, names=_names(run, part))
        for kind, part in groups.items()
        if part.size
    )
    if not any(scaled):
        causes = " ".join(map(str, notes))
        raise InputError(f"scaled found no top-level prior that it can change. {causes}".strip())
    return Alternatives([new for new in scaled if new], notes)


def _names(run: Run, selection: Array) -> list[str]:
    quantities = run.quantities
    return [quantities.describe(quantities.of(n)[at]) for n, at in quantities.split(selection)]


# A sweep asks at every point.
_LEVELS: WeakKeyDictionary[Run, dict[str, Array]] = WeakKeyDictionary()


def _by_level(run: Run) -> dict[str, Array]:
    """The parameters whose priors are `top`, `lower`, `unclear` or `unknown`."""
    run = run.original
    if run not in _LEVELS:
        kinds = _levels_of_known(run)
        # Where log priors are stored, whatever lacks one is not a parameter.
        for name in () if run.draws.log_prior else run.draws.posterior:
            if not run.parameters.why_not(name):
                own = run.quantities.of(name)
                kinds[own[kinds[own] == ""]] = "unknown"
        _LEVELS[run] = {
            kind: np.flatnonzero(kinds == kind) for kind in ("top", "lower", "unclear", "unknown")
        }
    return _LEVELS[run]


def _levels_of_known(run: Run) -> Array:
    quantities, kinds = run.quantities, np.full(run.quantities.count, "", dtype="U7")
    if (top := run.top_level) is not None:
        kinds[run.fitted.known], kinds[top] = "lower", "top"
        for name in run.declared.levels if run.declared else ():
            kinds[quantities.of(name)] = "lower"
        return kinds
    found = levels(run)
    for part in run.fitted.by_variable(run.fitted.known):
        for piece in run.fitted.on(part, recognising=False):
            names = {quantities.describe(part), quantities.describe(piece.selection)}
            if piece.prior.is_conditional or names & found.lower.keys():
                kinds[piece.selection] = "lower"
            else:
                kinds[piece.selection] = "unclear" if names & found.unclear.keys() else "top"
    return kinds
