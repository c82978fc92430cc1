"""A search's trace, completed for decisions with several conditions or with Monte Carlo errors."""

import numpy as np

from priorscope.analyses.sweep import search
from priorscope.analyses.sweep.path import Path, Setting
from priorscope.analyses.sweep.search import Span, Trace
from priorscope.language.decisions import CLOSE
from priorscope.notes import Note
from priorscope.numerics.arrays import Array, runs

# Between two values that were visited, margins and errors are interpolated at this many.
_STEPS = 64


def follow(path: Path, name: str, shown: Array, fixed: Setting) -> Trace:
    """As `search.follow`."""
    if not path.decision:
        return search.follow(path, name, shown, fixed)
    grid = shown
    if not path.decision.only:
        # The decision can change only where a condition does, and one's margin may hide another's.
        traces = (
            search.follow(path.about(each), name, shown, fixed) for each in path.decision.conditions
        )
        tips = np.unique([tip for trace in traces for tip, _ in trace.tips])
        grid = np.union1d(shown, tips[:-1] / 2 + tips[1:] / 2)
    trace, places = search.follow(path, name, grid, fixed), grid.searchsorted(shown)
    trace = trace._replace(trusted=trace.trusted[places], values=trace.values[places])
    return _with_noise(trace, path, name, fixed) if path.model.has_draws else trace


def _with_noise(trace: Trace, path: Path, name: str, fixed: Setting) -> Trace:
    """Two errors from a tipping point span the stretch around it that is too close to call.

    That is Fieller's interval. The slope at the point alone would miss where the curve levels off.
    """
    errors = dict(trace.tips)
    ends = [trace.visited[0], *np.ravel(trace.withheld), trace.visited[-1]]
    for start, stop in zip(ends[::2], ends[1::2], strict=True):
        known = np.union1d(trace.visited, [*errors])
        known = known[(known >= start) & (known <= stop)]
        for low, high in _too_close(path, name, fixed, known) if start < stop else ():
            is_cut = low == start or high == stop  # so it may go on past what was swept
            tips = [tip for tip in errors if low <= tip <= high]
            for tip in tips:
                error = max(tip - low, high - tip) / CLOSE
                errors[tip] = max(error, errors[tip]) if is_cut else error
            if (is_cut or not tips) and len(fixed) == 1:
                path.notes.append(Note("sweep_too_close", name=name, low=low, high=high))
    return trace._replace(tips=list(errors.items()))


def _too_close(path: Path, name: str, fixed: Setting, known: Array) -> list[Span]:
    assert path.decision
    table = np.array([path.measured({**fixed, name: value}) for value in known.tolist()])
    steps = np.arange((known.size - 1) * _STEPS + 1) / _STEPS

    def finely(values: Array) -> Array:
        return np.interp(steps, np.arange(known.size), values)

    measured = [(finely(values), finely(errors)) for values, errors in table.transpose(1, 2, 0)]
    grid, is_close = finely(known), np.abs(path.decision.clearance(measured)) <= CLOSE
    # Each stretch ends at the first values that are clear.
    return [
        (float(grid[max(run[0] - 1, 0)]), float(grid[min(run[-1] + 1, grid.size - 1)]))
        for run in runs(is_close)
    ]
