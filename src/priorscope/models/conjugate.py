"""Models with a beta, gamma or inverse gamma conjugate family."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from priorscope.errors import InputError
from priorscope.models.inputs import BY, Input, raw_column, way_in
from priorscope.models.observations import Missing, Observations, as_outcomes
from priorscope.models.planning.sampling import Count, Sampling, Successes, WaitingTime
from priorscope.models.scalar import ScalarModel, improper, no_mean
from priorscope.numerics.arrays import Numbers
from priorscope.numerics.distribution import Distribution
from priorscope.numerics.exact import laws
from priorscope.numerics.exact.conjugate import ConjugatePair
from priorscope.numerics.kernel import POSITIVE, UNIT, Kernel
from priorscope.numerics.pair import Pair
from priorscope.priors import families
from priorscope.priors.scalar import ScalarPrior


class ConjugateModel(ScalarModel):
    law: ClassVar[type[laws.Law]]

    @property
    @abstractmethod
    def increments(self) -> tuple[Numbers, Numbers]:
        """What the data add to a conjugate prior's two parameters."""

    def exact_posterior(self, prior: ScalarPrior) -> Distribution | None:
        parameters = prior.conjugate(self.law)
        return self._updated(prior, parameters) if parameters else None

    def pair(self, first: ScalarPrior, second: ScalarPrior) -> Pair:
        one, two = first.conjugate(self.law), second.conjugate(self.law)
        if not (one and two):
            return super().pair(first, second)
        for prior, parameters in ((first, one), (second, two)):
            self.batch.require(self._updated(prior, parameters).a > 0, partial(no_mean, prior))
        return ConjugatePair(self.law, self.increments, one, two, self.batch.on_dask)

    def _updated(self, prior: ScalarPrior, parameters: tuple[float, float]) -> laws.Law:
        a, b = self.increments
        law = self.law(a + parameters[0], b + parameters[1])
        least = -1 if self.law is laws.InverseGamma else 0
        self.batch.require((law.a > least) & (law.b > 0), partial(improper, prior))
        return law

    def _against_limit(self, first: ScalarPrior, second: ScalarPrior) -> tuple[float, float] | None:
        """If one prior is the conjugate family's limit at (0, 0), the other's parameters."""
        one, two = first.conjugate(self.law), second.conjugate(self.law)
        other = two if one == (0, 0) else one if two == (0, 0) else None
        return other if other and min(other) >= 0 else None


class Binomial(ConjugateModel, command="binomial"):
    """Successes in trials. The parameter is the probability of success.

    Parameters
    ----------
    successes : int or array_like
        The number of successes.
    n : int or array_like
        The number of trials.
    labels : sequence, optional
        A name for each row. Arrays make a batch, with one analysis a row.

    Examples
    --------
    >>> import priorscope as ps
    >>> result = ps.compare(ps.Binomial(7, 20), "jeffreys", "beta(12, 8)")
    >>> round(result.distance, 3)
    0.118
    """

    successes = Input("The number of successes.", growth=1, outcome=True)
    n = Input("The number of trials.", growth=1, size=True)
    rows_add_up = True

    parameter = "probability"
    support = UNIT
    references: ClassVar = {"jeffreys": families.Beta(0.5, 0.5), "haldane": families.Beta(0.0, 0.0)}
    law = laws.Beta

    def __init__(self, successes: ArrayLike, n: ArrayLike, *, labels: Sequence[Any] | None = None):
        super().__init__(labels, successes=successes, n=n)
        self.batch.require_count("successes", 0)
        self.batch.require_count("n", 1)
        self.batch.require(self.successes <= self.n, "successes can't exceed n", "successes", "n")

    @classmethod
    @way_in(
        outcomes=raw_column("The column of outcomes: 1 and 0, or yes and no.", yes_no=True), by=BY
    )
    def from_data(cls, outcomes: Any, *, by: Any = None, missing: Missing = "refuse") -> Self:
        """From one outcome a trial.

        Parameters
        ----------
        outcomes : array_like
            1 and 0, booleans, or yes and no.
        by : array_like, optional
            Each observation's group. The model is then a batch, with one row a group.
        missing : {"refuse", "drop"}
            What to do about a row with a missing value.

        Returns
        -------
        Binomial

        Examples
        --------
        >>> import priorscope as ps
        >>> ps.Binomial.from_data(["yes", "no", "yes"])
        Binomial(successes=2, n=3)
        """
        data = Observations({"outcomes": as_outcomes(outcomes)}, by, missing)
        values = data.columns["outcomes"]
        data.require("outcomes", (values == 0) | (values == 1), "0 or 1 (or yes or no)")
        return cls(data.total(values), data.count(), labels=data.labels).with_notes(*data.notes)

    @property
    def increments(self) -> tuple[Numbers, Numbers]:
        return Successes.increments(self.n, self.successes)

    def kernel(self, **row: float) -> Kernel:
        return families.Beta(row["successes"] + 1, row["n"] - row["successes"] + 1)

    def sampling(self) -> Sampling:
        return Successes(self.size)

    def closed_form_bound(self, first: ScalarPrior, second: ScalarPrior) -> Numbers:
        if not (other := self._against_limit(first, second)):
            return np.inf
        # The paper's α + (β − α)·mean, arranged so that nothing cancels.
        (alpha, beta), (x, y) = other, self.increments
        return (alpha * (beta + y) + beta * (alpha + x)) / (alpha + beta + self.n) / self.n


class Poisson(ConjugateModel, command="poisson"):
    """A count of events. The parameter is their rate.

    Parameters
    ----------
    total : int or array_like
        The total count.
    n : float or array_like
        The number of observations, or the units of exposure.
    labels : sequence, optional
        A name for each row. Arrays make a batch, with one analysis a row.

    Examples
    --------
    >>> import priorscope as ps
    >>> result = ps.compare(ps.Poisson(31, 10), "jeffreys", "gamma(9, 1)")
    >>> round(result.distance, 3)
    0.486
    """

    total = Input("The total count.", growth=1, outcome=True)
    n = Input("The number of observations, or the exposure.", growth=1, size=True)
    rows_add_up = True

    parameter = "rate"
    support = POSITIVE
    references: ClassVar = {"jeffreys": families.Gamma(0.5, 0.0)}
    law = laws.Gamma

    def __init__(self, total: ArrayLike, n: ArrayLike, *, labels: Sequence[Any] | None = None):
        super().__init__(labels, total=total, n=n)
        self.batch.require_count("total", 0)
        self.batch.require_positive("n")

    @classmethod
    @way_in(
        counts=raw_column("The column of counts."),
        exposure=Input("With --column, each count's exposure."),
        by=BY,
    )
    def from_data(
        cls, counts: Any, exposure: Any = 1.0, *, by: Any = None, missing: Missing = "refuse"
    ) -> Self:
        """From counts, each with its exposure.

        Parameters
        ----------
        counts : array_like
            The counts.
        exposure : float or array_like
            The exposure behind each.
        by : array_like, optional
            Each observation's group. The model is then a batch, with one row a group.
        missing : {"refuse", "drop"}
            What to do about a row with a missing value.

        Returns
        -------
        Poisson

        Examples
        --------
        >>> import priorscope as ps
        >>> ps.Poisson.from_data([2, 0, 3], exposure=[1, 0.5, 2])
        Poisson(total=5, n=3.5)
        """
        columns = {"counts": counts, "exposure": exposure}
        data = Observations(columns, by, missing, sizes=[("exposure", "counts")])
        values, exposure = data.columns.values()
        data.require("counts", (values >= 0) & (values % 1 == 0), "a whole number, 0 or more")
        data.require("exposure", exposure > 0, "positive")
        model = cls(data.total(values), data.total(exposure), labels=data.labels)
        return model.with_notes(*data.notes)

    @property
    def increments(self) -> tuple[Numbers, Numbers]:
        return Count.increments(self.n, self.total)

    def kernel(self, **row: float) -> Kernel:
        return families.Gamma(row["total"] + 1, row["n"])

    def sampling(self) -> Sampling:
        return Count(self.size)

    def closed_form_bound(self, first: ScalarPrior, second: ScalarPrior) -> Numbers:
        one, two = first.conjugate(self.law), second.conjugate(self.law)
        if not (one and two) or np.sign(two[0] - one[0]) * np.sign(two[1] - one[1]) > 0:
            return np.inf
        return abs(self._updated(first, one).shift(two[0] - one[0], two[1] - one[1]))


class Exponential(ConjugateModel, command="exponential"):
    """Waiting times. The parameter is the rate of events.

    Parameters
    ----------
    total : float or array_like
        The total time, censored times included.
    n : int or array_like
        The number of events.
    labels : sequence, optional
        A name for each row. Arrays make a batch, with one analysis a row.

    Examples
    --------
    >>> import priorscope as ps
    >>> result = ps.compare(ps.Exponential(12.5, 5), "jeffreys", "gamma(2, 1)")
    >>> round(result.distance, 3)
    0.119
    """

    total = Input("The total time.", growth=1, outcome=True)
    n = Input("The number of events.", growth=1, size=True)
    rows_add_up = True

    parameter = "rate"
    support = POSITIVE
    references: ClassVar = {"jeffreys": families.Gamma(0.0, 0.0)}
    law = laws.Gamma

    def __init__(self, total: ArrayLike, n: ArrayLike, *, labels: Sequence[Any] | None = None):
        super().__init__(labels, total=total, n=n)
        self.batch.require_positive("total")
        self.batch.require_count("n", 0)

    @classmethod
    @way_in(
        times=raw_column("The column of waiting times."),
        events=Input("With --column, 1 for an event and 0 for a censored time.", yes_no=True),
        by=BY,
    )
    def from_data(
        cls, times: Any, events: Any = 1, *, by: Any = None, missing: Missing = "refuse"
    ) -> Self:
        """From waiting times, which may be censored.

        Parameters
        ----------
        times : array_like
            The times.
        events : array_like, optional
            1 or yes for a time that ended in an event; 0 or no for one that was censored.
        by : array_like, optional
            Each observation's group. The model is then a batch, with one row a group.
        missing : {"refuse", "drop"}
            What to do about a row with a missing value.

        Returns
        -------
        Exponential

        Examples
        --------
        >>> import priorscope as ps
        >>> ps.Exponential.from_data([1.5, 4, 2], events=[1, 0, 1])
        Exponential(total=7.5, n=2)
        """
        data = Observations({"times": times, "events": as_outcomes(events)}, by, missing)
        times, events = data.columns.values()
        data.require("times", times >= 0, "0 or more")
        data.require("events", (events == 0) | (events == 1), "0 or 1 (or yes or no)")
        return cls(data.total(times), data.total(events), labels=data.labels).with_notes(
            *data.notes
        )

    @property
    def increments(self) -> tuple[Numbers, Numbers]:
        return WaitingTime.increments(self.n, self.total)

    def kernel(self, **row: float) -> Kernel:
        return families.Gamma(row["n"] + 1, row["total"])

    def sampling(self) -> Sampling:
        if not self.n:
            raise InputError(
                "With no events, there is no law for the waiting time. Use Poisson(total=0, n=time)."
            )
        return WaitingTime(self.size)
