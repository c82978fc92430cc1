"""One new run of a sampler, started from the draws in hand and judged by its own diagnostics."""

from collections.abc import Callable, Collection
from functools import cache
from importlib.util import find_spec

import numpy as np

from priorscope.fits.pool.bias import Direct, quickest
from priorscope.fits.pool.joint import Joint
from priorscope.fits.pool.member import Member
from priorscope.fits.runs.soundness import too_divergent
from priorscope.fits.samplers.backend import Backend, Values
from priorscope.notes import Note
from priorscope.numerics.arrays import Array, LogDensity
from priorscope.numerics.draws import limits
from priorscope.numerics.draws.bridge import bridge
from priorscope.numerics.draws.chains import efficiency
from priorscope.numerics.draws.density_checks import leaves_mass_out, near_a_wall
from priorscope.numerics.draws.nuts import Effort, Gradient, run_chains
from priorscope.numerics.draws.ordered import health, is_sound
from priorscope.numerics.draws.tempering import ISLANDS, temper
from priorscope.numerics.draws.umbrella import Frame, Umbrella
from priorscope.numerics.draws.weights import Weights

_CHAINS, _PARTICLES = 4, 4000
# Little tuning is needed, since the chains start among draws and the coordinates are whitened.
_USUAL = Effort(tune=150, draws=600, target_accept=0.9)
_SMALLER_STEPS = Effort(tune=300, draws=800, target_accept=0.99)
_LONGER = Effort(tune=500, draws=2000, target_accept=0.9)


def missing_sampler(backend: Backend) -> Note | None:
    needs_nutpie = backend.is_differentiable and not backend.discrete
    return Note("no_nutpie") if needs_nutpie and not find_spec("nutpie") else None


def new_run(
    joint: Joint,
    start: Values,
    after: Collection[str],
    rng: np.random.Generator,
    tell: Callable[[float], None],
) -> Member | Note:
    """`after` has the code of an earlier attempt's failure, if this is the careful one."""
    backend, cloud = joint.layout.backend, joint.start(start, rng)
    umbrella = Umbrella(joint.log_density, cloud, joint.plain_axes, joint.marks(), joint.reach)
    by_tables = backend.is_differentiable and not {"stand_in_failed", "run_met_wall"} & {*after}
    bias = quickest(joint, umbrella, cloud) if by_tables else Direct(joint, umbrella)
    fixed = np.append(joint.layout.discrete, np.zeros(joint.size - joint.layout.size, dtype=bool))
    frame = Frame(umbrella, spread := umbrella.spread(rng), fixed)

    def log_density(points: Array) -> Array:
        rows, log_jacobian = frame.rows(points)
        return np.fmax(bias.log_density(rows) + log_jacobian, -np.inf)

    whitened = frame.whitened(spread)
    # NUTS diverges at a wall. Particles have no steps for whole numbers.
    is_walled = not fixed.any() and (
        "run_met_wall" in after or (not after and near_a_wall(whitened, log_density, rng))
    )
    if backend.is_differentiable and not is_walled:
        gradient = frame.pulled_back(bias.gradient())
        found = _by_gradient(joint, gradient, log_density, whitened, after, rng, tell)
        method, chains = "NUTS", _CHAINS
    else:
        particles = whitened[rng.integers(len(whitened), size=_PARTICLES * (3 if after else 1))]
        axes = np.append(joint.plain_axes, np.arange(joint.layout.size, joint.size))
        steps = spread.std(axis=0) * (axes[:, None] == np.arange(joint.size))
        lines = frame.whitened(spread.mean(axis=0) + steps)
        tempered = temper(particles, log_density, lines, rng, tell)
        found = Note("particles_stuck") if tempered is None else tempered
        method, chains = "sequential Monte Carlo", ISLANDS
    if isinstance(found, Note):
        return found
    if problem := _unsound(frame.stretched(found), chains):
        return problem
    points, seed = found, int(rng.integers(2**31))

    @cache
    def log_evidence() -> tuple[float, float]:
        return bridge(points, log_density, np.random.default_rng(seed))[:2]

    rows = frame.rows(points)[0]
    if leaves_mass_out(rows, joint.log_density, joint.plain_axes, joint.reach):
        return Note("run_missed_mass")
    if Weights(bias.misses(rows), chains).is_too_uneven:
        return Note("stand_in_failed")
    bridged = None if fixed.any() else log_evidence
    return Member(joint.draws_at(rows, seed), chains, bias.log_ratio, joint.ratios, method, bridged)


def _starts(points: Array, log_density: LogDensity) -> Array:
    """Far apart in the cloud's order, and where the density is not zero."""
    few = points[:: max(len(points) // 100, 1)]
    alive = few[np.isfinite(log_density(few))]
    return alive[np.linspace(0, len(alive) - 1, _CHAINS).astype(int)] if len(alive) else alive


def _by_gradient(
    joint: Joint,
    gradient: Gradient,
    log_density: LogDensity,
    cloud: Array,
    after: Collection[str],
    rng: np.random.Generator,
    tell: Callable[[float], None],
) -> Array | Note:
    if not len(starts := _starts(cloud, log_density)):
        return Note("no_start")
    backend = joint.layout.backend
    effort = _SMALLER_STEPS if "run_diverged" in after else _LONGER if after else _USUAL
    sampler = backend.chain_sampler(joint.layout.columns)
    chains = run_chains(sampler, gradient, effort, starts, rng, backend.sharing, tell)
    points = np.vstack([chain.points for chain in chains])
    if not (problem := too_divergent(sum(chain.divergences for chain in chains), len(points))):
        return points
    is_walled = not backend.discrete and near_a_wall(points, log_density, rng)
    return Note("run_met_wall") if is_walled else problem


def _unsound(points: Array, chains: int) -> Note | None:
    columns = np.ascontiguousarray(points.T)
    if not is_sound(found := health(chains, columns)).all():
        return Note("run_not_converged", r_hat=float(found["r_hat"].max()))
    least = min(efficiency(column, chains) for column in columns) * len(points)
    if least < limits.LEAST_EFFECTIVE_DRAWS:
        return Note("run_too_slow", draws=least, needed=limits.LEAST_EFFECTIVE_DRAWS)
    return None
