"""Draws from a new posterior that weights alone can't reach."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priorscope.fits.samplers.attachment import Attachment
from priorscope.fits.samplers.backend import Values
from priorscope.fits.samplers.joint import Joint
from priorscope.numerics.arrays import Array
from priorscope.numerics.draws.bridge import bridge
from priorscope.numerics.draws.moves import ISLANDS, funnel_depths, match_moments, temper
from priorscope.numerics.draws.weights import Weights, systematic_resample
from priorscope.numerics.kernel import POSITIVE
from priorscope.progress import Progress

_PARTICLES = 4000


@dataclass(frozen=True, eq=False)
class Repair:
    method: str
    values: Values
    weights: Weights
    _attachment: Attachment
    _joint: Joint
    _rows: Array
    _seed: int

    @cached_property
    def log_evidence_ratio(self) -> tuple[float, float]:
        """The new priors' over the fitted ones', with its error."""
        if not self.weights.flat:
            return self.weights.log_mean
        new = bridge(self._rows, self._joint.log_density, np.random.default_rng(self._seed))
        old = self._attachment.log_evidence(self._seed)
        return new.log_value - old.log_value, float(np.hypot(new.error, old.error))


def _scales(attachment: Attachment, joint: Joint) -> list[str]:
    """Parameters that set others' priors; if the model won't say, any changed one that could be a scale."""
    if attachment.terms.log_priors:
        return attachment.parents
    bounds = attachment.backend.bounds()
    return [name for name in joint.changed if bounds.get(name, POSITIVE)[0] == 0]


def _is_a_funnel(rows: Array, attachment: Attachment, joint: Joint, scales: list[str]) -> bool:
    """Particles don't fill a funnel's neck, and a prior's shared scale puts real mass there.

    So along such a scale, any narrowing is too much. A likelihood also funnel_depths, as a regression's
    does when its noise falls, but leaves little in the neck.
    """
    found = funnel_depths(rows)
    if found[joint.funnel_axes(scales)].any():
        return True
    return bool(found.max() > (1.5 if joint.adds_a_level else 2 if attachment.centred else 10))


def repair(
    attachment: Attachment, joint: Joint, chains: int, widens: bool, seed: int
) -> Repair | None:
    """`widens` says that the new posterior has mass where no map of the draws need lead."""
    if not attachment.converged:
        return None
    rng, matched = np.random.default_rng(seed), None
    scales = _scales(attachment, joint)
    # An affine map can't show a funnel that the new prior opens.
    may_open_a_funnel = joint.adds_a_level or (joint.changed and scales)
    if not (widens or may_open_a_funnel):
        start = attachment.joint.start
        same_support = joint.start.shape == start.shape and np.array_equal(joint.start, start)
        matched = (
            match_moments(start, attachment.log_density, joint.log_density, chains)
            if same_support
            else None
        )
    if matched:
        method, (rows, weights) = "moment matching", matched
    else:
        start = joint.start[rng.integers(len(joint.start), size=_PARTICLES)]
        start = np.hstack([start, rng.normal(0, 1, (_PARTICLES, len(joint.hypers)))])
        found = temper(start, joint.log_density, rng, Progress("moving the draws"))
        if found is None or _is_a_funnel(found, attachment, joint, scales):
            return None
        method = "sequential Monte Carlo"
        rows = found
        weights = Weights(np.zeros(len(found)), ISLANDS)
    if joint.has_mass_beyond(rows[systematic_resample(weights.values, rng)]):
        return None
    generated = attachment.backend.generated(rows[:, : joint.layout.size], seed)
    values = generated or joint.evaluate(rows)[0]
    return Repair(method, values, weights, attachment, joint, rows, seed)
