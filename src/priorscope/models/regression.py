"""A linear model's slopes, under the g-prior family."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from priorscope.errors import InputError
from priorscope.models.base import Evidence, Posterior, require_no_null
from priorscope.models.batch import SummaryModel, shared_index
from priorscope.models.guided import Guided, Peaks, g_peaks
from priorscope.models.inputs import Input, Kind, raw_column, way_in
from priorscope.models.observations import Missing, Observations
from priorscope.notes import Note
from priorscope.numerics.arrays import Array
from priorscope.priors import build
from priorscope.priors.g_priors import GPrior, linear_log_bayes_factor
from priorscope.priors.prior import Prior
from priorscope.tables.frames import as_numbers, columns_of, is_frame

_MEDIUM = 2**0.5 / 4
PREDICTORS = Input(
    "The predictors' columns. By default, all but --column.", Kind.PREDICTORS, option="predictors"
)


class Regression(SummaryModel, command="regression"):
    """A linear model's slopes, against the intercept alone.

    Its prior is ``jzs`` (the default), ``unit_information``, ``g(...)`` or ``hyper_g(...)``.

    Parameters
    ----------
    r2 : float or array_like
        R squared.
    n : int or array_like
        The number of observations.
    p : int or array_like
        The number of predictors, not counting the intercept.
    labels : sequence, optional
        A name for each row. Arrays make a batch, with one analysis a row.

    References
    ----------
    Liang, F., Paulo, R., Molina, G., Clyde, M. A. and Berger, J. O. (2008). Mixtures of g priors
    for Bayesian variable selection. Journal of the American Statistical Association 103, 410-423.

    Examples
    --------
    >>> import priorscope as ps
    >>> round(ps.bayes_factor(ps.Regression(0.3, n=40, p=3)).log_bf10, 2)
    2.28
    """

    r2 = Input("R squared.")
    n = Input("The number of observations.", growth=1, size=True)
    p = Input("The number of predictors.")

    default_prior = "jzs"
    null_hypothesis = "that all slopes are zero"

    def __init__(
        self, r2: ArrayLike, n: ArrayLike, p: ArrayLike, *, labels: Sequence[Any] | None = None
    ):
        super().__init__(labels, r2=r2, n=n, p=p)
        self.batch.require(
            (self.r2 >= 0) & (self.r2 < 1), "r2 must be at least 0 and less than 1", "r2"
        )
        self.batch.require_count("p", 1)
        self.batch.require_count("n", 3)
        self.batch.require(self.n > self.p + 1, "n must exceed p + 1", "n", "p")

    @classmethod
    @way_in(X=PREDICTORS, y=raw_column("The column of the response."))
    def from_data(cls, X: Any, y: Any, *, missing: Missing = "refuse") -> Self:
        """From predictors and a response.

        Parameters
        ----------
        X : data frame, dict or array_like
            One column a predictor, and none for the intercept.
        y : array_like
            The response.
        missing : {"refuse", "drop"}
            What to do about a row with a missing value.

        Returns
        -------
        Regression

        Examples
        --------
        >>> import priorscope as ps
        >>> ps.Regression.from_data({"dose": [1, 2, 3, 4]}, [1, 3, 2, 4])
        Regression(r2=0.64, n=4, p=1)
        """
        data = Design.of(X, y, missing)
        explained = (data.triangle[:-1, -1] ** 2).sum()
        return cls(explained, data.rows, len(data.names)).with_notes(*data.notes)

    def under(self, prior: Any, start: Posterior | None = None, seed: int = 0) -> Posterior:
        return Guided(self, self.by_place(prior, start), self._peaks_under)

    def _peaks_under(self, prior: Any) -> Peaks:
        return g_peaks(g_prior(prior), np.mean(self.n))

    def evidence(self, prior: Any, null: Any) -> Evidence:
        require_no_null(self, null)
        slab = g_prior(prior)
        return Evidence(
            *linear_log_bayes_factor(
                slab, self.n, self.r2, 1 - self.r2, self.n - 1, self.p, self.batch.on_dask
            ),
            slab,
            None,
        )


def g_prior(spec: Any) -> GPrior:
    prior = build.prior(spec)
    if not isinstance(prior, GPrior):
        raise InputError(
            f"A regression's prior must be jzs, unit_information, g(...) or hyper_g(...); got {prior}."
        )
    return prior.with_default_scale(_MEDIUM)


def jzs_prior(prior: Prior, default_scale: float) -> GPrior:
    """For a model that takes jzs, besides priors on one number."""
    if not (isinstance(prior, GPrior) and prior.kind == "jzs"):
        raise InputError(f"This model takes jzs, or a prior on one number; got {prior}.")
    return prior.with_default_scale(default_scale)


class Design(NamedTuple):
    """Predictors and response, centred and scaled, as the R of their QR decomposition."""

    names: list[str]
    rows: int
    triangle: Array
    notes: tuple[Note, ...]

    @classmethod
    def of(cls, X: Any, y: Any, missing: Missing, most: float = np.inf) -> "Design":
        shared_index({"X": X, "y": y})
        columns = _predictors(X)
        if not 1 <= len(columns) <= most:
            raise InputError(
                f"There are {len(columns)} predictors, and from 1 to {most} are allowed."
            )
        data = Observations({**columns, "the response": y}, None, missing)
        table = np.column_stack(list(data.columns.values()))
        if len(table) < len(columns) + 2:
            raise InputError(
                f"{len(columns)} predictors need at least {len(columns) + 2} observations."
            )
        if constant := [name for name, values in data.columns.items() if np.ptp(values) == 0]:
            raise InputError(
                f"There is zero variance in {constant[0]}. (The intercept is added for you.)"
            )
        table = table - table.mean(axis=0)
        table /= np.abs(table).max(axis=0)
        triangle: Any = np.linalg.qr(table / np.linalg.norm(table, axis=0), mode="r")
        _require_independent(list(columns), triangle)
        return cls(list(columns), len(table), triangle, data.notes)


def _predictors(X: Any) -> dict[str, Any]:
    if is_frame(X):
        return columns_of(X)
    if hasattr(X, "keys") and not hasattr(X, "name"):
        return {str(name): X[name] for name in X}
    matrix = as_numbers(X, "X")
    if matrix.ndim not in (1, 2):
        raise InputError("X must be a table with one column a predictor.")
    return {f"x{j}": column for j, column in enumerate(matrix.reshape(len(matrix), -1).T)}


def _require_independent(names: list[str], triangle: Array) -> None:
    redundant = np.abs(np.diag(triangle)) < 1e-5
    if redundant[:-1].any():
        name = names[redundant.argmax()]
        raise InputError(
            f"The predictors are collinear: {name} is a combination of those before it. Drop one."
        )
    if redundant[-1]:
        raise InputError("The predictors fit the response perfectly. Is it among them?")
