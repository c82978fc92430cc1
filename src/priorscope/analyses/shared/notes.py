"""Notes that several verbs give."""

from priorscope.priors.families import Flat
from priorscope.priors.prior import Prior


def cut_notes(*priors: Prior) -> list[str]:
    return [
        f"The prior {prior} reaches past the parameter's range, so it was cut to "
        f"{prior.limits[0]:g} to {prior.limits[1]:g} and renormalised."
        for prior in priors
        if prior.is_cut and prior.components[0].family != Flat()
    ]
