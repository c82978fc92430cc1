"""The laws of NumPyro's distributions, with their arguments as JAX's arrays or tracers."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from numpyro import distributions
from numpyro.distributions import transforms

from priorscope.priors.libraries.law import Law, mixture

# By class: the family, and the attributes that hold its arguments.
_FAMILIES = {
    "Beta": ("beta", "concentration1 concentration0"),
    "BetaProportion": ("beta", "concentration1 concentration0"),
    "Cauchy": ("cauchy", "loc scale"),
    "Chi2": ("gamma", "concentration rate"),
    "Dirichlet": ("dirichlet", "concentration"),
    "Exponential": ("exponential", "rate"),
    "Gamma": ("gamma", "concentration rate"),
    "Gumbel": ("gumbel", "loc scale"),
    "HalfCauchy": ("half_cauchy", "scale"),
    "HalfNormal": ("half_normal", "scale"),
    "InverseGamma": ("inv_gamma", "concentration rate"),
    "LKJ": ("lkj", "concentration"),
    "LKJCholesky": ("lkj", "concentration"),
    "Laplace": ("laplace", "loc scale"),
    "LogNormal": ("lognormal", "loc scale"),
    "LogUniform": ("log_uniform", "low high"),
    "Logistic": ("logistic", "loc scale"),
    "MultivariateNormal": ("multi_normal", "loc covariance_matrix"),
    "Normal": ("normal", "loc scale"),
    "Pareto": ("pareto", "scale alpha"),
    "StudentT": ("student_t", "df loc scale"),
    "Uniform": ("uniform", "low high"),
    "VonMises": ("von_mises", "loc concentration"),
    "Weibull": ("weibull", "concentration scale"),
    "ZeroSumNormal": ("zero_sum_normal", "scale"),
}
# Their last two arguments are a location and a scale.
_SYMMETRIC = ("normal", "student_t", "cauchy", "laplace", "logistic")
_SHAPERS = distributions.Independent, distributions.ExpandedDistribution


def unshaped(prior: Any) -> Any:
    """Without `.to_event` and `.expand`, which only repeat it."""
    while isinstance(prior, _SHAPERS):
        prior = prior.base_dist
    return prior


def title_of(prior: Any) -> str:
    return type(unshaped(prior)).__name__


def is_recut(prior: Any) -> bool:
    """A support that was set on the instance cuts the density, and does not renormalise it."""
    return vars(prior).get("support", type(prior).support) is not type(prior).support


def laws_of(prior: Any) -> list[Law]:
    """A mixture's parts or else one; none if it is of no known family."""
    kind = type(prior).__name__
    if kind == "ImproperUniform":
        return _flat(prior.support)
    if not type(prior).__module__.startswith("numpyro.distributions") or is_recut(prior):
        return []
    if kind in _FAMILIES:
        family, attributes = _FAMILIES[kind]
        return [Law(family, tuple(getattr(prior, name) for name in attributes.split()))]
    if isinstance(prior, _SHAPERS):
        return laws_of(prior.base_dist)
    if kind == "MaskedDistribution":  # it need not be flat: an imputed value's prior comes later
        return []
    if kind == "MixtureGeneral":
        parts = [*map(laws_of, prior.component_distributions)]
        return [] if prior.event_shape else mixture(prior.mixing_distribution.probs, parts)
    if kind == "MixtureSameFamily":
        batch, size = laws_of(prior.component_distribution), prior.mixture_size
        parts = [[_part(law, k) for law in batch] for k in range(size)]
        return [] if prior.event_shape else mixture(prior.mixing_distribution.probs, parts)
    laws = laws_of(prior.base_dist) if hasattr(prior, "base_dist") else []
    if len(laws) != 1 or laws[0].options:
        return []
    found = _derived(prior, kind, laws[0])
    return [found] if found else []


def _derived(prior: Any, kind: str, base: Law) -> Law | None:
    if kind.endswith("TruncatedDistribution"):
        ends = {"lower": getattr(prior, "low", -np.inf), "upper": getattr(prior, "high", np.inf)}
        return base.having(**ends)
    if kind == "FoldedDistribution" and base.family in ("normal", "student_t", "cauchy"):
        *shape, _, scale = base.arguments  # the check against the density shows if it is about 0
        return Law(f"half_{base.family}", (*shape, scale))
    if kind != "TransformedDistribution":
        return None
    for transform in prior.transforms:
        if type(transform) is transforms.AffineTransform and base.family in _SYMMETRIC:
            *shape, location, scale = base.arguments
            location = transform.loc + transform.scale * location
            base = Law(base.family, (*shape, location, transform.scale * scale))
        elif type(transform) is transforms.ExpTransform and base.family == "normal":
            base = Law("lognormal", base.arguments)
        else:
            return None
    return base


def _flat(support: Any) -> list[Law]:
    while hasattr(support, "base_constraint"):
        support = support.base_constraint
    words = {"lower": "lower_bound", "upper": "upper_bound"}
    ends = {word: getattr(support, name) for word, name in words.items() if hasattr(support, name)}
    return [] if support.event_dim else [Law("flat", (), ends)]


def _part(law: Law, k: int) -> Law:
    """One of a batch of distributions, along the last axis."""
    return law.map(lambda x: jnp.asarray(x)[..., min(k, np.shape(x)[-1] - 1)] if np.ndim(x) else x)
