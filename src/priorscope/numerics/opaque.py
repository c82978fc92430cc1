"""A user's own log density or log likelihood, made fit for the quadrature."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from priorscope.errors import InputError
from priorscope.numerics.arrays import Array
from priorscope.numerics.kernel import Interval, Kernel, Landmark
from priorscope.numerics.points import Points
from priorscope.numerics.quadrature.peaks import climb, local_maxima

# Offsets at which to look for peaks: 500 a decade near 1, and 2 a decade at the extremes.
_SCAN = 10.0 ** np.concatenate(
    [np.arange(-300, 300, 0.5), np.arange(-6, 8, 0.02), np.arange(-1.3, 1.3, 0.002)]
)
_DECADES = 10.0 ** np.arange(10, 301, 10)
_MOST_PEAKS = 30


class _PowerLaw(NamedTuple):
    """How the function goes on, at one end, past the last offset that floats resolve."""

    origin: float
    side: float
    direction: float  # +1 for a tail that runs to infinity, −1 towards a finite end
    log_offset: float
    value: float
    slope: float
    slope_error: float

    def beyond(self, points: Points) -> Array:
        """How far past its start each point is, in log offset. The law holds where positive."""
        far = (points.log_distance(self.origin) - self.log_offset) * self.direction
        return np.where((self.direction < 0) | (self.side * points.value > 0), far, -np.inf)


class Opaque(Kernel):
    """A vectorised function of floats. Its peaks are found by a scan."""

    opaque = True

    def __init__(
        self,
        function: Callable[[Array], Array],
        support: Interval,
        name: str,
        hints: Sequence[float] = (),
    ) -> None:
        self._function = function
        self._support = support
        self._hints = [float(hint) for hint in hints if support[0] < hint < support[1]]
        self.name = name

    @property
    def support(self) -> Interval:
        return self._support

    @property
    def landmarks(self) -> tuple[Landmark, ...]:
        return self._survey[0]

    @property
    def log_peak(self) -> float:
        """The constant that `log_kernel` leaves out."""
        return self._survey[1]

    def log_kernel(self, points: Points) -> Array:
        theta = points.value
        inside = (theta > self._support[0]) & (theta < self._support[1])
        values = np.full(theta.shape, -np.inf)
        if inside.any():
            values[inside] = self._call(theta[inside])
        for law in self._power_laws:
            beyond = law.beyond(points)
            values = np.where(beyond > 0, law.value + law.slope * law.direction * beyond, values)
            if law.direction < 0 and law.origin and law.slope:
                # Beside a singular end, rounding θ to a float is a large relative error.
                rounding = points.log_distance(law.origin) - np.log(np.abs(theta - law.origin))
                values += np.where((beyond <= 0) & (beyond > -20), law.slope * rounding, 0.0)
        return values - self.log_peak

    def log_error(self, points: Points) -> Array | float:
        return sum(law.slope_error * np.maximum(law.beyond(points), 0) for law in self._power_laws)

    def _call(self, theta: Array) -> Array:
        try:
            with np.errstate(all="ignore"):
                values = np.asarray(self._function(theta), dtype=float)
            values = np.broadcast_to(values, theta.shape) if self._is_flat(values) else values
        except Exception as error:
            raise InputError(
                f"{self.name} failed on an array of {theta.size} values ({error!r}). "
                "It must take a NumPy array and return one log value for each element."
            ) from error
        if values.shape != theta.shape:
            raise InputError(
                f"{self.name} returned shape {values.shape} for an array of shape {theta.shape}. "
                "It must return one log value for each element; sum over observations only."
            )
        return np.where(values == np.inf, np.nan, values)

    @staticmethod
    def _is_flat(values: Array) -> bool:
        # Any other lone number is probably a sum over the wrong axis.
        return values.ndim == 0 and values == 0

    @cached_property
    def _survey(self) -> tuple[tuple[Landmark, ...], float]:
        lower, upper = self._support
        origins = np.array(
            [0.0, *self._hints, *(end for end in self._support if math.isfinite(end))]
        )
        scans = [np.add.outer(origins, _SCAN), np.add.outer(origins, -_SCAN), origins]
        if math.isfinite(upper - lower):
            scans.append(np.linspace(lower, upper, 1001))
        grid = np.unique(np.concatenate([np.ravel(scan) for scan in scans]))
        grid = grid[(grid > lower) & (grid < upper)]
        values = self._call(grid)
        if not np.isfinite(values).any():
            raise InputError(
                f"{self.name} is NaN or infinite everywhere it was tried. Check its support, "
                "compute it in logs, or give a point in its bulk in `landmarks`."
            )
        peaks = local_maxima(values, drop=1e-6)
        found = [
            climb(lambda theta, _: self._call(theta), grid[i - 1], grid[i], grid[i + 1])
            for i in peaks[np.argsort(-values[peaks])[:_MOST_PEAKS]]
        ]
        # Where the function first falls by 1 from its top: the width of a flat or one-sided peak.
        top = int(np.nanargmax(values))
        gaps = np.abs(grid[values < values[top] - 1] - grid[top])
        if not found and gaps.size and gaps.min() > 1e-250:
            plateau = grid[values >= values[top] - 1]
            nearest = plateau[np.argmin(np.abs(plateau))]
            found.append(Landmark(float(nearest), float(np.ptp(plateau) or gaps.min())))
        found += [Landmark(hint, abs(hint) or 1.0) for hint in self._hints]
        # The level is read in the bulk, as the top may be a singularity.
        levels = self._call(np.array([mark.position for mark in found] or [np.median(grid)]))
        level = np.max(levels, where=np.isfinite(levels), initial=-np.inf)
        return tuple(found), float(level) if np.isfinite(level) else 0.0

    @cached_property
    def _power_laws(self) -> list[_PowerLaw]:
        laws = []
        for end, inward in zip(self._support, (1.0, -1.0), strict=True):
            if math.isinf(end):
                fits = [self._fit_power_law(0.0, -inward, _DECADES)]
            elif end == 0:
                fits = [self._fit_power_law(0.0, inward, 1 / _DECADES)]
            else:
                # The function's own rounding may spoil the nearest floats, so try farther ones too.
                ladder = np.spacing(abs(end)) * np.array([256.0, 16.0, 1.0])
                fits = [self._fit_power_law(end, inward, ladder * 2**k) for k in (0, 12, 22)]
            if best := min(filter(None, fits), key=lambda law: law.slope_error, default=None):
                laws += [best] if best.origin or best.slope_error < 1e-6 else []
        return laws

    def _fit_power_law(self, origin: float, side: float, offsets: Array) -> _PowerLaw | None:
        """The line, in logs, through the last three finite values."""
        theta = origin + side * offsets
        inside = (theta > self._support[0]) & (theta < self._support[1])
        if inside.sum() < 3:
            return None
        values = self._call(theta[inside])
        finite = np.isfinite(values)
        values, logs = values[finite][-3:], np.log(offsets[inside][finite][-3:])
        if values.size < 3:
            return None
        slopes = np.diff(values) / np.diff(logs)
        slope = slopes.mean() if abs(slopes[1]) > 1e-9 else 0.0
        # Start from the first: by the last, the function's own arithmetic may be denormal.
        direction, error = np.sign(logs[1] - logs[0]), abs(slopes[1] - slopes[0])
        return _PowerLaw(origin, side, direction, logs[0], values[0], slope, error)
