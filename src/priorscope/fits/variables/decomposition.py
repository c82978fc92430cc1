"""What a stored log density is made of, as far as the draws can tell."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import permutations
from typing import Literal

import numpy as np

from priorscope.fits.variables.hierarchy import likeliest_levels
from priorscope.fits.variables.intercept import apart_from, intercept_term
from priorscope.fits.variables.placement import PriorFactor
from priorscope.fits.variables.quantities import Quantities
from priorscope.numerics.arrays import Array
from priorscope.numerics.draws.additive import AdditiveFit, smooth_features, spline_features

# An unsaved term could pass for a mismatch this many times the noise only if it were correlated
# with the stated quantities beyond 0.995.
_MARGIN = 10
# A stated prior's arguments may have been rounded, by this share of its effect.
_ROUNDING = 0.03
# The means in a user's derived intercept may be rounded, so it leaks into its slopes' terms. A
# mismatch with this sd moves no mean by more than that share of its posterior sd.
_REBUILT = 2e-3
# A level that the data pin down is nearly a sum of terms in one quantity each, but seldom to
# within this share of its sd.
_ADDITIVE = 0.01
# More scalars than this that are tied to others are a level, with its elements named apart.
_MOST_PAIRS = 2
# These bound the work, and so how large a model the search can account for.
_MOST_ELEMENTS, _LONGEST_BY_ELEMENT, _MOST_HYPERS, _MOST_VECTORS = 200, 30, 12, 10
_LONGEST_SHARED = 5000
_BRMS_CORRELATION = re.compile(r"(cor_.+?|rescor)__.+__.+")
# Some quantities, and rows of features that span a term in them.
Block = tuple[Array, Array]
# It is the term in question; nothing; something else; one of those two; or there is no telling.
Verdict = Literal["in", "out", "other", "not in", "unclear"]


class Decomposition:
    """A total at each draw, as a sum of the `stated` terms and of others in the `candidates`.

    `derived` are further candidates that the user computed. `intercept` is a reported one and its
    slopes, if the centred one was not saved. `levels` are further terms to try, at every draw.
    """

    def __init__(
        self,
        total: Array,
        quantities: Quantities,
        candidates: Array,
        stated: Mapping[PriorFactor, Array] | None = None,
        *,
        derived: Sequence[Array] = (),
        intercept: tuple[Array, Array] | None = None,
        levels: Sequence[tuple[Array, Array]] = (),
    ) -> None:
        self._quantities, self._stated, self._whole = quantities, stated or {}, total
        self._candidates = np.hstack([candidates, *derived])
        # Repeated draws would look like a perfect fit.
        distinct = np.sort(np.unique(total, return_index=True)[1])
        wanted = 1000 + 40 * min(candidates.size, _MOST_ELEMENTS // 2)
        self._draws = distinct[:: max(distinct.size // wanted, 1)]
        self._total = total[self._draws]
        kept = [*self._stated_blocks(), *(self._slope_blocks(intercept[1]) if intercept else ())]
        blocks = [*kept, *self._own_blocks(), *self._correlation_blocks()]
        own_blocks, rebuilt, leak = len(blocks), np.hstack([[], *derived]).astype(int), 0.0
        if intercept and (found := self._intercept(*intercept, rebuilt, blocks)):
            blocks, leak = [*blocks, found[0]], found[1]
        self._first_level, self._plain = len(blocks), [rows for _, rows in blocks]
        self._levels = [*self._normal_levels(), *levels]
        blocks += [(selection, logs[None, self._draws]) for selection, logs in self._levels]
        self._selections = [selection for selection, _ in blocks]
        self._fit = AdditiveFit(self._total, [rows for _, rows in blocks], len(kept))
        inexact = [
            i
            for i in self._fit.used
            if i != own_blocks and np.isin(self._selections[i], rebuilt).any()
        ]
        self._negligible = leak
        if inexact:
            self._negligible += _REBUILT + _ROUNDING * self._fit.unexplained(self._total, inexact)

    @property
    def is_complete(self) -> bool:
        """Whether functions of the candidates account for the whole total."""
        return bool(_MARGIN * self._fit.noise < self._total.std())

    def is_top_level(self, part: Array) -> bool:
        """Whether this part of the total is a sum of terms that tie no vector to another variable."""
        part, rounding = part[self._draws], 5e-6 * np.abs(self._total).mean()
        # A level that was wrongly taken out can leave more than there was, and a right one leaves
        # the error of its fitted shape.
        whole = self._total.std()
        enough = _ADDITIVE * min(part.std(), whole) + 1e-3 * whole + rounding
        tied = [i for i, piece in enumerate(self._stated) if piece.prior.is_conditional]
        tied += range(self._first_level, len(self._selections))
        if self._fit.unexplained(part, tied) <= enough:
            return True
        blocks = [rows for i, rows in enumerate(self._plain) if i not in tied]
        blocks += self._flexible_blocks()
        fit = AdditiveFit(part, [*blocks, *self._pair_blocks()])
        return fit.noise <= enough and sum(i >= len(blocks) for i in fit.used) <= _MOST_PAIRS

    def _pair_blocks(self) -> Iterator[Array]:
        """For a joint prior on two scalars, such as the normal-inverse-gamma."""
        for x, y in permutations([values[self._draws] for values in self._hypers], 2):
            scaled = [x**i / y**j for i in (0, 1, 2) for j in (1, 2) if y.min() > 0]
            yield np.vstack([x, x**2, x * y, *scaled, *([x**2 * y] if scaled else [])])

    def _flexible_blocks(self) -> Iterator[Array]:
        """For priors with kinks or spikes, and a long vector's own scales or correlations."""
        for selection in self._variables[:_MOST_ELEMENTS]:
            if selection.size <= _LONGEST_SHARED:
                yield spline_features(self._values(selection))
        for selection, _ in self.vectors:
            if selection.size <= _MOST_ELEMENTS:
                values = self._values(selection)
                yield from (values, values**2, np.abs(values))
            if selection.size <= _LONGEST_BY_ELEMENT:
                yield np.vstack([row * values[i:] for i, row in enumerate(values)] + [values])
                yield from (spline_features(row[None]) for row in values)

    def judge(self, selection: Array, term: Array) -> Verdict:
        """What the total's part in these quantities is."""
        own = [i for i in self._fit.used if np.isin(self._selections[i], selection).any()]
        term, noise = term[self._draws], self._fit.noise
        mismatch, size = (self._fit.unexplained(v, own) for v in (self._total - term, self._total))
        least = max(_MARGIN * noise, self._negligible)
        if mismatch > max(least, _ROUNDING * self._fit.unexplained(term, own)):
            return "other" if size > least else "out" if size < 2 * noise else "not in"
        return "in" if size > _MARGIN * max(noise, mismatch) else "unclear"

    def with_other_levels(self) -> "Decomposition":
        """After a slower search for levels, if more than rounding is left to explain."""
        if self._fit.noise < 1e-3 * self._total.std():
            return self
        vectors = [selection for selection, _ in self.vectors]
        found = likeliest_levels(self._whole, self._quantities, vectors, self._hypers, self._draws)
        levels = [(selection, logs) for selection, logs in found if np.isfinite(logs).all()]
        if not levels:
            return self
        wider = Decomposition(
            self._whole, self._quantities, self._candidates, self._stated, levels=levels
        )
        return wider if wider._fit.noise < self._fit.noise else self

    def lower_levels(self) -> Iterator[tuple[Array, Array]]:
        """Vectors with a term that depends on other quantities, and that term at every draw."""
        stated = [(p.selection, logs) for p, logs in self._stated.items() if p.prior.is_conditional]
        yield from (level for level in stated if self.judge(*level) == "in")
        for i in self._fit.used:
            if i >= self._first_level and self.judge(*self._levels[i - self._first_level]) == "in":
                yield self._levels[i - self._first_level]

    def _values(self, selection: Array) -> Array:
        return self._quantities.values(selection)[:, self._draws]

    def _smooth(self, selection: Array) -> Array:
        if selection.size <= _MOST_ELEMENTS:
            return smooth_features(self._values(selection))
        return self._moments(selection)[:, self._draws]

    def _moments(self, selection: Array) -> Array:
        """Σθ, Σθ² and Σ|θ| at every draw."""
        blocks = (block for _, block in self._quantities.blocks(selection))
        return np.sum([[v.sum(axis=0) for v in (b, b * b, np.abs(b))] for b in blocks], axis=0)

    @cached_property
    def _variables(self) -> list[Array]:
        """The candidates by variable, the shortest first."""
        found = self._quantities.split(self._candidates)
        return sorted((self._quantities.of(name)[places] for name, places in found), key=len)

    @cached_property
    def vectors(self) -> list[tuple[Array, Array]]:
        """The shortest vectors among the candidates, each with its `_moments`."""
        chosen = [selection for selection in self._variables if selection.size > 1]
        return [(selection, self._moments(selection)) for selection in chosen[:_MOST_VECTORS]]

    def _stated_blocks(self) -> Iterator[Block]:
        for piece, term in self._stated.items():
            rows = [term[self._draws], self._smooth(piece.selection), *self._standardised(piece)]
            yield piece.selection, np.vstack(rows)

    def _standardised(self, piece: PriorFactor) -> Iterator[Array]:
        """Terms in which a quantity that the prior names is a scale or a location."""
        if piece.prior.is_conditional and piece.selection.size <= _MOST_ELEMENTS:
            theta = self._values(piece.selection)
            for named in piece.arguments(self._quantities, piece.selection).values():
                given = named[..., self._draws]
                yield smooth_features(theta / given if given.min() > 0 else theta - given)

    def _slope_blocks(self, slopes: Array) -> Iterator[Block]:
        """Always in use: the intercept's block could stand in for one, and blame another."""
        for selection in slopes[:_LONGEST_BY_ELEMENT, None]:
            values = self._values(selection)
            # Together these follow a Student-t about 0, whose peak may be too sharp for a polynomial.
            scales = np.sqrt(np.mean(values**2)) * np.geomspace(0.02, 2, 9)[:, None]
            yield selection, np.vstack([values, values**2, np.log1p((values / scales) ** 2)])

    def _intercept(
        self, own: Array, slopes: Array, derived: Array, blocks: list[Block]
    ) -> tuple[Block, float] | None:
        """The unsaved intercept's block, and how much it may leak into its slopes' terms."""
        at_zero, by = self._values(own)[0], self._values(slopes)
        if slopes.size > _LONGEST_BY_ELEMENT or not np.isfinite(at_zero + by).all():
            return None

        def is_twin(number: int) -> bool:
            if not np.isfinite(values := self._values(np.array([number]))[0]).all():
                return False
            return bool(np.corrcoef(apart_from(by, values), apart_from(by, at_zero))[0, 1] > 0.999)

        # A centred intercept that the user derived has this same term.
        twins = [*filter(is_twin, derived[:_MOST_ELEMENTS])]
        others = [rows for selection, rows in blocks if not np.isin(selection, twins).all()]
        term = intercept_term(self._total, at_zero, by, others)
        return term and ((np.array([*own, *twins]), term.features), term.leak)

    def _own_blocks(self) -> Iterator[Block]:
        """Terms in one element, and terms that a vector's elements share."""
        short = [i for found in self._variables if found.size <= _LONGEST_BY_ELEMENT for i in found]
        for number in short[:_MOST_ELEMENTS]:
            yield np.array([number]), self._smooth(np.array([number]))
        taken = np.concatenate([[], *(piece.selection for piece in self._stated)])
        for selection, _ in self.vectors:
            if (rest := np.setdiff1d(selection, taken).astype(int)).size > 1:
                yield rest, self._smooth(rest)

    def _correlation_blocks(self) -> Iterator[Block]:
        """Multivariate normal terms, and LKJ's, which is linear in a Cholesky factor's log diagonal."""
        groups: dict[str, list[int]] = defaultdict(list)
        for name, places in self._quantities.split(self._candidates):
            match = _BRMS_CORRELATION.fullmatch(name)
            groups[match[1] if match else name] += [*self._quantities.of(name)[places]]
        short = [np.array(g) for g in groups.values() if 1 < len(g) <= _LONGEST_BY_ELEMENT]
        for selection in short[:_MOST_VECTORS]:
            values = self._values(selection)
            if selection.size <= 6:
                first, second = np.triu_indices(selection.size, 1)
                yield selection, values[first] * values[second]
            with suppress(np.linalg.LinAlgError, ValueError):  # they are no correlations
                yield selection, np.log(np.linalg.cholesky(_matrices(values)).diagonal(0, 1, 2).T)

    @cached_property
    def _hypers(self) -> list[Array]:
        scalars = [found for found in self._variables if found.size == 1][:_MOST_HYPERS]
        return [self._quantities.values(found)[0] for found in scalars]

    def _normal_levels(self) -> Iterator[tuple[Array, Array]]:
        """Each vector's log density about 0 or a scalar, with each positive scalar as its sd."""
        hypers = self._hypers
        for selection, (first, second, _) in self.vectors:
            for sd in (values for values in hypers if values.min() > 0):
                for mean in (np.zeros(1), *(values for values in hypers if values is not sd)):
                    squares = second - mean * (2 * first - selection.size * mean)
                    yield selection, -selection.size * np.log(sd) - squares / (2 * sd**2)


def _matrices(values: Array) -> Array:
    """One matrix a draw, from its rows in turn or from its entries below the diagonal."""
    if (side := math.isqrt(len(values))) ** 2 == len(values):
        return values.T.reshape(-1, side, side)
    side = math.isqrt(2 * len(values)) + 1
    matrices = np.tile(np.eye(side), (values.shape[1], 1, 1))
    matrices[:, *np.tril_indices(side, -1)] = values.T
    return matrices


def is_function_of(theta: Array, logs: Array) -> bool:
    """Whether one element's log density depends on it alone, so that neighbours' lie on a curve."""
    moved = np.flatnonzero(np.diff(theta) != 0) if np.ptp(theta) else np.arange(theta.size)
    order = moved[np.argsort(theta[moved], kind="stable")]
    if order.size < 3:
        return True
    x, y = theta[order], logs[order]
    share = np.nan_to_num((x[1:-1] - x[:-2]) / (x[2:] - x[:-2]))
    off_curve = np.abs(y[1:-1] - y[:-2] - share * (y[2:] - y[:-2]))
    return bool(np.median(off_curve) <= 5e-3 * y.std() + 1e-5 * np.abs(y).mean())


def is_sum_of_some(summed: Array, terms: list[Array]) -> bool:
    design = np.transpose(terms) - np.mean(terms, axis=1)
    spread = np.where(design.std(axis=0) > 0, design.std(axis=0), 1.0)
    multiples = np.linalg.lstsq(design / spread, summed - summed.mean(), rcond=1e-9)[0] / spread
    return is_constant(summed - np.round(multiples).clip(0, 1) @ terms, summed)


def is_constant(values: Array, like: Array) -> bool:
    """Whether `values` vary by no more than six-digit rounding of `like` could explain."""
    known = np.isfinite(values)
    if not known.any():
        return True
    return bool(
        values[known].std() <= 1e-5 * (1 + np.abs(like[known]).mean()) + 1e-3 * like[known].std()
    )
