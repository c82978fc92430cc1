"""The one entrance for priors, whatever form they come in."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from priorscope.errors import InputError
from priorscope.numerics.arrays import Array
from priorscope.numerics.kernel import Interval
from priorscope.numerics.quadrature.opaque import Opaque
from priorscope.priors.dialects import read
from priorscope.priors.family import Custom
from priorscope.priors.foreign import from_object
from priorscope.priors.formula import from_tree
from priorscope.priors.libraries.objects import from_library
from priorscope.priors.mixture import Component
from priorscope.priors.prior import Prior
from priorscope.priors.scalar import ScalarPrior

# Text, another library's distribution, or a `Prior`.
PriorLike = Any


def prior(
    spec: PriorLike = None,
    *,
    log_density: Callable[[Array], Array] | None = None,
    support: Interval | None = None,
    landmarks: Sequence[float] = (),
    name: str = "your own density",
) -> Prior:
    """A prior from text, from another library's distribution, or from your own density.

    Parameters
    ----------
    spec : str or distribution, optional
        Text such as ``"0.8*beta(11, 32) + 0.2*beta(1, 1)"``, or a distribution from SciPy, PreliZ,
        PyMC, Bambi or NumPyro.
    log_density : callable, optional
        A vectorised function, in place of `spec`. It need not be normalised.
    support : (float, float), optional
        The interval on which `log_density` is defined. Its ends may be infinite.
    landmarks : sequence of float, optional
        Places of very narrow spikes in `log_density`, which a scan could miss.
    name : str, optional
        What results call your density.

    Returns
    -------
    Prior
        If it is proper and on one number, it has the methods of a SciPy distribution.

    Examples
    --------
    >>> import priorscope as ps
    >>> [round(end, 2) for end in ps.prior("normal(0, 1)").interval(0.95)]
    [-1.96, 1.96]
    >>> round(ps.prior(log_density=lambda x: -2 * x, support=(0, None)).mean(), 3)
    0.5
    """
    if log_density is None:
        if spec is None or support is not None:
            raise InputError("Give a prior as text or a distribution, or log_density and support.")
        built = any_prior(spec)
        if built.names:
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


def any_prior(spec: PriorLike) -> Prior:
    """As `prior`, but text may hold names that get their values later."""
    if isinstance(spec, str):
        return _from_text(spec)
    if isinstance(spec, Prior):
        return spec
    return from_library(spec) or ScalarPrior(from_object(spec))


def scalar_prior(spec: PriorLike) -> ScalarPrior:
    """A prior for one number."""
    built = prior(spec)
    if not (scalar := built.scalar):
        built.require_standalone()
        raise InputError(f"{built} is not a prior for this model's one parameter.")
    return scalar


@lru_cache(maxsize=256)
def _from_text(text: str) -> Prior:
    return from_tree(read(text))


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
