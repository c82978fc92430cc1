"""What a prior is worth in observations, by three definitions."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from priorscope.models.planning.sampling import Sampling
from priorscope.numerics.arrays import Array, Numbers, column, log_sum_exp, runs
from priorscope.numerics.kernel import Interval, Points
from priorscope.numerics.quadrature.windows import log_integrals, spaced_out
from priorscope.priors.scalar import ScalarPrior

_STENCIL = np.arange(-2.0, 3)
_SLOPE, _BEND = np.array([1, -8, 0, 8, -1]) / 12, np.array([-1, 16, -30, 16, -1]) / 12


class Information:
    """Undefined sizes are NaN."""

    def __init__(self, sampling: Sampling, prior: ScalarPrior) -> None:
        self._sampling, self._prior = sampling, prior

    @property
    def smooth(self) -> bool:
        return all(component.family.smooth for component in self._prior.components)

    def moment(self) -> float:
        """The size of the conjugate prior that has the same mean and variance."""
        mean, variance = self._prior.mean(), self._prior.std() ** 2
        if not (np.isfinite(mean) and np.isfinite(variance)):
            return np.nan
        return self._sampling.moment_size(mean, variance)

    def elir(self) -> float:
        """The prior mean of −(log prior)″ over one observation's information.

        For a mixture it is its parts' mean, less what their disagreement about the slope costs.
        """
        total = sum(
            weight * own for (weight, _), own in zip(self._prior.parts, self._own, strict=True)
        )
        return total if np.isnan(total) else total - self._disagreement

    def at_edges(self) -> float:
        """What ELIR leaves out: it sees curvature, and so not the edges at which a density stops.

        A part with an edge counts for its moment size, if that is more. For a beta or a gamma with
        a shape of 1, that is ELIR's own limit as the shape falls to 1.
        """
        return sum(
            weight * np.fmax(self._size_by_moments(part) - own, 0)
            for (weight, part), own in zip(self._prior.parts, self._own, strict=True)
            if any(np.isfinite(end) and part.logpdf(end) > -np.inf for end in part.support())
        )

    def _size_by_moments(self, part: ScalarPrior) -> float:
        size = Information(self._sampling, part).moment()
        if not np.isnan(size):
            return size
        # Without moments or a conjugate family, it is still a ratio of variances.
        middle, width = part.centre
        return (
            self._sampling.unit_variance(middle)
            / (part.std() if part.std() < np.inf else width) ** 2
        )

    @cached_property
    def _own(self) -> list[float]:
        return [self._own_elir(part) for _, part in self._prior.parts]

    @cached_property
    def _disagreement(self) -> float:
        if len(self._prior.parts) == 1:
            return 0.0
        cost = self._expect(self._prior, self._log_disagreement, 129)
        if np.isnan(cost):  # one grid can't resolve parts that are far apart or truncated
            cost = sum(
                w * self._expect(part, self._log_disagreement) for w, part in self._prior.parts
            )
        return cost

    def _own_elir(self, part: ScalarPrior) -> float:
        law = self._sampling.law
        shapes = part.conjugate(law) if law else None
        if shapes and (exact := self._sampling.conjugate_elir(*shapes)) is not None:
            return exact

        def one_sign(sign: float) -> float:
            def integrand(points: Points) -> Array:
                _, bend, unit = self._derivatives(part, points)
                return np.log(np.maximum(-sign * bend, 0)) + self._log_lever(points, unit)

            return self._expect(part, integrand)

        gain, loss = one_sign(1), one_sign(-1)
        return 0.0 if abs(gain - loss) < 1e-7 * gain else gain - loss

    def _log_lever(self, points: Points, unit: Array) -> Array:
        """The log of the unit variance over unit²."""
        return self._sampling.log_unit_variance(points) - 2 * np.log(unit)

    def _log_disagreement(self, points: Points) -> Array:
        logs = np.array(
            [np.log(w) + p.target().log_prior(points) - p.log_mass for w, p in self._prior.parts]
        )
        shares = np.exp(logs - log_sum_exp(logs, axis=0))
        derivatives = [self._derivatives(part, points) for _, part in self._prior.parts]
        unit = derivatives[0][2]
        slopes = np.nan_to_num([slope * (unit / own) for slope, _, own in derivatives])
        spread = (shares * (slopes - (shares * slopes).sum(axis=0)) ** 2).sum(axis=0)
        return np.log(spread) + self._log_lever(points, unit)

    def _derivatives(self, part: ScalarPrior, points: Points) -> tuple[Array, Array, Array]:
        """The log density's first two derivatives, in a unit of length that is also returned."""
        family = part.components[0].family.whole  # a half-normal's formula holds past its end
        unit: Numbers = np.inf
        if family.location_name:
            unit = (
                np.abs(points.minus(family.landmarks[0].position)) / 3 + family.landmarks[0].scale
            )
        for end in filter(np.isfinite, family.support):
            unit = np.minimum(unit, np.abs(points.minus(end)))
        unit = np.where(unit < np.inf, unit, np.ones(points.offset.shape))
        offsets = points.offset[..., None] + 3e-3 * unit[..., None] * _STENCIL
        logs = family.log_kernel(
            Points(column(points.anchor), np.sign(offsets), np.log(np.abs(offsets)))
        )
        bend = logs @ _BEND / 9e-6
        # Rounding must not pass for curvature, which a division by θ would blow up.
        bend[np.abs(bend) < 3e-9 * (1 + np.abs(logs[..., 2]))] = 0
        slope = logs @ _SLOPE / 3e-3
        return np.where(np.abs(slope) < 1e-11 * (1 + np.abs(logs[..., 2])), 0, slope), bend, unit

    def _expect(
        self, part: ScalarPrior, log_function: Callable[[Points], Array], least: int = 1025
    ) -> float:
        """The mean of a positive function, or NaN if a grid of `least` points or more can't find it."""
        (low, high), (middle, width) = part.support(), part.centre
        if not (low < middle < high and np.isfinite(part.interval(1 - 1e-6)).all()):
            return np.nan  # it has mass beyond the reach of floats
        # Each half runs in the log of the distance from its end, or if it has none, from the middle.
        ends = np.array([[low], [high]])
        finite = np.isfinite(ends)
        anchor, side = np.where(finite, ends, middle), np.where(finite, [[1], [-1]], [[-1], [1]])
        log_reach, masses = np.log(np.where(finite, np.abs(middle - ends), width)), []

        def integrand(t: Array) -> Array:
            y, log_slope = spaced_out(t)
            y = np.clip(y, -690, 300)
            share = -np.logaddexp(0, -y)
            points = Points(anchor, side, log_reach + np.where(finite, share, y))
            stretch = points.log_offset + finite * (share - y) + log_slope
            log_mass = part.target().log_prior(points) - part.log_mass + stretch
            masses.append(np.nansum(np.exp(log_mass) * (t[:, 1:2] - t[:, :1])))
            return np.fmax(log_function(points) + log_mass, -np.inf)

        value, error = log_integrals(integrand, np.full(2, -10.0), np.full(2, 10.0), 1e-7, least)
        # A grid that finds all the mass has stepped over no narrow part.
        stepped_over = len(part.components) > 1 and abs(masses[-1] - 1) > 1e-6
        settled = ((error < 1e-4) | (np.exp(value) < 1e-7)).all() and not stepped_over
        return float(np.exp(value).sum()) if settled else np.nan

    def morita(self) -> float:
        """The sample size at which a flattened prior's posterior is as curved as the prior's mode."""
        if np.isnan(self._prior.mean()):
            return np.nan
        mode: Numbers = np.float64(self._mode(self._prior.support()))
        bend = self._mixture_bend(mode)[1]
        flattened, each = self._sampling.morita_curvatures(self._prior, mode)
        return float((-bend - flattened) / each)

    def _mixture_bend(self, theta: float) -> tuple[float, float]:
        points = Points(np.array([theta]), 1.0, np.array([-np.inf]))
        logs = np.array([np.log(w) + p.log_density(np.array(theta)) for w, p in self._prior.parts])
        shares = np.exp(logs - log_sum_exp(logs))
        slopes, bends, units = np.array(
            [self._derivatives(p, points) for _, p in self._prior.parts]
        )[..., 0].T
        slope = shares @ (slopes / units)
        return slope, shares @ (bends / units**2 + (slopes / units - slope) ** 2)

    def _mode(self, support: Interval) -> float:
        grid = self._prior.nodes
        inset = 1e-9 * (self._prior.centre[1] or self._prior.std())
        grid = np.unique(
            np.clip([support[0], *grid, support[1]], support[0] + inset, support[1] - inset)
        )
        grid = grid[(grid > support[0]) & (grid < support[1])]
        if not grid.size:
            return np.nan
        logs = self._prior.log_density(grid)
        if np.ptp(logs) < 1e-12:
            return self._prior.centre[0]
        # Nodes crowd at a landmark, where rounding hides a peak, so each stretch near the top counts.
        options = [grid[0], grid[-1]]
        for run in runs(logs > logs.max() - 0.1):
            ends = grid[max(run[0] - 1, 0)], grid[min(run[-1] + 1, grid.size - 1)]
            best = grid[run[logs[run].argmax()]]
            polished = self._polished(ends[0], best, ends[1])
            # At a jump, Newton's method steps off the edge.
            options.append(
                polished
                if self._prior.log_density(np.array(polished)) > logs[run].max() - 1e-6
                else best
            )
        return float(options[self._prior.log_density(np.array(options)).argmax()])

    def _polished(self, low: float, theta: float, high: float) -> float:
        for _ in range(8):
            slope, bend = self._mixture_bend(theta)
            if not bend < 0:
                break
            theta = min(max(theta - slope / bend, low), high)
            if slope**2 < -1e-9 * bend:  # the step's own error is its square
                break
        return theta
