"""A fit's draws, whatever they came from. Large arrays stay on disk until a block is needed."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from priorscope.errors import InputError
from priorscope.numerics.arrays import Array

LEAST_DRAWS = 20
_LOG_LIKELIHOODS = ("log_lik", "log_likelihood")
_SUMMED_LOG_PRIORS = ("lprior", "log_prior")
_DIVERGENCES = ("divergent__", "diverging")
_SLAB_ENTRIES = 2**23


@dataclass(frozen=True, eq=False)
class Variable:
    """An array shaped (chain, draw, ...) and, by further dimension, its labels."""

    values: Any
    coords: Mapping[str, Sequence[Any]] = field(default_factory=dict)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.values.shape[2:])

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @cached_property
    def labels(self) -> list[str]:
        axes = [list(map(str, labels)) for labels in self.coords.values()]
        return [",".join(parts) for parts in itertools.product(*axes)]

    def slabs(self) -> Iterator[tuple[int, Any]]:
        """Runs of consecutive elements, still unread, each after the number of its first."""
        if not self.shape:
            yield 0, self.values
            return
        most = max(_SLAB_ENTRIES // math.prod(self.values.shape[:2]), 1)
        axis = next(i for i in range(len(self.shape)) if math.prod(self.shape[i + 1 :]) <= most)
        inner = math.prod(self.shape[axis + 1 :])
        for number, outer in enumerate(np.ndindex(self.shape[:axis])):
            for start in range(0, self.shape[axis], most // inner):
                index = (slice(None), slice(None), *outer, slice(start, start + most // inner))
                yield (number * self.shape[axis] + start) * inner, self.values[index]

    def total(self) -> Array:
        """The sum of the elements, at each draw."""
        return np.sum(
            [as_columns(slab).sum(axis=1, dtype=float) for _, slab in self.slabs()], axis=0
        )


def as_columns(slab: Any) -> Array:
    """A slab, read, with one row a draw and one column an element."""
    try:
        return np.asarray(slab).reshape(slab.shape[0] * slab.shape[1], -1)
    except (OSError, RuntimeError) as error:
        raise InputError(f"Can't read the draws; the file may be damaged ({error}).") from None


@dataclass(frozen=True, eq=False)
class Draws:
    posterior: Mapping[str, Variable]
    log_prior: Mapping[str, Variable]  # by the variable that it is the prior of
    summed_log_prior: Mapping[str, Variable]
    log_likelihood: Mapping[str, Variable]
    chains: int
    length: int
    divergences: int

    @property
    def size(self) -> int:
        return self.chains * self.length


def assemble(
    variables: Mapping[str, Variable],
    log_prior: Mapping[str, Variable] | None = None,
    log_likelihood: Mapping[str, Variable] | None = None,
) -> Draws:
    """Set the sampler's own columns and Stan's conventional names apart from the quantities."""
    log_prior, log_likelihood = dict(log_prior or {}), dict(log_likelihood or {})
    special = (*_LOG_LIKELIHOODS, *_SUMMED_LOG_PRIORS, *_DIVERGENCES)
    posterior = {
        k: v for k, v in variables.items() if k not in special and not k.endswith("__") and v.size
    }
    if not posterior:
        raise InputError("The fit has no posterior draws.")
    first = next(iter(posterior))
    chains, length = posterior[first].values.shape[:2]
    for name, variable in itertools.chain(
        variables.items(), log_prior.items(), log_likelihood.items()
    ):
        if variable.values.dtype.kind not in "biuf":
            raise InputError(f"The draws of {name} are not real numbers.")
        if variable.values.shape[:2] != (chains, length):
            raise InputError(
                f"Arrays must all be shaped (chain, draw, ...), but {first} has {(chains, length)} "
                f"and {name} has {variable.values.shape[:2]}."
            )
    if length < LEAST_DRAWS or chains > max(length, 256):
        raise InputError(
            f"The fit has {chains} chain(s) of {length} draw(s), and at least {LEAST_DRAWS} draws a "
            "chain are needed, and more draws than chains. Arrays must be shaped (chain, draw, ...)."
        )
    summed = {
        k: log_prior.pop(k)
        for k in list(log_prior)
        if k in _SUMMED_LOG_PRIORS or k not in posterior
    }
    return Draws(
        posterior,
        log_prior,
        summed or _first_of(variables, _SUMMED_LOG_PRIORS),
        log_likelihood or _first_of(variables, _LOG_LIKELIHOODS),
        chains,
        length,
        sum(int(np.nansum(v.total())) for v in _first_of(variables, _DIVERGENCES).values()),
    )


def _first_of(variables: Mapping[str, Variable], names: Sequence[str]) -> dict[str, Variable]:
    return next(({name: variables[name]} for name in names if name in variables), {})


def from_array(name: str, values: Any) -> Variable:
    """Elements are numbered from 0. A flat array is one chain."""
    try:
        values = values if hasattr(values, "dask") else np.asarray(values)
    except ValueError:
        raise InputError(
            f"The chains of {name} have unequal lengths. Cut them to one length."
        ) from None
    if values.ndim < 2:
        values = values.reshape(1, -1)
    return Variable(values, {f"{name}_dim_{i}": range(n) for i, n in enumerate(values.shape[2:])})


def unequal_chains(lengths: Sequence[int]) -> InputError:
    return InputError(
        f"The chains have unequal lengths ({', '.join(map(str, lengths))}). A run may have been "
        "cut short: drop that chain, or cut them all to one length."
    )
