"""Any two posteriors from one likelihood, compared on a shared mesh."""

from functools import cached_property

import numpy as np

from priorscope.numerics.pair import Distance, Pair, UpperBounds
from priorscope.numerics.quadrature.bounds import RatioBounds
from priorscope.numerics.quadrature.mesh import build_mesh
from priorscope.numerics.quadrature.tabulated import Tabulated
from priorscope.numerics.quadrature.target import Target
from priorscope.numerics.quadrature.transport import Transport, transport


class MeshPair(Pair):
    method = "quadrature"

    def __init__(self, first: Target, second: Target) -> None:
        mesh = build_mesh([first, second])
        self._same = first.terms == second.terms
        self._posteriors = Tabulated(mesh, 0), Tabulated(mesh, 1)

    @property
    def posteriors(self) -> tuple[Tabulated, Tabulated]:
        return self._posteriors

    @cached_property
    def _moved(self) -> Transport:
        return transport(*self._posteriors)

    def distance(self) -> Distance:
        if self._same:
            return Distance(0.0, 0.0, 0.0)
        return Distance(self._moved.distance, self._moved.error, abs(self._moved.shift))

    def upper_bounds(self) -> UpperBounds:
        if self._same:
            return UpperBounds(0.0, 0.0, True)
        bounds = RatioBounds(*self._posteriors, self._moved)
        stein, variance = bounds.stein(), bounds.variance()
        # The variance form is never the lesser. If it seems so, a jump was too small for its scan.
        variance = max(variance, stein) if variance > 0.99 * stein else np.inf
        return UpperBounds(stein, variance, bounds.monotone())

    def log_evidence_ratio(self) -> float:
        return self._posteriors[1].log_evidence_over(self._posteriors[0])
