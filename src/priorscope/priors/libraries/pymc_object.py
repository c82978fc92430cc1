"""A PyMC random variable, such as `pm.Normal.dist(0, 1)`."""

from functools import cached_property
from threading import Lock
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.distributions.transforms import _default_transform
from pymc.logprob.abstract import MeasurableOp
from pytensor.graph import ancestors
from pytensor.tensor.random.type import RandomType

from priorscope.numerics.arrays import Array
from priorscope.numerics.kernel import REAL, Interval
from priorscope.priors.foreign import DISCRETE, POINT_MASS, require
from priorscope.priors.libraries.law import Law, as_typed
from priorscope.priors.libraries.library_object import DEPENDS, LibraryObject
from priorscope.priors.libraries.pymc_laws import laws_of, title_of

# It needs no compiler, and NumPy does the work.
_MODE = "FAST_COMPILE"


class PyMCObject(LibraryObject):
    def __init__(self, variable: Any) -> None:
        op = getattr(getattr(variable, "owner", None), "op", None)
        require(
            isinstance(op, MeasurableOp), "is not a random variable, as pm.Normal.dist(0, 1) is"
        )
        self._variable, self._lock = variable, Lock()
        self.title, self.is_single = title_of(variable), variable.ndim == 0
        require(variable.dtype.startswith("float"), DISCRETE)
        require(self.title not in ("Censored", "Hurdle", "DiracDelta"), POINT_MASS)
        require(
            "LKJCholeskyCov" not in self.title,
            "is two priors. Put lkj(eta) on NAME_corr, and the sds' prior on NAME_stds",
        )

    def laws(self) -> list[Law]:
        return [law.map(_fixed) for law in laws_of(self._variable)]

    @cached_property
    def _compiled(self) -> Any:
        theta = pt.dvector()
        logs = pm.logp(
            self._variable, pt.shape_padright(theta, self._variable.ndim), warn_rvs=False
        )
        require(not _is_random(logs), DEPENDS)
        return pytensor.function([theta], logs, mode=_MODE, on_unused_input="ignore")

    def log_density(self, theta: Array) -> Array:
        with self._lock:  # a compiled function keeps its working arrays
            logs = self._compiled(np.ravel(theta))
        return logs.reshape(np.size(theta), -1)[:, 0].reshape(np.shape(theta))

    def support(self) -> Interval:
        node = self._variable.owner
        if not (transform := _default_transform(node.op, self._variable)):
            return REAL
        ends = transform.backward(pt.as_tensor(np.array([-1e4, 1e4])), *node.inputs)
        low, high = np.sort(as_typed(_fixed(ends))).tolist()
        return low, high

    def arguments(self) -> list[Any]:
        tensors = (x for x in self._variable.owner.inputs if isinstance(x.type, pt.TensorType))
        return [_fixed(x) for x in tensors if not _is_random(x)]

    def some_draws(self) -> Array:
        return pm.draw(self._variable, 5, random_seed=0, mode=_MODE)


def _fixed(variable: Any) -> Array:
    require(not _is_random(variable), DEPENDS)
    with np.errstate(all="ignore"):
        return np.asarray(variable.data if hasattr(variable, "data") else variable.eval(mode=_MODE))


def _is_random(variable: Any) -> bool:
    return any(isinstance(x.type, RandomType) for x in ancestors([variable]))
