"""`Fit`: a run of a sampler, as a model that the verbs can take."""

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Self

import numpy as np

from priorscope.errors import InputError
from priorscope.fits.evidence import notes_against
from priorscope.fits.pool.pool import Pool
from priorscope.fits.pool.refits import Refit, RefitPriors, poolable
from priorscope.fits.posterior import FitPosterior
from priorscope.fits.routes.pooled import serve
from priorscope.fits.runs.run import Run
from priorscope.fits.screen import screen
from priorscope.fits.tilts import DrawsTilts
from priorscope.language.decisions import Event
from priorscope.models.base import Model, Posterior, Screen
from priorscope.models.calls import VarNames, checked_runs
from priorscope.models.inputs import Input, Kind, way_in
from priorscope.models.tilts import Tilts
from priorscope.notes import Note
from priorscope.numerics.arrays import Array


class Fit(Run, Model, command="fit"):  # type: ignore[override]  # notes is read-only
    """A finished MCMC fit. Its places for priors are its parameters.

    Parameters
    ----------
    draws
        Paths (netCDF, Zarr, a sampler's own files or their folder, a table), an ArviZ object,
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
        From which priors and likelihood are read: the path of a ``.stan`` file, or a PyMC, Bambi,
        NumPyro, CmdStanPy or BridgeStan model.
    data
        A Stan program's data: a dict, or the path of a JSON file.
    derived
        Further quantities to report, as text such as ``"b_air / b_temp"`` or as functions of the
        same dict.
    weights
        For weighted draws, their column's name or an array. A column with "log" in its name holds
        logs. False says that a column with a weight's name is a parameter.
    burn
        The draws to drop from the start of each chain: a count, or a share below 1. By default
        none, but for Stan's warm-up and the burn-in that MrBayes' and BEAST's files keep.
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
    refits: tuple[Refit, ...] = ()
    call_pool: Pool | None = None
    _in_call = False

    @classmethod
    @way_in(
        data=Input("The draws: a file, several files or a folder.", Kind.FILES),
        fitted=Input("A prior that it was fitted under: 'b ~ normal(0, 1)'.", Kind.PRIORS),
        refit=Input(
            "The draws of a refit under other priors; repeat for more. Each --refit-prior "
            "'b ~ normal(0, 5)' after it states one of them.",
            Kind.REFITS,
            alias="refit_prior",
        ),
        bounds=Input("A range that the prior's text does not give: 'tau=0:'.", Kind.RANGES),
        log_likelihood=Input("FILE.py:FUNCTION. That file is run as Python.", Kind.PYTHON),
        attach=Input(
            "The model: FILE.stan; or FILE.py:NAME, which is run as Python.", Kind.PROGRAM
        ),
        stan_data=Input("The Stan program's data, as a JSON file.", Kind.FILE),
        derived=Input("A further quantity to report: 'ratio=a/b'.", Kind.FORMULAS),
        weights=Input("The column of the draws' weights, or none.", Kind.TEXT),
        burn=Input(
            "The draws to drop from the start of each chain, or their share.", Kind.CONSTANT
        ),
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
        refit: Sequence["Fit"] = (),
        bounds: Any = None,
        log_likelihood: Any = None,
        attach: Any = None,
        stan_data: str | None = None,
        derived: Any = None,
        weights: str | None = None,
        burn: float | None = None,
        uncentred: bool = False,
        normalised: bool = False,
    ) -> "Fit":
        fit = cls(
            data,
            fitted,
            bounds,
            log_likelihood,
            attach,
            data=stan_data,
            derived=derived,
            weights=False if weights == "none" else weights,
            burn=burn,
            uncentred=uncentred,
            normalised=normalised,
        )
        return cls.pool(fit, *refit) if refit else fit

    @classmethod
    def pool(cls, fit: "Fit", *refits: "Fit") -> "Fit":
        """Runs of one model and data under different priors, as one fit that starts from the first.

        Between them they answer for priors that none could alone. Each refit needs its priors, stated
        or stored; where it has none, it is taken to have the first fit's.

        Examples
        --------
        >>> import priorscope as ps
        >>> import numpy as np
        >>> rng = np.random.default_rng(1)
        >>> tight = ps.Fit({"a": rng.normal(0.4, 0.447, (4, 1000))}, {"a": "normal(0, 0.5)"})
        >>> wide = ps.Fit({"a": rng.normal(1.98, 0.995, (4, 1000))}, {"a": "normal(0, 10)"})
        >>> found = ps.compare(ps.Fit.pool(tight, wide), alternative={"a": "normal(0, 2)"})
        >>> round(float(found.distance["a"]), 1)
        1.2
        """
        if wrong := [each for each in (fit, *refits) if not isinstance(each, Fit)]:
            raise InputError(f"Fit.pool takes Fit objects; got {type(wrong[0]).__name__}.")
        pooled = copy.copy(fit.original)
        for other in (run for each in refits for run in (each, *(r.source for r in each.refits))):
            pooled.refits += (poolable(pooled, other, pooled.refits),)
        return pooled

    def input_arrays(self) -> Iterable[Array]:
        return (block for _, block in self.quantities.blocks(np.arange(self.quantities.count)))

    @contextmanager
    def for_call(
        self, var_names: VarNames = None, runs: int | None = None, seed: int = 0
    ) -> Iterator[Self]:
        """A copy that knows what this call shows and may spend.

        A verb that another calls works within the outer call, whose runs and seed hold.
        """
        runs = checked_runs(runs)
        if self._in_call:
            yield self if var_names is None else self.showing(var_names)
            return
        call = self.original.showing(var_names)
        call.runs, call.seed, call._in_call = runs, seed, True
        call.call_pool = pool = Pool(call, seed)
        try:
            yield call
        finally:
            pool.close()
            call._in_call = False

    def under(self, prior: Any, start: Any = None, seed: int = 0) -> FitPosterior:
        """Where `prior` is silent, the priors of `start` hold, and then the fitted ones."""
        if isinstance(prior, Fit):
            pool = start.change.pool if start else Pool.of(self, seed)
            prior = RefitPriors(self, pool.take(prior))
        return FitPosterior(self, {} if prior is None else prior, start, seed)

    def as_analysed(self, prior: Any, seed: int = 0) -> Posterior:
        if prior is not None:
            raise InputError(
                "A fit has its priors already: state them in Fit. To try others, use compare, sweep "
                "or the audit's alternatives."
            )
        return self.under(None, seed=seed)

    def evidence_notes(self, null: Any, seed: int) -> Sequence[Note]:
        return notes_against(self, null, seed)

    def tilts(self, prior: Any, event: Event | None) -> Tilts:
        """In the prior's place, it takes the name of one parameter."""
        name = next(iter(prior)) if isinstance(prior, Mapping) and len(prior) == 1 else prior
        if self.shown is not None and name is None and self.shown.size == 1:
            name = self.shown_names[0]
        name = event.names[0] if name is None and event else name
        if not isinstance(name, str) or self.quantities.select(name).size != 1:
            raise InputError(
                "For a fit, name one parameter in place of the prior: worst_case(fit, 'b')."
            )
        if self.shown is not None and self.quantities.select(name)[0] not in self.shown:
            raise InputError(
                f"worst_case gives the range of the parameter whose prior it tilts, and var_names "
                f"leaves out {name}. For other quantities, use compare or sweep."
            )
        return DrawsTilts(self, name, event)

    def prepare(self, posteriors: Iterable[Any]) -> None:
        if self.has_model:
            serve([each.change for each in posteriors if not each.change.flaw])

    def screen(self, posterior_at: Callable[[int], Any], count: int) -> Screen:
        return screen(posterior_at, count)
