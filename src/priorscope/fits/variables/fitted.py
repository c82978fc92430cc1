"""The priors that a fit was made under: declared by its model, stated, or stored with the draws."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from priorscope.errors import InputError
from priorscope.fits.files.draws import Draws
from priorscope.fits.variables.declared import Declared, beside
from priorscope.fits.variables.decomposition import Decomposition, is_constant, is_sum_of_some
from priorscope.fits.variables.parameters import Parameters
from priorscope.fits.variables.placement import PriorFactor, Stored, split_by_bounds
from priorscope.fits.variables.quantities import Quantities
from priorscope.numerics.arrays import Array, quiet
from priorscope.numerics.kernel import Interval
from priorscope.priors.recognise import recognise
from priorscope.priors.scalar import ScalarPrior

_STORED, _UNKNOWN = -1, -2
# brms puts every prior on these in its lprior, so one that is not there is flat.
_IN_BRMS_LPRIOR = re.compile(r"(b|sd|cor)_.+|Intercept.*|sigma")


class FittedPriors:
    @quiet
    def __init__(
        self,
        draws: Draws,
        parameters: Parameters,
        stated: list[PriorFactor],
        bounds: list[tuple[Array, Interval]],
        declared: Declared | None = None,
    ) -> None:
        quantities = parameters.quantities
        self._logs, self._unknown = declared.factors(quantities, bounds) if declared else ({}, {})
        self.stated = stated = beside([*self._logs], stated, quantities) if self._logs else stated
        self._draws, self._parameters, self._bounds = draws, parameters, bounds
        self._quantities = parameters.quantities
        self._stored = Quantities(draws.log_prior)
        self._recognised: dict[str, ScalarPrior | None] = {}
        for placed in stated:
            self._check(placed)
        self._check_against_summed()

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

    def on(self, selection: Array, recognising: bool = True) -> list[PriorFactor]:
        """The fitted priors of these quantities."""
        pieces, owners = [], self._owners[selection]
        for i in np.unique(owners[owners >= 0]):
            placed, shared = self.stated[i], selection[owners == i]
            pieces.append(placed if shared.size == placed.selection.size else placed.on(shared))
        if (unknown := selection[owners == _UNKNOWN]).size:
            self._parameters.require(unknown)
            raise self._not_known(unknown)
        for name, places in self._quantities.split(selection[owners == _STORED]):
            prior = self._recognise(name) if recognising else None
            title = self._unknown[name].values.get("title", "") if name in self._unknown else ""
            whole = PriorFactor(self._quantities.of(name)[places], prior or Stored(title=title))
            pieces += split_by_bounds(whole, self._bounds)
        return pieces

    def by_variable(self, selection: Array) -> Iterator[Array]:
        """The selection a variable at a time, except that those which one draw spans stay together."""
        done: set[int] = set()
        for name, places in self._quantities.split(selection):
            part = self._quantities.of(name)[places]
            if part[0] in done:
                continue
            if part[0] in self._spanning:
                part = np.intersect1d(self._spanning[part[0]], selection)
                done.update(part)
            yield part

    @cached_property
    def _spanning(self) -> dict[int, Array]:
        """By quantity, all that are drawn with it, if they are in several variables."""
        found: dict[int, Array] = {}
        for piece in self.stated:
            for event in piece.events(self._quantities) if piece.prior.constraint else ():
                together = np.unique(piece.selection[event])
                if len(list(self._quantities.split(together))) > 1:
                    found |= dict.fromkeys(together, together)
        return found

    def log_density(self, pieces: Iterable[PriorFactor]) -> Array:
        total = np.zeros(self._draws.size)
        for piece in pieces:
            if piece in self._logs:
                total += self._logs[piece]
            elif piece.prior.known:
                total += piece.log_density(self._quantities)
            else:
                total += self._stored_sum(piece.selection)
        return total

    def stored_for(self, number: int) -> Array | None:
        """One quantity's stored log prior, unless that is for its variable as a whole."""
        ((name, places),) = self._quantities.split(np.array([number]))
        if not self._is_elementwise(name):
            return None
        return self._stored.values(self._stored.of(name)[places])[0]

    @cached_property
    def summed(self) -> Array | None:
        """Stan's `lprior`, which does not say what its terms are."""
        totals = [variable.total() for variable in self._draws.summed_log_prior.values()]
        return np.sum(totals, axis=0) if totals else None

    @cached_property
    def _judged(self) -> dict[PriorFactor, Array]:
        """The stated priors' log densities, if the draws are enough to set them against `summed`."""
        usable = self.summed is not None and len(self.stated) <= self._draws.size / 20
        return {p: logs for p, logs in self._logs.items() if usable and np.isfinite(logs).all()}

    @cached_property
    @quiet
    def stated_explain_summed(self) -> bool:
        """Whether the summed log prior is a sum of stated ones."""
        if self.summed is None or not (self._judged and np.isfinite(self.summed).all()):
            return False
        return is_sum_of_some(self.summed, list(self._judged.values()))

    @cached_property
    @quiet
    def terms(self) -> Decomposition | None:
        """Those of the summed log prior."""
        if self.summed is None or not np.isfinite(self.summed).all() or not np.ptp(self.summed):
            return None
        names = [name for name in self._draws.posterior if not self._parameters.why_not(name)]
        candidates = np.hstack([np.array([], dtype=int), *map(self._quantities.of, names)])
        others = [name for name in self._quantities.variables if name not in self._draws.posterior]
        # Only where an intercept lacks its centred form can a derived quantity have a term to itself.
        intercept = self._parameters.unsaved_intercept
        derived = [self._quantities.of(name) for name in others if intercept]
        return Decomposition(
            self.summed,
            self._quantities,
            candidates,
            self._judged,
            derived=derived,
            intercept=intercept,
        )

    def _check_against_summed(self) -> None:
        if not (self._judged and self.terms):
            return
        for piece, logs in self._judged.items():
            name = next(self._quantities.split(piece.selection))[0]
            found = self.terms.judge(piece.selection, logs)
            for form in piece.other_stored_forms(self._quantities):
                if found in ("other", "not in"):
                    found = self.terms.judge(piece.selection, form)
            in_brms = self._parameters.is_from_brms and _IN_BRMS_LPRIOR.fullmatch(name)
            expected = in_brms and not piece.prior.is_conditional
            if found == "other" or (found == "not in" and expected):
                raise self._disagreement(piece, piece.selection, "the summed log prior")
            if found == "out" and expected:
                source = "brms's lprior, which has no term in it, as for a flat prior"
                raise self._disagreement(piece, piece.selection, source)

    def _recognise(self, name: str) -> ScalarPrior | None:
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

    def _check(self, placed: PriorFactor) -> None:
        names = self._quantities.describe(placed.selection)
        if placed.is_hierarchical:
            raise InputError(
                f"{placed.prior} adds a hyperparameter, so it can't be the prior that {names} was "
                "fitted under. Name the fit's own hyperparameters, as in normal(mu, tau)."
            )
        logs = self._logs[placed] = self.log_density([placed])
        if (outside := logs == -np.inf).any():
            raise InputError(
                f"{outside.sum():,} draws of {names} lie outside the support of {placed.prior}, so "
                "it can't be the prior that they were fitted under."
            )
        self._check_against_stored(placed, logs)

    def _check_against_stored(self, placed: PriorFactor, logs: Array) -> None:
        for name, places in self._quantities.split(placed.selection):
            whole = places.size == self._quantities.variables[name].size
            if name not in self._draws.log_prior or not (whole or self._is_elementwise(name)):
                continue
            part, stated = self._quantities.of(name)[places], logs
            if part.size < placed.selection.size:
                stated = placed.on(part).log_density(self._quantities)
            if not is_constant(stated - self._stored_sum(part), stated):
                raise self._disagreement(placed, part, "its stored log prior")

    def _not_known(self, selection: Array) -> InputError:
        name = next(self._quantities.split(selection))[0]
        summed = " A summed log prior can't stand in for it."
        why = f" {self._unknown[name]}" if name in self._unknown else ""
        return InputError(
            f"The prior that {self._quantities.describe(selection)} was fitted under is not known."
            f"{why or (summed if self._draws.summed_log_prior else '')} State it: "
            f"priors={{{name!r}: 'normal(0, 1)'}} in Fit, or --fitted '{name} ~ normal(0, 1)'."
        )

    def _disagreement(self, placed: PriorFactor, part: Array, source: str) -> InputError:
        name = next(self._quantities.split(part))[0]
        stored = self._recognise(name) if name in self._draws.log_prior else None
        return InputError(
            f"The stated prior of {self._quantities.describe(part)}, {placed.prior}, disagrees with "
            f"{source}{f', which is {stored}' if stored else ''}. Check its arguments, "
            "and that it is on this variable and not on a transform of it."
        )
