"""Default priors for Bayes factors: normal effects whose variance g has a prior of its own."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from priorscope.errors import InputError
from priorscope.numerics.arrays import Array, Numbers
from priorscope.numerics.quadrature.windows import log_integrals

# By name without separators: the name, and what its argument must exceed.
G_PRIORS = {
    "jzs": ("jzs", 0),
    "unitinformation": ("unit_information", None),
    "g": ("g", 0),
    "hyperg": ("hyper_g", 2),
}


@dataclass(frozen=True, repr=False)
class GPrior:
    kind: str
    value: float | None = None

    @classmethod
    def named(cls, key: str, arguments: list[float]) -> "GPrior":
        kind, least = G_PRIORS[key]
        if least is None and arguments:
            raise InputError(f"{kind} takes no argument.")
        if (
            least is not None
            and (arguments or kind != "jzs")
            and not (len(arguments) == 1 and least < arguments[0] < np.inf)
        ):
            raise InputError(f"{kind} takes one number, greater than {least}; got {arguments}.")
        return cls(kind, *arguments)

    def __repr__(self) -> str:
        if self.value is None:
            return self.kind
        return f"{self.kind}({'scale=' * (self.kind == 'jzs')}{self.value:.12g})"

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
        if self.kind in ("unit_information", "g"):
            g = size if self.value is None else self.value + 0 * size
            return log_bayes_factor(np.asarray(g)[..., None])[..., 0], 0 * g
        assert self.value is not None
        value, scale = self.value, np.asarray(size * self.value**2 / 2)[..., None]

        log_constant = np.log(scale / np.pi) / 2

        def integrand(y: Array) -> Array:
            g = np.exp(y)
            if self.kind == "jzs":  # inverse gamma with shape 1/2
                return log_bayes_factor(g) + (log_constant - 0.5 * y - scale / g)
            return log_bayes_factor(g) + np.log(value / 2 - 1) + y - value / 2 * np.log1p(g)

        low = np.log(scale[..., 0]) - 4 if self.kind == "jzs" else np.full(np.shape(size), -30.0)
        return log_integrals(
            integrand, low, np.maximum(low + 4, np.log1p(likeliest)) + 29, 1e-9, 129
        )


def linear_log_bayes_factor(
    prior: GPrior, size: Numbers, explained: Numbers, left: Numbers, df: Numbers, p: Numbers
) -> tuple[Numbers, Numbers]:
    """For `p` slopes that explain one share of the variance and leave the other, on `df`."""
    r2, rest, half_df, half_p = (np.asarray(v)[..., None] for v in (explained, left, df / 2, p / 2))

    def for_fixed_g(g: Array) -> Array:
        # (1 + g·rest)/(1 + g), inverted so that it is 1 plus something positive.
        return half_df * np.log1p(r2 / (1 / g + rest)) - half_p * np.log1p(g)

    return prior.integrate(for_fixed_g, size, df * explained / left)
