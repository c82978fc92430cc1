"""The centred intercept that an older brms did not save, recovered from its term in `lprior`."""

import numpy as np
from numpy.polynomial import Chebyshev, chebyshev

from priorscope.numerics.arrays import Array
from priorscope.numerics.draws.additive import AdditiveFit, smooth_features

_DEGREE, _STEPS = 10, 8


def centred_intercept(
    total: Array, at_zero: Array, slopes: Array, blocks: list[Array], tolerance: float
) -> Array | None:
    """Its draws, by Gauss-Newton steps in the predictors' means; `blocks` span the other terms.

    None unless the means are so well determined that their error would add less than `tolerance`
    to a slope's term.
    """
    slopes = slopes - slopes.mean(axis=1, keepdims=True)
    # Centring leaves the intercept nearly uncorrelated with the slopes.
    index = at_zero - np.linalg.lstsq(slopes.T, at_zero)[0] @ slopes
    if not np.ptp(index):
        return None
    about = index - index.mean()
    rough = np.vstack([smooth_features(index[None]), slopes, slopes * about, slopes * about**2])
    used = AdditiveFit(total, [rough, *blocks], 1).used[1:]
    others = np.vstack([np.ones_like(total), slopes, slopes**2, *(blocks[i - 1] for i in used)])
    others = others[np.isfinite(others).all(axis=1) & others.any(axis=1)]
    if 2 * len(others) > total.size:
        return None
    basis = np.linalg.qr((others / np.linalg.norm(others, axis=1, keepdims=True)).T)[0]

    def rest(columns: Array) -> Array:
        return columns - basis @ (basis.T @ columns)

    for _ in range(_STEPS):
        ends = index.min(), index.max()
        powers = rest(chebyshev.chebvander(np.interp(index, ends, (-1, 1)), _DEGREE)[:, 1:])
        curve = Chebyshev([0, *np.linalg.lstsq(powers, rest(total))[0]], ends)
        gradients = slopes * curve.deriv()(index)
        design = np.hstack([rest(gradients.T), powers])
        inverse = np.linalg.pinv(design, rcond=1e-13)
        found = inverse @ rest(total)
        step = found[: len(slopes)]
        index = index + step @ slopes
    noise, line = (rest(total) - design @ found).std(), powers[:, :1]
    # Only the term's curvature tells the means, and a straight line fits any.
    if (rest(total) - line @ np.linalg.lstsq(line, rest(total))[0]).std() < 10 * noise + 1e-9:
        return None
    errors = noise * np.linalg.norm(inverse[: len(slopes)], axis=1)
    return index if (np.abs(step) + 3 * errors) @ gradients.std(axis=1) < tolerance else None
