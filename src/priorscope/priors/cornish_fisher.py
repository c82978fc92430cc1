"""What rstanarm samples for a coefficient's Student t or Cauchy prior."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from priorscope.errors import InputError
from priorscope.numerics.arrays import Array, Numbers, anywhere, quiet
from priorscope.numerics.kernel import REAL, Landmark, Points
from priorscope.numerics.special import LOG_ROOT_TWO_PI
from priorscope.priors.family import Family

# From here up, every coefficient of the series is positive, so it rises and is convex.
LEAST_DF = 0.5
# Abramowitz and Stegun, 26.7.5. By power of 1/df, the coefficients of z, z³, ..., z⁹.
_SERIES = np.array(
    [
        [1, 0, 0, 0, 0],
        [1, 1, 0, 0, 0],
        [3, 16, 5, 0, 0],
        [-15, 17, 19, 3, 0],
        [-945, -1920, 1482, 776, 79],
    ]
) / np.array([[1], [4], [96], [384], [92160]])


@dataclass(frozen=True)
class CornishFisherT(Family):
    """A standard normal, through four terms of the series for t's quantiles. Its far tails are lighter."""

    df: Numbers
    location: Numbers
    scale: Numbers

    names = ("cornish_fisher_t",)
    any_sign = ("location",)
    location_name, scale_name = "location", "scale"
    units: ClassVar = {"location": 1, "scale": 1}
    support = REAL
    is_redundant = True  # a search would take it for the t that it imitates

    def __post_init__(self) -> None:
        if anywhere(self.df < LEAST_DF):
            raise InputError(f"cornish_fisher_t needs a df of at least {LEAST_DF}.")

    @property
    def landmarks(self) -> tuple[Landmark, ...]:
        return (Landmark(self.location, self.scale),)

    @property
    def log_constant(self) -> Numbers:
        return -LOG_ROOT_TWO_PI - np.log(self.scale)

    @quiet
    def log_kernel(self, points: Points) -> Array:
        t = np.minimum(np.abs(points.minus(self.location) / self.scale), 1e290)
        by_power = np.polynomial.polynomial.polyval(1 / self.df, _SERIES)
        terms = list(zip(by_power, range(1, 10, 2), strict=True))

        def slope(z: Array) -> Array:
            return np.sum([c * k * z ** (k - 1) for c, k in terms], axis=0)

        # No one term may pass t, which gives a start within a factor of 5 above the root.
        z = np.fmin.reduce([t ** (1 / k) / c ** (1 / k) for c, k in terms])
        for _ in range(8):
            z = z - (sum(c * z**k for c, k in terms) - t) / slope(z)
        return -(z**2) / 2 - np.log(slope(z))
