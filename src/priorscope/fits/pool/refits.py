"""A user's own refit, as a run of the same model and data under other priors."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from priorscope.errors import InputError
from priorscope.fits.files.draws import as_columns
from priorscope.fits.pool.group import grouped
from priorscope.fits.pool.joint import Joint
from priorscope.fits.pool.member import Member, own_member
from priorscope.fits.pool.points import Points, Ratio, Swaps
from priorscope.fits.runs.bounds import widened
from priorscope.fits.runs.run import Run
from priorscope.fits.runs.soundness import divergence, unsound
from priorscope.fits.samplers.backend import Terms
from priorscope.fits.variables.decomposition import is_constant
from priorscope.fits.variables.placement import PriorFactor, on_selection
from priorscope.fits.variables.quantities import Quantities
from priorscope.notes import Note
from priorscope.numerics.arrays import Array, quiet
from priorscope.numerics.draws import limits

_NOT_ONE_MODEL = "The fit and the refit are not of one model and data"
_MOST_COMPARED = 100


class Refit(NamedTuple):
    """`apart` says why it can't be pooled with the fit, and `failure` why it can't be used at all."""

    source: Run
    member: Member
    swaps: Swaps
    apart: Note | None
    failure: Note | None


class RefitPriors(dict[str, Any]):
    """A refit where new priors are expected. It reads as those that are known to differ."""

    def __init__(self, run: Run, refit: Refit) -> None:
        known = {run.quantities.describe(new.selection): new.prior for new in refit.swaps}
        super().__init__({"the refit": "its own priors"} if refit.apart else known)
        self.refit = refit


@quiet
def as_refit(run: Run, other: Run) -> Refit:
    """Where the refit states no prior, it is taken to have the fit's, and the draws must agree."""
    points = _points(run, other)
    _require_same_likelihood(run, other, points)
    swaps, apart = _swaps(run, other, points)
    ratio = Ratio(swaps, widened(run, swaps))
    points = Points(points.quantities, points.find_terms, ratio.widened)
    member = Member(points, other.draws.chains, ratio, [ratio], "pooled runs", is_users=True)
    failure = divergence(other) or unsound(
        other, _numbers(other, run, ratio.inputs(run.quantities))
    )
    if not (apart or failure or divergence(run) or unsound(run, ratio.inputs(run.quantities))):
        apart = _disagreement(run, other, member)
    if apart:
        even = Ratio(label="a refit")
        member = Member(points, other.draws.chains, even, [], "separate samples", is_users=True)
    return Refit(other, member, swaps, apart, failure and Note("unsound_refit", cause=failure))


def poolable(run: Run, other: Run, earlier: Sequence[Refit]) -> Refit:
    """`as_refit`, for a run that is of no use unless it can be pooled."""
    refit, number = as_refit(run, other), len(earlier) + 1
    first = np.arange(min(run.quantities.count, _MOST_COMPARED))
    mine = refit.member.points.quantities.values(first)
    for quantities in (run.quantities, *(each.member.points.quantities for each in earlier)):
        if np.array_equal(quantities.values(first), mine, equal_nan=True):
            raise InputError(f"Refit {number} has the same draws as an earlier run.")
    if cause := refit.failure or refit.apart:
        raise InputError(f"Refit {number} can't be pooled. {cause}")
    return refit


def _points(run: Run, other: Run) -> Points:
    backend = run.attachment.backend if run.attachment else None
    theirs = (backend.as_sampled(other.draws) if backend else other.draws).posterior
    shared = [name for name in run.draws.posterior if name in theirs]
    needed = backend.shapes if backend else () if shared else run.draws.posterior
    if missing := [name for name in needed if name not in theirs]:
        raise InputError(f"{_NOT_ONE_MODEL}: the refit lacks {missing[0]}.")
    for name in shared:
        own, found = run.draws.posterior[name], theirs[name]
        if own.shape != found.shape:
            shapes = f"{own.shape} in one and {found.shape} in the other"
            raise InputError(f"{_NOT_ONE_MODEL}: {name} has shape {shapes}.")
        if own.labels != found.labels:
            first = next(
                pair for pair in zip(own.labels, found.labels, strict=True) if pair[0] != pair[1]
            )
            raise InputError(
                f"{_NOT_ONE_MODEL}: {name}[{first[0]}] is {name}[{first[1]}] in the refit."
            )
    quantities = run.quantities_at(
        {name: as_columns(theirs[name].values).reshape(-1, *theirs[name].shape) for name in shared}
    )

    return Points(quantities, partial(_terms_at, run, quantities))


def _terms_at(run: Run, quantities: Quantities) -> Terms:
    assert run.attachment
    backend = run.attachment.backend
    return backend.terms({name: quantities.by_point(name) for name in backend.shapes})


def _numbers(into: Run, source: Run, selection: Array) -> Array:
    """The numbers that one run has for some of another's quantities, as far as it has them."""
    parts = source.quantities.split(selection)
    found = [into.quantities.of(n)[at] for n, at in parts if n in into.quantities.variables]
    return np.sort(np.hstack([[], *found])).astype(int)


def _require_same_likelihood(run: Run, other: Run, points: Points) -> None:
    own, theirs = (_observed(each) for each in (run, other))
    if own.size and theirs.size and not _same_numbers(own, theirs):
        raise InputError(f"{_NOT_ONE_MODEL}: their observed data differ.")
    if not (run.attachment or other.attachment):
        sizes = [sum(v.size for v in each.draws.log_likelihood.values()) for each in (run, other)]
        if min(sizes) > 1 and sizes[0] != sizes[1]:
            raise InputError(
                f"{_NOT_ONE_MODEL}: they have {sizes[0]:,} and {sizes[1]:,} observations."
            )
    if (
        run.attachment
        and run.attachment.terms.log_priors
        and (logs := other.log_likelihood) is not None
    ):
        # A stored log likelihood leaves out the potentials.
        forms = (points.terms.log_rest - sum(p.values()) for p in ({}, points.terms.potentials))
        if not any(is_constant(form - logs, logs) for form in forms):
            raise InputError(f"{_NOT_ONE_MODEL}: their likelihoods differ at the refit's draws.")


def _observed(run: Run) -> Array:
    """All the observed numbers, sorted; none if they are not known."""
    if run.attachment and run.attachment.backend.observed:
        parts = run.attachment.backend.observed
    else:
        saved = run.draws.other_groups().get("observed_data", {})
        parts = [array.values for array in saved.values() if array.dtype.kind in "biuf"]
    return np.sort(np.concatenate([[], *parts], axis=None))


def _same_numbers(first: Array, second: Array) -> bool:
    return first.size == second.size and np.allclose(first, second, atol=0, equal_nan=True)


def _swaps(run: Run, other: Run, points: Points) -> tuple[Swaps, Note | None]:
    """The priors that differ, and a note unless they are all known."""
    swaps: Swaps = {}
    for part in other.fitted.by_variable(other.fitted.known):
        for piece in other.fitted.on(part):
            selection = _numbers(run, other, piece.selection)
            unknown = Note("refit_prior_unknown", name=other.quantities.describe(piece.selection))
            if (
                selection.size < piece.selection.size
                or not np.isin(selection, run.fitted.known).all()
            ):
                return swaps, unknown
            olds = run.fitted.on(selection)
            if _is_unchanged(run, other, piece, olds, points):
                continue
            # An argument that the refit's own model works out can't be carried over.
            is_written = piece.prior.known and not piece.computed
            if not is_written or not (run.attachment or all(old.prior.known for old in olds)):
                return swaps, unknown
            for new in on_selection(piece.prior, selection, run.quantities, run.bounds):
                swaps[new] = run.fitted.on(new.selection)
    return swaps, None if swaps else Note("refit_priors_alike")


def _is_unchanged(
    run: Run, other: Run, piece: PriorFactor, olds: list[PriorFactor], points: Points
) -> bool:
    if not (run.attachment or all(old.prior.known for old in olds)):
        return not piece.prior.known  # two stored priors, which only the draws can compare
    theirs = other.fitted.log_density([piece])
    logs = points.log_fitted(olds)
    is_alike = np.isfinite(logs).all() and is_constant(logs - theirs, theirs)
    both_known = piece.prior.known and all(old.prior.known for old in olds)
    if both_known:
        ends = {each.fixed_ends(run.quantities) for each in olds}
        return bool(is_alike) and ends == {piece.fixed_ends(other.quantities)}
    # Between flat priors only the level shows other ends.
    return bool(is_alike and (np.ptp(theirs) > 0 or np.allclose(logs, theirs)))


def _disagreement(run: Run, other: Run, member: Member) -> Note | None:
    """Refuse runs that plainly contradict their priors, and keep doubtful ones apart."""
    hint = "Or a prior that was not stated differs: state every one that does."
    ratio, quantities = member.serves[0], member.points.quantities
    if (attachment := run.attachment) and not Joint.why_not(run, ratio) and not ratio.adds_hypers:
        joint = Joint(run, [ratio])
        values: Mapping[str, Array] = {n: quantities.by_point(n) for n in attachment.backend.shapes}
        if name := attachment.misfit(
            joint.start(values, np.random.default_rng(0)), joint.log_density
        ):
            raise InputError(
                f"{_NOT_ONE_MODEL}: the refit's draws of {name} don't follow it. {hint}"
            )
    both = [own_member(run), member]
    group, *others = grouped(both, [[a.log_ratio(b.points) for b in both] for a in both])
    if others:  # without a model, nothing then checks a prior that the refit is only taken to share
        assumed = np.setdiff1d(run.fitted.known, _numbers(run, other, other.fitted.known))
        if assumed.size and not attachment:
            return Note("refit_prior_unchecked", name=run.quantities.describe(assumed))
        return None
    spread = np.linspace(0, quantities.count - 1, _MOST_COMPARED).astype(int)
    chosen = np.union1d(spread, ratio.inputs(quantities)[:_MOST_COMPARED])
    rows = group.quantities.values(chosen)
    usable = np.isfinite(rows).all(axis=1) & (np.ptp(rows, axis=1) > 0)
    errors = group.pooling.disagreement(1, rows[usable])
    excess = errors.max(initial=0) - np.sqrt(2 * np.log(max(errors.size, 1)))
    if excess < limits.MOST_DISAGREEMENT:
        return None
    name = quantities.names[chosen[usable][errors.argmax() % usable.sum()]]
    if excess > limits.PLAIN_DISAGREEMENT:
        raise InputError(
            f"{_NOT_ONE_MODEL}: {name} differs by more than their priors explain. {hint}"
        )
    return Note("refit_disagrees", name=name)
