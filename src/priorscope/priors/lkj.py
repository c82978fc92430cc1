"""The prior of Lewandowski, Kurowicka and Joe (2009) on a correlation matrix.

A fit may hold the matrix itself, its Cholesky factor, or only the correlations. Each form is read
as a Cholesky factor L, since the determinant and every Jacobian are powers of L's diagonal.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from math import isqrt
from typing import Literal, Self

import numpy as np
from scipy import special

from priorscope.errors import InputError
from priorscope.numerics.arrays import Array
from priorscope.numerics.kernel import Interval
from priorscope.numerics.transforms import ROUNDING, Transform
from priorscope.priors.multivariate import Multivariate, numbered
from priorscope.priors.prior import NOTHING, Given, Prior

# "correlations" are the entries below the diagonal, row by row.
Form = Literal["matrix", "factor", "correlations"]
# brms names a correlation by its group and its two terms, as in cor_Subject__Intercept__Days.
_BRMS_COLUMN = re.compile(r"(.+)__(.+)__(.+)")


@dataclass(frozen=True, repr=False)
class LKJ(Multivariate):
    """Its density is proportional to the determinant to the power `eta` − 1."""

    eta: float

    spellings = ("lkj", "lkj_corr", "lkj_corr_cholesky")
    constraint = "correlation matrix"

    @classmethod
    def from_arguments(
        cls, spelling: str, arguments: Sequence[float], keywords: Mapping[str, float]
    ) -> Self:
        values = [*arguments, *keywords.values()]
        if len(values) != 1 or keywords.keys() - {"eta"} or not 0 < values[0] < np.inf:
            raise InputError(f"{spelling} takes one positive number, eta, as in {spelling}(2).")
        return cls(values[0])

    def __repr__(self) -> str:
        return f"lkj(eta={self.eta:.12g})"

    def neighbours(self) -> dict[str, Prior]:
        # A correlation's variance is 1/(2η + d − 1). Below η = 1 the density is unbounded.
        wider = {"wider": LKJ(max(self.eta / 4, 1))} if self.eta > 1 else {}
        return {"narrower": LKJ(4 * self.eta), **wider}

    def support(self) -> Interval:
        return -1.0, 1.0

    def events(self, shapes: Mapping[str, tuple[int, ...]], others: Collection[str]) -> list[Array]:
        events: list[Array] = []
        columns = {}
        for name, elements in numbered(shapes):
            if elements.shape:
                events += list(elements.reshape(-1, *_event_shape(name, elements.shape)))
            else:
                columns[name] = int(elements)
        return events + _matrices_in_columns(columns, others)

    def transform(self, theta: Array) -> Transform:
        points = np.moveaxis(theta, -1, 0)
        return PartialCorrelations(_form_of(points))

    def log_density(
        self, theta: Array, given: Given = NOTHING, hypers: Sequence[Array] = ()
    ) -> Array:
        form, log_diagonal = _read(theta)
        logs = 2 * (self.eta - 1) * log_diagonal.sum(axis=1) - self._log_mass(log_diagonal.shape[1])
        return logs + _log_jacobian(log_diagonal) if form == "factor" else logs

    def other_forms(self, theta: Array) -> list[Array]:
        """brms samples the factor, so its lprior has that density whichever form is saved."""
        form, log_diagonal = _read(theta)
        change = _log_jacobian(log_diagonal)
        logs = self.log_density(theta)
        return [logs - change if form == "factor" else logs + change]

    def _log_mass(self, size: int) -> float:
        """Of the determinant's power. m of the partial correlations are each a beta on (−1, 1)."""
        m = np.arange(1, size)
        return float(m @ special.betaln(0.5, self.eta + (m - 1) / 2))


@dataclass(frozen=True)
class PartialCorrelations(Transform):
    """Stan's map: the inverse tanh of each canonical partial correlation."""

    form: Form

    def to_line(self, x: Array) -> Array:
        factors = _factors(x, self.form)
        rows, columns = np.tril_indices(factors.shape[1], -1)
        squares_from = np.cumsum(factors[..., ::-1] ** 2, axis=-1)[..., ::-1]
        return np.arcsinh(factors[:, rows, columns] / np.sqrt(squares_from[:, rows, columns + 1]))

    def from_line(self, y: Array) -> tuple[Array, Array]:
        size = _size_for(y.shape[1])
        below = (slice(None), *np.tril_indices(size, -1))
        partial, log_kept = np.tile(np.eye(size), (len(y), 1, 1)), np.zeros((len(y), size, size))
        partial[below] = np.tanh(y)
        log_kept[below] = np.log(2) - np.logaddexp(y, -y)  # log √(1 − tanh²)
        # The length that is left of each row of L, which has length 1, before each entry.
        log_left = np.cumsum(log_kept, axis=-1) - log_kept
        factors = partial * np.exp(log_left)
        log_jacobian = (2 * log_kept + log_left)[below].sum(axis=1)
        if self.form == "factor":
            return factors, log_jacobian
        matrices = factors @ factors.mT
        log_jacobian += _log_jacobian(log_left.diagonal(0, 1, 2))
        return matrices if self.form == "matrix" else matrices[below], log_jacobian


def _log_jacobian(log_diagonal: Array) -> Array:
    """Of the map from a factor to its matrix."""
    return log_diagonal @ np.arange(log_diagonal.shape[1])[::-1]


def _size_for(correlations: int) -> int:
    return isqrt(2 * correlations) + 1


def _read(theta: Array) -> tuple[Form, Array]:
    """The draws' form, and the log diagonal of each one's factor."""
    points = np.moveaxis(theta, -1, 0)
    form = _form_of(points)
    return form, np.log(_factors(points, form).diagonal(0, 1, 2))


def _form_of(points: Array) -> Form:
    if points.ndim == 2:
        return "correlations"
    return "matrix" if (np.abs(np.triu(points, 1)) > 0).any() else "factor"


def _factors(points: Array, form: Form) -> Array:
    """Each point's Cholesky factor; NaN for a point that is not finite."""
    finite = np.isfinite(points).reshape(len(points), -1).all(axis=1)
    squares = _filled_in(points) if form == "correlations" else points
    factors = np.full(squares.shape, np.nan)
    if finite.any():
        read = _checked_factors if form == "factor" else _cholesky
        factors[finite] = read(squares[finite])
    return factors


def _filled_in(correlations: Array) -> Array:
    size = _size_for(correlations.shape[1])
    matrices = np.tile(np.eye(size), (len(correlations), 1, 1))
    rows, columns = np.tril_indices(size, -1)
    matrices[:, rows, columns] = matrices[:, columns, rows] = correlations
    return matrices


def _checked_factors(factors: Array) -> Array:
    diagonal = factors.diagonal(0, 1, 2)
    if np.abs((factors**2).sum(axis=-1) - 1).max() > ROUNDING or diagonal.min() < 0:
        raise InputError(
            "These draws are not Cholesky factors of correlation matrices, whose rows have length 1 "
            "and end in a positive number."
        )
    return factors + _lift(diagonal)[..., None] * np.eye(diagonal.shape[1])


def _cholesky(matrices: Array) -> Array:
    size = matrices.shape[1]
    off_one, asymmetry = matrices.diagonal(0, 1, 2) - 1, matrices - matrices.mT
    if max(np.abs(off_one).max(), np.abs(asymmetry).max()) > ROUNDING:
        raise InputError(
            "These draws are not correlation matrices, which are symmetric with 1 on the diagonal, "
            "nor their lower Cholesky factors."
        )
    least = np.linalg.eigvalsh(matrices)[:, 0]
    if least.min() < -ROUNDING * size:
        raise InputError(
            f"These draws are not correlations: one matrix has the eigenvalue {least.min():.3g}."
        )
    lift = _lift(least)[:, None, None]
    return np.linalg.cholesky((matrices + lift * np.eye(size)) / (1 + lift))


def _lift(values: Array) -> Array:
    """What to add to those that rounding took to 0. They lay below the least that survived."""
    survived = values > 1e-13
    floor = np.min(values, where=survived, initial=ROUNDING) / 2
    return np.where(survived, 0.0, floor - values)


def _event_shape(name: str, shape: tuple[int, ...]) -> tuple[int, ...]:
    if len(shape) > 1 and shape[-1] == shape[-2] > 1:
        return shape[-2:]
    # Libraries list the correlations in different orders, which matters from 4 × 4 on.
    if shape in ((1,), (3,)):
        return shape
    raise InputError(
        f"lkj can't read {name}, whose shape is {shape}. It takes a square matrix, its Cholesky "
        "factor, brms's cor_ columns, or a vector of the correlations of a matrix up to 3 × 3."
    )


def _matrices_in_columns(columns: Mapping[str, int], others: Collection[str]) -> list[Array]:
    """The events among single numbers, which come with their places."""
    matches = {name: m for name in (*columns, *others) if (m := _BRMS_COLUMN.fullmatch(name))}
    # One group may have several matrices, which share no term.
    linked: dict[tuple[str, str], set[str]] = defaultdict(set)
    for group, *terms in (match.groups() for match in matches.values()):
        for term in terms:
            linked[group, term].update(terms)
    matrices: dict[tuple[str, frozenset[str]], dict[tuple[str, str], int]] = defaultdict(dict)
    for name, place in columns.items():
        if name in matches:
            group, first, second = matches[name].groups()
            every = frozenset(linked[group, first] | linked[group, second])
            matrices[group, every][first, second] = place
        elif len(columns) == 1:
            return [np.array([place])]
        else:
            raise InputError(
                f"lkj can't tell which matrix {name} belongs to. Name the columns as brms does, or "
                "give each 2 × 2 matrix's one correlation a key of its own."
            )
    return [_below_diagonal(*matrix, pairs) for matrix, pairs in matrices.items()]


def _below_diagonal(
    group: str, every: Collection[str], pairs: Mapping[tuple[str, str], int]
) -> Array:
    """The places of one matrix's correlations, row by row."""
    # brms writes the earlier term first, so a term comes second once for each that is before it.
    seconds = [second for _, second in pairs]
    terms = sorted(every, key=seconds.count)
    wanted = [(terms[j], terms[i]) for i in range(len(terms)) for j in range(i)]
    if pairs.keys() != set(wanted):
        raise _not_whole(group)
    return np.array([pairs[pair] for pair in wanted])


def _not_whole(group: str) -> InputError:
    return InputError(
        f"lkj applies only to a whole matrix, so it needs one column for each pair of terms in "
        f"{group}. Put it on '{group}__*', and no other prior on a part of that."
    )
