"""How far each quantity moves between two weighted samples."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from priorscope.models.fits.change import Sample
from priorscope.models.fits.fit import Fit
from priorscope.models.fits.quantities import Quantities
from priorscope.numerics.arrays import Array
from priorscope.numerics.draws.chains import mean_error
from priorscope.numerics.draws.health import health
from priorscope.numerics.draws.ordered import Ordered
from priorscope.readers.fits.draws import Variable, as_columns

Weighting = Sequence[Array | None]


def measure_all(
    fit: Fit, samples: Sequence[Sample] | None, selection: Array | None = None
) -> dict[str, Array]:
    """Every field by quantity. Without samples, only those that describe the draws."""
    chains = fit.draws.chains
    if samples and any(sample.moved for sample in samples):
        quantities, weights = pooled(samples)
        noise = np.sqrt(sum(1 / sample.weights.effective_draws for sample in samples))
        found = quantities.map(partial(_measure, 1, weights, noise), selection)
        return (
            found
            | {"recomputed": found["finite"]}
            | fit.quantities.map(partial(health, chains), selection)
        )
    pair = (
        [None if sample.weights.flat else sample.weights.values for sample in samples]
        if samples
        else [None, None]
    )
    noise = (
        float(mean_error(samples[1].weights.values - samples[0].weights.values)) if samples else 0.0
    )
    found = fit.quantities.map(partial(_measure, chains, pair, noise), selection)
    return found | {"recomputed": found["finite"]}


def pooled(samples: Sequence[Sample]) -> tuple[Quantities, list[Array]]:
    """Several samples as one set of points, with weights that pick out each."""
    variables = {}
    for name, variable in samples[0].quantities.variables.items():
        rows = np.vstack(
            [as_columns(sample.quantities.variables[name].values) for sample in samples]
        )
        variables[name] = Variable(rows.reshape(1, -1, *variable.shape), variable.coords)
    weights = [np.concatenate([s.weights.values * (s is own) for s in samples]) for own in samples]
    return Quantities(variables), [values / values.mean() for values in weights]


def _measure(chains: int, pair: Weighting, noise: float, block: Array) -> dict[str, Array]:
    ordered = Ordered(block, chains)
    cdfs = [ordered.cdf(values) for values in pair]
    found = ordered.health()
    for when, values, cdf in zip(("before", "after"), pair, cdfs, strict=True):
        found |= {f"{name}_{when}": column for name, column in ordered.summary(values, cdf).items()}
    if pair[0] is not None or pair[1] is not None:
        return found | ordered.distance(pair, cdfs, noise)
    found["wild"] = np.zeros(len(block), dtype=bool)
    return found | dict.fromkeys(("distance", "error", "lower_bound"), np.zeros(len(block)))
