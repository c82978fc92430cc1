"""Any two posteriors from one likelihood, compared on a shared mesh: the distance and its bounds."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from priorscope.numerics.arrays import EPS, Array
from priorscope.numerics.kernel import Points
from priorscope.numerics.pair import Distance, Pair, UpperBounds
from priorscope.numerics.quadrature import chebyshev
from priorscope.numerics.quadrature.mesh import build_mesh
from priorscope.numerics.quadrature.panels import Panels, lay_edges
from priorscope.numerics.quadrature.tabulated import Tabulated
from priorscope.numerics.quadrature.target import Target
from priorscope.numerics.quadrature.transport import Transport, transport

_ZOOM = np.linspace(0, 1, 65)
_ENDS = np.array([-1.0, 1.0])


class MeshPair(Pair):
    method = "quadrature"

    def __init__(self, first: Target, second: Target) -> None:
        mesh = build_mesh([first, second])
        self._same = first.terms == second.terms
        self._posteriors = Tabulated(mesh, 0), Tabulated(mesh, 1)

    @property
    def posteriors(self) -> tuple[Tabulated, Tabulated]:
        return self._posteriors

    @cached_property
    def _moved(self) -> Transport:
        return transport(*self._posteriors)

    def distance(self) -> Distance:
        if self._same:
            return Distance(0.0, 0.0, 0.0)
        return Distance(self._moved.distance, self._moved.error, abs(self._moved.shift))

    def upper_bounds(self) -> UpperBounds:
        if self._same:
            return UpperBounds(0.0, 0.0, True)
        bounds = RatioBounds(*self._posteriors, self._moved)
        stein, variance = bounds.stein(), bounds.variance()
        # The variance form is never the lesser. If it seems so, a jump was too small for its scan.
        variance = max(variance, stein) if variance > 0.99 * stein else np.inf
        return UpperBounds(stein, variance, bounds.monotone())

    def log_evidence_ratio(self) -> float:
        return self._posteriors[1].log_evidence_over(self._posteriors[0])


class RatioBounds:
    """Theorem 1's bounds, without derivatives, from r = p₂/p₁ of the posteriors, which is ρ/E₁ρ."""

    def __init__(self, first: Tabulated, second: Tabulated, moved: Transport) -> None:
        self._pair = first, second
        self._moved = moved
        self._mesh = first.mesh
        self._opaque = any(term.kernel.opaque for p in self._pair for term in p.target.terms)

    def stein(self) -> float:
        """The lesser of E[τ|r′|] under each base that the theorem allows, jumps included.

        That is ∫τp|dr|, the total variation of H(c) = τp·r(c) + ∫ᶜ(θ − mean)·r·p dθ, since
        dH = τp·dr. So H is needed only where r turns or jumps.
        """
        rows, t = self._turning_points()
        points = self._mesh.panels[rows].points(t[:, None])
        log_ratio = self._log_ratio(points)[0][:, 0]
        moment = Tabulated.partial_integrals(self._moved.moment_gap, rows, t)[0]
        mass = Tabulated.partial_integrals(self._moved.mass_gap, rows, t)[0]
        best = np.inf
        for sign, base, other in self._bases():
            flux, thin = base.flux(rows, t)
            lift = flux * np.expm1(sign * log_ratio)
            for i in np.flatnonzero(thin & (sign * log_ratio > 5)):
                theta, density = float(points.value[i, 0]), other.log_density(points)[i, 0]
                if base.support()[0] < theta < base.support()[1]:
                    lift[i] = np.exp(np.log(base.tail_stein_kernel(theta)) + density) - flux[i]
            mean = (base.pivot - self._pair[0].pivot) + base.mean_offset
            path = np.nan_to_num(lift, nan=0.0, posinf=np.inf) - sign * (moment - mean * mass)
            best = np.fmin(best, np.abs(np.diff([0, *path, sign * self._moved.shift])).sum())
        return float(best)

    def variance(self) -> float:
        """The lesser of sup|r′| · Var under each base. A jump makes it infinite."""
        # The mesh adds any feature that only its refinement found.
        scans = self._scan(), self._mesh.panels.split(np.full(len(self._mesh.panels), 4))
        bounds = [
            np.exp(max(self._log_steepest(s, sign, base) for s in scans) + 2 * np.log(base.std()))
            for sign, base, _ in self._bases()
            if base.std() < np.inf
        ]
        return float(min(bounds, default=np.inf))

    def monotone(self) -> bool:
        """Whether r is monotone on the larger support, so that Corollary 1 gives the distance."""
        log_ratio, noise = self._log_ratio(self._scan().points(_ENDS))
        turns = _turns(log_ratio.ravel(), noise.ravel())[0]
        return turns.size == 0 and self._turning_points()[0].size == 0

    def _bases(self) -> Iterator[tuple[float, Tabulated, Tabulated]]:
        for sign, (base, other) in ((1.0, self._pair), (-1.0, self._pair[::-1])):
            uncovered = (base.log_prior == -np.inf) & (other.log_weight > -35)
            if base.target.covers(other.target) and not uncovered.any():
                yield sign, base, other

    def _log_ratio(self, points: Points) -> tuple[Array, Array]:
        """log r and its rounding error. It is NaN where both priors vanish or overflow."""
        first, second = (posterior.target.log_prior(points) for posterior in self._pair)
        size = np.abs(first) + np.abs(second)
        noise = 16 * EPS * (np.where(size < np.inf, size, 0) + 1)
        noise *= 1 + np.minimum(np.abs(points.log_offset), 750) / 8  # exp magnifies rounding
        offset = self._moved.log_ratio_offset
        log_ratio = second - first + (offset if np.isfinite(offset) else 0.0)
        return np.where(np.maximum(first, second) > -1e250, log_ratio, np.nan), noise

    def _turning_points(self) -> tuple[Array, Array]:
        log_ratio, noise = self._log_ratio(self._mesh.points)
        if self._opaque:  # in slivers and at shared edges, rounding puts θ out of order
            log_ratio[self._mesh.panels.half_width < 1e-10] = log_ratio[:, 0] = np.nan
        nodes, signs = _turns(log_ratio.ravel(), noise.ravel())
        # Zoom in on a fractional node number, which runs on across the panels' edges.
        fences = np.concatenate([[0], (nodes[1:] + nodes[:-1]) / 2, [log_ratio.size - 1]])
        low = np.maximum(nodes - 2, fences[:-1])
        high = np.minimum(nodes + 2, fences[1:])
        best = nodes.astype(float)
        for _ in range(3 if nodes.size else 0):
            grid = np.column_stack([best, low[:, None] + (high - low)[:, None] * _ZOOM])
            rows, t = _position(grid.ravel())
            values = self._log_ratio(self._mesh.panels[rows].points(t[:, None]))[0]
            values = np.fmax(signs[:, None] * values.reshape(grid.shape), -np.inf)
            best = grid[np.arange(nodes.size), values.argmax(axis=1)]
            step = (high - low) / 64
            low, high = np.maximum(best - step, low), np.minimum(best + step, high)
        return _position(best)

    def _scan(self) -> Panels:
        """Short steps over the whole line: the steepest slope may be far from any mass."""
        ends = [end for posterior in self._pair for end in posterior.target.ends]
        edges = lay_edges(self._mesh.layout.landmarks, ends, 0.2)
        start, stop = edges.log_offset[:-1], edges.log_offset[1:]
        same_run = (np.diff(edges.anchor) == 0) & (np.diff(edges.side) == 0)
        steps = Panels(edges.anchor[1:], edges.side[1:], start, stop)
        steps = steps[same_run & (np.maximum(abs(start), abs(stop)) < 1e5)]
        return steps.split(np.where(steps.half_width > 0.2, 32, 1))

    def _log_steepest(self, scan: Panels, sign: float, base: Tabulated) -> float:
        """log sup|r′|, as the steepest chord, less what rounding could account for."""
        # An opaque density sees θ rounded, and so is a staircase close to an anchor.
        depth = np.minimum(scan.start, scan.stop) - np.log(self._opaque * np.abs(scan.anchor))
        usable = (depth > -18) & (np.maximum(abs(scan.start), abs(scan.stop)) < 1e5)
        scan, depth = scan[usable], depth[usable]
        log_ratio, noise = self._log_ratio(scan.points(_ENDS))
        at_anchor = (np.diff(scan.anchor) == 0) & (np.diff(scan.side) > 0)
        at_anchor &= (scan.start[1:] < -1e4) | (depth[1:] < -16)
        inside = np.isfinite(base.target.log_prior(scan.points(_ENDS)))
        slopes = self._log_chords(scan, sign)
        best = float(slopes.max())
        # A chord across an anchor is far steeper than any other if r jumps there.
        sides = sign * np.column_stack([log_ratio[:-1, 1], log_ratio[1:, 0]])
        across = self._log_rise(sides, 1e3 * (noise[1:, 0] + noise[:-1, 1]))
        across -= np.logaddexp(scan.stop[:-1], scan.start[1:])
        if (at_anchor & (across > best + 1) & inside[1:, 0] & inside[:-1, 1]).any():
            return np.inf
        extreme = np.maximum(abs(scan.start), abs(scan.stop)) > 1e4
        extreme |= (noise.max(axis=1) > 1e-3) | (depth < -16)
        if best > slopes[~extreme].max(initial=-np.inf) + (0.01 if self._opaque else 1e-6):
            # It is still rising where the scan ends.
            return np.inf
        padded = np.concatenate([[-np.inf], slopes, [-np.inf]])
        peaks = np.flatnonzero((slopes > padded[:-2]) & (slopes >= padded[2:]))
        for peak in peaks[np.argsort(-slopes[peaks])[:4]]:
            window = scan[max(peak - 1, 0) : peak + 2]
            heights: list[float] = []
            while len(heights) < 2 or (window.half_width.min() > 1e-4 and len(heights) < 12):
                window = window.split(np.full(len(window), 8))
                chords = self._log_chords(window, sign)
                top = int(chords.argmax())
                window = window[max(top - 1, 0) : top + 2]
                heights.append(chords[top])
            # Chords across a jump that the prior didn't declare grow as they shorten.
            if heights[-1] > heights[-2] + 1.5 and heights[-1] > best:
                return np.inf
            best = max(best, *heights)
        return best

    def _log_chords(self, steps: Panels, sign: float) -> Array:
        log_ratio, noise = self._log_ratio(steps.points(_ENDS))
        log_run = np.maximum(steps.start, steps.stop) + np.log(-np.expm1(-2 * steps.half_width))
        return np.fmax(self._log_rise(sign * log_ratio, noise.sum(axis=1)) - log_run, -np.inf)

    def _log_rise(self, logs: Array, noise: Array) -> Array:
        """log|Δr| between each row's two values of log r."""
        rise = np.maximum(np.abs(logs[:, 1] - logs[:, 0]) - noise, 0)
        # Large shapes hide more rounding than `noise` shows, so tiny rises are not evidence.
        rise[rise < 1e-8 * min(1.0, self._moved.distance / self._pair[0].spread)] = 0
        return logs.max(axis=1) - noise + np.log(-np.expm1(-rise))


def _turns(values: Array, noise: Array) -> tuple[Array, Array]:
    """Where a sequence turns by more than its noise, and +1 for a peak or −1 for a trough."""
    known = np.flatnonzero(~np.isnan(values))
    values, noise = values[known], noise[known]
    steps = np.diff(values)
    moves = np.flatnonzero(np.abs(steps) > 4 * (noise[1:] + noise[:-1]))
    signs = np.sign(steps[moves])
    turns = np.flatnonzero(signs[1:] != signs[:-1])
    nodes = [
        moves[i] + 1 + np.argmax(signs[i] * values[moves[i] + 1 : moves[i + 1] + 1]) for i in turns
    ]
    return known[np.array(nodes, dtype=int)], signs[turns]


def _position(node_number: Array) -> tuple[Array, Array]:
    rows = ((node_number + 0.5) // chebyshev.SIZE).astype(int)
    place = np.clip(node_number - rows * chebyshev.SIZE, 0, chebyshev.SIZE - 1)
    return rows, -np.cos(np.pi * place / (chebyshev.SIZE - 1))
