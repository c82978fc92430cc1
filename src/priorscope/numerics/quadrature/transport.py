"""The Wasserstein distance between the two targets of a mesh.

W₁ = ∫|F₁ − F₂| is the total variation of G(x) = ∫ˣ(F₁ − F₂) = ∫ˣ(x − θ)(p₁ − p₂)dθ. G turns
only where the CDFs cross, so an error in a crossing's place has a second-order effect.
"""

from typing import NamedTuple

import numpy as np

from priorscope.numerics.arrays import EPS, Array
from priorscope.numerics.quadrature import chebyshev
from priorscope.numerics.quadrature.tabulated import Tabulated
from priorscope.numerics.quadrature.target import FAR, log_prior_ratio


class Transport(NamedTuple):
    distance: float
    error: float
    shift: float  # the second mean less the first
    log_ratio_offset: float  # log(p₂/p₁) less the difference of the log priors
    moment_gap: Array  # (θ − first pivot)(p₁ − p₂), by panel and node
    mass_gap: Array  # p₁ − p₂


def transport(first: Tabulated, second: Tabulated) -> Transport:
    points = first.mesh.points
    offset, scale, gap = _density_gap(first, second)
    log_lever = points.log_distance(first.pivot)
    direction = np.sign(points.minus(first.pivot))
    moment_gap = direction * np.copysign(np.exp(np.log(abs(gap)) + scale[:, None] + log_lever), gap)
    moments = moment_gap @ chebyshev.WEIGHTS
    moment_before = np.cumsum(moments) - moments

    # F₁ − F₂ where each panel starts, summed from the nearer end and in logs, since heavy tails
    # can cross where both are below 1e-300.
    sign, log_size = _cdf_gap_at_starts(gap @ chebyshev.WEIGHTS, scale, direction[:, 0] > 0)
    at_starts = sign * direction[:, 0] * np.exp(log_size + log_lever[:, 0]) - moment_before
    start = sign * np.exp(np.minimum(log_size - scale, 600))

    rows, t, cdf_gap = _crossings(gap, start, np.abs(moment_gap).max(axis=1))
    crossings = first.mesh.panels[rows].points(t)
    lever = np.exp(np.log(abs(cdf_gap)) + scale[rows, None] + crossings.log_distance(first.pivot))
    at_crossings = lever * np.sign(cdf_gap * crossings.minus(first.pivot))
    at_crossings -= moment_before[rows, None] + chebyshev.integral_to(moment_gap[rows], t)

    shift = -float(moments.sum())
    path = np.concatenate([[0], at_starts, at_crossings[:, 0], [shift]])
    places = np.concatenate([[-1], np.arange(scale.size), rows + (t[:, 0] + 1.5) / 3, [np.inf]])
    path = path[np.argsort(places, kind="stable")]
    distance = float(np.abs(path[1:] - path[:-1]).sum())

    reach = np.logaddexp(np.maximum(log_lever[:, 0], log_lever[:, -1]), np.log(first.spread))
    error = np.exp(np.log(chebyshev.roughness(gap)) + scale + reach).sum()
    error += chebyshev.roughness(moment_gap).sum() + _rounding(first, second, distance)
    return Transport(
        distance, float(error), shift, offset, moment_gap, gap * np.exp(scale[:, None])
    )


def _density_gap(first: Tabulated, second: Tabulated) -> tuple[float, Array, Array]:
    """p₁ − p₂ as exp(scale) · gap, with one scale a panel.

    Where the posteriors nearly agree it comes from the priors' ratio alone, so that rounding
    in the likelihood, which is large at large n, stays a relative error.
    """
    logs = first.log_weight, second.log_weight
    scale = np.maximum(np.maximum(*logs).max(axis=1), -1e300)
    weight = np.exp(logs[0] - scale[:, None])
    gap = weight - np.exp(logs[1] - scale[:, None])
    shared = int(np.minimum(*logs).argmax())
    log_ratio = second.log_prior - first.log_prior
    if first.target.terms[1:] and (np.abs(first.log_prior[logs[0] > -30]) > FAR).any():
        log_ratio = log_prior_ratio(first.target, second.target, first.mesh.points)
    offset = float(logs[1].flat[shared] - logs[0].flat[shared] - log_ratio.flat[shared])
    log_ratio += offset
    close = np.abs(log_ratio) < 1
    # Far from both modes the offset is too coarse to trust, and the plain difference is fine.
    if min(logs[0].flat[shared], logs[1].flat[shared]) > -100:
        gap = np.where(close, -weight * np.expm1(log_ratio), gap)
    excess = float((gap @ chebyshev.WEIGHTS) @ np.exp(scale))
    return offset - np.log1p(-excess), scale, (gap - excess * weight) / (1 - excess)


def _cdf_gap_at_starts(masses: Array, scale: Array, from_right: Array) -> tuple[Array, Array]:
    """The sign and the log size of the running sum of masses · exp(scale), whose total is 0."""
    parts = np.log(np.maximum([masses, -masses], 0)) + scale
    running = np.full(parts.shape, -np.inf)
    running[:, 1:] = np.logaddexp.accumulate(parts[:, :-1], axis=1)
    rest = np.logaddexp.accumulate(parts[::-1, ::-1], axis=1)[:, ::-1]
    gain, loss = np.maximum(np.where(from_right, rest, running), -1e300)
    return np.sign(gain - loss), np.maximum(gain, loss) + np.log(-np.expm1(-abs(gain - loss)))


def _crossings(gap: Array, start: Array, importance: Array) -> tuple[Array, Array, Array]:
    """Each crossing's panel and position, and what is left of F₁ − F₂ there."""
    cdf_gap = start[:, None] + gap @ chebyshev.TO_RUNNING_INTEGRAL
    crosses = np.signbit(cdf_gap[:, 1:]) != np.signbit(cdf_gap[:, :-1])
    # Two crossings can hide between neighbouring nodes, around a turn that comes close to zero.
    grazes = (gap[:, 1:] * gap[:, :-1] < 0) & (np.abs(cdf_gap[:, 1:]) < 0.1 * np.abs(gap[:, 1:]))
    matters = importance > 1e-16 * importance.max()
    rows, nodes = np.nonzero((crosses | grazes) & matters[:, None])
    grid = chebyshev.BETWEEN_NODES[nodes]
    fine = start[rows, None] + (chebyshev.TO_INTEGRAL_BETWEEN[nodes] @ gap[rows, :, None])[..., 0]
    fine[:, 0], fine[:, -1] = cdf_gap[rows, nodes], cdf_gap[rows, nodes + 1]
    i, j = np.nonzero(np.signbit(fine[:, 1:]) != np.signbit(fine[:, :-1]))
    fraction = fine[i, j] / (fine[i, j] - fine[i, j + 1] + 1e-300)
    rows, t = rows[i], (grid[i, j] + fraction * (grid[i, j + 1] - grid[i, j]))[:, None]
    return rows, t, start[rows, None] + chebyshev.integral_to(gap[rows], t)


def _rounding(first: Tabulated, second: Tabulated, distance: float) -> float:
    """Errors that are smooth in θ, which the roughness of a series can't reveal."""
    error = 5e-11 * distance
    for posterior in (first, second):
        lever = np.abs(posterior.first_moment) + posterior.spread * np.exp(posterior.log_weight)
        size = np.abs(posterior.log_prior) + np.abs(posterior.mesh.points.log_offset)
        error += 4 * EPS * float((lever * (np.fmin(size, 1e18) + 4) @ chebyshev.WEIGHTS).sum())
        if any(kernel.opaque for kernel in posterior.target.kernels):
            doubt = sum(
                kernel.log_error(posterior.mesh.points) for kernel in posterior.target.kernels
            )
            error += float((lever * doubt @ chebyshev.WEIGHTS).sum())
            # An opaque function sees θ rounded, so it is a staircase with steps of this width.
            step = np.spacing(abs(posterior.pivot))
            error += step * min(1.0, (distance + 1e-3 * step) / posterior.spread)
    return error
