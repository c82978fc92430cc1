"""One new run of a sampler, started from the draws in hand and judged by its own diagnostics."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np

from priorscope.fits.pool.joint import Joint
from priorscope.fits.pool.member import Member
from priorscope.fits.pool.space import Space
from priorscope.fits.runs.soundness import too_divergent
from priorscope.fits.samplers.backend import Backend, Values
from priorscope.notes import Note
from priorscope.numerics.arrays import Array
from priorscope.numerics.draws import limits
from priorscope.numerics.draws.chains import efficiency
from priorscope.numerics.draws.density_checks import outside_pull
from priorscope.numerics.draws.nuts import Chain, Effort, run_chains
from priorscope.numerics.draws.ordered import health, is_sound
from priorscope.numerics.draws.tempering import temper
from priorscope.numerics.draws.weights import Weights

_CHAINS, _PARTICLES = 4, 4000
# Little tuning is needed, since the chains start among draws and the coordinates are whitened.
_USUAL = Effort(tune=150, draws=600, target_accept=0.9)
_SMALLER_STEPS = Effort(tune=250, draws=800, target_accept=0.99, maxdepth=9)
_LONGER = Effort(tune=400, draws=1500, target_accept=0.97, maxdepth=9)


class Plan(NamedTuple):
    """How to make a run.

    Attributes
    ----------
    effort : Effort
    is_exact : bool
        Whether to use the priors themselves, where tables might stand in for them.
    by_particles : bool or None
        Whether to do without a gradient that there is; None to look at the density.
    """

    effort: Effort = _USUAL
    is_exact: bool = False
    by_particles: bool | None = None

    @property
    def is_careful(self) -> bool:
        return self.effort != _USUAL

    def after(self, failure: Note) -> "Plan | None":
        """None once a careful run has failed."""
        if failure.code == "stand_in_failed":
            return self._replace(is_exact=True)
        if self.is_careful or failure.code == "run_too_far":
            return None
        effort = _SMALLER_STEPS if failure.code == "run_diverged" else _LONGER
        is_walled = failure.code == "run_met_wall"
        return Plan(effort, self.is_exact or is_walled, is_walled)


def missing_sampler(backend: Backend) -> Note | None:
    needs_nutpie = backend.is_differentiable and not backend.discrete
    return Note("no_nutpie") if needs_nutpie and not find_spec("nutpie") else None


def new_run(
    joint: Joint, start: Values, plan: Plan, rng: np.random.Generator, tell: Callable[[float], None]
) -> Member | Note:
    space = Space(joint, start, plan.is_exact, rng)
    by_particles = not joint.layout.backend.is_differentiable or plan.by_particles
    if not (space.suits_particles if by_particles is None else by_particles):
        found, method = _by_gradient(space, plan.effort, rng, tell), "NUTS"
    else:
        found, method = _by_tempering(space, plan.is_careful, rng, tell), "sequential Monte Carlo"
    if isinstance(found, Note):
        return found
    rows, seed = space.rows(found.points)[0], int(rng.integers(2**31))
    draws = space.joint.draws_at(rows, seed)
    if any(ratio.nears_its_limit(draws) for ratio in joint.ratios):
        return Note("run_too_far")
    if problem := _unsound(space, found, rows):
        return problem
    bridged = None if space.has_whole_numbers else partial(space.log_evidence, found.points, seed)
    return Member(draws, _CHAINS, space.bias.log_ratio, joint.ratios, method, bridged)


def _by_gradient(
    space: Space, effort: Effort, rng: np.random.Generator, tell: Callable[[float], None]
) -> Chain | Note:
    few = space.cloud[:: max(len(space.cloud) // 100, 1)]
    if not len(alive := few[np.isfinite(space.log_density(few))]):
        return Note("no_start")
    starts = alive[np.linspace(0, len(alive) - 1, _CHAINS).astype(int)]
    layout, gradient = space.joint.layout, space.gradient()
    sampler = layout.backend.chain_sampler(layout.columns)
    chains = run_chains(sampler, gradient, effort, starts, rng, layout.backend.sharing, tell)
    points, divergences = zip(*chains, strict=True)
    return Chain(np.vstack(points), sum(divergences))


def _by_tempering(
    space: Space, is_careful: bool, rng: np.random.Generator, tell: Callable[[float], None]
) -> Chain | Note:
    joint, frame = space.joint, space.frame
    particles = space.cloud[rng.integers(len(space.cloud), size=_PARTICLES * (1 + 2 * is_careful))]
    axes = np.append(joint.plain_axes, np.arange(joint.layout.size, joint.size))
    spread = frame.stretched(space.cloud)
    steps = spread.std(axis=0) * (axes[:, None] == np.arange(joint.size))
    lines = frame.whitened(spread.mean(axis=0) + steps)
    points = temper(particles, space.log_density, lines, _CHAINS, rng, tell)
    return Note("particles_stuck") if points is None else Chain(points, 0)


def _unsound(space: Space, run: Chain, rows: Array) -> Note | None:
    joint = space.joint
    # A poor stand-in can fail in any of the ways below, so it is asked first.
    misses = Weights(space.bias.misses(rows), _CHAINS)
    if misses.is_too_uneven or not misses.log_ratio.std() < limits.MOST_STAND_IN_ERROR:
        return Note("stand_in_failed")
    if problem := too_divergent(run.divergences, len(rows)):
        return Note("run_met_wall") if space.is_walled(run.points) else problem
    columns = np.ascontiguousarray(space.frame.stretched(run.points).T)
    if not is_sound(found := health(_CHAINS, columns)).all():
        return Note("run_not_converged", r_hat=float(found["r_hat"].max()))
    least = min(efficiency(column, _CHAINS) for column in columns) * len(rows)
    if least < limits.LEAST_EFFECTIVE_DRAWS:
        return Note("run_too_slow", draws=least, needed=limits.LEAST_EFFECTIVE_DRAWS)
    if outside_pull(rows, joint.log_density, joint.plain_axes, joint.reach) > limits.MOST_PULL:
        return Note("run_missed_mass")
    return None
