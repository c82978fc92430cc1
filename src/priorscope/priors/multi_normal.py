"""The multivariate normal prior on a vector, or on each of an array of them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from priorscope.errors import InputError
from priorscope.language.arithmetic import evaluate_array
from priorscope.language.syntax import Call, Node
from priorscope.numerics import transforms
from priorscope.numerics.arrays import Array, quiet
from priorscope.numerics.kernel import REAL, Interval
from priorscope.numerics.special import LOG_ROOT_TWO_PI
from priorscope.priors.family import plain_name
from priorscope.priors.formula import free_names
from priorscope.priors.multivariate import Multivariate, vectors
from priorscope.priors.prior import NOTHING, Given, Prior

_USAGE = "Write multi_normal(mean, covariance), as in multi_normal([0, 0], [[1, 0.5], [0.5, 1]])."
# Each way to give the matrix: Stan's spelling for it, and the libraries' keywords.
_FORMS = {
    "covariance": ("multi_normal", "cov", "covariance_matrix"),
    "cholesky": ("multi_normal_cholesky", "chol", "scale_tril"),
    "precision": ("multi_normal_prec", "tau", "precision_matrix"),
}
_WORDS = {word: form for form, (_, *words) in _FORMS.items() for word in (form, *words)}
_WORDS |= dict.fromkeys(("mean", "mu", "loc"), "mean")
_MOST_SHOWN = 6


@dataclass(frozen=True, repr=False)
class MultiNormal(Multivariate):
    """Build one with `from_arrays`."""

    location: tuple[float, ...]
    covariance: tuple[tuple[float, ...], ...]
    limits: Interval = REAL

    spellings = (*(words[0] for words in _FORMS.values()), "mv_normal", "multivariate_normal")
    constraint = "vector"
    fills_space = True

    @classmethod
    @quiet
    def from_arrays(cls, mean: Any, matrix: Any, form: str = "covariance") -> Self:
        """The matrix is the "covariance", its lower "cholesky" factor, or the "precision"."""
        mean, matrix = np.asarray(mean, dtype=float), np.asarray(matrix, dtype=float)
        if matrix.ndim != 2 or not 0 < len(matrix) == matrix.shape[1]:
            raise InputError(f"The {form} of multi_normal must be a square matrix. {_USAGE}")
        if mean.shape not in ((), (1,), (len(matrix),)) or not np.isfinite(mean).all():
            raise InputError(
                f"The mean of multi_normal must be one finite number, or a list of {len(matrix)}."
            )
        if form == "cholesky":
            if np.triu(matrix, 1).any():
                raise InputError("The Cholesky factor of multi_normal must be lower triangular.")
            matrix = matrix @ matrix.T
        if not _is_positive_definite(matrix):
            raise InputError(f"The {form} of multi_normal must be symmetric and positive definite.")
        matrix = np.linalg.inv(matrix) if form == "precision" else matrix
        rows = tuple(map(tuple, (matrix / 2 + matrix.T / 2).tolist()))
        return cls(tuple(np.broadcast_to(mean, len(matrix)).tolist()), rows)

    @classmethod
    def from_call(cls, call: Call, read: Callable[[Node], Prior]) -> Self | None:
        if free_names(call):
            return None
        spelled = (form for form, (name, *_) in _FORMS.items() if _same(name, call.name))
        given = dict(zip(("mean", next(spelled, "covariance")), call.arguments, strict=False))
        given |= {_WORDS.get(word.casefold(), word): node for word, node in call.keywords}
        form = next((form for form in _FORMS if form in given), None)
        if not form or "mean" not in given or len(call.arguments) + len(call.keywords) != 2:
            raise InputError(_USAGE)
        return cls.from_arrays(evaluate_array(given["mean"]), evaluate_array(given[form]), form)

    def __repr__(self) -> str:
        def listed(values: Sequence[float]) -> str:
            return f"[{', '.join(f'{value:.12g}' for value in values)}]"

        if (size := len(self.location)) > _MOST_SHOWN:
            sds = np.sqrt(np.diagonal(self.covariance))
            return (
                f"multi_normal({size} means from {min(self.location):g} to {max(self.location):g}, "
                f"with sds from {sds.min():g} to {sds.max():g})"
            )
        rows = ", ".join(map(listed, self.covariance))
        return f"multi_normal(mean={listed(self.location)}, covariance=[{rows}])"

    def cut(self, limits: Interval) -> Self:
        if limits == self.limits:
            return self
        return replace(self, limits=limits, is_cut=limits != REAL)

    def support(self) -> Interval:
        return self.limits

    def scaled(self, factor: float, given: Given = NOTHING) -> Self:
        is_positive = self.limits[0] >= 0 and self.limits[1] == np.inf
        return self._stretched(factor if is_positive else 1, factor)

    def rescaled(self, factor: float) -> Self:
        return self._stretched(1, factor)

    def _stretched(self, of_mean: float, of_sds: float) -> Self:
        mean = np.multiply(of_mean, self.location)
        return self.from_arrays(mean, np.multiply(of_sds**2, self.covariance)).cut(self.limits)

    def events(self, shapes: Mapping[str, tuple[int, ...]], others: Collection[str]) -> list[Array]:
        return vectors(self, shapes)

    def transform(self, theta: Array) -> transforms.Transform:
        return _Elementwise(*self.limits)

    @cached_property
    def _whitening(self) -> Array:
        return np.linalg.inv(np.linalg.cholesky(self.covariance))

    def log_density(
        self, theta: Array, given: Given = NOTHING, hypers: Sequence[Array] = ()
    ) -> Array:
        if len(theta) != len(self.location):
            raise InputError(f"{self} does not fit a vector of {len(theta)} elements.")
        z = self._whitening @ (theta.T - self.location).T
        constant = np.log(self._whitening.diagonal()).sum() - len(theta) * LOG_ROOT_TWO_PI
        low, high = self.limits
        slack = transforms.ROUNDING * np.abs(theta)
        is_outside = ((theta + slack < low) | (theta - slack > high)).any(axis=0)
        return np.where(is_outside, -np.inf, constant - (z * z).sum(axis=0) / 2)


def _same(name: str, other: str) -> bool:
    return plain_name(name) == plain_name(other)


def _is_positive_definite(matrix: Array) -> bool:
    """It is judged by its correlations, so that the elements' units don't matter."""
    sds = np.sqrt(matrix.diagonal())
    unit = matrix / sds / sds[:, None]
    if not (np.isfinite(unit).all() and np.abs(unit - unit.T).max() < transforms.ROUNDING):
        return False
    return bool(np.linalg.eigvalsh(unit / 2 + unit.T / 2)[0] > 1e-14 * len(unit))


@dataclass(frozen=True)
class _Elementwise(transforms.Transform):
    low: float
    high: float

    def to_line(self, x: Array) -> Array:
        return transforms.to_line(x, self.low, self.high)

    def from_line(self, y: Array) -> tuple[Array, Array]:
        x, log_jacobian = transforms.from_line(y, self.low, self.high)
        return x, log_jacobian.sum(axis=1)
