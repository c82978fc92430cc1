"""Where a PyMC prior is sampled, and whether its density integrates to 1 there."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.distribution import SymbolicRandomVariable
from pymc.distributions.transforms import _default_transform
from pytensor.graph import ancestors
from pytensor.tensor.random.op import RandomVariable

from priorscope.numerics.arrays import Array

Ends = tuple[Array, Array]

_ELEMENTWISE = {"log", "logodds", "log_exp_m1", "interval"}
# What is not listed may lack its constant, as ICAR and CAR do, or have a point mass.
_NORMALISED_MODULES = {
    "pytensor.tensor.random.basic",
    "pymc.distributions.continuous",
    "pymc.distributions.truncated",
}
_NORMALISED = {
    "AutoRegressiveRV",
    "KroneckerNormalRV",
    "LogitNormal",
    "MarginalMixtureRV",
    "MatrixNormalRV",
    "MixtureRV",
    "MvStudentTRV",
    "PrecisionMvNormalRV",
    "RandomWalkRV",
    "StickBreakingWeightsRV",
    "ZeroSumNormalRV",
}
# Earlier releases give the log of LKJ's constant the wrong sign.
if tuple(map(int, pm.__version__.split(".")[:2])) >= (6, 5):
    _NORMALISED |= {"LKJCorrRV", "_LKJCholeskyCovRV"}


class PyMCPrior:
    """A transform other than the distribution's own cuts the prior, and PyMC does not renormalise."""

    def __init__(self, model: Any, rv: Any, shape: tuple[int, ...], cut: Any = None) -> None:
        """For a distribution inside one of the model's, `cut` is any transform but its own."""
        self._model, self.rv, self._shape = model, rv, shape
        default = _default_transform(rv.owner.op, rv)
        self.transform = model.rvs_to_transforms.get(rv, cut or default)
        links = _links(self.transform)
        self.ordered = "ordered" in links
        # None unless each element lies between two ends of its own.
        self.ends = self._ends(self.transform)
        own = self._ends(default)
        self.is_cut = [link for link in links if link != "ordered"] != _links(default)
        if self.ends and own:
            self.is_cut = bool((self.ends[0] > own[0]).any() or (self.ends[1] < own[1]).any())
        # An end that moves with other parameters is left to the density, so must be the density's.
        self.has_moving_cut = self._moves(self.transform) and not self._moves(default)
        self.log_mass = self._log_mass() if self.is_cut else np.zeros(())

    @property
    def improper(self) -> bool:
        return any("Flat" in type(part.owner.op).__name__ for part in self._parts())

    @property
    def normalised(self) -> bool:
        """Once `log_mass` is taken off, and any ordering is allowed for."""
        ops = [type(part.owner.op) for part in self._parts()]
        known = all(
            op.__module__ in _NORMALISED_MODULES or op.__name__ in _NORMALISED for op in ops
        )
        if ops[0].__name__ == "_LKJCholeskyCovRV":  # it cuts the sds' prior to positive values
            sds = self.rv.owner.inputs[-1]
            known &= _links(_default_transform(sds.owner.op, sds)) == ["log"]
        return known and not (self.improper or self.has_moving_cut or self.log_mass is None)

    def _parts(self) -> list[Any]:
        """The distribution, and those that it is built from, such as a mixture's components."""
        others = [rv for rv in self._model.basic_RVs if rv is not self.rv]
        return [
            part
            for part in ancestors([self.rv], blockers=others)
            if part not in others
            and isinstance(part.owner and part.owner.op, RandomVariable | SymbolicRandomVariable)
        ]

    def _is_fixed(self, value: Any) -> bool:
        return not set(self._model.free_RVs) & set(ancestors([value]))

    def _limit(self, transform: Any, end: float) -> Any:
        far = pt.full(self._shape, end)
        return far if transform is None else transform.backward(far, *self.rv.owner.inputs)

    def _moves(self, transform: Any) -> bool:
        return "interval" in _links(transform) and not self._is_fixed(self._limit(transform, 0.0))

    def _ends(self, transform: Any) -> Ends | None:
        links = _links(transform)
        if links == ["circular"]:  # PyMC's map wraps round, so it would count the circle endlessly
            return np.array(-np.pi), np.array(np.pi)
        if not set(links) <= _ELEMENTWISE:
            return None
        if links == ["interval"]:
            given = zip(transform.args_fn(*self.rv.owner.inputs), (-np.inf, np.inf), strict=True)
            low, high = (
                _value(end) if end is not None and self._is_fixed(pt.as_tensor(end)) else infinite
                for end, infinite in given
            )
            return np.asarray(low), np.asarray(high)
        if not links or self._moves(transform):
            return np.array(-np.inf), np.array(np.inf)
        if links == ["log"]:  # the usual case needs nothing compiled
            return np.array(0.0), np.array(np.inf)
        limits = _value(pt.stack([self._limit(transform, end) for end in (-np.inf, np.inf)]))
        return limits.min(axis=0), limits.max(axis=0)

    def _log_mass(self) -> Array | None:
        """What the cut leaves of each element's prior, if that is known and fixed."""
        if not self.ends or not all(map(self._is_fixed, self.rv.owner.inputs)):
            return None
        try:
            low, high = (
                np.where(np.isinf(end), end > 0, np.exp(_value(pm.logcdf(self.rv, end))))
                for end in self.ends
            )
        except NotImplementedError:
            return None
        return np.log(high - low) if np.all(high - low > 1e-9) else None


def _links(transform: Any) -> list[str]:
    """The names of a transform's steps. A positive ordering is a log and an ordering."""
    names = []
    for link in getattr(transform, "transform_list", [transform] if transform else []):
        names += ["log"] * getattr(link, "positive", False) + [link.name]
    return names


def _value(expression: Any) -> Array:
    return np.asarray(pt.as_tensor(expression).eval(mode="FAST_COMPILE"), dtype=float)
