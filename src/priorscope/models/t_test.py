"""The t test, whose parameter is the standardised effect."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from priorscope.errors import InputError
from priorscope.language.arithmetic import evaluate
from priorscope.language.syntax import Call, Name, Number
from priorscope.models.base import Evidence
from priorscope.models.inputs import GROUPS, Input, Kind, raw_column, way_in
from priorscope.models.observations import Missing, Observations
from priorscope.models.regression import jzs_prior
from priorscope.models.scalar import ScalarModel
from priorscope.notes import Note
from priorscope.numerics.arrays import Array, Numbers, select
from priorscope.numerics.kernel import REAL, Kernel, Landmark, Points
from priorscope.numerics.special import log_tilted_chi
from priorscope.priors import build, families
from priorscope.priors.formula import Formula
from priorscope.priors.g_priors import GPrior, linear_log_bayes_factor
from priorscope.priors.mixture import Component
from priorscope.priors.prior import Prior
from priorscope.priors.scalar import ScalarPrior
from priorscope.tables.frames import as_numbers

_MEDIUM, _UNIT_JZS = 0.5**0.5, GPrior("jzs", 1.0)
_NULL_MEAN = Input("With --column, the mean or difference under the null.", Kind.CONSTANT)


class TTest(ScalarModel, command="t-test"):
    """A t test on one sample, pairs or two groups. The parameter is the standardised effect.

    Two groups share one variance. ``jzs(r)``, the default prior, is ``cauchy(0, r)`` on the effect,
    as in R's BayesFactor.

    Parameters
    ----------
    t : float or array_like
        The t statistic.
    n : int or array_like
        The number of observations or pairs, or the first group's size.
    n2 : int or array_like, optional
        The second group's size.
    labels : sequence, optional
        A name for each row. Arrays make a batch, with one analysis a row.

    References
    ----------
    Rouder, J. N., Speckman, P. L., Sun, D., Morey, R. D. and Iverson, G. (2009). Bayesian t tests
    for accepting and rejecting the null hypothesis. Psychonomic Bulletin & Review 16, 225-237.

    Examples
    --------
    >>> import priorscope as ps
    >>> round(ps.bayes_factor(ps.TTest(2.8, 30)).log_bf10, 2)
    1.59
    """

    t = Input("The t statistic.", growth=0.5)
    n = Input("The number of observations or pairs, or the first group's.", growth=1, size=True)
    n2 = Input("The second group's size.", growth=1)

    parameter = "standardised effect"
    support = REAL
    no_effect = 0.0
    default_prior = "jzs"

    def __init__(
        self,
        t: ArrayLike,
        n: ArrayLike,
        n2: ArrayLike | None = None,
        *,
        labels: Sequence[Any] | None = None,
    ):
        super().__init__(labels, t=t, n=n, **({} if n2 is None else {"n2": n2}))
        self.batch.require_count("n", 2 if n2 is None else 1)
        if n2 is not None:
            self.batch.require_count("n2", 1)
            self.batch.require(self.n + self.n2 > 2, "two groups need 3 observations", "n", "n2")

    @classmethod
    def from_data(
        cls,
        x: Any,
        y: Any = None,
        paired: bool = False,
        null_mean: float = 0.0,
        *,
        missing: Missing = "refuse",
    ) -> Self:
        """From one sample, pairs or two samples.

        The effect is x's mean, less y's, less `null_mean`, in standard deviations.

        Parameters
        ----------
        x : array_like
            The first sample.
        y : array_like, optional
            The second.
        paired : bool
            Whether each x goes with the y in its row.
        null_mean : float
            The mean or the difference under the null.
        missing : {"refuse", "drop"}
            What to do about a row with a missing value.

        Returns
        -------
        TTest

        Examples
        --------
        >>> import priorscope as ps
        >>> ps.TTest.from_data([1, 3])
        TTest(t=2, n=2)
        """
        if paired and y is None:
            raise InputError("A paired test needs both x and y.")
        if paired:
            observed = [Observations({"x": x, "y": y}, None, missing)]
        else:
            given = {"x": x} if y is None else {"x": x, "y": y}
            observed = [Observations({name: v}, None, missing) for name, v in given.items()]
        samples = [values for data in observed for values in data.columns.values()]
        largest = max(np.abs(values).max() for values in samples)
        samples = [samples[0] - samples[1]] if paired else samples
        sizes = [values.size for values in samples]
        size, df = _size_and_df(*sizes)
        if df < 1:
            raise InputError("There are too few observations to estimate a variance.")
        sd = np.sqrt(sum(values.var() * values.size for values in samples) / df)
        if sd <= 1e-15 * largest:
            raise InputError("The data have zero variance, so there is no t statistic.")
        difference = samples[0].mean() - sum(values.mean() for values in samples[1:])
        difference = difference - as_numbers(null_mean, "null_mean")
        model = cls(difference / sd * np.sqrt(size), *sizes)
        return model.with_notes(*(note for data in observed for note in data.notes))

    @classmethod
    @way_in(
        x=raw_column(),
        paired_with=Input("The column to subtract from --column.", Kind.COLUMN),
        null_mean=_NULL_MEAN,
    )
    def _from_columns(
        cls, x: Array, paired_with: Array | None = None, null_mean: float = 0.0
    ) -> Self:
        return cls.from_data(x, paired_with, paired_with is not None, null_mean, missing="drop")

    @classmethod
    @way_in(values=raw_column(), groups=GROUPS, null_mean=_NULL_MEAN)
    def _from_groups(cls, values: Array, groups: list[str | None], null_mean: float = 0.0) -> Self:
        data = Observations({"values": values}, groups, "drop")
        names = list(dict.fromkeys(filter(None, groups)))
        if len(names) != 2:
            raise InputError(f"A two-sample t test needs two groups; --group has {len(names)}.")
        usable = ~np.isnan(values)
        x, y = (values[usable & (np.array(groups) == name)] for name in names)
        if not (x.size and y.size):
            raise InputError(f"The group {names[bool(x.size)]!r} has no usable rows.")
        model = cls.from_data(x, y, null_mean=null_mean)
        return model.with_notes(*data.notes, Note("effect_order", first=names[0], second=names[1]))

    def scaled(self, factor: float) -> Self:
        model = super().scaled(factor)
        if _size_and_df(model.n, model.n2)[1] < 1 - 1e-9:
            raise InputError("There are too few observations to estimate a variance.")
        return model

    def kernel(self, **row: float) -> Kernel:
        return _NoncentralT(row["t"], *_size_and_df(row["n"], row.get("n2")))

    def resolve(self, prior: build.PriorLike) -> ScalarPrior:
        built = build.prior(self._unnamed(prior))
        if built.scalar or built.is_conditional:
            return super().resolve(built)
        return _jzs_as_cauchy(built)

    def evidence(self, prior: Any, null: Any) -> Evidence:
        prior, null = self.resolve(prior), self.checked_null(null)
        if null == 0 and (scale := _jzs_scale(prior)):
            return Evidence(*self._for_cauchy(scale), prior, null)
        return super().evidence(prior, null)

    def evidence_along(self, formula: Formula, values: Mapping[str, Numbers], null: Any) -> Numbers:
        match formula.tree:
            case Call("jzs", (scale,), ()) | Call("cauchy", (Number(0), scale), ()) if (
                self.checked_null(null) == 0
            ):
                value, error = self._for_cauchy(evaluate(scale, values))
                return select(error < 1e-6, value, np.nan)
        return super().evidence_along(formula, values, null)

    def evidence_is_gradual(self, formula: Formula) -> bool:
        # The log of a Cauchy density has a slope of at most 1 in the log of its scale.
        match formula.tree:
            case Call("jzs", (Name(),), ()) | Call("cauchy", (Number(0), Name()), ()):
                return True
        return False

    def _for_cauchy(self, scale: Numbers) -> tuple[Numbers, Numbers]:
        size, df = _size_and_df(self.n, self.n2)
        # Only size · scale² matters.
        square = self.t**2
        total = df + square
        return linear_log_bayes_factor(
            _UNIT_JZS, size * scale**2, square / total, df / total, df + 1, 1, self.batch.on_dask
        )


@lru_cache(maxsize=64)
def _jzs_as_cauchy(prior: Prior) -> ScalarPrior:
    return _as_cauchy(jzs_prior(prior, _MEDIUM).value)


@lru_cache(maxsize=64)
def _as_cauchy(scale: float) -> ScalarPrior:
    return ScalarPrior((Component(families.Cauchy(0.0, scale)),), alias="jzs")


def _jzs_scale(prior: ScalarPrior) -> float | None:
    """The scale at which jzs is this very prior, if there is one."""
    family = prior.components[0].family
    scale = getattr(family, family.scale_name) if family.scale_name else None
    return scale if scale and prior.components == _as_cauchy(scale).components else None


def _size_and_df(n: Numbers, n2: Numbers = None) -> tuple[Numbers, Numbers]:
    return (n, n - 1) if n2 is None else (n * n2 / (n + n2), n + n2 - 2)


@dataclass(frozen=True)
class _NoncentralT(Kernel):
    t: float
    size: float
    df: float

    support = REAL

    @property
    def landmarks(self) -> tuple[Landmark, ...]:
        width = (1 + self.t**2 / (2 * self.df)) ** 0.5
        return (Landmark(self.t / self.size**0.5, width / self.size**0.5),)

    def log_kernel(self, points: Points) -> Array:
        return self._against_zero(points.value) - self._against_zero(self.landmarks[0].position)

    def _against_zero(self, effect: Numbers) -> Array:
        shift = np.clip(effect * self.size**0.5, -1e150, 1e150)
        total = self.df + self.t**2
        tilt = shift * self.t / total**0.5
        decay = np.where(tilt > 0, self.df / total, 1.0) * shift**2 / 2
        return log_tilted_chi(self.df + 1, tilt) - decay
