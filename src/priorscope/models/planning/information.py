"""What a prior is worth in observations, by three definitions."""

from collections.abc import Callable

import numpy as np

from priorscope.models.planning.sampling import Sampling, Successes, SumOfSquares, WaitingTime
from priorscope.numerics.arrays import Array, log_sum_exp
from priorscope.numerics.exact import laws
from priorscope.numerics.kernel import POSITIVE, UNIT, Interval
from priorscope.numerics.points import Points
from priorscope.numerics.quadrature.peaks import climb, local_maxima
from priorscope.numerics.quadrature.windows import log_integrals
from priorscope.priors import families
from priorscope.priors.prior import Prior

# Morita's comparison prior has this many times the variance, as in RBesT.
_FLATTENING = 100
_STENCIL = np.arange(-2.0, 3)[:, None]
_SLOPE, _BEND = np.array([1, -8, 0, 8, -1]) / 12, np.array([-1, 16, -30, 16, -1]) / 12


class Information:
    """Undefined sizes are NaN."""

    def __init__(self, sampling: Sampling, prior: Prior) -> None:
        self._sampling, self._prior = sampling, prior

    @property
    def smooth(self) -> bool:
        return all(component.family.smooth for component in self._prior.components)

    def moment(self) -> float:
        """The size of the conjugate prior that has the same mean and variance."""
        mean, variance = self._prior.mean(), self._prior.std() ** 2
        if not (np.isfinite(mean) and np.isfinite(variance)):
            return np.nan
        if isinstance(self._sampling, SumOfSquares):
            return 2 * (mean**2 / variance + 2) if self._sampling.power == 1 else np.nan
        return self._sampling.unit_variance(mean) / variance - isinstance(self._sampling, Successes)

    def elir(self) -> float:
        """The prior mean of −(log prior)″ over one observation's information.

        For a mixture it is its parts' mean, less what their disagreement about the slope costs.
        """
        total = sum(weight * self._own_elir(part) for weight, part in self._prior.parts)
        if len(self._prior.parts) > 1 and not np.isnan(total):
            total -= sum(
                w * self._expect(part, self._log_disagreement) for w, part in self._prior.parts
            )
        return total

    def _own_elir(self, part: Prior) -> float:
        family, sampling = part.components[0].family, self._sampling
        if (
            isinstance(family, families.Beta)
            and part.support() == UNIT
            and isinstance(sampling, Successes)
        ):
            # The integral is discontinuous at a shape of 1, and diverges below.
            a, b = family.alpha, family.beta
            return b * (a > 1) + a * (b > 1) if min(a, b) >= 1 else np.nan

        if (
            isinstance(family, families.Gamma)
            and part.support() == POSITIVE
            and sampling.law is laws.Gamma
        ):
            size = family.rate * (family.shape > 1) if sampling.discrete else family.shape - 1
            return size if family.shape >= 1 else np.nan

        def one_sign(sign: float) -> float:
            def integrand(points: Points) -> Array:
                _, bend, unit = self._derivatives(part, points)
                return np.log(np.maximum(-sign * bend, 0)) + self._log_lever(points, unit)

            return self._expect(part, integrand)

        return one_sign(1) - one_sign(-1)

    def _log_lever(self, points: Points, unit: Array) -> Array:
        """The log of the unit variance over unit²."""
        if isinstance(self._sampling, Successes):
            return points.log_distance(0.0) + points.log_distance(1.0) - 2 * np.log(unit)
        return np.log(self._sampling.unit_variance(points.value)) - 2 * np.log(unit)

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

    def _derivatives(self, part: Prior, points: Points) -> tuple[Array, Array, Array]:
        """The log density's first two derivatives, in a unit of length that is also returned."""
        family = part.components[0].family
        family = getattr(family, "whole", family)  # a half-normal's formula holds past its end
        unit = (
            np.abs(points.minus(part.centre[0])) / 3 + part.centre[1]
            if family.location_name
            else np.inf
        )
        for end in family.support:
            unit = np.minimum(unit, np.abs(points.minus(end)))
        unit = np.where(np.isfinite(unit), unit, part.centre[1])
        offsets = points.offset + 3e-3 * unit * _STENCIL
        logs = family.log_kernel(Points(points.anchor, np.sign(offsets), np.log(np.abs(offsets))))
        bend = _BEND @ logs / 9e-6
        # Rounding must not pass for curvature, which a division by θ would blow up.
        bend[np.abs(bend) < 3e-9 * (1 + np.abs(logs[2]))] = 0
        slope = _SLOPE @ logs / 3e-3
        return np.where(np.abs(slope) < 1e-11 * (1 + np.abs(logs[2])), 0, slope), bend, unit

    def _expect(self, part: Prior, log_function: Callable[[Points], Array]) -> float:
        """A part's mean of a positive function, in the log of the distance from each end or centre."""
        (low, high), middle, total = part.support(), part.centre[0], 0.0
        for end in (low, high):
            anchor, side = (
                (end, np.sign(middle - end)) if np.isfinite(end) else (middle, np.sign(end))
            )

            def integrand(
                t: Array, anchor: float = anchor, side: float = side, end: float = end
            ) -> Array:
                y = np.clip(3 * np.sinh(t / 3), -690, 300)
                share = -np.logaddexp(0, -y)
                log_offset = (
                    np.log(abs(middle - end)) + share
                    if np.isfinite(end)
                    else np.log(part.centre[1]) + y
                )
                points = Points(anchor, side, log_offset)
                stretch = (
                    log_offset + (share - y if np.isfinite(end) else 0) + np.log(np.cosh(t / 3))
                )
                logs = (
                    log_function(points) + part.target().log_prior(points) - part.log_mass + stretch
                )
                return np.fmax(logs, -np.inf)

            value, error = log_integrals(integrand, -10.0, 10.0, 1e-7, 1025)
            total += float(np.exp(value)) if error < 1e-4 or np.exp(value) < 1e-7 else np.nan
        return float(total)

    def morita(self) -> float:
        """The sample size at which a flattened prior's posterior is as curved as the prior's mode."""
        mode = self._mode(self._prior.support())
        mean = self._prior.mean()
        sampling = self._sampling
        if np.isnan(mean) or (isinstance(sampling, SumOfSquares) and sampling.power == 2):
            return np.nan
        bend = self._mixture_bend(mode)[1]
        if isinstance(sampling, Successes):
            flattened = (mode / _FLATTENING - 1) / mode**2 + ((1 - mode) / _FLATTENING - 1) / (
                1 - mode
            ) ** 2
            each = mean / mode**2 + (1 - mean) / (1 - mode) ** 2
        elif sampling.discrete:
            flattened, each = (mode / _FLATTENING - 1) / mode**2, mean / mode**2
        elif isinstance(sampling, WaitingTime):
            flattened, each = (1 / _FLATTENING - 1) / mode**2, 1 / mode**2
        elif isinstance(sampling, SumOfSquares):
            flattened, each = (1 / _FLATTENING - 1) / mode**2, (mean / mode - 0.5) / mode**2
        else:
            widest = max(part.std() for _, part in self._prior.parts)
            flattened = 1 / (_FLATTENING * widest**2)
            each = 1 / sampling.unit_variance(mode)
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
        levels = np.linspace(0.001, 0.999, 200)
        grid = np.unique([part.ppf(levels) for _, part in self._prior.parts])
        inset = 1e-9 * self._prior.centre[1]
        grid = np.unique(
            np.clip([support[0], *grid, support[1]], support[0] + inset, support[1] - inset)
        )
        grid = grid[np.isfinite(grid)]
        logs = self._prior.log_density(grid)
        if np.ptp(logs) < 1e-12:
            return self._prior.centre[0]
        peaks = [
            climb(lambda x, _: self._prior.log_density(x), *grid[i - 1 : i + 2])
            for i in local_maxima(logs, 0)
        ]
        options = [grid[0], grid[-1], *(self._polished(peak.position) for peak in peaks)]
        return float(max(options, key=lambda x: float(self._prior.log_density(np.array(x)))))

    def _polished(self, theta: float) -> float:
        for _ in range(3):
            slope, bend = self._mixture_bend(theta)
            theta -= slope / bend if bend < 0 else 0
        return theta
