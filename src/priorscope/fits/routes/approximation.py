"""A rough new posterior for a fit, from normal approximations. It sees past the draws."""

from functools import cached_property

import numpy as np

from priorscope.errors import InputError
from priorscope.fits.routes.reweighting import Reweighting
from priorscope.fits.runs.bounds import likely_limits
from priorscope.numerics.draws.forecast import (
    Forecast,
    ImpliedLikelihood,
    normal_scores,
    quadratic_forecast,
)
from priorscope.numerics.kernel import Interval
from priorscope.priors.formula import Formula
from priorscope.priors.hierarchy import unreached_share
from priorscope.priors.scalar import ScalarPrior

# The forecasts look at no more quantities than this, evenly spread.
_MOST_QUANTITIES = 200
_LEVELS = (np.arange(100) + 0.5) / 100


class NormalApproximation:
    """`sample` holds the draws of the inputs that the forecasts describe."""

    def __init__(self, change: Reweighting) -> None:
        self._change, inputs, quantities = change, change.inputs, change.run.quantities
        most = min(_MOST_QUANTITIES, max(change.run.draws.size // 20, 1))
        chosen = inputs[np.unique(np.linspace(0, inputs.size - 1, most).astype(int))]
        values = quantities.values(chosen)
        if not (varies := values.std(axis=1) > 0).any():
            raise InputError(f"{quantities.describe(inputs)} never varies in this fit.")
        self._chosen, self.sample = chosen[varies], values[varies]

    @property
    def effective_draws(self) -> float:
        """The lesser of the two forecasts."""
        joint = quadratic_forecast(normal_scores(self.sample), self._change.weights.log_ratio)
        log_cost = max(forecast.log_cost for forecast in (joint, self._marginal) if forecast)
        return float(self._change.run.draws.size * np.exp(-log_cost))

    @property
    def unreached(self) -> float:
        """Under new hierarchical priors, the posterior's share in a neck where there are no draws."""
        total, draws = 0.0, self._change.run.draws.size
        for new, olds in self._change.swaps.items():
            rows = np.isin(self._chosen, new.selection)
            if new.hypers and isinstance(new.prior, Formula) and rows.any():
                theta = np.quantile(self.sample[rows], _LEVELS, axis=1).T
                old = olds[0].prior if len(olds) == 1 else None
                # An unknown old prior is taken as flat over the draws.
                log_old = old.log_density(theta) if isinstance(old, ScalarPrior) else 0 * theta
                repeats = new.selection.size / len(theta)
                arguments = new.arguments(self._change.run.quantities, self._chosen[rows])
                named = {
                    k: np.broadcast_to(np.median(v, axis=-1), len(theta))
                    for k, v in arguments.items()
                }
                total += unreached_share(
                    new.prior, named, theta, log_old, new.limits, repeats, draws
                )
        return total

    def forecast(self, widens: bool) -> Forecast | None:
        log_ratio = self._change.weights.log_ratio
        if self._marginal or widens or np.isfinite(log_ratio).sum() <= 4 * len(self.sample):
            return self._marginal
        return quadratic_forecast(self.sample, log_ratio)

    @cached_property
    def _marginal(self) -> Forecast | None:
        """Element by element with the priors' true shapes, if all are plain and independent."""
        log_cost, mean, sd = 0.0, np.zeros(self._chosen.size), np.ones(self._chosen.size)
        for old, new in self._change.pairs:
            if not (isinstance(old.prior, ScalarPrior) and isinstance(new.prior, ScalarPrior)):
                return None
            if (rows := np.isin(self._chosen, old.selection)).any():
                limits = likely_limits(self._change.run, old)
                before, after = _cut(old.prior, limits), _cut(new.prior, limits)
                marks = [p.quantile_marks if p.proper else p.support() for p in (before, after)]
                ends = [*before.support(), *after.support()]
                implied = ImpliedLikelihood(
                    self.sample[rows],
                    before.log_density,
                    (min(ends), max(ends)),
                    np.concatenate(marks),
                )
                cost, mean[rows], sd[rows] = implied.forecast(after.log_density)
                log_cost += cost * old.selection.size / rows.sum()
        return Forecast(log_cost, mean, sd)


def _cut(prior: ScalarPrior, limits: Interval) -> ScalarPrior:
    cuts = limits != prior.limits and prior.target().between(*limits).terms
    return prior.for_parameter(limits, {}) if cuts else prior
