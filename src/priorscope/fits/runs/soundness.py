"""Whether a run's draws can be trusted at all. Each check gives None if it finds nothing."""

from priorscope.fits.runs.run import Run
from priorscope.notes import Note
from priorscope.numerics.arrays import Array
from priorscope.numerics.draws import limits
from priorscope.numerics.draws.ordered import is_sound


def too_divergent(divergences: int, draws: int) -> Note | None:
    """One limit serves the user's runs and ours."""
    if divergences <= limits.MOST_DIVERGENT_SHARE * draws:
        return None
    return Note("run_diverged", share=divergences / draws, most=limits.MOST_DIVERGENT_SHARE)


def divergence(run: Run) -> Note | None:
    return too_divergent(run.draws.divergences, run.draws.size)


def unsound(run: Run, inputs: Array) -> Note | None:
    """For the quantities that some weights depend on."""
    if not inputs.size:
        return None
    describe, found = run.quantities.describe, run.health(inputs)
    if not found["finite"].all():
        return Note("inputs_not_finite", names=describe(inputs[~found["finite"]]))
    if not (sound := is_sound(found)).all():
        names = describe(inputs[~sound])
        return Note("inputs_not_converged", names=names, r_hat=float(found["r_hat"].max()))
    return None
