"""`check_iid`: do a fit's data contradict the spread that an independent prior all but fixes?"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from priorscope.analyses.result import Column, FitResult
from priorscope.errors import InputError, wrong_model
from priorscope.fits.fit import Fit
from priorscope.fits.variables.placement import PriorFactor
from priorscope.models.calls import VarNames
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
    """What `check_iid` found, with one row for each vector that has an independent prior.

    Attributes
    ----------
    flagged : pandas.Series
        Whether the data contradict the mean or spread that the prior all but fixes.
    p_value : pandas.Series
        That of the check.
    prior_sd, supported_sd : pandas.Series
        The spread of the true values under the prior, and the one that the data support.
    relative_shift : pandas.Series
        How far the typical element would move under that spread, in posterior sds.
    hierarchical : pandas.Series
        A prior to use instead.
    reliable : pandas.Series
        False where the numbers are withheld.

    Examples
    --------
    >>> import priorscope as ps
    >>> import numpy as np
    >>> draws = {"mu": np.random.default_rng(0).normal(0, 0.1, (4, 250, 30))}
    >>> found = ps.check_iid(ps.Fit(draws, priors={"mu": "normal(0, 1)"}))
    >>> found.to_frame().index.tolist()
    ['mu']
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
        return self._table["variable"].tolist()

    def showing(self, var_names: VarNames) -> "IndependenceCheck":
        """The rows of the vectors that these names touch."""
        vectors = independent_vectors(self.fit, self.fit.showing(var_names).shown)
        names = (self.fit.quantities.describe(vector.selection) for vector in vectors)
        if not (rows := [self.names.index(name) for name in names if name in self.names]):
            raise InputError(f"var_names names none of those checked: {'; '.join(self.names[:9])}.")
        return replace(self, _table={name: column[rows] for name, column in self._table.items()})

    def _context(self) -> Mapping[str, Any]:
        return {"model": repr(self.fit)}


def independent_vectors(fit: Fit, shown: Array | None = None) -> list[PriorFactor]:
    """Sets of quantities that share one proper prior with fixed arguments, and touch `shown`."""
    pieces = fit.fitted.on(fit.fitted.known)
    vectors = [piece for piece in pieces if piece.selection.size >= LEAST_ELEMENTS]
    if fit.declared and fit.top_level is not None:
        # A hierarchy learns its offsets' spread already, and tied elements are not independent.
        tied = [number for name in fit.declared.constrained for number in fit.quantities.of(name)]
        free = np.setdiff1d(fit.top_level, tied)
        vectors = [piece for piece in vectors if piece.selection[0] in free]
    if shown is not None:
        touching = (piece for piece in vectors if np.isin(shown, piece.selection).any())
        vectors = sorted(touching, key=lambda piece: int(np.isin(shown, piece.selection).argmax()))
    return [piece for piece in vectors if piece.prior.scalar and piece.prior.proper]


@quiet
def check_iid(fit: Fit, *, level: float = 0.05, var_names: VarNames = None) -> IndependenceCheck:
    """Check every vector in a fit that has an independent prior.

    Such a prior all but fixes the vector's mean and spread, however vague it is about one element.

    Parameters
    ----------
    fit : Fit
        A fit whose priors are stated or stored.
    level : float
        The p-value below which a vector is flagged.
    var_names : str or list of str, optional
        The vectors to check: names or patterns. A vector is checked whole if any of it is named.

    Returns
    -------
    IndependenceCheck

    Examples
    --------
    Thirty effects that are all close to 0, under a prior that says they are spread out:

    >>> import priorscope as ps
    >>> import numpy as np
    >>> draws = np.random.default_rng(0).normal(0, 0.1, (4, 250, 30))
    >>> fit = ps.Fit({"mu": draws}, priors={"mu": "normal(0, 1)"})
    >>> ps.check_iid(fit).flagged.to_dict()
    {'mu': True}
    """
    if not isinstance(fit, Fit):
        raise wrong_model("check_iid", fit, "a Fit")
    if not 0 < level < 1:
        raise InputError(f"level must be between 0 and 1; got {level}.")
    vectors = independent_vectors(fit, fit.showing(var_names).shown)
    rows = [_check(fit, placed, level) for placed in vectors]
    if not rows:
        among = "" if var_names is None else ", among var_names,"
        raise InputError(
            f"The fit has{among} no vector of {LEAST_ELEMENTS} or more elements with a known, proper, "
            "independent prior. State one: priors={'mu': 'normal(0, 1)'} in Fit, or --fitted "
            "'mu ~ normal(0, 1)'."
        )
    notes = [Note("iid_withheld", name=row["variable"]) for row in rows if not row["reliable"]]
    table = {key: np.array([row[key] for row in rows]) for key in rows[0]}
    return IndependenceCheck(fit.original, (*notes, *fit.notes), table)


def _check(fit: Fit, placed: PriorFactor, level: float) -> dict[str, Any]:
    prior = placed.prior.scalar
    assert prior is not None
    chosen = placed.selection[:: 1 + placed.selection.size // _MOST_ELEMENTS]
    values = fit.quantities.values(chosen)
    withheld = {
        "variable": fit.quantities.describe(placed.selection),
        "prior": str(prior),
        "elements": placed.selection.size,
        "flagged": False,
        **dict.fromkeys(_NUMBERS + _RANGES, np.nan),
        "hierarchical": "",
        "reliable": False,
    }
    if not _are_usable(values, fit.health(chosen)):
        return withheld
    # Under a right prior, one posterior draw is distributed as the prior.
    quantiles = prior.ppf(special.ndtr(_SCORES))
    scores = np.interp(values[:, :: 1 + values.shape[1] // 500], quantiles, _SCORES)
    p_mean, p_spread = np.median(score_tests(scores), axis=1)
    p_value = float(either(p_mean, p_spread))
    sd, mean, shift = _supported(values, prior, quantiles[::8])
    return withheld | {
        "flagged": p_value < level,
        "p_value": p_value,
        "prior_sd": prior.typical_width(),
        "supported_sd": sd,
        "supported_mean": mean,
        "relative_shift": shift,
        **_implied_ranges(quantiles, len(values)),
        "hierarchical": _hierarchical(prior, p_mean < level),
        "reliable": True,
    }


def _are_usable(values: Array, health: Mapping[str, Array]) -> bool:
    converged = np.mean(health["r_hat"] > limits.MOST_R_HAT) <= limits.MOST_UNCONVERGED_SHARE
    return bool(health["finite"].all() and converged and np.ptp(values, axis=1).all())


def _implied_ranges(quantiles: Array, elements: int) -> dict[str, float]:
    """The prior's 95% intervals for the mean and the sd of so many elements."""
    simulated = np.interp(np.random.default_rng(0).normal(size=(elements, 400)), _SCORES, quantiles)
    statistics = simulated.mean(axis=0), simulated.std(axis=0, ddof=1)
    ends = np.quantile(statistics, [0.025, 0.975], axis=1)
    return dict(zip(_RANGES, ends.T.ravel(), strict=True))


def _supported(values: Array, prior: ScalarPrior, marks: Array) -> tuple[float, float, float]:
    """The true values' sd and mean once the prior is divided out, and the typical relative shift."""
    if prior.support() not in (POSITIVE, UNIT):
        return _normal_population(values, prior, np.append(marks, prior.support()))
    implied = ImpliedLikelihood(values[:300], prior.log_density, prior.support(), marks)
    mean, sd, shifts = implied.population()
    return sd, mean, float(np.median(np.abs(shifts)))


def _normal_population(
    values: Array, prior: ScalarPrior, marks: Array
) -> tuple[float, float, float]:
    """As a random-effects meta-analysis, by restricted maximum likelihood on a grid of sds."""

    def divided_out(rows: slice) -> Array:
        implied = ImpliedLikelihood(values[rows], prior.log_density, REAL, marks)
        return np.array([implied.centre, implied.scale, implied.pull, implied.precision])

    centre, scale, pull, curvature = np.hstack(map_blocks(divided_out, len(values), 64))
    precision = np.maximum(curvature, 1e-6) / scale**2
    estimate = centre + pull / scale / precision

    sds = np.geomspace(scale.min() / 100, 30 * (centre.std() + scale.max()), 600)
    weights = 1 / (sds[:, None] ** 2 + 1 / precision)
    means = weights @ estimate / weights.sum(axis=1)
    squares = weights * (estimate - means[:, None]) ** 2
    best = int(np.argmax((np.log(weights) - squares).sum(axis=1) - np.log(weights.sum(axis=1))))
    if best == len(sds) - 1 or np.median(curvature) < 0.05:  # the data say next to nothing
        return np.nan, np.nan, np.nan

    sd, mean = sds[best] if best else 0.0, means[best]
    kept = sd**2 * weights[best]
    new_centre, new_scale = mean + kept * (estimate - mean), np.sqrt(kept / precision)
    moved = mean_size(new_centre - centre, abs(new_scale - scale))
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
