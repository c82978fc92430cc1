"""Special functions in forms that keep their digits at very large shapes."""

import numpy as np
from scipy import special

from priorscope.numerics.arrays import Array, Numbers, anywhere, select

LOG_ROOT_TWO_PI = 0.9189385332046727
_STEPS = np.arange(-4.0, 2.5, 0.08)
_OFFSETS, _WEIGHTS = 2 * np.sinh(_STEPS), np.cosh(_STEPS)


def log_gamma_peak(a: Numbers) -> Numbers:
    """log(aᵃ e⁻ᵃ / Γ(a)). Its terms cancel at large a, where Stirling's series takes over."""
    r = 1 / (a * a + 1e-60)
    stirling = (1 / 12 - r * (1 / 360 - r * (1 / 1260 - r * (1 / 1680 - r / 1188)))) / a
    log_a = np.log(a)
    return select(
        a < 16, a * log_a - a - special.gammaln(a), log_a / 2 - LOG_ROOT_TWO_PI - stirling
    )


def log_gamma_drop(a: Numbers, x: Numbers) -> Numbers:
    """log(xᵃ e⁻ˣ) less its largest value, which it has at x = a."""
    ratio = x / a
    return a * (np.log(ratio) - (ratio - 1))


def gamma_tail(a: Numbers, x: Numbers, lower: Numbers) -> Numbers:
    """The lower or the upper tail of the standard gamma distribution."""
    if isinstance(lower, np.ndarray):
        a, x, lower = np.broadcast_arrays(a, x, lower)
        tail = np.empty(x.shape)
        tail[lower] = special.gammainc(a[lower], x[lower])
        tail[~lower] = special.gammaincc(a[~lower], x[~lower])
    else:
        tail = (special.gammainc if lower else special.gammaincc)(a, x)
    # More than 4.5 sd below a large mean, SciPy cuts its series short: at a = 1e9 it is out by
    # a factor of 4. Temme's expansion (DLMF 8.12.4) has a relative error near 1/a there.
    cut_short = (a > 1e5) & (x < a - 4 * np.sqrt(a)) & (x > 0)
    if not anywhere(cut_short):
        return tail
    drop = log_gamma_drop(a, x)
    z = -np.sqrt(-2 * drop)
    below = special.ndtr(z) - np.exp(drop - LOG_ROOT_TWO_PI) * (np.sqrt(a) / (x - a) - 1 / z)
    return select(cut_short, select(lower, below, 1 - below), tail)


def large_beta_tail(a: Numbers, b: Numbers, x: Numbers, lower: Numbers) -> Numbers:
    """A beta's tail by the modified signed root, with a relative error near z²/min(a, b)."""
    excess = x * b - (1 - x) * a
    up, down = np.maximum(excess / a, -1), np.maximum(-excess / b, -1)
    drop = a * (np.log1p(up) - up) + b * (np.log1p(down) - down)
    root = np.sign(excess) * np.sqrt(-2 * np.minimum(drop, 0))
    z = root + (1 / a - 1 / b) / (3 * np.sqrt(1 / a + 1 / b))
    return special.ndtr(select(lower, z, -z))


def gamma_quantile(a: Numbers, p: Numbers, lower: bool) -> Numbers:
    """The inverse of `gamma_tail`."""
    z = special.ndtri(p) * (1 if lower else -1)
    root = np.sqrt(a)
    cornish_fisher = a + z * root + (z * z - 1) / 3 + z * (z * z - 7) / (36 * root)
    exact = (special.gammaincinv if lower else special.gammainccinv)(a, p)
    return np.where((a > 1e6) & (z < -4) & np.isfinite(z), cornish_fisher, exact)


def log_tilted_chi(order: Numbers, tilt: Numbers) -> Array:
    """log E exp(tilt · X) for X ~ chi(order), less tilt²/2 where the tilt is positive.

    That term is left to the caller, who can cancel it exactly.
    """
    shift = np.arcsinh(tilt / (2 * np.sqrt(order)))  # the log of how far the mode moves
    peak = order * (shift - np.sign(shift) * np.expm1(-2 * np.abs(shift)) / 2)
    return peak + _log_width(order, order * np.exp(2 * shift)) - _log_width(order, order)


def _log_width(order: Numbers, squared_mode: Numbers) -> Array:
    order, squared_mode = np.asarray(order)[..., None], np.asarray(squared_mode)[..., None]
    sd = (order + squared_mode) ** -0.5
    step = sd * _OFFSETS
    growth = np.expm1(step)
    return np.log(
        np.exp(order * (step - growth) - squared_mode / 2 * growth**2) @ _WEIGHTS * sd[..., 0]
    )
