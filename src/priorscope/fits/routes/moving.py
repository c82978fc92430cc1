"""Two routes that move the draws, with the model, to a posterior that weights alone can't reach."""

from functools import cache

import numpy as np

from priorscope.fits.routes.route import Sample, Target
from priorscope.fits.samplers.attachment import Attachment
from priorscope.fits.samplers.joint import Joint
from priorscope.notes import Note
from priorscope.numerics.arrays import Array
from priorscope.numerics.draws import limits
from priorscope.numerics.draws.bridge import bridge
from priorscope.numerics.draws.moves import ISLANDS, funnel_depths, match_moments, temper
from priorscope.numerics.draws.weights import Weights, systematic_resample
from priorscope.numerics.kernel import POSITIVE
from priorscope.progress import Progress

_PARTICLES = 4000
_NO_MODEL, _FAILED, _MISSED_MASS = Note("refit"), Note("moves_failed"), Note("moves_missed_mass")


def moment_matching(target: Target) -> Sample | Note:
    """An affine map of the draws (Paananen and others, 2021)."""
    attachment, joint = target.run.attachment, target.joint
    if not (attachment and joint):
        return _NO_MODEL
    start = attachment.joint.start
    same_support = not target.widens and np.array_equal(joint.start, start)
    # An affine map can't show a funnel that the new prior opens.
    if not (attachment.converged and same_support) or _may_open_a_funnel(attachment, joint):
        return _FAILED
    found = match_moments(start, attachment.log_density, joint.log_density, target.run.draws.chains)
    if not found:
        return _FAILED
    return _sample(target, "moment matching", *found, np.random.default_rng(target.seed))


def sequential_monte_carlo(target: Target) -> Sample | Note:
    """Particles, tempered from around the draws to the new posterior."""
    attachment, joint = target.run.attachment, target.joint
    if not (attachment and joint):
        return _NO_MODEL
    # Particles may reach a far mode that has been seen, but would not weigh it rightly.
    if not attachment.converged or _MISSED_MASS in target.failures:
        return _FAILED
    rng = np.random.default_rng(target.seed)
    start = joint.start[rng.integers(len(joint.start), size=_PARTICLES)]
    start = np.hstack([start, rng.normal(0, 1, (_PARTICLES, len(joint.hypers)))])
    rows = temper(start, joint.log_density, rng, Progress("moving the draws"))
    if rows is None or _is_a_funnel(rows, attachment, joint):
        return _FAILED
    weights = Weights(np.zeros(len(rows)), ISLANDS)
    return _sample(target, "sequential Monte Carlo", rows, weights, rng)


def _sample(
    target: Target, method: str, rows: Array, weights: Weights, rng: np.random.Generator
) -> Sample | Note:
    """Every quantity at these coordinates, unless they leave out some of the posterior."""
    attachment, joint, seed = target.run.attachment, target.joint, target.seed
    assert attachment is not None
    assert joint is not None
    if joint.has_mass_beyond(rows[systematic_resample(weights.values, rng)]):
        return _MISSED_MASS

    @cache
    def bridged() -> tuple[float, float]:
        new = bridge(rows, joint.log_density, np.random.default_rng(seed))
        old = attachment.log_evidence(seed)
        return new.log_value - old.log_value, float(np.hypot(new.error, old.error))

    generated = attachment.backend.generated(rows[:, : joint.layout.size], seed)
    quantities = target.run.quantities_at(generated or joint.evaluate(rows)[0])
    evidence = bridged if weights.flat else None
    return Sample(quantities, weights, moved=True, method=method, evidence=evidence)


def _scales(attachment: Attachment, joint: Joint) -> list[str]:
    """Parameters that set others' priors; if the model won't say, any changed one that could."""
    if attachment.terms.log_priors:
        return attachment.parents
    bounds = attachment.backend.bounds()
    return [name for name in joint.changed if bounds.get(name, POSITIVE)[0] == 0]


def _may_open_a_funnel(attachment: Attachment, joint: Joint) -> bool:
    return joint.adds_a_level or bool(joint.changed and _scales(attachment, joint))


def _is_a_funnel(rows: Array, attachment: Attachment, joint: Joint) -> bool:
    """Particles don't fill a funnel's neck, and a prior's shared scale puts real mass there.

    So along such a scale, any narrowing is too much. A likelihood also narrows, as a regression's
    does when its noise falls, but leaves little in the neck.
    """
    depths = funnel_depths(rows)
    if depths[joint.funnel_axes(_scales(attachment, joint))].any():
        return True
    if joint.adds_a_level:
        return bool(depths.max() > limits.DEEPEST_NEW_FUNNEL)
    if attachment.centred:
        return bool(depths.max() > limits.DEEPEST_OWN_FUNNEL)
    return bool(depths.max() > limits.DEEPEST_LIKELIHOOD_FUNNEL)
