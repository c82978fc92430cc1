"""A Bambi model. Bambi drops its group offsets and shifts its intercepts after sampling."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from priorscope.errors import InputError
from priorscope.fits.files.draws import Draws, Variable
from priorscope.fits.samplers.backend import MISMATCH, Terms, Values
from priorscope.fits.samplers.from_pymc import PyMCBackend
from priorscope.fits.variables.parameters import CENTRED
from priorscope.numerics.arrays import Array


class BambiBackend(PyMCBackend):
    """The intercept that has the prior, at the predictors' means, is named `Intercept_centred`."""

    def __init__(self, model: Any) -> None:
        if model.backend is None:
            raise InputError("The Bambi model is not built. Pass the one that was fitted.")
        self._dims = model.backend.model.named_vars_to_dims
        # By intercept: the predictors' means, and the names of their slopes.
        self._shifts: dict[str, tuple[Array, list[str]]] = {}
        for built in model.backend.distributional_components.values():
            intercept, slopes = built.component.intercept_term, built.component.common_terms
            if intercept and slopes and model.center_predictors:
                self._shifts[intercept.alias or intercept.name] = (
                    built.design_matrix_without_intercept.mean(axis=0),
                    [term.alias or term.name for term in slopes.values()],
                )
        super().__init__(model.backend.model)

    def _renamed(self, name: str) -> str:
        return name + CENTRED * (name in self._shifts)

    def _shift(self, name: str, values: Values) -> Array:
        (means, slopes), shape = self._shifts[name], self.shapes[name + CENTRED]
        stacked = [values[slope].reshape(len(values[slope]), -1, *shape) for slope in slopes]
        return np.tensordot(np.concatenate(stacked, axis=1), means, (1, 0))

    def terms(self, values: Values) -> Terms:
        terms = super().terms(values)
        shown = {name: values[name + CENTRED] - self._shift(name, values) for name in self._shifts}
        return terms._replace(deterministics={**terms.deterministics, **shown})

    def as_sampled(self, draws: Draws) -> Draws:
        posterior = {
            name: _arranged(v, self._dims.get(name, ())) for name, v in draws.posterior.items()
        }

        def points(name: str) -> Array:
            if name not in posterior:
                raise InputError(f"{MISMATCH}: the draws lack {name}.")
            return np.asarray(posterior[name].values).reshape(draws.size, *posterior[name].shape)

        for name in (name for name in self.shapes if name not in draws.posterior):
            shown = name.removesuffix(CENTRED).removesuffix("_offset")
            found = points(shown)
            if shown in self._shifts:
                found = found + self._shift(shown, {s: points(s) for s in self._shifts[shown][1]})
            else:
                # The groups are the first axis, and share their scale.
                found = found / points(f"{shown}_sigma")[:, None]
            like = posterior[shown]
            posterior[name] = Variable(found.reshape(like.values.shape), like.coords)
        return replace(draws, posterior=posterior)


def _arranged(variable: Variable, dims: Sequence[str]) -> Variable:
    """With its axes in the model's order, which Bambi also changes."""
    own = list(variable.coords)
    if set(dims) != set(own):
        return variable
    values = np.asarray(variable.values).transpose(0, 1, *(2 + own.index(dim) for dim in dims))
    return Variable(values, {dim: variable.coords[dim] for dim in dims})
