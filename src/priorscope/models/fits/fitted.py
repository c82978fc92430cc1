"""The priors that a fit was made under: stated, stored with the draws, or both."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from priorscope.errors import InputError
from priorscope.models.fits.agreement import is_constant, is_sum_of_some, refuted_term, smooth_basis
from priorscope.models.fits.placement import Placed, split_by_bounds
from priorscope.models.fits.quantities import Quantities
from priorscope.numerics.arrays import Array, quiet
from priorscope.numerics.kernel import Interval
from priorscope.priors.prior import Prior
from priorscope.priors.recognise import recognise
from priorscope.readers.fits.draws import Draws

_STORED, _UNKNOWN = -1, -2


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
    def _owners(self) -> Array:
        """For each quantity, the number of its stated prior, or `_STORED` or `_UNKNOWN`."""
        owners = np.full(self._quantities.count, _UNKNOWN)
        for name in self._draws.log_prior:
            owners[self._quantities.of(name)] = _STORED
        for i, placed in enumerate(self.stated):
            owners[placed.selection] = i
        return owners

    @cached_property
    def known(self) -> Array:
        """The quantities whose prior is stated or stored."""
        return np.flatnonzero(self._owners != _UNKNOWN)

    def on(self, selection: Array, recognising: bool = True) -> list[Placed]:
        """The fitted priors of these quantities."""
        pieces, owners = [], self._owners[selection]
        for i in np.unique(owners[owners >= 0]):
            placed, shared = self.stated[i], selection[owners == i]
            pieces.append(placed if shared.size == placed.selection.size else placed.on(shared))
        if (unknown := selection[owners == _UNKNOWN]).size:
            name = next(self._quantities.split(unknown))[0]
            summed = (
                " A summed log prior can't stand in for it." if self._draws.summed_log_prior else ""
            )
            raise InputError(
                f"The prior that {self._quantities.describe(unknown)} was fitted under is not known."
                f"{summed} State it: priors={{{name!r}: 'normal(0, 1)'}} in Fit, or "
                f"--fitted '{name} ~ normal(0, 1)'."
            )
        for name, places in self._quantities.split(selection[owners == _STORED]):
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
        if is_sum_of_some(summed, terms):
            return True
        bases = [smooth_basis(self._quantities, piece.selection) for piece in pieces]
        if (wrong := refuted_term(summed, terms, bases)) is not None:
            raise self._disagreement(pieces[wrong], pieces[wrong].selection, "the summed log prior")
        return False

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
                if not is_constant(stated - self._stored_sum(part), stated):
                    raise self._disagreement(placed, part, "its stored log prior")

    def _disagreement(self, placed: Placed, part: Array, source: str) -> InputError:
        name = next(self._quantities.split(part))[0]
        stored = self._recognise(name) if name in self._draws.log_prior else None
        return InputError(
            f"The stated prior of {self._quantities.describe(part)}, {placed.prior}, disagrees with "
            f"{source}{f', which is {stored}' if stored else ''}. Check the prior and its variable: "
            "brms, for one, puts the prior on Intercept and not on b_Intercept."
        )
