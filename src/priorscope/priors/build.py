"""The one entrance for priors, whatever form they come in."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from priorscope.errors import InputError
from priorscope.language.syntax import parse
from priorscope.numerics.arrays import Array
from priorscope.numerics.kernel import Interval
from priorscope.numerics.quadrature.opaque import Opaque
from priorscope.priors.foreign import from_object
from priorscope.priors.formula import AnyPrior, Formula, from_tree
from priorscope.priors.scalar import Component, ScalarPrior
from priorscope.priors.special import Custom

# Text, a SciPy or PreliZ distribution, or a `ScalarPrior`.
PriorLike = Any


def prior(
    spec: PriorLike = None,
    *,
    log_density: Callable[[Array], Array] | None = None,
    support: Interval | None = None,
    landmarks: Sequence[float] = (),
    name: str = "your own density",
) -> Any:
    """A prior from text, from a SciPy or PreliZ distribution, or from your own density.

    Args:
        spec: Text such as `"0.8*beta(11, 32) + 0.2*beta(1, 1)"`, or a distribution.
        log_density: A vectorised function. It need not be normalised.
        support: The interval on which `log_density` is defined. Its ends may be infinite.
        landmarks: Places of very narrow spikes in `log_density`, which a scan could miss.
        name: What results call your density.
    """
    if log_density is None:
        if spec is None or support is not None:
            raise InputError("Give a prior as text or a distribution, or log_density and support.")
        built = any_prior(spec)
        if isinstance(built, Formula) and built.names:
            raise InputError(
                f"The name {built.names[0]!r} has no value in {built}. Put a number in its place."
            )
        return built
    if spec is not None or not callable(log_density):
        raise InputError(
            "log_density must be a function, given in place of text or a distribution."
        )
    function = Opaque(log_density, checked_interval(support, "support"), "log_density", landmarks)
    return ScalarPrior((Component(Custom(function, name)),))


def any_prior(spec: PriorLike) -> AnyPrior:
    """As `prior`, but text may hold names that get their values later."""
    if isinstance(spec, str):
        return _from_text(spec)
    return spec if isinstance(spec, AnyPrior) else ScalarPrior(from_object(spec))


def scalar_prior(spec: PriorLike) -> ScalarPrior:
    """A prior for one number."""
    built = prior(spec)
    if not isinstance(built, ScalarPrior):
        raise InputError(f"{built} is not a prior for this model's one parameter.")
    return built


@lru_cache(maxsize=256)
def _from_text(text: str) -> AnyPrior:
    return from_tree(parse(text))


def checked_interval(ends: Any, argument: str) -> Interval:
    """A pair (lower, upper), in which None stands for no limit."""
    try:
        low, high = ends
        low, high = -np.inf if low is None else float(low), np.inf if high is None else float(high)
    except (TypeError, ValueError):
        low = high = np.nan
    if not low < high:
        raise InputError(
            f"{argument} must be a pair (lower, upper) with lower < upper, such as (0, None); "
            f"got {ends!r}."
        )
    return low, high
