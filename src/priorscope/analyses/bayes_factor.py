"""`bayes_factor`: the evidence for an effect, and a check of the independent prior behind it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from priorscope.analyses.check_iid import check_iid, independent_vectors
from priorscope.analyses.result import Result, cut_notes, field, ratio_context, row_labels
from priorscope.errors import InputError, wrong_model
from priorscope.fits.evidence import between_runs
from priorscope.fits.fit import Fit
from priorscope.models.base import Model
from priorscope.models.groups.base import GroupModel
from priorscope.models.groups.one_way import OneWay
from priorscope.models.scalar import ScalarModel
from priorscope.numerics.arrays import Numbers, everywhere, quiet, select
from priorscope.priors.build import PriorLike
from priorscope.priors.scalar import ScalarPrior

FLAG_BELOW = 0.01


class Penalty(NamedTuple):
    """The data's 95% interval, the prior's `mass` in it, and the larger `cause` of what it lost."""

    interval: tuple[float, float]
    excludes_null: bool
    mass: float
    cause: str


@dataclass(frozen=True, repr=False, eq=False)
class BayesFactor(Result):
    """Natural logs. 1 is the alternative and 0 the null, so `log_bf10` > 0 favours an effect.

    Attributes:
        flagged: Whether the data contradict the spread that an independent prior all but fixes.
        p_value: That of the check behind `flagged`; NaN for other priors.
    """

    model: Any
    prior: Any
    null: Any
    log_bf10: Numbers
    error: Numbers
    reliable: Numbers
    flagged: bool
    p_value: float
    _notes: tuple[Any, ...]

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
        if isinstance(self.model, GroupModel) and isinstance(self.prior, ScalarPrior):
            return bayes_factor(self.model, self.model.hierarchical_form(self.prior))
        return None

    @cached_property
    @quiet
    def prior_penalty(self) -> Penalty | None:
        """For one parameter and a point null that is favoured, what the prior cost the alternative."""
        if (
            not isinstance(self.model, ScalarModel)
            or self.model.shape
            or isinstance(self.null, tuple)
            or not self.log_bf10 < 0
        ):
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
    seed: int = 0,
) -> BayesFactor:
    """How much likelier the data are under the alternative, with this prior, than under the null.

    Args:
        model: A one-parameter model, `TTest`, `OneWay`, `Regression` or `GroupVariances`; or a
            `Fit` with its model, whose `null` is another such fit.
        prior: A proper prior for the alternative. `TTest`, `OneWay` and `Regression` default to `jzs`.
        null: A point, or an interval whose outside is tested against its inside. By default no effect.
        standardized: For `OneWay`, confirms that the prior is in units of sigma.
    """
    if isinstance(model, Fit):
        return _between_fits(model, prior, null, seed)
    if not isinstance(model, Model):
        raise wrong_model(
            "bayes_factor",
            model,
            "TTest, OneWay, Regression, GroupVariances or a one-parameter model",
        )
    if standardized:
        if not isinstance(model, OneWay):
            raise InputError("standardized applies only to OneWay.")
        model = model.in_sigma_units()
    if prior is None and model.default_prior is None:
        raise InputError(f"{type(model).__name__} has no default prior. Give a proper one.")
    evidence = model.evidence(model.default_prior if prior is None else prior, null)
    (value, error, prior, null), reliable = evidence, evidence.reliable
    error = error + 1e-14 * (1 + select(abs(value) < np.inf, abs(value), 0.0))
    notes = [*model.notes, *(cut_notes(prior) if isinstance(prior, ScalarPrior) else [])]
    if not everywhere(reliable):
        notes.append(
            "A Bayes factor is withheld because its integral did not converge. Use a smoother or "
            "less extreme prior."
        )
    independent = isinstance(model, GroupModel) and isinstance(prior, ScalarPrior)
    p_value = model.spread_p_value(prior) if independent else np.nan
    value, error = (field(select(reliable, number, np.nan)) for number in (value, error))
    return BayesFactor(
        model,
        prior,
        null,
        value,
        error,
        field(reliable),
        p_value < FLAG_BELOW,
        p_value,
        tuple(notes),
    )


def _between_fits(fit: Fit, prior: PriorLike, null: Any, seed: int) -> BayesFactor:
    if prior is not None:
        raise InputError(
            "A fit has its priors already. Pass the other fit as null=; to vary a prior, use sweep."
        )
    notes: tuple[Any, ...]
    value, error, notes = between_runs(fit, null, seed)
    p_values = []
    for role, one in (("alternative", fit), ("null", null)):
        columns = (
            check_iid(one).columns() if independent_vectors(one) else {"flagged": np.array([])}
        )
        for i in np.flatnonzero(columns["flagged"]):
            p_values.append(float(columns["p_value"][i]))
            notes += (
                f"In the {role}, the data contradict the independent prior on {columns['variable'][i]}: its sd is "
                f"{columns['prior_sd'][i]:.2g}, and they support {columns['supported_sd'][i]:.2g}. "
                f"Use {columns['hierarchical'][i]}.",
            )
    return BayesFactor(
        fit,
        None,
        null,
        value,
        error,
        not np.isnan(value),
        bool(p_values),
        min(p_values, default=np.nan),
        notes,
    )
