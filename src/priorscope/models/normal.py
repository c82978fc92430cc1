"""Normal models: a mean, a published estimate, a variance and a standard deviation."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from priorscope.errors import InputError
from priorscope.models.batch import Batch
from priorscope.models.conjugate import ConjugateModel
from priorscope.models.inputs import BY, Input, raw_column, way_in
from priorscope.models.observations import Missing, Observations
from priorscope.models.planning.sampling import Mean, Sampling, SumOfSquares
from priorscope.models.scalar import ScalarModel
from priorscope.notes import Note
from priorscope.numerics.arrays import Array, Numbers, anywhere
from priorscope.numerics.distribution import Distribution
from priorscope.numerics.exact import laws, normal
from priorscope.numerics.kernel import POSITIVE, REAL, Interval, Kernel, Landmark, Points
from priorscope.numerics.pair import Pair
from priorscope.priors import families
from priorscope.priors.build import PriorLike
from priorscope.priors.family import Custom, Family
from priorscope.priors.mixture import Component
from priorscope.priors.scalar import ScalarPrior

# Whoever writes one of these has chosen its lower end.
_ONE_SIDED_BY_DESIGN = (
    families.HalfNormal,
    families.HalfCauchy,
    families.HalfStudentT,
    families.Uniform,
    Custom,
)


class NormalLocation(ScalarModel):
    """A normal likelihood with a known standard error."""

    support = REAL
    no_effect = 0.0
    references: ClassVar = {"jeffreys": families.Flat()}

    @staticmethod
    @abstractmethod
    def estimate(**summaries: Numbers) -> tuple[Numbers, Numbers]:
        """The likelihood's centre and standard error."""

    def kernel(self, **row: float) -> Kernel:
        return families.Normal(*self.estimate(**row))

    def exact_posterior(self, prior: ScalarPrior) -> Distribution | None:
        if parameters := prior.conjugate(normal.Normal):
            return normal.update(*self.estimate(**self.batch.values), parameters)
        return None

    def pair(self, first: ScalarPrior, second: ScalarPrior) -> Pair:
        one, two = first.conjugate(normal.Normal), second.conjugate(normal.Normal)
        if one and two:
            return normal.NormalPair(*self.estimate(**self.batch.values), one, two)
        return super().pair(first, second)


class NormalMean(NormalLocation, command="normal-mean"):
    """Normal observations with a known sd. The parameter is their mean.

    Parameters
    ----------
    mean : float or array_like
        The sample mean.
    n : int or array_like
        The number of observations.
    sigma : float or array_like
        The known sd of one observation.
    labels : sequence, optional
        A name for each row. Arrays make a batch, with one analysis a row.

    Examples
    --------
    >>> import priorscope as ps
    >>> result = ps.compare(ps.NormalMean(1.2, 9, sigma=1), "flat", "normal(0, 1)")
    >>> round(result.distance, 3)
    0.12
    """

    mean = Input("The sample mean.", outcome=True)
    n = Input("The number of observations.", growth=1, size=True)
    sigma = Input("The known sd of one observation.")

    parameter = "mean"

    def __init__(
        self,
        mean: ArrayLike,
        n: ArrayLike,
        sigma: ArrayLike,
        *,
        labels: Sequence[Any] | None = None,
    ):
        super().__init__(labels, mean=mean, n=n, sigma=sigma)
        self.batch.require_count("n", 1)
        self.batch.require_positive("sigma")

    @classmethod
    @way_in(values=raw_column(), by=BY)
    def from_data(
        cls, values: Any, sigma: Any, *, by: Any = None, missing: Missing = "refuse"
    ) -> Self:
        """From observations and their known sd.

        Parameters
        ----------
        values : array_like
            The observations.
        sigma : float or array_like
            The known sd of one observation.
        by : array_like, optional
            Each observation's group. The model is then a batch, with one row a group.
        missing : {"refuse", "drop"}
            What to do about a row with a missing value.

        Returns
        -------
        NormalMean

        Examples
        --------
        >>> import priorscope as ps
        >>> ps.NormalMean.from_data([1, 2, 6], sigma=2)
        NormalMean(mean=3, n=3, sigma=2)
        """
        data = Observations({"values": values, "sigma": sigma}, by, missing)
        mean = data.mean(data.columns["values"])
        model = cls(mean, data.count(), data.constant("sigma"), labels=data.labels)
        return model.with_notes(*data.notes)

    @staticmethod
    def estimate(**summaries: Numbers) -> tuple[Numbers, Numbers]:
        return summaries["mean"], summaries["sigma"] / summaries["n"] ** 0.5

    def sampling(self) -> Sampling:
        return Mean(self.size, float(self.sigma))


class Estimate(NormalLocation, command="estimate"):
    """A published estimate with its standard error, taken as a normal likelihood.

    Parameters
    ----------
    value : float or array_like
        The estimate.
    se : float or array_like
        Its standard error.
    labels : sequence, optional
        A name for each row. Arrays make a batch, with one analysis a row.

    Examples
    --------
    >>> import priorscope as ps
    >>> result = ps.compare(ps.Estimate(2, se=1), "flat", "normal(0, 1)")
    >>> round(result.distance, 3)
    1.0
    """

    value = Input("The estimate.", outcome=True)
    se = Input("Its standard error.", growth=-0.5)

    parameter = "effect"

    def __init__(self, value: ArrayLike, se: ArrayLike, *, labels: Sequence[Any] | None = None):
        super().__init__(labels, value=value, se=se)
        self.batch.require_positive("se")

    @staticmethod
    @way_in(
        ratio=Input("A hazard, odds or risk ratio, in place of --value."),
        low=Input("The lower end of the ratio's 95% interval."),
        high=Input("Its upper end."),
    )
    def from_ratio(
        ratio: ArrayLike,
        low: ArrayLike,
        high: ArrayLike,
        level: float = 0.95,
        *,
        labels: Sequence[Any] | None = None,
    ) -> "LogRatio":
        """From a hazard, odds or risk ratio with its interval.

        The parameter is the log of the ratio, so priors and distances are on that scale.
        Decisions may use `ratio` or `log_ratio`.

        Parameters
        ----------
        ratio : float or array_like
            The estimated ratio.
        low, high : float or array_like
            The ends of its confidence interval.
        level : float
            The interval's level.
        labels : sequence, optional
            A name for each row. Arrays make a batch, with one analysis a row.

        Returns
        -------
        Estimate

        Examples
        --------
        >>> import priorscope as ps
        >>> trial = ps.Estimate.from_ratio(0.75, low=0.55, high=1.02)
        >>> print(f"{trial.value:.3f} {trial.se:.3f}")
        -0.288 0.158
        """
        if not 0 < level < 1:
            raise InputError(f"level must be between 0 and 1, such as 0.95; got {level}.")
        given = Batch({"ratio": ratio, "low": low, "high": high}, labels)
        given.require_positive("ratio", "low", "high")
        centre, start, end = (np.log(value) for value in given.values.values())
        ordered = (start <= centre) & (centre <= end) & (start < end)
        given.require(ordered, "the ratio must lie between low and high", "ratio", "low", "high")
        se = (end - start) / (2 * special.ndtri((1 + level) / 2))
        model = LogRatio(centre, se, labels=given.labels)
        model.batch.on_dask = given.on_dask
        if anywhere(lopsided := abs(centre - (start + end) / 2) > 0.3 * se):
            row = given.name_row(int(lopsided.argmax())) if given.shape else None
            return model.with_notes(Note("lopsided_interval", row=row))
        return model

    @classmethod
    @way_in(values=raw_column(), by=BY)
    def from_data(cls, values: Any, *, by: Any = None, missing: Missing = "refuse") -> Self:
        """From observations: their mean, with its estimated standard error taken as known.

        Parameters
        ----------
        values : array_like
            The observations.
        by : array_like, optional
            Each observation's group. The model is then a batch, with one row a group.
        missing : {"refuse", "drop"}
            What to do about a row with a missing value.

        Returns
        -------
        Estimate

        Examples
        --------
        >>> import priorscope as ps
        >>> ps.Estimate.from_data([1, 3])
        Estimate(value=2, se=1)
        """
        data = Observations({"values": values}, by, missing)
        values, n = data.columns["values"], data.count()
        sums = Batch({"n": n, "sum of squares": data.sum_of_squares(values)}, data.labels)
        sums.require_count("n", 2)
        sums.require_positive("sum of squares")
        se = np.sqrt(sums.values["sum of squares"] / (n - 1) / n)
        return cls(data.mean(values), se, labels=data.labels).with_notes(
            *data.notes, Note("se_taken_as_known")
        )

    @staticmethod
    def estimate(**summaries: Numbers) -> tuple[Numbers, Numbers]:
        return summaries["value"], summaries["se"]

    def sampling(self) -> Sampling:
        return Mean(1.0, float(self.se))


class LogRatio(Estimate):
    """What `Estimate.from_ratio` returns. Priors and distances are on the log scale."""

    parameter = "log ratio"
    names = (("ratio", np.exp), ("log_ratio", np.positive))
    is_log_ratio = True

    def resolve(self, prior: PriorLike) -> ScalarPrior:
        resolved = super().resolve(prior)
        if not any(component.lower == 0 for component in resolved.components):
            for component in resolved.components:
                _refuse_if_for_the_ratio(component.family)
        return resolved

    def checked_null(self, null: Any) -> float | Interval:
        if null is not None and np.ndim(null) == 0 and null == 1:
            raise InputError(
                "null is on the log scale, where no effect is 0. Leave it out for a ratio of 1."
            )
        return super().checked_null(null)


def _refuse_if_for_the_ratio(family: Family) -> None:
    if family.support[0] < 0 or isinstance(family, _ONE_SIDED_BY_DESIGN):
        return
    if isinstance(family, families.LogNormal):
        advice = (
            f"The same belief about the ratio is normal({family.meanlog:.6g}, {family.sdlog:.6g})."
        )
    elif family.proper:
        logs = np.log(
            np.clip(ScalarPrior((Component(family),)).ppf([0.16, 0.5, 0.84]), 1e-300, 1e300)
        )
        advice = f"A similar belief about the ratio is normal({logs[1]:.3g}, {(logs[2] - logs[0]) / 2:.3g})."
    else:
        advice = "For a vague prior, write flat."
    raise InputError(
        f"The prior is on the log of the ratio, where {family.describe()} rules out every ratio "
        f"below 1. {advice} If you do mean a one-sided prior on the log, add lower=0 to it, or "
        "use half_normal."
    )


class _NormalSpread(ScalarModel):
    sum_sq = Input("The sum of squares about the known mean.", growth=1, outcome=True)
    n = Input("The number of observations.", growth=1, size=True)
    rows_add_up = True

    support = POSITIVE

    def __init__(self, sum_sq: ArrayLike, n: ArrayLike, *, labels: Sequence[Any] | None = None):
        super().__init__(labels, sum_sq=sum_sq, n=n)
        self.batch.require(self.sum_sq >= 0, "sum_sq can't be negative", "sum_sq")
        self.batch.require_count("n", 1)

    @classmethod
    @way_in(values=raw_column(), mean=Input("With --column, the known mean."), by=BY)
    def from_data(
        cls, values: Any, mean: Any, *, by: Any = None, missing: Missing = "refuse"
    ) -> Self:
        """From observations and their known mean.

        Parameters
        ----------
        values : array_like
            The observations.
        mean : float or array_like
            The known mean.
        by : array_like, optional
            Each observation's group. The model is then a batch, with one row a group.
        missing : {"refuse", "drop"}
            What to do about a row with a missing value.

        Returns
        -------
        NormalVariance or NormalSD

        Examples
        --------
        >>> import priorscope as ps
        >>> ps.NormalVariance.from_data([1, -2, 3], mean=0)
        NormalVariance(sum_sq=14, n=3)
        """
        data = Observations({"values": values, "mean": mean}, by, missing)
        sum_sq = data.total((data.columns["values"] - data.columns["mean"]) ** 2)
        return cls(sum_sq, data.count(), labels=data.labels).with_notes(*data.notes)


class NormalVariance(_NormalSpread, ConjugateModel, command="normal-variance"):
    """Normal observations with a known mean. The parameter is their variance.

    Parameters
    ----------
    sum_sq : float or array_like
        The sum of squares about the known mean.
    n : int or array_like
        The number of observations.
    labels : sequence, optional
        A name for each row. Arrays make a batch, with one analysis a row.

    Examples
    --------
    >>> import priorscope as ps
    >>> result = ps.compare(ps.NormalVariance(30, 12), "jeffreys", "inv_gamma(3, 2)")
    >>> round(result.distance, 3)
    0.875
    """

    parameter = "variance"
    references: ClassVar = {"jeffreys": families.InverseGamma(0.0, 0.0)}
    law = laws.InverseGamma

    @property
    def increments(self) -> tuple[Numbers, Numbers]:
        return SumOfSquares.increments(self.n, self.sum_sq)

    def kernel(self, **row: float) -> Kernel:
        return families.InverseGamma(row["n"] / 2 - 1, row["sum_sq"] / 2)

    def sampling(self) -> Sampling:
        return SumOfSquares(self.size, power=1)

    def closed_form_bound(self, first: ScalarPrior, second: ScalarPrior) -> Numbers:
        if not (other := self._against_limit(first, second)):
            return np.inf
        (alpha, beta), (k, half_sum) = other, self.increments
        return (alpha * half_sum + (k + 2 * alpha) * beta) / (k + alpha) / k


class NormalSD(_NormalSpread, command="normal-sd"):
    """Normal observations with a known mean. The parameter is their sd.

    Parameters
    ----------
    sum_sq : float or array_like
        The sum of squares about the known mean.
    n : int or array_like
        The number of observations.
    labels : sequence, optional
        A name for each row. Arrays make a batch, with one analysis a row.

    Examples
    --------
    >>> import priorscope as ps
    >>> result = ps.compare(ps.NormalSD(30, 12), "jeffreys", "half_normal(1)")
    >>> round(result.distance, 3)
    0.128
    """

    parameter = "standard deviation"
    references: ClassVar = {"jeffreys": families.InverseGamma(0.0, 0.0)}

    def kernel(self, **row: float) -> Kernel:
        return _SDLikelihood(row["n"], (row["sum_sq"] / row["n"]) ** 0.5)

    def sampling(self) -> Sampling:
        return SumOfSquares(self.size, power=2)


@dataclass(frozen=True)
class _SDLikelihood(Kernel):
    n: float
    estimate: float

    support = POSITIVE

    @property
    def landmarks(self) -> tuple[Landmark, ...]:
        return (Landmark(self.estimate, self.estimate / (2 * self.n) ** 0.5),) * (self.estimate > 0)

    def log_kernel(self, points: Points) -> Array:
        return self.log_change(points, self.estimate or 1.0)

    def log_change(self, points: Points, centre: float) -> Array:
        logs = points.log_ratio(centre)
        if not self.estimate:
            return -self.n * logs
        return -self.n * (logs + np.square(self.estimate / centre) * np.expm1(-2 * logs) / 2)
