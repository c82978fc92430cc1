"""`compare`: how far apart the posteriors under two priors are."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import special

from priorscope.analyses.conflict import conflict
from priorscope.analyses.deciding import draws_to_settle, withheld_notes
from priorscope.analyses.result import (
    Result,
    as_series,
    cut_notes,
    field,
    labels_column,
    ratio_context,
    row_labels,
    row_name,
)
from priorscope.errors import InputError, wrong_model
from priorscope.language.decisions import Condition, Decision, as_decision
from priorscope.models.base import Distances, Measured, Model, Shift, Summary
from priorscope.models.calls import RUNS, VarNames, chosen_among
from priorscope.notes import Note
from priorscope.numerics.arrays import Array, Numbers, quiet, select
from priorscope.numerics.density import Densities, plotting_grid, weighted_densities
from priorscope.priors.build import PriorLike

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

ROLES = ("prior", "alternative")
THRESHOLDS = (0.1, 0.5)
VERDICTS = ("negligible", "moderate", "large", "unreliable")
_BOUNDS = ("stein", "variance", "closed_form")


class Row(NamedTuple):
    """One row of a comparison. `in_batch` says which, if `quantity` is the model's one parameter."""

    quantity: str
    is_parameter: bool
    in_batch: str
    distance: float
    relative: float
    verdict: str
    width: float
    sd: float


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Result):
    """How far a posterior moves when the prior changes.

    A field by row is a float for one analysis, an array for a batch, and a pandas Series for a
    model with several quantities, such as a fit. Pairs are in the order (prior, alternative).

    Attributes
    ----------
    distance
        The Wasserstein-1 distance, in the quantity's own units. NaN if it is withheld.
    error
        A bound on its numerical error, or from draws, one Monte Carlo standard error.
    width
        The first posterior's sd; for draws and for heavy tails, half its 68% interval.
    relative, verdict
        The distance over `width`, and a word for it.
    lower_bound, upper_bound
        The difference of the means, and the least of `upper_bounds`.
    decision_values
        With a decision: under each prior, its event's probability, its mean or log BF10. With
        several conditions, a tuple of those.
    holds, flips
        Whether it holds under each prior, and whether those differ. None where that is withheld
        or, from draws, too close to call.
    draws_to_settle
        If it is too close to call, about how many draws would make the call.

    Examples
    --------
    >>> import priorscope as ps
    >>> impact = ps.compare(ps.Binomial(7, 20), "jeffreys", "beta(12, 8)")
    >>> round(impact.distance, 3), impact.verdict
    (0.118, 'large')
    """

    model: Model
    decision: Decision | None
    thresholds: tuple[float, float]
    _shift: Shift
    _decided: Sequence[Sequence[Measured]]  # by prior and condition; empty without a decision
    _evidence_notes: tuple[Note, ...]

    verb = "compare"

    @property
    def label_column(self) -> str:  # type: ignore[override]
        return "quantity" if self.model.by_quantity else "label"

    @property
    def names(self) -> list[str]:
        """The quantities, if the result is by quantity."""
        return list(self._shift.quantities)

    @property
    def priors(self) -> tuple[Any, Any]:
        return self._shift.before.prior, self._shift.after.prior

    @property
    def changes(self) -> tuple[tuple[str, Any, Any], ...]:
        """For each prior that changes: what it is on, the prior before and the prior after."""
        return tuple(self._shift.changes())

    @property
    def method(self) -> str:
        return self._shift.method

    def _by_row(self, values: Numbers, name: str) -> Any:
        return as_series(values, self.names, name) if self.model.by_quantity else field(values)

    @cached_property
    @quiet
    def _found(self) -> Distances:
        return self._shift.distances()

    @cached_property
    @quiet
    def _relative(self) -> Numbers:
        distance = self._found.distance
        return select(distance == 0, 0.0, distance / self._found.width)

    @property
    def distance(self) -> Any:
        return self._by_row(self._found.distance, "distance")

    @property
    def error(self) -> Any:
        return self._by_row(self._found.error, "error")

    @property
    def width(self) -> Any:
        return self._by_row(self._found.width, "width")

    @property
    def relative(self) -> Any:
        return self._by_row(self._relative, "relative")

    @property
    def verdict(self) -> Any:
        return self._by_row(self._verdicts, "verdict")

    @cached_property
    def _verdicts(self) -> Any:
        relative, (moderate, large) = self._relative, self.thresholds
        level = 3 * (relative != relative) + 1 * (relative >= moderate) + (relative >= large)
        return np.array(VERDICTS, dtype=object)[level]

    @property
    def reliable(self) -> Any:
        return self._by_row(self._found.reliable, "reliable")

    @property
    def lower_bound(self) -> Any:
        return self._by_row(self._found.lower_bound, "lower_bound")

    @cached_property
    @quiet
    def _upper_bounds(self) -> dict[str, Numbers]:
        # Where a bound is tight, rounding could leave it a hair below the distance.
        found = self._shift.upper_bounds()
        return {name: np.maximum(found.get(name, np.inf), self._found.distance) for name in _BOUNDS}

    @property
    def upper_bounds(self) -> Mapping[str, Any]:
        """Theorem 1's bound, its variance form, and the paper's closed form; infinite if none."""
        bounds = {name: self._by_row(value, name) for name, value in self._upper_bounds.items()}
        return MappingProxyType(bounds)

    @cached_property
    def _upper_bound(self) -> Numbers:
        return np.minimum.reduce(list(self._upper_bounds.values()))

    @property
    def upper_bound(self) -> Any:
        return self._by_row(self._upper_bound, "upper_bound")

    @property
    @quiet
    def monotone(self) -> Any:
        """Whether the priors' ratio is known to be monotone, so that the distance is `lower_bound`."""
        return field(self._shift.is_monotone())

    @cached_property
    @quiet
    def _evidence_ratio(self) -> Measured:
        return self._shift.log_evidence_ratio()

    @property
    def log_evidence_ratio(self) -> Any:
        """The log of the alternative's evidence over the prior's; NaN if it has none."""
        return field(self._evidence_ratio.value)

    @property
    def log_evidence_error(self) -> float:
        return float(self._evidence_ratio.error)

    @quiet
    def summaries(self, rows: Array | None = None) -> tuple[Summary, Summary]:
        """Before and after: the mean, sd and 95% interval of some rows, or of all."""
        return self._shift.summary(0, rows), self._shift.summary(1, rows)

    @quiet
    def worst_row(self) -> Row:
        """That with the largest relative distance."""
        if not np.any(self._found.reliable):
            raise InputError("Every distance is withheld, so there is no worst row.")
        row, model = int(np.nanargmax(self._relative)), self.model
        fields = self._found.distance, self._relative, self._verdicts, self._found.width
        sd = np.ravel(self._shift.summary(0, np.array([row])).sd)[0]
        name = self.names[row] if model.by_quantity else model.parameter
        place = row_name(model, row)
        distance, relative, verdict, width = (np.ravel(values)[row] for values in fields)
        return Row(name, not model.by_quantity, place, distance, relative, verdict, width, sd)

    @property
    def posteriors(self) -> tuple[Any, Any]:
        """Two distributions; or by quantity, two tables of means, sds and 95% intervals."""
        if distributions := self._shift.distributions():
            return distributions
        import pandas as pd

        before, after = (pd.DataFrame(end._asdict(), self.names) for end in self.summaries())
        return before, after

    @property
    def has_chosen_rows(self) -> bool:
        """Whether `var_names` chose the rows, and their order."""
        return bool(self._shift.before.shown)

    @quiet
    def densities(self, quantity: str) -> Densities | None:
        """One quantity's posterior density before and after, for a plot. None if it is withheld."""
        rows = chosen_among(quantity, self.names)
        if rows.size > 1:
            raise InputError(f"{quantity!r} matches several quantities, and here one is needed.")
        name = self.names[rows[0]]
        if not self._found.reliable[rows[0]]:
            return None
        if marginals := self._shift.marginals(name):
            points = plotting_grid(*marginals)
            return Densities(points, marginals[0].pdf(points), marginals[1].pdf(points), False)
        drawn = self._shift.weighted_values(name)
        return drawn and weighted_densities(*drawn)

    @cached_property
    @quiet
    def mixture_weights(self) -> tuple[Mapping[str, Any], ...]:
        """For each mixture component: its weight `before` and `after`, and its conflict `p_value`."""
        arms, rows = self.model.arms, []
        for role, end in zip(ROLES, (self._shift.before, self._shift.after), strict=True):
            for place, arm in arms.items():
                owner = f"{role}, {place}" if len(arms) > 1 else role
                rows += [{"of": owner, **row} for row in _components(arm, end.priors[place])]
        return tuple(rows)

    def _by_condition(self, pick: Callable[[Condition, Measured], Numbers]) -> Any:
        if not self.decision:
            return None
        conditions = self.decision.conditions
        ends = (tuple(map(field, map(pick, conditions, end))) for end in self._decided)
        return tuple(end if conditions[1:] else end[0] for end in ends)

    @property
    def decision_values(self) -> tuple[Any, Any] | None:
        return self._by_condition(lambda _, found: found.value)

    @property
    def probability_errors(self) -> tuple[Any, Any] | None:
        """From draws, the Monte Carlo errors of `decision_values`."""
        return self._by_condition(lambda _, found: found.error) if self.model.has_draws else None

    @property
    def probabilities(self) -> tuple[Any, Any] | None:
        """The event's probability under each prior; for a Bayes factor, the alternative's at even odds.

        A condition on a mean has NaN.
        """

        def probability(condition: Condition, found: Measured) -> Numbers:
            if condition.on_evidence:
                return special.expit(found.value)
            return found.value if condition.event else found.value * np.nan

        return self._by_condition(probability)

    @cached_property
    def holds(self) -> tuple[Any, Any] | None:
        if not self.decision:
            return None
        before, after = (field(self.decision.call(end)) for end in self._decided)
        return before, after

    @property
    def flips(self) -> Any:
        if not self.holds:
            return None
        flips = np.asarray(np.not_equal(*self.holds))
        unknown = np.logical_or(*(np.equal(end, np.array(None)) for end in self.holds))
        return field(np.where(unknown, np.array(None), flips) if unknown.any() else flips)

    @property
    def draws_to_settle(self) -> int | None:
        return max(self._too_close.values(), default=None)

    @cached_property
    def _too_close(self) -> dict[str, int]:
        """By role, the draws that would settle it."""
        if not self.decision:
            return {}
        ends = zip(self._shift.ends, self._decided, strict=True)
        needed = (draws_to_settle(end, self.decision, measured) for end, measured in ends)
        return {role: draws for role, draws in zip(ROLES, needed, strict=True) if draws}

    @property
    def pareto_k(self) -> float:
        """For a fit, the shape of the importance weights' tail."""
        return self._shift.pareto_k

    @property
    def effective_draws(self) -> float:
        """For a fit, what is left of the draws after autocorrelation and weighting."""
        return self._shift.effective_draws

    @property
    def approximate(self) -> "pd.Series | None":
        """If a fit's result is withheld, rough distances from a normal approximation. Don't report them."""
        rough = self._details.get("approximate_distance")
        return None if rough is None else self._by_row(rough, "distance (normal approximation)")

    def weighted_draws(self) -> "xr.DataTree":
        """A fit's draws, with normalised weights for the alternative in `sample_stats.weight`."""
        return self._shift.draws()

    def resample(self, seed: int = 0) -> "xr.DataTree":
        """A fit's draws, equally weighted under the alternative. Some are repeats."""
        return self._shift.draws(seed)

    @cached_property
    @quiet
    def _details(self) -> Mapping[str, Numbers]:
        return self._shift.details()

    @cached_property
    @quiet
    def _notes(self) -> tuple[Note, ...]:  # type: ignore[override]
        stated = [*self._shift.before.stated, *self._shift.after.stated]
        notes = [
            *self._shift.notes(),
            *self.model.notes,
            *cut_notes(*stated),
            *self._evidence_notes,
        ]
        if self.decision:
            for end, measured in zip(self._shift.ends, self._decided, strict=True):
                notes += withheld_notes(end, self.decision, measured)
        if self._too_close:
            notes.append(Note("too_close", roles=(*self._too_close,), draws=self.draws_to_settle))
        return tuple(dict.fromkeys(notes))

    def _columns(self) -> Mapping[str, Any]:
        columns = {
            "distance": self._found.distance,
            "error": self._found.error,
            "relative": self._relative,
            "verdict": self._verdicts,
            "reliable": self._found.reliable,
            "lower_bound": self._found.lower_bound,
            "upper_bound": self._upper_bound,
        }
        summaries = {
            f"{name}_{when}": values
            for when, summary in zip(("before", "after"), self.summaries(), strict=True)
            for name, values in summary._asdict().items()
        }
        if self.model.by_quantity:
            return {"quantity": labels_column(self.names), **columns, **summaries, **self._details}
        # Each row is a whole analysis, so it has what a result by quantity has only once.
        columns |= {f"upper_bounds_{name}": bound for name, bound in self._upper_bounds.items()}
        columns |= self._fields("monotone", "log_evidence_ratio", "method")
        decided = self._decision_fields()
        return {**row_labels(self.model), **columns, **summaries, **decided, **self._details}

    def _decision_fields(self) -> dict[str, Any]:
        if not self.decision:
            return {}
        fields: dict[str, Any] = {}
        for name, before, after in zip(self.decision.columns, *self._decided, strict=True):
            fields |= {f"{name}_before": field(before.value), f"{name}_after": field(after.value)}
            if self.model.has_draws:
                fields |= {f"{name}_error_before": before.error, f"{name}_error_after": after.error}
        noise = self._fields("holds", "draws_to_settle") if self.model.has_draws else {}
        return fields | {"flips": self.flips} | noise

    def _context(self) -> Mapping[str, Any]:
        context: dict[str, Any] = {"model": repr(self.model), "decision": self.decision}
        if self.model.by_quantity:
            changes = [dict(zip(("on", *ROLES), change, strict=True)) for change in self.changes]
            evidence = self._fields("method", "log_evidence_ratio", "log_evidence_error")
            weights = self._fields("pareto_k", "effective_draws")
            return context | {"changes": changes} | self._decision_fields() | evidence | weights
        priors = dict(zip(ROLES, map(_echo, self.priors), strict=True))
        context |= {"parameter": self.model.parameter, **priors}
        return (
            context
            | self._fields("thresholds", "mixture_weights")
            | ratio_context(self.model, *self.priors)
        )


@quiet
def compare(
    model: Model,
    prior: PriorLike = None,
    alternative: PriorLike = None,
    decision: str | None = None,
    *,
    null: Any = None,
    thresholds: tuple[float, float] = THRESHOLDS,
    var_names: VarNames = None,
    runs: int = RUNS,
    seed: int = 0,
) -> Comparison:
    """Measure how far apart the posteriors under two priors are, in the parameter's own units.

    Parameters
    ----------
    model
        The data, such as ``Binomial(successes=7, n=20)``, or a `Fit`.
    prior
        The prior to start from, whose posterior is the yardstick for the verdict. A model with
        several priors takes a tuple or a dict. A fit starts from its fitted priors, except for
        those that this dict maps to others.
    alternative
        The prior to try in its place. A dict need name only the priors that change.
    decision
        A conclusion to test under both, such as ``"P(theta > 0) > 0.975"`` or ``"BF10 > 3"``.
        It may use ``E(theta) > 0.2``, ``and`` and ``or``.
    null
        The null hypothesis, for a decision on a Bayes factor.
    thresholds
        The relative distances at which "moderate" and "large" begin.
    var_names
        Of a fit's quantities, those to show: names, elements or patterns. ``"~name"`` leaves out.
    runs
        The most new runs of the sampler that the call may make on a fit. 0 never samples.
    seed
        For a fit's Monte Carlo steps.

    Returns
    -------
    Comparison

    References
    ----------
    F. Ghaderinezhad and C. Ley, *A general measure of the impact of priors in Bayesian statistics
    via Stein's Method*.

    Examples
    --------
    >>> import priorscope as ps
    >>> trial = ps.Estimate.from_ratio(0.75, low=0.55, high=1.02)
    >>> impact = ps.compare(trial, "flat", "normal(0, 0.2)", "P(ratio < 1) > 0.95")
    >>> impact.holds
    (True, False)
    """
    if not (isinstance(model, Model) and model.has_posterior):
        wanted = "a one-parameter model, such as Binomial, a Difference or a Fit"
        raise wrong_model("compare", model, wanted)
    if model.has_draws and not alternative:
        raise InputError("Name the priors to change: alternative={'b': 'normal(0, 1)'}.")
    if alternative is None or (prior is None and not model.has_draws):
        raise InputError("compare needs two priors for this model: prior and alternative.")
    thresholds, rule = _checked_thresholds(thresholds), as_decision(decision)
    with model.for_call(var_names, runs, seed) as model:
        before = model.under(prior, seed=seed)
        shift = before.shift_to(model.under(alternative, before, seed))
        decided: list[list[Measured]] = []
        notes: Sequence[Note] = ()
        if rule:
            decided = [end.measure(rule.conditions, null) for end in shift.ends]
            notes = model.evidence_notes(null, seed) if rule.needs_evidence else ()
        # Two-arm tests are often run for their probabilities alone.
        if not (rule and shift.is_costly):
            shift.distances()
    return Comparison(model.original, rule, thresholds, shift, decided, tuple(notes))


def _checked_thresholds(thresholds: Any) -> tuple[float, float]:
    try:
        low, high = map(float, thresholds)
    except (TypeError, ValueError):
        low = high = np.nan
    if not 0 < low <= high:
        raise InputError(f"thresholds must be two rising positive numbers; got {thresholds!r}.")
    return low, high


def _components(arm: Any, prior: Any) -> list[dict[str, Any]]:
    rows = []
    for part in arm.parts(prior) if len(prior.components) > 1 else ():
        p_value = np.nan
        with suppress(InputError):  # not every model says what other data could have arisen
            p_value = np.nan if arm.shape else conflict(arm, part.prior).p_value
        weights = {"before": part.before, "after": field(part.after)}
        rows.append({"component": str(part.prior), **weights, "p_value": p_value})
    return rows


def _echo(prior: Any) -> dict[str, Any]:
    """A prior as it was understood."""
    has_interval = not isinstance(prior, tuple) and prior.proper
    return {"text": str(prior), "interval": prior.interval(0.95) if has_interval else None}
