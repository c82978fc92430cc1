"""A Stan model through BridgeStan, which gives only the whole density, on the unconstrained scale."""

from contextlib import suppress
from typing import Any

import numpy as np

from priorscope.errors import InputError
from priorscope.models.attached.backend import Backend, Terms, Values
from priorscope.numerics.arrays import Array
from priorscope.numerics.kernel import Interval
from priorscope.priors.simplex import on_simplex

_Layout = dict[str, tuple[tuple[int, ...], slice]]


class StanBackend(Backend):
    """It is its own coordinates, and reports the whole log density as their Jacobian."""

    notes = (
        "Stan does not say whether its priors are proper. Each parameter needs one, normalised over "
        "its declared range: a half-normal needs its `- normal_lccdf(0 | ...)`.",
    )

    def __init__(self, model: Any) -> None:
        self._model, self.coordinates = model, {"": self}
        self._free = _layout(model.param_names())
        self._all = _layout(model.param_names(include_tp=True))
        self._with_generated = _layout(model.param_names(include_tp=True, include_gq=True))
        self.shapes = {name: shape for name, (shape, _) in self._free.items()}
        self._width = model.param_num(include_tp=True)

    def bounds(self) -> dict[str, Interval]:
        """Declared ranges, seen by sending one coordinate at a time far out."""
        size, found = self._model.param_unc_num(), {}
        probes = (
            np.vstack([sign * np.eye(size) for sign in (-40, 40, -50, 50)])
            if size <= 500
            else np.zeros((0, size))
        )
        values = np.array([self._model.param_constrain(row) for row in probes]).reshape(
            2, -1, self._model.param_num()
        )
        for name, (_, places) in self._free.items() if probes.size else ():
            lows = values[..., places].min(axis=1)
            highs = values[..., places].max(axis=1)
            low, high = (
                float(v[1, 0].round(12)) if np.ptp(v) < 1e-9 else end
                for v, end in ((lows, -np.inf), (highs, np.inf))
            )
            found[name] = low, high
        return found

    def forward(self, values: Values) -> Array:
        columns = []
        for name, (shape, _) in self._free.items():
            value = values[name]
            if (
                shape
                and shape[-1] > 1
                and value.min() >= 0
                and np.abs(value.sum(axis=-1) - 1).max() < 2e-5
            ):
                value = on_simplex(value, axis=-1)  # Stan's own files round past its tolerance
            columns.append(value.reshape(len(value), -1, order="F"))
        try:
            return np.array(
                [
                    self._model.param_unconstrain(row)
                    for row in np.ascontiguousarray(np.hstack(columns))
                ]
            )
        except RuntimeError as error:
            raise InputError(f"The model and the draws don't belong together: {error}") from None

    def backward(self, rows: Array) -> tuple[Values, Array]:
        table, logs = np.full((len(rows), self._width), np.nan), np.full(len(rows), -np.inf)
        for i, row in enumerate(np.ascontiguousarray(rows)):
            with suppress(RuntimeError):  # Stan's way to say that the density is zero
                self._model.param_constrain(row, include_tp=True, out=table[i])
                # Without propto, `~` keeps its constants.
                logs[i] = self._model.log_density(row, propto=False, jacobian=True)
        return _split(table, self._all), logs

    def generated(self, rows: Array, seed: int) -> Values:
        rng = self._model.new_rng(seed)
        table = [
            self._model.param_constrain(row, include_tp=True, include_gq=True, rng=rng)
            for row in np.ascontiguousarray(rows)
        ]
        return _split(np.array(table), self._with_generated)

    def terms(self, values: Values) -> Terms:
        count = len(next(iter(values.values())))
        return Terms(
            {},
            np.zeros(count),
            {name: values[name] for name in self._all if name not in self._free},
        )


def _layout(names: list[str]) -> _Layout:
    layout: _Layout = {}
    for place, full in enumerate(names):
        name, *index = full.split(".")
        layout[name] = (
            tuple(map(int, index)),
            slice(layout[name][1].start if name in layout else place, place + 1),
        )
    return layout


def _split(table: Array, layout: _Layout) -> Values:
    return {
        name: table[:, places].reshape(len(table), *shape, order="F")
        for name, (shape, places) in layout.items()
    }
