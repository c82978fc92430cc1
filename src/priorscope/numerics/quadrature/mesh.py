"""One adaptive mesh for one or two targets, refined until their first moments are resolved."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from priorscope.errors import InputError
from priorscope.numerics.arrays import Array, log_sum_exp
from priorscope.numerics.kernel import Points
from priorscope.numerics.quadrature import chebyshev
from priorscope.numerics.quadrature.panels import Panels
from priorscope.numerics.quadrature.scout import NEGLIGIBLE, ORDERS, Layout, scout
from priorscope.numerics.quadrature.target import Target, log_likelihoods

_LOG_TOLERANCE = np.log([3e-12, 3e-12, 1e-10])[:, None]
_PARTS = 4
_MOST_PANELS = 20_000
_MOST_ROUNDS = 30


class Divergent(InputError):
    """A target has no finite mass. `index` says which."""

    def __init__(self, index: int) -> None:
        super().__init__("the density has no finite integral")
        self.index = index


@dataclass(frozen=True)
class Mesh:
    """Arrays are by target, panel and node."""

    layout: Layout
    panels: Panels
    points: Points
    log_prior: Array
    log_weight: Array  # the normalised density with respect to the panel's own coordinate
    log_mass: Array  # by target, without its `log_constant`


class _Sample(NamedTuple):
    """The targets on some panels. Every array has the panel as its first axis."""

    log_prior: Array
    log_weight: Array
    log_size: Array  # by target and order, the panel's part of that moment
    log_error: Array
    log_reach: Array  # by target, the panel's farthest distance from the pivot
    roughness: Array  # the worst relative error of interpolation
    broken: Array  # by target, whether a node was NaN


def build_mesh(targets: Sequence[Target]) -> Mesh:
    """Call this with floating-point warnings off: far-out nodes overflow by design."""
    layout = scout(targets)
    if not layout.finite[:, 0].all():
        raise Divergent(int(layout.finite[:, 0].argmin()))
    panels = layout.panels
    points = panels.points(chebyshev.NODES)
    sample = _sample(layout, panels, points)
    noisy = np.zeros(len(panels), dtype=bool)
    for _ in range(_MOST_ROUNDS):
        totals = log_sum_exp(sample.log_size, axis=0)
        rough = _unresolved(sample, totals, layout.finite) & ~noisy
        if not rough.any() or len(panels) > _MOST_PANELS:
            break
        counts = np.where(rough, _PARTS, 1)
        parent = np.repeat(np.arange(len(panels)), counts)
        panels, new = panels.split(counts), rough[parent]
        children = _sample(layout, panels[new], panels[new].points(chebyshev.NODES))
        noisy = noisy[parent]
        noisy[new] = _is_noise(sample.roughness[rough], children.roughness)
        sample = _Sample(*(field[parent] for field in sample))
        for field, values in zip(sample, children, strict=True):
            field[new] = values
    if len(panels) != len(layout.panels):
        points = panels.points(chebyshev.NODES)
    log_mass = log_sum_exp(sample.log_size[:, :, 0], axis=0)
    _refuse_nan(sample, log_mass, points)
    log_weight = (sample.log_weight - log_mass[:, None]).swapaxes(0, 1)
    return Mesh(layout, panels, points, sample.log_prior.swapaxes(0, 1), log_weight, log_mass)


def _sample(layout: Layout, panels: Panels, points: Points) -> _Sample:
    shape = (len(panels), len(layout.targets), chebyshev.SIZE)
    log_prior, log_weight, log_distance = np.empty(shape), np.empty(shape), np.empty(shape)
    jacobian = points.log_offset + np.log(panels.half_width)[:, None]
    for i, likelihood in enumerate(log_likelihoods(layout.targets, points)):
        log_prior[:, i] = layout.targets[i].log_prior(points)
        log_weight[:, i] = log_prior[:, i] + likelihood + jacobian
        log_distance[:, i] = points.log_distance(layout.pivots[i])
    broken: Array = np.isnan(log_weight)
    if broken.any():
        log_weight[broken] = -np.inf
        broken &= log_prior != -np.inf
        log_prior = np.fmax(log_prior, -np.inf)
    moments = log_weight[:, :, None] + ORDERS[:, None] * log_distance[:, :, None]
    scale = np.maximum(moments.max(axis=3), -1e300)
    values = np.exp(moments - scale[..., None]).reshape(-1, chebyshev.SIZE)
    size = (values @ chebyshev.WEIGHTS).reshape(scale.shape)
    roughness = chebyshev.roughness(values).reshape(scale.shape)
    return _Sample(
        log_prior,
        log_weight,
        np.log(size) + scale,
        np.log(roughness) + scale,
        np.maximum(log_distance[..., 0], log_distance[..., -1]),
        roughness,
        np.logical_or.reduce(broken, axis=2),
    )


def _unresolved(sample: _Sample, totals: Array, finite: Array) -> Array:
    excess = sample.log_error - totals - _LOG_TOLERANCE.T
    # Mass that is misplaced far out moves the distance by that mass times how far out it is.
    lever = sample.log_reach + totals[:, 0] - totals[:, 1] - 2
    excess[:, :, 0] += np.maximum(lever, 0) * finite[:, 1]
    return ((excess > 0) & finite & (sample.roughness > 1e-14)).any(axis=(1, 2))


def _is_noise(before: Array, after: Array) -> Array:
    """Whether splitting helped nowhere. A jump stays rough in one part only; noise does in all."""
    before = before.max(axis=(1, 2))
    after = after.max(axis=(1, 2)).reshape(-1, _PARTS)
    stalled = (after > before[:, None] / 30).sum(axis=1) >= _PARTS - 1
    return np.repeat(stalled & (before < 1e-4), _PARTS)


def _refuse_nan(sample: _Sample, log_mass: Array, points: Points) -> None:
    """NaN from overflow in an empty tail is harmless. Beside real mass it is a fault."""
    if not sample.broken.any():
        return
    # By density and not by mass, since refinement makes the panels at a NaN's edge tiny.
    density = sample.log_weight.max(axis=2) - log_mass
    suspect = sample.broken & (density > -NEGLIGIBLE + 10)
    if suspect.any():
        panel, target = np.argwhere(suspect)[0]
        node = sample.log_weight[panel, target].argmin()
        raise InputError(
            f"The log density or log likelihood is NaN or +inf near {points.value[panel, node]:.6g}"
            ", where the posterior has mass. Narrow its support, or return -inf where it is zero."
        )
