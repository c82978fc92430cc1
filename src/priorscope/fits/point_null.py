"""A point null within one fit, by the Savage-Dickey ratio.

The null's evidence is the limit of the evidence under ever narrower priors about it. Draws are
weighted to such a prior, and what its width leaves is taken out by a local fit. That smooths the
likelihood and not the posterior, so a prior with a kink or a spike at the null costs nothing.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from priorscope.errors import InputError
from priorscope.fits.routes.change import Change
from priorscope.fits.runs.bounds import unstated_bound
from priorscope.fits.runs.constants import why_no_density
from priorscope.fits.runs.levels import levels
from priorscope.fits.runs.run import Run
from priorscope.fits.runs.written_out import written_out
from priorscope.fits.variables.placement import PriorFactor
from priorscope.notes import Note
from priorscope.numerics.arrays import Array, quiet
from priorscope.numerics.draws import limits
from priorscope.numerics.draws.weights import Weights, with_unseen
from priorscope.numerics.kernel import REAL
from priorscope.numerics.local_density import MOST_CUT_AXES, log_density_at_zero
from priorscope.numerics.transforms import from_line, to_line
from priorscope.priors.families import Normal
from priorscope.priors.mixture import Component
from priorscope.priors.scalar import ScalarPrior
from priorscope.tables.frames import as_numbers

# The kernels to try, in posterior sds.
_WIDTHS = 2.0 ** -np.arange(1, 6, 0.5)
# A kernel narrows while it keeps n to this power of the n draws. The best power for the mean square
# error is 8/9, and less leaves the bias a small part of the error, as an interval needs.
_KEPT_POWER = 0.75
# The local fit is a regression, and gets the usual number of effective draws for each term.
_DRAWS_A_TERM = 20
# A likelihood that vanishes at the null as |b| does changes by log 2 when the kernel halves, and a
# smooth one by nothing. This lies halfway.
_MOST_CHANGE = np.log(2) / 2
# With the model, draws are made at the null if the error is above this, up to so many times.
_GOOD_ERROR, _MOST_STEPS = 0.15, 3


class Estimate(NamedTuple):
    """A log and its error; NaN with a `cause` if it is withheld."""

    value: float
    error: float
    cause: Note | None = None


@dataclass(frozen=True, eq=False)
class _Null:
    """Its quantities, in rising order, and their values."""

    selection: Array
    values: Array


# By the run that one call works on. A sweep asks at every point.
_KNOWN: WeakKeyDictionary[Run, dict[tuple[bytes, bytes, int], Estimate]] = WeakKeyDictionary()


@quiet
def log_bayes_factor(change: Change, null: Mapping[str, Any]) -> Estimate:
    """For a run's model under the change, against the same with some parameters held fixed."""
    run, point = change.run, _read(change.run, null)
    if change.is_apart:  # a refit whose priors are not known
        return _withheld(change.failure or change.evidence_problem)
    asked = [f for f in change.asked if np.isin(f.selection, point.selection).any()]
    if not all(f.prior.replaces for f in change.asked) or not all(f.prior.proper for f in asked):
        return _withheld(change.evidence_problem)
    for piece in _priors(change, point):
        if cause := why_no_density(run, piece):
            name = run.quantities.describe(piece.selection)
            raise InputError(f"A point null needs a normalised prior on {name}. {cause}")
    if not change.outcome:
        return _withheld(change.failure)
    if all(np.isin(new.selection, point.selection).all() for new in change.swaps):
        # The null's evidence is then the same under every change.
        null_ratio = _over_the_fitted(run, point, change.seed)
        ratio, error = change.log_evidence_ratio if change.swaps else (0.0, 0.0)
        if not (null_ratio.cause and change.swaps):
            error = float(np.hypot(error, null_ratio.error))
            return Estimate(ratio - null_ratio.value, error, null_ratio.cause)
    found = _null_over(change, point)
    return found._replace(value=-found.value)


@quiet
def why_withheld(run: Run, null: Mapping[str, Any], seed: int) -> Note | None:
    """Under the fitted priors, and so under most others."""
    return _over_the_fitted(run, _read(run, null), seed).cause


def _withheld(cause: Note | None) -> Estimate:
    return Estimate(np.nan, np.nan, cause)


def _read(run: Run, null: Mapping[str, Any]) -> _Null:
    values = np.full(run.quantities.count, np.nan)
    for key, given in null.items():
        selection = run.quantities.select(key)
        run.parameters.require(selection, key)
        numbers = np.ravel(as_numbers(given, f"null[{key!r}]"))
        if not (np.isfinite(numbers).all() and numbers.size in (1, selection.size)):
            raise InputError(
                f"null[{key!r}] must be a finite number, or one for each element; got {given!r}. "
                "For an interval, use a decision such as 'P(abs(b) < 0.1) > 0.95'."
            )
        if not np.isnan(values[selection]).all():
            raise InputError(f"null names some of {key} twice.")
        values[selection] = numbers
    if not (selection := np.flatnonzero(~np.isnan(values))).size:
        raise InputError("Name a parameter and its value, as in null={'b': 0}.")
    return _Null(selection, values[selection])


def _priors(change: Change, null: _Null) -> list[PriorFactor]:
    """Under the change, one factor for each of the null's quantities, in their order."""
    run, asked = change.run, [f for f in change.asked if f.prior.replaces]
    factors = []
    for number, value in zip(null.selection, null.values, strict=True):
        own, name = np.array([number]), run.quantities.names[number]
        new = next((f for f in asked if number in f.selection), None)
        factor = new.on(own) if new else written_out(run, own)[0]
        if not factor.prior.scalar:
            raise InputError(
                f"A point null needs a prior on {name} alone, and {factor.prior} ties it to other "
                "values. Fit the null as a model of its own, and pass null=that_fit."
            )
        low, high = factor.prior.support()
        if not low <= value <= high:
            raise InputError(
                f"The null, {name} = {value:g}, is outside its prior's range, {low:g} to {high:g}."
            )
        factors.append(factor)
    _require_no_dependents(run, null, factors, asked)
    for old in run.fitted.on(null.selection):
        if question := unstated_bound(run, old):
            raise InputError(str(question))
    return factors


def _require_no_dependents(
    run: Run, null: _Null, priors: list[PriorFactor], asked: list[PriorFactor]
) -> None:
    """A prior that depends on the parameter narrows to a funnel there, which draws don't enter."""
    quantities, model = run.quantities, run.attachment
    stated = [*run.fitted.stated, *asked]
    parents = [piece.parents(quantities) for piece in stated]
    if model and model.terms.log_priors:
        parents += map(quantities.of, model.backend.hierarchy.parents)
    else:
        # Stored log priors don't say what they depend on, but a funnel's neck is at an edge.
        edges = [v in p.prior.support() for p, v in zip(priors, null.values, strict=True)]
        written = {quantities.describe(piece.selection) for piece in stated}
        if any(edges) and ((found := levels(run)).mixed or found.lower.keys() - written):
            parents.append(null.selection[edges])
    if (shared := np.intersect1d(null.selection, np.hstack([[], *parents]))).size:
        raise InputError(
            f"Other priors depend on {quantities.describe(shared.astype(int))}, so it can't be given "
            "a point null. Write the model in its non-centred form, or fit the null as a model of "
            "its own and pass null=that_fit."
        )


def _over_the_fitted(run: Run, null: _Null, seed: int) -> Estimate:
    known, key = _KNOWN.setdefault(run, {}), (null.selection.tobytes(), null.values.tobytes(), seed)
    if key not in known:
        known[key] = _null_over(Change(run, {}, seed=seed), null)
    return known[key]


def _null_over(change: Change, null: _Null) -> Estimate:
    """The log of the null's evidence over that under the change."""
    run, priors = change.run, _priors(change, null)
    if problems := run.health_notes(run.health(null.selection), null.selection)[1]:
        return _withheld(problems[0])
    best, nearest = _Neighbourhood(change, null, priors).estimate(), change
    for _ in range(_MOST_STEPS if run.has_model else 0):
        if best.error <= _GOOD_ERROR or (best.cause and best.cause.code == "vanishes_at_null"):
            break
        narrow = _Neighbourhood(nearest, null, priors).narrow_priors()
        names = (run.quantities.names[number] for number in null.selection)
        asked = dict(zip(names, narrow, strict=True))
        try:
            nearest = Change(run, asked, "null", change, change.seed)
        except InputError as refusal:  # as for one element of a vector whose stored prior is joint
            return _withheld(Note("null_not_reached", cause=str(refusal))) if best.cause else best
        if not nearest.outcome:
            return (
                _withheld(Note("null_not_reached", cause=nearest.failure)) if best.cause else best
            )
        local = _Neighbourhood(nearest, null, _priors(nearest, null)).estimate()
        if not local.cause:
            (near, near_error), (start, start_error) = (
                end.log_evidence_ratio for end in (nearest, change)
            )
            error = float(np.linalg.norm([local.error, near_error, start_error]))
            found = Estimate(local.value + near - start, error)
            return found if error < np.nan_to_num(best.error, nan=np.inf) else best
        best = local if best.cause else best
    return best


class _Neighbourhood:
    """A change's weighted points, as seen from the null. `priors` are those on its quantities."""

    def __init__(self, change: Change, null: _Null, priors: list[PriorFactor]) -> None:
        assert change.outcome
        self._run, self._null, self._priors = change.run, null, priors
        quantities, self._weights = change.outcome.quantities, change.outcome.weights
        self._theta = quantities.values(null.selection)
        self._ends = np.array([piece.prior.support() for piece in priors], dtype=float)
        self._on_edge = (self._ends == null.values[:, None]).any(axis=1)
        # A likelihood may vanish at an end, and is then smooth only on the log or logit scale.
        self._mapped = np.where(self._on_edge[:, None], REAL, self._ends).T[..., None]
        self._centre = to_line(null.values[:, None], *self._mapped)
        line = to_line(self._theta, *self._mapped)
        self._offsets, self._spread = line - self._centre, self._middle_and_spread(line)[1][:, None]
        logs = from_line(line, *self._mapped)[1].sum(axis=0)
        logs += sum(piece.log_density(quantities) for piece in priors)
        # The weights that a flat prior on that scale would give.
        self._flat = np.where(
            self._weights.values > 0, np.log(self._weights.values) - logs, -np.inf
        )

    def _middle_and_spread(self, rows: Array) -> tuple[Array, Array]:
        below, middle, above = np.quantile(
            rows, [0.16, 0.5, 0.84], axis=1, weights=self._weights.values, method="inverted_cdf"
        )
        return middle, (above - below) / 2

    def narrow_priors(self) -> list[ScalarPrior]:
        """Under these, a normal posterior would lie within one of its sds of the null."""
        middle, spread = self._middle_and_spread(self._theta)
        widths = spread / np.maximum(2, np.abs(middle - self._null.values) / spread)
        each = np.column_stack([self._null.values, widths, self._ends]).tolist()
        return [ScalarPrior((Component(Normal(at, sd), 1.0, *ends),)) for at, sd, *ends in each]

    def estimate(self) -> Estimate:
        """The log of the posterior density at the null over the prior's."""
        names, count = self._run.quantities.describe(self._null.selection), len(self._priors)
        needed = max(limits.LEAST_EFFECTIVE_DRAWS, _DRAWS_A_TERM * count * (count + 3) // 2)
        few = Note("few_near_null", names=names, needed=needed, model=self._run.has_model)
        if self._on_edge.sum() > MOST_CUT_AXES:
            raise InputError(
                f"A point null can put at most {MOST_CUT_AXES} parameters on an edge of their range. "
                "Fit the null as a model of its own, and pass null=that_fit."
            )
        if not (self._spread.all() and np.isfinite(self._flat.max())):
            return _withheld(few)
        wanted, first = max(needed, self._weights.effective_draws**_KEPT_POWER), 0
        while first + 1 < _WIDTHS.size and self._kept(_WIDTHS[first + 1]).effective_draws >= wanted:
            first += 1
        cause = few
        for width in _WIDTHS[first:]:
            kept = self._kept(width)
            if (
                not (kept.effective_draws >= needed and self._is_covered(width))
                or kept.is_too_uneven
            ):
                break
            (value, error), (wider, _) = self._at(width), self._at(2 * width)
            if abs(value - wider) < _MOST_CHANGE and not self._thins_at_an_edge(width):
                # For a bias of fourth order a fifteenth of the change would do. Half allows a cusp.
                return Estimate(value, float(np.hypot(error, (value - wider) / 2)))
            if self._on_edge.any():  # to try until one width passed would let a zero through
                return _withheld(Note("vanishes_at_null", names=names))
            cause = Note("rough_at_null", names=names, cause=few)
        return _withheld(cause)

    def _scaled(self, width: float) -> tuple[Array, Array, Array]:
        """The points and the ends of their range, from the null in units of a kernel's width."""
        unit = width * self._spread
        ends = np.where(self._on_edge[:, None], self._ends - self._centre, REAL) / unit
        return self._offsets / unit, ends[:, 0], ends[:, 1]

    def _kept(self, width: float) -> Weights:
        squares = (self._scaled(width)[0] ** 2).sum(axis=0)
        logs = self._flat - squares / 2
        return replace(self._weights, log_ratio=logs, known_share=None, find_unseen=None)

    def _at(self, width: float) -> tuple[float, float]:
        """The estimate from one kernel, and its Monte Carlo error."""
        kept, (u, low, high) = self._kept(width), self._scaled(width)
        shape, influence = log_density_at_zero(u, kept.values, low, high)
        log_mean = kept.log_ratio.max() - np.log(kept.values.max())
        value = log_mean + shape - np.log(width * self._spread).sum()
        error = self._weights.sampling_error(influence + kept.values - self._weights.values)
        # Mass that no draw is in would lower the density everywhere else.
        unseen = self._weights.unseen
        return float(value), float(with_unseen(error, 0.0 if unseen is None else unseen.mean()))

    def _is_covered(self, width: float) -> bool:
        """There are no draws to weigh where a prior has no density."""
        near = self._centre + np.linspace(-3, 3, 25) * width * self._spread
        points = np.clip(from_line(near, *self._mapped)[0], *self._ends.T[..., None])
        each = zip(self._priors, points, strict=True)
        return all((piece.prior.log_density(row) > -np.inf).all() for piece, row in each)

    def _thins_at_an_edge(self, width: float) -> bool:
        """Whether the points nearest to it are less than half as dense as the fit says."""
        kept, (u, low, high) = self._kept(width), self._scaled(width)
        share = min(_DRAWS_A_TERM / kept.effective_draws, 0.1)
        for axis in np.flatnonzero(self._on_edge)[:, None]:
            fitted = np.exp(log_density_at_zero(u[axis], kept.values, low[axis], high[axis])[0])
            gaps = np.abs(u[axis][0])
            if (
                fitted * np.quantile(gaps, share, weights=kept.values, method="inverted_cdf")
                > 2 * share
            ):
                return True
        return False
