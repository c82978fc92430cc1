"""The density that a new run samples: the model under a mixture of the priors that are wanted."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property, partial

import numpy as np

from priorscope.fits.pool.levels import Level
from priorscope.fits.pool.points import Points, Ratio, outside
from priorscope.fits.runs.run import Run
from priorscope.fits.samplers.backend import Box, Terms, Values
from priorscope.fits.samplers.layout import Layout, in_blocks
from priorscope.fits.variables.placement import PriorFactor
from priorscope.notes import Note
from priorscope.numerics.arrays import Array, log_sum_exp
from priorscope.numerics.draws.density_checks import outside_pull
from priorscope.numerics.kernel import POSITIVE, Interval
from priorscope.priors.hierarchy import to_axis

# Around a prior's peak, in its own widths.
_MARKS = np.sinh(np.linspace(-4, 4, 33))
_MOST_SCALES = 5
Ends = list[tuple[Array, Interval]]


def ends_under(run: Run, ratio: Ratio) -> Ends:
    """The supports that differ from those of the model's own coordinates."""
    assert run.attachment
    declared = run.attachment.layout.declared_ends
    found = []
    for new in ratio.swaps:
        low, high = new.fixed_ends(run.quantities)
        own = np.array([declared(number) for number in new.selection])
        moves = (own != (low, high)) if new.prior.replaces else (own * [1, -1] < (low, -high))
        if not new.prior.surface and moves.any():
            found.append((new.selection, (low, high)))
    return found


class Joint:
    """Rows hold the parameters' coordinates, and then any hyperparameters' that a new prior adds.

    Parameters
    ----------
    run : Run
        With its model attached.
    ratios : sequence of Ratio
        They have one support. One with hyperparameters stands alone.
    offsets : array, optional
        The log of each one's weight in the mixture.
    uncentre : bool
        Whether to take the funnel out of the model's own stated levels, as well as out of new ones.
        With a gradient there is a quicker way.
    omitted : sequence of PriorFactor
        Replaced priors to leave out of the model, beside those whose supports are passed.
    """

    def __init__(
        self,
        run: Run,
        ratios: Sequence[Ratio],
        offsets: Array | None = None,
        uncentre: bool = False,
        omitted: Sequence[PriorFactor] = (),
    ) -> None:
        assert run.attachment
        self._run, self._attachment, self.ratios = run, run.attachment, ratios
        self.offsets = np.zeros(len(ratios)) if offsets is None else offsets
        lead, quantities = ratios[0], run.quantities
        freed = {k for old in (*lead.widened, *omitted) for k, _ in quantities.split(old.selection)}
        self.layout = run.attachment.layout
        if (ends := ends_under(run, lead)) or freed:
            self.layout = Layout(self.layout.backend, quantities, run.attachment.few, ends, freed)
        self._left_out = [piece for name in freed for piece in run.fitted.on(quantities.of(name))]
        self._added = [ratio.over(self._left_out) for ratio in ratios]
        self._hypers = [(new, hyper) for new in lead.swaps for hyper in new.hypers]
        self.size = self.layout.size + len(self._hypers)
        self.inputs = np.unique(np.hstack([ratio.inputs(quantities) for ratio in ratios]))
        self._uses_model = not self._are_parameters(self.inputs)
        self._uncentre, self._levels = uncentre, self._find_levels(uncentre)

    def lean(self) -> "Joint | None":
        """The same without the model's own priors that are replaced, if there are any.

        That takes another compilation, but spares a slow call of the model to divide them out.
        """
        stored = [old for old in self.ratios[0].olds if not old.prior.known]
        return (
            Joint(self._run, self.ratios, self.offsets, self._uncentre, stored) if stored else None
        )

    @staticmethod
    def why_not(run: Run, ratio: Ratio) -> Note | None:
        """Why the model can't give this posterior's density."""
        if not run.attachment or (ratio.needs_model and not run.attachment.terms.log_priors):
            return Note("refit")
        backend, split = run.attachment.backend, run.quantities.split
        own = {*backend.shapes, *(run.declared.parameters if run.declared else ())}
        for name, _ in split(np.sort(ratio.replaced)):
            if name in backend.discrete or name not in own:
                return Note("not_resampled", name=name)
        for name, _ in (part for old in ratio.widened for part in split(old.selection)):
            if not isinstance(backend.coordinates.get(name), Box):
                return Note("not_resampled", name=name)
        return None

    def _are_parameters(self, selection: Array) -> bool:
        shapes = self.layout.backend.shapes
        return all(name in shapes for name, _ in self._run.quantities.split(selection))

    def _find_levels(self, uncentre: bool) -> list[Level]:
        lead, quantities = self.ratios[0], self._run.quantities
        pieces = [new for new in lead.swaps if new.hypers or uncentre]
        pieces += outside(self._run.fitted.stated, lead.replaced) if uncentre else []
        pieces = [piece for piece in pieces if self._are_parameters(piece.inputs(quantities))]
        if not any(piece.prior.is_conditional for piece in pieces):
            return []
        drawn = self.layout.rows(self._attachment.values)
        waiting = [level for p in pieces if (level := Level.of(p, self.layout, quantities, drawn))]
        # From the top down, so that each level is shrunk about its parents' final values.
        levels: list[Level] = []
        while ready := [a for a in waiting if not any(self._names(a, b) for b in waiting)]:
            levels += ready
            waiting = [level for level in waiting if level not in ready]
        return levels

    def _names(self, level: Level, other: Level) -> bool:
        return bool(np.isin(level.piece.parents(self._run.quantities), other.piece.selection).any())

    @property
    def is_reshaped(self) -> bool:
        """Whether its rows are other than its layout's."""
        return bool(self._levels or self._hypers)

    @cached_property
    def axes(self) -> Array:
        """The columns that the priors bring in."""
        quantities = self._run.quantities
        pieces = [*self._left_out, *(level.piece for level in self._levels)]
        inputs = np.unique(np.hstack([self.inputs, *(p.inputs(quantities) for p in pieces)]))
        columns = self.layout.columns_of(inputs)
        return np.append(columns, np.arange(self.layout.size, self.size))

    @cached_property
    def plain_axes(self) -> Array:
        """Those of them that are continuous, and mean what they do in the layout."""
        axes = self.axes[self.axes < self.layout.size]
        shrunk = np.hstack([[], *(level.columns for level in self._levels)])
        return np.setdiff1d(axes[~self.layout.discrete[axes]], shrunk).astype(int)

    @property
    def scales(self) -> Array:
        """The columns that are logs of positive parameters. Long vectors of them are left out."""
        quantities, shapes = self._run.quantities, self.layout.backend.shapes
        numbers = [
            n for k in shapes if np.prod(shapes[k]) <= _MOST_SCALES for n in quantities.of(k)
        ]
        found = (self.layout.column_of(n) for n in numbers if self.layout.ends_of(n) == POSITIVE)
        return np.array([column for column in found if column is not None], dtype=int)

    @property
    def reach(self) -> Array:
        """For each column, how far from the draws the model may be evaluated."""
        return np.where(np.append(self.layout.bounded, [True] * len(self._hypers)), 30, np.inf)

    def marks(self) -> dict[int, Array]:
        """By column, places that follow the new priors' peaks."""
        found: dict[int, Array] = {}
        for new in (new for ratio in self.ratios for new in ratio.swaps if new.prior.scalar):
            peaks = [mark for part in new.prior.components_at() for mark in part.family.landmarks]
            theta = np.hstack([[], *(position + scale * _MARKS for position, scale in peaks)])
            for number in new.selection if peaks else ():
                if placed := self.layout.place(number, theta):
                    found[placed[0]] = np.append(found.get(placed[0], []), placed[1])
        return found

    def start(self, values: Values, rng: np.random.Generator) -> Array:
        """Rows near these values. One that has no coordinate starts anywhere."""
        rows = self.layout.rows(values)
        rows = np.hstack([rows, np.full((len(rows), len(self._hypers)), np.nan)])
        return np.where(np.isnan(rows), rng.standard_normal(rows.shape), rows)

    def split(self, rows: Array) -> tuple[Array, dict[PriorFactor, list[Array]], Array]:
        """The layout's rows; the hyperparameters by prior; and their log prior, with the Jacobian."""
        total, inner = np.zeros(len(rows)), rows[:, : self.layout.size].copy()
        hypers: dict[PriorFactor, list[Array]] = {}
        for (new, hyper), axis in zip(self._hypers, rows[:, self.layout.size :].T, strict=True):
            value, log_prior = to_axis(hyper, axis)
            hypers.setdefault(new, []).append(value)
            total += log_prior
        for level in self._levels:
            quantities = self._run.quantities
            at = (
                quantities.at(self.layout.values(inner)[0])
                if level.piece.prior.names
                else quantities
            )
            total += level.shrink(inner, at, hypers.get(level.piece, ()))
        return inner, hypers, total

    def _points(self, values: Values, find_terms: Callable[[], Terms]) -> Points:
        if self._uses_model:
            quantities = self._run.quantities_at({**values, **find_terms().deterministics})
        else:
            quantities = self._run.quantities.at(values)
        return Points(quantities, find_terms)

    def log_ratios(self, rows: Array) -> tuple[Array, Array]:
        """The layout's rows, and for each ratio what it adds to their density. It spares the model."""
        inner, hypers, total = self.split(rows)
        values, _ = self.layout.values(inner)
        points = self._points(values, cache(lambda: self.layout.backend.terms(values)))
        return inner, total + self._each(points, hypers)

    def _each(self, points: Points, hypers: dict[PriorFactor, list[Array]]) -> Array:
        logs = [ratio(points, hypers) + points.log_fitted(kept) for ratio, kept in self._added]
        return np.array(logs) + self.offsets[:, None]

    def log_left_out(self, points: Points) -> Array:
        return points.log_fitted(self._left_out)

    def log_density(self, rows: Array) -> Array:
        def of_block(block: Array) -> Array:
            inner, hypers, total = self.split(block)
            values, terms, logs = self.layout.evaluate(inner)
            each = self._each(self._points(values, lambda: terms), hypers)
            return total + logs + log_sum_exp(each, axis=0)

        return in_blocks(of_block, rows)

    def draws_at(self, rows: Array, seed: int) -> Points:
        """Every quantity that the model can give."""
        inner = self.split(rows)[0]
        values, terms, _ = self.layout.evaluate(inner)
        generated = self.layout.backend.generated(self.layout.unwalled(inner)[0], seed)
        quantities = self._run.quantities_at(generated or values)
        return Points(quantities, partial(Terms, *terms), self.ratios[0].widened)

    def pull_beyond(self, values: Values) -> float:
        """`outside_pull` of any mode or tail that the priors open up, and these draws don't reach."""
        if self.is_reshaped or not self._are_parameters(self.inputs):
            return 0.0
        rows = self.start(values, np.random.default_rng(0))
        return outside_pull(rows, self.log_density, self.plain_axes, self.reach)
