"""What a model says of its own priors, so that nobody need retype them or guess them from draws."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from priorscope.errors import InputError
from priorscope.fits.variables.decomposition import is_constant
from priorscope.fits.variables.placement import Computed, PriorFactor, split_by_bounds
from priorscope.fits.variables.quantities import Quantities
from priorscope.notes import Note
from priorscope.numerics.arrays import Array, quiet
from priorscope.numerics.kernel import REAL, Interval
from priorscope.priors.prior import Prior


class Argument(NamedTuple):
    """One that is worked out from the variables in `names`.

    `values` takes those, shaped (points, ...), and gives (points, elements): a column for each of the
    statement's elements in turn, or one for all.
    """

    names: tuple[str, ...]
    values: Callable[[Mapping[str, Array]], Array]


@dataclass(frozen=True, eq=False)
class Statement:
    """A prior, exactly as the model's density has it, up to a constant.

    Attributes
    ----------
    key : str or tuple of str
        The quantities, as `Quantities.select` takes them.
    prior : Prior
    places : array, optional
        Only these of them, counted from 0 in the fit's order.
    arguments : dict
        For any of the prior's names that is not simply a quantity.
    is_renormalised : bool
        False if the model lets the bounds cut the prior, and does not make up for the lost mass. That
        matters only where the loss depends on other parameters.
    """

    key: str | tuple[str, ...]
    prior: Prior
    places: Array | None = None
    arguments: Mapping[str, Argument] = field(default_factory=dict)
    is_renormalised: bool = True


@dataclass(frozen=True, eq=False)
class Declared:
    """Every name is one of the fit's variables.

    Attributes
    ----------
    parameters : collection of str
        Those that can have a prior.
    statements : sequence of Statement
        At most one for each quantity. A parameter with no prior has a flat one here.
    bounds : dict
        Fixed ranges, by key; the whole line for a parameter that is known to have none.
    unknown : dict
        Why some or all of a parameter has no statement.
    levels : collection of str
        Lower levels of a hierarchy that their statements don't show to be so: non-centred offsets,
        and levels whose priors are unknown.
    constrained : collection of str
        Those whose elements can't each take any value between their own ends.
    unnormalised : collection of str
        Those for which a change of prior has no evidence ratio, since a constant is lost.
    """

    parameters: Collection[str]
    statements: Sequence[Statement]
    bounds: Mapping[str, Interval] = field(default_factory=dict)
    unknown: Mapping[str, Note] = field(default_factory=dict)
    levels: Collection[str] = ()
    constrained: Collection[str] = ()
    unnormalised: Collection[str] = ()

    @quiet
    def factors(
        self, quantities: Quantities, bounds: list[tuple[Array, Interval]]
    ) -> tuple[dict[PriorFactor, Array], dict[str, Note]]:
        """Each with its log density at the draws; and `unknown`, with those whose density can't be had."""
        found, unknown = dict[PriorFactor, Array](), dict(self.unknown)
        for statement in self.statements:
            try:
                pieces = _placed(statement, quantities, bounds)
                found |= {piece: piece.log_density(quantities) for piece in pieces}
            except InputError as error:
                names = (
                    name for name, _ in quantities.split(np.sort(_numbers(statement, quantities)))
                )
                unknown |= dict.fromkeys(names, Note("declared_not_evaluated", cause=str(error)))
        return found, unknown


def _numbers(statement: Statement, quantities: Quantities) -> Array:
    keys = [statement.key] if isinstance(statement.key, str) else statement.key
    numbers = np.hstack([quantities.select(key) for key in keys])
    return numbers if statement.places is None else numbers[statement.places]


def _placed(
    statement: Statement, quantities: Quantities, bounds: list[tuple[Array, Interval]]
) -> list[PriorFactor]:
    numbers = _numbers(statement, quantities)
    computed = {
        name: Computed(
            np.hstack([numbers[:0], *map(quantities.of, argument.names)]),
            partial(_values, argument, numbers),
        )
        for name, argument in statement.arguments.items()
    }
    whole = PriorFactor(np.sort(numbers), statement.prior, computed=computed)
    pieces = split_by_bounds(whole, bounds)
    if statement.is_renormalised or not statement.prior.names:
        return pieces
    return [_as_written(piece, statement.prior, quantities) for piece in pieces]


def _values(argument: Argument, numbers: Array, quantities: Quantities, selection: Array) -> Array:
    found = argument.values({name: quantities.by_point(name) for name in argument.names})
    if found.shape[1] == 1:
        return found[:, 0]
    order = np.argsort(numbers)
    return found[:, order[np.searchsorted(numbers, selection, sorter=order)]].T


def _as_written(cut: PriorFactor, whole: Prior, quantities: Quantities) -> PriorFactor:
    if cut.limits == REAL:
        return cut
    uncut = replace(cut, prior=whole)
    with suppress(InputError):  # not every family's lost mass can be found
        if (
            np.ptp(cut.log_density(quantities) - uncut.log_density(quantities))
            < 1e-8 * cut.selection.size
        ):
            return cut
    return uncut


@quiet
def beside(
    declared: list[PriorFactor], stated: list[PriorFactor], quantities: Quantities
) -> list[PriorFactor]:
    """The declared priors, and the stated ones where there are none. A contradiction is refused."""
    taken = np.hstack([[], *(piece.selection for piece in declared)])
    for theirs in stated:
        shared = [
            ours.on(both)
            for ours in declared
            if (both := np.intersect1d(ours.selection, theirs.selection)).size
        ]
        for ours in shared:
            _require_same(ours, theirs.on(ours.selection), quantities)
    rest = ((piece, np.setdiff1d(piece.selection, taken)) for piece in stated)
    return [*declared, *(piece.on(kept) for piece, kept in rest if kept.size)]


def _require_same(ours: PriorFactor, theirs: PriorFactor, quantities: Quantities) -> None:
    if ours.prior == theirs.prior:
        return
    if ours.prior.scalar:  # as normal(0, 1) stands for a half-normal on a scale
        with suppress(InputError):
            theirs = theirs.cut(ours.fixed_ends(quantities))
    if ours.prior.is_conditional == bool(theirs.prior.names) and not theirs.is_hierarchical:
        logs = ours.log_density(quantities)
        gaps = theirs.log_density(quantities) - logs
        ends = ours.fixed_ends(quantities), theirs.fixed_ends(quantities)
        if np.isfinite(gaps).all() and np.allclose(*ends) and _are_alike(ours, theirs, gaps, logs):
            return
    raise InputError(
        f"The stated prior of {quantities.describe(ours.selection)}, {theirs.prior}, contradicts "
        f"the model, which has {ours.prior}. Leave it out, since it is read from the model."
    )


def _are_alike(ours: PriorFactor, theirs: PriorFactor, gaps: Array, logs: Array) -> bool:
    """Vague priors are all level over the draws, so fixed ones are compared as distributions."""
    first, second = ours.prior.scalar, theirs.prior.scalar
    if not (first and second):
        return is_constant(gaps, logs)
    if not (first.proper and second.proper):
        return first.proper == second.proper and is_constant(gaps, logs)
    # To the three digits that a user might copy.
    levels = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
    marks = first.ppf(levels)
    return bool(np.allclose(first.cdf(marks), second.cdf(marks), rtol=0, atol=2e-3))
