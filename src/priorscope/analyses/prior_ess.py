"""`prior_ess`: how many observations a prior is worth."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from priorscope.analyses.result import Result, cut_notes, ratio_context, single_model
from priorscope.models.planning.information import Information
from priorscope.models.scalar import ScalarModel
from priorscope.notes import Note
from priorscope.numerics.arrays import quiet
from priorscope.priors.build import PriorLike
from priorscope.priors.scalar import ScalarPrior

DEFINITIONS = {"elir": "ELIR", "moment": "moment", "morita": "Morita"}
# The note for a definition that gives no size to a smooth, proper prior.
# ELIR, which other software reports, leads unless it misses more than this share of the size.
_EDGE_SHARE = 0.1


@dataclass(frozen=True, repr=False, eq=False)
class PriorSize(Result):
    """What `prior_ess` returns: effective sample sizes. One that is undefined is NaN.

    Attributes
    ----------
    elir : float
        By the expected local-information ratio.
    moment : float
        The size of the conjugate prior with the same mean and variance.
    morita : float
        By Morita, Thall and Müller's curvature.
    preferred : tuple of (str, float), or None
        The definition to report and its size, if there is one.
    model, prior
        What was analysed, with the prior as the model understood it.

    Examples
    --------
    >>> import priorscope as ps
    >>> size = ps.prior_ess(ps.Binomial(1, 6), "beta(11, 32)")
    >>> round(size.moment), round(size.preferred[1])
    (43, 43)
    """

    model: ScalarModel
    prior: ScalarPrior
    elir: float
    moment: float
    morita: float
    preferred: tuple[str, float] | None
    _notes: tuple[Note, ...]

    verb = "prior_ess"

    def _columns(self) -> Mapping[str, Any]:
        return self._fields(*DEFINITIONS)

    def _context(self) -> Mapping[str, Any]:
        context = {"model": repr(self.model), **self._fields("prior", "preferred")}
        return context | ratio_context(self.model, self.prior)


@quiet
def prior_ess(model: ScalarModel, prior: PriorLike) -> PriorSize:
    """Say how many observations a prior is worth.

    Parameters
    ----------
    model : Binomial, Poisson, Estimate or another one-parameter model
        Only what one observation is worth matters. An `Estimate` counts whole studies.
    prior : str, Prior or distribution
        The prior to weigh.

    Returns
    -------
    PriorSize
        The effective sample size by three definitions, and the one to report.

    References
    ----------
    Neuenschwander, B., Weber, S., Schmidli, H. and O'Hagan, A. (2020). Predictively consistent prior
    effective sample sizes. Biometrics 76, 578-587.

    Morita, S., Thall, P. F. and Müller, P. (2008). Determining the effective sample size of a
    parametric prior. Biometrics 64, 595-602.

    Examples
    --------
    >>> import priorscope as ps
    >>> round(ps.prior_ess(ps.Binomial(1, 6), "beta(11, 32)").elir)
    43
    """
    model = single_model("prior_ess", model)
    resolved = model.resolve(prior)
    information = Information(model.sampling(), resolved)
    sizes, undefined = _sizes(information, resolved)
    notes = [*cut_notes(resolved), *undefined]
    if preferred := _counting_edges(information, resolved, sizes["moment"]):
        notes.append(Note("ess_has_edges"))
    else:
        defined = ((DEFINITIONS[name], size) for name, size in sizes.items() if not np.isnan(size))
        preferred = next(defined, None)
    if not model.has_size:
        notes.append(Note("ess_in_studies"))
    return PriorSize(
        model, resolved, sizes["elir"], sizes["moment"], sizes["morita"], preferred, tuple(notes)
    )


def _sizes(information: Information, prior: ScalarPrior) -> tuple[dict[str, float], list[Note]]:
    """The size by each definition, and why those that are NaN are undefined."""
    sizes, notes = dict.fromkeys(DEFINITIONS, np.nan), []
    for name, definition in DEFINITIONS.items():
        if not prior.proper:
            notes.append(Note("ess_improper", definition=definition))
        elif name != "moment" and not information.smooth:
            notes.append(Note("ess_not_smooth", definition=definition))
        elif (size := getattr(information, name)()) > -1e-7:
            sizes[name] = max(float(size), 0.0)
        elif name == "elir":
            notes.append(Note("ess_no_integral", definition=definition))
        elif name == "moment":
            notes.append(Note("ess_no_conjugate", definition=definition))
        else:
            notes.append(Note("ess_no_curvature", definition=definition))
    return sizes, notes


def _counting_edges(
    information: Information, prior: ScalarPrior, by_moments: float
) -> tuple[str, float] | None:
    """The size to report in place of ELIR's, if that misses much at the prior's edges."""
    if not (prior.proper and information.smooth and (edges := information.at_edges()) > 0):
        return None
    whole = float(information.elir() + edges)
    if not (whole > 0 and edges > _EDGE_SHARE * whole):
        return None
    if len(prior.parts) == 1 and not np.isnan(by_moments):
        return "moment", by_moments
    return "ELIR with edges", whole
