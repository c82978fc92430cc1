"""Theorem 1's variance bound, sup|r′| · Var, for two laws of one family with ratio r."""

import numpy as np

from priorscope.numerics.arrays import Numbers, select
from priorscope.numerics.exact.crossing import Nested
from priorscope.numerics.exact.laws import Beta, InverseGamma, Law


def variance_bound(pair: Nested) -> Numbers:
    """The bound with `pair.wide` as the base."""
    base, da, db = pair.wide, pair.da, pair.db
    if isinstance(base, Beta):
        # Each half is searched from its own end, where floats are dense.
        mirror = Beta(base.b, base.a)
        steepest = np.fmax(_log_steepest(base, da, db, 0.5), _log_steepest(mirror, db, da, 0.5))
    else:
        steepest = _log_steepest(base, da, db, np.inf)
    bound = np.exp(steepest + pair.log_ratio_at_mean() + 2 * np.log(base.std()))
    bound = select(_slope_is_unbounded(base, da, db), np.inf + 0 * base.a, bound)
    return select((da == 0) & (db == 0), 0 * base.a, bound)


def _log_steepest(base: Law, da: Numbers, db: Numbers, limit: float) -> Numbers:
    """log sup|r′|/r(mean) up to `limit`. r′ is extreme at an end or where r″ = 0."""
    mean, (linear, square) = base.mean(), base.quadratic
    dm, dk = base.natural(da, db)
    # With θ = x · mean, (log r)′ = (m − k·x)/(linear·x + s·x²), and r″ = 0 is a quadratic.
    m, k, s = (dm / mean, dk, square) if square > 0 else (dm, dk * mean, square * mean)
    a, b, c = k * (k + s), m * (k + s), m * (m - linear)
    root = b + np.copysign(np.sqrt(b * b - a * c), b)
    steepest = -np.inf
    for candidate in (root / a, c / root, 1e-200, 1e200):
        x = np.minimum(select(candidate > 0, candidate, 1.0), limit / mean)
        first, second = _statistics_at(base, x)
        log_slope = np.log(abs(m / x - k)) - np.log(linear + s * x)
        steepest = np.fmax(steepest, da * first + select(db == 0, 0.0, db * second) + log_slope)
    return steepest - np.log(mean)


def _statistics_at(law: Law, x: Numbers) -> tuple[Numbers, Numbers]:
    """`Law.statistics` at x times the mean, where x may be too small to add to 1."""
    if isinstance(law, InverseGamma):
        return -np.log(x), (1 - 1 / x) / law.mean()
    return np.log(x), law.statistics((x - 1) * law.mean())[1]


def _slope_is_unbounded(law: Law, da: Numbers, db: Numbers) -> Numbers:
    def at_zero(power: Numbers) -> Numbers:
        return (power < 1) & (power != 0)

    if isinstance(law, Beta):
        return at_zero(da) | at_zero(db)
    if isinstance(law, InverseGamma):
        return (db < 0) | (da < -1) | ((db == 0) & at_zero(-da))
    return at_zero(da) | (db < 0) | ((db == 0) & (da > 1))
