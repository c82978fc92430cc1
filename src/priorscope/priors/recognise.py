"""Which prior gave these log densities? A stored log prior says nothing beyond the draws, and
knowing its family does."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from priorscope.errors import InputError
from priorscope.numerics.arrays import Array, quiet
from priorscope.priors.build import scalar_prior
from priorscope.priors.scalar import ScalarPrior


@quiet
def recognise(theta: Array, log_density: Array) -> ScalarPrior | None:
    """A common prior whose normalised log density is the stored one at every draw, if any."""
    finite = np.isfinite(theta).all() and np.isfinite(log_density).all()
    if not finite or np.ptp(log_density) == 0:
        return None
    stride = max(theta.size // 500, 1)
    for name, arguments in _candidates(theta.ravel()[::stride], log_density.ravel()[::stride]):
        for text in _spellings(name, arguments, positive=theta.min() > 0):
            if prior := _if_it_matches(text, theta, log_density):
                return prior
    return None


def _spellings(name: str, arguments: tuple[float, ...], positive: bool) -> Iterator[str]:
    """With round numbers first, as a user would have written them."""
    size = max(map(abs, arguments))
    for digits in (3, 10):
        noise = 10.0**-digits * size / 100
        text = ", ".join("0" if abs(a) <= noise else f"{a:.{digits}g}" for a in arguments)
        yield f"{name}({text})"
        if name == "normal" and positive:
            yield f"{name}({text}, lower=0)"


def _if_it_matches(text: str, theta: Array, log_density: Array) -> ScalarPrior | None:
    with suppress(InputError):
        prior = scalar_prior(text)
        if prior.proper and np.allclose(
            prior.log_density(theta), log_density, rtol=2e-6, atol=2e-5
        ):
            return prior
    return None


def _candidates(x: Array, y: Array) -> Iterator[tuple[str, tuple[float, ...]]]:
    def slopes(target: Array, *features: Array) -> Array:
        design = np.column_stack(features)
        if not (np.isfinite(design).all() and np.isfinite(target).all()):
            return np.full(len(features), np.nan)
        spread = design.std(axis=0)
        centred = (design - design.mean(axis=0)) / spread
        return np.linalg.lstsq(centred, target - target.mean())[0] / spread

    offset, logs = x - x.mean(), np.log(x)
    linear, square = slopes(y, offset, offset**2)
    sd = (-2 * square) ** -0.5
    if x.min() > 0:
        yield "half_normal", (sd,)
        yield "exponential", (-linear,)
    yield "normal", (x.mean() + linear * sd**2, sd)
    linear, square = slopes(np.exp(-y), offset, offset**2)  # a Cauchy's reciprocal is a parabola
    yield "half_cauchy", (np.pi / (2 * square),)
    yield "cauchy", (x.mean() - linear / (2 * square), np.pi / square)
    power, rate = slopes(y, logs, -x)
    yield "gamma", (power + 1, rate)
    power, scale = slopes(y, -logs, -1 / x)
    yield "inv_gamma", (power - 1, scale)
    linear, square = slopes(y + logs, logs, logs**2)
    yield "lognormal", (-linear / (2 * square), (-2 * square) ** -0.5)
    yield "beta", tuple(slopes(y, logs, np.log1p(-x)) + 1)
