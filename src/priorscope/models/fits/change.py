"""A change of prior on a fit: its importance weights, and whether they can be trusted."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from priorscope.errors import InputError
from priorscope.models.attached.repair import Repair, repair
from priorscope.models.fits.edges import hard_edges, suggested_bounds
from priorscope.models.fits.fit import Fit
from priorscope.models.fits.placement import Placed
from priorscope.models.fits.quantities import Quantities
from priorscope.numerics.arrays import Array
from priorscope.numerics.draws.chains import MOST_R_HAT, mean_error
from priorscope.numerics.draws.forecast import (
    Forecast,
    ImpliedLikelihood,
    normal_scores,
    quadratic_forecast,
)
from priorscope.numerics.draws.ordered import health
from priorscope.numerics.draws.weights import Weights, most_pareto_k, systematic_resample
from priorscope.priors.prior import Prior

LEAST_EFFECTIVE = 100
LEAST_PREDICTED = 200
# The forecasts look at no more quantities than this, evenly spread.
_MOST_FORECAST = 200
_LEVELS = np.concatenate([[0], np.linspace(0.001, 0.999, 25), [1]])
REFIT = "Refit under the new prior, or attach the model with Fit(..., model=...)."


def uneven(weights: Weights) -> str | None:
    """Why the weights' own spread rules them out."""
    # k ignores scale, so it can be high for weights that barely differ.
    # Above 0.5 their variance is infinite, and once some are large, error bars stop holding.
    largest, most = weights.values.max(), most_pareto_k(weights.values.size)
    if largest > 2 and weights.pareto_k > (min(most, 0.5) if largest > 6 else most):
        return f"A few draws carry the weight (Pareto k is {weights.pareto_k:.2f}). {REFIT}"
    if weights.effective_draws < LEAST_EFFECTIVE:
        return (
            f"Only {weights.effective_draws:.0f} effective draws are left, and {LEAST_EFFECTIVE} are "
            f"needed. Draw more. Otherwise: {REFIT}"
        )
    return None


class Sample(NamedTuple):
    quantities: Quantities
    weights: Weights
    moved: bool


class Change:
    """Call its methods with floating-point warnings off."""

    def __init__(
        self,
        fit: Fit,
        priors: Any,
        argument: str = "alternative",
        after: "Change | None" = None,
        seed: int = 0,
    ) -> None:
        """Where `priors` are silent, those of the change `after` hold."""
        self.fit, self._quantities, self.seed = fit, fit.quantities, seed
        self.asked = fit.place(priors, argument)
        named = np.concatenate([[], *(piece.selection for piece in self.asked)])
        for piece in after.asked if after else ():
            if (rest := np.setdiff1d(piece.selection, named)).size:
                self.asked.append(piece.on(rest))
        self.fitted = {new: fit.fitted.on(new.selection) for new in self.asked}
        # Priors that really differ, each with the fitted ones that it replaces.
        self.swaps = {
            new: olds
            for new, olds in self.fitted.items()
            if any(old.prior != new.prior for old in olds)
        }
        self.weights = Weights(self._log_ratio(self.swaps), fit.draws.chains)

    def _log_ratio(self, swaps: dict[Placed, list[Placed]]) -> Array:
        total = np.zeros(self.fit.draws.size)
        for new, olds in swaps.items():
            total += new.log_density(self._quantities) - self.fit.fitted.log_density(olds)
        return total

    @cached_property
    def inputs(self) -> Array:
        """The quantities that the weights depend on, as far as is known."""
        pieces = [piece for new, olds in self.swaps.items() for piece in (new, *olds)]
        return np.unique(
            np.concatenate([[], *(p.inputs(self._quantities) for p in pieces)])
        ).astype(int)

    @property
    def is_function_of_inputs(self) -> bool:
        return all(old.prior is not None for olds in self.swaps.values() for old in olds)

    @property
    def usable(self) -> bool:
        """Whether there are weights at all."""
        return bool(np.isfinite(self.weights.log_ratio.max()))

    @cached_property
    def flaw(self) -> str | None:
        """Why the draws can't be trusted at all. No other prior or method would mend that."""
        if not self.swaps:
            return None
        found = self._quantities.map(partial(health, self.fit.draws.chains), self.inputs)
        if not found["finite"].all():
            names = self._quantities.describe(self.inputs[~found["finite"]])
            return f"Some draws of {names} are NaN or infinite. Mend or remove them."
        if found["r_hat"].max() > MOST_R_HAT:
            names = self._quantities.describe(self.inputs[found["r_hat"] > MOST_R_HAT])
            return (
                f"The chains have not converged for {names} (R-hat {found['r_hat'].max():.2f}). "
                "Run the sampler for longer, or reparameterise."
            )
        if not self._survives_suggested_bounds[0]:
            return self._ask_for_bounds()
        return None

    @cached_property
    def problem(self) -> str | None:
        """Why the weights can't be trusted, with the next step."""
        if not self.swaps:
            return None
        return (
            self.flaw
            or next(self._wider_supports(), None)
            or self._uneven()
            or self._out_of_reach()
            or self._far_mode()
        )

    @cached_property
    def repair(self) -> Repair | None:
        """If the weights fail and the model is at hand, draws that were moved to the new posterior."""
        if not self.problem or self.flaw or not (attachment := self.fit.attachment):
            return None
        joint = attachment.with_changes(list(self.swaps.items()))
        return repair(
            attachment, joint, self.fit.draws.chains, any(self._wider_supports()), self.seed
        )

    @cached_property
    def outcome(self) -> Sample | None:
        """The new posterior as weighted points, or None if it is withheld."""
        if self.repair:
            return Sample(
                self.fit.quantities_at(self.repair.values), self.repair.weights, moved=True
            )
        return None if self.problem else Sample(self._quantities, self.weights, moved=False)

    @property
    def cause(self) -> str:
        """Why there is no outcome."""
        if self.flaw or not self.fit.attachment:
            return str(self.problem)
        return (
            str(self.problem)
            .replace(f"Otherwise: {REFIT}", REFIT)
            .replace(REFIT, "Moving the draws failed too, so refit under the new prior.")
        )

    @property
    def log_evidence_ratio(self) -> tuple[float, float]:
        """Over the fitted priors, with its error."""
        if self.repair:
            return self.repair.log_evidence_ratio
        return self.weights.log_mean, float(mean_error(self.weights.values))

    def _wider_supports(self) -> Iterator[str]:
        for new, olds in self.swaps.items():
            for old in olds:
                if self._widens(old, new.on(old.selection)):
                    name = self._quantities.describe(old.selection)
                    yield (
                        f"The new prior lets {name} take values that the fitted one ruled out, and "
                        "there are no draws there. If the parameter itself is bounded, say so, as "
                        f"in bounds={{'{name}': (0, None)}}. Otherwise: {REFIT}"
                    )

    def _widens(self, old: Placed, new: Placed) -> bool:
        if isinstance(old.prior, Prior) and isinstance(new.prior, Prior):
            return not old.prior.target().covers(new.prior.target())
        low, high = old.support(self._quantities)
        new_low, new_high = new.support(self._quantities)
        if old.prior is not None:
            return bool(np.any(new_low < low) or np.any(new_high > high))
        name = next(self._quantities.split(old.selection))[0]
        if self.fit.attachment and (ends := self.fit.attachment.support(name)):
            return bool(
                np.any(new_low < max(ends[0], low)) or np.any(new_high > min(ends[1], high))
            )
        # A stored log prior does not say where it ends, so the draws must.
        for _, block in self._quantities.blocks(old.selection):
            below, above = hard_edges(block)
            least, most = np.quantile(block, [0.001, 0.999], axis=1)
            margin = 0.05 * block.std(axis=1)
            below &= np.min(new_low) < least - margin
            above &= np.max(new_high) > most + margin
            if below.any() or above.any():
                return True
        return False

    def _uneven(self) -> str | None:
        if np.isnan(self.weights.log_ratio).any() or self.weights.log_ratio.max() == np.inf:
            return f"A prior's density can't be computed at some of the draws. {REFIT}"
        if not self.usable:
            return f"No draw lies where the new prior has mass. {REFIT}"
        return uneven(self.weights)

    def _out_of_reach(self) -> str | None:
        costs = [quadratic_forecast(normal_scores(self.sample), self.weights.log_ratio).log_cost]
        costs += [self._marginal_forecast.log_cost] if self._marginal_forecast else []
        predicted = self.fit.draws.size * np.exp(-max(costs))
        if predicted >= LEAST_PREDICTED:
            return None
        return (
            "The new posterior reaches where there are few draws: a normal approximation predicts "
            f"{predicted:.0f} effective draws, and {LEAST_PREDICTED} are needed. {REFIT}"
        )

    def _far_mode(self) -> str | None:
        """Weights can't show one, but the model can."""
        attachment = self.fit.attachment
        if not attachment or any(
            name not in attachment.backend.shapes
            for new in self.swaps
            for name, _ in self._quantities.split(new.selection)
        ):
            return None
        joint = attachment.with_changes(list(self.swaps.items()))
        chosen = systematic_resample(self.weights.values, np.random.default_rng(self.seed))
        if joint.hypers or not joint.has_mass_beyond(joint.start[chosen]):
            return None
        return f"The new posterior has mass far from every draw. {REFIT}"

    @cached_property
    def _sampled(self) -> Array:
        most = min(_MOST_FORECAST, max(self.fit.draws.size // 20, 1))
        chosen = self.inputs[np.unique(np.linspace(0, self.inputs.size - 1, most).astype(int))]
        return chosen[self._quantities.values(chosen).std(axis=1) > 0]

    @cached_property
    def sample(self) -> Array:
        """The draws of the inputs that the forecasts describe."""
        if not self._sampled.size:
            raise InputError(f"{self._quantities.describe(self.inputs)} never varies in this fit.")
        return self._quantities.values(self._sampled)

    @cached_property
    def _marginal_forecast(self) -> Forecast | None:
        """Element by element with the priors' true shapes, if all are plain and independent."""
        log_cost = 0.0
        mean = np.zeros(self._sampled.size)
        sd = np.ones(self._sampled.size)
        for new, olds in self.swaps.items():
            for old in olds:
                if not (isinstance(old.prior, Prior) and isinstance(new.prior, Prior)):
                    return None
                if (rows := np.isin(self._sampled, old.selection)).any():
                    before, after = (
                        _cut_like(p, self._suggested(old)) for p in (old.prior, new.prior)
                    )
                    marks = [p.ppf(_LEVELS) if p.proper else p.support() for p in (before, after)]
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

    @property
    def forecast(self) -> Forecast | None:
        """A rough new posterior for `sample`, for when the weights fail."""
        if self.flaw or not self.swaps:
            return None
        if not self._marginal_forecast and any(self._wider_supports()):
            return None
        if self._marginal_forecast or np.isfinite(self.weights.log_ratio).sum() <= 4 * len(
            self.sample
        ):
            return self._marginal_forecast
        return quadratic_forecast(self.sample, self.weights.log_ratio)

    def _suggested(self, old: Placed) -> tuple[float, float]:
        """The stated bounds, narrowed by any that the draws suggest and the prior reaches past."""
        part = old.selection[:: 1 + old.selection.size // _MOST_FORECAST]
        low, high = suggested_bounds(
            self._quantities.values(part), self._quantities.describe(part[:1])
        )
        own_low, own_high = old.support(self._quantities)
        stated = (
            old.prior is None
            or bool(self.fit.draws.log_prior and self.fit.attachment)
            or any(np.isin(part, b).any() for b, _ in self.fit.bounds)
        )
        return (
            low if np.min(own_low) < low and not stated else old.limits[0],
            high if np.max(own_high) > high and not stated else old.limits[1],
        )

    @cached_property
    def _survives_suggested_bounds(self) -> tuple[bool, bool]:
        """Whether the weights, and the evidence ratio, are the same if the suggested bounds hold."""
        cut = {}
        for new, olds in self.swaps.items():
            limits = [self._suggested(old) for old in olds]
            if limits != [old.limits for old in olds]:
                common = min(low for low, _ in limits), max(high for _, high in limits)
                try:
                    cut[new] = new.cut(common), [old.cut(common) for old in olds]
                except InputError:  # the new prior lies wholly beyond the suggested bound
                    return True, False
        if not cut or not self.usable:
            return True, True
        change = self._log_ratio(dict(cut.values())) - self._log_ratio(
            {n: self.swaps[n] for n in cut}
        )
        change = change[np.isfinite(change)]
        return bool(change.size and np.ptp(change) < 1e-6), bool(np.all(np.abs(change) < 1e-6))

    def _ask_for_bounds(self) -> str:
        olds = [
            old
            for olds in self.swaps.values()
            for old in olds
            if self._suggested(old) != old.limits
        ]
        name = self._quantities.describe(olds[0].selection)
        low, high = self._suggested(olds[0])
        return (
            f"The draws of {name} suggest a bound that its prior does not state, and the answer "
            f"depends on it. Say bounds={{'{name}': ({low:g}, {high if high < np.inf else None})}}, "
            "or (None, None) if it has none."
        )

    @property
    def evidence_problem(self) -> str | None:
        """Why the weights' mean is not the evidence ratio."""
        for piece in (piece for new, olds in self.swaps.items() for piece in (new, *olds)):
            if (
                piece.prior is None
                and (attachment := self.fit.attachment)
                and attachment.terms.log_priors
            ):
                if improper := [
                    n
                    for n, _ in self._quantities.split(piece.selection)
                    if n in attachment.backend.improper
                ]:
                    return f"The prior on {improper[0]} is improper."
            elif piece.prior is None:
                name = self._quantities.describe(piece.selection)
                return f"The stored log prior of {name} may lack its constant. State that prior."
            if isinstance(piece.prior, Prior) and not piece.prior.proper:
                return f"The prior {piece.prior} is improper."
        return None if self._survives_suggested_bounds[1] else self._ask_for_bounds()


def _cut_like(prior: Prior, limits: tuple[float, float]) -> Prior:
    return prior.for_parameter(limits, {}) if prior.target().between(*limits).terms else prior
