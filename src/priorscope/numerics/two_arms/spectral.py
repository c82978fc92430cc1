"""The distance between two laws of a difference, for many rows at once, where the arms are smooth.

A difference's spectrum is the product of its arms', and for a smooth density a short grid gives that.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from priorscope.numerics.arrays import Array
from priorscope.numerics.blocks import map_blocks
from priorscope.numerics.two_arms.law import DifferenceLaw
from priorscope.numerics.two_arms.parts import bulk, flattened, taken

_POINTS, _FINE = 128, 512
_STEPS = np.arange(_POINTS)[:, None]
_FREQUENCIES = 2j * np.pi * np.arange(1, _POINTS // 2 + 1)[:, None]


def spectral_distance(
    before: DifferenceLaw, after: DifferenceLaw, rows: Array, on_dask: bool
) -> Array:
    """The distances and errors of these rows. Where the grid is too coarse, the error shows it."""
    shift = after.mean() - before.mean()
    shape = np.shape(shift)
    arms = [
        [[flattened(x, shape) for x in part] for part in arm]
        for law in (before, after)
        for arm in law.arms
    ]

    def one_block(block: slice) -> Array:
        chosen = [[taken(part, rows[block]) for part in arm] for arm in arms]
        return _from_spectra(chosen, np.ravel(shift)[rows[block]])

    return np.hstack(map_blocks(one_block, rows.size, 256, on_dask))


def _from_spectra(arms: Sequence[Any], shift: Array) -> Array:
    """`arms` are the first and second before, then the first and second after."""
    (low, high), (other_low, other_high) = (
        _window([*arms[k], *arms[k + 2]], shift.shape) for k in (0, 1)
    )
    period = high - low + other_high - other_low
    step = period / _POINTS
    # The second arm's grid runs downwards, so that subtracting it is a convolution.
    grids = [low + step * _STEPS, other_high - step * _STEPS] * 2
    spectra = np.fft.rfft(
        [
            step * sum(w * part.pdf(grid) for w, part in arm)
            for arm, grid in zip(arms, grids, strict=True)
        ],
        axis=1,
    )
    doubt = np.abs(spectra[:, 0] - 1).sum(axis=0) + np.abs(spectra[:, -3:]).sum(axis=(0, 1))
    densities = spectra[0] * spectra[1] - spectra[2] * spectra[3]
    gap = _FINE * np.fft.irfft(
        np.vstack([0 * densities[:1], densities[1:] / _FREQUENCIES]), _FINE, axis=0
    )
    gap -= gap[0]  # F₁ − F₂, which starts from zero

    # The trapezoid rule is exact but for the kinks of |F₁ − F₂|, whose leading term is known.
    left, right, width = np.abs(gap[:-1]), np.abs(gap[1:]), period / _FINE
    crosses = gap[:-1] * gap[1:] < 0
    rise = np.where(crosses, left + right, 0)
    kinks = np.where(crosses, left * right / rise, 0) - rise / 6
    distance = width * (np.abs(gap).sum(axis=0) - kinks.sum(axis=0))
    error = period * (doubt + 1e-14) + width * rise.sum(axis=0) / 50
    return np.array([distance, error + np.abs(width * gap.sum(axis=0) - shift)])


def _window(parts: Sequence[Any], shape: tuple[int, ...]) -> tuple[Array, Array]:
    ends = np.array([[np.broadcast_to(end, shape) for end in bulk(part)] for _, part in parts])
    return ends[:, 0].min(axis=0), ends[:, 1].max(axis=0)
