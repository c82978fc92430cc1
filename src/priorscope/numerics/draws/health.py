"""Whether draws can be used at all: are they finite, and have the chains converged?"""

from collections.abc import Mapping

from priorscope.numerics.arrays import Array
from priorscope.numerics.draws.ordered import Ordered

MOST_R_HAT = 1.05


def health(chains: int, block: Array) -> dict[str, Array]:
    """By row."""
    return Ordered(block).health(chains)


def is_sound(found: Mapping[str, Array]) -> Array:
    return found["finite"] & (found["r_hat"] <= MOST_R_HAT)


def all_sound(chains: int, block: Array) -> bool:
    return bool(is_sound(health(chains, block)).all())
