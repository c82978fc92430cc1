"""Coordinates in which a level of a hierarchy has no funnel.

As a shared scale falls, the posterior narrows to a neck that no sampler enters. Drawing the elements
in as a normal model would keeps the coordinates' spread the same at every scale. Any such map is
exact, so one that suits the prior poorly costs only efficiency.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np

from priorscope.fits.samplers.layout import Layout
from priorscope.fits.variables.placement import PriorFactor
from priorscope.fits.variables.quantities import Quantities
from priorscope.numerics.arrays import Array, Numbers
from priorscope.numerics.kernel import Points
from priorscope.numerics.transforms import from_line, to_line
from priorscope.priors.family import exploring

_STEP = 1e-3


class Level:
    """`drawn` are the fit's own rows."""

    def __init__(self, piece: PriorFactor, columns: Array, layout: Layout, drawn: Array) -> None:
        self.piece, self.columns = piece, columns
        self._ends = np.transpose([layout.ends_of(number) for number in piece.selection])[..., None]
        own = np.ma.masked_invalid(drawn[:, columns])
        self._mean = own.mean(axis=0).filled(0)[:, None]
        self._variance = own.var(axis=0).filled(1)[:, None]

    @classmethod
    def of(
        cls, piece: PriorFactor, layout: Layout, quantities: Quantities, drawn: Array
    ) -> Self | None:
        """None unless the prior is a level, and each of its elements has a coordinate of its own."""
        if not piece.prior.is_conditional:
            return None
        found = [layout.column_of(number) for number in piece.selection]
        if None in found:
            return None
        level = cls(piece, np.array(found), layout, drawn)
        # The scale of a positive parameter only shifts its log, which makes no funnel.
        is_level = piece.hypers or np.ptp(np.log(level._bulk_at(quantities, ())[1])) > 1e-3
        return level if is_level else None

    @exploring()
    def shrink(self, rows: Array, at: Quantities, hypers: Sequence[Array]) -> Array:
        """Move its columns in place, and give the log Jacobian. `at` has the quantities that it names."""
        centre, scale = self._bulk_at(at, hypers)
        kept = np.broadcast_to(1 / (1 + self._variance / scale**2), (self.columns.size, len(rows)))
        spread = kept**0.5 * (rows[:, self.columns].T - self._mean)
        rows[:, self.columns] = (centre + kept * (self._mean - centre) + spread).T
        return np.log(kept).sum(axis=0) / 2

    def _bulk_at(self, at: Quantities, hypers: Sequence[Array]) -> tuple[Numbers, Numbers]:
        """The prior's centre and width in the coordinates: as declared, or from a parabola."""
        given = self.piece.arguments(at, self.piece.selection)
        family = self.piece.prior.components_at(given, hypers)[0].family
        (low, high), whole = self._ends, family.whole
        if whole.located_at is not None and whole.scale_name:
            width = getattr(whole, whole.scale_name)
            margin = np.minimum(width, (high - low) / 2)
            centre = to_line(np.clip(whole.located_at, low + margin, high - margin), low, high)
            return centre, width / np.exp(from_line(centre, low, high)[1])
        start = to_line(family.centre, low, high) if hasattr(family, "centre") else self._mean
        near = (from_line(start + step, low, high) for step in (-_STEP, 0, _STEP))
        below, middle, above = (family.log_kernel(Points.at(theta)) + logs for theta, logs in near)
        bend = (2 * middle - below - above) / _STEP**2
        is_peak = bend > 1e-3
        centre = start + np.where(is_peak, (above - below) / (2 * _STEP) / bend, 0)
        return centre, np.where(is_peak, bend**-0.5, np.inf)
