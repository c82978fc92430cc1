"""A rough new posterior for a fit, from normal approximations. It sees past the draws."""

from functools import cached_property

import numpy as np

from priorscope.errors import InputError
from priorscope.fits.routes.reweighting import Reweighting
from priorscope.fits.runs.bounds import likely_limits
from priorscope.fits.variables.placement import PriorFactor
from priorscope.numerics.arrays import Array
from priorscope.numerics.draws.forecast import (
    Forecast,
    ImpliedLikelihood,
    normal_scores,
    quadratic_forecast,
)
from priorscope.numerics.kernel import Interval
from priorscope.priors.hierarchy import unreached_share
from priorscope.priors.scalar import ScalarPrior

# The forecasts look at no more quantities than this, evenly spread.
_MOST_QUANTITIES = 200
_LEVELS = (np.arange(100) + 0.5) / 100


class NormalApproximation:
    """`sample` holds the draws of the inputs that the forecasts describe."""

    def __init__(self, change: Reweighting) -> None:
        self._change = change
        inputs, quantities = change.inputs, change.run.quantities
        most = min(_MOST_QUANTITIES, max(change.run.draws.size // 20, 1))
        chosen = inputs[np.unique(np.linspace(0, inputs.size - 1, most).astype(int))]
        values = quantities.values(chosen)
        if not (varies := values.std(axis=1) > 0).any():
            raise InputError(f"{quantities.describe(inputs)} never varies in this fit.")
        self._chosen, self.sample = chosen[varies], values[varies]

    @property
    def effective_draws(self) -> float:
        """The lesser of the two forecasts."""
        key = "scores", self._chosen.tobytes()
        scores = self._change.pool.remember(key, lambda: normal_scores(self.sample))
        joint = quadratic_forecast(scores, self._change.weights.log_ratio)
        log_cost = max(forecast.log_cost for forecast in (joint, self._marginal) if forecast)
        return float(self._change.run.draws.size * np.exp(-log_cost))

    @property
    def unreached(self) -> float:
        """Under new hierarchical priors, the posterior's share in a neck where there are no draws."""
        swaps = self._change.swaps.items()
        return sum(self._unreached_under(new, olds) for new, olds in swaps if new.hypers)

    def _unreached_under(self, new: PriorFactor, olds: list[PriorFactor]) -> float:
        run, rows = self._change.run, np.isin(self._chosen, new.selection)
        if not rows.any():
            return 0.0
        theta = np.quantile(self.sample[rows], _LEVELS, axis=1).T
        old = olds[0].prior.scalar if len(olds) == 1 else None
        # An unknown old prior is taken as flat over the draws.
        log_old = old.log_density(theta) if old else np.zeros_like(theta)
        typical = {
            name: np.broadcast_to(np.median(draws, axis=-1), len(theta))
            for name, draws in new.arguments(run.quantities, self._chosen[rows]).items()
        }
        repeats = new.selection.size / len(theta)
        return unreached_share(
            new.prior, typical, theta, log_old, new.limits, repeats, run.draws.size
        )

    def forecast(self, widens: bool) -> Forecast | None:
        log_ratio = self._change.weights.log_ratio
        if self._marginal or widens or np.isfinite(log_ratio).sum() <= 4 * len(self.sample):
            return self._marginal
        return quadratic_forecast(self.sample, log_ratio)

    @cached_property
    def _marginal(self) -> Forecast | None:
        """Element by element with the priors' true shapes, if all are plain and independent."""
        if not all(new.prior.replaces for new in self._change.swaps):
            return None
        log_cost, mean, sd = 0.0, np.zeros(self._chosen.size), np.ones(self._chosen.size)
        for old, new in self._change.pairs:
            if not ((before := old.prior.scalar) and (after := new.prior.scalar)):
                return None
            if (rows := np.isin(self._chosen, old.selection)).any():
                limits = likely_limits(self._change.run, old)
                cost, mean[rows], sd[rows] = _by_element(
                    self.sample[rows], _cut(before, limits), _cut(after, limits)
                )
                log_cost += cost * old.selection.size / rows.sum()
        return Forecast(log_cost, mean, sd)


def _by_element(values: Array, before: ScalarPrior, after: ScalarPrior) -> Forecast:
    marks = np.concatenate([p.quantile_marks if p.proper else p.support() for p in (before, after)])
    ends = [*before.support(), *after.support()]
    implied = ImpliedLikelihood(values, before.log_density, (min(ends), max(ends)), marks)
    return implied.forecast(after.log_density)


def _cut(prior: ScalarPrior, limits: Interval) -> ScalarPrior:
    cuts = limits != prior.limits and prior.target().between(*limits).terms
    return prior.for_parameter(limits, {}) if cuts else prior
