"""The bounds that a Stan program declares."""

from collections.abc import Mapping

import numpy as np

from priorscope.fits.files.draws import Variable
from priorscope.fits.stan.families import MOST_DISTINCT
from priorscope.language.stan.reading import Reader
from priorscope.numerics.kernel import Interval


def declared_bounds(
    reader: Reader, variables: Mapping[str, Variable]
) -> tuple[dict[str, Interval], set[str]]:
    """The fixed ones by key; and the variables in any that moves with parameters."""
    bounds, moving = {}, set[str]()
    for name, variable in variables.items():
        declared = reader.declared[name].type
        ends = [
            np.zeros(()) if declared.name == "positive_ordered" else np.full((), -np.inf),
            np.full((), np.inf),
        ]
        is_known = name in reader.parameters
        for side, node in enumerate((declared.lower, declared.upper)):
            if node and (end := reader.end(node)) is not None and end.shape in ((), variable.shape):
                ends[side], is_known = end, True
            elif node and (behind := reader.flow.of(node).parameters):
                moving |= {name, *behind}
            elif node:
                is_known = False
        low, high = (np.broadcast_to(end, variable.shape).ravel().tolist() for end in ends)
        pairs = list(zip(low, high, strict=True))
        if len(set(pairs)) > MOST_DISTINCT:  # as for censored data; they count as ends that move
            pairs = [(min(low), max(high))]
            moving.add(name)
        if is_known and len(set(pairs)) == 1:
            bounds[name] = pairs[0]
        elif is_known:
            bounds |= {
                f"{name}[{at}]": pair for at, pair in zip(variable.labels, pairs, strict=True)
            }
    return bounds, moving
