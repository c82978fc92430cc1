"""How far each quantity moves between two weighted samples."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from priorscope.fits.fit import Fit
from priorscope.fits.routes.route import Sample, pooled
from priorscope.numerics.arrays import Array
from priorscope.numerics.draws.chains import mean_error
from priorscope.numerics.draws.ordered import Ordered

Weighting = Sequence[Array | None]


def measure_all(
    fit: Fit, samples: Sequence[Sample] | None, selection: Array | None = None
) -> dict[str, Array]:
    """Every field by quantity. Without samples, only those that describe the draws."""
    if samples and any(sample.moved for sample in samples):
        quantities, weights = pooled(samples)
        noise = np.sqrt(sum(1 / sample.weights.effective_draws for sample in samples))
        found = quantities.map(lambda block: _measure(weights, noise, Ordered(block)), selection)
        return found | {"recomputed": found["finite"]} | fit.health(selection)
    pair = (
        [None if sample.weights.flat else sample.weights.values for sample in samples]
        if samples
        else [None, None]
    )
    noise = (
        float(mean_error(samples[1].weights.values - samples[0].weights.values)) if samples else 0.0
    )
    found = fit.scan(partial(_measure, pair, noise), selection)
    return found | {"recomputed": found["finite"]}


def _measure(pair: Weighting, noise: float, ordered: Ordered) -> dict[str, Array]:
    cdfs = [ordered.cdf(values) for values in pair]
    found, count = {"finite": ordered.finite}, len(ordered.values)
    for when, values, cdf in zip(("before", "after"), pair, cdfs, strict=True):
        found |= {f"{name}_{when}": column for name, column in ordered.summary(values, cdf).items()}
    if pair[0] is not None or pair[1] is not None:
        return found | ordered.distance(pair, cdfs, noise)
    found["heavy_tailed"] = np.zeros(count, dtype=bool)
    return found | dict.fromkeys(("distance", "error", "lower_bound"), np.zeros(count))
