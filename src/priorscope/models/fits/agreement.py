"""Do stated priors agree with the log prior that a fit stored?"""

import numpy as np

from priorscope.models.fits.quantities import Quantities
from priorscope.numerics.arrays import Array


def is_sum_of_some(summed: Array, terms: list[Array]) -> bool:
    included = np.round(_multiples(summed, terms)).clip(0, 1)
    return is_constant(summed - included @ terms, summed)


def refuted_term(summed: Array, terms: list[Array], bases: list[Array]) -> int | None:
    """A term that the sum contradicts. `bases` span smooth functions of each term's variables.

    If such functions account for the sum, no term was left unstated, so each must be its own part.
    """
    features = np.vstack([np.vstack(pair) for pair in zip(terms, bases, strict=True)])
    if len(features) >= summed.size / 10:
        return None
    parts = _multiples(summed, list(features))[:, None] * features
    if np.std(summed - parts.sum(axis=0)) < 0.01 * summed.std():
        for i, own in enumerate(parts.reshape(len(terms), -1, summed.size).sum(axis=1)):
            if min(own.std(), (own - terms[i]).std()) > 0.03 * summed.std():
                return i
    return None


def smooth_basis(quantities: Quantities, selection: Array) -> Array:
    """Sums over the elements of θ, θ² and a few polynomials in a bounded transform of θ."""
    sums = []
    for _, block in quantities.blocks(selection[:200]):
        bounded = np.arcsinh((block - block.mean()) / (block.std() or 1))
        powers = np.polynomial.chebyshev.chebvander(bounded / (np.abs(bounded).max() or 1), 10)
        sums.append([block.sum(axis=0), (block**2).sum(axis=0), *powers.sum(axis=0).T[1:]])
    return np.sum(sums, axis=0)


def is_constant(values: Array, like: Array) -> bool:
    """Whether `values` vary by no more than six-digit rounding of `like` could explain."""
    known = np.isfinite(values)
    if not known.any():
        return True
    return bool(
        values[known].std() <= 1e-5 * (1 + np.abs(like[known]).mean()) + 1e-3 * like[known].std()
    )


def _multiples(target: Array, features: list[Array]) -> Array:
    design = np.transpose(features) - np.mean(features, axis=1)
    spread = np.where(design.std(axis=0) > 0, design.std(axis=0), 1.0)
    return np.linalg.lstsq(design / spread, target - target.mean(), rcond=1e-9)[0] / spread
