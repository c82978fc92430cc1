"""One run of a sampler: its draws, and what is known of the model behind them."""

import copy
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from priorscope.errors import InputError
from priorscope.fits.files.draws import Variable, from_array
from priorscope.fits.files.read import read_draws
from priorscope.fits.samplers.attachment import Attachment
from priorscope.fits.samplers.backend import point_totals
from priorscope.fits.samplers.choose import program_for
from priorscope.fits.samplers.from_function import FunctionBackend
from priorscope.fits.variables.fitted import FittedPriors
from priorscope.fits.variables.parameters import Parameters
from priorscope.fits.variables.placement import PriorFactor, narrowed, place
from priorscope.fits.variables.quantities import (
    Analysis,
    Function,
    Quantities,
    call_on,
    evaluate_on,
)
from priorscope.language.arithmetic import evaluate, names_in
from priorscope.language.decisions import Event
from priorscope.language.syntax import Node, parse
from priorscope.models.calls import RUNS, VarNames, chosen
from priorscope.models.means import undefined
from priorscope.notes import Note
from priorscope.numerics.arrays import Array, quiet
from priorscope.numerics.draws.chains import efficiency
from priorscope.numerics.draws.ordered import Ordered, all_sound, is_sound
from priorscope.numerics.kernel import Interval
from priorscope.priors.build import PriorLike, checked_interval


class Run:
    """Its arguments are those of `Fit`.

    Attributes
    ----------
    draws : Draws
    quantities : Quantities
        The draws' variables, and then the derived ones.
    parameters : Parameters
        Which of those can have a prior.
    declared : Declared or None
        What the model says of its priors.
    fitted : FittedPriors
    bounds : list of tuple
        Selections with their ranges, the smallest selection first.
    misplaced : list of str
        Variables whose stored log prior is not the one that they were sampled under.
    shown : array or None
        On the copy that one call of a verb works on: the quantities asked for, in the order asked.
    runs, seed : int
        On that copy: the most new runs of a sampler that the call may make, and their seed.
    """

    shown: Array | None = None
    runs, seed = RUNS, 0
    _original: Any = None

    def __init__(
        self,
        draws: Any,
        priors: Mapping[str, PriorLike] | None = None,
        bounds: Mapping[str, tuple[float | None, float | None]] | None = None,
        log_likelihood: Function | None = None,
        model: Any = None,
        *,
        data: Any = None,
        derived: Mapping[str, str | Function] | None = None,
        weights: Any = None,
        burn: float | None = None,
        uncentred: bool = False,
        normalised: bool = False,
    ) -> None:
        _check_arguments(bounds, derived, log_likelihood, model)
        self.likelihood_function, self.normalised = log_likelihood, normalised
        self.derived = dict(derived or {})
        # Copies share these.
        self._health: dict[str, Array] = {}
        self._indicators: dict[Event, Array] = {}
        self._formulas: dict[Node, Array] = {}
        self._shares: dict[str, float] = {}

        self.draws = read_draws(draws, weights, burn)
        model = self.draws.model if model is None and not log_likelihood else model
        self._program = program = program_for(model, data, self.draws)
        self.draws = program.as_sampled(self.draws) if program else self.draws
        self.declared = declared = program.declared(self.draws) if program else None
        self.quantities = self._with_derived(self.draws.posterior)

        ready = self._compiled if program and program.is_ready else None
        self._given_model = given = ready if isinstance(ready, Attachment) else None
        self.draws = given.completed() if given else self.draws
        names = declared.parameters if declared else given.backend.shapes if given else None
        self.parameters = Parameters(self.draws, self.quantities, names, uncentred)
        self.misplaced = self._drop_misplaced_log_priors()
        own = {**(given.backend.bounds() if given else {}), **(declared.bounds if declared else {})}
        self.bounds = narrowed(self._checked_bounds(own), self._checked_bounds(bounds or {}))
        stated = self.place({} if priors is None else priors, "priors")
        self.fitted = FittedPriors(self.draws, self.parameters, stated, self.bounds, declared)

    @cached_property
    def _compiled(self) -> Attachment | Note:
        assert self._program
        found = self._program.backend()
        return found if isinstance(found, Note) else Attachment(found, self.quantities, self.draws)

    @property
    def has_model(self) -> bool:
        """Whether it has an `attachment`, or may have after `attach`."""
        return bool(self._program or self.attachment)

    def attach(self) -> Note | None:
        """Compile a model that is only a text, or say why it can't be.

        Only one call's copy keeps it, so that no result depends on whether an earlier call compiled.
        """
        if self.attachment or not self._program:
            return None
        if not self._original:
            return Note("refit")
        if isinstance(found := self.original._compiled, Note):
            return found
        self.attachment = found
        return None

    @cached_property
    def top_level(self) -> Array | None:
        """The quantities whose priors are known, and are choices; None if no model says."""
        of, top = self.quantities.of, self.fitted.known
        if self.declared:
            lower = [piece.selection for piece in self.fitted.stated if piece.prior.is_conditional]
            # A prior that is only stored may depend on anything, so the model's density is asked.
            for name in self.declared.unknown.keys() & self.draws.log_prior.keys():
                lower += [] if self.attachment and name in self.attachment.top_level else [of(name)]
            return np.setdiff1d(top, np.hstack([[], *lower, *map(of, self.declared.levels)]))
        names = self.attachment.top_level if self.attachment else []
        return np.sort(np.hstack([*map(of, names)])) if names else None

    def _drop_misplaced_log_priors(self) -> list[str]:
        """Bambi scores the intercept that it reports, which is not the one that it sampled."""
        stored = self.draws.log_prior
        misplaced = [name for name in stored if self.parameters.why_not(name)]
        kept = {name: logs for name, logs in stored.items() if name not in misplaced}
        self.draws = replace(self.draws, log_prior=kept)
        return misplaced

    def __repr__(self) -> str:
        size = f"{self.draws.chains} chain(s) of {self.draws.length:,} draws"
        return f"Fit({size}, {self.quantities.count:,} quantities)"

    @property
    def original(self) -> Self:
        """The user's own object, of which this may be a copy."""
        return self._original or self

    def showing(self, var_names: VarNames) -> Self:
        """A copy that shows these quantities, or all. It shares what is known of the draws."""
        shown = copy.copy(self)
        shown._original = self.original
        if var_names is not None:
            # Unlike a prior's patterns, these take in the derived quantities.
            every = Quantities(self.quantities.variables)
            shown.shown = chosen(var_names, every.select, every.count)
        return shown

    @property
    def derived_names(self) -> Collection[str]:
        return self.derived.keys()

    @property
    def shown_names(self) -> list[str]:
        names = self.quantities.names
        return names if self.shown is None else [names[i] for i in self.shown]

    @cached_property
    @quiet
    def attachment(self) -> Attachment | None:
        """The whole model, if it was given or its parts were."""
        if self._original:
            return self._original.attachment
        if self._given_model or not (self.likelihood_function and self.fitted.stated):
            return self._given_model
        backend = FunctionBackend(self._log_likelihood_at, self.fitted.stated, self.quantities)
        if backend.shapes.keys() & self.derived.keys():
            return None  # such a prior is no density for the parameters that the likelihood takes
        if not backend.complete or self._likelihood_needs_more_than(backend.shapes):
            return None
        return Attachment(backend, self.quantities, self.draws)

    def _likelihood_needs_more_than(self, names: Iterable[str]) -> bool:
        """The other quantities are NaN at new points, so a likelihood that uses one shows it."""
        assert self.log_likelihood is not None
        few = {name: self.quantities.by_point(name)[:5] for name in names}
        is_lost = np.isnan(self._log_likelihood_at(few)).all()
        return bool(is_lost and not np.isnan(self.log_likelihood[:5]).all())

    def _log_likelihood_at(self, values: Mapping[str, Array]) -> Array:
        return self._called_likelihood(self.quantities_at(values))

    def _called_likelihood(self, quantities: Quantities) -> Array:
        assert self.likelihood_function
        return point_totals(call_on(self.likelihood_function, quantities, "log_likelihood"))

    def quantities_at(self, values: Mapping[str, Array]) -> Quantities:
        """Every quantity, derived ones too, at other values of the model's parameters."""
        moved = self.quantities.at(values).variables
        return self._with_derived({name: moved[name] for name in self.draws.posterior})

    @property
    def notes(self) -> tuple[Note, ...]:
        """What a reader of any result from these draws should know."""
        return (*self.sampler_problems, *self.draws.notes)

    @property
    def sampler_problems(self) -> tuple[Note, ...]:
        count = self.draws.divergences
        return (Note("divergences", count=count),) if count else ()

    def health_notes(
        self, found: Mapping[str, Array], selection: Array | None = None
    ) -> tuple[Array, list[Note]]:
        """From a `scan` of the selection: which have usable draws, and notes on the others."""
        usable, broken = is_sound(found), ~found["finite"]
        stuck, notes = ~usable & ~broken, []
        if broken.any():
            notes.append(Note("not_finite", names=self.describe_rows(broken, selection)))
        if stuck.any():
            names = self.describe_rows(stuck, selection)
            notes.append(Note("not_converged", names=names, r_hat=found["r_hat"][stuck].max()))
        return usable, notes

    def describe_rows(self, marked: Array, selection: Array | None) -> str:
        """The names of the marked rows of a `scan`."""
        numbers = np.flatnonzero(marked) if selection is None else np.sort(selection[marked])
        return self.quantities.describe(numbers)

    def scan(
        self, analysis: Callable[[Ordered], Mapping[str, Array]], selection: Array | None = None
    ) -> dict[str, Array]:
        """`analysis` of the selected quantities' sorted draws, and their health, in any order."""
        known = self._health and self.health(selection)
        found = map_in_order(
            self.quantities, partial(_scanned, analysis, self.draws.chains, not known), selection
        )
        if selection is None and not known:  # R-hat costs a third of a comparison
            self._health.update({name: found[name] for name in ("finite", "r_hat")})
        return found | known

    def health(self, selection: Array | None = None) -> dict[str, Array]:
        """For each selected quantity, whether its draws are `finite`, and their `r_hat`."""
        if not self._health:
            return self.scan(_nothing, selection)
        return {k: v[... if selection is None else selection] for k, v in self._health.items()}

    def holds(self, event: Event) -> Array:
        """At each draw; NaN if a quantity in it has unusable draws. A sweep asks at every point."""
        if event not in self._indicators:
            values, usable = self._decided_on(event.names)
            self._indicators[event] = event.holds(values) * (1.0 if usable else np.nan)
        return self._indicators[event]

    def formula(self, formula: Node) -> Array:
        """As `holds`, for the value of a formula."""
        if formula not in self._formulas:
            values, usable = self._decided_on(names_in(formula))
            found = evaluate(formula, values) * (1.0 if usable else np.nan)
            if usable and not np.isfinite(found).all():
                raise undefined(formula)
            self._formulas[formula] = found
        return self._formulas[formula]

    def effective_share(self, names: Iterable[str]) -> float:
        """What autocorrelation leaves of the draws, for the slowest of these single quantities."""
        for name in set(names) - self._shares.keys():
            self._shares[name] = min(efficiency(self.quantities.shaped(name), self.draws.chains), 1)
        return min(self._shares[name] for name in names)

    def _decided_on(self, names: Iterable[str]) -> tuple[dict[str, Array], bool]:
        """The draws of a decision's quantities, and whether they are usable."""
        values = {name: self.quantities.shaped(name) for name in names}
        if vectors := [name for name, draws in values.items() if draws.ndim > 1]:
            first = self.quantities.names[self.quantities.select(vectors[0])[0]]
            raise InputError(
                f"A decision needs single quantities, such as {first}, and {vectors[0]} has several."
            )
        usable = all_sound(self.draws.chains, np.array(list(values.values())))
        return values, usable

    def place(self, priors: Any, argument: str) -> list[PriorFactor]:
        """Priors by name, on this run's quantities. `argument` names them in error messages."""
        return place(priors, self.parameters, self.bounds, argument)

    def _with_derived(self, variables: Mapping[str, Variable]) -> Quantities:
        quantities = Quantities(variables)
        for name, definition in self.derived.items():
            if name in quantities.variables:
                raise InputError(f"The fit already has a quantity named {name!r}.")
            if isinstance(definition, str):
                values = np.moveaxis(evaluate_on(parse(definition), quantities), -1, 0)
            else:
                values = call_on(definition, quantities, f"The function for {name}")
            shape = next(iter(variables.values())).values.shape[:2]
            derived = from_array(name, values.reshape(*shape, *values.shape[1:]))
            quantities = Quantities({**quantities.variables, name: derived}, self.derived)
        return quantities

    @cached_property
    def log_likelihood(self) -> Array | None:
        """The total at each draw, if it is known."""
        if self._original:
            return self._original.log_likelihood
        if self.likelihood_function:
            return self._called_likelihood(self.quantities)
        totals = [variable.total() for variable in self.draws.log_likelihood.values()]
        return np.sum(totals, axis=0) if totals else None

    def _checked_bounds(self, bounds: Mapping[str, Any]) -> list[tuple[Array, Interval]]:
        checked = []
        for key, ends in bounds.items():
            selection = self.quantities.select(key)
            low, high = checked_interval(ends, f"bounds[{key!r}]")
            for _, block in self.quantities.blocks(selection):
                if (block < low - 1e-6 * abs(low)).any() or (block > high + 1e-6 * abs(high)).any():
                    raise InputError(
                        f"Some draws of {key} lie outside its bounds, {low:g} to {high:g}."
                    )
            checked.append((selection, (low, high)))
        return sorted(checked, key=lambda entry: entry[0].size)


def map_in_order(
    quantities: Quantities, analysis: Analysis, selection: Array | None
) -> dict[str, Array]:
    """As `Quantities.map`, for a selection that need not be sorted."""
    if selection is None:
        return quantities.map(analysis)
    ordered, places = np.unique(selection, return_inverse=True)
    return {name: found[..., places] for name, found in quantities.map(analysis, ordered).items()}


def _check_arguments(bounds: Any, derived: Any, log_likelihood: Any, model: Any) -> None:
    for argument, given in (("bounds", bounds), ("derived", derived)):
        if not isinstance(given, Mapping | None):
            raise InputError(f"{argument} must be a dict by name; got {given!r}.")
    if model is not None and log_likelihood is not None:
        raise InputError("Give model or log_likelihood, not both.")
    if log_likelihood is not None and not callable(log_likelihood):
        raise InputError("log_likelihood must be a function of a dict of arrays.")


def _scanned(
    analysis: Callable[[Ordered], Mapping[str, Array]], chains: int, judged: bool, block: Array
) -> dict[str, Array]:
    ordered = Ordered(block)
    return {
        **analysis(ordered),
        "finite": ordered.finite,
        **(ordered.health(chains) if judged else {}),
    }


def _nothing(_: Ordered) -> dict[str, Array]:
    return {}
