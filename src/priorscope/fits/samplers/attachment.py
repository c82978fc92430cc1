"""A model joined to its draws, once they are shown to belong together."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import special

from priorscope.errors import InputError
from priorscope.fits.files.draws import Draws, Variable, from_array
from priorscope.fits.samplers.backend import MISMATCH, Backend, Box, Terms, Values, point_totals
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
        self.values = {name: _draws_of(name, backend, quantities) for name in backend.shapes}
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
            if stored.shape != values[name].shape or not _close(stored, values[name]):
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
    def _few_terms(self) -> Terms:
        return self.backend.terms(self.few)

    def _priors_moved_by(self, shuffled: Iterable[str], priors: Iterable[str]) -> bool:
        """Whether any of these priors changes when those parameters are taken from other draws."""
        changes = {name: self.few[name][::-1] for name in shuffled}
        before, after = self._few_terms, self.backend.terms({**self.few, **changes})
        return not all(_close(after.log_priors[k], before.log_priors[k], 1e-9) for k in priors)

    @cached_property
    @quiet
    def centred(self) -> list[str]:
        """Parameters whose priors depend on other parameters; all of them if the model won't say."""
        if not self.terms.log_priors:
            return list(self.values)

        def depends(name: str) -> bool:
            return self._priors_moved_by(self.values.keys() - self.backend.drawn_with(name), [name])

        return list(filter(depends, self.values))

    @cached_property
    @quiet
    def parents(self) -> list[str]:
        """Parameters on which other parameters' priors depend."""

        def governs(name: str) -> bool:
            own = self.backend.drawn_with(name)
            return self._priors_moved_by(own, set(self.centred).difference(own))

        return list(filter(governs, self.values)) if self.centred else []

    @cached_property
    @quiet
    def top_level(self) -> list[str]:
        """Parameters whose priors are choices, as opposed to the inner levels of a hierarchy."""
        if not self.terms.log_priors:
            return []
        uncentred = (name for name in self._few_terms.log_priors if name not in self.centred)
        return [name for name in uncentred if not self._holds_standard_scores(name)]

    def _holds_standard_scores(self, name: str) -> bool:
        """Those of a non-centred hierarchy: halving them undoes doubling some scale."""
        few, base = self.few, self._few_terms
        # Up to a constant, which a zero sum changes.
        logs, standard = point_totals(base.log_priors[name]), point_totals(-(few[name] ** 2) / 2)
        if few[name].ndim == 1 or not _close(logs - logs.mean(), standard - standard.mean(), 1e-4):
            return False

        def is_undone(changes: Values) -> bool:
            traded = self.backend.terms({**few, name: few[name] / 2, **changes})
            return _close(traded.log_rest, base.log_rest, 1e-9)

        others = {scale: values for scale, values in few.items() if scale != name}
        if is_undone({}):  # the data don't show, so any scale may be theirs
            return any(values.min() > 0 for values in others.values())
        return any(is_undone({k: new}) for k, values in others.items() for new in _doubled(values))

    @cached_property
    def log_prior_mass(self) -> float:
        """What ordering leaves of the priors: 1/K! of a vector whose elements have the same one."""
        total = 0.0
        for name in self.backend.ordered if self.terms.log_priors else ():
            rolled = {**self.values, name: np.roll(self.values[name], 1, axis=-1)}
            logs = point_totals(self.backend.terms(rolled).log_priors[name])
            if not _close(logs, point_totals(self.terms.log_priors[name]), 1e-5):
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


def _doubled(values: Array) -> list[Array]:
    """A scale doubled, if these are its sd, variance or precision, or the log of one."""
    factors = (2, 4, 1 / 4)
    plain = [values * factor for factor in factors if values.min() > 0]
    return plain + [values + np.log(factor) for factor in factors]


def _draws_of(name: str, backend: Backend, quantities: Quantities) -> Array:
    """One of the model's parameters, shaped (points, ...)."""
    if name not in quantities.variables:
        raise InputError(f"{MISMATCH}: the draws lack its parameter {name}.")
    shape, drawn = backend.shapes[name], quantities.variables[name].shape
    if drawn != shape:
        raise InputError(f"{MISMATCH}: {name} has shape {shape} in one and {drawn} in the other.")
    values = quantities.by_point(name)
    if not np.isfinite(values).all():
        raise InputError(
            f"Some draws of {name} are NaN or infinite, so the model can't be used with them."
        )
    return values


def _close(first: Array, second: Array, tolerance: float = 1e-3) -> bool:
    """The default allows for float32 and for files that round to six digits."""
    scale = np.nan_to_num(np.std(first, axis=0) + 0.1 * np.abs(first), nan=0, posinf=0)
    return bool(
        np.all(np.isclose(first, second, rtol=0, atol=tolerance * scale + 1e-12, equal_nan=True))
    )
