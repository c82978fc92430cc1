"""The one-way layout: independent groups of normal observations with one variance."""

import copy
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from priorscope.errors import InputError
from priorscope.models.base import Evidence, require_no_null
from priorscope.models.batch import Batch
from priorscope.models.groups.base import (
    GroupModel,
    distinct_peaks,
    landmarks,
    predictive_cdf,
    typical_forms,
)
from priorscope.models.groups.effects import Effects
from priorscope.models.guided import Peaks, g_peaks
from priorscope.models.inputs import GROUPS, Input, Kind, raw_column, way_in
from priorscope.models.observations import Missing, Observations
from priorscope.models.regression import jzs_prior
from priorscope.numerics.arrays import Array, Numbers, anywhere
from priorscope.numerics.chi_squares import either, score_tests, spread_test
from priorscope.numerics.kernel import REAL, Landmark
from priorscope.numerics.special import log_tilted_chi
from priorscope.priors import build
from priorscope.priors.hierarchy import hyper_axes, integrate_hypers, plain_normal
from priorscope.priors.prior import Prior
from priorscope.priors.scalar import ScalarPrior


class OneWay(GroupModel, command="one-way"):
    """The means of independent groups, against one mean for all.

    No subject may be in two groups. The prior is on each group's effect, its mean less the null
    mean. The default is ``jzs``.

    Parameters
    ----------
    means : array_like
        Each group's mean.
    sizes : int or array_like
        Each group's number of observations.
    sigma : float, optional
        The known sd of one observation. Priors are then in the data's units.
    sds : array_like, optional
        In its place, each group's sample sd. Priors are then in units of the unknown sigma.
    null_mean : float, optional
        The mean of all groups under the null, if it is known.
    standardized : bool
        Confirms that priors are in units of sigma.
    labels : sequence, optional
        The groups' names.

    References
    ----------
    Rouder, J. N., Morey, R. D., Speckman, P. L. and Province, J. M. (2012). Default Bayes factors
    for ANOVA designs. Journal of Mathematical Psychology 56, 356-374.

    Examples
    --------
    >>> import priorscope as ps
    >>> round(ps.bayes_factor(ps.OneWay([0.1, 0.9, 1.4], 12, sds=[1, 1.1, 0.9])).log_bf10, 2)
    1.58
    """

    means = Input(
        "The groups' means: a column, or a quoted list such as '1.2 0.8 1.5'.", Kind.BY_GROUP
    )
    sizes = Input("The groups' sizes, likewise.", Kind.BY_GROUP)
    sigma = Input("The known sd of one observation.", Kind.CONSTANT)
    sds = Input("The groups' sds, if --sigma is not known.", Kind.BY_GROUP)
    null_mean = Input("The mean of all groups under the null, if it is known.", Kind.CONSTANT)
    standardized = Input("The prior is in units of sigma.", Kind.FLAG)

    support = REAL
    default_prior = "jzs"

    def __init__(
        self,
        means: ArrayLike,
        sizes: ArrayLike,
        sigma: float | None = None,
        sds: ArrayLike | None = None,
        null_mean: float | None = None,
        *,
        standardized: bool = False,
        labels: Sequence[Any] | None = None,
    ):
        if (sigma is None) == (sds is None):
            raise InputError("Give either sigma, if it is known, or the groups' sds.")
        if sds is not None and np.shape(sds) == np.shape(sizes):
            sds = np.where(np.equal(sizes, 1), 0.0, sds)  # a group of one has no sd
        super().__init__(labels, means=means, sizes=sizes, **({} if sds is None else {"sds": sds}))
        self.batch.require(self.sizes > 0, "a group is empty; leave it out", "sizes")
        self.batch.require_count("sizes", 1)
        known_sigma = _checked_sigma(sigma, null_mean)
        if null_mean is None and self.groups < 2:
            raise InputError("One group can't differ from an unknown null mean. Give null_mean.")
        self.sigma, self.null_mean, self.standardized = sigma, null_mean, standardized
        self._within_df = np.inf if sds is None else float(self.sizes.sum() - self.groups)
        self._unit = known_sigma if sds is None else self._pooled_sd()
        origin = np.average(self.means, weights=self.sizes) if null_mean is None else null_mean
        self._scores = (self.means - origin) / self._unit

    def _pooled_sd(self) -> float:
        self.batch.require(self.sds >= 0, "sds can't be negative", "sds")
        sd = np.sqrt((self.sizes - 1) @ self.sds**2 / max(self._within_df, 1))
        if not sd > 1e-15 * np.abs(self.means).max():
            raise InputError("There is zero variance within groups, so sigma can't be estimated.")
        return sd

    @classmethod
    @way_in(values=raw_column(), groups=GROUPS)
    def from_data(
        cls,
        values: Any,
        groups: Any,
        sigma: float | None = None,
        null_mean: float | None = None,
        *,
        standardized: bool = False,
        missing: Missing = "refuse",
    ) -> Self:
        """From observations and their groups.

        Parameters
        ----------
        values : array_like
            The observations.
        groups : array_like
            Each observation's group.
        sigma : float, optional
            The known sd of one observation. Priors are then in the data's units.
        null_mean : float, optional
            The mean of all groups under the null, if it is known.
        standardized : bool
            Confirms that priors are in units of sigma.
        missing : {"refuse", "drop"}
            What to do about a row with a missing value.

        Returns
        -------
        OneWay

        Examples
        --------
        >>> import priorscope as ps
        >>> ps.OneWay.from_data([1, 2, 4, 7], ["a", "a", "b", "b"]).means.tolist()
        [1.5, 5.5]
        """
        data = Observations({"values": values}, groups, missing)
        values, sizes = data.columns["values"], data.count()
        sds = (
            np.sqrt(data.sum_of_squares(values) / np.maximum(sizes - 1, 1))
            if sigma is None
            else None
        )
        model = cls(
            data.mean(values),
            sizes,
            sigma,
            sds,
            null_mean,
            standardized=standardized,
            labels=data.labels,
        )
        return model.with_notes(*data.notes)

    def in_sigma_units(self) -> Self:
        model = copy.copy(self)
        model.standardized = True
        return model

    @property
    def _prior_unit(self) -> float:
        """Sigma, in the prior's units."""
        return 1.0 if self.standardized else self._unit

    def evidence(self, prior: Any, null: Any) -> Evidence:
        require_no_null(self, null, " Its mean is the model's null_mean.")
        prior = build.prior(prior)
        if not (prior.scalar or prior.is_conditional):
            return self._under_jzs(prior)
        prior = self.resolve(prior)
        if self.sigma is None and not self.standardized:
            raise InputError(
                f"With sigma unknown, {prior} would be in units of sigma and not of the data. "
                "If you mean that, pass standardized=True."
            )
        if plain_normal(prior.components_at(hypers=[hyper.median() for hyper in prior.hypers])):
            return self._under_normal(prior)
        knows_mean = self.null_mean is not None
        effects = Effects(
            prior, self._scores, self.sizes, self._prior_unit, self._within_df, knows_mean
        )
        return Evidence(*effects.log_bayes_factor(), prior, None)

    def _under_jzs(self, prior: Prior) -> Evidence:
        jzs, size = jzs_prior(prior, 0.5), self.sizes.mean()
        likeliest = size * np.max(self._scores**2)
        value, error = jzs.integrate(lambda g: self._for_normal(0.0, g / size), size, likeliest)
        return Evidence(value, error, jzs, None)

    def _under_normal(self, prior: Prior) -> Evidence:
        def given(*hypers: Array) -> Array:
            normal, unit = plain_normal(prior.components_at(hypers=hypers)), self._prior_unit
            assert normal
            return self._for_normal(normal.mean / unit, (normal.sd / unit) ** 2)

        value, error = integrate_hypers(hyper_axes(prior), given, 1, 1e-9)
        return Evidence(value[0], error[0], prior, None)

    @cached_property
    def _by_size(self) -> tuple[Array, Array, Array, Array]:
        """For each distinct size: the groups' count, mean score and sum of squares about it."""
        sizes, kind, counts = np.unique(self.sizes, return_inverse=True, return_counts=True)
        means = np.bincount(kind, self._scores) / counts
        return sizes, counts, means, np.bincount(kind, (self._scores - means[kind]) ** 2)

    def _sums(self, variance: Numbers) -> tuple[Array, Array, Array]:
        """The groups' total precision, their weighted mean, and their weighted squares about it."""
        sizes, counts, means, squares = self._by_size
        precisions = 1 / (1 / sizes + np.asarray(variance)[..., None])
        total = precisions @ counts
        mean = precisions @ (counts * means) / total
        return (
            total,
            mean,
            (precisions * (squares + counts * (means - mean[..., None]) ** 2)).sum(axis=-1),
        )

    def _for_normal(self, location: Numbers, variance: Numbers) -> Array:
        """The log Bayes factor for effects that are normal(location, √variance) in units of sigma."""
        sizes, counts, *_ = self._by_size
        total, mean, squares = self._sums(variance)
        null_total, null_centre, null_squares = self._sums(0.0)
        logs = -np.log1p(sizes * np.asarray(variance)[..., None]) @ counts / 2
        order = self.sizes.sum() - (self.null_mean is None)
        if self.null_mean is None:
            logs = logs - np.log(total / null_total) / 2 + 0 * location
        else:
            null_squares = null_squares + null_total * null_centre**2
            squares = squares + total * (mean - location * (self.sigma is not None)) ** 2
        if self.sigma is not None:
            return logs + (null_squares - squares) / 2
        residual = self._within_df + squares
        logs = logs + order / 2 * np.log1p((null_squares - squares) / residual)
        if self.null_mean is None or not anywhere(location != 0):
            return logs
        tilt = location * total * mean / np.sqrt(residual)
        return (
            logs
            + log_tilted_chi(order, tilt)
            + (np.maximum(tilt, 0) ** 2 - total * location**2) / 2
        )

    def peaks_under(self, prior: Any) -> Peaks:
        prior = build.prior(prior)
        if not (prior.scalar or prior.is_conditional):
            return g_peaks(jzs_prior(prior, 0.5), self.sizes.mean())
        effects, ses = self._scores * self._prior_unit, self._prior_unit / np.sqrt(self.sizes)
        peaks, forms = distinct_peaks(effects, ses), typical_forms(self.resolve(prior))
        if self.null_mean is not None:
            return [(peaks, form) for form in forms]
        # The null mean takes up any shift, so what matters is whether two parts are as far apart
        # as two groups.
        places, widths = np.transpose(peaks)
        gaps = distinct_peaks(
            np.subtract.outer(places, places).ravel(), np.hypot.outer(widths, widths).ravel()
        )
        return [
            ([Landmark(anchor + gap, width) for gap, width in gaps], form)
            for form in forms
            for anchor, _ in landmarks(form)
        ]

    def spread_p_value(self, prior: ScalarPrior) -> float:
        effects, se = self._scores * self._prior_unit, self._prior_unit / np.sqrt(self.sizes)
        if normal := plain_normal(prior.components):
            scores = (effects - normal.mean) / np.hypot(normal.sd, se)
            if self.null_mean is None:
                squares = self._sums((normal.sd / self._prior_unit) ** 2)[2]
                return float(spread_test(squares, self.groups - 1, self._within_df))
        else:
            effects = effects + (prior.median() - np.median(effects)) * (self.null_mean is None)
            scores = special.ndtri(
                predictive_cdf(prior, lambda theta: special.ndtr((effects - theta) / se))
            )
        mean, spread = score_tests(scores, self._within_df)
        return float(spread if self.null_mean is None else either(mean, spread))

    def hierarchical_form(self, prior: ScalarPrior) -> str:
        middle, width = prior.centre[0], prior.typical_width()
        return (
            f"normal({middle if abs(middle) > 1e-9 * width else 0:.6g}, half_cauchy({width:.6g}))"
        )


def _checked_sigma(sigma: float | None, null_mean: float | None) -> float:
    """Sigma as a number, or 1 if it is unknown, once both constants are checked."""
    given = {"sigma": sigma, "null_mean": null_mean}
    known = Batch({name: 1.0 if value is None else value for name, value in given.items()})
    known.require_positive("sigma")
    if known.shape:
        raise InputError("sigma and null_mean must be single numbers.")
    return known.values["sigma"]
