"""A Stan model through BridgeStan, which gives only the whole density, on the unconstrained scale."""

from bisect import bisect_left
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import numpy as np

from priorscope.errors import InputError
from priorscope.fits.samplers.backend import Backend, Terms, Values
from priorscope.numerics.arrays import Array
from priorscope.numerics.kernel import Interval
from priorscope.numerics.transforms import on_simplex

_Layout = dict[str, tuple[tuple[int, ...], slice]]


class StanBackend(Backend):
    """It is its own coordinates, and reports the whole log density as their Jacobian."""

    def __init__(self, model: Any) -> None:
        self._model, self.coordinates = model, {"": self}
        self._free = _layout(model.param_names())
        self._all = _layout(model.param_names(include_tp=True))
        self._with_generated = _layout(model.param_names(include_tp=True, include_gq=True))
        self.shapes = {name: shape for name, (shape, _) in self._free.items()}
        self._width = model.param_num(include_tp=True)
        # Stan does not say what constrains a parameter, so its map from the coordinates is probed.
        self._base = np.random.default_rng(0).uniform(-1, 1, model.param_unc_num())
        self._bounds: dict[str, Interval] = {}
        start = 0
        for name in self._free:
            stop = self._end_of(name)
            with suppress(RuntimeError):  # far out, some constraints can't be met
                self._probe(name, np.arange(start, stop))
            start = max(start, stop)

    def _moved(
        self, name: str, coordinates: Array | slice, step: float, others: float = 0
    ) -> Array:
        row = self._base + others
        row[coordinates] = self._base[coordinates] + step
        return self._model.param_constrain(row)[self._free[name][1]]

    def _end_of(self, name: str) -> int:
        """The first coordinate from which none moves this parameter."""
        still = self._moved(name, slice(0), 0)
        return bisect_left(
            range(self._base.size),
            True,
            key=lambda i: np.array_equal(self._moved(name, slice(i, None), 0.1), still),
        )

    def _probe(self, name: str, own: Array) -> None:
        still = self._moved(name, own, 0)
        if own.size != still.size:
            return
        halves = (own[::2], own[1::2])
        if any((self._moved(name, half, 0.1) != still).sum() != half.size for half in halves):
            rising = np.diff(still.reshape(self.shapes[name], order="F")) > 0
            self.ordered += (name,) * bool(rising.all() and abs(still @ still - 1) > 1e-9)
            return
        # An end is fixed if going further out, or moving the other parameters, leaves it.
        far = np.sort(
            [
                [self._moved(name, own, sign * step, others) for sign in (-1, 1)]
                for step, others in ((40, 0), (50, 0), (50, 0.1))
            ],
            axis=1,
        )
        ends = []
        for (near, further, shifted), infinite in zip(
            far.swapaxes(0, 1), (-np.inf, np.inf), strict=True
        ):
            if (np.abs(further - near) > 1e-6).all():
                ends.append(infinite)
            elif np.ptp([further, shifted]) < 1e-9:
                ends.append(float(further[0].round(12)))
            else:
                return
        self._bounds[name] = ends[0], ends[1]

    @property
    def constrained(self) -> Collection[str]:
        return [name for name in self._free if name not in self._bounds]

    def bounds(self) -> dict[str, Interval]:
        return self._bounds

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
