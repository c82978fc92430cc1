"""`select_variables`: exact posterior probabilities of every subset of the predictors."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from priorscope.analyses.result import Result, labels_column
from priorscope.errors import InputError
from priorscope.models.observations import Missing
from priorscope.models.regression import Design, g_prior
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
    """`size` and `prior_size` are distributions of the number of predictors in the model."""

    predictors: tuple[str, ...]
    inclusion_prior: Any
    slab: GPrior
    size: Discrete
    prior_size: Discrete
    _notes: tuple[Any, ...]
    _found: Enumeration

    verb = "select_variables"
    label_column = "predictor"

    @property
    def inclusion(self) -> "pd.Series":
        """Each predictor's posterior probability of being in the model."""
        return self.to_frame()["inclusion"].copy()

    @property
    def top_models(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self._context()["top_models"])

    def _columns(self) -> Mapping[str, Any]:
        return {
            "predictor": labels_column(self.predictors),
            "inclusion": np.minimum(self._found.inclusion, 1),
        }

    def _context(self) -> Mapping[str, Any]:
        top = [
            {
                "predictors": tuple(n for j, n in enumerate(self.predictors) if mask >> j & 1),
                "probability": p,
            }
            for mask, p in zip(self._found.top, self._found.top_probability, strict=True)
        ]
        sizes = {"size": self.size.probabilities, "prior_size": self.prior_size.probabilities}
        return {
            "inclusion_prior": self.inclusion_prior,
            "slab": self.slab,
            **sizes,
            "top_models": top,
        }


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

    Args:
        X: One column a predictor: a data frame, a dict or an array.
        inclusion: A beta prior on the chance that a predictor is in the model. A number fixes that
            chance, which is an independent prior and all but fixes the model's size.
        slab: The slopes' prior: `unit_information`, `g(...)`, `hyper_g(...)` or `jzs(...)`.
        top: How many of the best models to list.
    """
    if not (isinstance(top, int) and 1 <= top <= 10_000):
        raise InputError(f"top must be a whole number from 1 to 10,000; got {top!r}.")
    data, prior = Design.of(X, y, missing, MOST_PREDICTORS), g_prior(slab)
    sizes = np.arange(len(data.names) + 1)
    inclusion, log_prior = _model_prior(inclusion, sizes)
    log_bayes_factor = _by_size_and_fit(prior, data)
    found = enumerate_models(
        data.triangle.T @ data.triangle,
        lambda k, left: log_prior[k] + log_bayes_factor(k, left),
        top,
    )
    if not np.isfinite(found.size).all():
        raise InputError(
            f"The Bayes factors under {prior} can't be computed. Use a less extreme slab."
        )
    prior_size = Discrete(np.exp(log_prior) * special.comb(sizes[-1], sizes))
    return Selection(
        tuple(data.names), inclusion, prior, Discrete(found.size), prior_size, data.notes, found
    )


def _model_prior(inclusion: Any, sizes: Array) -> tuple[Any, Array]:
    """The log prior probability of one model of each size."""
    if isinstance(inclusion, int | float | np.number):
        if not 0 < inclusion < 1:
            raise InputError(f"An inclusion probability must be between 0 and 1; got {inclusion}.")
        return inclusion, sizes * np.log(inclusion) + sizes[::-1] * np.log1p(-inclusion)
    prior = build.scalar_prior(inclusion).for_parameter(UNIT, {"jeffreys": families.Beta(0.5, 0.5)})
    shapes = prior.conjugate(laws.Beta)
    if not shapes or min(shapes) <= 0:
        raise InputError(f"inclusion must be a number or a proper beta prior; got {prior}.")
    return prior, special.betaln(shapes[0] + sizes, shapes[1] + sizes[::-1]) - special.betaln(
        *shapes
    )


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
