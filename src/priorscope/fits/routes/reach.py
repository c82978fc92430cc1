"""What one run's draws can't see of the posterior under other priors, element by element."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from priorscope.fits.pool.member import Member
from priorscope.fits.pool.points import Ratio
from priorscope.fits.pool.pool import Pool
from priorscope.fits.runs.bounds import likely_limits, widens
from priorscope.fits.variables.placement import PriorFactor
from priorscope.numerics.arrays import Array, LogDensity
from priorscope.numerics.draws.tails import Tails, Unseen
from priorscope.numerics.kernel import Interval

# Of one prior's elements, no more than this are looked at, evenly spread.
_MOST_ELEMENTS = 200
# Shares of the sorted draws, between which a stored log prior is averaged.
_KNOTS = np.array([0, 0.003, 0.01, 0.03, 0.1, 0.3, 0.7, 0.9, 0.97, 0.99, 0.997, 1])


def unseen_from(pool: Pool, member: Member, anchor: Ratio, ratio: Ratio) -> Unseen | None:
    """`member` was made for `anchor`. None if `ratio` has mass where that has none."""
    run = pool.run
    if anchor.extra or any(not new.prior.replaces for new in anchor.swaps):
        return None
    if member is not pool.own and anchor.adds_hypers != ratio.adds_hypers:
        return None
    picked, found = member.picked(anchor), np.zeros(member.points.size)
    pulls = [np.zeros(0)]
    for old, new in _pairs(anchor, ratio):
        if member is not pool.own or ratio.widened:
            if new.prior.known and widens(run, old, new):
                return None
            if not new.prior.known and old.prior.known and old.prior.support() != new.limits:
                return None
        key, find = (
            (member, anchor, old.selection.tobytes()),
            partial(_tails, pool, member, old, picked),
        )
        if not (_is_elementwise(new) and (tails := pool.remember(key, find))):
            continue
        if prior := new.prior.scalar:
            marks = [mark for part in prior.components for mark in part.family.landmarks]
        unseen = tails.unseen(_log_density(member, new), marks if prior else [])
        np.add.at(found, picked, unseen.weights)
        pulls.append(unseen.pull)
    return Unseen(found, np.hstack(pulls))


def _pairs(anchor: Ratio, ratio: Ratio) -> Iterator[tuple[PriorFactor, PriorFactor]]:
    """The priors before and after, on each set of quantities where they differ."""
    changed = np.union1d(anchor.replaced, ratio.replaced)
    before, after = _overlaid(anchor, ratio, changed), _overlaid(ratio, anchor, changed)
    for old, new in ((old, new) for old in before for new in after if old.prior != new.prior):
        if (shared := np.intersect1d(old.selection, new.selection)).size:
            yield old.on(few(shared, old)), new.on(few(shared, old))


def few(selection: Array, piece: PriorFactor) -> Array:
    return (
        selection if piece.prior.constraint else selection[:: 1 + selection.size // _MOST_ELEMENTS]
    )


def _overlaid(ratio: Ratio, other: Ratio, changed: Array) -> list[PriorFactor]:
    """A ratio's own priors, and the fitted ones where only the other has new ones."""
    rest = np.setdiff1d(changed, ratio.replaced)
    kept = [old.on(own) for old in other.olds if (own := np.intersect1d(old.selection, rest)).size]
    return [*(new for new in ratio.swaps if new.prior.replaces), *kept]


def _is_elementwise(piece: PriorFactor) -> bool:
    return piece.prior.known and not (piece.prior.constraint or piece.hypers)


def _tails(pool: Pool, member: Member, old: PriorFactor, picked: Array) -> Tails | None:
    values = member.points.quantities.values(old.selection)[:, picked]
    log_prior, limits = None, likely_limits(pool.run, old) if old.prior.known else old.limits
    if _is_elementwise(old):
        log_prior = _log_density(member, old)
        limits = _within(old.fixed_ends(pool.run.quantities), limits)
    elif not old.prior.known and member is pool.own:
        log_prior = _stored_log_density(pool, old, values)
        name = next(pool.run.quantities.split(old.selection))[0]
        limits = _within(
            (pool.run.attachment and pool.run.attachment.support(name)) or limits, limits
        )
    return log_prior and Tails(values, log_prior, limits)


def _within(ends: Interval, limits: Interval) -> Interval:
    return max(ends[0], limits[0]), min(ends[1], limits[1])


def _log_density(member: Member, piece: PriorFactor) -> LogDensity:
    """With one row an element, and any quantities that it names at their medians."""
    named = piece.arguments(member.points.quantities, piece.selection)
    given = {name: np.median(draws, axis=-1, keepdims=True) for name, draws in named.items()}
    return partial(piece.prior.log_density, given=given)


def _stored_log_density(pool: Pool, old: PriorFactor, values: Array) -> LogDensity | None:
    """Straight lines through its averages, which go on past the draws."""
    stored = [pool.run.fitted.stored_for(number) for number in old.selection]
    if any(logs is None for logs in stored):
        return None
    starts = np.unique((_KNOTS[:-1] * values.shape[1]).astype(int))
    order, counts = values.argsort(axis=1), np.diff(starts, append=values.shape[1])
    knots, levels = (
        np.add.reduceat(np.take_along_axis(np.array(rows), order, axis=1), starts, axis=1) / counts
        for rows in (values, stored)
    )
    return partial(_on_lines, knots, levels)


def _on_lines(knots: Array, levels: Array, theta: Array) -> Array:
    slopes = np.nan_to_num(np.diff(levels) / np.diff(knots))
    lines = (theta[..., None] > knots[:, None, 1:-1]).sum(axis=-1)
    start, level, slope = (np.take_along_axis(v, lines, axis=1) for v in (knots, levels, slopes))
    return level + slope * (theta - start)
