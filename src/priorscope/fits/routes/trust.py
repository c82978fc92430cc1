"""The reasons not to trust importance weights. Each check gives None if it finds nothing."""

from typing import NamedTuple

import numpy as np

from priorscope.fits.routes.approximation import NormalApproximation
from priorscope.fits.routes.edges import hard_edges
from priorscope.fits.routes.reweighting import Reweighting
from priorscope.fits.runs.run import Run
from priorscope.fits.variables.placement import PriorFactor
from priorscope.numerics.draws.ordered import is_sound
from priorscope.numerics.draws.weights import Weights, systematic_resample
from priorscope.priors.scalar import ScalarPrior

_LEAST_EFFECTIVE = 100
LEAST_PREDICTED = 200
# The neck is far from the draws, so a small share of it already moves a distance by several errors.
_MOST_UNREACHED = 0.003
REFIT = "Refit under the new prior, or attach the model with Fit(..., model=...)."


class Problem(NamedTuple):
    """Something that moving the draws, or a refit, would mend."""

    cause: str
    easier_remedy: str = ""

    def advise(self, remedy: str) -> str:
        easier = f"{self.easier_remedy} Otherwise: " if self.easier_remedy else ""
        return f"{self.cause} {easier}{remedy}"


def unsound_inputs(change: Reweighting) -> str | None:
    quantities, inputs = change.fit.quantities, change.inputs
    found = change.fit.health(inputs)
    if not found["finite"].all():
        names = quantities.describe(inputs[~found["finite"]])
        return f"Some draws of {names} are NaN or infinite. Mend or remove them."
    if not is_sound(found).all():
        return (
            f"The chains have not converged for {quantities.describe(inputs[~is_sound(found)])} "
            f"(R-hat {found['r_hat'].max():.2f}). Run the sampler for longer, or reparameterise."
        )
    return None


def wider_support(change: Reweighting) -> Problem | None:
    for old, new in change.pairs:
        if _widens(change.fit, old, new):
            name = change.fit.quantities.describe(old.selection)
            return Problem(
                f"The new prior lets {name} take values that the fitted one ruled out, and there "
                "are no draws there.",
                f"If the parameter itself is bounded, say so, as in bounds={{'{name}': (0, None)}}.",
            )
    return None


def _widens(fit: Run, old: PriorFactor, new: PriorFactor) -> bool:
    if isinstance(old.prior, ScalarPrior) and isinstance(new.prior, ScalarPrior):
        return not old.prior.target().covers(new.prior.target())
    low, high = old.support(fit.quantities)
    new_low, new_high = new.support(fit.quantities)
    if old.prior.known:
        return bool(np.any(new_low < low) or np.any(new_high > high))
    name = next(fit.quantities.split(old.selection))[0]
    if fit.attachment and (ends := fit.attachment.support(name)):
        return bool(np.any(new_low < max(ends[0], low)) or np.any(new_high > min(ends[1], high)))
    # A stored log prior does not say where it ends, so the draws must.
    for _, block in fit.quantities.blocks(old.selection):
        below, above = hard_edges(block)
        least, most = np.quantile(block, [0.001, 0.999], axis=1)
        margin = 0.05 * block.std(axis=1)
        below &= np.min(new_low) < least - margin
        above &= np.max(new_high) > most + margin
        if below.any() or above.any():
            return True
    return False


def uneven(weights: Weights) -> Problem | None:
    if np.isnan(weights.log_ratio).any() or weights.log_ratio.max() == np.inf:
        return Problem("A prior's density can't be computed at some of the draws.")
    if weights.log_ratio.max() == -np.inf:
        return Problem("No draw lies where the new prior has mass.")
    if weights.is_too_uneven:
        return Problem(f"A few draws carry the weight (Pareto k is {weights.pareto_k:.2f}).")
    if weights.effective_draws < _LEAST_EFFECTIVE:
        return Problem(
            f"Only {weights.effective_draws:.0f} effective draws are left, and {_LEAST_EFFECTIVE} are needed.",
            "Draw more.",
        )
    return None


def out_of_reach(approximation: NormalApproximation) -> Problem | None:
    if (share := approximation.unreached) > _MOST_UNREACHED:
        return Problem(
            f"About {share:.1%} of the new posterior lies where the elements are closer together, or "
            "farther apart, than in any draw."
        )
    if (predicted := approximation.effective_draws) >= LEAST_PREDICTED:
        return None
    return Problem(
        "The new posterior reaches where there are few draws: a normal approximation predicts "
        f"{predicted:.0f} effective draws, and {LEAST_PREDICTED} are needed."
    )


def far_mode(change: Reweighting, seed: int) -> Problem | None:
    """Weights can't show one, but the model can."""
    attachment = change.fit.attachment
    changed = (
        name for new in change.swaps for name, _ in change.fit.quantities.split(new.selection)
    )
    if not attachment or any(name not in attachment.backend.shapes for name in changed):
        return None
    joint = attachment.with_changes(change.swaps)
    chosen = systematic_resample(change.weights.values, np.random.default_rng(seed))
    if joint.hypers or not joint.has_mass_beyond(joint.start[chosen]):
        return None
    return Problem("The new posterior has mass far from every draw.")
