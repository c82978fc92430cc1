"""What a new prior would do beyond the draws, where the weights themselves can't see.

Pareto k passes many runs in which a prior was widened too far, because the draws that would
raise the alarm were never made. A normal approximation stands in for them here, and an
implied likelihood in `ImpliedLikelihood`.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from priorscope.numerics.arrays import Array, LogDensity, log_sum_exp
from priorscope.numerics.draws.chains import sort_rows
from priorscope.numerics.draws.limits import MOST_PULL
from priorscope.numerics.exact.laws import Beta, Gamma, Law
from priorscope.numerics.kernel import Interval

# Cell edges, in posterior standard deviations: fine in the bulk, and out to 10,000.
_EDGES = np.sinh(np.linspace(-9.9, 9.9, 500))
# Shares of the way from an end to the mean. A vague prior has mass down to the smallest floats.
_TOWARDS_END = np.append(0.7 ** np.arange(1, 60), np.exp(-np.geomspace(23, 690, 25)))


class Forecast(NamedTuple):
    log_cost: float  # log of the draws over the effective draws
    mean: Array  # of each parameter under the new prior, in its present standard units
    sd: Array


def normal_scores(values: Array) -> Array:
    """Each row's ranks as standard normal quantiles."""
    scores, size = np.empty(values.shape), values.shape[1]
    order = sort_rows(np.ascontiguousarray(values, dtype=float))[1]
    np.put_along_axis(scores, order, special.ndtri((np.arange(size) + 0.5) / size), axis=1)
    return scores


def quadratic_forecast(values: Array, log_ratio: Array) -> Forecast:
    """The forecast if the rows are jointly normal and the log ratio is a sum of parabolas."""
    z = (values - values.mean(axis=1, keepdims=True)) / values.std(axis=1, keepdims=True)
    usable = np.isfinite(log_ratio)
    design = np.vstack([np.ones(z.shape[1]), z, z * z / 2])[:, usable]
    gram = design @ design.T
    fitted = np.linalg.solve(
        gram + 1e-8 * z.shape[1] * np.eye(len(gram)), design @ log_ratio[usable]
    )
    slope, bend = np.split(fitted[1:], 2)
    # In whitened coordinates that diagonalise the bend, each direction stands alone.
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(z)))
    root = axes * np.sqrt(np.maximum(variances, 0))
    bends, turn = np.linalg.eigh(root.T * bend @ root)
    slopes = (root @ turn).T @ slope
    log_cost = np.inf
    if bends.max() < 0.5:
        width = np.log1p(-bends) - np.log1p(-2 * bends) / 2
        log_cost = float((width + slopes**2 / (1 - bends) / (1 - 2 * bends)).sum())
    precision = np.maximum(1 - bends, 0.01)
    return Forecast(
        log_cost, root @ turn @ (slopes / precision), np.sqrt((root @ turn) ** 2 @ (1 / precision))
    )


class ImpliedLikelihood:
    """For each row of draws, the simplest likelihood that turns the prior into them.

    It is exp(pull·linear + precision·concave), with statistics that are z and −z²/2 near the
    row's mean. On the whole line that is a normal likelihood; on a half-line or an interval it has
    a gamma's or a beta's shape, or an inverse gamma's if the draws lean that way, as a variance's do.
    `marks` are places at which the grid must have an edge.
    """

    def __init__(
        self, values: Array, log_prior: LogDensity, limits: Interval, marks: Array
    ) -> None:
        self._size, self._limits = values.shape[1], limits
        self.centre, self.scale = values.mean(axis=1), values.std(axis=1)
        centre, scale = self.centre[:, None], self.scale[:, None]
        self._ends = [end for end in limits if np.isfinite(end)]
        self._is_inverse = _leans_outwards(values, self._ends)
        parts = [centre + scale * _EDGES, marks + 0 * centre]
        parts += [end + (centre - end) * _TOWARDS_END for end in self._ends]
        reach = scale * _EDGES[-1]
        edges = np.clip(np.sort(np.hstack(parts)), centre - reach, centre + reach).clip(*limits)
        self.theta, widths = _cells(edges, limits)
        self._z = (self.theta - centre) / scale
        self._log_width = np.log(widths / scale)
        self._log_width[(self.theta <= limits[0]) | (self.theta >= limits[1])] = -np.inf
        self._statistics = np.where(self._log_width > -np.inf, self._statistics_at(self.theta), 0)
        self._log_prior = np.where(self._log_width > -np.inf, log_prior(self.theta), -np.inf)
        observed = self._statistics_at(values)
        means = observed.mean(axis=2, where=np.isfinite(observed))
        low, high = values.min(axis=1, keepdims=True), values.max(axis=1, keepdims=True)
        self._beyond = np.abs(self.theta - self.theta.clip(low, high)) / scale
        self.pull, self.precision = self._match(means, self._beyond == 0)

    def _statistics_at(self, theta: Array) -> Array:
        centre, scale = self.centre[:, None], self.scale[:, None]
        z = (theta - centre) / scale
        # For each finite end: its distance in sds, signed, and that times the log change in it.
        ends = self._ends
        reaches = [(centre - end) / scale for end in ends]
        logs = [r * _log_change(theta, centre, end) for r, end in zip(reaches, ends, strict=True)]
        if not logs:
            return np.array([z, -z * z / 2])
        if len(logs) == 1:
            inverse = z / np.maximum(1 + z / reaches[0], 1e-50)
            return np.where(
                self._is_inverse,
                [inverse, (inverse - logs[0]) * reaches[0]],
                [z, (logs[0] - z) * reaches[0]],
            )
        return np.array(
            [(logs[0] + logs[1]) / 2, (logs[0] - logs[1]) / (1 / reaches[0] - 1 / reaches[1])]
        )

    def _match(self, observed: Array, among_draws: Array) -> tuple[Array, Array]:
        # Start from the answer for a prior of the likelihood's own form, on the log or logit scale.
        log_prior = self._log_prior + sum(np.log(np.abs(self.theta - end)) for end in self._ends)
        # Beyond the draws a log prior may fall without limit, as an inverse gamma's does towards 0.
        near = among_draws * np.exp((self._log_width - self._z**2 / 2) / 2)
        terms = np.stack([near, *(self._statistics * near), log_prior * near], axis=-1)
        # LAPACK fails on a number that is not finite, as where the prior has no mass.
        terms[~np.isfinite(terms).all(axis=-1)] = 0
        _, slope, bend = (np.linalg.pinv(terms[..., :3]) @ terms[..., 3:])[..., 0].T
        pull, precision = -slope, np.maximum(1 - bend, 0.01)
        for _ in range(12):
            mass = np.exp(self._log_posterior(self._log_prior, pull, precision))
            means = (mass * self._statistics).sum(axis=2)
            (a, b), (miss_a, miss_b) = self._statistics - means[..., None], observed - means
            aa, ab, bb = ((mass * product).sum(axis=1) for product in (a * a, a * b, b * b))
            change = np.nan_to_num((aa * miss_b - ab * miss_a) / (aa * bb - ab**2))
            change = np.clip(change, -0.7 * precision, 1 + precision)
            step = np.clip(np.nan_to_num((miss_a - ab * change) / aa), -1, 1)
            pull, precision = pull + step, precision + change
            if np.abs([step, change]).max() < 1e-5:
                break
        return pull, precision

    def _log_posterior(self, log_prior: Array, pull: Array, precision: Array) -> Array:
        logs = pull[:, None] * self._statistics[0] + precision[:, None] * self._statistics[1]
        logs = np.fmax(logs + log_prior + self._log_width, -np.inf)
        return logs - log_sum_exp(logs)[:, None]

    def population(self) -> tuple[float, float, Array]:
        """The mean and sd of the rows' true values, by maximum likelihood under a gamma or beta law.

        Also each row's posterior mean under that law, in its standard units. The range is (0, ∞)
        or (0, 1).
        """
        from scipy.optimize import minimize

        likelihood = self._log_posterior(-self._log_width.clip(-1e300), self.pull, self.precision)
        on_unit = self._limits[1] == 1
        theta = self.theta.clip(1e-300, 1 - 1e-16 if on_unit else None)
        # The grid can't resolve a law much narrower than the rows' own posteriors.
        most = np.log((3 * self.centre.mean() / self.scale.mean()) ** 2)

        def law(point: Array) -> Law:
            shape = np.exp(min(point[1], most))
            return (Beta if on_unit else Gamma)(shape, shape * np.exp(-point[0]))

        def joint(point: Array) -> Array:
            return np.fmax(
                likelihood + law(point).log_density_inside(theta) + self._log_width, -np.inf
            )

        start = special.logit(self.centre.mean()) if on_unit else np.log(self.centre.mean())
        corners = np.array([[start, 0], [start + 0.3, 0], [start, 1]])
        options = {"initial_simplex": corners, "xatol": 0.01, "fatol": 0.01}
        best = minimize(
            lambda p: -log_sum_exp(joint(p)).sum(),
            corners[0],
            method="Nelder-Mead",
            options=options,
        ).x
        means = (special.softmax(joint(best), axis=1) * self._z).sum(axis=1)
        return law(best).mean(), law(best).std(), means

    def forecast(self, log_prior: LogDensity) -> Forecast:
        """The posterior under another prior, if the rows are independent."""
        before, after = (
            self._log_posterior(logs, self.pull, self.precision)
            for logs in (self._log_prior, log_prior(self.theta))
        )
        # Tails that hold under a millionth of the new posterior can't matter, whatever their weight.
        mass = np.exp(after)
        running = mass.cumsum(axis=1)
        bulk = (running > 1e-6) & (running - mass < 1 - 1e-6) & (mass > 0)
        log_cost = log_sum_exp(np.where(bulk, 2 * after - before, -np.inf))
        # A tail that falls only as a power can move the mean from where no draw will ever be.
        unseen = ((mass - np.exp(before)) * self._beyond).sum(axis=1)
        log_cost[self._is_inverse[:, 0] & (unseen > MOST_PULL)] = np.inf
        # Curvature below what the draws can detect is taken at that limit, or a flat likelihood
        # would send the rough answer to infinity.
        detectable = np.maximum(self.precision, 2 / np.sqrt(self._size))
        after = self._log_posterior(log_prior(self.theta), self.pull, detectable)
        moments = [[(np.exp(p) * self._z**k).sum(axis=1) for k in (1, 2)] for p in (before, after)]
        sds = [np.sqrt(second - first**2) for first, second in moments]
        # Where the grid holds no posterior, nothing vouches for the weights.
        log_cost[~(bulk.any(axis=1) & (sds[0] > 0))] = np.inf
        total = float(np.maximum(np.nan_to_num(log_cost, nan=np.inf, posinf=np.inf), 0).sum())
        return Forecast(total, moments[1][0] - moments[0][0], sds[1] / sds[0])


def _leans_outwards(values: Array, ends: list[float]) -> Array:
    """On a half-line, whether each row's logs are skewed away from the end. A gamma's never are."""
    if len(ends) != 1:
        return np.zeros((len(values), 1), dtype=bool)
    logs = np.log(np.abs(values - ends[0]))
    logs -= logs.mean(axis=1, keepdims=True)
    squares = logs * logs
    skewness = (squares * logs).mean(axis=1) / squares.mean(axis=1) ** 1.5
    return skewness[:, None] > 3 * np.sqrt(6 / values.shape[1])  # three standard errors


def _cells(edges: Array, limits: Interval) -> tuple[Array, Array]:
    """The midpoint rule's nodes and weights, taken in logs where a cell spans much of the way to an end."""
    nodes, widths = (edges[:, 1:] + edges[:, :-1]) / 2, np.diff(edges)
    for end, inwards in zip(limits, (1, -1), strict=True):
        if np.isfinite(end):
            logs = np.log(inwards * (edges - end))
            spans = np.abs(np.diff(logs))
            wide = (spans > np.log(2)) & (spans < np.inf)
            gaps = np.exp((logs[:, 1:][wide] + logs[:, :-1][wide]) / 2)
            nodes[wide], widths[wide] = end + inwards * gaps, gaps * spans[wide]
    return nodes, widths


def _log_change(theta: Array, centre: Array, end: float) -> Array:
    """The log of θ's distance from `end` over the centre's."""
    change = (theta - centre) / (centre - end)
    # Close to the end the change rounds to −1, and only the distance itself keeps its digits.
    inwards = np.sign(centre - end)
    near = np.log(inwards * (theta - end)) - np.log(inwards * (centre - end))
    return np.where(change > -0.5, np.log1p(change), near)
