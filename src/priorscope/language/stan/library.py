"""Those of Stan's functions that priors' arguments, indexes and sizes are made with."""

from collections.abc import Callable
from functools import partial
from math import prod
from typing import Any

import numpy as np
from scipy import special

from priorscope.language.stan import tree
from priorscope.language.stan.values import (
    MOST_ELEMENTS,
    Kind,
    NotEvaluated,
    Value,
    filled,
    indexed,
)
from priorscope.numerics.arrays import Array

_Table = dict[str, Callable[..., Any]]
_TURNED: dict[Kind, Kind] = {"vector": "row", "row": "vector", "matrix": "matrix"}


def _require(holds: bool) -> None:
    if not holds:
        raise NotEvaluated


def _elementwise(function: Callable[..., Any], count: int, *values: Value) -> Value:
    containers = [value for value in values if value.array.ndim > 1]
    _require(
        len(values) == count and (not containers or containers[0].shape == containers[-1].shape)
    )
    found = function(*[value.array for value in values])
    return Value(
        found.astype(int) if found.dtype == bool else found, (containers or values)[0].kind
    )


def as_real(value: Value) -> Value:
    return Value(value.array.astype(float), value.kind) if value.is_whole else value


def _real(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *arrays: function(*(array.astype(float) for array in arrays))


def _divided(first: Array, second: Array) -> Array:
    is_whole = first.dtype.kind == second.dtype.kind == "i"
    return np.trunc(first / second).astype(int) if is_whole else first / second


def _as_matrix(value: Value) -> Array:
    """(points, rows, columns)."""
    _require(value.kind != "scalar" and not value.lengths)
    array = np.moveaxis(value.array, -1, 0).astype(float)
    return {"vector": array[..., None], "row": array[:, None]}.get(value.kind, array)


def _from_matrix(array: Array) -> Value:
    return Value(np.moveaxis(array, 0, -1), "matrix")


def _times(first: Value, second: Value) -> Value:
    if not (first.shape and second.shape):
        return _elementwise(np.multiply, 2, first, second)
    left, right = _as_matrix(first), _as_matrix(second)
    _require(left.shape[1] * right.shape[2] <= MOST_ELEMENTS)
    rows, columns = (
        0 if first.kind == "row" else slice(None),
        0 if second.kind == "vector" else slice(None),
    )
    return indexed(_from_matrix(left @ right), [rows, columns])


def _over(first: Value, second: Value) -> Value:
    _require(not second.shape)  # otherwise it solves a linear system
    return _elementwise(_divided, 2, first, second)


def _transposed(value: Value) -> Value:
    _require(not value.lengths)
    array = value.array.swapaxes(0, 1) if value.kind == "matrix" else value.array
    return Value(array, _TURNED[value.kind])


def _reduced(function: Callable[..., Any], *values: Value) -> Value:
    """Over a container's elements, or for min and max, over two numbers."""
    elements = _joined(0, [value.flat for value in values])
    _require(len(elements) > 0 or function in (np.sum, np.prod))
    return Value(function(elements, axis=0))


def _joined(axis: int, arrays: list[Array]) -> Array:
    points = max(array.shape[-1] for array in arrays)
    _require(sum(prod(array.shape[:-1]) for array in arrays) <= MOST_ELEMENTS)
    return np.concatenate([np.broadcast_to(a, (*a.shape[:-1], points)) for a in arrays], axis)


def _array(*values: Value) -> Value:
    return Value(_joined(0, [value.array[None] for value in values]), values[0].kind)


def _row(*values: Value) -> Value:
    return Value(_array(*values).array.astype(float), "matrix" if values[0].shape else "row")


def _appended(kind: Kind, *values: Value) -> Value:
    """Rows under rows for a "vector", and columns beside columns for a "row"."""
    if all(value.kind in ("scalar", kind) for value in values):
        return Value(_joined(0, [value.flat for value in values]).astype(float), kind)
    matrices = [_from_matrix(_as_matrix(value)).array for value in values]
    return Value(_joined(int(kind == "row"), matrices), "matrix")


def _repeated(kind: Kind | None, content: Value, *sizes: Value) -> Value:
    _require(not (kind and content.shape))
    shape = (*(size.integer for size in sizes), *content.shape)
    return filled(shape, content.array * 1.0 if kind else content.array, kind or content.kind)


def _segment(value: Value, first: int, count: int) -> Value:
    return indexed(value, [slice(first, first + count)])


def _diagonal_matrix(value: Value) -> Value:
    _require(value.shape[0] ** 2 <= MOST_ELEMENTS)
    return _from_matrix(_as_matrix(value) * np.eye(value.shape[0]))


def _inverse(value: Value) -> Value:
    _require(value.shape[0] ** 3 <= 100 * MOST_ELEMENTS)
    return _from_matrix(np.linalg.inv(_as_matrix(value)))


def _to_matrix(value: Value) -> Value:
    is_table = len(value.shape) == 2 and value.kind != "vector"
    return Value(value.array * 1.0, "matrix") if is_table else _from_matrix(_as_matrix(value))


def _lower_times_itself(value: Value) -> Value:
    lower = _from_matrix(np.tril(_as_matrix(value)))
    return _times(lower, _transposed(lower))


_ONE_ARGUMENT: _Table = {
    "Phi": special.ndtr,
    "cbrt": np.cbrt,
    "ceil": np.ceil,
    "cos": np.cos,
    "exp": np.exp,
    "expm1": np.expm1,
    "fabs": np.abs,
    "floor": np.floor,
    "inv": np.reciprocal,
    "inv_Phi": special.ndtri,
    "inv_logit": special.expit,
    "inv_sqrt": lambda x: x**-0.5,
    "inv_square": lambda x: x**-2,
    "log": np.log,
    "log10": np.log10,
    "log1m": lambda x: np.log1p(-x),
    "log1p": np.log1p,
    "log1p_exp": lambda x: np.logaddexp(0, x),
    "log2": np.log2,
    "logit": special.logit,
    "round": lambda x: np.trunc(x + np.copysign(0.5, x)),
    "sin": np.sin,
    "sqrt": np.sqrt,
    "square": np.square,
    "tanh": np.tanh,
}
_TWO_ARGUMENTS: _Table = {
    "+": np.add,
    "-": np.subtract,
    ".*": np.multiply,
    "./": np.divide,
    "%": np.fmod,
    "%/%": _divided,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
    "choose": lambda n, k: special.comb(n, k).round().astype(int),
    "fmax": _real(np.fmax),
    "fmin": _real(np.fmin),
    "pow": _real(np.power),
}
_REDUCTIONS: _Table = {
    "max": np.max,
    "mean": np.mean,
    "min": np.min,
    "prod": np.prod,
    "sd": lambda x, axis: np.std(x, axis, ddof=int(len(x) > 1)),
    "sum": np.sum,
    "variance": lambda x, axis: np.var(x, axis, ddof=int(len(x) > 1)),
}
_CONSTANTS = {
    "e": np.e,
    "negative_infinity": -np.inf,
    "pi": np.pi,
    "positive_infinity": np.inf,
    "sqrt2": 2**0.5,
}

# These only pick and place their arguments' elements.
REARRANGING: dict[str, Callable[..., Value]] = {
    tree.ARRAY: _array,
    tree.ROW: _row,
    "append_array": lambda a, b: Value(_joined(0, [a.array, b.array]), a.kind),
    "append_col": partial(_appended, "row"),
    "append_row": partial(_appended, "vector"),
    "col": lambda x, j: indexed(x, [slice(None), j.integer - 1]),
    "diagonal": lambda x: Value(np.diagonal(x.array).T, "vector"),
    "head": lambda x, n: _segment(x, 0, n.integer),
    "row": lambda x, i: indexed(x, [i.integer - 1]),
    "segment": lambda x, i, n: _segment(x, i.integer - 1, n.integer),
    "tail": lambda x, n: _segment(x, x.shape[0] - n.integer, n.integer),
    "to_array_1d": lambda x: Value(x.flat),
    "to_matrix": _to_matrix,
    "to_row_vector": lambda x: Value(x.flat * 1.0, "row"),
    "to_vector": lambda x: Value(x.flat * 1.0, "vector"),
    "transpose": _transposed,
}
# In those, the arguments after the first are places.
PICKING = (tree.INDEX, "col", "head", "row", "segment", "tail")
# These don't look at their argument's elements.
SIZES: dict[str, Callable[..., Value]] = {
    "cols": lambda x: Value.of(1 if x.kind == "vector" else x.shape[-1]),
    "dims": lambda x: Value.of(x.shape),
    "num_elements": lambda x: Value.of(prod(x.shape)),
    "rows": lambda x: Value.of(1 if x.kind == "row" else x.shape[0]),
    "size": lambda x: Value.of(x.lengths[0] if x.lengths else prod(x.shape)),
}
FUNCTIONS: dict[str, Callable[..., Value]] = {
    **{name: partial(_elementwise, _real(f), 1) for name, f in _ONE_ARGUMENT.items()},
    **{name: partial(_elementwise, f, 2) for name, f in _TWO_ARGUMENTS.items()},
    **{name: partial(_reduced, f) for name, f in _REDUCTIONS.items()},
    **{name: partial(Value.of, value) for name, value in _CONSTANTS.items()},
    **REARRANGING,
    **SIZES,
    tree.AS_REAL: as_real,
    tree.NEGATIVE: partial(_elementwise, np.negative, 1),
    "!": partial(_elementwise, np.logical_not, 1),
    "*": _times,
    "/": _over,
    "abs": partial(_elementwise, np.abs, 1),
    "cumulative_sum": lambda x: Value(x.array.cumsum(axis=0), x.kind),
    "diag_matrix": _diagonal_matrix,
    "diag_post_multiply": lambda m, v: Value(m.array * v.array, "matrix"),
    "diag_pre_multiply": lambda v, m: Value(v.array[:, None] * m.array, "matrix"),
    "dot_product": lambda a, b: Value((a.flat * b.flat).sum(axis=0)),
    "dot_self": lambda x: Value((x.flat**2).sum(axis=0)),
    "fma": partial(_elementwise, lambda a, b, c: a * b + c * 1.0, 3),
    "identity_matrix": lambda n: _diagonal_matrix(_repeated("vector", Value.of(1), n)),
    "multiply_lower_tri_self_transpose": _lower_times_itself,
    "quad_form_diag": lambda m, v: Value(v.array[:, None] * m.array * v.array, "matrix"),
    "crossprod": lambda m: _times(_transposed(m), m),
    "tcrossprod": lambda m: _times(m, _transposed(m)),
    "inverse": _inverse,
    "inverse_spd": _inverse,
    "norm2": lambda x: Value(np.sqrt((x.flat**2).sum(axis=0))),
    "ones_vector": partial(_repeated, "vector", Value.of(1)),
    "rep_array": partial(_repeated, None),
    "rep_matrix": partial(_repeated, "matrix"),
    "rep_row_vector": partial(_repeated, "row"),
    "rep_vector": partial(_repeated, "vector"),
    "zeros_vector": partial(_repeated, "vector", Value.of(0)),
}
