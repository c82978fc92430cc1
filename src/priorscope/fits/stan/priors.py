"""What a Stan program's text declares, as priors of ours on a fit's variables."""

from collections.abc import Mapping

import numpy as np

from priorscope.errors import InputError
from priorscope.fits.files.draws import Variable
from priorscope.fits.stan.bounds import declared_bounds
from priorscope.fits.stan.families import statements_for
from priorscope.fits.variables.declared import Declared, Statement
from priorscope.language.stan.reading import Reader
from priorscope.language.stan.written import Doubt, Written
from priorscope.notes import Note
from priorscope.numerics.arrays import Array
from priorscope.priors.build import any_prior

# What flat is, on a set that has a family of its own.
_EVEN = {
    "simplex": "dirichlet(1)",
    "row_stochastic_matrix": "dirichlet(1)",
    "corr_matrix": "lkj(1)",
}
# The types whose elements are not tied to each other.
_FREE = ("real", "vector", "row_vector", "matrix")
_STANDARD = any_prior("normal(0, 1)")


def declared_by(reader: Reader, variables: Mapping[str, Variable]) -> Declared:
    """`variables` are those of the fit that the program declares."""
    written, doubts = reader.priors({name: each.shape for name, each in variables.items()})
    written = [each for each in written if each.variable in variables]
    names = dict.fromkeys(
        [*(n for n in reader.parameters if n in variables), *(w.variable for w in written)]
    )
    found = {name: _of_variable(name, variables, reader, written, doubts) for name in names}
    statements = {name: own for name, own in found.items() if not isinstance(own, Note)}
    bounds, moving = declared_bounds(reader, {name: variables[name] for name in names})
    offsets = (
        name
        for name, own in statements.items()
        if variables[name].shape and {each.prior for each in own} == {_STANDARD}
    )
    return Declared(
        parameters=[*names],
        statements=[each for own in statements.values() for each in own],
        bounds=bounds,
        unknown={name: why for name, why in found.items() if isinstance(why, Note)},
        levels=[*filter(reader.is_offset, offsets), *_unread_levels(reader, doubts) & names.keys()],
        constrained=[n for n in names if reader.declared[n].type.name not in _FREE or n in moving],
        unnormalised={
            *moving,
            *reader.behind_bounds(),
            *(doubt.name for doubt in doubts if doubt.is_mild and doubt.term.kind != "mirror"),
            *_in_tied_levels(reader, written),
            *(names.keys() - reader.parameters),
        },
    )


def _of_variable(
    name: str,
    variables: Mapping[str, Variable],
    reader: Reader,
    written: list[Written],
    doubts: list[Doubt],
) -> list[Statement] | Note:
    """Statements for all of a parameter, or for the part of a transformed one that has any."""
    own = sorted((doubt for doubt in doubts if doubt.name == name), key=lambda d: d.is_mild)
    if own and not own[0].is_mild:
        lacking = own[0].term.sources.parameters - variables.keys()
        return Note("stan_draws_lack", name=min(lacking)) if lacking else _why(own[0], written)
    statements: list[Statement] = []
    for each in (each for each in written if each.variable == name):
        try:
            statements += statements_for(each, reader)
        except InputError:
            return _why(Doubt(name, each.term), written)
        if np.bincount(_places(statements)).max() > 1:
            return Note("stan_two_priors", line=each.term.statement.line)
    statements = _merged(statements)
    # A joint prior may come a vector or matrix at a time, but must be the same for all.
    if any(s.prior.constraint and _places([s]).size < variables[name].size for s in statements):
        return _why(Doubt(name, each.term), written)
    rest = np.setdiff1d(np.arange(variables[name].size), _places(statements))
    if rest.size and name in reader.parameters:
        if own:
            return _why(own[0], written)
        text = "flat" if statements else _EVEN.get(reader.declared[name].type.name, "flat")
        statements.append(Statement(name, any_prior(text), rest))
    return _merged(statements)


def _unread_levels(reader: Reader, doubts: list[Doubt]) -> set[str]:
    """Parameters with a prior that could not be read, and that others govern."""
    return {
        name
        for name, term, _ in doubts
        if term.kind == "prior"
        and term.variate.base.name == name
        and reader.flow.of(term.node).parameters != {name}
    }


def _in_tied_levels(reader: Reader, written: list[Written]) -> set[str]:
    """A normal on a vector that sums to zero, say, loses a share of its mass that depends on its scale."""
    tied = (each for each in written if reader.declared[each.variable].type.name not in _FREE)
    sources = (reader.flow.of(each.term.node).parameters for each in tied)
    return {name for names in sources if len(names) > 1 for name in names}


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
    line, text = term.statement.line, " ".join(term.node.text.split())
    if term.kind == "prior":
        return Note("stan_prior_not_read", line=line, text=text)
    return Note("stan_term_unclear", line=line, text=text)
