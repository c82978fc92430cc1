"""The log likelihood of rstanarm's generalised linear models, up to a constant.

Its own `log_lik` would need the package loaded, which takes longer than a whole audit.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy import special

from priorscope.fits.files.r.saved import Columns
from priorscope.numerics.arrays import Array

# Observations times draws: this many take a few seconds.
_MOST_TERMS, _BLOCK = 10**8, 10**6
_INVERSE_LINKS: dict[str, Callable[[Array], Array]] = {
    "identity": np.asarray,
    "log": np.exp,
    "inverse": np.reciprocal,
    "sqrt": np.square,
    "1/mu^2": lambda eta: eta**-0.5,
    "logit": special.expit,
    "probit": special.ndtr,
    "cauchit": lambda eta: np.arctan2(1, -eta) / np.pi,
    "cloglog": lambda eta: -np.expm1(-np.exp(eta)),
}
# Of the response, its mean, and the auxiliary parameter or else the number of failures.
_LOG_DENSITIES: dict[str, Callable[[Array, Array, Array], Array]] = {
    "gaussian": lambda y, mu, sd: -np.log(sd) - ((y - mu) / sd) ** 2 / 2,
    "binomial": lambda y, mu, failures: special.xlogy(y, mu) + special.xlog1py(failures, -mu),
    "poisson": lambda y, mu, _: special.xlogy(y, mu) - mu,
    "neg_binomial_2": lambda y, mu, size: (
        special.gammaln(y + size)
        - special.gammaln(size)
        - size * np.log1p(mu / size)
        - special.xlog1py(y, size / mu)
    ),
    "Gamma": lambda y, mu, shape: (
        shape * (np.log(shape * y / mu) - y / mu) - special.gammaln(shape)
    ),
    "inverse.gaussian": lambda y, mu, shape: (np.log(shape) - shape * (y / mu - 1) ** 2 / y) / 2,
}


def log_likelihood(
    found: Mapping[str, Any], columns: Columns, saved: Mapping[str, list[str]]
) -> Array | None:
    """At each draw. `saved` has the columns of each Stan variable."""
    from scipy import sparse

    fixed = [name for part in ("alpha", "beta", "beta_smooth") for name in saved.get(part, [])]
    x, y, predictors = found["x"], found["y"], found["predictors"]
    slopes = columns.gathered(fixed)
    # A fit to the prior alone has no mean_PPD, and weights don't simply multiply rstanarm's terms.
    if "mean_PPD" not in saved or found["is_weighted"]:
        return None
    if found["family"] not in _LOG_DENSITIES or x is None or y is None:
        return None
    if len(x) != len(y) or len(x) * len(slopes) > _MOST_TERMS or set(fixed) - set(predictors):
        return None
    x = x[:, [*map(predictors.index, fixed)]]
    effects = columns.gathered([name for name in saved.get("b", []) if name in columns.values])
    z = sparse.csr_array((len(x), effects.shape[1]))
    if effects.size:
        entries, groups, starts = (np.ravel(found["z"][slot]) for slot in "xip")
        z = sparse.csr_array((entries, groups.astype(int), starts.astype(int)), z.shape)
    y, failures = y.T if y.ndim == 2 else (y, 1 - y)
    aux = columns.gathered(saved.get("aux", []))
    offset = 0.0 if found["offset"] is None else found["offset"]
    total, step = np.empty(len(slopes)), max(_BLOCK // len(x), 1)
    for block in (slice(start, start + step) for start in range(0, total.size, step)):
        eta = slopes[block] @ x.T + (z @ effects[block].T).T + offset
        means, other = _INVERSE_LINKS[found["link"]](eta), aux[block] if aux.size else failures
        total[block] = _LOG_DENSITIES[found["family"]](y, means, other).sum(axis=1)
    return total if np.isfinite(total).all() else None
