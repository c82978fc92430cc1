"""`Fit`: a run of a sampler, as a model that the verbs can take."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np

from priorscope.errors import InputError
from priorscope.fits.evidence import between_runs
from priorscope.fits.routes.change import Change, tilted
from priorscope.fits.runs.run import Run
from priorscope.fits.shift import DrawsShift
from priorscope.language.decisions import Event
from priorscope.models import events
from priorscope.models.base import Evidence, Measured, Model, Posterior, Screen, Shift
from priorscope.models.inputs import Input, Kind, way_in
from priorscope.models.tilts import Tilts
from priorscope.notes import Note
from priorscope.numerics.arrays import Array
from priorscope.numerics.kernel import REAL, Landmark
from priorscope.priors.prior import Prior
from priorscope.priors.scalar import ScalarPrior
from priorscope.progress import Progress

# Judging the weights costs ten times as much as using them, and changes slowly along a sweep.
_JUDGED_EVERY = 20
_MOST_PEAKS = 5


class Fit(Run, Model, command="fit"):  # type: ignore[override]  # notes is read-only
    """A finished MCMC fit. Its places for priors are its parameters.

    Parameters
    ----------
    draws
        A path (netCDF, Zarr, CmdStan CSV files or their folder, a table of draws), an ArviZ object,
        a CmdStanPy fit, a data frame, or a dict of arrays shaped (chain, draw, ...).
    priors
        The priors that it was fitted under, by variable, element or pattern. A stored per-variable
        ``log_prior`` stands in for them.
    bounds
        Ranges that a prior's text does not give, such as ``{"tau": (0, None)}``.
    log_likelihood
        A function from a dict of arrays shaped (points, ...) to (points,). With a prior for every
        parameter, it makes the whole model.
    model
        The PyMC, Bambi, NumPyro or BridgeStan model, from which priors and likelihood are read.
    derived
        Further quantities to report, as text such as ``"b_air / b_temp"`` or as functions of the
        same dict.
    weights
        For weighted draws, their column's name or an array. A column with "log" in its name holds
        logs. False says that a column with a weight's name is a parameter.
    uncentred
        Says that the prior is on the intercept as reported. brms, rstanarm and Bambi put it on the
        intercept at the predictors' means, so a prior on their names is refused.
    normalised
        Says that every prior of the model integrates to 1 over its parameter's range. A marginal
        likelihood needs that, and Stan can't show it.

    Examples
    --------
    >>> import priorscope as ps
    >>> import numpy as np
    >>> draws = {"a": np.random.default_rng(1).normal(0.8, 0.3, (4, 1000))}
    >>> fit = ps.Fit(draws, priors={"a": "normal(0, 0.5)"})
    >>> ps.compare(fit, alternative={"a": "normal(0, 0.4)"}).verdict["a"]
    'moderate'
    """

    places = ()
    open_places = has_posterior = by_quantity = has_draws = True

    @classmethod
    @way_in(
        data=Input("The draws: a file, several files or a folder.", Kind.FILES),
        fitted=Input("A prior that it was fitted under: 'b ~ normal(0, 1)'.", Kind.PRIORS),
        bounds=Input("A range that the prior's text does not give: 'tau=0:'.", Kind.RANGES),
        log_likelihood=Input("FILE.py:FUNCTION. That file is run as Python.", Kind.PYTHON),
        attach=Input("The model, as FILE.py:NAME. That file is run as Python.", Kind.PYTHON),
        derived=Input("A further quantity to report: 'ratio=a/b'.", Kind.FORMULAS),
        weights=Input("The column of the draws' weights, or none.", Kind.TEXT),
        uncentred=Input(
            "The prior is on the intercept as reported, not at the predictors' means.", Kind.FLAG
        ),
        normalised=Input(
            "Every prior of the attached model integrates to 1 over its parameter's range.",
            Kind.FLAG,
        ),
    )
    def _from_files(
        cls,
        data: list[str],
        fitted: Any = None,
        bounds: Any = None,
        log_likelihood: Any = None,
        attach: Any = None,
        derived: Any = None,
        weights: str | None = None,
        uncentred: bool = False,
        normalised: bool = False,
    ) -> Self:
        return cls(
            data,
            fitted,
            bounds,
            log_likelihood,
            attach,
            derived=derived,
            weights=False if weights == "none" else weights,
            uncentred=uncentred,
            normalised=normalised,
        )

    def input_arrays(self) -> Iterable[Array]:
        return (block for _, block in self.quantities.blocks(np.arange(self.quantities.count)))

    @cached_property
    def _indicators(self) -> dict[Event, Array]:
        return {}

    def holds(self, event: Event) -> Array:
        """At the fit's own draws. A sweep asks at every point."""
        if event not in self._indicators:
            self._indicators[event] = self.indicator(event)
        return self._indicators[event]

    def under(self, prior: Any, start: Any = None, seed: int = 0) -> "FitPosterior":
        """Where `prior` is silent, the priors of `start` hold, and then the fitted ones."""
        return FitPosterior(self, {} if prior is None else prior, start, seed)

    def as_analysed(self, prior: Any, seed: int = 0) -> Posterior:
        if prior is not None:
            raise InputError(
                "A fit has its priors already: state them in Fit. To try others, use compare, sweep "
                "or the audit's alternatives."
            )
        return self.under(None, seed=seed)

    def evidence_notes(self, null: Any, seed: int) -> Sequence[Note]:
        return between_runs(self, null, seed)[2]

    def tilts(self, prior: Any, event: Event | None) -> Tilts:
        """In the prior's place, it takes the name of one parameter."""
        name = next(iter(prior)) if isinstance(prior, Mapping) and len(prior) == 1 else prior
        name = event.names[0] if name is None and event else name
        if not isinstance(name, str) or self.quantities.select(name).size != 1:
            raise InputError(
                "For a fit, name one parameter in place of the prior: worst_case(fit, 'b')."
            )
        return _DrawsTilts(self, name, event)

    def screen(self, posterior_at: Callable[[int], Any], count: int) -> Screen:
        def change(i: int) -> Change:
            return posterior_at(i).change

        # A short sweep is judged in quarters at least, and the most even weights always are.
        unevenness = [np.mean(change(i).weights.values ** 2) for i in range(count)]
        evenest = int(np.argmin(np.nan_to_num(unevenness, nan=np.inf)))
        marks = sorted({evenest, *np.linspace(0, count - 1, 5).astype(int).tolist()})
        trusted = _by_bisection(lambda i: change(i).weights_suffice, marks)
        failed, progress = (
            np.flatnonzero(~trusted).tolist(),
            Progress("moving the draws along the sweep"),
        )
        moved = False
        for done, i in enumerate(failed):
            if sample := change(i).outcome:
                trusted[i], moved = True, moved or sample.moved
            progress(done / len(failed))
        notes = [Note("sweep_moved")] if moved else []
        if withheld := [i for i in marks if not trusted[i]]:
            notes.append(Note("sweep_withheld", cause=change(withheld[0]).failure))
        return Screen(trusted, not trusted[failed].any(), notes)


def _by_bisection(judge: Callable[[int], bool], marks: list[int]) -> Array:
    """A verdict for each index up to the last mark. Near ones that agree answer for those between."""
    verdicts = np.zeros(marks[-1] + 1, dtype=bool)
    verdicts[marks] = [judge(mark) for mark in marks]
    stretches = list(pairwise(marks))
    while stretches:
        low, high = stretches.pop()
        if high - low <= _JUDGED_EVERY and verdicts[low] == verdicts[high]:
            verdicts[low:high] = verdicts[low]
        elif high - low > 1:
            middle = (low + high) // 2
            verdicts[middle] = judge(middle)
            stretches += [(low, middle), (middle, high)]
    return verdicts


class _Changes(dict[str, Any]):
    """The priors that differ from the fitted ones, by name."""

    def __repr__(self) -> str:
        return "; ".join(f"{name} ~ {prior}" for name, prior in self.items()) or "the fitted prior"


class FitPosterior(Posterior):
    model: Fit
    change: Change

    def __init__(self, fit: Fit, changes: Any, start: "FitPosterior | None", seed: int) -> None:
        after = start.change if start else None
        self.change = Change(fit, changes, "alternative" if start else "prior", after, seed)
        super().__init__(fit, {**(start._priors if start else {}), **changes})
        self.footprint = fit.draws.size

    @property
    def first_quantity(self) -> str:  # type: ignore[override]
        """The first that varies: a correlation matrix starts with a constant."""
        quantities, selection = self.model.quantities, self.change.asked[0].selection
        varying = (i for i in selection if np.ptp(quantities.values(np.array([i]))) > 0)
        return quantities.names[next(varying, selection[0])]

    @property
    def failure(self) -> Note | None:  # type: ignore[override]
        return self.change.failure

    @cached_property
    def _fitted(self) -> dict[str, Any]:
        fitted, quantities = self.model.fitted, self.model.quantities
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

    def top_level(self) -> Mapping[str, Prior]:
        """Of whole variables. The most informative is that whose density varies most over the draws."""
        fit = self.model
        names = (fit.attachment and fit.attachment.top_level) or fit.quantities.variables
        factors = {name: factor for name, factor in self._fitted.items() if name in names}
        spread = {name: fit.fitted.log_density([factor]).std() for name, factor in factors.items()}
        ranked = sorted(factors, key=lambda name: -np.nan_to_num(spread[name]))
        return {name: factors[name].prior for name in ranked}

    def probability(self, event: Event) -> Measured:
        if not (sample := self.change.outcome):
            self.model.holds(event)  # an unknown name is an error all the same
            return Measured(np.nan, np.nan)
        holds = (
            self.model.indicator(event, sample.quantities)
            if sample.moved
            else self.model.holds(event)
        )
        return Measured(*sample.weights.expect(holds))

    def evidence(self, null: Any) -> Evidence:
        """One bridge estimate serves every prior, since the rest is a ratio of evidence."""
        value, error, _ = between_runs(self.model, null, self.change.seed)
        if not self.change.outcome or self.change.evidence_problem:
            return Evidence(np.nan, np.nan, None, null)
        ratio, ratio_error = self.change.log_evidence_ratio
        return Evidence(value + ratio, float(np.hypot(error, ratio_error)), None, null)

    def shift_to(self, other: Any, quantity: str | None = None) -> Shift:
        return DrawsShift(self, other, quantity)

    def likelihood_peaks(self) -> list[tuple[Sequence[Landmark], ScalarPrior]]:
        """The draws stand in for the likelihood."""
        found: list[tuple[Sequence[Landmark], ScalarPrior]] = []
        for factor in self.change.asked:
            if prior := factor.prior.scalar:
                few = factor.selection[:: -(-factor.selection.size // _MOST_PEAKS)]
                peaks = (
                    Landmark(row.mean(), row.std()) for row in self.model.quantities.values(few)
                )
                found.append(([peak for peak in peaks if 0 < peak.scale < np.inf], prior))
        return found

    def vouch(self) -> None:
        self.change.vouch()


class _DrawsTilts(Tilts):
    remedy = Note("refit")

    def __init__(self, fit: Fit, name: str, event: Event | None) -> None:
        selection = fit.quantities.select(name)
        self._fit, self.name, self.support = fit, name, REAL
        self._values = fit.quantities.values(selection)[0]
        is_known = selection[0] in fit.fitted.known
        self.prior = fit.fitted.on(selection)[0].prior.scalar if is_known else None
        self._usable = fit.health_notes(fit.health(selection))[0].all()
        self.centre = Landmark(float(np.median(self._values)), float(self._values.std()))
        if event:
            self.region = events.intervals(event, ((name, np.positive),), self.support)
            self._indicator = event.holds({name: self._values})

    def _expect(self, values: Array, slope: float, fold: float | None) -> tuple[float, float]:
        log_ratio = slope * (self._values if fold is None else np.abs(self._values - fold))
        # What the tilt would leave of the draws of a normal posterior.
        predicted = values.size * np.exp(-((slope * self.centre.scale) ** 2))
        sample = tilted(self._fit, log_ratio, predicted) if self._usable else None
        return sample.weights.expect(values) if sample else (np.nan, np.nan)

    def mean(self, slope: float) -> tuple[float, float]:
        return self._expect(self._values, slope, None)

    def probability(self, slope: float, fold: float | None = None) -> tuple[float, float]:
        return self._expect(self._indicator, slope, fold)
