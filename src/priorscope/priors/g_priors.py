"""Default priors for Bayes factors: normal effects whose variance g has a prior of its own."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from priorscope.errors import InputError
from priorscope.numerics.arrays import Array, Numbers, column, select
from priorscope.numerics.blocks import map_rows
from priorscope.numerics.kernel import Interval
from priorscope.numerics.quadrature.windows import log_integrals
from priorscope.priors.prior import WIDTH, Prior

_LOG_PI = np.log(np.pi)
# What each one's argument must exceed.
_LEAST = {"jzs": 0, "g": 0, "hyper_g": 2}


@dataclass(frozen=True, repr=False)
class GPrior(Prior):
    kind: str
    value: float | None = None

    spellings = ("jzs", "unit_information", "g", "hyper_g")

    @classmethod
    def from_arguments(
        cls, spelling: str, arguments: Sequence[float], keywords: Mapping[str, float]
    ) -> "GPrior":
        values = [*arguments, *keywords.values()]
        if not values and spelling in ("jzs", "unit_information"):
            return cls(spelling)
        if spelling not in _LEAST:
            raise InputError(f"{spelling} takes no argument.")
        least = _LEAST[spelling]
        if len(values) != 1 or not least < values[0] < np.inf:
            raise InputError(f"{spelling} takes one number, greater than {least}; got {values}.")
        return cls(spelling, values[0])

    def __repr__(self) -> str:
        if self.value is None:
            return self.kind
        keyword = "scale=" if self.kind == "jzs" else ""
        return f"{self.kind}({keyword}{self.value:.12g})"

    def cut(self, limits: Interval) -> Prior:
        raise InputError(f"{self} is a default prior for Bayes factors, not for a fit.")

    def _widened_text(self) -> str | None:
        factor = {"jzs": WIDTH, "g": f"{WIDTH}^2"}.get(self.kind)
        return f"{self.kind}({self.value:.12g}*{factor})" if self.value and factor else None

    @property
    def is_fixed(self) -> bool:
        """Whether g has one value, so that there is nothing to integrate."""
        return self.kind in ("unit_information", "g")

    def with_default_scale(self, scale: float) -> "GPrior":
        return replace(self, value=scale) if self == GPrior("jzs") else self

    def integrate(
        self, log_bayes_factor: Callable[[Array], Array], size: Numbers, likeliest: Numbers
    ) -> tuple[Numbers, Numbers]:
        """The log Bayes factor and its error, from that for fixed g, for each row.

        Here g is the effects' variance in units of their estimates'. `size` is the g of one
        observation's worth of information, and `likeliest` roughly the g that fits best. The
        function gets g along a last axis.
        """
        if self.is_fixed:
            g = size if self.value is None else self.value + 0 * size
            return log_bayes_factor(np.asarray(g)[..., None])[..., 0], 0 * g
        assert self.value is not None
        value, scale = self.value, size * self.value**2 / 2

        log_scale, each_scale = np.log(scale), column(scale)

        def integrand(y: Array) -> Array:
            g = np.exp(y)
            if self.kind == "jzs":  # inverse gamma with shape 1/2
                return log_bayes_factor(g) - 0.5 * y - each_scale / g
            return log_bayes_factor(g) + y - value / 2 * np.log1p(g)

        if self.kind == "jzs":
            low, log_constant = log_scale - 4, (log_scale - _LOG_PI) / 2
        else:
            low, log_constant = 0 * size - 30.0, np.log(value / 2 - 1)
        peak = np.log1p(likeliest)
        found, error = log_integrals(
            integrand, low, select(peak > low + 4, peak, low + 4) + 29, 1e-9, 129
        )
        return found + log_constant, error


def linear_log_bayes_factor(
    prior: GPrior,
    size: Numbers,
    explained: Numbers,
    left: Numbers,
    df: Numbers,
    p: Numbers,
    on_dask: bool = False,
) -> tuple[Numbers, Numbers]:
    """For `p` slopes that explain one share of the variance and leave the other, on `df`."""
    columns = size, explained, left, df, p
    if prior.is_fixed:  # a formula, which needs no blocks
        return _for_rows(prior, *columns)
    value, error = map_rows(partial(_for_rows, prior), columns, 512, on_dask)
    return value, error


def _for_rows(
    prior: GPrior, size: Numbers, explained: Numbers, left: Numbers, df: Numbers, p: Numbers
) -> tuple[Numbers, Numbers]:
    r2, rest, half_df, half_p = map(column, (explained, left, df / 2, p / 2))

    def for_fixed_g(g: Array) -> Array:
        # (1 + g·rest)/(1 + g), inverted so that it is 1 plus something positive.
        return half_df * np.log1p(r2 / (1 / g + rest)) - half_p * np.log1p(g)

    return prior.integrate(for_fixed_g, size, df * explained / left)
