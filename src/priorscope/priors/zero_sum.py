"""PyMC's and NumPyro's ZeroSumNormal: independent normals, projected so that they sum to zero."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Self

import numpy as np

from priorscope.errors import InputError
from priorscope.language.arithmetic import evaluate
from priorscope.language.syntax import Call, Node, Number, unparse
from priorscope.numerics.arrays import Array, Numbers, everywhere
from priorscope.numerics.special import LOG_ROOT_TWO_PI
from priorscope.numerics.transforms import ROUNDING, Transform
from priorscope.priors.formula import free_names, substituted
from priorscope.priors.multivariate import Multivariate, numbered
from priorscope.priors.prior import NOTHING, WIDTH, Given, Prior
from priorscope.priors.scaling import times
from priorscope.priors.text import is_distribution

_USAGE = "zero_sum_normal takes one positive scale, as in zero_sum_normal(0.5)."


@dataclass(frozen=True, repr=False)
class ZeroSumNormal(Multivariate):
    """Its density is by area on the subspace. The draws show along which axes they sum to zero."""

    scale: Node

    spellings = ("zero_sum_normal",)
    constraint = "zero sum"

    @classmethod
    def from_call(cls, call: Call, read: Callable[[Node], Prior]) -> Self:
        nodes = [*call.arguments, *(node for _, node in call.keywords)]
        words = {word.casefold() for word, _ in call.keywords}
        if len(nodes) != 1 or words - {"scale", "sigma"} or is_distribution(nodes[0]):
            raise InputError(_USAGE)
        return cls(nodes[0]).bind({})

    def __repr__(self) -> str:
        return f"zero_sum_normal(scale={unparse(self.scale)})"

    @property
    def names(self) -> tuple[str, ...]:
        return free_names(self.scale)

    def bind(self, values: Mapping[str, float]) -> Self:
        bound = replace(self, scale=substituted(self.scale, values))
        return bound if bound.names else replace(self, scale=Number(float(bound._scale(NOTHING))))

    def _scale(self, given: Given) -> Numbers:
        scale = evaluate(self.scale, given)
        if np.ndim(scale) > 1:
            raise InputError(f"The scale of {self} must be one number, shared by all elements.")
        if not (self.names or everywhere((scale > 0) & (scale < np.inf))):
            raise InputError(_USAGE)
        return scale

    def scaled(self, factor: float, given: Given = NOTHING) -> Self:
        return self if factor == 1 else replace(self, scale=times(factor, self.scale))

    def _widened_text(self) -> str | None:
        return None if self.names else f"zero_sum_normal({unparse(self.scale)}*{WIDTH})"

    def events(self, shapes: Mapping[str, tuple[int, ...]], others: Collection[str]) -> list[Array]:
        if numbers := [name for name, shape in shapes.items() if not shape]:
            raise InputError(
                f"{self} applies only to a whole vector, and {numbers[0]} is a number."
            )
        return [elements for _, elements in numbered(shapes)]

    def transform(self, theta: Array) -> Transform:
        return Contrasts(theta.shape[:-1], self._axes(theta))

    def log_density(
        self, theta: Array, given: Given = NOTHING, hypers: Sequence[Array] = ()
    ) -> Array:
        axes, scale = self._axes(theta), self._scale(given)
        free = prod(length - (axis in axes) for axis, length in enumerate(theta.shape[:-1]))
        squares = (theta**2).reshape(-1, theta.shape[-1]).sum(axis=0)
        return -squares / (2 * scale**2) - free * (np.log(scale) + LOG_ROOT_TWO_PI)

    def _axes(self, theta: Array) -> tuple[int, ...]:
        if not (axes := zero_sum_axes(theta)):
            raise InputError(
                f"These draws don't sum to zero, so {self} is no prior for them. To add that "
                "constraint, change the model and refit."
            )
        return axes


def zero_sum_axes(theta: Array) -> tuple[int, ...]:
    """The last axis of `theta` is the point. One that is not finite has no say."""
    size = np.abs(theta).reshape(-1, theta.shape[-1]).max(axis=0)
    return tuple(
        axis
        for axis in range(theta.ndim - 1)
        if not (np.abs(theta.mean(axis=axis)) > ROUNDING * size).any()
    )


@dataclass(frozen=True)
class Contrasts(Transform):
    """Helmert's, along each of the `axes`. They are orthonormal, so area is kept."""

    shape: tuple[int, ...]
    axes: tuple[int, ...]

    def to_line(self, x: Array) -> Array:
        return self._turned(x, 1).reshape(len(x), -1)

    def from_line(self, y: Array) -> tuple[Array, Array]:
        free = (length - (axis in self.axes) for axis, length in enumerate(self.shape))
        return self._turned(y.reshape(len(y), *free), 0), np.zeros(len(y))

    def _turned(self, points: Array, side: int) -> Array:
        from scipy.linalg import helmert

        for axis in self.axes:
            turned = np.tensordot(points, helmert(self.shape[axis]), (axis + 1, side))
            points = np.moveaxis(turned, -1, axis + 1)
        return points
