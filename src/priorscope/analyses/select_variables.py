"""`select_variables`: exact posterior probabilities of every subset of the predictors."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import special

from priorscope.analyses.result import Result, labels_column
from priorscope.errors import InputError
from priorscope.models.observations import Missing
from priorscope.models.regression import Design, g_prior
from priorscope.notes import Note
from priorscope.numerics.arrays import Array, quiet
from priorscope.numerics.distribution import Discrete
from priorscope.numerics.exact import laws
from priorscope.numerics.kernel import UNIT
from priorscope.numerics.subsets import Enumeration, enumerate_models
from priorscope.priors import build, families
from priorscope.priors.g_priors import GPrior, linear_log_bayes_factor

if TYPE_CHECKING:
    import pandas as pd

MOST_PREDICTORS = 25
_KNOTS = 400


@dataclass(frozen=True, repr=False, eq=False)
class Selection(Result):
    """The posterior over subsets of predictors, from `select_variables`.

    Attributes
    ----------
    predictors : tuple of str
        The names of the columns.
    inclusion : pandas.Series
        Each predictor's posterior probability of being in the model.
    top_models : pandas.DataFrame
        The `predictors` and `probability` of the best models, best first.
    size, prior_size : distribution
        The posterior and the prior of the number of predictors in the model.
    inclusion_prior : float or Prior
        The chance that a predictor is in the model, or its prior.
    independent : bool
        Whether that chance is fixed, so that predictors enter independently.
    slab : Prior
        The slopes' prior.

    Examples
    --------
    >>> import priorscope as ps
    >>> X = {"dose": [1, 2, 3, 4, 5, 6, 7, 8], "age": [5, 3, 6, 2, 7, 4, 3, 6]}
    >>> result = ps.select_variables(X, [1.2, 1.9, 3.1, 4.2, 4.8, 6.1, 7.2, 7.9])
    >>> result.top_models["predictors"][0]
    ('dose',)
    """

    predictors: tuple[str, ...]
    inclusion_prior: Any
    independent: bool
    slab: GPrior
    size: Discrete
    prior_size: Discrete
    _notes: tuple[Note, ...]
    _found: Enumeration

    verb = "select_variables"
    label_column = "predictor"

    @property
    def inclusion(self) -> "pd.Series":
        return self.to_frame()["inclusion"].copy()

    @property
    def top_models(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self._top_models())

    def _columns(self) -> Mapping[str, Any]:
        return {
            "predictor": labels_column(self.predictors),
            "inclusion": np.minimum(self._found.inclusion, 1),
        }

    def _context(self) -> Mapping[str, Any]:
        return {
            **self._fields("inclusion_prior", "slab"),
            "size": self.size.probabilities,
            "prior_size": self.prior_size.probabilities,
            "top_models": self._top_models(),
        }

    def _top_models(self) -> list[dict[str, Any]]:
        best = zip(self._found.top, self._found.top_probability, strict=True)
        return [{"predictors": self._subset(mask), "probability": p} for mask, p in best]

    def _subset(self, mask: int) -> tuple[str, ...]:
        return tuple(name for bit, name in enumerate(self.predictors) if mask >> bit & 1)


@quiet
def select_variables(
    X: Any,
    y: Any,
    inclusion: float | build.PriorLike = "beta(1, 1)",
    slab: str = "unit_information",
    *,
    top: int = 10,
    missing: Missing = "refuse",
) -> Selection:
    """Weigh all subsets of up to 25 predictors in a linear model.

    Parameters
    ----------
    X : data frame, dict or array_like
        One column a predictor. The intercept is added for you.
    y : array_like
        The response.
    inclusion : float, str or Prior, default "beta(1, 1)"
        A beta prior on the chance that a predictor is in the model. A number fixes that chance,
        which is an independent prior and all but fixes the model's size.
    slab : str, default "unit_information"
        The slopes' prior: ``unit_information``, ``g(...)``, ``hyper_g(...)`` or ``jzs(...)``.
    top : int, default 10
        How many of the best models to list.
    missing : {"refuse", "drop"}, default "refuse"
        What to do about rows with missing values.

    Returns
    -------
    Selection
        Inclusion probabilities, the best models, and the law of the model's size.

    References
    ----------
    Liang, F., Paulo, R., Molina, G., Clyde, M. A. and Berger, J. O. (2008). Mixtures of g priors
    for Bayesian variable selection. Journal of the American Statistical Association 103, 410-423.

    Scott, J. G. and Berger, J. O. (2010). Bayes and empirical-Bayes multiplicity adjustment in the
    variable-selection problem. Annals of Statistics 38, 2587-2619.

    Examples
    --------
    >>> import priorscope as ps
    >>> X = {"dose": [1, 2, 3, 4, 5, 6, 7, 8], "age": [5, 3, 6, 2, 7, 4, 3, 6]}
    >>> y = [1.2, 1.9, 3.1, 4.2, 4.8, 6.1, 7.2, 7.9]
    >>> ps.select_variables(X, y).inclusion.round(2).to_dict()
    {'dose': 1.0, 'age': 0.41}
    """
    if not (isinstance(top, int) and 1 <= top <= 10_000):
        raise InputError(f"top must be a whole number from 1 to 10,000; got {top!r}.")
    data, prior = Design.of(X, y, missing, MOST_PREDICTORS), g_prior(slab)
    sizes = np.arange(len(data.names) + 1)
    models = _model_prior(inclusion, sizes)
    log_bayes_factor = _by_size_and_fit(prior, data)
    found = enumerate_models(
        data.triangle.T @ data.triangle,
        lambda k, left: models.log_by_size[k] + log_bayes_factor(k, left),
        top,
    )
    if not np.isfinite(found.size).all():
        raise InputError(
            f"The Bayes factors under {prior} can't be computed. Use a less extreme slab."
        )
    return Selection(
        predictors=tuple(data.names),
        inclusion_prior=models.inclusion,
        independent=models.independent,
        slab=prior,
        size=Discrete(found.size),
        prior_size=Discrete(np.exp(models.log_by_size) * special.comb(sizes[-1], sizes)),
        _notes=data.notes,
        _found=found,
    )


class _ModelPrior(NamedTuple):
    inclusion: Any
    independent: bool
    log_by_size: Array  # The log prior probability of one model of each size.


def _model_prior(inclusion: Any, sizes: Array) -> _ModelPrior:
    left_out = sizes[::-1]
    if isinstance(inclusion, int | float | np.number):
        if not 0 < inclusion < 1:
            raise InputError(f"An inclusion probability must be between 0 and 1; got {inclusion}.")
        logs = sizes * np.log(inclusion) + left_out * np.log1p(-inclusion)
        return _ModelPrior(inclusion, independent=True, log_by_size=logs)
    prior = build.scalar_prior(inclusion).for_parameter(UNIT, {"jeffreys": families.Beta(0.5, 0.5)})
    shapes = prior.conjugate(laws.Beta)
    if not shapes or min(shapes) <= 0:
        raise InputError(f"inclusion must be a number or a proper beta prior; got {prior}.")
    alpha, beta = shapes
    logs = special.betaln(alpha + sizes, beta + left_out) - special.betaln(alpha, beta)
    return _ModelPrior(prior, independent=False, log_by_size=logs)


def _by_size_and_fit(prior: GPrior, data: Design) -> Callable[[Array, Array], Array]:
    """The log Bayes factor of a model from its size and the share of variance that it leaves."""
    n, df = float(data.rows), data.rows - 1

    def exact(size: Array, left: Array) -> Array:
        value, error = linear_log_bayes_factor(prior, n + 0 * left, 1 - left, left, df, size)
        return np.where(error < 1e-6, value, np.nan)

    if prior.is_fixed:
        return exact
    from scipy.interpolate import CubicSpline

    # Millions of integrals become a spline for each size, on an axis where what is left after
    # the leading term is gentle.
    axis = np.linspace(0, np.log1p(1 - 2 * n * np.log(abs(data.triangle[-1, -1]))), _KNOTS)
    sizes = np.arange(1, len(data.names) + 1)[:, None]
    log_left = -np.expm1(axis) / n
    table = exact(sizes, np.exp(log_left + 0 * sizes)) + (df - sizes) / 2 * log_left
    if not np.isfinite(table).all():
        return lambda size, left: np.nan * left
    pieces = CubicSpline(axis, np.vstack([0 * axis, table]), axis=1).c.reshape(4, -1)

    def interpolated(size: Array, left: Array) -> Array:
        logs = np.log(np.minimum(left, 1))
        place = np.log1p(-n * logs)
        knot = np.minimum((place / axis[1]).astype(int), _KNOTS - 2)
        a, b, c, d = pieces.take(knot * (sizes.size + 1) + size, axis=1)
        step = place - knot * axis[1]
        return ((a * step + b) * step + c) * step + d - (df - size) / 2 * logs

    return interpolated
