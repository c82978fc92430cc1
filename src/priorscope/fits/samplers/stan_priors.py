"""What a Stan program's text declares, as priors of ours on a fit's variables."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from priorscope.errors import InputError
from priorscope.fits.files.draws import Variable
from priorscope.fits.variables.declared import Argument, Declared, Statement
from priorscope.language.stan.parser import MATRICES, VECTORS
from priorscope.language.stan.reading import JOINT, NORMALS, Doubt, Operand, Reader, Written
from priorscope.language.stan.terms import Term
from priorscope.language.stan.tree import Type
from priorscope.language.syntax import Call, Chain, Name, Node, Number
from priorscope.notes import Note
from priorscope.numerics.arrays import Array
from priorscope.numerics.kernel import Interval
from priorscope.priors.build import any_prior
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
_JOINT_TYPES = {
    "dirichlet": ("simplex",),
    "lkj_corr": ("corr_matrix",),
    "lkj_corr_cholesky": ("cholesky_factor_corr",),
    **dict.fromkeys(NORMALS, ("vector", "row_vector", "matrix", "ordered", "positive_ordered")),
}
_FORMS = dict(zip(NORMALS, ("covariance", "cholesky", "precision"), strict=True))
# What flat is, on a set that has a family of its own. A Cholesky factor's is no LKJ.
_EVEN = {"simplex": "dirichlet(1)", "corr_matrix": "lkj(1)", "cholesky_factor_corr": None}
_FREE = ("real", "row_vector", VECTORS[0], MATRICES[0])
_STANDARD = any_prior("normal(0, 1)")


def declared_by(reader: Reader, variables: Mapping[str, Variable]) -> Declared:
    """`variables` are those of the fit that the program declares."""
    written, doubts = reader.priors({name: each.shape for name, each in variables.items()})
    by_name: dict[str, list[Statement]] = {
        name: [] for name in reader.parameters if name in variables
    }
    terms: dict[str, Term] = {}
    for each in (each for each in written if each.variable in variables):
        terms[each.variable] = each.term
        try:
            by_name.setdefault(each.variable, []).extend(_statements(each, reader, variables))
        except InputError:
            doubts.append(Doubt(each.variable, each.term))
    bounds, moving = _bounds(reader, {name: variables[name] for name in by_name})
    unknown = {d.name: _why(d, written) for d in reversed(doubts) if not d.is_mild}
    mild = {d.name: d for d in reversed(doubts) if d.is_mild}
    for name, statements in by_name.items():
        counts = np.bincount(_places(statements), minlength=variables[name].size)
        if counts.max() > 1:
            unknown.setdefault(name, Note("stan_two_priors", line=terms[name].statement.line))
        if name in unknown:
            statements.clear()
        elif name in reader.parameters and not counts.all():
            kind = reader.declared[name].type.name
            text = "flat" if counts.any() else _EVEN.get(kind, "flat")
            if name in mild or not text:
                unknown[name] = (
                    _why(mild[name], written) if name in mild else Note("stan_flat_factor")
                )
            else:
                statements.append(Statement(name, any_prior(text), np.flatnonzero(counts == 0)))
    return Declared(
        list(by_name),
        [each for statements in by_name.values() for each in _merged(statements)],
        bounds,
        {name: why for name, why in unknown.items() if name in by_name},
        [name for name in by_name if _is_level(name, by_name[name], reader, variables, doubts)],
        [n for n in by_name if reader.declared[n].type.name not in _FREE or n in moving],
        {
            *moving,
            *mild,
            *_behind_cuts(reader, written, bounds),
            *(by_name.keys() - reader.parameters),
        },
    )


def _places(statements: list[Statement]) -> Array:
    return np.hstack([[], *(each.places for each in statements)]).astype(int)  # type: ignore[list-item]


def _merged(statements: list[Statement]) -> list[Statement]:
    """One for each fixed prior, though the program may give it an element at a time."""
    groups: dict[object, list[Statement]] = {}
    for each in statements:
        groups.setdefault(each if each.arguments else each.prior, []).append(each)
    return [
        Statement(first.key, first.prior, _places([first, *rest])) if rest else first
        for first, *rest in groups.values()
    ]


def _why(doubt: Doubt, written: list[Written]) -> Note:
    term = doubt.term
    if on := next(
        (w.variable for w in written if w.term is term and w.variable != doubt.name), None
    ):
        return Note("stan_prior_on_transform", line=term.statement.line, name=on)
    code = "stan_prior_not_read" if term.kind == "prior" else "stan_term_unclear"
    return Note(code, line=term.statement.line, text=" ".join(term.node.text.split()))


def _statements(
    written: Written, reader: Reader, variables: Mapping[str, Variable]
) -> Iterator[Statement]:
    """One for each set of fixed arguments."""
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
    if any(each.at for each in operands):
        groups = [np.arange(written.places.size)]
    else:
        table = np.column_stack([np.zeros(written.places.size), *(o.fixed for o in operands)])  # type: ignore[list-item]
        labels = np.unique(table, axis=0, return_inverse=True)[1].ravel()
        order = np.argsort(labels, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)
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


def _bounds(
    reader: Reader, variables: Mapping[str, Variable]
) -> tuple[dict[str, Interval], set[str]]:
    """The fixed ones by key; and the variables in any that moves with parameters."""
    bounds, moving = {}, set[str]()
    for name, variable in variables.items():
        declared = reader.declared[name].type
        ends = [
            np.zeros(()) if declared.name == "positive_ordered" else np.full((), -np.inf),
            np.full((), np.inf),
        ]
        is_known = name in reader.parameters
        for side, node in enumerate((declared.lower, declared.upper)):
            if node and (end := reader.end(node)) is not None and end.shape in ((), variable.shape):
                ends[side], is_known = end, True
            elif node and (behind := reader.flow.of(node).parameters):
                moving |= {name, *behind}
            elif node:
                is_known = False
        low, high = (np.broadcast_to(end, variable.shape).ravel().tolist() for end in ends)
        pairs = list(zip(low, high, strict=True))
        if is_known and len(set(pairs)) == 1:
            bounds[name] = pairs[0]
        elif is_known:
            bounds |= {
                f"{name}[{at}]": pair for at, pair in zip(variable.labels, pairs, strict=True)
            }
    return bounds, moving


def _behind_cuts(
    reader: Reader, written: list[Written], bounds: Mapping[str, Interval]
) -> set[str]:
    """Parameters in the arguments of a level that bounds may cut, with nothing to make up for it."""
    found = set[str]()
    for each in written:
        declared, (first, *_) = reader.declared[each.variable].type, each.components
        low, high = bounds.get(each.variable, (np.nan, np.nan))
        location = first.operands[-2].fixed if first.operands[1:] else None
        is_half = first.family in (
            "normal",
            "cauchy",
            "student_t",
            "double_exponential",
            "logistic",
        )
        is_half = is_half and location is not None and bool((location == low).all())
        is_positive = first.family in ("exponential", "gamma", "inv_gamma", "lognormal", "weibull")
        is_whole = (
            (
                declared.lower is None
                or "lower" in each.ends
                or is_half
                or (is_positive and low == 0)
            )
            and (declared.upper is None or "upper" in each.ends)
        ) or (first.family == "beta" and (low, high) == (0, 1))
        if not (is_whole and declared.name in _FREE):
            behind = reader.flow.of(each.term.node).parameters - {each.variable}
            found |= {each.variable, *behind} if behind else set()
    return found


def _is_level(
    name: str,
    statements: list[Statement],
    reader: Reader,
    variables: Mapping[str, Variable],
    doubts: list[Doubt],
) -> bool:
    """Whether it holds non-centred scores, or has an unread prior that other parameters govern."""
    if not statements:
        unread = (d.term for d in doubts if d.name == name and d.term.kind == "prior")
        return any(
            term.variate.base.name == name and reader.flow.of(term.node).parameters != {name}
            for term in unread
        )
    is_standard = variables[name].shape and all(each.prior == _STANDARD for each in statements)
    return bool(is_standard) and reader.is_offset(name)
