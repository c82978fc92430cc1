"""A sweep over two names: lines along the first, at enough values of the second."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from itertools import groupby, product
from typing import Any, NamedTuple

import numpy as np

from priorscope.analyses.sweep.calling import follow
from priorscope.analyses.sweep.gauges import Readings, jumps, readings
from priorscope.analyses.sweep.path import Path, Setting, Settings
from priorscope.analyses.sweep.search import Refined, Trace, refine, search_grid, searched
from priorscope.errors import InputError
from priorscope.notes import Note
from priorscope.numerics.arrays import Array

MOST_LINES = 300


class _Turn(NamedTuple):
    """A visited value at which a line's margin is nearer to zero than at its neighbours."""

    place: float
    beside: float
    margin: float
    bend: float


class Plane:
    def __init__(self, path: Path, grids: Mapping[str, Array]) -> None:
        self._path, self._lines = path, dict[float, Trace]()
        (self._first, self._along), (self._second, self._across) = grids.items()
        few = (
            np.unique(grid[np.linspace(0, grid.size - 1, 3).astype(int)]) for grid in grids.values()
        )
        settings = (
            dict(zip(grids, point, strict=True)) for point in product(*map(np.ndarray.tolist, few))
        )
        path.model.prepare(map(path.at, settings))

    def line(self, at: float) -> Trace:
        if at not in self._lines:
            fixed = {self._first: np.nan, self._second: at}
            self._lines[at] = follow(self._path, self._first, self._along, fixed)
        return self._lines[at]

    def search(self) -> tuple[list[float], list[Any], list[Any]]:
        """The lines to report, and the tipping points and withheld places that lie on none."""
        chosen: list[float] = self._across.tolist()
        if not self._path.decision:
            return chosen, [], []
        found = self._refined(lambda at: self.line(at).readings)
        ends = self._along[[0, -1]].tolist()
        withheld = [(*ends, low / 2 + high / 2) for low, high in found.unresolved]
        if withheld:
            self._path.notes.append(Note("sweep_unresolved"))
        for at in [*self._summits()]:
            with suppress(InputError):  # such as a scale that touches 0 between two values
                self.line(at)
        # Each stretch of like lines is reported by one at least.
        stretches = [[*run] for _, run in groupby(sorted(self._lines), self._pattern)]
        tips = []
        if len(stretches) > 1 and not any(self.line(at).tips for at in chosen):
            tips = self._tips_across()
        chosen += [run[len(run) // 2] for run in stretches if set(chosen).isdisjoint(run)]
        return sorted(chosen), tips, withheld

    def highest(self, heights: Callable[[Settings], Array]) -> tuple[Setting, float]:
        """Where a function of the prior is greatest, and its value there. NaN is a gap."""
        names = self._first, self._second

        @cache
        def line(at: float) -> Refined:
            return searched(self._path, self._first, self._along, {names[0]: np.nan, names[1]: at})

        def at_points(points: Array) -> Array:
            return np.nan_to_num(heights(dict(zip(names, points.T, strict=True))), nan=-np.inf)

        places = self._refined(lambda at: line(at).readings).grid
        points = np.array([(value, at) for at in places.tolist() for value in line(at).grid])
        value, at = points[at_points(points).argmax()]
        beside, next_at = _neighbour(line(at).grid, value), _neighbour(places, at)
        corners = np.array([(value, at), (beside, at), (value, next_at)])
        best, depth = self._lowest(lambda point: -at_points(np.array([point]))[0], corners)
        return dict(zip(names, best, strict=True)), -depth

    def _refined(self, read: Callable[[float], Mapping[float, Readings]]) -> Refined:
        return refine(
            lambda at: (at, read(at)), self._differ, search_grid(self._across), MOST_LINES
        )

    def _differ(self, *lines: tuple[float, Mapping[float, Readings]]) -> bool:
        """Not if they pass the same readings at other places, as where a narrow band moves along."""
        if _keep_pace(*([found[x] for x in sorted(found)] for _, found in lines)):
            return False
        # They may only have been read at different values.
        for (_, own), (at, theirs) in (lines, lines[::-1]):
            for value, found in own.items():
                with suppress(InputError):
                    beside = theirs.get(value) or readings(
                        self._path.at({self._first: value, self._second: at}), self._path.decision
                    )
                    if jumps(found, beside):
                        return True
        return False

    def _pattern(self, at: float) -> tuple[int, int, bool]:
        line = self.line(at)
        return len(line.tips), len(line.holds), bool(line.withheld)

    def _tips_across(self) -> list[Any]:
        """For a boundary that runs between the shown lines without meeting any."""
        grid, tips = np.array(sorted(self._lines)), []
        for value in self._along.tolist():
            fixed = {self._first: value, self._second: np.nan}
            trace = follow(self._path, self._second, grid, fixed)
            tips += [((value, tip), error) for tip, error in trace.tips]
        return tips

    def _summits(self) -> Iterator[float]:
        """The second name's values at islands so low that they lie between the closest lines."""
        places = sorted(self._lines)
        turns = [_turns(self._lines[at]) for at in places]
        for i, at in enumerate(places):
            sides = abs(i - 1), i + 1 if i + 1 < len(places) else i - 1
            for turn in turns[i]:
                near = [(_nearest(turn, turns[j]), places[j]) for j in sides]
                rises = [abs(other.margin) - abs(turn.margin) for other, _ in near if other]
                if len(rises) < 2 or min(rises) < 0 or not max(rises):
                    continue
                # As in `crossings`: a log that bends by more than 1 may peak at any height.
                if turn.bend + sum(rises) > min(abs(turn.margin), 1):
                    other, next_at = near[np.argmin(rises)]
                    assert other
                    corners = [(turn.place, at), (turn.beside, at), (other.place, next_at)]
                    yield from self._climb(np.array(corners), np.sign(turn.margin))

    def _climb(self, corners: Array, sign: float) -> Iterator[float]:
        def margin(point: list[float]) -> float:
            assert self._path.decision
            setting = dict(zip((self._first, self._second), point, strict=True))
            return sign * self._path.decision.margin(self._path.value(setting).value)

        (_, at), least = self._lowest(margin, corners)
        if least < 0:
            yield at

    def _lowest(
        self, function: Callable[[list[float]], float], corners: Array
    ) -> tuple[list[float], float]:
        """Nelder and Mead's search from a triangle. It takes a slanting ridge as well as any other."""
        from scipy.optimize import minimize

        steps = corners[1:] - corners[0]
        low, high = np.transpose([self._along[[0, -1]], self._across[[0, -1]]])

        def point(shares: Array) -> list[float]:
            return np.clip(corners[0] + shares @ steps, low, high).tolist()

        def height(shares: Array) -> float:
            with suppress(InputError):
                return float(np.nan_to_num(function(point(shares)), nan=1e300))
            return 1e300

        options = {"initial_simplex": [[0, 0], [1, 0], [0, 1]], "xatol": 1e-4, "fatol": 1e-6}
        found = minimize(height, [0, 0], method="Nelder-Mead", options=options)
        return point(found.x), float(found.fun)


def _neighbour(grid: Array, value: float) -> float:
    return float(grid[abs(grid.searchsorted(value) - 1)])


def _keep_pace(first: list[Readings], second: list[Readings]) -> bool:
    """Whether both can be run through, never more than 1 apart: the discrete Fréchet distance."""
    keys = [*{key for found in first for key in found}]
    if not (keys and second):
        return True
    rows, table = (
        np.array([[found.get(key, np.nan) for key in keys] for found in line])
        for line in (first, second)
    )
    places = np.arange(len(table))
    entered = places == 0
    for row in rows:
        is_far = (np.abs(table - row) > 1).any(axis=1)
        last_entry, last_gap = np.maximum.accumulate(
            np.where([entered, is_far], places, -1), axis=1
        )
        reached = last_entry > last_gap
        entered = reached | np.append(False, reached[:-1])
    return bool(reached[-1])


def _turns(line: Trace) -> list[_Turn]:
    places, margins = (np.pad(values, 1, "reflect") for values in (line.visited, line.margins))
    own = margins[1:-1]
    left, right = (np.sign(own) * (side - own) for side in (margins[:-2], margins[2:]))
    return [
        _Turn(places[i + 1], places[i + 2 * (right[i] < left[i])], own[i], left[i] + right[i])
        for i in np.flatnonzero((left >= 0) & (right >= 0))
    ]


def _nearest(turn: _Turn, others: list[_Turn]) -> _Turn | None:
    """Its counterpart on another line. A level stretch stands in only if there is no true turn."""
    alike = [other for other in others if other.margin * turn.margin > 0]
    return min(alike, key=lambda t: (not t.bend, abs(t.place - turn.place)), default=None)
