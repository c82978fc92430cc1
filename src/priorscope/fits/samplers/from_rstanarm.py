"""An rstanarm fit's priors, as its Stan programs have them after any autoscaling."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from priorscope.fits.files.draws import Draws
from priorscope.fits.files.r.rstanarm import RstanarmFit
from priorscope.fits.samplers.backend import Program
from priorscope.fits.variables.declared import Declared, Statement
from priorscope.fits.variables.quantities import Quantities
from priorscope.notes import Note
from priorscope.numerics.kernel import POSITIVE, REAL, UNIT, Interval
from priorscope.priors.build import any_prior
from priorscope.priors.cornish_fisher import LEAST_DF

# Some columns, their prior or why it is not known, and their range if it is fixed.
_Entry = tuple[list[str], str | Note, Interval | None]


class RstanarmProgram(Program):
    def __init__(self, fit: RstanarmFit) -> None:
        self._fit, self._info = fit, fit.prior_info

    def as_sampled(self, draws: Draws) -> Draws:
        if not (total := draws.sample_stats.get("log_lik__")):
            return draws
        return replace(draws, log_likelihood={"log_lik": total}, sample_stats={})

    def backend(self) -> Note:
        return Note("rstanarm_not_resampled")

    def declared(self, draws: Draws) -> Declared:
        quantities = Quantities(draws.posterior)

        def variables(columns: list[str]) -> list[str]:
            owners = (next(quantities.split(quantities.select(each)))[0] for each in columns)
            return list(dict.fromkeys(owners))

        levels = variables(self._part("levels"))
        unknown = dict.fromkeys(levels, Note("lower_level_from_r"))
        parameters, statements, bounds = [], [], {}
        for columns, prior, ends in self._entries():
            parameters += variables(columns)
            bounds.update(dict.fromkeys(columns, ends) if ends else {})
            if isinstance(prior, Note):
                unknown.update(dict.fromkeys(variables(columns), prior))
            elif columns:
                statements.append(Statement(tuple(columns), any_prior(prior)))
        parameters = list(dict.fromkeys([*parameters, *levels]))
        return Declared(parameters, statements, bounds, unknown, levels)

    def _part(self, name: str) -> list[str]:
        return self._fit.columns.get(name, [])

    def _unread(self, prior: Any = None) -> Note:
        return Note("rstanarm_prior_not_read", source=prior or self._fit.maker)

    def _entries(self) -> Iterator[_Entry]:
        yield self._part("other"), self._unread(), None
        for column in self._part("intercept"):
            yield [column], self._intercept(), self._fit.intercept_range
        for place, column in enumerate(self._part("slopes")):
            yield [column], self._slope(place), REAL
        for column in self._part("aux"):
            yield [column], self._aux(), POSITIVE
        for column in self._part("R2"):
            yield [column], self._r2(), UNIT
        yield self._part("log_omega"), "flat", REAL
        yield from self._decov()

    def _intercept(self) -> str | Note:
        family, df, location, scale = _arguments(self._info["prior_intercept"])
        if family and not scale:  # stan_lm then takes it from the other parameters
            return self._unread()
        return _located(family, df, location, scale) or self._unread(family)

    def _slope(self, place: int) -> str | Note:
        family, df, location, scale = _arguments(self._info["prior"], place)
        if family in ("student_t", "cauchy"):
            text = f"cornish_fisher_t({df!r}, {location!r}, {scale!r})"
            return text if df >= LEAST_DF else self._unread(family)
        return _located(family, df, location, scale) or self._unread(family)

    def _aux(self) -> str | Note:
        if not (info := self._info.get("prior_aux")):
            return self._unread()
        family, df, location, scale = _arguments(info)
        if family == "exponential":
            return f"exponential({1 / scale if scale else float(info['rate'])!r})"
        if location < 0:  # it can then pass below 0
            return self._unread(family)
        # Only the half above the location is sampled.
        return _located(family, df, location, scale, f", lower={location!r}") or self._unread(
            family
        )

    def _r2(self) -> str:
        count, info = len(self._part("levels")), self._info["prior"]
        if "eta" in info:
            return f"beta({count / 2}, {float(info['eta'])!r})"
        return "beta(1, 1)" if count > 1 else "beta(0.5, 1)"  # a lone slope's is flat in R, not R²

    def _decov(self) -> Iterator[_Entry]:
        terms, info = self._fit.terms, self._info.get("prior_covariance", {})
        matrices = 0
        for place, term in enumerate(terms):
            shape, scale = (_at(info[name], place) for name in ("shape", "scale"))
            yield [term.scale], f"gamma({shape!r}, {1 / scale!r})", POSITIVE
            if term.shares:
                # Each term takes its concentrations from the start of the list.
                counts = (repr(_at(info["concentration"], i)) for i in range(len(term.shares)))
                yield term.shares, f"dirichlet({', '.join(counts)})", None
                yield term.correlation, f"lkj({_at(info['regularization'], matrices)!r})", None
                matrices += 1


def _at(values: Any, place: int) -> float:
    """One for each, or one for all."""
    return float(np.ravel(values)[place if np.size(values) > 1 else 0])


def _arguments(info: Mapping[str, Any], place: int = 0) -> tuple[str, float, float, float]:
    """The family, which is empty if it is flat, and its df, location and scale."""

    def first(*names: str, otherwise: float) -> float:
        given = (
            info[name] for name in names if np.size(info.get(name, ())) and info[name] is not None
        )
        return _at(next(given, otherwise), place)

    family = info["dist"] if isinstance(info["dist"], str) else ""
    scale = first("adjusted_scale", "scale", otherwise=0)
    return family, first("df", otherwise=1), first("location", otherwise=0), scale


def _located(family: str, df: float, location: float, scale: float, cut: str = "") -> str | None:
    if family in ("normal", "cauchy", "laplace"):
        return f"{family}({location!r}, {scale!r}{cut})"
    if family == "student_t":
        return f"student_t({df!r}, {location!r}, {scale!r}{cut})"
    return None if family else "flat"
