"""An rstanarm fit, with the parameters that its priors are really on.

The call need not show whether predictors were centred or rotated. But Stan records the mean of every
parameter, saved or not, so one is taken as rebuilt only if it has that mean.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from priorscope.fits.files.draws import Draws
from priorscope.fits.files.r.glm import log_likelihood
from priorscope.fits.files.r.saved import Columns, spans
from priorscope.notes import Note
from priorscope.numerics.arrays import Array, quiet
from priorscope.numerics.kernel import POSITIVE, REAL, Interval

_GLMS = ("glm", "glm.nb", "glmer", "glmer.nb", "lmer", "gamm4", "clogit")
_LINEAR_MODELS = ("lm", "aov", "biglm")
# As in rstanarm's own summaries. The last two are predictions.
_NOT_A_QUANTITY = re.compile(r"log-posterior|(.+\|)?mean_PPD(:.*)?|b\[.+:_NEW_.+\]")


@dataclass(frozen=True, eq=False)
class RstanarmFit:
    """
    Attributes
    ----------
    maker : str
        Such as ``"stan_glm"``.
    prior_info : dict
        As rstanarm keeps it.
    columns : dict
        Lists of them by their part in the model: `intercept`, `slopes`, `aux`, `R2`, `log_omega`,
        `levels`, and `other` for parameters of which nothing more is known.
    intercept_range : (float, float)
    terms : list of Term
    """

    maker: str
    prior_info: Mapping[str, Any]
    columns: dict[str, list[str]] = field(default_factory=dict)
    intercept_range: Interval = REAL
    terms: list["Term"] = field(default_factory=list)


@dataclass(frozen=True)
class Term:
    """The columns of `decov`'s parameters for one group term. Only pairs have a correlation."""

    scale: str
    shares: list[str]
    correlation: list[str]


@quiet
def from_rstanarm(found: Mapping[str, Any]) -> Draws:
    columns, maker = Columns.of(found["draws"]), found["maker"]
    saved = {name: [*each.flat] for name, each in columns.variables.items()}
    for name in [*filter(_NOT_A_QUANTITY.fullmatch, columns.values)]:
        del columns.values[name]
    fit = RstanarmFit(maker, found["priors"] or {}, intercept_range=_intercept_range(found))
    if maker.removeprefix("stan_") in _GLMS:
        _Glm(found, columns, saved, fit).sort()
        if (total := log_likelihood(found, columns, saved)) is not None:
            columns.statistics["log_lik__"] = total
    elif maker.removeprefix("stan_") in _LINEAR_MODELS:
        parts = {"intercept": "alpha", "levels": "beta", "R2": "R2", "log_omega": "log_omega"}
        fit.columns.update({part: saved.get(name, []) for part, name in parts.items()})
    else:
        fit.columns["other"] = [name for name in columns.values if "(Intercept)" not in name]
    draws = columns.as_draws("rstanarm", fit, {} if found["y"] is None else {"y": found["y"]})
    parts = {"intercept": "alpha", "slopes": "beta"}
    lost = [part for part, name in parts.items() if saved.get(name) and fit.columns.get(part) == []]
    return replace(draws, notes=tuple(Note("rstanarm_part_lost", part=part) for part in lost))


def _intercept_range(found: Mapping[str, Any]) -> Interval:
    """Where the link needs a predictor of one sign, so does the intercept."""
    family, link = found["family"], found["link"]
    if family == "binomial" and link == "log":
        return -np.inf, 0.0
    is_positive = family in ("Gamma", "inverse.gaussian", "poisson", "neg_binomial_2")
    return POSITIVE if is_positive and link != "log" else REAL


class _Glm:
    def __init__(
        self,
        found: Mapping[str, Any],
        columns: Columns,
        saved: Mapping[str, list[str]],
        fit: RstanarmFit,
    ) -> None:
        self._found, self._columns, self._saved, self._fit = found, columns, saved, fit
        means, places = np.mean(found["means"], axis=0), spans(found["sampled"])
        self._means = {name: means[at] for name, at in places.items() if name != "lp__"}
        names, predictors = saved.get("beta", []), found["predictors"]
        self._slopes = columns.gathered(names)
        is_known = found["x"] is not None and set(names) <= set(predictors)
        self._x = found["x"][:, [*map(predictors.index, names)]] if is_known else None

    def _is(self, name: str, values: Array, at: Any = ...) -> bool:
        """Whether these are the draws of that parameter."""
        gap = np.abs(values.mean(axis=0) - self._means[name][at])
        return bool(np.all(gap <= 1e-6 * values.std(axis=0) + 1e-11 * np.abs(values).mean(axis=0)))

    def sort(self) -> None:
        saved, parts = self._saved, self._fit.columns
        parts["intercept"] = self._intercept() if saved.get("alpha") else []
        parts["slopes"], parts["aux"] = self._sampled_slopes(), saved.get("aux", [])
        levels = saved.get("b", []) + saved.get("beta_smooth", [])
        parts["levels"] = [name for name in levels if name in self._columns.values]
        parts["other"] = list(saved.get("smooth_sd", []))
        terms = list(self._terms())
        if len(terms) == len(self._found["terms"]):
            self._fit.terms.extend(self._added(*term) for term in terms)
        else:
            parts["other"] += saved.get("theta_L", [])

    def _intercept(self) -> list[str]:
        (name,) = self._saved["alpha"]
        at_zero = self._columns.values[name]
        if self._is("gamma", at_zero):
            return [name]
        if self._x is None:
            return []
        centred = at_zero + self._slopes @ self._x.mean(axis=0)
        if self._is("gamma", centred):
            return [*self._columns.add("Intercept_centred", centred).flat]
        # With a bounded predictor, it is the predictor's value that is nearest to the bound.
        is_above = self._fit.intercept_range == POSITIVE
        offset = 0.0 if self._found["offset"] is None else self._found["offset"]
        nearest = np.min if is_above else np.max
        extreme = at_zero + [nearest(self._x @ slopes + offset) for slopes in self._slopes]
        stem = "Intercept_lowest" if is_above else "Intercept_highest"
        return [*self._columns.add(stem, extreme).flat] if self._is("gamma", extreme) else []

    def _sampled_slopes(self) -> list[str]:
        if self._is("beta", self._slopes):
            return self._saved.get("beta", [])
        if self._x is None:
            return []
        x = self._x - self._x.mean(axis=0) * bool(self._saved.get("alpha"))
        # LAPACK and R's LINPACK give the same signs.
        r = np.linalg.qr(x).R
        # Autoscaling changes their units, so a refit without it must not seem to share them.
        for stem, scale in (("beta_QR", np.sqrt(len(x) - 1)), ("beta_QR_unscaled", r[-1, -1])):
            if self._is("beta", rotated := self._slopes @ r.T / scale):
                return [*self._columns.add(stem, rotated).flat]
        return []

    def _terms(self) -> Iterator[tuple[str, list[str], Array, Array, Array]]:
        """For each that can be rebuilt: its group, coefficients, scale, variances and Cholesky factor."""
        if not (terms := self._found["terms"]):
            return
        entries = self._columns.gathered(self._saved["theta_L"])
        dispersion = self._columns.gathered(self._saved["aux"]) if "aux" in self._saved else 1.0
        widths = np.resize(self._fit.prior_info["prior_covariance"]["scale"], len(terms))
        for i, (group, names) in enumerate(zip(self._found["groups"], terms, strict=True)):
            rows, columns = np.triu_indices(len(names))
            own, entries = np.split(entries, [rows.size], axis=1)
            covariance = np.empty((len(own), len(names), len(names)))
            covariance[:, rows, columns] = covariance[:, columns, rows] = own
            try:
                factor = np.linalg.cholesky(covariance)
            except np.linalg.LinAlgError:
                continue
            variances = _decov_variances(factor)
            scale = np.sqrt((variances / dispersion**2).mean(axis=1))
            if self._is("tau", scale / widths[i], i):
                yield group, names, scale, variances, factor

    def _added(
        self, group: str, names: list[str], scale: Array, variances: Array, factor: Array
    ) -> Term:
        add, shares, correlation = self._columns.add, [], []
        column = add(f"decov_scale_{group}", scale).item()
        if len(names) > 1:
            total = variances.sum(axis=1, keepdims=True)
            shares = [*add(f"decov_shares_{group}", variances / total).flat]
        if len(names) == 2:
            correlation = [
                *add(f"decov_cor_{group}", factor[:, 1, 0] / variances[:, 1] ** 0.5).flat
            ]
        return Term(column, shares, correlation)


def _decov_variances(factor: Array) -> Array:
    """Those that have the prior. From the third row on, rstanarm scales all but the diagonal by the
    sd of the row before, so they are not the matrix's own."""
    variances = (factor**2).sum(axis=2)
    for row in range(2, factor.shape[1]):
        explained = (factor[:, row, :row] ** 2).sum(axis=1) / variances[:, row - 1]
        variances[:, row] = factor[:, row, row] ** 2 / (1 - explained)
    return variances
