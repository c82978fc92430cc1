"""The priors that a fit was made under: stated, stored with the draws, or both."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from priorscope.errors import InputError
from priorscope.models.fits.placement import Placed, split_by_bounds
from priorscope.models.fits.quantities import Quantities
from priorscope.numerics.arrays import Array
from priorscope.numerics.distribution import quiet
from priorscope.numerics.kernel import Interval
from priorscope.priors.prior import Prior
from priorscope.priors.recognise import recognise
from priorscope.readers.draws import Draws


class FittedPriors:
    @quiet
    def __init__(
        self,
        draws: Draws,
        quantities: Quantities,
        stated: list[Placed],
        bounds: list[tuple[Array, Interval]],
    ) -> None:
        self._draws, self._quantities, self.stated, self._bounds = draws, quantities, stated, bounds
        self._stored = Quantities(draws.log_prior)
        self._recognised: dict[str, Prior | None] = {}
        self._logs: dict[Placed, Array] = {}
        for placed in stated:
            self._check(placed)

    @cached_property
    def known(self) -> Array:
        """The quantities whose prior is stated or stored."""
        stored = map(self._quantities.of, self._draws.log_prior)
        parts = [np.array([], dtype=int), *stored, *(placed.selection for placed in self.stated)]
        return np.unique(np.concatenate(parts))

    def on(self, selection: Array, recognising: bool = True) -> list[Placed]:
        """The fitted priors of these quantities."""
        pieces, rest = [], selection
        for placed in self.stated:
            if (shared := np.intersect1d(rest, placed.selection)).size:
                pieces.append(placed if shared.size == placed.selection.size else placed.on(shared))
                rest = np.setdiff1d(rest, shared)
        if (unknown := np.setdiff1d(rest, self.known)).size:
            name = next(self._quantities.split(unknown))[0]
            summed = " A summed log prior can't stand in for it." * bool(
                self._draws.summed_log_prior
            )
            raise InputError(
                f"The prior that {self._quantities.describe(unknown)} was fitted under is not known."
                f"{summed} State it: priors={{{name!r}: 'normal(0, 1)'}} in Fit, or "
                f"--fitted '{name} ~ normal(0, 1)'."
            )
        for name, places in self._quantities.split(rest):
            prior = self._recognise(name) if recognising else None
            pieces += split_by_bounds(
                Placed(self._quantities.of(name)[places], prior), self._bounds
            )
        return pieces

    def log_density(self, pieces: Iterable[Placed]) -> Array:
        total = np.zeros(self._draws.size)
        for piece in pieces:
            if piece in self._logs:
                total += self._logs[piece]
            elif piece.prior is not None:
                total += piece.log_density(self._quantities)
            else:
                total += self._stored_sum(piece.selection)
        return total

    def summed(self) -> Array | None:
        """Stan's `lprior`, whose terms are unknown."""
        totals = [variable.total() for variable in self._draws.summed_log_prior.values()]
        return np.sum(totals, axis=0) if totals else None

    @cached_property
    @quiet
    def stated_explain_summed(self) -> bool:
        """Whether the summed log prior is a sum of stated ones. If it refutes them, that raises."""
        summed, pieces = self.summed(), self.stated
        if summed is None or not pieces or len(pieces) > self._draws.size / 20:
            return False
        terms = [self._logs[piece] for piece in pieces]
        if not np.isfinite([summed, *terms]).all():
            return False
        multiples = _multiples(summed, terms)
        if _is_constant(summed - np.round(multiples).clip(0, 1) @ terms, summed):
            return True
        # If smooth functions of the stated variables account for the sum, no term was left unstated.
        bases = [
            np.vstack([term, self._smooth_basis(piece)])
            for piece, term in zip(pieces, terms, strict=True)
        ]
        parts = _multiples(summed, list(np.vstack(bases)))[:, None] * np.vstack(bases)
        if (
            len(parts) < self._draws.size / 10
            and np.std(summed - parts.sum(axis=0)) < 0.01 * summed.std()
        ):
            for piece, term, own in zip(
                pieces, terms, parts.reshape(len(pieces), -1, summed.size).sum(axis=1), strict=True
            ):
                if min(own.std(), (own - term).std()) > 0.03 * summed.std():
                    raise self._disagreement(piece, piece.selection, "the summed log prior")
        return False

    def _smooth_basis(self, piece: Placed) -> Array:
        """Sums over the elements of θ, θ² and a few polynomials in a bounded transform of θ."""
        total = np.zeros((12, self._draws.size))
        for _, block in self._quantities.blocks(piece.selection[:200]):
            bounded = np.arcsinh((block - block.mean()) / (block.std() or 1))
            powers = np.polynomial.chebyshev.chebvander(bounded / (np.abs(bounded).max() or 1), 10)
            total += np.vstack(
                [block.sum(axis=0), (block**2).sum(axis=0), powers.sum(axis=0).T[1:]]
            )
        return total

    def _recognise(self, name: str) -> Prior | None:
        if name not in self._recognised:
            self._recognised[name] = None
            if self._is_elementwise(name) and self._quantities.variables[name].size <= 2000:
                self._recognised[name] = recognise(
                    self._quantities.shaped(name), self._stored.shaped(name)
                )
        return self._recognised[name]

    def _is_elementwise(self, name: str) -> bool:
        return self._stored.variables[name].shape == self._quantities.variables[name].shape

    def _stored_sum(self, selection: Array) -> Array:
        total = np.zeros(self._draws.size)
        for name, places in self._quantities.split(selection):
            if places.size == self._quantities.variables[name].size:
                total += self._stored.variables[name].total()
            elif self._is_elementwise(name):
                total += self._stored.values(self._stored.of(name)[places]).sum(axis=0)
            else:
                raise InputError(
                    f"The stored log prior is for {name} as a whole. To change part of it, state "
                    "its fitted prior."
                )
        return total

    def _check(self, placed: Placed) -> None:
        names = self._quantities.describe(placed.selection)
        if placed.is_hierarchical:
            raise InputError(
                f"{placed.prior} adds a hyperparameter, so it can't be the prior that {names} was "
                "fitted under. Name the fit's own hyperparameters, as in normal(mu, tau)."
            )
        logs = self._logs[placed] = placed.log_density(self._quantities)
        if (outside := logs == -np.inf).any():
            raise InputError(
                f"{outside.sum():,} draws of {names} lie outside the support of {placed.prior}, so "
                "it can't be the prior that they were fitted under."
            )
        for name, places in self._quantities.split(placed.selection):
            part = self._quantities.of(name)[places]
            whole = places.size == self._quantities.variables[name].size
            if name in self._draws.log_prior and (whole or self._is_elementwise(name)):
                stated = (
                    logs
                    if part.size == placed.selection.size
                    else placed.on(part).log_density(self._quantities)
                )
                if not _is_constant(stated - self._stored_sum(part), stated):
                    raise self._disagreement(placed, part, "its stored log prior")

    def _disagreement(self, placed: Placed, part: Array, source: str) -> InputError:
        name = next(self._quantities.split(part))[0]
        stored = self._recognise(name) if name in self._draws.log_prior else None
        return InputError(
            f"The stated prior of {self._quantities.describe(part)}, {placed.prior}, disagrees with "
            f"{source}{f', which is {stored}' if stored else ''}. Check the prior and its variable: "
            "brms, for one, puts the prior on Intercept and not on b_Intercept."
        )


def _is_constant(values: Array, like: Array) -> bool:
    """Whether `values` vary by no more than six-digit rounding of `like` could explain."""
    known = np.isfinite(values)
    if not known.any():
        return True
    return bool(
        values[known].std() <= 1e-5 * (1 + np.abs(like[known]).mean()) + 1e-3 * like[known].std()
    )


def _multiples(target: Array, features: list[Array]) -> Array:
    design = np.transpose(features) - np.mean(features, axis=1)
    spread = np.where(design.std(axis=0) > 0, design.std(axis=0), 1.0)
    return np.linalg.lstsq(design / spread, target - target.mean(), rcond=1e-9)[0] / spread
