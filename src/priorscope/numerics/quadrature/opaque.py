"""A user's own log density or log likelihood, made fit for the quadrature."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from priorscope.errors import InputError
from priorscope.numerics.arrays import EPS, Array
from priorscope.numerics.kernel import Interval, Kernel, Landmark, Points
from priorscope.numerics.quadrature.scan import Scan, scan

_DECADES = 10.0 ** np.arange(10, 301, 10)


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

    opaque, smooth = True, False

    def __init__(
        self,
        function: Callable[[Array], Array],
        support: Interval,
        name: str,
        hints: Sequence[float] = (),
    ) -> None:
        self.function = function
        self._support = support
        try:
            places = np.array(() if hints is None else hints, dtype=float, ndmin=1)
        except (TypeError, ValueError):
            raise InputError(f"landmarks must be numbers; got {hints!r}.") from None
        self._hints = places[(places > support[0]) & (places < support[1])].tolist()
        self.name = name

    @property
    def support(self) -> Interval:
        return self._support

    @property
    def landmarks(self) -> tuple[Landmark, ...]:
        return self._scan.landmarks

    @property
    def log_peak(self) -> float:
        """The constant that `log_kernel` leaves out."""
        return self._scan.level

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
        error: Any = sum(
            law.slope_error * np.maximum(law.beyond(points), 0) for law in self._power_laws
        )
        # Smaller rounding shows as noise; this much has flattened the function.
        error += 1.0 if EPS * abs(self.log_peak) > 1e-3 else 0.0
        if self._scan.floor > -1e300:
            error = error + (self.log_kernel(points) + self.log_peak < self._scan.floor + 30)
        return error

    def _call(self, theta: Array) -> Array:
        try:
            with np.errstate(all="ignore"):
                values = np.asarray(self.function(theta), dtype=float)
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
    def _scan(self) -> Scan:
        return scan(self._call, self._support, self._hints, self.name)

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
                # A function that never falls, such as a periodic one, must show as improper.
                never_falls = best.direction > 0 and best.value > self.log_peak - 200
                laws += [best] if best.origin or never_falls or best.slope_error < 1e-6 else []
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
        whole = np.round(slopes.mean())
        slope = whole if abs(slopes.mean() - whole) < 1e-9 else slopes.mean()
        # Start from the first: by the last, the function's own arithmetic may be denormal.
        direction, error = np.sign(logs[1] - logs[0]), abs(slopes[1] - slopes[0])
        return _PowerLaw(origin, side, direction, logs[0], values[0], slope, error)
