"""A fit's top-level priors. The lower levels of a hierarchy belong to its model, and are no choice."""

from typing import NamedTuple

import numpy as np

from priorscope.fits.runs.run import Run
from priorscope.fits.variables.decomposition import Decomposition, is_constant, is_function_of
from priorscope.fits.variables.placement import PriorFactor
from priorscope.numerics.arrays import Array, quiet


class Levels(NamedTuple):
    """Log densities at each draw, by what they are the prior of."""

    top: dict[str, Array]
    # Those that depend on other parameters.
    lower: dict[str, Array]
    # Those that may be either, such as a standard normal vector: slopes, or non-centred offsets.
    unclear: dict[str, Array]
    # The name of a summed log prior that was left out, since it may hold a lower level.
    mixed: str = ""


def log_priors(run: Run, selection: Array) -> dict[str, Array]:
    """By variable."""
    return {
        run.quantities.describe(part): run.fitted.log_density(
            run.fitted.on(part, recognising=False)
        )
        for part in run.fitted.by_variable(selection)
    }


def levels(run: Run) -> Levels:
    """A model says which is which. Without one, the draws must."""
    if (top := run.top_level) is not None:
        return Levels(log_priors(run, top), {}, {})
    found, fitted = Levels({}, {}, {}), run.fitted
    needs_summed = fitted.summed is not None and not fitted.stated_explain_summed
    summed = _split_summed(run) if needs_summed else None
    mixed = ", ".join(run.draws.summed_log_prior) if needs_summed and summed is None else ""
    for part in fitted.by_variable(fitted.known):
        name = next(run.quantities.split(part))[0]
        if name in run.draws.log_prior or summed is None:
            _add_variable(run, name, part, found)
    if summed is not None:
        found = Levels(
            found.top | summed.top, found.lower | summed.lower, found.unclear | summed.unclear
        )
    # With nothing above them, they are the top level.
    return (found if found.top else Levels(found.unclear, found.lower, {}))._replace(mixed=mixed)


def _elements(run: Run, names: list[str]) -> Array:
    return np.sort(np.hstack([run.quantities.of(name) for name in names]))


def _add_variable(run: Run, name: str, part: Array, found: Levels) -> None:
    by_level: dict[str, list[PriorFactor]] = {}
    for piece in run.fitted.on(part, recognising=False):
        by_level.setdefault(_level(run, name, piece), []).append(piece)
    for level, pieces in by_level.items():
        selection = np.sort(np.hstack([piece.selection for piece in pieces]))
        getattr(found, level)[run.quantities.describe(selection)] = run.fitted.log_density(pieces)


def _level(run: Run, name: str, piece: PriorFactor) -> str:
    if piece.prior.is_conditional:
        return "lower"
    quantities, selection = run.quantities, piece.selection
    if not piece.prior.known and (stored := run.fitted.stored_for(selection[0])) is not None:
        if not is_function_of(quantities.values(selection[:1])[0], stored):
            return "lower"
    elif not piece.prior.known and not _joint_prior_stands_alone(run, name, piece):
        return "unclear"
    return "unclear" if selection.size > 1 and _is_standard_normal(run, piece) else "top"


def _joint_prior_stands_alone(run: Run, name: str, piece: PriorFactor) -> bool:
    # PyMC keeps a Cholesky factor's sds and correlations beside it.
    own = [n for n in (name, f"{name}_stds", f"{name}_corr") if n in run.quantities.variables]
    logs = run.fitted.log_density([piece])
    if not np.isfinite(logs).all() or is_constant(logs, logs):
        return True
    return Decomposition(logs, run.quantities, _elements(run, own)).is_complete


def _is_standard_normal(run: Run, piece: PriorFactor) -> bool:
    if not piece.prior.known and run.fitted.stored_for(piece.selection[0]) is not None:
        # A few elements show it, at a fraction of the cost.
        piece = piece.on(piece.selection[:: max(piece.selection.size // 20, 1)])
    logs = run.fitted.log_density([piece])
    squares = sum((block**2).sum(axis=0) for _, block in run.quantities.blocks(piece.selection))
    return bool(np.isfinite(logs).all()) and is_constant(logs + squares / 2, logs)


@quiet
def _split_summed(run: Run) -> Levels | None:
    """The summed log prior, less the lower levels that it plainly holds; None if it may hold more."""
    summed, terms, describe = run.fitted.summed, run.fitted.terms, run.quantities.describe
    assert summed is not None
    found, rest = Levels({}, {}, {}), summed
    if terms:
        # brms keeps its levels out of lprior.
        terms = terms if run.parameters.is_from_brms else terms.with_other_levels()
        found.lower.update({describe(selection): logs for selection, logs in terms.lower_levels()})
        rest = summed - sum(found.lower.values())
        if found.lower and is_constant(rest, summed):
            return found
        offsets = {
            describe(selection): -squares / 2
            for selection, (_, squares, _) in terms.vectors
            if terms.judge(selection, -squares / 2) == "in"
        }
        if not is_constant(rest - sum(offsets.values()), summed):
            rest = rest - sum(offsets.values())
            found.unclear.update(offsets)
        if not (run.parameters.is_from_brms or terms.is_top_level(rest)):
            return None
    found.top[", ".join(run.draws.summed_log_prior)] = rest
    return found
