"""One variance for each group, against one for all."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from priorscope.errors import InputError
from priorscope.models.base import Evidence, require_no_null
from priorscope.models.groups.base import (
    GroupModel,
    distinct_peaks,
    for_each_group,
    predictive_cdf,
    sum_over_groups,
    typical_forms,
)
from priorscope.models.guided import Peaks
from priorscope.models.inputs import GROUPS, Input, Kind, raw_column, way_in
from priorscope.models.observations import Missing, Observations
from priorscope.models.planning.sampling import SumOfSquares
from priorscope.numerics.arrays import Array
from priorscope.numerics.chi_squares import either, score_tests
from priorscope.numerics.exact import laws
from priorscope.numerics.kernel import POSITIVE
from priorscope.numerics.quadrature.windows import log_marginals
from priorscope.priors.hierarchy import hyper_axes, integrate_hypers
from priorscope.priors.mixture import sole_family
from priorscope.priors.prior import Prior
from priorscope.priors.scalar import ScalarPrior


class GroupVariances(GroupModel, command="group-variances"):
    """One variance for each group, against one for all. Priors are on variances.

    Parameters
    ----------
    sum_sq : array_like
        Each group's sum of squares about its own mean.
    df : array_like
        Its degrees of freedom.
    null_prior : prior, optional
        The prior of the one common variance; by default, any one group's own.
    labels : sequence, optional
        The groups' names.

    Examples
    --------
    >>> import priorscope as ps
    >>> model = ps.GroupVariances(sum_sq=[9.0, 11.0, 80.0], df=[10, 10, 10])
    >>> round(float(ps.bayes_factor(model, "inv_gamma(2, 2)").log_bf10), 2)
    5.64
    """

    sum_sq = Input("The groups' sums of squares: a column, or a quoted list.", Kind.BY_GROUP)
    df = Input("The degrees of freedom of each.", Kind.BY_GROUP)
    null_prior = Input("The prior of the common variance.", Kind.TEXT)

    support = POSITIVE

    def __init__(
        self,
        sum_sq: ArrayLike,
        df: ArrayLike,
        null_prior: Any = None,
        *,
        labels: Sequence[Any] | None = None,
    ):
        super().__init__(labels, sum_sq=sum_sq, df=df)
        self.batch.require_count("df", 0)
        self.batch.require(
            (self.sum_sq > 0) | (self.df == 0), "a group has zero variance", "sum_sq"
        )
        self.batch.require(
            (self.sum_sq == 0) | (self.df > 0), "a group with df 0 has sum_sq 0", "sum_sq"
        )
        self.batch.require(self.df + self.df.sum() > 0, "no group has two observations", "df")
        self.null_prior = null_prior

    @classmethod
    @way_in(values=raw_column(), groups=GROUPS)
    def from_data(
        cls, values: Any, groups: Any, null_prior: Any = None, *, missing: Missing = "refuse"
    ) -> Self:
        """From observations, taken about each group's own mean.

        Parameters
        ----------
        values : array_like
            The observations.
        groups : array_like
            The group of each.
        null_prior : prior, optional
            The prior of the one common variance.
        missing : {"refuse", "drop"}
            What to do with rows that have a missing value.

        Returns
        -------
        GroupVariances

        Examples
        --------
        >>> import priorscope as ps
        >>> ps.GroupVariances.from_data([1, 2, 3, 2, 6, 10], list("aaabbb")).sum_sq.tolist()
        [2.0, 32.0]
        """
        data = Observations({"values": values}, groups, missing)
        model = cls(
            data.sum_of_squares(data.columns["values"]),
            data.count() - 1,
            null_prior,
            labels=data.labels,
        )
        return model.with_notes(*data.notes)

    def evidence(self, prior: Any, null: Any) -> Evidence:
        require_no_null(self, null, " The common variance's prior is null_prior.")
        prior = self.resolve(prior)
        common = prior if self.null_prior is None else self.resolve(self.null_prior)
        sum_sq, df = self._informative
        apart, apart_error = _log_marginal(prior, sum_sq, df)
        total_sq, total_df = sum_sq.sum(keepdims=True), df.sum(keepdims=True)
        pooled, pooled_error = _log_marginal(common, total_sq, total_df)
        # Each marginal is relative to its own maximum likelihood, so their ratio goes back in.
        log_likelihood_ratio = df @ np.log((total_sq / total_df) / (sum_sq / df)) / 2
        log_bf10 = apart - pooled + log_likelihood_ratio
        return Evidence(log_bf10, apart_error + pooled_error, prior, None)

    @property
    def _informative(self) -> tuple[Array, Array]:
        """`sum_sq` and `df` of the groups that say anything about a variance."""
        return self.sum_sq[self.df > 0], self.df[self.df > 0]

    def peaks_under(self, prior: Any) -> Peaks:
        # The null's likelihood is that of all the groups as one.
        sum_sq, df = (np.append(values, values.sum()) for values in self._informative)
        peaks = distinct_peaks(sum_sq / df, sum_sq / df / np.sqrt(df / 2))
        return [(peaks, form) for form in typical_forms(self.resolve(prior))]

    def spread_p_value(self, prior: ScalarPrior) -> float:
        sum_sq, df = self._informative
        levels = predictive_cdf(prior, lambda variance: special.chdtr(df, sum_sq / variance))
        return float(either(*score_tests(special.ndtri(levels))))

    def hierarchical_form(self, prior: ScalarPrior) -> str:
        middle, width = prior.centre
        return f"inv_gamma(mean=lognormal({np.log(middle):.3g}, 2), sd=half_cauchy({width:.3g}))"


def _log_marginal(prior: Prior, sum_sq: Array, df: Array) -> tuple[float, float]:
    """The groups' log marginal likelihood, relative to their maximum likelihood; and its error.

    Given the hyperparameters, groups are independent. So each has its own integral, inside one
    integral over the hyperparameters.
    """

    def given_hypers(*hypers: Array) -> Array:
        def by_group(rows: slice) -> Array:
            return _each_group(prior, for_each_group(hypers), sum_sq[rows, None], df[rows, None])

        return sum_over_groups(by_group, df.size, hypers)

    value, error = integrate_hypers(hyper_axes(prior), given_hypers, 1, 1e-7)
    return value[0], error[0] + 1e-9 * df.size


def _each_group(prior: Prior, hypers: list[Array], sum_sq: Array, df: Array) -> Array:
    """Each group's integral over its variance: a formula for an inverse gamma, or else quadrature."""
    estimate = sum_sq / df

    def log_likelihood(variance: Array) -> Array:
        return df / 2 * (np.log(estimate / variance) + 1 - estimate / variance)

    family = sole_family(prior.components_at(hypers=hypers))
    if family and (shapes := family.conjugate(laws.InverseGamma)):
        sampling = SumOfSquares(df, power=1)
        return sampling.conjugate_log_marginal(*shapes, sum_sq, log_likelihood)[..., 0]
    if len(hypers) > 1:
        raise InputError(
            f"{prior} has two hyperparameters, which only an inv_gamma prior may have here, as in "
            "inv_gamma(mean=lognormal(0, 2), sd=half_cauchy(1)). Or fit the model and use Fit."
        )
    peak, width = np.broadcast_arrays(estimate, *hypers)[0], estimate / np.sqrt(df / 2)
    return log_marginals(prior.terms_at(hypers=hypers), log_likelihood, peak, width)
