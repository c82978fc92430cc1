"""A prior placed on some of a fit's quantities, and its log density at the draws."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from priorscope.errors import InputError
from priorscope.fits.variables.parameters import Parameters
from priorscope.fits.variables.quantities import Quantities
from priorscope.numerics.arrays import Array, Numbers
from priorscope.numerics.kernel import REAL, UNIT, Interval
from priorscope.priors.build import any_prior
from priorscope.priors.density import mixture_log_density
from priorscope.priors.formula import AnyPrior, Formula, hypers_of
from priorscope.priors.g_priors import GPrior
from priorscope.priors.hierarchy import marginal_log_density
from priorscope.priors.multivariate import Dirichlet
from priorscope.priors.scalar import ScalarPrior


@dataclass(frozen=True, eq=False)
class PriorFactor:
    """`prior` on each selected quantity. A prior of None is known only as a stored log prior."""

    selection: Array
    prior: AnyPrior | None
    limits: Interval = REAL

    @property
    def is_hierarchical(self) -> bool:
        return isinstance(self.prior, Formula) and bool(self.prior.hyperpriors)

    @property
    def hypers(self) -> tuple[ScalarPrior, ...]:
        return hypers_of(self.prior)

    def on(self, selection: Array) -> "PriorFactor":
        return replace(self, selection=selection)

    def cut(self, limits: Interval) -> "PriorFactor":
        if isinstance(self.prior, ScalarPrior):
            return PriorFactor(self.selection, self.prior.for_parameter(limits, {}), limits)
        return replace(self, limits=limits)

    def inputs(self, quantities: Quantities) -> Array:
        """The quantities that the density depends on."""
        names = self.prior.names if isinstance(self.prior, Formula) else ()
        return np.unique(np.concatenate([self.selection, *map(quantities.select, names)]))

    def support(self, quantities: Quantities) -> tuple[Numbers, Numbers]:
        """The ends of the support, which may differ from draw to draw."""
        if isinstance(self.prior, ScalarPrior):
            return self.prior.support()
        if not isinstance(self.prior, Formula):
            return self.limits if self.prior is None else UNIT
        named = self.arguments(quantities, self.selection)
        ends: list[Numbers] = []
        for level in (1e-9, 1 - 1e-9):
            for part in self.prior.components(named, *(h.ppf(level) for h in self.prior.hypers)):
                ends += part.support
        stacked = np.clip(np.broadcast_arrays(*ends), *self.limits)
        return stacked.min(axis=0), stacked.max(axis=0)

    def fixed_ends(self, quantities: Quantities) -> Interval:
        """The support, without any end that moves with other parameters: that is left to the density."""
        low, high = (
            float(np.min(end)) if np.min(end) == np.max(end) else infinite
            for end, infinite in zip(self.support(quantities), REAL, strict=True)
        )
        return low, high

    def log_density(self, quantities: Quantities) -> Array:
        """At each draw, the sum over the selected quantities."""
        return np.sum([logs.sum(axis=0) for _, logs in self.log_densities(quantities)], axis=0)

    def log_density_given(self, quantities: Quantities, hypers: Sequence[Array]) -> Array:
        """As `log_density`, with any hyperparameters at these values and not integrated out."""
        if not (hypers and isinstance(self.prior, Formula)):
            return self.log_density(quantities)
        parts = self.prior.components(self.arguments(quantities, self.selection), *hypers)
        return mixture_log_density(parts, quantities.values(self.selection), self.limits).sum(
            axis=0
        )

    def log_densities(self, quantities: Quantities) -> Iterator[tuple[Array, Array]]:
        """Blocks of quantities with their log densities; a joint prior has one row for all."""
        prior = self.prior
        if isinstance(prior, Dirichlet):
            for name, places in quantities.split(self.selection):
                shape = quantities.variables[name].shape
                if not shape or places.size < quantities.variables[name].size:
                    raise InputError(
                        f"{prior} applies only to a whole vector, so give one prior for all of {name}."
                    )
                vectors = quantities.shaped(name).reshape(places.size // shape[-1], shape[-1], -1)
                yield quantities.of(name), np.array([prior.log_density(row) for row in vectors])
        elif isinstance(prior, Formula) and prior.hyperpriors:
            theta = quantities.values(self.selection)
            named = self.arguments(quantities, self.selection)
            yield self.selection, marginal_log_density(prior, theta, named, self.limits)[None]
        elif isinstance(prior, Formula):
            for numbers, theta in quantities.blocks(self.selection):
                parts = prior.components(self.arguments(quantities, numbers))
                yield numbers, mixture_log_density(parts, theta, self.limits)
        else:
            assert isinstance(prior, ScalarPrior)
            for numbers, theta in quantities.blocks(self.selection):
                yield numbers, prior.log_density(_off_the_ends(theta, *prior.support()))

    def arguments(self, quantities: Quantities, selection: Array) -> dict[str, Array]:
        """The named arguments' draws. A vector is matched to the selection element by element."""
        assert isinstance(self.prior, Formula)
        named = {name: quantities.shaped(name) for name in self.prior.names}
        for name, values in named.items():
            if values.ndim > 1:
                rows = []
                for variable, places in quantities.split(selection):
                    shape = (*quantities.variables[variable].shape, values.shape[-1])
                    values = quantities.aligned(name, variable)
                    rows.append(np.broadcast_to(values, shape).reshape(-1, shape[-1])[places])
                named[name] = np.concatenate(rows)
        return named


def _off_the_ends(theta: Array, low: float, high: float) -> Array:
    """Draws that rounding put on an end of the support, or just past it, moved back inside."""
    for end, inward in ((low, 1.0), (high, -1.0)):
        if np.isfinite(end):
            depth = inward * (theta - end)
            rounded = (depth <= 0) & (depth >= -1e-6 * abs(end))
            if rounded.any():
                inside = np.min(depth, where=depth > 0, initial=1e-7 * (abs(end) or 1))
                theta = np.where(
                    rounded, end + inward * max(inside / 2, np.spacing(abs(end))), theta
                )
    return theta


def place(
    priors: Any, parameters: Parameters, bounds: list[tuple[Array, Interval]], argument: str
) -> list[PriorFactor]:
    """Priors by name, cut to the stated bounds. A narrower key overrides a wider one."""
    quantities = parameters.quantities
    if not isinstance(priors, Mapping):
        raise InputError(
            f"{argument} must map names to priors, such as {{'b': 'normal(0, 1)'}}; got {priors!r}."
        )
    selections = {key: quantities.select(key) for key in priors}
    for key, selection in selections.items():
        parameters.require(selection, key)
    owner = np.full(quantities.count, -1)
    keys = sorted(priors, key=lambda key: (selections[key].size, "*" in key))
    for i, key in enumerate(keys):
        for rival in np.unique(owner[selections[key]]):
            if rival >= 0 and not np.isin(selections[keys[rival]], selections[key]).all():
                raise InputError(
                    f"The keys {keys[rival]!r} and {key!r} overlap. Name the shared part."
                )
        owner[selections[key][owner[selections[key]] < 0]] = i
    placed, ranks = [], {key: i for i, key in enumerate(keys)}
    for key in priors:
        whole = PriorFactor(
            selections[key][owner[selections[key]] == ranks[key]], any_prior(priors[key])
        )
        if isinstance(whole.prior, GPrior):
            raise InputError(f"{whole.prior} is a default prior for Bayes factors, not for a fit.")
        whole.inputs(quantities)  # an unknown name in an argument is an error now
        pieces = split_by_bounds(whole, bounds)
        if pieces[1:] and whole.is_hierarchical:
            raise InputError(f"The quantities under {whole.prior} must all have the same bounds.")
        placed += pieces
    return placed


def split_by_bounds(whole: PriorFactor, bounds: list[tuple[Array, Interval]]) -> list[PriorFactor]:
    pieces, rest = [], whole.selection
    for bounded, limits in [*bounds, (rest, REAL)]:
        if (shared := np.intersect1d(rest, bounded)).size:
            pieces.append(whole.on(shared).cut(limits))
            rest = np.setdiff1d(rest, shared)
    return pieces
