"""Judging the posteriors along a sweep, at less than the cost of judging each."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from priorscope.fits.routes.change import Change
from priorscope.fits.routes.pooled import can_run, is_open
from priorscope.models.base import Screen
from priorscope.notes import Note
from priorscope.numerics.arrays import Array

# Judging the weights costs ten times as much as using them, and changes slowly along a sweep.
_JUDGED_EVERY = 20


def screen(posterior_at: Callable[[int], Any], count: int) -> Screen:
    def change(i: int) -> Change:
        return posterior_at(i).change

    # A short sweep is judged in quarters at least, and the most even weights always are.
    evenest = int(np.argmax([change(i).weights.even_draws for i in range(count)]))
    marks = sorted({evenest, *np.linspace(0, count - 1, 5).astype(int).tolist()})
    own = _by_bisection(lambda i: _own_draws_suffice(change(i)), marks)
    for i in (i for i in range(count) if change(i).has_bare_peak):
        own[i] = _own_draws_suffice(change(i))
    pool, others = change(0).pool, np.flatnonzero(~own).tolist()
    while True:
        # Between two posteriors that have draws of their own, even weights are enough.
        anchors = [
            i
            for i in range(count)
            if own[i] or (not pool.is_one_run and pool.serves(change(i).ratio))
        ]
        for i in range(min(anchors, default=0), max(anchors, default=-1) + 1):
            if own[i] or (not pool.is_one_run and not change(i).flaw):
                change(i).vouch()
        if not (thin := [i for i in others if not change(i).flaw and is_open(change(i))]):
            break
        pool.run_for([change(i).ratio for i in thin])
    trusted = own.copy()
    trusted[others] = [change(i).outcome is not None for i in others]
    notes = [Note("sweep_sampled")] if pool.made and not pool.is_one_run else []
    if withheld := np.flatnonzero(~trusted).tolist():
        first = next((i for i in marks if not trusted[i]), withheld[0])
        notes.append(Note("sweep_withheld", cause=change(first).failure))
    return Screen(trusted, notes=notes)


def _own_draws_suffice(change: Change) -> bool:
    if not change.alone:
        return False
    return not (change.pool.may_grow and change.has_much_unseen and can_run(change))


def _by_bisection(judge: Callable[[int], bool], marks: list[int]) -> Array:
    """A verdict for each index up to the last mark. Near ones that agree answer for those between."""
    verdicts = np.zeros(marks[-1] + 1, dtype=bool)
    verdicts[marks] = [judge(mark) for mark in marks]
    stretches = list(pairwise(marks))
    while stretches:
        low, high = stretches.pop()
        if high - low <= _JUDGED_EVERY and verdicts[low] == verdicts[high]:
            verdicts[low:high] = verdicts[low]
        elif high - low > 1:
            middle = (low + high) // 2
            verdicts[middle] = judge(middle)
            stretches += [(low, middle), (middle, high)]
    return verdicts
