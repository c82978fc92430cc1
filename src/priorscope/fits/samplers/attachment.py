"""A model joined to its draws, once they are shown to belong together."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import special

from priorscope.errors import InputError
from priorscope.fits.files.draws import Draws, Variable, from_array
from priorscope.fits.samplers.backend import MISMATCH, Backend, Box, Values, are_close, point_totals
from priorscope.fits.samplers.layout import Layout
from priorscope.fits.variables.quantities import Quantities
from priorscope.notes import Note
from priorscope.numerics.arrays import Array, LogDensity, quiet
from priorscope.numerics.draws.bridge import Bridge, bridge
from priorscope.numerics.draws.density_checks import misfit
from priorscope.numerics.draws.ordered import all_sound
from priorscope.numerics.kernel import Interval


class Attachment:
    @quiet
    def __init__(self, backend: Backend, quantities: Quantities, draws: Draws) -> None:
        self.backend, self._quantities, self._draws = backend, quantities, draws
        self.values = backend.values_in(quantities)
        self.layout = Layout(backend, quantities, self.few)
        self.rows = self.layout.rows(self.values)
        values, self.terms, self.log_density = self.layout.evaluate(self.rows)
        self._check(values)

    def _check(self, values: Values) -> None:
        if np.isnan(self.log_density).any():
            raise InputError(
                f"The model's log density is NaN at {np.isnan(self.log_density).sum():,} of the draws."
            )
        if not np.isfinite(self.log_density).all():
            raise InputError(f"{MISMATCH}: its density is zero or infinite at some of them.")
        for name in values.keys() & self._quantities.variables.keys():
            stored = self._quantities.by_point(name)
            if stored.shape != values[name].shape or not are_close(stored, values[name]):
                raise InputError(f"{MISMATCH}: it gives other values for {name}.")
        if self.converged and (worst := self.misfit(self.rows, self.layout.log_density)):
            raise InputError(
                f"{MISMATCH}: the draws of {worst} are not distributed as it says. "
                "Check that its data and priors are those that were fitted."
            )

    def misfit(self, rows: Array, log_density: LogDensity) -> str | None:
        """The parameter whose draws plainly contradict a density, if there is one."""
        column = misfit(rows, log_density, self.layout.discrete)
        return None if column is None else self.layout.name_of(column)

    @cached_property
    def converged(self) -> bool:
        return all_sound(self._draws.chains, np.ascontiguousarray(self.rows.T))

    def completed(self) -> Draws:
        """The draws, with the model's own log priors and log likelihood."""
        if not self.terms.log_priors:
            return self._draws

        def as_variable(name: str, logs: Array) -> Variable:
            return from_array(name, logs.reshape(self._draws.chains, -1, *logs.shape[1:]))

        log_prior = {name: as_variable(name, logs) for name, logs in self.terms.log_priors.items()}
        log_likelihood = {"model": as_variable("model", self.terms.log_rest)}
        return replace(
            self._draws, log_prior=log_prior, summed_log_prior={}, log_likelihood=log_likelihood
        )

    def support(self, name: str) -> Interval | None:
        """Where the model's own prior on every element ends, if that is one fixed interval."""
        box = self.backend.coordinates.get(name)
        if not isinstance(box, Box):
            return None
        low, high = box.ends
        return float(low.max()), float(high.min())

    @cached_property
    def few(self) -> Values:
        return {name: values[:: len(values) // 20] for name, values in self.values.items()}

    @cached_property
    def top_level(self) -> list[str]:
        """Parameters whose priors are choices, as opposed to the inner levels of a hierarchy."""
        if not self.terms.log_priors:
            return []
        centred, _, offsets = self.backend.hierarchy
        return [name for name in self.terms.log_priors if name not in {*centred, *offsets}]

    @cached_property
    def log_prior_mass(self) -> float:
        """What ordering leaves of the priors: 1/K! of a vector whose elements have the same one."""
        total = 0.0
        for name in self.backend.ordered if self.terms.log_priors else ():
            rolled = {**self.values, name: np.roll(self.values[name], 1, axis=-1)}
            logs = point_totals(self.backend.terms(rolled).log_priors[name])
            if not are_close(logs, point_totals(self.terms.log_priors[name]), 1e-5):
                return np.nan
            *rows, length = self.backend.shapes[name]
            total -= np.prod(rows) * special.gammaln(length + 1)
        return float(total)

    @quiet
    def log_evidence(self, seed: int) -> Bridge:
        if not self.converged:
            return Bridge(np.nan, np.nan, Note("bridge_not_converged"))
        if self.backend.discrete:
            return Bridge(np.nan, np.nan, Note("bridge_discrete", name=self.backend.discrete[0]))
        return bridge(self.rows, self.layout.log_density, np.random.default_rng(seed))
