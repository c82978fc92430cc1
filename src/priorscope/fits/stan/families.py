"""Stan's densities as priors of ours."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from priorscope.errors import InputError
from priorscope.fits.variables.declared import Argument, Statement
from priorscope.language.stan.reading import Reader
from priorscope.language.stan.tree import Type
from priorscope.language.stan.written import JOINT, NORMALS, Operand, Written
from priorscope.language.syntax import Call, Chain, Name, Node, Number
from priorscope.numerics.arrays import Array
from priorscope.priors.formula import from_tree
from priorscope.priors.multi_normal import MultiNormal
from priorscope.priors.normal_level import NormalLevel, standardised
from priorscope.priors.prior import Prior

# Ours have the same names, and the same arguments in the same order. By their number of arguments:
_FAMILIES = {
    0: "std_normal",
    1: "chi_square exponential inv_chi_square rayleigh",
    2: "beta beta_proportion cauchy double_exponential frechet gamma gumbel inv_gamma logistic "
    "lognormal normal pareto scaled_inv_chi_square uniform von_mises weibull",
    3: "skew_normal student_t",
}
# A vector with more priors than this has one level, whose arguments are data.
MOST_DISTINCT = 200
_JOINT_TYPES = {
    "dirichlet": ("simplex", "row_stochastic_matrix"),
    "lkj_corr": ("corr_matrix",),
    "lkj_corr_cholesky": ("cholesky_factor_corr",),
    **dict.fromkeys(NORMALS, ("vector", "row_vector", "matrix", "ordered", "positive_ordered")),
}
_FORMS = dict(zip(NORMALS, ("covariance", "cholesky", "precision"), strict=True))


def statements_for(written: Written, reader: Reader) -> Iterator[Statement]:
    """One for each set of fixed arguments. `InputError` if it is no prior of ours."""
    name, (first, *_) = written.variable, written.components
    for family, operands in written.components:
        is_known = family in JOINT or family in _FAMILIES.get(len(operands), "").split()
        if not is_known or f"{family}_lpdf" in reader.tree.functions:
            raise InputError(family)
    if first.family in JOINT:
        yield _joint(written, reader.declared[name].type)
        return
    operands = [o for part in written.components for o in part.operands]
    operands += [*written.ends.values(), *filter(None, [written.weight])]
    fixed = [each.fixed for each in operands if each.fixed is not None]
    table = np.column_stack([np.zeros(written.places.size), *fixed])
    labels = np.unique(table, axis=0, return_inverse=True)[1].ravel()
    is_one = len(fixed) < len(operands) or labels.max() >= MOST_DISTINCT
    groups = [
        np.flatnonzero((labels == i) | is_one) for i in range(1 if is_one else labels.max() + 1)
    ]
    for rows in groups:
        arguments: dict[str, Argument] = {}
        prior = from_tree(_tree(written, rows, arguments))
        yield Statement(name, prior, written.places[rows], arguments, is_renormalised=False)


def _tree(written: Written, rows: Array, arguments: dict[str, Argument]) -> Node:
    """It adds to `arguments` those that are not one number."""

    def node(operand: Operand) -> Node:
        fixed = np.zeros(0) if operand.fixed is None else operand.fixed[rows]
        if fixed.size and (fixed == fixed[0]).all():
            return Number(float(fixed[0]))
        # Brackets keep a name such as `pi` or `flat` from being taken for ours.
        is_ours = not from_tree(Call("normal", (Name(operand.text), Number(1)), ())).names
        text = f"({operand.text})" if is_ours else operand.text
        arguments[text] = Argument(operand.inputs, operand.at or (lambda _: fixed[None]))
        return Name(text)

    ends = tuple((name, node(end)) for name, end in written.ends.items())
    calls = [
        Call(family, tuple(map(node, operands)), ends) for family, operands in written.components
    ]
    if calls[0].name == "uniform" and ends:
        raise InputError(calls[0].name)
    if not written.weight:
        return calls[0]
    weight = node(written.weight)
    rest = (
        Number(1 - weight.value)
        if isinstance(weight, Number)
        else Chain(Number(1), (("-", weight),))
    )
    first, second = (
        Chain(w, (("*", call),)) for w, call in zip((weight, rest), calls, strict=True)
    )
    return Chain(first, (("+", second),))


def _joint(written: Written, declared: Type) -> Statement:
    (family, operands), *others = written.components
    if (
        others
        or declared.name not in _JOINT_TYPES[family]
        or len(operands) != 1 + (family in NORMALS)
    ):
        raise InputError(family)
    fixed = [each.fixed for each in operands if each.fixed is not None]
    if len(fixed) < len(operands):
        return _normal_level(written)
    if family in NORMALS:
        prior: Prior = MultiNormal.from_arrays(fixed[0], fixed[1], _FORMS[family])
    else:
        numbers = fixed[0].ravel()[: None if np.unique(fixed[0]).size > 1 else 1]
        prior = from_tree(Call(family, tuple(map(Number, numbers.tolist())), ()))
    return Statement(written.variable, prior, written.places)


def _normal_level(written: Written) -> Statement:
    ((family, operands),), name = written.components, written.variable
    if family not in NORMALS:
        raise InputError(family)

    def part(which: int, points: Mapping[str, Array]) -> Array:
        mean, matrix = (each.at(points) for each in operands if each.at)
        values = points[name].reshape(len(points[name]), -1)[:, written.places]
        offsets = values.reshape(len(values), -1, points[name].shape[-1]) - mean
        return standardised(offsets, matrix, _FORMS[family])[which].reshape(values.shape)

    inputs = tuple(dict.fromkeys([name, *(n for each in operands for n in each.inputs)]))
    prior = NormalLevel(f"{family}({', '.join(each.text for each in operands)})")
    arguments = {key: Argument(inputs, partial(part, i)) for i, key in enumerate(prior.names)}
    return Statement(name, prior, written.places, arguments)
