"""Which of a fit's quantities can have a prior. One stated on any other gives wrong weights.

brms, rstanarm and Bambi sample the intercept at the predictors' means and put its prior there,
but report the intercept at zero.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priorscope.errors import InputError
from priorscope.fits.files.draws import Draws
from priorscope.fits.variables.quantities import Quantities
from priorscope.notes import Note
from priorscope.numerics.arrays import Array

CENTRED = "_centred"
_BRMS_INTERCEPT = re.compile(r"b(_.+)?_Intercept")
# The second is what R's read.csv makes of the first.
_R_INTERCEPT = re.compile(r"(.+\|)?\(Intercept\)|X\.Intercept\.")
_BAMBI_INTERCEPT = re.compile(r"(.+_)?Intercept")
_NOT_A_SLOPE = re.compile(r"sigma|Sigma|reciprocal_dispersion|mean_PPD|log.posterior|[^|]+\|[^|]+")
# rstanarm's group effects, such as b[(Intercept) cyl:4].
_GROUP_EFFECT = re.compile(r".+ .+:.+")


@dataclass(frozen=True, eq=False)
class Parameters:
    """`declared` are an attached model's. `uncentred` is the user's word on the intercepts."""

    draws: Draws
    quantities: Quantities
    declared: Collection[str] | None
    uncentred: bool

    def require(self, selection: Array, key: str = "") -> None:
        """`key` is what the user wrote for the selection."""
        for name, _ in self.quantities.split(selection):
            if cause := self.why_not(name):
                hint = f" To leave it out of {key!r}, write '{key} except {name}'."
                is_pattern = "*" in key or "?" in key
                raise InputError(f"{cause}{hint if is_pattern else ''}")

    def why_not(self, name: str) -> Note | None:
        """Why this variable can't have a prior."""
        twin = self._centred_twin(name)
        if self.declared is not None:
            if name in self.declared:
                return None
            if twin:
                return Note("not_the_sampled_intercept", name=name, twin=twin)
            return Note("not_a_parameter", name=name, names=list(self.declared))
        if twin and not np.array_equal(self.quantities.shaped(name), self.quantities.shaped(twin)):
            return Note("intercept_has_no_prior", name=name, twin=twin)
        if twin or self.uncentred or not (package := self._centring_package(name)):
            return None
        slope = next(iter(self._slopes_of(name)), "<slope>")
        centred = f"{_prefix(name).removeprefix('b_')}Intercept{CENTRED}"
        return Note("uncentred_intercept", name=name, package=package, slope=slope, centred=centred)

    @cached_property
    def is_from_brms(self) -> bool:
        return any(map(_BRMS_INTERCEPT.fullmatch, self.draws.posterior))

    @cached_property
    def unsaved_intercept(self) -> tuple[Array, Array] | None:
        """The first intercept whose centred form is not among the draws, and its slopes."""
        for name, variable in self.draws.posterior.items():
            cause = self.why_not(name)
            lacks_twin = cause and cause.code == "uncentred_intercept" and variable.size == 1
            if lacks_twin and (slopes := self._slopes_of(name)):
                return self.quantities.of(name), np.hstack([*map(self.quantities.of, slopes)])
        return None

    def _slopes_of(self, intercept: str) -> list[str]:
        """Those of its own predictor: sigma_x goes with sigma_Intercept, and x with Intercept."""
        prefixes = {"", *map(_prefix, self.draws.posterior)}
        return [
            name
            for name in self._slopes
            if max(filter(name.startswith, prefixes), key=len) == _prefix(intercept)
        ]

    def _centred_twin(self, name: str) -> str | None:
        brms = _BRMS_INTERCEPT.fullmatch(name)
        twins = [f"Intercept{brms[1] or ''}" if brms else name + CENTRED]
        twins += ["Intercept" + CENTRED] * (name == "(Intercept)")
        return next((twin for twin in twins if twin in self.draws.posterior), None)

    def _centring_package(self, name: str) -> str | None:
        """The package whose reported intercept this seems to be, if it has slopes to centre."""
        if "Intercept" not in name or not self._slopes:
            return None
        if _BRMS_INTERCEPT.fullmatch(name):
            # A brms that saves centred intercepts saves them all, so this one is not centred.
            return None if any(map(self._centred_twin, self.draws.posterior)) else "brms"
        if _R_INTERCEPT.fullmatch(name):
            return "rstanarm"
        bambi = self.draws.interface == "bambi" or any("|" in n for n in self.draws.posterior)
        return "Bambi" if bambi and _BAMBI_INTERCEPT.fullmatch(name) else None

    @cached_property
    def _slopes(self) -> list[str]:
        """Whatever may be one."""
        names = [
            name
            for name in self.draws.posterior
            if not (_BAMBI_INTERCEPT.fullmatch(name) or _R_INTERCEPT.fullmatch(name))
        ]
        if self.is_from_brms:
            return [name for name in names if name.startswith("b_")]
        effects = self.draws.posterior.get("b")
        if effects and all(map(_GROUP_EFFECT.fullmatch, effects.labels)):
            names.remove("b")
        return [name for name in names if not _NOT_A_SLOPE.fullmatch(name)]


def _prefix(name: str) -> str:
    """What an intercept's name shares with its slopes'."""
    match = _BAMBI_INTERCEPT.fullmatch(name)
    return (match[1] or "") if match else ""
