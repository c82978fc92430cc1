"""A NumPyro distribution."""

from copy import deepcopy
from functools import cached_property
from typing import Any

import jax
import numpy as np
from numpyro import distributions

from priorscope.numerics.arrays import Array
from priorscope.numerics.kernel import Interval
from priorscope.priors.foreign import DISCRETE, POINT_MASS, require
from priorscope.priors.libraries.law import Law, as_typed
from priorscope.priors.libraries.library_object import LibraryObject
from priorscope.priors.libraries.numpyro_laws import laws_of, title_of, unshaped

# JAX compiles anew for each length.
_BLOCK = 256


class NumPyroObject(LibraryObject):
    def __init__(self, distribution: Any) -> None:
        require(
            isinstance(distribution, distributions.Distribution),
            "is not one of NumPyro's distributions",
        )
        self._own = own = unshaped(distribution)
        self.title, self.is_single = title_of(own), not own.shape()
        require(not own.is_discrete, DISCRETE)
        require(self.title != "Delta" and "Censored" not in self.title, POINT_MASS)

    def laws(self) -> list[Law]:
        return [law.map(np.asarray) for law in laws_of(self._own)]

    @cached_property
    def _compiled(self) -> Any:
        # JAX remembers the precision in which it first saw an array, so the user's own stay unseen.
        own = deepcopy(self._own)

        def first(theta: Any) -> Any:
            return own.log_prob(jax.numpy.broadcast_to(theta, own.shape())).ravel()[0]

        return jax.jit(jax.vmap(first))

    def log_density(self, theta: Array) -> Array:
        blocks = np.resize(theta, (np.size(theta) // _BLOCK + 1, _BLOCK))
        with jax.enable_x64():
            logs = np.concatenate([self._compiled(block) for block in blocks])
        return logs[: np.size(theta)].reshape(np.shape(theta))

    def support(self) -> Interval:
        support = self._own.support
        ends = getattr(support, "lower_bound", -np.inf), getattr(support, "upper_bound", np.inf)
        low, high = as_typed(ends).tolist()
        return low, high

    def arguments(self) -> list[Any]:
        return [getattr(self._own, name, ()) for name in self._own.arg_constraints]

    def some_draws(self) -> Array:
        return np.asarray(self._own.sample(jax.random.key(0), (5,)))
