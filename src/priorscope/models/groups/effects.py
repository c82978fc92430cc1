"""The one-way layout's Bayes factor under any prior on the effects, by quadrature."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from priorscope.errors import InputError
from priorscope.models.groups.base import for_each_group, landmarks, sum_over_groups, typical_forms
from priorscope.numerics.arrays import Array, log_sum_exp
from priorscope.numerics.kernel import Landmark
from priorscope.numerics.quadrature.bumps import Scouts, log_integral_over_bumps
from priorscope.numerics.quadrature.windows import log_marginals
from priorscope.priors.hierarchy import hyper_axes, integrate_hypers, plain_normal
from priorscope.priors.prior import Prior

_TOLERANCE = 1e-6


@dataclass(frozen=True, eq=False)
class Effects:
    """The groups' means are `scores`, in units of sigma or its estimate, which is `unit` to the prior.

    They are measured from the null mean if it is known, and else from their own weighted mean.
    `within_df` is infinite if sigma is known.
    """

    prior: Prior
    scores: Array
    sizes: Array
    unit: float
    within_df: float
    knows_mean: bool

    @property
    def _knows_sigma(self) -> bool:
        return self.within_df == np.inf

    def log_bayes_factor(self) -> tuple[float, float]:
        """With its error. Effects are integrated inside integrals over whatever else is unknown."""
        if len(self.prior.hypers) + (not self.knows_mean) + (not self._knows_sigma) > 2:
            raise InputError(
                f"{self.prior} is not normal, so at most two of its hyperparameters, sigma and the "
                "null mean may be unknown. Use a normal or jzs prior, or fit the model and use Fit."
            )
        if self.knows_mean:
            (value,), (error,) = self._given_mean(np.zeros(1))
        else:
            value, error = log_integral_over_bumps(self._given_mean, [*self._scouts()], _TOLERANCE)
        return value - self._log_null, error + 1e-9 * self.scores.size

    @cached_property
    def _order(self) -> float:
        """The power of 1/sigma in the likelihood, once a mean in units of sigma is integrated out."""
        return float(self.sizes.sum() - (not self.knows_mean))

    @property
    def _log_null(self) -> float:
        squares, half = self.sizes @ self.scores**2, self._order / 2
        over_mean = 0.0 if self.knows_mean else np.log(2 * np.pi / self.sizes.sum()) / 2
        if self._knows_sigma:
            return over_mean - squares / 2
        residual = (self.within_df + squares) / 2
        return over_mean + special.gammaln(half) - np.log(2) - half * np.log(residual)

    def _given_mean(self, means: Array) -> tuple[Array, Array]:
        """The log likelihood of each null mean, in units of sigma; and its error."""
        count = len(self.prior.hypers)
        if count and means.size > 1:
            # Integrals are refined together, and a few at extreme hyperparameters are slow to settle.
            value, error = np.hstack([self._given_mean(one) for one in means[:, None]])
            return value, error
        axes = [*hyper_axes(self.prior), *[self._sigma_axis] * (not self._knows_sigma)]
        mean = means.reshape(-1, *[1] * len(axes))

        def log_likelihood(*values: Array) -> Array:
            hypers, sigma = values[:count], np.ones(()) if self._knows_sigma else values[-1]

            def by_group(rows: slice) -> Array:
                peak = (self.scores[rows] / sigma[..., None] - mean[..., None]) * self.unit
                se = self.unit / np.sqrt(self.sizes[rows, None])
                return self._each_group(for_each_group(hypers), peak[..., None], se)

            logs = sum_over_groups(by_group, self.scores.size, [mean, *values])
            if self._knows_sigma:
                return logs
            return logs - self._order * np.log(sigma) - self.within_df / sigma**2 / 2

        return integrate_hypers(axes, log_likelihood, means.size, _TOLERANCE)

    def _each_group(self, hypers: Sequence[Array], peak: Array, se: Array) -> Array:
        """Each group's integral over its effect: a formula for normal parts, or else quadrature."""
        peak = np.broadcast_arrays(peak, *hypers)[0]
        parts, logs = self.prior.components_at(hypers=hypers), []
        for part in parts:
            if not (normal := plain_normal([part])):
                terms = self.prior.terms_at(hypers=hypers)
                return log_marginals(terms, lambda x: -(((x - peak) / se) ** 2) / 2, peak, se)
            sd = np.hypot(normal.sd, se)
            logs.append(np.log(part.weight * se / sd) - ((peak - normal.mean) / sd) ** 2 / 2)
        return log_sum_exp(np.array(np.broadcast_arrays(*logs)), axis=0)[..., 0]

    @cached_property
    def _landmarks(self) -> list[Landmark]:
        """Those of the prior's parts, in units of sigma."""
        marks = dict.fromkeys(m for form in typical_forms(self.prior) for m in landmarks(form))
        return [Landmark(position / self.unit, scale / self.unit) for position, scale in marks]

    def _scouts(self) -> Iterator[Scouts]:
        """The likelihood has a bump wherever the mean puts some groups under a part of the prior."""
        variances = 1 / self.sizes
        for position, scale in self._landmarks:
            step = np.sqrt(variances.min() + scale**2) / 2
            places = np.unique(np.round(np.append(self.scores, 0) / step)) * step
            precision = (1 / (variances + scale**2)).sum()
            yield Scouts(places - position, precision**-0.5, precision * step**2)

    @cached_property
    def _log_sigmas(self) -> tuple[float, float]:
        """The range of the likeliest: if the effects are free, or all at one part of the prior."""
        total, squares = self._order, self.within_df + self.sizes @ self.scores**2
        tilts = np.array([mark.position for mark in self._landmarks]) * (self.sizes @ self.scores)
        root = np.hypot(tilts, 2 * np.sqrt(total * squares)) + np.abs(tilts)
        tied = np.where(tilts > 0, 2 * squares / root, root / (2 * total))
        logs = np.log([*tied, np.sqrt(self.within_df / total)])
        return logs.min(), logs.max()

    def _sigma_axis(self, y: Array) -> tuple[Array, Array]:
        """The first window, from -12 to 8, holds that range."""
        low, high = self._log_sigmas
        scale = max(self._order**-0.5, (high - low) / 14)
        logs = np.clip((low + high) / 2 + (y + 2) * scale, -50, 50)
        return np.exp(logs), np.log(scale) + 0 * y
