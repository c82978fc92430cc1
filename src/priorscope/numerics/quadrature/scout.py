"""A cheap first look at the targets, on panel edges only: where is the mass, and is it finite?"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from priorscope.errors import InputError
from priorscope.numerics.arrays import Array
from priorscope.numerics.kernel import Kernel, Landmark, Points
from priorscope.numerics.quadrature.panels import Panels, lay_edges
from priorscope.numerics.quadrature.scan import climb, is_peak, local_maxima
from priorscope.numerics.quadrature.target import FAR, Target, Term, log_likelihoods

# The mesh integrates 1, |θ − pivot| and (θ − pivot)² against each target.
ORDERS = np.arange(3.0)
NEGLIGIBLE = 45.0
_NARROW_DROP = 40.0
MOST_NARROW_PEAKS = 200
_STEP, _OPAQUE_STEP = 1.2, 0.3


class Layout(NamedTuple):
    targets: list[Target]  # re-centred where need be
    landmarks: list[Landmark]
    panels: Panels
    pivots: list[float]  # for each target, the anchor beside most of its mass
    finite: Array  # by target and order, whether that moment exists


def scout(originals: Sequence[Target]) -> Layout:
    targets = list(originals)
    kernels = [kernel for target in targets for kernel in target.kernels]
    landmarks = _gathered(kernels)
    ends = [end for target in targets for end in target.ends]
    opaque = any(kernel.opaque for kernel in kernels)
    for _ in range(8):
        edges = lay_edges(landmarks, ends, _OPAQUE_STEP if opaque else _STEP)
        likelihoods = log_likelihoods(targets, edges)
        # Edges at one place, such as the two that meet between anchors, would hide a peak there.
        theta = edges.value
        distinct = (theta > min(ends)) & (theta < max(ends))
        distinct[1:] &= theta[1:] - theta[:-1] > 1e-12 * np.abs(edges.offset[1:])
        changed, weights = False, []
        for i, (target, likelihood) in enumerate(zip(targets, likelihoods, strict=True)):
            priors = np.array([term.log_value(edges) for term in target.terms])
            densities = np.fmax(priors + likelihood, -np.inf)  # NaN counts as no mass, for now
            weights.append(densities + edges.log_offset)
            for peak in _narrow_peaks(target, theta[distinct], densities[:, distinct]):
                if not any(_covers(mark, peak) for mark in landmarks):
                    landmarks.append(peak)
                    changed = True
            heaviest, best = divmod(int(weights[-1].argmax()), edges.anchor.size)
            level = priors[heaviest, best]
            if max(abs(level), abs(densities[heaviest, best] - level)) > FAR:
                targets[i] = originals[i].centred(float(theta[best]), heaviest)
                changed |= targets[i] != target
        if not changed:
            break
    return _choose_panels(targets, landmarks, edges, weights)


def _gathered(kernels: Sequence[Kernel]) -> list[Landmark]:
    """Each smooth landmark moved onto a finer one within its reach, since every place costs panels."""
    marks = [(mark, kernel.smooth) for kernel in kernels for mark in kernel.landmarks]
    places: list[float] = []
    gathered = []
    for (position, scale), movable in sorted(marks, key=lambda entry: entry[0].scale):
        nearest = min(places, key=lambda place: abs(place - position), default=np.inf)
        if movable and abs(nearest - position) <= scale:
            position = nearest
        else:
            places.append(position)
        gathered.append(Landmark(position, scale))
    return gathered


def _covers(mark: Landmark, peak: Landmark) -> bool:
    return abs(mark.position - peak.position) <= peak.scale and mark.scale < 30 * peak.scale


def _narrow_peaks(target: Target, theta: Array, densities: Array) -> Iterator[Landmark]:
    """Modes far from every landmark, as when a firm prior and the data meet halfway."""
    for row in np.flatnonzero(is_peak(densities, _NARROW_DROP).any(axis=1)):
        term = target.terms[row]
        inside = (theta > term.lower) & (theta < term.upper)
        for i in local_maxima(densities[row, inside], _NARROW_DROP)[:MOST_NARROW_PEAKS]:
            yield climb(partial(_log_change, target, term), *theta[inside][i - 1 : i + 2])


def _log_change(target: Target, term: Term, theta: Array, centre: float) -> Array:
    kernels = (term.kernel, target.likelihood) if target.likelihood else (term.kernel,)
    return np.sum([kernel.log_change(Points.at(theta), centre) for kernel in kernels], axis=0)


def _choose_panels(
    targets: list[Target], landmarks: list[Landmark], edges: Points, weights: list[Array]
) -> Layout:
    """Keep the panels that matter to any term, each judged by itself so that none is missed."""
    matters = np.zeros(edges.anchor.size, dtype=bool)
    outermost = np.abs(edges.log_offset) > 1e12
    pivots, finite = [], []
    for weight in weights:
        best = int(weight.argmax())
        if weight.flat[best] == -np.inf:
            raise InputError("The likelihood is zero wherever the prior is not.")
        pivots.append(float(edges.anchor[best % edges.anchor.size]))
        moments = weight + ORDERS[:, None, None] * edges.log_distance(pivots[-1])
        heavy = moments >= moments.max(axis=2, keepdims=True) - NEGLIGIBLE
        heavy = heavy.any(axis=1)
        exists = np.logical_and.accumulate(~(heavy & outermost).any(axis=1))
        matters |= heavy[exists].any(axis=0)
        finite.append(exists)
    # The Stein bound must see both sides of a truncation, even where one has no mass.
    ends = [end for target in targets for end in target.ends]
    for cut in set(ends) - {min(ends), max(ends)}:
        matters |= (edges.anchor == cut) & (edges.log_offset < -1e12)
    same_run = (edges.anchor[1:] == edges.anchor[:-1]) & (edges.side[1:] == edges.side[:-1])
    rows = np.flatnonzero(same_run & (matters[1:] | matters[:-1]))
    panels = Panels(
        edges.anchor[rows], edges.side[rows], edges.log_offset[rows], edges.log_offset[rows + 1]
    )
    return Layout(targets, landmarks, panels, pivots, np.array(finite))
