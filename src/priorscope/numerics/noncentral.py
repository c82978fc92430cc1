"""The integral behind the noncentral t likelihood. SciPy's `nct.pdf` overflows."""

import numpy as np

from priorscope.numerics.arrays import Array, Numbers

_STEPS = np.arange(-4.0, 2.5, 0.08)
_OFFSETS, _WEIGHTS = 2 * np.sinh(_STEPS), np.cosh(_STEPS)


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
