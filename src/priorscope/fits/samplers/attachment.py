"""A model joined to its draws, once they are shown to belong together."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from priorscope.errors import InputError
from priorscope.fits.files.draws import Draws, Variable, from_array
from priorscope.fits.samplers.backend import Backend, Box, Terms, Values, point_totals
from priorscope.fits.samplers.joint import Joint
from priorscope.fits.variables.quantities import Quantities
from priorscope.notes import Note
from priorscope.numerics.arrays import Array, quiet
from priorscope.numerics.draws.bridge import Bridge, bridge
from priorscope.numerics.draws.density_checks import misfit
from priorscope.numerics.draws.ordered import all_sound
from priorscope.numerics.kernel import Interval

_MISMATCH = "The model and the draws don't belong together"


class Attachment:
    @quiet
    def __init__(self, backend: Backend, quantities: Quantities, draws: Draws) -> None:
        self.backend, self._quantities, self._draws = backend, quantities, draws
        for name, shape in backend.shapes.items():
            if name not in quantities.variables:
                raise InputError(f"{_MISMATCH}: the draws lack its parameter {name}.")
            if quantities.variables[name].shape != shape:
                raise InputError(
                    f"{_MISMATCH}: {name} has shape {shape} in one and {quantities.variables[name].shape} in the other."
                )
        self.values = {name: quantities.by_point(name) for name in backend.shapes}
        if broken := [
            name for name, values in self.values.items() if not np.isfinite(values).all()
        ]:
            raise InputError(
                f"Some draws of {broken[0]} are NaN or infinite, so the model can't be used with them."
            )
        self.joint = self.with_changes()
        values, self.terms, self.log_density = self.joint.evaluate(self.joint.start)
        self._check(values)

    def with_changes(self, *arguments: Any, **options: Any) -> Joint:
        return Joint(self.backend, self._quantities, self.values, *arguments, **options)

    def _check(self, values: Values) -> None:
        if np.isnan(self.log_density).any():
            raise InputError(
                f"The model's log density is NaN at {np.isnan(self.log_density).sum():,} of the draws."
            )
        if not np.isfinite(self.log_density).all():
            raise InputError(f"{_MISMATCH}: its density is zero or infinite at some of them.")
        for name in values.keys() & self._quantities.variables.keys():
            stored = self._quantities.by_point(name)
            if stored.shape != values[name].shape or not _close(stored, values[name]):
                raise InputError(f"{_MISMATCH}: it gives other values for {name}.")
        if (
            self.converged
            and (column := misfit(self.joint.start, self.joint.log_density)) is not None
        ):
            raise InputError(
                f"{_MISMATCH}: the draws of {self.joint.layout.name_of(column)} are not distributed as it says. "
                "Check that its data and priors are those that were fitted."
            )

    @cached_property
    def converged(self) -> bool:
        return all_sound(self._draws.chains, np.ascontiguousarray(self.joint.start.T))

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
        return (
            (float(box.ends[0].max()), float(box.ends[1].min())) if isinstance(box, Box) else None
        )

    @cached_property
    def _few(self) -> Values:
        return {name: values[:: len(values) // 20] for name, values in self.values.items()}

    def _terms_with(self, changes: Mapping[str, Callable[[Array], Array]]) -> Terms:
        return self.backend.terms(
            {name: changes.get(name, np.positive)(v) for name, v in self._few.items()}
        )

    @cached_property
    @quiet
    def centred(self) -> list[str]:
        """Parameters whose priors depend on other parameters; all of them if the model won't say."""
        if not self.terms.log_priors:
            return list(self.values)
        base = self._terms_with({}).log_priors

        def depends(name: str) -> bool:
            others = dict.fromkeys(self._few.keys() - {name}, lambda v: v[::-1])
            return not _close(self._terms_with(others).log_priors[name], base[name], 1e-9)

        return [name for name in self._few if depends(name)]

    @cached_property
    @quiet
    def parents(self) -> list[str]:
        """Parameters on which other parameters' priors depend."""
        if not self.centred:
            return []
        base = self._terms_with({}).log_priors

        def governs(name: str) -> bool:
            moved = self._terms_with({name: lambda v: v[::-1]}).log_priors
            return any(not _close(moved[k], base[k], 1e-9) for k in self.centred if k != name)

        return [name for name in self._few if governs(name)]

    @cached_property
    @quiet
    def top_level(self) -> list[str]:
        """Parameters whose priors are choices, as opposed to the inner levels of a hierarchy."""
        if not self.terms.log_priors:
            return []
        few, base = self._few, self._terms_with({})

        def is_inner(name: str) -> bool:
            if name in self.centred:
                return True
            # The standard scores of a non-centred hierarchy: halving them undoes doubling a scale.
            scores = few[name].ndim > 1 and _close(
                point_totals(base.log_priors[name]),
                point_totals(-(few[name] ** 2) / 2 - 0.9189385),
                1e-5,
            )
            scales = (other for other in few.keys() - {name} if scores and few[other].min() > 0)
            return any(
                _close(
                    self._terms_with({name: lambda v: v / 2, scale: lambda v: 2 * v}).log_rest,
                    base.log_rest,
                    1e-9,
                )
                for scale in scales
            )

        return [name for name in base.log_priors if not is_inner(name)]

    @cached_property
    def log_prior_mass(self) -> float:
        """What ordering leaves of the priors: 1/K! of a vector whose elements have the same one."""
        total = 0.0
        for name in self.backend.ordered if self.terms.log_priors else ():
            *rows, length = self.backend.shapes[name]
            rolled = self.backend.terms(
                {**self.values, name: np.roll(self.values[name], 1, axis=-1)}
            )
            if not _close(
                point_totals(rolled.log_priors[name]),
                point_totals(self.terms.log_priors[name]),
                1e-5,
            ):
                return np.nan
            total -= np.prod(rows) * special.gammaln(length + 1)
        return float(total)

    @quiet
    def log_evidence(self, seed: int) -> Bridge:
        if not self.converged:
            return Bridge(np.nan, np.nan, Note("bridge_not_converged"))
        return bridge(self.joint.start, self.joint.log_density, np.random.default_rng(seed))


def _close(first: Array, second: Array, tolerance: float = 1e-3) -> bool:
    """The default allows for float32 and for files that round to six digits."""
    scale = np.nan_to_num(np.std(first, axis=0) + 0.1 * np.abs(first), nan=0, posinf=0)
    return bool(
        np.all(np.isclose(first, second, rtol=0, atol=tolerance * scale + 1e-12, equal_nan=True))
    )
