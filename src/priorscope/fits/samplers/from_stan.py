"""A Stan model through BridgeStan, which gives only the whole density, on the unconstrained scale."""

from bisect import bisect_left
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import numpy as np

from priorscope.errors import InputError
from priorscope.fits.samplers.backend import MISMATCH, Backend, Terms, Tracer, Values
from priorscope.numerics.arrays import Array
from priorscope.numerics.draws.nuts import Gradient
from priorscope.numerics.kernel import REAL, Interval
from priorscope.numerics.transforms import ROUNDING, on_simplex

# By variable: its shape, and its columns in Stan's flat order.
_Layout = dict[str, tuple[tuple[int, ...], slice]]


class StanBackend(Backend):
    """It is its own coordinates, and reports the whole log density as their Jacobian."""

    is_differentiable = True

    def __init__(self, model: Any) -> None:
        self._model, self.coordinates = model, {"": self}
        self._free = _layout(model.param_names())
        self._all = _layout(model.param_names(include_tp=True))
        self._with_generated = _layout(model.param_names(include_tp=True, include_gq=True))
        self.shapes = {name: shape for name, (shape, _) in self._free.items()}
        self._width = model.param_num(include_tp=True)
        probe = _Probe(model, self._free)
        self._bounds, self.ordered = probe.bounds, tuple(probe.ordered)

    @property
    def constrained(self) -> Collection[str]:
        return [name for name in self._free if name not in self._bounds]

    def bounds(self) -> dict[str, Interval]:
        return self._bounds

    def forward(self, values: Values) -> Array:
        columns = [
            _unrounded(values[name]).reshape(len(values[name]), -1, order="F")
            for name in self._free
        ]
        rows = np.ascontiguousarray(np.hstack(columns))
        try:
            return np.array([self._model.param_unconstrain(row) for row in rows])
        except RuntimeError as error:
            raise InputError(f"{MISMATCH}: {error}") from None

    def backward(self, rows: Array) -> tuple[Values, Array]:
        table, logs = np.full((len(rows), self._width), np.nan), np.full(len(rows), -np.inf)
        for i, row in enumerate(np.ascontiguousarray(rows)):
            with suppress(RuntimeError):  # Stan's way to say that the density is zero
                self._model.param_constrain(row, include_tp=True, out=table[i])
                # Without propto, `~` keeps its constants.
                logs[i] = self._model.log_density(row, propto=False, jacobian=True)
        return _split(table, self._all), logs

    def gradient(self, trace: Tracer, size: int, freed: Collection[str]) -> Gradient:
        def density(row: Array) -> tuple[float, Array]:
            try:
                return self._model.log_density_gradient(row)
            except RuntimeError:
                return -np.inf, np.zeros(size)

        return density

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


class _Probe:
    """Stan does not say what constrains a parameter, so its map from the coordinates is probed.

    `bounds` has the parameters whose elements each lie between the same two fixed ends, and
    `ordered` the increasing vectors.
    """

    def __init__(self, model: Any, parameters: _Layout) -> None:
        self._model, self._parameters = model, parameters
        self._base = np.random.default_rng(0).uniform(-1, 1, model.param_unc_num())
        self.bounds: dict[str, Interval] = {}
        self.ordered: list[str] = []
        start = 0
        for name in parameters:
            stop = self._end_of(name)
            with suppress(RuntimeError):  # far out, some constraints can't be met
                self._classify(name, np.arange(start, stop))
            start = max(start, stop)

    def _at_base(self, name: str) -> Array:
        return self._moved(name, slice(0), 0)

    def _moved(self, name: str, chosen: Array | slice, step: float, others: float = 0) -> Array:
        """The parameter once the chosen coordinates have moved by `step`, and the rest by `others`."""
        row = self._base + others
        row[chosen] = self._base[chosen] + step
        return self._model.param_constrain(row)[self._parameters[name][1]]

    def _end_of(self, name: str) -> int:
        """The first coordinate from which none moves this parameter."""
        still = self._at_base(name)

        def is_past(first: int) -> bool:
            return np.array_equal(self._moved(name, slice(first, None), 0.1), still)

        return bisect_left(range(self._base.size), True, key=is_past)

    def _classify(self, name: str, own: Array) -> None:
        """`own` are the parameter's coordinates."""
        values = self._at_base(name)
        if own.size != values.size:  # a simplex, say
            return
        if self._is_elementwise(name, own):
            low, high = (self._fixed_end(name, own, side) for side in (0, 1))
            if low is not None and high is not None:
                self.bounds[name] = low, high
            return
        rising = np.diff(values.reshape(self._parameters[name][0], order="F")) > 0
        is_unit_vector = abs(values @ values - 1) <= 1e-9
        if rising.all() and not is_unit_vector:
            self.ordered.append(name)

    def _is_elementwise(self, name: str, own: Array) -> bool:
        """Whether moving every other coordinate moves just as many elements."""
        still, halves = self._at_base(name), (own[::2], own[1::2])
        return all((self._moved(name, half, 0.1) != still).sum() == half.size for half in halves)

    def _fixed_end(self, name: str, own: Array, side: int) -> float | None:
        """The lower end for side 0 and the upper for 1; None if it differs or moves."""

        def outermost(step: float, others: float = 0) -> Array:
            both_ways = [self._moved(name, own, sign * step, others) for sign in (-1, 1)]
            return np.sort(both_ways, axis=0)[side]

        far = outermost(50)
        if (np.abs(far - outermost(40)) > 1e-6).all():
            return REAL[side]
        if np.ptp([far, outermost(50, others=0.1)]) < 1e-9:
            return float(far[0].round(12))
        return None


def _unrounded(values: Array) -> Array:
    """Stan's own files round a simplex past Stan's tolerance."""
    is_vector = values.ndim > 1 and values.shape[-1] > 1
    if is_vector and values.min() >= 0 and np.abs(values.sum(axis=-1) - 1).max() < ROUNDING:
        return on_simplex(values, axis=-1)
    return values


def _layout(names: list[str]) -> _Layout:
    """From names such as b.2.3. A variable's last element gives its shape."""
    layout: _Layout = {}
    for place, full in enumerate(names):
        name, *index = full.split(".")
        start = layout[name][1].start if name in layout else place
        layout[name] = tuple(map(int, index)), slice(start, place + 1)
    return layout


def _split(table: Array, layout: _Layout) -> Values:
    return {
        name: table[:, places].reshape(len(table), *shape, order="F")
        for name, (shape, places) in layout.items()
    }
