"""The Wasserstein distance between two laws of the arms' difference."""

import numpy as np

from priorscope.numerics.pair import Distance
from priorscope.numerics.quadrature import chebyshev
from priorscope.numerics.two_arms.law import DifferenceLaw

_STEPS = np.array([-1e4, -300, -30, -8, -3, 0, 3, 8, 30, 300, 1e4])
_FINE = (
    np.polynomial.chebyshev.chebvander(np.linspace(-1, 1, 513), chebyshev.SIZE)
    @ chebyshev.TO_INTEGRAL_SERIES.T
)


def difference_distance(before: DifferenceLaw, after: DifferenceLaw) -> Distance:
    """∫|F₁ − F₂| for one analysis, on panels that are split until the CDFs are smooth on them."""
    pieces = [piece for law in (before, after) for piece in law.pieces if piece[0] > 1e-12]
    width = min(piece[3] for piece in pieces)
    shift = after.mean() - before.mean()
    edges = np.unique([mean + scale * _STEPS for _, mean, _, scale in pieces])
    edges = np.clip(
        edges,
        min(before.support()[0], after.support()[0]),
        max(before.support()[1], after.support()[1]),
    )
    starts = edges[np.unique(np.round((edges - before.mean()) / width), return_index=True)[1]]
    stops = np.append(starts[1:], edges[-1])
    distance = signed = error = 0.0
    for rounds_left in reversed(range(6)):
        half = (stops - starts)[:, None] / 2
        (first, first_error), (second, second_error) = (
            law.survival(starts[:, None] + half * (chebyshev.NODES + 1)) for law in (before, after)
        )
        gap = (second - first) * half
        rough = chebyshev.roughness(gap)
        done = (rough < 1e-8 * width) | (rounds_left == 0)
        running = gap[done] @ _FINE.T
        distance, signed = distance + np.abs(np.diff(running)).sum(), signed + running[:, -1].sum()
        doubt = np.minimum(first_error + second_error, np.abs(second - first) + 1e-14) * half
        error += rough[done].sum() + (doubt[done] @ chebyshev.WEIGHTS).sum()
        middles = (starts + stops)[~done] / 2
        starts, stops = np.append(starts[~done], middles), np.append(middles, stops[~done])
        if not starts.size:
            break
    # The signed area must equal the shift of the mean, which is known exactly.
    return Distance(
        distance, error + abs(signed - shift) + 3e-5 * (distance - abs(signed)), abs(shift)
    )
