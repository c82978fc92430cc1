"""A Stan model through BridgeStan, which gives only the whole density, on the unconstrained scale."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from math import lgamma
from typing import Any

import numpy as np

from priorscope.errors import InputError
from priorscope.fits.files.draws import Draws
from priorscope.fits.files.stan_names import element, is_part, with_parts_of
from priorscope.fits.samplers.backend import MISMATCH, Backend, Terms, Tracer, Values
from priorscope.fits.samplers.stan_rounding import Mend, is_unit_vector, mend_for, untied
from priorscope.fits.variables.placement import off_the_ends
from priorscope.numerics.arrays import Array, quiet
from priorscope.numerics.draws.nuts import Gradient
from priorscope.numerics.kernel import REAL, Interval

# By variable: its elements' columns in Stan's flat order, in its own shape.
_Layout = dict[str, Array]


class StanBackend(Backend):
    """It is its own coordinates, and reports the whole log density as their Jacobian."""

    is_differentiable = True

    def __init__(self, model: Any) -> None:
        self._model, self.coordinates = model, {"": self}
        self._free = _layout(model.param_names())
        self._all = self._kept(model.param_names(include_tp=True))
        self._with_generated = self._kept(model.param_names(include_tp=True, include_gq=True))
        self.shapes = {name: places.shape for name, places in self._free.items()}
        self._width = model.param_num(include_tp=True)
        probe = _Probe(model, self._free)
        self._bounds, self.ordered = probe.bounds, tuple(probe.ordered)
        self._mends = probe.mends
        self._radial = _radial_columns(model, self._free, probe.exact)
        self._log_radial_mass = sum(len(c) * _log_radial_mass(c.shape[1]) for c in self._radial)

    def _kept(self, columns: list[str]) -> _Layout:
        return {k: at for k, at in _layout(columns).items() if k in self._free or not is_part(k)}

    def as_sampled(self, draws: Draws) -> Draws:
        return with_parts_of({name.partition(".")[0] for name in self._free}, draws)

    @property
    def constrained(self) -> Collection[str]:
        return [name for name in self._free if name not in self._bounds]

    def bounds(self) -> dict[str, Interval]:
        return self._bounds

    @quiet
    def forward(self, values: Values) -> Array:
        table = np.empty((len(next(iter(values.values()))), self._model.param_num()))
        try:
            for name, places in self._free.items():
                table[:, places] = self._mends.get(name, np.asarray)(values[name])
            rows = np.empty((len(table), self._model.param_unc_num()))
            for values_at, row in zip(_in_c(table), _in_c(rows), strict=True):
                self._model.param_unconstrain(values_at, out=row)
        except (RuntimeError, InputError) as error:
            raise InputError(f"{MISMATCH}: {error}") from None
        # Stan samples a unit vector's length too, and doesn't save it. It is independent of the rest.
        rng = np.random.default_rng(0)
        for columns in self._radial:
            count, size = columns.shape
            rows[:, columns] *= np.sqrt(rng.chisquare(size, (len(rows), count, 1)))
        return rows

    def backward(self, rows: Array) -> tuple[Values, Array]:
        table, logs = np.full((len(rows), self._width), np.nan), np.full(len(rows), -np.inf)
        pairs = zip(_in_c(np.array(rows, dtype=float, order="C")), _in_c(table), strict=True)
        for i, (row, values) in enumerate(pairs):
            with suppress(RuntimeError):  # Stan's way to say that the density is zero
                self._model.param_constrain(row, include_tp=True, out=values)
                # Without propto, `~` keeps its constants.
                logs[i] = self._model.log_density(row, propto=False, jacobian=True)
        return _split(table, self._all), logs - self._log_radial_mass

    def gradient(self, trace: Tracer, size: int, freed: Collection[str]) -> Gradient:
        point, slopes = work = np.zeros((2, size))
        given, found = _in_c(work)

        def density(row: Array) -> tuple[float, Array]:
            point[:] = row
            try:
                return self._model.log_density_gradient(given, out=found)[0], slopes.copy()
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


def _in_c(table: Array) -> Any:
    """The same rows as ctypes has them. BridgeStan takes longer to check a NumPy row than to use it."""
    return np.ctypeslib.as_ctypes(table)


class _Probe:
    """Stan does not say what constrains a parameter, so its map from the coordinates is probed.

    `bounds` has the parameters whose elements each lie between the same two fixed ends, and
    `ordered` the increasing vectors. `exact` has all the parameters at a few points, one a row.
    """

    def __init__(self, model: Any, parameters: _Layout) -> None:
        self._model, self._parameters = model, parameters
        self._base, *others = np.random.default_rng(0).uniform(-1, 1, (3, model.param_unc_num()))
        self.exact = np.array([model.param_constrain(row) for row in (self._base, *others)])
        self.bounds: dict[str, Interval] = {}
        self.ordered: list[str] = []
        start = 0
        for name in parameters:
            stop = self._end_of(name)
            with suppress(RuntimeError):  # far out, some constraints can't be met
                self._classify(name, np.arange(start, stop))
            start = max(start, stop)

    @property
    def mends(self) -> dict[str, Mend]:
        """By parameter, what undoes the harm of rounding."""
        found: dict[str, Mend] = dict.fromkeys(self.ordered, untied)
        for name, places in self._parameters.items():
            if name in self.bounds:
                found[name] = partial(
                    off_the_ends, low=self.bounds[name][0], high=self.bounds[name][1]
                )
            elif mend := mend_for(self.exact[:, places]):
                found[name] = mend
        return found

    def _at_base(self, name: str) -> Array:
        return self._moved(name, slice(0), 0)

    def _moved(self, name: str, chosen: Array | slice, step: float, others: float = 0) -> Array:
        """The parameter once the chosen coordinates have moved by `step`, and the rest by `others`."""
        row = self._base + others
        row[chosen] = self._base[chosen] + step
        return self._model.param_constrain(row)[self._parameters[name].ravel()]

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
        exact = self.exact[:, self._parameters[name]]
        if exact.ndim > 1 and (np.diff(exact) > 0).all() and not is_unit_vector(exact):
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


def _radial_columns(model: Any, parameters: _Layout, exact: Array) -> list[Array]:
    """For each variable of unit vectors: their coordinates, with one row a vector."""
    units = [places for places in parameters.values() if is_unit_vector(exact[:, places])]
    if not units:
        return []
    # At length 1, each coordinate is its element.
    row = model.param_unconstrain(exact[0]).tolist()
    columns = {value: column for column, value in enumerate(row)}
    return [
        np.reshape([columns[value] for value in exact[0, places].flat], (-1, places.shape[-1]))
        for places in units
    ]


def _log_radial_mass(size: int) -> float:
    """Of r^(size − 1) exp(−r²/2), which Stan gives a unit vector's length."""
    return (size / 2 - 1) * np.log(2) + lgamma(size / 2)


def _layout(columns: list[str]) -> _Layout:
    elements: dict[str, dict[tuple[int, ...], int]] = defaultdict(dict)
    for place, (name, index) in enumerate(map(element, columns)):
        elements[name][tuple(map(int, index))] = place
    return {
        name: np.reshape([places[index] for index in sorted(places)], max(places))
        for name, places in elements.items()
    }


def _split(table: Array, layout: _Layout) -> Values:
    return {name: _with_exact_ones(table[:, places]) for name, places in layout.items()}


def _with_exact_ones(values: Array) -> Array:
    """A correlation matrix's diagonal is 1 in a file. Its last bit here would pass for a change."""
    if values.ndim < 3:
        return values
    return np.where((np.eye(*values.shape[-2:]) == 1) & (np.abs(values - 1) < 1e-14), 1.0, values)
