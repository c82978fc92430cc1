"""The search of a summed log prior for a Student-t level, or one whose scale is saved transformed."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from scipy import special

from priorscope.fits.variables.quantities import Quantities
from priorscope.numerics.arrays import Array, Numbers
from priorscope.numerics.draws.additive import smooth_features

# These bound the work of the search. A level that it finds is then judged on every element.
_DRAWS, _ELEMENTS = 600, 100
# Student's t with these degrees of freedom is normal to within rounding.
_NORMAL = 1e8


def likeliest_levels(
    total: Array,
    quantities: Quantities,
    vectors: Sequence[Array],
    hypers: Sequence[Array],
    draws: Array,
) -> Iterator[tuple[Array, Array]]:
    """For each vector, the log densities about the `hypers` that best follow `total` at `draws`."""
    from scipy.optimize import minimize_scalar

    few = draws[:: max(draws.size // _DRAWS, 1)]
    own = np.vstack([np.ones(few.size), *(smooth_features(h[None, few]) for h in hypers)])
    own = own[np.isfinite(own).all(axis=1) & own.any(axis=1)]
    if not hypers or 2 * len(own) > few.size:
        return
    basis = np.linalg.qr((own / np.linalg.norm(own, axis=1, keepdims=True)).T)[0]
    target = total[few] - basis @ (total[few] @ basis)

    def misfit(theta: Array, mean: Array, sd: Array, df: Numbers) -> float:
        logs = _log_t(theta, mean[few], sd[few], df)
        logs -= basis @ (logs @ basis)
        return float(np.nan_to_num(-(logs @ target) / np.linalg.norm(logs), nan=np.inf))

    means = [np.zeros(total.size), *hypers]
    pairs = [(mean, sd) for h in hypers for sd in _as_sd(h) for mean in means if mean is not h]
    for selection in vectors:
        theta = np.vstack([block[:, few] for _, block in quantities.blocks(selection)])
        for start in (4.0, _NORMAL):
            mean, sd = pairs[np.argmin([misfit(theta[:_ELEMENTS], *p, start) for p in pairs])]
            at = partial(misfit, theta, mean, sd)
            best = minimize_scalar(lambda u, at=at: at(np.exp(u)), bounds=(-1, 6)).x
            options = [np.exp(best), _NORMAL, *(h for h in hypers if h.min() > 0)]
            df = options[np.argmin([at(np.broadcast_to(df, total.shape)[few]) for df in options])]
            parts = (_log_t(block, mean, sd, df) for _, block in quantities.blocks(selection))
            yield selection, np.sum(list(parts), axis=0)


def _as_sd(values: Array) -> list[Array]:
    """If these are a log sd or log variance; or an sd, a variance or a precision."""
    logs = [np.exp(values), np.exp(values / 2)]
    return [*logs, values, values**0.5, values**-0.5] if values.min() > 0 else logs


def _log_t(theta: Array, mean: Array, sd: Array, df: Numbers) -> Array:
    """Summed over the rows of `theta`."""
    kernel = np.log1p(((theta - mean) / sd) ** 2 / df).sum(axis=0)
    constant = special.betaln(df / 2, 0.5) + np.log(df) / 2 + np.log(sd)
    return -(df + 1) / 2 * kernel - len(theta) * constant
