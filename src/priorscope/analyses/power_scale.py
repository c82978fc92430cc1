"""`power_scale`: Kallioinen and others' sensitivity scores, with their reliability."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from priorscope.analyses.result import Column, FitResult
from priorscope.errors import InputError, wrong_model
from priorscope.fits.files.log_terms import tagged_terms
from priorscope.fits.fit import Fit
from priorscope.fits.pool.pool import Pool
from priorscope.fits.routes.change import draw
from priorscope.fits.routes.pooled import serve
from priorscope.fits.routes.route import Sample, contrasted
from priorscope.fits.routes.scalings import Power
from priorscope.fits.runs.levels import Levels, levels, log_priors
from priorscope.fits.runs.run import map_in_order
from priorscope.fits.variables.placement import PriorFactor
from priorscope.models.calls import RUNS, VarNames
from priorscope.notes import Note
from priorscope.numerics.arrays import Array, quiet
from priorscope.numerics.draws import limits
from priorscope.numerics.draws.ordered import Ordered, all_sound, is_sound
from priorscope.numerics.draws.weights import Weights, tail_efficiency

if TYPE_CHECKING:
    import pandas as pd

POWERS = (0.99, 1.01)
CONFLICT = "potential prior-data conflict"
STRONG_PRIOR = "potential strong prior / weak likelihood"
PRIOR_ONLY = "sensitive to the prior; likelihood not judged"
INSENSITIVE = "✓"
UNTESTED = "not testable"


class _Scaling:
    """A sample for each of `POWERS` of one log density, or a note on why there are none.

    `density` is "prior" or "likelihood", and `priors` is as for `Power`.
    """

    @quiet
    def __init__(
        self, fit: Fit, density: str, logs: Array | None, priors: Sequence[PriorFactor] | None
    ) -> None:
        self.samples: list[Sample] = []
        self.pareto_k = np.nan
        self.is_flat = logs is not None and _is_flat(logs)
        self.note = _why_not_scaled(density, logs, fit.draws.chains)
        if logs is None or self.note:
            return
        share = tail_efficiency(logs)
        weights = {power: Weights((power - 1) * logs, fit.draws.chains, share) for power in POWERS}
        self.pareto_k = max(each.pareto_k for each in weights.values())
        problem = self._uneven(weights.values(), logs.size)
        pool = Pool.of(fit)
        # Only where the fit's own draws fail, since weights on them cancel most of the noise.
        raised = priors if problem or pool.divergence else None
        targets = [Power(pool, power, weights[power], problem, raised) for power in POWERS]
        unscaled = Power(pool, 1.0, Weights(0 * logs, fit.draws.chains), None, raised)
        serve([*targets, unscaled])
        found = [draw(target) for target in (unscaled, *targets)]
        if failures := [each for each in found if isinstance(each, Note)]:
            self.note = Note("scores_withheld", density=density, cause=failures[-1])
            return
        self.base, *self.samples = (each for each in found if isinstance(each, Sample))
        if self.moved:
            self.note = Note("scaled_by_sampling", density=density)

    @property
    def moved(self) -> bool:
        return any(sample.moved for sample in self.samples)

    def _uneven(self, weights: Iterable[Weights], draws: int) -> Note | None:
        """The powers are judged together, since a score needs both."""
        largest = max(each.smoothed.max() for each in weights)
        if self.pareto_k > limits.most_pareto_k(draws) and largest > limits.HARMLESS_SCALING_WEIGHT:
            return Note("weights_uneven", pareto_k=self.pareto_k)
        return None


def _is_flat(logs: Array) -> bool:
    return bool(np.ptp(logs) <= 1e-9 * (1 + np.abs(logs).max()) < np.inf)


def _why_not_scaled(density: str, logs: Array | None, chains: int) -> Note | None:
    if logs is None:
        return Note("no_log_likelihood")
    if not np.isfinite(logs).all():
        return Note("log_density_not_finite", density=density)
    if _is_flat(logs):
        return Note("log_density_flat", density=density)
    if not all_sound(chains, logs[None]):
        return Note("log_density_not_converged", density=density)
    return None


def _scores(
    fit: Fit, scalings: Sequence[_Scaling], selection: Array | None = None
) -> dict[str, Array]:
    """Scores and shifts, with a row for each scaling, and the quantities' health."""
    # Those that only weight the fit's own draws share one pass over them.
    weightings = [
        [] if scaling.moved else [sample.weights.smoothed for sample in scaling.samples]
        for scaling in scalings
    ]
    found = fit.scan(partial(_score_block, weightings), selection)
    for row, scaling in enumerate(scalings):
        if scaling.moved:
            for name, values in _moved_scores(scaling, selection).items():
                found[name][row] = values
    return found


def _moved_scores(scaling: _Scaling, selection: Array | None) -> dict[str, Array]:
    """Each power may have points of its own."""
    parts = []
    for power, sample in zip(POWERS, scaling.samples, strict=True):
        quantities, contrast = contrasted(scaling.base, sample)
        analysis = partial(_power_block, power, *contrast.weights)
        parts.append(map_in_order(quantities, analysis, selection))
    is_finite = np.all([part["finite"] for part in parts], axis=0)
    return {
        k: np.where(is_finite, sum(part[k] for part in parts), np.nan) for k in ("score", "shift")
    }


def _power_block(
    power: float, base: Array | None, scaled: Array | None, block: Array
) -> dict[str, Array]:
    ordered = Ordered(block)
    score, shift = ordered.sensitivity(ordered.cdf(base), ordered.cdf(scaled))
    return {"score": score / _step(power), "shift": shift / _step(power), "finite": ordered.finite}


def _step(power: float) -> float:
    """A score is the powers' mean distance per doubling."""
    return len(POWERS) * abs(np.log2(power))


def _score_block(weightings: Sequence[Sequence[Array]], ordered: Ordered) -> dict[str, Array]:
    """Each weighting has weights for each of `POWERS`, or none if its scores are withheld."""
    even = ordered.cdf(None)
    score, shift = np.zeros((2, len(weightings), len(ordered.values)))
    for row, weighting in enumerate(weightings):
        if not weighting:
            score[row] = shift[row] = np.nan
            continue
        for power, cdf in zip(POWERS, ordered.two_cdfs(*weighting), strict=True):
            distance, area = ordered.sensitivity(even, cdf)
            score[row] += distance / _step(power)
            shift[row] += area / _step(power)
    return {"score": score, "shift": shift, "finite": ordered.finite}


@dataclass(frozen=True, repr=False, eq=False)
class PowerScaling(FitResult):
    """How much each quantity responds when the prior, or the likelihood, is raised to a power.

    Attributes
    ----------
    prior, likelihood : pandas.Series
        Each quantity's sensitivity scores, as in ArviZ and priorsense.
    diagnosis : pandas.Series
        What the two scores suggest together.
    prior_shift, likelihood_shift : pandas.Series
        Wasserstein distances in the quantity's own units, per doubling of the power.
    prior_reliable, likelihood_reliable, reliable : pandas.Series
        False where a score is withheld. `notes` then says why.
    scaled : tuple of str
        The priors that were scaled together.
    threshold : float
        The score from which a quantity counts as sensitive.
    pareto_k : dict
        The diagnostic of the prior's weights, and of the likelihood's.

    Examples
    --------
    >>> import priorscope as ps
    >>> import numpy as np
    >>> draws = {"b": np.random.default_rng(0).normal(2, 0.1, (4, 1000))}
    >>> found = ps.power_scale(ps.Fit(draws, {"b": "normal(0, 10)"}))
    >>> round(float(found.prior["b"]), 2)
    0.0
    """

    fit: Fit
    threshold: float
    pareto_k: Mapping[str, float]
    _notes: tuple[Note, ...]
    _table: Mapping[str, Array]
    scaled: tuple[str, ...]
    _log_priors: Mapping[str, Array]
    _selection: Array

    verb = "power_scale"
    prior = Column()
    likelihood = Column()
    diagnosis = Column()
    prior_shift = Column()
    likelihood_shift = Column()
    prior_reliable = Column()
    likelihood_reliable = Column()
    reliable = Column()

    @cached_property
    def names(self) -> list[str]:
        names = self.fit.quantities.names
        return [names[i] for i in self._selection]

    @property
    def by_prior(self) -> "pd.DataFrame":
        """The score of each quantity (a row) when only one prior (a column) is scaled."""
        import pandas as pd

        return pd.DataFrame(
            self._all_by_prior.T, index=self.names, columns=[*self._log_priors], copy=True
        )

    @cached_property
    def _all_by_prior(self) -> Array:
        return self._by_prior(self._selection)

    @cached_property
    def _scalings(self) -> list[_Scaling]:
        """Without the model, since sampling for every prior would take too long."""
        return [_Scaling(self.fit, "prior", logs, None) for logs in self._log_priors.values()]

    def _by_prior(self, selection: Array) -> Array:
        found = _scores(self.fit, self._scalings, selection)
        return np.where(is_sound(found), found["score"], np.nan)

    def responsible(self, rows: Iterable[int]) -> list[str | None]:
        """For the quantities in these rows, the prior to which each is most sensitive."""
        selection, places = np.unique(
            self._selection[np.fromiter(rows, dtype=int)], return_inverse=True
        )
        if not selection.size:
            return []
        scores = np.nan_to_num(self._by_prior(selection))[: len(self.scaled), places]
        return [self.scaled[column.argmax()] if column.any() else None for column in scores.T]

    def _context(self) -> Mapping[str, Any]:
        return {
            "model": repr(self.fit),
            "scaled": self.scaled,
            "threshold": self.threshold,
            "pareto_k": self.pareto_k,
        }


@quiet
def power_scale(
    fit: Fit,
    only: str | Sequence[str] | None = None,
    *,
    threshold: float = 0.05,
    var_names: VarNames = None,
    runs: int = RUNS,
    seed: int = 0,
) -> PowerScaling:
    """Screen every quantity in a fit for sensitivity to the prior and to the likelihood.

    Parameters
    ----------
    fit : Fit
        A fit whose priors are stated or stored.
    only : str or list of str, optional
        The variables, elements or patterns whose priors to scale. By default the top-level ones.
    threshold : float
        The score from which a quantity counts as sensitive.
    var_names : str or list of str, optional
        The quantities to score: names, elements or patterns. ``"~name"`` leaves out.
    runs : int
        The most new runs of the sampler that the call may make on a fit. 0 never samples.
    seed : int
        For those runs.

    Returns
    -------
    PowerScaling

    References
    ----------
    Kallioinen, N., Paananen, T., Bürkner, P.-C. and Vehtari, A. (2024). Detecting and diagnosing
    prior and likelihood sensitivity with power-scaling. Statistics and Computing 34, 57.

    Examples
    --------
    An estimate of 4 with standard error 1, under a standard normal prior:

    >>> import priorscope as ps
    >>> import numpy as np
    >>> draws = {"b": np.random.default_rng(0).normal(2, 0.5**0.5, (4, 1000))}
    >>> fit = ps.Fit(draws, {"b": "normal(0, 1)"}, log_likelihood=lambda d: -((d["b"] - 4) ** 2) / 2)
    >>> ps.power_scale(fit).diagnosis["b"]
    'potential prior-data conflict'
    """
    if not isinstance(fit, Fit):
        raise wrong_model("power_scale", fit, "a Fit")
    if not (isinstance(threshold, int | float) and 0 < threshold < np.inf):
        raise InputError(f"threshold must be positive; got {threshold}.")
    with fit.for_call(var_names, runs, seed) as fit:
        return _scaled(fit, only, threshold)


def _scaled(fit: Fit, only: str | Sequence[str] | None, threshold: float) -> PowerScaling:
    chosen = _chosen(fit, None if only is None else np.ravel(only).tolist())
    prior = _Scaling(
        fit, "prior", np.sum([*chosen.top.values()], axis=0), _factors(fit, chosen.top)
    )
    likelihood = _Scaling(fit, "likelihood", fit.log_likelihood, [])
    found = _scores(fit, [prior, likelihood], fit.shown)
    usable, health_notes = fit.health_notes(found, fit.shown)
    notes = [*filter(None, [prior.note, likelihood.note]), *health_notes, *fit.notes]
    if only is None:
        notes += _left_out(fit, chosen)
    flat = [name for name, logs in chosen.top.items() if np.ptp(logs) == 0]
    if flat and not prior.is_flat:
        notes.append(Note("flat_priors_not_scaled", names=flat))
    return PowerScaling(
        fit.original,
        threshold,
        {"prior": prior.pareto_k, "likelihood": likelihood.pareto_k},
        tuple(notes),
        _table(fit, found, usable, prior.is_flat, threshold),
        tuple(chosen.top),
        chosen.top | chosen.unclear | (tagged_terms(fit.draws) if only is None else {}),
        np.arange(fit.quantities.count) if fit.shown is None else fit.shown,
    )


def _factors(fit: Fit, names: Iterable[str]) -> list[PriorFactor] | None:
    """The priors with these names; None if one is a sum, which the model can't give."""
    try:
        return [piece for name in names for piece in fit.fitted.on(fit.quantities.select(name))]
    except InputError:
        return None


def _table(
    fit: Fit, found: Mapping[str, Array], usable: Array, prior_is_flat: bool, threshold: float
) -> dict[str, Array]:
    prior, likelihood = np.where(usable, found["score"], np.nan)
    prior_shift, likelihood_shift = np.where(usable, found["shift"], np.nan)
    has_prior, has_likelihood = ~np.isnan(prior), ~np.isnan(likelihood)
    first_that_holds = {
        UNTESTED: usable & prior_is_flat,
        "unreliable": ~has_prior,
        INSENSITIVE: prior < threshold,
        PRIOR_ONLY: ~has_likelihood,
        CONFLICT: likelihood >= threshold,
    }
    diagnosis = np.select([*first_that_holds.values()], [*first_that_holds], STRONG_PRIOR)
    return {
        "prior": prior,
        "likelihood": likelihood,
        "diagnosis": diagnosis.astype(object),
        "prior_shift": prior_shift,
        "likelihood_shift": likelihood_shift,
        "prior_reliable": has_prior,
        "likelihood_reliable": has_likelihood,
        "reliable": has_prior & (has_likelihood | (fit.log_likelihood is None)),
    }


def _chosen(fit: Fit, only: Sequence[str] | None) -> Levels:
    if only is not None:
        if not only:
            raise InputError("only must name at least one variable.")
        if fit.fitted.summed is not None and set(only) == set(fit.draws.summed_log_prior):
            return Levels({", ".join(only): fit.fitted.summed}, {}, {})
        if set(only) <= (terms := fit.draws.prior_terms).keys():
            return Levels({name: terms[name].total() for name in only}, {}, {})
        selection = np.unique(np.concatenate([fit.quantities.select(key) for key in only]))
        return Levels(log_priors(fit, selection), {}, {})
    if (found := levels(fit)).top:
        return found
    if found.mixed:
        raise InputError(f"{Note('summed_prior_not_scaled', name=found.mixed)}")
    if found.lower:
        raise InputError(
            f"No top-level prior is known: the prior on {next(iter(found.lower))} depends on other "
            "parameters. State theirs, or name it in only= to scale it all the same."
        )
    raise InputError(
        "".join(f"{fit.parameters.why_not(name)} " for name in fit.misplaced[:1])
        + "No prior is known: the fit has no stored log prior. State the fitted priors, as in "
        "priors={'b': 'normal(0, 1)'} in Fit, or --fitted 'b ~ normal(0, 1)'."
    )


def _left_out(fit: Fit, found: Levels) -> list[Note]:
    notes = [
        Note("stored_prior_not_scaled", name=name, cause=fit.parameters.why_not(name))
        for name in fit.misplaced
    ]
    if (summed := ", ".join(fit.draws.summed_log_prior)) in found.top:
        notes.append(Note("summed_prior_scaled", name=summed))
    if found.mixed:
        notes.append(Note("summed_prior_not_scaled", name=found.mixed))
    if found.lower:
        notes.append(Note("lower_levels_not_scaled", names=[*found.lower]))
    if found.unclear:
        notes.append(Note("unclear_levels_not_scaled", names=[*found.unclear]))
    return notes
