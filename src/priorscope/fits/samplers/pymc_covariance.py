"""PyMC's LKJCholeskyCov, as the two parameters that have its priors: correlations and sds.

PyMC samples their product, a packed Cholesky factor, and reports them as NAME_corr and NAME_stds.
"""

from typing import Any, Self

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions import transforms

from priorscope.fits.samplers.backend import Values
from priorscope.fits.samplers.pymc_priors import PyMCPrior
from priorscope.numerics.arrays import Array
from priorscope.priors.lkj import PartialCorrelations

_MATRICES, _FACTORS = PartialCorrelations("matrix"), PartialCorrelations("factor")


class Covariance:
    """It is also the coordinates of its correlation matrix. `model` has no transforms."""

    def __init__(self, model: Any, rv: Any, entries: int) -> None:
        self._model, self._rv, self._size = model, rv, int((2 * entries) ** 0.5)
        self._rows, self._columns = np.tril_indices(size := self._size)
        self.corr, self.stds = f"{rv.name}_corr", f"{rv.name}_stds"
        self.packed_shape = (entries,)
        self.shapes = {self.corr: (size, size), self.stds: (size,)}
        *_, self._eta, self._sds = rv.owner.inputs
        sds = PyMCPrior(model, self._sds, (size,))
        if sds.ends and np.isinf(sds.ends).all():  # PyMC cuts it to positive values
            sds = PyMCPrior(model, self._sds, (size,), transforms.log)
        correlations = PyMCPrior(model, pm.LKJCorr.dist(n=size, eta=self._eta), (size, size))
        self.priors = {self.corr: correlations, self.stds: sds}

    @classmethod
    def of(cls, model: Any, rv: Any, shape: tuple[int, ...]) -> Self | None:
        """None for another distribution, or if this one can't be taken apart."""
        if type(rv.owner.op).__name__ != "_LKJCholeskyCovRV":
            return None
        found = cls(model, rv, shape[-1])
        ends = found.priors[found.stds].ends
        return found if ends and (ends[0] >= 0).all() and found._has_its_names() else None

    def _has_its_names(self) -> bool:
        """Whether the model uses them for nothing else."""
        packed = 1.0 + np.arange(self._rows.size, dtype=self._rv.dtype)
        for name, expected in self.split(packed[None]).items():
            if name in self._model.named_vars:
                if self._model[name] not in self._model.deterministics:
                    return False
                options = {"mode": "FAST_COMPILE", "on_unused_input": "ignore"}
                found = self._model[name].eval({self._rv: packed}, **options)
                if found.shape != expected.shape[1:] or not np.allclose(found, expected[0]):
                    return False
        return True

    def split(self, packed: Array) -> dict[str, Array]:
        """The two parameters. Any leading axes are kept."""
        factors = np.zeros((*packed.shape[:-1], self._size, self._size))
        factors[..., self._rows, self._columns] = packed
        sds = np.linalg.norm(factors, axis=-1)
        factors /= sds[..., None]
        matrices = factors @ factors.mT
        return {self.corr: np.where(np.eye(self._size), 1.0, matrices), self.stds: sds}

    def packed(self, values: Values) -> Array:
        factors = _FACTORS.from_line(self.forward(values))[0]
        return (values[self.stds][..., None] * factors)[:, self._rows, self._columns]

    def log_priors(self) -> list[Any]:
        """Of the two, as graphs in the model's value variables."""
        packed, size = self._model.rvs_to_values[self._rv], self._size
        eta, sd_law = self._model.replace_rvs_by_values([self._eta, self._sds])
        sds = pt.sqrt((packed**2 * (self._rows == np.arange(size)[:, None])).sum(axis=1))
        factor = packed / sds[self._rows]
        # With sds of 1 under a flat prior, PyMC's density is LKJ's and a Jacobian.
        flat = pm.HalfFlat.dist(shape=size)
        law = pm.LKJCholeskyCov.dist(eta=eta, n=size, sd_dist=flat, compute_corr=False)
        log_diagonal = pt.log(factor[np.flatnonzero(self._rows == self._columns)])
        log_jacobian = (log_diagonal * np.arange(size, 0, -1)).sum()
        return [pm.logp(law, factor) - log_jacobian, pm.logp(sd_law, sds)]

    def forward(self, values: Values) -> Array:
        return _MATRICES.to_line(values[self.corr])

    def backward(self, rows: Array) -> tuple[Values, Array]:
        matrices, log_jacobian = _MATRICES.from_line(rows)
        return {self.corr: np.where(np.eye(self._size), 1.0, matrices)}, log_jacobian

    def traced(self, xp: Any, row: Any) -> tuple[Any, Any]:
        """The matrix comes as its Cholesky factor, which is all that `traced_packed` needs."""
        size = self._size
        free = pt.set_subtensor(pt.zeros((size, size))[np.tril_indices(size, -1)], row)
        log_kept = np.log(2) - pt.logaddexp(free, -free)
        log_left = pt.cumsum(log_kept, axis=1) - log_kept
        powers = np.tri(size, k=-1) + np.diag(np.arange(size)[::-1])
        factor = (pt.tanh(free) + np.eye(size)) * pt.exp(log_left)
        return factor, (2 * log_kept + powers * log_left).sum()

    def traced_packed(self, values: Any) -> Any:
        return values[self.stds][self._rows] * values[self.corr][self._rows, self._columns]
