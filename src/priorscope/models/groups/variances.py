"""One variance for each group, against one for all."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from priorscope.errors import InputError
from priorscope.models.base import Evidence, require_no_null
from priorscope.models.groups.base import GroupModel, components_at, predictive_cdf, sum_over_groups
from priorscope.models.inputs import GROUPS, Input, Kind, raw_column, way_in
from priorscope.models.observations import Missing, Observations
from priorscope.numerics.arrays import Array
from priorscope.numerics.chi_squares import either, score_tests
from priorscope.numerics.exact import laws
from priorscope.numerics.kernel import POSITIVE
from priorscope.priors import families
from priorscope.priors.formula import Formula
from priorscope.priors.hierarchy import integrate_hypers
from priorscope.priors.marginal import log_marginals
from priorscope.priors.scalar import ScalarPrior


class GroupVariances(GroupModel, command="group-variances"):
    """Each group's sum of squares `sum_sq`, on `df` degrees of freedom. Priors are on variances.

    `null_prior` is the prior of the one common variance; by default, any one group's own.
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
        """About each group's own mean."""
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
        sum_sq, df = self.sum_sq[self.df > 0], self.df[self.df > 0]
        apart, error = _log_marginal(prior, sum_sq, df)
        pooled, pooled_error = _log_marginal(
            common, sum_sq.sum(keepdims=True), df.sum(keepdims=True)
        )
        # Each marginal is relative to its own maximum likelihood.
        gain = df @ np.log(sum_sq.sum() / df.sum() / (sum_sq / df)) / 2
        return Evidence(apart - pooled + gain, error + pooled_error, prior, None)

    def spread_p_value(self, prior: ScalarPrior) -> float:
        sum_sq, df = self.sum_sq[self.df > 0], self.df[self.df > 0]
        levels = predictive_cdf(prior, lambda variance: special.chdtr(df, sum_sq / variance))
        return float(either(*score_tests(special.ndtri(levels))))

    def hierarchical_form(self, prior: ScalarPrior) -> str:
        middle, width = prior.centre
        return f"inv_gamma(mean=lognormal({np.log(middle):.3g}, 2), sd=half_cauchy({width:.3g}))"


def _log_marginal(prior: ScalarPrior | Formula, sum_sq: Array, df: Array) -> tuple[float, float]:
    def given(*hypers: Array) -> Array:
        def by_group(rows: slice) -> Array:
            estimate, half = (sum_sq[rows] / df[rows])[:, None], df[rows, None] / 2

            def log_likelihood(variance: Array) -> Array:
                return half * (np.log(estimate / variance) + 1 - estimate / variance)

            parts = components_at(prior, hypers, 2)
            family = parts[0].family
            if (
                isinstance(family, families.InverseGamma)
                and not parts[1:]
                and parts[0].support == POSITIVE
            ):
                after = laws.InverseGamma(family.shape + half - 1, family.scale + half * estimate)
                mode = after.b / (after.a + 1)
                before = laws.InverseGamma(family.shape - 1, family.scale)
                return (
                    log_likelihood(mode)
                    + before.log_density_inside(mode)
                    - after.log_density_inside(mode)
                )[..., 0]
            if len(hypers) > 1:
                raise InputError(
                    f"{prior} has two hyperparameters, which only an inv_gamma prior may have here, as in "
                    "inv_gamma(mean=lognormal(0, 2), sd=half_cauchy(1)). Or fit the model and use Fit."
                )
            shape = np.broadcast_shapes(estimate.shape, *((*value.shape, 1, 1) for value in hypers))
            return log_marginals(
                prior if isinstance(prior, ScalarPrior) else parts,
                POSITIVE,
                log_likelihood,
                np.broadcast_to(estimate, shape),
                estimate / np.sqrt(half),
            )

        return sum_over_groups(by_group, df.size, hypers)

    value, error = integrate_hypers(prior.hypers, given, 1, 1e-7)
    return value[0], error[0] + 1e-9 * df.size
