"""`check_iid`: do a fit's data contradict the spread that an independent prior all but fixes?"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from priorscope.analyses.result import Column, FitResult
from priorscope.errors import InputError, wrong_model
from priorscope.fits.fit import Fit
from priorscope.fits.variables.placement import PriorFactor
from priorscope.notes import Note
from priorscope.numerics.arrays import Array, quiet
from priorscope.numerics.blocks import map_blocks
from priorscope.numerics.chi_squares import either, score_tests
from priorscope.numerics.draws import limits
from priorscope.numerics.draws.forecast import ImpliedLikelihood
from priorscope.numerics.exact.normal import mean_size
from priorscope.numerics.kernel import POSITIVE, REAL, UNIT
from priorscope.priors.scalar import ScalarPrior

LEAST_ELEMENTS = 3
_MOST_ELEMENTS = 2000
_SCORES = np.linspace(-6, 6, 241)
_NUMBERS = ("p_value", "prior_sd", "supported_sd", "supported_mean", "relative_shift")
_RANGES = ("implied_mean_low", "implied_mean_high", "implied_sd_low", "implied_sd_high")


@dataclass(frozen=True, repr=False, eq=False)
class IndependenceCheck(FitResult):
    """One row for each vector that has an independent prior.

    `supported_sd` is the spread of the true values that the data support, against `prior_sd`.
    `relative_shift` is how far the typical element would move, in posterior sds, under that
    spread. `hierarchical` is a prior to use instead.
    """

    fit: Fit
    _notes: tuple[Note, ...]
    _table: Mapping[str, Array]

    verb = "check_iid"
    label_column = "variable"
    flagged = Column()
    p_value = Column()
    prior_sd = Column()
    supported_sd = Column()
    relative_shift = Column()
    hierarchical = Column()
    reliable = Column()

    @property
    def names(self) -> list[str]:
        return list(self._table["variable"])

    def _context(self) -> Mapping[str, Any]:
        return {"model": repr(self.fit)}


def independent_vectors(fit: Fit) -> list[PriorFactor]:
    """Sets of quantities that share one proper prior with fixed arguments."""
    pieces = fit.fitted.on(fit.fitted.known)
    return [
        p
        for p in pieces
        if isinstance(p.prior, ScalarPrior)
        and p.selection.size >= LEAST_ELEMENTS
        and p.prior.proper
    ]


@quiet
def check_iid(fit: Fit, *, level: float = 0.05) -> IndependenceCheck:
    """Check every vector in a fit that has an independent prior.

    Such a prior all but fixes the vector's mean and spread, however vague it is about one element.

    Args:
        level: The p-value below which a vector is flagged.
    """
    if not isinstance(fit, Fit):
        raise wrong_model("check_iid", fit, "a Fit")
    if not 0 < level < 1:
        raise InputError(f"level must be between 0 and 1; got {level}.")
    rows = [_check(fit, placed, level) for placed in independent_vectors(fit)]
    if not rows:
        raise InputError(
            f"The fit has no vector of {LEAST_ELEMENTS} or more elements with a known, proper, independent "
            "prior. State one: priors={'mu': 'normal(0, 1)'} in Fit, or --fitted 'mu ~ normal(0, 1)'."
        )
    notes = [Note("iid_withheld", name=row["variable"]) for row in rows if not row["reliable"]]
    table = {key: np.array([row[key] for row in rows]) for key in rows[0]}
    return IndependenceCheck(fit, (*notes, *fit.notes), table)


def _check(fit: Fit, placed: PriorFactor, level: float) -> dict[str, Any]:
    prior = placed.prior
    assert isinstance(prior, ScalarPrior)
    chosen = placed.selection[:: 1 + placed.selection.size // _MOST_ELEMENTS]
    values = fit.quantities.values(chosen)
    found = fit.health(chosen)
    row = {
        "variable": fit.quantities.describe(placed.selection),
        "prior": str(prior),
        "elements": placed.selection.size,
    }
    row |= {
        "flagged": False,
        **dict.fromkeys(_NUMBERS + _RANGES, np.nan),
        "hierarchical": "",
        "reliable": False,
    }
    if (
        not found["finite"].all()
        or np.mean(found["r_hat"] > limits.MOST_R_HAT) > limits.MOST_UNCONVERGED_SHARE
        or not np.ptp(values, axis=1).all()
    ):
        return row
    # Under a right prior, one posterior draw is distributed as the prior.
    quantiles = prior.ppf(special.ndtr(_SCORES))
    p_values = score_tests(np.interp(values[:, :: 1 + values.shape[1] // 500], quantiles, _SCORES))
    p_mean, p_spread = np.median(p_values, axis=1)
    p_value = float(either(p_mean, p_spread))
    simulated = np.interp(
        np.random.default_rng(0).normal(size=(len(values), 400)), _SCORES, quantiles
    )
    ranges = np.quantile(
        [simulated.mean(axis=0), simulated.std(axis=0, ddof=1)], [0.025, 0.975], axis=1
    )
    numbers = p_value, prior.typical_width(), *_supported(values, prior, quantiles[::8])
    row |= dict(zip(_NUMBERS + _RANGES, (*numbers, *ranges.T.ravel()), strict=True))
    return row | {
        "flagged": p_value < level,
        "hierarchical": _hierarchical(prior, p_mean < level),
        "reliable": True,
    }


def _supported(values: Array, prior: ScalarPrior, marks: Array) -> tuple[float, float, float]:
    """The sd and mean of the true values by maximum likelihood, once the prior is divided out."""
    if prior.support() in (POSITIVE, UNIT):
        mean, sd, shifts = ImpliedLikelihood(
            values[:300], prior.log_density, prior.support(), marks
        ).population()
        return sd, mean, float(np.median(np.abs(shifts)))
    marks = np.append(marks, prior.support())

    def divided_out(rows: slice) -> Array:
        implied = ImpliedLikelihood(values[rows], prior.log_density, REAL, marks)
        return np.array([implied.centre, implied.scale, implied.pull, implied.precision])

    centre, scale, pull, curvature = np.hstack(map_blocks(divided_out, len(values), 64))
    precision = np.maximum(curvature, 1e-6) / scale**2
    estimate = centre + pull / scale / precision
    sds = np.geomspace(scale.min() / 100, 30 * (centre.std() + scale.max()), 600)[:, None]
    weights = 1 / (sds**2 + 1 / precision)
    means = (weights @ estimate / weights.sum(axis=1))[:, None]
    fits = (np.log(weights) - weights * (estimate - means) ** 2).sum(axis=1) - np.log(
        weights.sum(axis=1)
    )
    best = int(fits.argmax())
    sd, mean = sds[best, 0] * (best > 0), means[best, 0]
    kept = sd**2 * weights[best]
    moved = mean_size(
        mean + kept * (estimate - mean) - centre,
        abs(np.sqrt(kept / precision) - scale),
    )
    if best == len(sds) - 1 or np.median(curvature) < 0.05:  # the data say next to nothing
        return np.nan, np.nan, np.nan
    return sd, mean, float(np.median(moved / scale))


def _hierarchical(prior: ScalarPrior, free_mean: bool) -> str:
    family, (middle, width) = prior.components[0].family, prior.centre
    if family.scale_name and len(prior.components) == 1:
        arguments = {name: f"{getattr(family, name):g}" for name in family.parameters()}
        scale = arguments[family.scale_name]
        arguments[family.scale_name] = f"half_cauchy({scale})"
        if free_mean and family.location_name:
            arguments[family.location_name] = f"cauchy({arguments[family.location_name]}, {scale})"
        ends = prior.components[0].truncation()
        return f"{family.names[0]}({', '.join([*arguments.values(), *ends])})"
    if prior.support() == UNIT:
        return "beta(mean=beta(2, 2), n=lognormal(2, 2))"
    if prior.support() == POSITIVE:
        return f"lognormal(normal({np.log(middle):.3g}, 2), half_cauchy(1))"
    return f"normal(cauchy({middle:.3g}, {width:.3g}), half_cauchy({width:.3g}))"
