"""An attached model's prior on one variable, as text, from its density at chosen points.

The draws cover too little of a prior to tell its family, but the model can be asked anywhere.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from priorscope.errors import InputError
from priorscope.fits.runs.run import Run
from priorscope.fits.samplers.backend import Box, point_totals
from priorscope.fits.variables.placement import PriorFactor
from priorscope.numerics.arrays import Array
from priorscope.numerics.kernel import REAL, UNIT
from priorscope.numerics.transforms import from_line, to_line
from priorscope.priors.build import any_prior
from priorscope.priors.family import Family
from priorscope.priors.identify import arguments_of, closest, likely_families, roundings
from priorscope.priors.prior import Prior

# In posterior sds from one draw. A vague prior shows its tails only very far out, and a conditional
# one may be far narrower than the posterior.
_STEPS = np.concatenate([-np.logspace(8, -4, 70), [0], np.logspace(-4, 8, 70)])
# How many values of the other parameters show what an argument depends on.
_SETTINGS = 5
_POWERS = {"*{}": 1.0, "/{}": -1.0, "*sqrt({})": 0.5, "/sqrt({})": -0.5, "*{}^2": 2.0}
_MOST_PAIRED = 60


class _Curve(NamedTuple):
    """One element's log prior, up to a constant, with the others as they are in the draw `at`."""

    theta: Array
    logs: Array
    # Where it is not so low that underflow may have spoilt it.
    usable: Array
    at: int


class Probe:
    def __init__(self, run: Run, name: str) -> None:
        assert run.attachment
        self._run, self._name, self._model = run, name, run.attachment
        self._numbers = run.quantities.of(name)
        self._draws = self._model.values[name].reshape(run.draws.size, -1)
        self._stored = self._model.terms.log_priors[name]
        self._is_elementwise = self._stored.size == self._draws.size
        self._settings = np.linspace(0, run.draws.size - 1, _SETTINGS).astype(int)
        self._shared: dict[int, tuple[Array, Array, Array]] = {}

    def by_element(self) -> list[Prior] | None:
        """None unless the elements are independent given the rest, and each is of a known family."""
        if not isinstance(box := self._model.backend.coordinates.get(self._name), Box):
            return None
        self._low, self._high = box.ends
        priors: list[Prior] = []
        family = None
        for place in range(self._numbers.size):
            curve, ends = self._curve(place, 0), (self._low[place], self._high[place])
            same_ends = place and ends == (self._low[place - 1], self._high[place - 1])
            if same_ends and self._follows(priors[-1], place, curve):
                priors.append(priors[-1])
            elif found := self._identified(place, curve, family):
                priors.append(found[0])
                family = found[1]
            else:
                return None
        return priors

    def zero_sum_scale(self) -> str | None:
        """If the prior is a zero-sum normal, doubling the draws shows its scale."""
        values = {name: draws[self._settings] for name, draws in self._model.values.items()}
        doubled = self._model.backend.terms({**values, self._name: 2 * values[self._name]})
        drop = point_totals(self._stored[self._settings] - doubled.log_priors[self._name])
        scales = np.sqrt(1.5 * point_totals(values[self._name] ** 2) / drop)
        return _formula(scales, self._others(None))

    def _curve(self, place: int, setting: int) -> _Curve:
        if not self._is_elementwise:
            theta, logs, log_jacobian = self._asked(np.array([place]), setting)
            logs, column = logs.sum(axis=1, keepdims=True), 0
        else:
            if setting not in self._shared:
                self._shared[setting] = self._asked(np.arange(self._numbers.size), setting)
            (theta, logs, log_jacobian), column = self._shared[setting], place
        logs = np.nan_to_num(logs[:, column], nan=-np.inf, posinf=-np.inf, neginf=-np.inf)
        on_line = logs + log_jacobian[:, column]
        usable = on_line > on_line[_STEPS.size // 2] - 200
        return _Curve(theta[:, column], logs, usable, int(self._settings[setting]))

    def _asked(self, places: Array, setting: int) -> tuple[Array, Array, Array]:
        """Values for these elements, the log priors there, and the log Jacobians of the values."""
        low, high = self._low[places], self._high[places]
        line = to_line(self._draws[:, places], low, high)
        steps = _STEPS[:, None] * line.std(axis=0)
        # On a log or a logit, these are the values that a float can tell from an end.
        is_bounded = np.isfinite(low) | np.isfinite(high)
        steps = np.where(is_bounded, 16 * np.tanh(steps / 16), steps)
        line = line[self._settings[setting]] + steps
        line = np.where(np.isfinite(low) & np.isfinite(high), line.clip(-16, 16), line)
        theta, log_jacobian = from_line(line, low, high)
        rows = np.full(len(theta), self._settings[setting])
        values = {name: draws[rows] for name, draws in self._model.values.items()}
        moved = self._draws[rows]
        moved[:, places] = theta
        values[self._name] = moved.reshape(values[self._name].shape)
        logs = self._model.backend.terms(values).log_priors[self._name]
        return theta, logs.reshape(len(theta), -1), log_jacobian

    def _identified(
        self, place: int, curve: _Curve, first: Family | None
    ) -> tuple[Prior, Family | None] | None:
        ends = float(self._low[place]), float(self._high[place])
        if curve.usable.sum() < 8:
            return None
        if np.ptp(curve.logs) < 1e-9:
            # On a probability, a uniform can't be told from a beta, and can't be widened.
            even = "beta(1, 1)" if ends == UNIT else f"uniform({ends[0]!r}, {ends[1]!r})"
            return any_prior(even if np.isfinite(ends).all() else "flat"), None
        for family in likely_families(curve.theta[curve.usable], curve.logs[curve.usable], first):
            cuts = zip(("lower", "upper"), ends, family.support, strict=True)
            truncation = [f"{word}={end!r}" for word, end, own in cuts if end != own]
            for arguments in self._spellings(place, family):
                with suppress(InputError):
                    prior = any_prior(f"{family.names[0]}({', '.join(arguments + truncation)})")
                    if self._follows(prior, place, curve):
                        return prior, family
        return None

    def _spellings(self, place: int, family: Family) -> Iterator[list[str]]:
        unit = getattr(family, family.scale_name) if family.scale_name else 0.0
        unit = 1.0 if family.log_location else unit
        if self._name not in self._model.centred:
            yield from roundings(arguments_of(family), unit)
            return
        curves = (self._curve(place, setting) for setting in range(_SETTINGS))
        members = [closest(c.theta[c.usable], c.logs[c.usable], family) for c in curves]
        if all(members):
            table = np.array([arguments_of(member) for member in members if member])
            table[np.abs(table) < 1e-7 * unit] = 0
            formulas = [_formula(column, self._others(place)) for column in table.T]
            if all(formulas):
                yield [formula for formula in formulas if formula]

    def _follows(self, prior: Prior, place: int, curve: _Curve) -> bool:
        factor = PriorFactor(self._numbers[place : place + 1], prior, REAL)
        named = factor.arguments(self._run.quantities, factor.selection)
        given = {name: np.ravel(values)[curve.at] for name, values in named.items()}
        logs = prior.log_density(curve.theta, given)
        peak = np.argmax(np.where(curve.usable, curve.logs, -np.inf))
        logs, wanted = logs - logs[peak], curve.logs - curve.logs[peak]
        compared = curve.usable | (logs > -10)
        return bool(np.allclose(logs[compared], wanted[compared], rtol=1e-5, atol=2e-5))

    @cached_property
    def _candidates(self) -> dict[str, Array]:
        """At the settings: every number, and every vector that lines up with this variable."""
        quantities, found = self._run.quantities, {}
        shape = quantities.variables[self._name].shape
        for name in sorted(self._run.draws.posterior, key=lambda n: n not in self._model.values):
            if name != self._name and quantities.variables[name].size <= self._numbers.size:
                with suppress(InputError):
                    values = quantities.aligned(name, self._name)[..., self._settings]
                    values = np.broadcast_to(values, (*shape, _SETTINGS)).reshape(-1, _SETTINGS)
                    found[name] = values
        return found

    def _others(self, place: int | None) -> dict[str, Array]:
        """By how a formula writes them. Without a place, only single numbers."""
        variables = self._run.quantities.variables
        return {
            name if name.isidentifier() else f"`{name}`": values[place or 0]
            for name, values in self._candidates.items()
            if place is not None or not variables[name].shape
        }


def _formula(values: Array, others: Mapping[str, Array]) -> str | None:
    """Text for an argument with these values: a number, perhaps times one or two quantities."""
    for text, factor in _factors(others):
        ratios = values / factor
        if np.isfinite(ratios).all() and np.ptp(ratios) <= 1e-6 * np.abs(ratios).max():
            number = _rounded(ratios)
            return text[1:] if number == "1" and text.startswith("*") else number + text
    return None


def _factors(others: Mapping[str, Array]) -> Iterator[tuple[str, Array | float]]:
    yield "", 1.0
    for form, power in _POWERS.items():
        yield from ((form.format(name), values**power) for name, values in others.items())
    for first, second in combinations(list(others)[:_MOST_PAIRED], 2):
        yield f"*{first}*{second}", others[first] * others[second]


def _rounded(values: Sequence[float] | Array) -> str:
    mean = float(np.mean(values))
    texts = [text for (text,) in roundings([mean], 0.0)]
    return next(text for text in texts if abs(float(text) - mean) <= 1e-7 * abs(mean))
