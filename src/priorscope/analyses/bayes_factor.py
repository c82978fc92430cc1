"""`bayes_factor`: the evidence for an effect, and a check of the independent prior behind it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from priorscope.analyses.check_iid import check_iid, independent_vectors
from priorscope.analyses.result import Result, cut_notes, draws_of, field, ratio_context, row_labels
from priorscope.errors import InputError, wrong_model
from priorscope.models.base import Model
from priorscope.models.calls import RUNS, VarNames
from priorscope.notes import Note
from priorscope.numerics.arrays import Numbers, everywhere, quiet, select
from priorscope.priors.build import PriorLike

FLAG_BELOW = 0.01


class Penalty(NamedTuple):
    """The data's 95% interval, the prior's `mass` in it, and the larger `cause` of what it lost."""

    interval: tuple[float, float]
    excludes_null: bool
    mass: float
    cause: str


@dataclass(frozen=True, repr=False, eq=False)
class BayesFactor(Result):
    """The evidence for an alternative, 1, against a null, 0.

    Attributes
    ----------
    log_bf10, log_bf01
        Natural logs. A positive `log_bf10` favours an effect.
    error
        A bound on their numerical error, or for fits, one Monte Carlo standard error.
    flagged
        Whether the data contradict the spread that an independent prior all but fixes.
    p_value
        That of the check behind `flagged`; NaN for other priors.
    hierarchical
        For an independent prior on groups, the result when their spread is learned.

    Examples
    --------
    >>> import priorscope as ps
    >>> round(ps.bayes_factor(ps.TTest(t=2.8, n=30)).posterior_probability(), 2)
    0.83
    """

    model: Any
    prior: Any
    null: Any
    log_bf10: Numbers
    error: Numbers
    reliable: Numbers
    flagged: bool
    p_value: float
    _notes: tuple[Note, ...]

    verb = "bayes_factor"

    @property
    def log_bf01(self) -> Numbers:
        return field(-self.log_bf10)

    def posterior_probability(self, prior_odds: float = 1) -> Numbers:
        """The probability of the alternative, given its prior odds against the null."""
        if not 0 < prior_odds < np.inf:
            raise InputError(f"prior_odds must be positive; got {prior_odds}.")
        return field(special.expit(self.log_bf10 + np.log(prior_odds)))

    @cached_property
    def hierarchical(self) -> "BayesFactor | None":
        """For an independent prior on groups, the answer when their spread is learned."""
        independent = len(self.model.places) == 1 and self.prior.scalar
        form = self.model.hierarchical_form(independent) if independent else None
        return bayes_factor(self.model, form) if form else None

    @cached_property
    @quiet
    def prior_penalty(self) -> Penalty | None:
        """For one parameter and a point null that is favoured, what the prior cost the alternative."""
        is_one_point = len(self.model.arms) == 1 and not (self.model.shape or np.ndim(self.null))
        if not (is_one_point and self.log_bf10 < 0):
            return None
        try:
            likelihood = self.model.posterior(self.model.resolve("flat"))
        except InputError:  # the data alone give no interval
            return None
        low, below, middle, above, high = likelihood.ppf([0.025, 0.16, 0.5, 0.84, 0.975])
        gain = likelihood.logpdf(middle) - likelihood.logpdf(self.null)
        # Occam's factor is what a prior this wide would cost if it were centred on the data.
        for_width = np.log(np.hypot(1, self.prior.centre[1] / ((above - below) / 2)))
        for_position = gain - self.log_bf10 - for_width
        return Penalty(
            (float(low), float(high)),
            # A central interval leaves out an end of the range even where the likelihood peaks.
            bool(not low <= self.null <= high and gain > 0),
            float(self.prior.cdf(high) - self.prior.cdf(low)),
            "position" if for_position > for_width else "width",
        )

    @property
    def interval_excludes_null(self) -> bool:
        """Whether a point null is favoured although the data's own 95% interval excludes it."""
        return bool(self.prior_penalty and self.prior_penalty.excludes_null)

    def _columns(self) -> Mapping[str, Any]:
        columns: dict[str, Any] = row_labels(self.model) if np.ndim(self.log_bf10) else {}
        columns |= self._fields("log_bf10", "log_bf01", "error", "reliable")
        columns |= {"posterior_probability": self.posterior_probability(), "flagged": self.flagged}
        if self.hierarchical:
            columns |= {
                "p_value": self.p_value,
                "hierarchical_log_bf10": self.hierarchical.log_bf10,
            }
        return columns

    def _context(self) -> Mapping[str, Any]:
        context = {"model": repr(self.model), "prior": self.prior, "null": self.null}
        context |= ratio_context(self.model, self.prior)
        return context | (
            {"hierarchical_prior": self.hierarchical.prior} if self.hierarchical else {}
        )


@quiet
def bayes_factor(
    model: Any,
    prior: PriorLike = None,
    null: Any = None,
    *,
    standardized: bool = False,
    var_names: VarNames = None,
    runs: int = RUNS,
    seed: int = 0,
) -> BayesFactor:
    """Find how much likelier the data are under the alternative, with this prior, than under the null.

    Parameters
    ----------
    model
        A one-parameter model, `TTest`, `OneWay`, `Regression` or `GroupVariances`; or a `Fit`.
    prior
        A proper prior for the alternative. `TTest`, `OneWay` and `Regression` default to ``jzs``.
    null
        A point, or an interval whose outside is tested against its inside. By default no effect.
        For a fit, values for some parameters, as in ``{"b": 0}``; or another fit of the same data,
        and then both need their models.
    standardized
        For `OneWay`, confirms that the prior is in units of sigma.
    var_names
        Of a fit's vectors, those whose independent priors are checked. By default all.
    runs
        The most new runs of the sampler that the call may make on a fit. 0 never samples.
    seed
        For a fit's Monte Carlo steps.

    Returns
    -------
    BayesFactor

    References
    ----------
    R. Lockhart, *Bayes factors with (overly) informative priors*.

    Examples
    --------
    >>> import priorscope as ps
    >>> round(ps.bayes_factor(ps.TTest(t=2.8, n=30)).log_bf10, 2)
    1.59
    """
    if not isinstance(model, Model):
        wanted = "TTest, OneWay, Regression, GroupVariances, a one-parameter model or a Fit"
        raise wrong_model("bayes_factor", model, wanted)
    if standardized:
        model = model.in_sigma_units()
    with model.for_call(var_names, runs, seed) as working:
        value, error, prior, null = working.as_analysed(prior, seed).evidence(null)
        evidence_notes = working.evidence_notes(null, seed)
    model = model.original
    reliable = value == value
    if model.has_draws:
        p_value, notes = _check_vectors(
            {"alternative": model if var_names is None else working, "null": null}
        )
        is_flagged, notes = bool(notes), [*evidence_notes, *notes]
    else:
        error = error + 1e-14 * (1 + select(abs(value) < np.inf, abs(value), 0.0))
        first, *others = prior if model.places[1:] else [prior]
        p_value = model.spread_p_value(first.scalar) if first.scalar else np.nan
        is_flagged, notes = p_value < FLAG_BELOW, [*model.notes, *cut_notes(first, *others)]
        if not everywhere(reliable):
            notes.append(Note("evidence_not_converged"))
    fields = field(value), field(error), field(reliable)
    return BayesFactor(model, prior, null, *fields, is_flagged, p_value, tuple(notes))


def _check_vectors(models: Mapping[str, Model]) -> tuple[float, list[Note]]:
    """The least p-value among the independent priors that the draws contradict, and a note on each."""
    notes = []
    for role, model in models.items():
        if (fit := draws_of(model)) and independent_vectors(fit, fit.shown):
            columns = check_iid(fit).columns()
            for i in np.flatnonzero(columns["flagged"]):
                row = {name: column[i] for name, column in columns.items()}
                notes.append(Note("independence_contradicted", role=role, row=row))
    return min((float(note.values["row"]["p_value"]) for note in notes), default=np.nan), notes
