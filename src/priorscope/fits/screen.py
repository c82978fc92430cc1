"""Judging the posteriors along a sweep, at less than the cost of judging each."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from priorscope.fits.routes.change import Change
from priorscope.models.base import Screen
from priorscope.notes import Note
from priorscope.numerics.arrays import Array
from priorscope.progress import Progress

# Judging the weights costs ten times as much as using them, and changes slowly along a sweep.
_JUDGED_EVERY = 20


def screen(posterior_at: Callable[[int], Any], count: int) -> Screen:
    def change(i: int) -> Change:
        return posterior_at(i).change

    # A short sweep is judged in quarters at least, and the most even weights always are.
    unevenness = [np.mean(change(i).weights.values ** 2) for i in range(count)]
    evenest = int(np.argmin(np.nan_to_num(unevenness, nan=np.inf)))
    marks = sorted({evenest, *np.linspace(0, count - 1, 5).astype(int).tolist()})
    trusted = _by_bisection(lambda i: change(i).weights_suffice, marks)
    failed, progress = (
        np.flatnonzero(~trusted).tolist(),
        Progress("moving the draws along the sweep"),
    )
    moved = False
    for done, i in enumerate(failed):
        if sample := change(i).outcome:
            trusted[i], moved = True, moved or sample.moved
        progress(done / len(failed))
    notes = [Note("sweep_moved")] if moved else []
    if withheld := [i for i in marks if not trusted[i]]:
        notes.append(Note("sweep_withheld", cause=change(withheld[0]).failure))
    return Screen(trusted, not trusted[failed].any(), notes)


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
