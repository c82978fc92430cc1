"""A run's fitted priors as families with arguments, for changes that start from them."""

from priorscope.errors import InputError
from priorscope.fits.runs.run import Run
from priorscope.fits.variables.placement import PriorFactor
from priorscope.numerics.arrays import Array


def written_out(run: Run, selection: Array) -> list[PriorFactor]:
    pieces = run.fitted.on(selection)
    for piece in pieces:
        if not piece.prior.known:
            name = next(run.quantities.split(piece.selection))[0]
            raise InputError(
                f"The stored log prior of {name} is not of a family that could be recognised, so it "
                f"can't be scaled. State it, as in priors={{{name!r}: 'normal(0, 1)'}} in Fit."
            )
    return pieces
