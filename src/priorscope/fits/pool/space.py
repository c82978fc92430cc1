"""The coordinates that a new run moves in, and its density there."""

import numpy as np

from priorscope.fits.pool.bias import Bias, Direct, tabulated
from priorscope.fits.pool.joint import Joint
from priorscope.fits.samplers.backend import Values
from priorscope.numerics.arrays import Array
from priorscope.numerics.draws.bridge import bridge
from priorscope.numerics.draws.density_checks import near_a_wall
from priorscope.numerics.draws.neck import Neck
from priorscope.numerics.draws.nuts import Gradient
from priorscope.numerics.draws.umbrella import Frame, Umbrella

_MOST_FOR_PARTICLES, _MOST_NECKS = 10, 3


class Space:
    """`cloud` holds points near the density. With `is_exact`, tables don't stand in for the priors."""

    def __init__(
        self, joint: Joint, start: Values, is_exact: bool, rng: np.random.Generator
    ) -> None:
        def scanned(joint: Joint) -> tuple[Umbrella, Array]:
            rows = joint.start(start, rng)
            return Umbrella(
                joint.log_density, rows, joint.plain_axes, joint.marks(), joint.reach
            ), rows

        umbrella, rows = scanned(joint)
        has_gradient = joint.layout.backend.is_differentiable
        tables = tabulated(joint, umbrella, rows) if has_gradient and not is_exact else None
        if has_gradient and not tables and (lean := joint.lean()):
            joint, (umbrella, rows) = lean, scanned(lean)
        self.bias: Bias = tables or Direct(joint, umbrella)
        self.joint, self.has_whole_numbers = joint, joint.layout.discrete.any()
        fixed = np.pad(joint.layout.discrete, (0, joint.size - joint.layout.size))
        self._has_valleys, self._necks = umbrella.bias.any(), list[Neck]()
        held = fixed | np.isin(np.arange(joint.size), umbrella.axes[umbrella.stretched])
        changed = joint.layout.columns_of(np.unique(np.hstack([r.replaced for r in joint.ratios])))
        for _ in range(_MOST_NECKS if has_gradient else 0):
            if not (neck := Neck.of(rows, joint.scales, changed, held, self._without_necks())):
                break
            self._necks.append(neck)
            rows = neck.widened(rows)
        spread = umbrella.spread(rows, rng)
        self.frame = Frame(umbrella, spread, fixed)
        self.cloud = self.frame.whitened(spread)

    def rows(self, points: Array) -> tuple[Array, Array]:
        """The joint density's own coordinates, and the log Jacobian."""
        rows, log_jacobian = self.frame.rows(points)
        for neck in reversed(self._necks):
            rows, more = neck.narrowed(rows)
            log_jacobian = log_jacobian + more
        return rows, log_jacobian

    def log_density(self, points: Array) -> Array:
        rows, log_jacobian = self.rows(points)
        return np.fmax(self.bias.log_density(rows) + log_jacobian, -np.inf)

    def gradient(self) -> Gradient:
        return self.frame.pulled_back(self._without_necks())

    def _without_necks(self) -> Gradient:
        density = self.bias.gradient()
        for neck in self._necks:
            density = neck.pulled_back(density)
        return density

    @property
    def suits_particles(self) -> bool:
        """NUTS diverges at a wall, and is slow between peaks. Particles need few dimensions."""
        is_small = self.joint.size <= _MOST_FOR_PARTICLES and not self.has_whole_numbers
        return (self._has_valleys and is_small) or self.is_walled(self.cloud)

    def is_walled(self, points: Array) -> bool:
        return not self.has_whole_numbers and near_a_wall(points, self.log_density)

    def log_evidence(self, points: Array, seed: int) -> tuple[float, float]:
        return bridge(points, self.log_density, np.random.default_rng(seed))[:2]
