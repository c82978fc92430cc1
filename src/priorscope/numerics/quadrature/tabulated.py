"""A distribution read off a mesh."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from priorscope.numerics.arrays import Array, Numbers, log_sum_exp, quiet
from priorscope.numerics.distribution import Distribution
from priorscope.numerics.kernel import Interval, Kernel, Landmark, Points
from priorscope.numerics.quadrature import chebyshev
from priorscope.numerics.quadrature.mesh import Divergent, Mesh, build_mesh
from priorscope.numerics.quadrature.target import Target

# Below this much probability, a tail gets a mesh of its own to keep its relative precision.
_THIN_TAIL = 1e-7


@quiet
def tabulate(target: Target) -> "Tabulated":
    return Tabulated(build_mesh([target]), 0)


class Tabulated(Distribution):
    """One of a mesh's targets, normalised. Lengths are kept as offsets from `pivot`."""

    def __init__(self, mesh: Mesh, index: int) -> None:
        self.mesh = mesh
        self.target = mesh.layout.targets[index]
        self.log_prior = mesh.log_prior[index]
        self.log_weight = mesh.log_weight[index]
        self.has_mean, self._has_variance = mesh.layout.finite[index, 1:]
        self._log_mass = float(mesh.log_mass[index])
        self._weight = np.exp(self.log_weight)
        self._masses = self._weight @ chebyshev.WEIGHTS
        self.pivot = float(mesh.panels.anchor[self._masses.argmax()])

    @property
    def log_evidence(self) -> float:
        """The log of the target's integral."""
        return self._log_mass + self.target.log_constant

    @property
    def log_evidence_error(self) -> float:
        doubt = sum(kernel.log_error(self.mesh.points) for kernel in self.target.kernels)
        error = (
            chebyshev.roughness(self._weight).sum()
            + (self._weight * doubt @ chebyshev.WEIGHTS).sum()
        )
        return float(error + 1e-13 * (1 + abs(self.log_evidence)))

    @quiet
    def expect(self, function: Callable[[Array], Array]) -> float:
        """The mean of a function that is smooth wherever there is mass."""
        terms = np.where(self._weight > 0, self._weight * function(self.mesh.points.value), 0)
        return float((terms @ chebyshev.WEIGHTS).sum())

    def log_evidence_over(self, other: "Tabulated") -> float:
        constants = self.target.log_constant - other.target.log_constant
        return constants + (self._log_mass - other._log_mass)

    def support(self) -> tuple[float, float]:
        return min(self.target.ends), max(self.target.ends)

    @cached_property
    def first_moment(self) -> Array:
        """The integrand of E(θ − pivot), by panel and node."""
        return self.moment_about(self.pivot)

    def moment_about(self, origin: float) -> Array:
        size = np.exp(self.log_weight + self.mesh.points.log_distance(origin))
        return np.copysign(size, self.mesh.points.minus(origin))

    @cached_property
    def mean_offset(self) -> float:
        return float((self.first_moment @ chebyshev.WEIGHTS).sum())

    @cached_property
    def spread(self) -> float:
        """The mean distance from the pivot, which is within a small factor of the mean's."""
        return float((np.abs(self.first_moment) @ chebyshev.WEIGHTS).sum())

    def _log_moment(self, order: int) -> float:
        logs = self.log_weight + order * self.mesh.points.log_distance(self.pivot)
        return float(log_sum_exp((logs + np.log(chebyshev.WEIGHTS)).ravel()))

    @quiet
    def mean(self) -> float:
        return self.pivot + self.mean_offset if self.has_mean else np.nan

    @quiet
    def std(self) -> float:
        if not self._has_variance:
            return np.inf
        root = np.exp(self._log_moment(2) / 2)
        return float(root * np.sqrt(1 - (self.mean_offset / root) ** 2))

    @quiet
    def typical_width(self) -> float:
        sd = self.std()
        # This ratio of moments is at most 2 for tails that fall exponentially.
        if sd < np.inf and self._log_moment(3) + np.log(self.spread) - 2 * self._log_moment(2) < 1:
            return sd
        low, high = self._quantile_points(np.array([0.16, 0.84])).minus(self.pivot).ravel()
        return self._sd_unless_too_wide(sd, (high - low) / 2)

    def log_density(self, points: Points) -> Array:
        return self.target.log_value(points) - self._log_mass

    def _logpdf(self, theta: Array) -> Array:
        return np.fmax(self.log_density(Points.at(theta)), -np.inf)

    def _tail(self, theta: Array, lower: Numbers) -> Array:
        flat = theta.ravel()
        rows, t = self.mesh.panels.locate(flat)
        tail = self.partial_integrals(self._weight, rows, t)[0 if lower else 1]
        return np.clip(tail, 0, 1).reshape(theta.shape)

    @staticmethod
    def partial_integrals(values: Array, rows: Array, t: Array) -> tuple[Array, Array]:
        """The integrals of node values to the left and to the right of each position."""
        whole = np.concatenate([[0], values @ chebyshev.WEIGHTS, [0]])
        before, after = np.cumsum(whole)[rows], np.cumsum(whole[::-1])[::-1][rows + 2]
        left = chebyshev.integral_to(values[rows], t[:, None])[:, 0]
        right = chebyshev.integral_to(values[rows, ::-1], -t[:, None])[:, 0]
        return before + np.where(t > -1, left, 0), after + np.where(t < 1, right, 0)

    def _quantile(self, p: Array) -> Array:
        return self._quantile_points(p.ravel()).value.reshape(p.shape)

    def _quantile_points(self, p: Array) -> Points:
        running = np.cumsum(self._masses)
        rows = np.searchsorted(running, np.minimum(p, running[-1]))
        wanted = (p - (running - self._masses)[rows])[:, None]
        weight = self._weight[rows]
        passed = (weight @ chebyshev.TO_RUNNING_INTEGRAL[:, 1:-1] < wanted).sum(axis=1)
        low, high = chebyshev.NODES[passed, None], chebyshev.NODES[passed + 1, None]
        t = (low + high) / 2
        integral, density = weight @ chebyshev.TO_INTEGRAL_SERIES, weight @ chebyshev.TO_SERIES
        for _ in range(6):
            basis = chebyshev.basis(t)[:, 0]
            step = (np.vecdot(basis, integral) - wanted[:, 0]) / np.vecdot(basis[:, :-1], density)
            t = np.fmin(np.fmax(t - step[:, None], low), high)
            if np.abs(step).max(initial=0) < 1e-8:
                break
        return self.mesh.panels[rows].points(t)

    def flux(self, rows: Array, t: Array) -> tuple[Array, Array]:
        """τp = ∫(θ − mean)p to the right of each position, and whether it has lost precision."""
        centred = self.first_moment - self.mean_offset * self._weight
        left, right = self.partial_integrals(centred, rows, t)
        beyond = self.mesh.panels[rows].points(t[:, None]).minus(self.pivot)[:, 0]
        flux = np.where(beyond > self.mean_offset, right, -left)
        return flux, flux < _THIN_TAIL * self.spread

    def _stein_kernel(self, theta: Array) -> Array:
        flat = theta.ravel()
        flux, thin = self.flux(*self.mesh.panels.locate(flat))
        kernel = np.exp(np.log(flux) - self._logpdf(flat))
        kernel[thin] = [self.tail_stein_kernel(float(value)) for value in flat[thin]]
        return kernel.reshape(theta.shape)

    def tail_stein_kernel(self, theta: float) -> float:
        """τ(θ), from a mesh of the tail beyond θ: E(|Θ − mean|; tail) / p(θ)."""
        lower, upper = self.support()
        if not lower < theta < upper:
            return 0.0 if theta in (lower, upper) and np.isfinite(theta) else np.nan
        if self._logpdf(np.array(theta)) == -np.inf:
            return np.inf
        side = (theta, upper) if theta - self.pivot > self.mean_offset else (lower, theta)
        tail = tabulate(self.target.between(*side))
        gap = (tail.pivot - self.pivot) + (tail.mean_offset - self.mean_offset)
        return float(np.exp(np.log(abs(gap)) - tail._logpdf(np.array(theta))))


@dataclass(frozen=True)
class _Tilted(Kernel):
    base: Kernel
    slope: float
    origin: Landmark
    folded: bool
    smooth = False

    @property
    def support(self) -> Interval:
        return self.base.support

    @property
    def landmarks(self) -> tuple[Landmark, ...]:
        return (*self.base.landmarks, self.origin)

    def log_kernel(self, points: Points) -> Array:
        offset = np.clip(points.minus(self.origin.position), -1e280, 1e280)
        return self.base.log_kernel(points) + self.slope * (
            np.abs(offset) if self.folded else offset
        )

    def log_error(self, points: Points) -> Array | float:
        return self.base.log_error(points)


def tilted(
    target: Target, slope: float, origin: Landmark, folded: bool = False
) -> Tabulated | None:
    """The target times exp(slope · (θ − origin)), or of its size; None if a tail can't bear that."""
    assert target.likelihood
    target = replace(target, likelihood=_Tilted(target.likelihood, slope, origin, folded))
    # The mesh loses sight of a tail that grows faster than any power, so look far out first.
    far = origin.position + np.array([-1e100, 1e100]) * origin.scale
    if (target.log_value(Points.at(far)) > 1e50).any():
        return None
    try:
        return tabulate(target)
    except Divergent:
        return None
