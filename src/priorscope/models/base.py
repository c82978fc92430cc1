"""The interface between models and verbs: a `Model`, its `Posterior` under some priors, and the
`Shift` between two posteriors. Every ability has a default, so a model defines only those it has.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from priorscope.errors import InputError, suggest
from priorscope.language.decisions import Condition, Event
from priorscope.language.syntax import Node
from priorscope.models.calls import VarNames, checked_runs
from priorscope.models.inputs import Declared
from priorscope.models.tilts import Tilts
from priorscope.notes import Note
from priorscope.numerics.arrays import Array, Numbers, select
from priorscope.numerics.distribution import Distribution
from priorscope.numerics.kernel import Landmark
from priorscope.priors.build import any_prior
from priorscope.priors.prior import Prior
from priorscope.priors.scalar import ScalarPrior

if TYPE_CHECKING:
    import xarray as xr


class Measured(NamedTuple):
    """NaN if it is withheld."""

    value: Numbers
    error: Numbers


class Summary(NamedTuple):
    """A posterior's mean, sd and central 95% interval."""

    mean: Numbers
    sd: Numbers
    low: Numbers
    high: Numbers

    def where(self, shown: Numbers) -> "Summary":
        return Summary(*(select(shown, value, np.nan) for value in self))


class Distances(NamedTuple):
    """`lower_bound` is the shift of the mean, and `width` the first posterior's."""

    distance: Numbers
    error: Numbers
    lower_bound: Numbers
    width: Numbers
    reliable: Numbers


class Evidence(NamedTuple):
    """A log Bayes factor for the alternative, with the prior and the null as they were understood."""

    log_bf10: Numbers
    error: Numbers
    prior: Any
    null: Any

    def if_converged(self) -> "Evidence":
        converged = (self.error <= 1e-4 + 1e-6 * abs(self.log_bf10)) & (self.error < np.inf)
        value, error = (select(converged, number, np.nan) for number in self[:2])
        return Evidence(value, error, self.prior, self.null)


class Screen(NamedTuple):
    """Which of a sweep's posteriors can be had. So can any between two that can."""

    trusted: Array
    notes: Sequence[Note] = ()


class PriorTuple(tuple[Any, ...]):
    """One prior for each of a model's places, in their order."""

    places: tuple[str, ...]

    def __new__(cls, priors: Mapping[str, Any]) -> "PriorTuple":
        made = super().__new__(cls, priors.values())
        made.places = tuple(priors)
        return made

    def __getnewargs__(self) -> tuple[Any, ...]:
        return (dict(self.items()),)

    def items(self) -> list[tuple[str, Any]]:
        return list(zip(self.places, self, strict=True))

    def __repr__(self) -> str:
        return " and ".join(f"{prior} on {place}" for place, prior in self.items())


class Model(Declared, ABC):
    """Data, with named places for priors. Left as it is, it has a Bayes factor and nothing else."""

    # If the places are open, any of the model's parameters is one.
    places: tuple[str, ...] = ("theta",)
    open_places: ClassVar[bool] = False
    default_prior: ClassVar[str | None] = None
    # Whether there is a posterior to compare; and if so whether it is of several named quantities,
    # or of one number, which sentences call `parameter`.
    has_posterior: ClassVar[bool] = False
    by_quantity: ClassVar[bool] = False
    parameter: ClassVar[str] = ""
    # Whether it comes with draws under priors of its own, so that errors are Monte Carlo ones.
    has_draws: ClassVar[bool] = False
    # Whether the parameter is the log of a ratio, so that results show its priors as ratios too.
    is_log_ratio: bool = False
    # What a Bayes factor tests, if that is not a value of `parameter`.
    null_hypothesis: ClassVar[str] = "that there is no effect"
    notes: tuple[Note, ...] = ()

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the batch of analyses; empty for one."""
        return ()

    @property
    def arms(self) -> Mapping[str, Any]:
        """By place, the one-parameter model that its prior meets, where there is one."""
        return {}

    @property
    def derived_names(self) -> Collection[str]:
        """The quantities that the user defined, and so wants to see."""
        return ()

    def input_arrays(self) -> Iterable[Array]:
        """The data, for a report's record of what was analysed."""
        return ()

    @contextmanager
    def for_call(
        self, var_names: VarNames = None, runs: int | None = None, seed: int = 0
    ) -> Iterator[Self]:
        """The model that one call of a verb works on. Results show its `original`."""
        checked_runs(runs)
        yield self if var_names is None else self.showing(var_names)

    def showing(self, var_names: VarNames) -> Self:
        """A copy whose results are about these quantities only."""
        raise InputError(
            f"var_names is for a model with several quantities, such as a Fit, and "
            f"{type(self).__name__} is not one. Leave it out."
        )

    @property
    def original(self) -> Self:
        """The user's own object, of which this may be a copy."""
        return self

    def under(self, prior: Any, start: "Posterior | None" = None, seed: int = 0) -> "Posterior":
        """`prior` is one prior, one for each place in order, or a dict. `start` fills a dict's gaps."""
        return Posterior(self, self.by_place(prior, start))

    def as_analysed(self, prior: Any, seed: int = 0) -> "Posterior":
        """Under the prior that the analysis uses, which may be the default."""
        if prior is None and self.default_prior is None:
            raise InputError(f"{type(self).__name__} has no default prior. Give the one to use.")
        return self.under(self.default_prior if prior is None else prior, seed=seed)

    def by_place(self, prior: Any, start: "Posterior | None" = None) -> dict[str, Any]:
        if isinstance(prior, dict):
            if unknown := [name for name in prior if name not in self.places]:
                hint = suggest(str(unknown[0]), self.places)
                raise InputError(f"{type(self).__name__} has no prior on {unknown[0]!r}. {hint}")
            given = {**(start.priors if start else {}), **prior}
            priors = [given[place] for place in self.places if place in given]
        else:
            several = isinstance(prior, tuple | list) and len(self.places) > 1
            priors = list(prior) if several else [prior]
        if len(priors) != len(self.places):
            raise InputError(
                f"{type(self).__name__} needs a prior for each of {' and '.join(self.places)}: as a "
                "pair or tuple in that order, or as a dict by name."
            )
        return dict(zip(self.places, priors, strict=True))

    def evidence(self, prior: Any, null: Any) -> Evidence:
        raise InputError(
            f"{type(self).__name__} has no Bayes factor. Use a decision such as "
            "'P(theta > 0) > 0.975'."
        )

    def evidence_along(self, formula: Any, values: Mapping[str, Numbers], null: Any) -> Numbers:
        """log BF10 at each entry of the names' values; NaN where it did not converge."""

        def at(*setting: float) -> Numbers:
            prior = formula.bind(dict(zip(values, setting, strict=True)))
            return self.evidence(prior, null).if_converged().log_bf10

        return np.vectorize(at, otypes=[float])(*values.values())

    def evidence_is_gradual(self, formula: Any) -> bool:
        """Whether log BF10 is known to bend slowly in the log of the formula's one name."""
        return False

    def evidence_notes(self, null: Any, seed: int) -> Sequence[Note]:
        """What bears on the Bayes factor under every prior."""
        return ()

    def in_sigma_units(self) -> "Model":
        """The same data, with priors that are on effects in units of the noise's sd."""
        raise InputError("standardized applies only to OneWay.")

    def spread_p_value(self, prior: ScalarPrior) -> float:
        """For a model of groups, how well they agree with the spread that an independent prior fixes."""
        return np.nan

    def hierarchical_form(self, prior: ScalarPrior) -> str | None:
        """For a model of groups, a prior like this one that learns their spread."""
        return None

    def tilts(self, prior: Any, event: Event | None) -> Tilts | None:
        """For `worst_case`, the posterior of one parameter as its prior is tilted."""
        return None

    def prepare(self, posteriors: Iterable["Posterior"]) -> None:
        """Hear of some that will be wanted, where work that serves them all costs less."""
        return

    def screen(self, posterior_at: Callable[[int], "Posterior"], count: int) -> Screen:
        """Judge a run of posteriors under slowly changing priors, at less than the cost of each."""
        return Screen(np.ones(count, dtype=bool))


class Posterior:
    """A model under one choice of priors. Nothing is computed until it is asked for."""

    # Why nothing can be said of it, if that is so.
    failure: Note | None = None
    # The quantity that a sweep follows unless it is told another.
    first_quantity = ""
    # About how many numbers it keeps, so that a sweep can bound its memory.
    footprint = 2**16

    def __init__(self, model: Model, priors: Mapping[str, Any]) -> None:
        self.model, self._priors = model, priors

    @property
    def priors(self) -> Mapping[str, Any]:
        """By place."""
        return self._priors

    @cached_property
    def prior(self) -> Any:
        """As results show it, and as the verbs take it."""
        return self.prior_with({})

    def prior_with(self, changes: Mapping[str, Any]) -> Any:
        """As `prior`, with other priors in some places."""
        priors = {**self.priors, **changes}
        return PriorTuple(priors) if len(priors) > 1 else next(iter(priors.values()))

    @property
    def draws(self) -> int:
        """How many it rests on, over all runs; 0 if it is exact."""
        return 0

    @property
    def stated(self) -> list[Prior]:
        """The priors that the user gave."""
        return [any_prior(prior) for prior in self.priors.values()]

    @property
    def proper(self) -> bool:
        return all(prior.proper for prior in self.stated)

    @property
    def levels(self) -> Collection[str]:
        """Those of `priors` that are known to be lower levels of a hierarchy, and so no choice."""
        return ()

    def top_level(self) -> Mapping[str, Prior]:
        """The priors that are the analyst's choice, the most informative first."""
        return dict(zip(self.priors, self.stated, strict=True))

    def probability(self, event: Event) -> Measured:
        raise InputError(f"For {type(self.model).__name__}, a decision must be about BF10 or BF01.")

    def expectation(self, formula: Node) -> Measured:
        raise InputError(f"For {type(self.model).__name__}, a decision must be about BF10 or BF01.")

    def evidence(self, null: Any) -> Evidence:
        return self.model.evidence(self.prior, null).if_converged()

    def measure(self, conditions: Sequence[Condition], null: Any) -> list[Measured]:
        """What each condition puts a threshold on, with its Monte Carlo error."""

        def one(condition: Condition) -> Measured:
            if condition.event:
                return self.probability(condition.event)
            if condition.formula:
                return self.expectation(condition.formula)
            value, error, *_ = self.evidence(null)
            return Measured(value, error if self.model.has_draws else 0.0)

        return [one(condition) for condition in conditions]

    def why_withheld(self, condition: Condition) -> Note | None:
        """For a condition whose value is NaN, unless another note gives the cause."""
        if condition.formula:
            return Note("no_exact_mean", subject=condition.subject)
        return Note("decision_not_converged")

    @property
    def shown(self) -> Sequence[str]:
        """The quantities that the call's `var_names` chose, if it has any."""
        return ()

    def shift_to(self, other: Any, quantity: str | None = None) -> "Shift":
        """To a posterior of the same model: for one quantity, or for all."""
        raise InputError(f"{type(self.model).__name__} has no one posterior to compare.")

    def likelihood_peaks(self) -> list[tuple[Sequence[Landmark], ScalarPrior]]:
        """For each prior on one number, where the data put that number. It guides a sweep."""
        return []

    def clearances(self, event: Event) -> Mapping[Hashable, float]:
        """By how many of its widths each part of the posterior is past each edge of the event."""
        return {}

    def vouch(self) -> None:
        """Skip the checks of trust, because posteriors on both sides of this one passed them."""


class Shift(ABC):
    """How far a posterior moves. Numbers are by quantity, by row of a batch, or single."""

    method: str
    # The rows' names, if they are quantities.
    quantities: Sequence[str] = ()
    # Whether the distance costs far more than a decision does.
    is_costly = False
    # The diagnostics of weighted draws.
    pareto_k = effective_draws = np.nan

    def __init__(self, before: Any, after: Any) -> None:
        self.before, self.after = before, after

    @property
    def ends(self) -> tuple[Posterior, Posterior]:
        """The two posteriors, with whatever of them the shift has worked out."""
        return self.before, self.after

    @abstractmethod
    def distances(self) -> Distances: ...

    @abstractmethod
    def summary(self, end: int, rows: Array | None = None) -> Summary:
        """Before, for 0, or after, for 1; NaN where it is withheld."""

    @abstractmethod
    def log_evidence_ratio(self) -> Measured:
        """Of the evidence after over that before."""

    def upper_bounds(self) -> Mapping[str, Numbers]:
        """Those of "stein", "variance" and "closed_form" that there are."""
        return {}

    def is_monotone(self) -> Numbers:
        return False

    def distributions(self) -> tuple[Distribution, Distribution] | None:
        """The two posteriors, if they are of one number."""
        return None

    def marginals(self, quantity: str) -> tuple[Distribution, Distribution] | None:
        """A quantity's two posteriors, if they are distributions."""
        return None

    def weighted_values(self, quantity: str) -> tuple[Array, Array, Array] | None:
        """From draws: a quantity's values, and their weights before and after. None if withheld."""
        return None

    def changes(self) -> list[tuple[str, Any, Any]]:
        """Each place whose prior changes, with the priors before and after."""
        both = (
            (place, prior, self.after.priors[place]) for place, prior in self.before.priors.items()
        )
        return [(place, old, new) for place, old, new in both if old != new]

    def notes(self) -> list[Note]:
        return []

    def details(self) -> Mapping[str, Numbers]:
        """Further columns for the table."""
        return {}

    def draws(self, resampling_seed: int | None = None) -> "xr.DataTree":
        """Those after the shift: weighted, or with a seed, resampled."""
        raise InputError("Only a fit has draws. Use the result's posteriors.")


def require_proper(prior: Prior) -> None:
    if not prior.proper:
        raise InputError(
            f"A Bayes factor needs a proper prior on what is tested, and {prior} is improper. "
            "Use a proper prior whose width you can defend."
        )


def require_no_null(model: Model, null: Any, advice: str = "") -> None:
    if null is not None and not (np.ndim(null) == 0 and null == 0):
        raise InputError(
            f"{type(model).__name__}'s null is that of no effect, so leave out null.{advice}"
        )
