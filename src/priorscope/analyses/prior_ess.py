"""`prior_ess`: how many observations a prior is worth."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from priorscope.analyses.result import Result, cut_notes, ratio_context, single_model
from priorscope.models.planning.information import Information
from priorscope.models.scalar import ScalarModel
from priorscope.numerics.arrays import quiet
from priorscope.priors.build import PriorLike
from priorscope.priors.scalar import ScalarPrior

DEFINITIONS = {"elir": "ELIR", "moment": "moment", "morita": "Morita"}
_CAUSES = {
    "elir": "its integral is negative or does not converge, as when a shape is below 1",
    "moment": "no conjugate prior has this mean and variance",
    "morita": "the prior has no mean, or is not curved at its mode",
}
# ELIR, which other software reports, leads unless it misses more than this share of the size.
_EDGE_SHARE = 0.1


@dataclass(frozen=True, repr=False, eq=False)
class PriorSize(Result):
    """Effective sample sizes by three definitions. One that is undefined is NaN.

    Attributes:
        preferred: The definition to report and its size, or None if there is none.
    """

    model: ScalarModel
    prior: ScalarPrior
    elir: float
    moment: float
    morita: float
    preferred: tuple[str, float] | None
    _notes: tuple[Any, ...]

    verb = "prior_ess"

    @property
    def worth(self) -> str:
        """The preferred size in words."""
        if not self.preferred:
            return ""
        label, size = self.preferred
        shown = f"{size:.3g}" if size < 999.5 else f"{size:,.0f}"
        if not self.model.has_size:
            return f"{shown} times the study ({label})"
        return f"{shown} observation{('s' if shown != '1' else '')} ({label}), against {self.model.size:g} in the data"

    def _columns(self) -> Mapping[str, Any]:
        return self._fields(*DEFINITIONS)

    def _context(self) -> Mapping[str, Any]:
        context = {"model": repr(self.model), **self._fields("prior", "preferred")}
        return context | ratio_context(self.model, self.prior)


@quiet
def prior_ess(model: ScalarModel, prior: PriorLike) -> PriorSize:
    """The prior's effective sample size. Of the model, only what one observation is worth matters."""
    model = single_model("prior_ess", model)
    resolved = model.resolve(prior)
    information = Information(model.sampling(), resolved)
    notes = cut_notes(resolved)
    sizes = dict.fromkeys(DEFINITIONS, np.nan)
    for name, label in DEFINITIONS.items():
        cause = _CAUSES[name]
        if not resolved.proper:
            cause = "the prior is improper"
        elif name != "moment" and not information.smooth:
            cause = "it needs a named family with a smooth density"
        elif (size := getattr(information, name)()) > -1e-7:
            sizes[name] = max(float(size), 0.0)
            continue
        notes.append(f"The {label} size is undefined: {cause}.")
    defined = ((DEFINITIONS[name], size) for name, size in sizes.items() if not np.isnan(size))
    preferred = next(defined, None)
    if resolved.proper and information.smooth and (edges := information.at_edges()) > 0:
        whole = float(information.elir() + edges)
        if whole > 0 and edges > _EDGE_SHARE * whole:
            alone = len(resolved.parts) == 1 and not np.isnan(sizes["moment"])
            preferred = ("moment", sizes["moment"]) if alone else ("ELIR with edges", whole)
            notes.append(
                "ELIR understates this prior: it measures curvature, and misses the edge at which a "
                "density stops. So what has an edge is counted by its place and spread."
            )
    if not model.has_size:
        notes.append("Sizes are in multiples of the whole study behind the estimate.")
    return PriorSize(
        model, resolved, sizes["elir"], sizes["moment"], sizes["morita"], preferred, tuple(notes)
    )
