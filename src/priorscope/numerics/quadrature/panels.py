"""Cutting the line into panels, in the log of the distance to the nearest landmark.

That one coordinate makes singular ends, spikes, kinks and power-law tails all smooth.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from priorscope.numerics.arrays import Array
from priorscope.numerics.kernel import Landmark, Points

# Past the densities' own scales only power laws remain, so edges spread out geometrically.
# The last, 1e12 from the first, is far enough for a shape of 1e-10.
_REACH = [(4.0**k - 1) * 4 / 3 for k in range(1, 21)]
_INWARD = [-reach for reach in reversed(_REACH)]


@dataclass(frozen=True)
class Panels:
    """Panels in order along the line. `start` and `stop` are log offsets from the anchor."""

    anchor: Array
    side: Array
    start: Array
    stop: Array

    def __len__(self) -> int:
        return self.anchor.size

    def __getitem__(self, rows: Any) -> "Panels":
        return Panels(self.anchor[rows], self.side[rows], self.start[rows], self.stop[rows])

    @property
    def half_width(self) -> Array:
        return np.abs(self.stop - self.start) / 2

    def points(self, t: Array) -> Points:
        """One row of points a panel, at positions `t` between −1 and 1."""
        log_offset = self.start[:, None] + (self.stop - self.start)[:, None] * ((t + 1) / 2)
        return Points(self.anchor[:, None], self.side[:, None], log_offset)

    def split(self, counts: Array) -> "Panels":
        """Each panel cut into its count of equal parts."""
        parent = np.repeat(np.arange(len(self)), counts)
        place = np.arange(parent.size) - (np.cumsum(counts) - counts)[parent]
        start, step = self.start[parent], ((self.stop - self.start) / counts)[parent]
        edges = start + step * place, start + step * (place + 1)
        return Panels(self.anchor[parent], self.side[parent], *edges)

    def locate(self, theta: Array) -> tuple[Array, Array]:
        """The panel of each value and the position in it. In a gap, the end of the one before."""
        anchors = np.unique(self.anchor)
        nearest = anchors[np.searchsorted(anchors[:-1] / 2 + anchors[1:] / 2, theta)]
        # An anchor that has no panels was skipped, so look from both neighbours.
        row = np.zeros(theta.shape, dtype=int)
        own = 2.0 * np.searchsorted(anchors, self.anchor) + (self.side > 0)
        keys = own + 1j * (self.side * self.start)  # complex numbers sort by real part first
        place = np.searchsorted(anchors, nearest)
        for index in (np.maximum(place - 1, 0), place, np.minimum(place + 1, anchors.size - 1)):
            offset = theta - anchors[index]
            side = np.where(offset > 0, 1.0, -1.0)
            along = np.clip(side * np.log(np.abs(offset)), -1e300, 1e300)
            found = np.searchsorted(keys, 2.0 * index + (side > 0) + 1j * along, "right") - 1
            begun = (found >= 0) & (self.anchor[found] == anchors[index])
            row = np.where(begun, np.maximum(row, found), row)
        offset = self.side[row] * (theta - self.anchor[row])
        log_offset = np.log(np.maximum(offset, 0))
        t = 2 * (log_offset - self.start[row]) / (self.stop - self.start)[row] - 1
        return row, np.clip(t, -1, 1)


def lay_edges(landmarks: Sequence[Landmark], ends: Sequence[float], step: float) -> Points:
    """Edges in order along the line, `step` apart in log offset at the landmarks' scales."""
    lower, upper = min(ends), max(ends)
    marks = landmarks or [Landmark(min(max(0.0, lower), upper), 1.0)]
    places = {*ends, *(mark.position for mark in marks if lower < mark.position < upper)}
    anchors = sorted(place for place in places if math.isfinite(place))
    runs: list[tuple[float, float, int]] = []
    logs: list[float] = []
    for i, anchor in enumerate(anchors):
        scales = [max(mark.scale, abs(anchor - mark.position), 1e-305) for mark in marks]
        before = anchors[i - 1] if i else lower
        after = anchors[i + 1] if i + 1 < len(anchors) else upper
        for side, gap in ((-1.0, anchor - before), (1.0, after - anchor)):
            if gap > 0:
                ladder = _ladder(min(scales), min(max(scales), 1e305), gap, step)
                logs += ladder if side > 0 else reversed(ladder)
                runs.append((anchor, side, len(ladder)))
    table = np.array(runs)
    counts = table[:, 2].astype(int)
    return Points(table[:, 0].repeat(counts), table[:, 1].repeat(counts), np.array(logs))


def _ladder(finest: float, widest: float, gap: float, step: float) -> list[float]:
    """Rising log offsets, out to half the gap to the next anchor."""
    top = math.log(gap) - math.log(2) if gap < math.inf else math.log(widest) + 2.5
    base = min(math.log(finest), top) - 1
    count = math.ceil((top - base) / step)
    ladder = [base + reach for reach in _INWARD]
    ladder += [base + (top - base) * k / count for k in range(count + 1)]
    return ladder if gap < math.inf else ladder + [top + reach for reach in _REACH]
