"""Draws from any run of a model, and another posterior's density over the fitted one's at them.

A run under a wider prior has draws where the fitted density is zero. There a fitted prior counts as
1 where it is divided out, and rules the draw out where it is not. Every ratio does the same, so the
choice cancels.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from priorscope.fits.samplers.backend import Terms
from priorscope.fits.variables.placement import PriorFactor
from priorscope.fits.variables.quantities import Quantities
from priorscope.numerics.arrays import Array
from priorscope.priors.family import exploring

# Each new prior, with the fitted ones that it replaces.
Swaps = dict[PriorFactor, list[PriorFactor]]
# Where a fitted prior's log is below minus this, rounding leaves nothing once it is divided out.
_FARTHEST = 1e11


def outside(pieces: Iterable[PriorFactor], selection: Array) -> list[PriorFactor]:
    """What is left of each on the other quantities."""
    return [p.on(kept) for p in pieces if (kept := np.setdiff1d(p.selection, selection)).size]


@dataclass(frozen=True, eq=False)
class Points:
    """`widened` are the fitted priors whose supports the points may leave."""

    quantities: Quantities
    find_terms: Callable[[], Terms]
    widened: Sequence[PriorFactor] = ()

    @cached_property
    def terms(self) -> Terms:
        """The model's, as it was fitted."""
        return self.find_terms()

    @property
    def size(self) -> int:
        return int(np.prod(next(iter(self.quantities.variables.values())).values.shape[:2]))

    @exploring()
    def log_fitted(self, pieces: Iterable[PriorFactor]) -> Array:
        total = np.zeros(self.size)
        for piece in pieces:
            for _, logs in self._log_densities(piece):
                total += (np.where(logs > -np.inf, logs, 0) if self.widened else logs).sum(axis=0)
        return total

    def ruled_out(self, replaced: Array) -> Array:
        """Whether each point is outside a fitted prior on some other quantity than these."""
        found = np.zeros(self.size, dtype=bool)
        for piece in outside(self.widened, replaced):
            for _, logs in self._log_densities(piece):
                found |= ~(logs > -np.inf).all(axis=0)
        return found

    def _log_densities(self, piece: PriorFactor) -> Iterator[tuple[Array, Array]]:
        if piece.prior.known:
            yield from piece.log_densities(self.quantities)
            return
        for name, places in self.quantities.split(piece.selection):
            logs = self.terms.log_priors[name].reshape(self.size, -1).T
            yield (
                places,
                logs[places] if len(logs) == self.quantities.variables[name].size else logs,
            )


@dataclass(frozen=True, eq=False)
class Ratio:
    """A posterior's density over the fitted one's, up to a constant.

    Attributes
    ----------
    swaps : dict
    widened : list of PriorFactor
        Those of the replaced priors whose supports are passed.
    extra : callable, optional
        A further term of the log, such as a tilt.
    extra_inputs : array or None
        The quantities that it depends on; None for all.
    label : hashable
        What tells one `extra` from another.
    needs_terms : bool
        Whether `extra` uses what only the model can give.
    """

    swaps: Swaps = field(default_factory=dict)
    widened: Sequence[PriorFactor] = ()
    extra: Callable[[Points], Array] | None = None
    extra_inputs: Array | None = field(default_factory=lambda: np.array([], dtype=int))
    label: Hashable = None
    needs_terms: bool = False

    @cached_property
    def replaced(self) -> Array:
        return np.hstack([[], *(old.selection for old in self.olds)]).astype(int)

    @property
    def olds(self) -> list[PriorFactor]:
        return [old for olds in self.swaps.values() for old in olds]

    @property
    def needs_model(self) -> bool:
        return self.needs_terms or not all(old.prior.known for old in self.olds)

    @property
    def adds_hypers(self) -> bool:
        return any(new.hypers for new in self.swaps)

    def inputs(self, quantities: Quantities) -> Array:
        """The quantities that it depends on, as far as is known."""
        if self.extra_inputs is None:
            return np.arange(quantities.count)
        found = [piece.inputs(quantities) for piece in (*self.swaps, *self.olds)]
        return np.unique(np.hstack([self.extra_inputs, *found])).astype(int)

    def over(self, left_out: Sequence[PriorFactor]) -> tuple["Ratio", list[PriorFactor]]:
        """The same over a density that lacks these fitted priors; and those that must be put back."""
        gone = np.hstack([[], *(piece.selection for piece in left_out)])
        swaps = {new: outside(olds, gone) for new, olds in self.swaps.items()}
        return replace(self, swaps=swaps), outside(left_out, self.replaced)

    def nears_its_limit(self, points: Points) -> bool:
        """Whether some points are so far from the fitted priors that it can hardly be computed."""
        return bool(points.log_fitted(self.olds).min() < -_FARTHEST / 100)

    def is_same(self, other: "Ratio") -> bool:
        return self._key == other._key

    @cached_property
    def _key(self) -> object:
        return self.label, sorted(
            ((new.selection.tolist(), repr(new.prior), new.prior) for new in self.swaps),
            key=lambda entry: entry[:2],
        )

    @exploring()
    def __call__(
        self, points: Points, hypers: Mapping[PriorFactor, Sequence[Array]] | None = None
    ) -> Array:
        """Its log. Hyperparameters that are not given are integrated out."""
        fitted = points.log_fitted(self.olds)
        total = (self.extra(points) if self.extra else 0) - fitted
        for new in self.swaps:
            total += new.log_density_given(points.quantities, (hypers or {}).get(new, ()))
        return np.where(points.ruled_out(self.replaced) | (fitted < -_FARTHEST), -np.inf, total)
