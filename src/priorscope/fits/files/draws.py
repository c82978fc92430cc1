"""A fit's draws, whatever they came from. Large arrays stay on disk until a block is needed."""

import itertools
import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from priorscope.errors import InputError
from priorscope.fits.files import signs, storage
from priorscope.fits.files.weight_names import is_weight_statistic
from priorscope.notes import Note
from priorscope.numerics.arrays import Array
from priorscope.numerics.blocks import is_on_dask

LEAST_DRAWS, MOST_DRAWS = 20, 10_000_000
MOST_QUANTITIES = 2_000_000
_LOG_LIKELIHOODS = ("log_lik", "log_likelihood")
_SUMMED_LOG_PRIORS = ("lprior", "log_prior")
_DIVERGENCES = ("divergent__", "diverging")
# What Stan's ADVI, Pathfinder and Laplace methods call their approximation's density.
_APPROXIMATIONS = ("log_g__", "lp_approx__", "log_q__", "lp_approx")
# Without their underscores, these may be a model's own parameters.
_PERHAPS_APPROXIMATIONS = ("log_g", "log_q")
# ArviZ drops the underscores, and moves them to sample_stats.
APPROXIMATION_STATISTICS = {name.rstrip("_") for name in _APPROXIMATIONS}


@dataclass(frozen=True, eq=False)
class Variable:
    """An array shaped (chain, draw, ...) and, by further dimension, its labels."""

    values: Any
    coords: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    # If it is still in a compressed file: the shape of the pieces that it is stored in.
    chunks: tuple[int, ...] | None = None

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

    def slabs(self, places: Array) -> Iterator[tuple[Array, Any, Array]]:
        """For runs of these elements: their places, a slab that holds them, and their places in it."""
        if not self.shape:
            yield places, self.values, places
            return
        most = max(storage.BLOCK_ENTRIES // math.prod(self.values.shape[:2]), 1)
        axis = next(i for i in range(len(self.shape)) if math.prod(self.shape[i + 1 :]) <= most)
        inner, length = math.prod(self.shape[axis + 1 :]), self.shape[axis]
        outer, along = np.divmod(places // inner, length)
        breaks = np.flatnonzero(np.diff(outer) | np.diff(along // (most // inner))) + 1
        # A chunk that is wider than a slab would be unpacked again for every slab.
        wasteful = breaks.size > 2 and self.chunks and math.prod(self.chunks[2:]) > most
        source = self._unpacked if wasteful else self.values
        for run in np.split(np.arange(places.size), breaks):
            row, start, stop = int(outer[run[0]]), int(along[run[0]]), int(along[run[-1]]) + 1
            index = (
                slice(None),
                slice(None),
                *np.unravel_index(row, self.shape[:axis]),
                slice(start, stop),
            )
            yield places[run], source[index], places[run] - (row * length + start) * inner

    @cached_property
    def _unpacked(self) -> storage.Unpacked:
        assert self.chunks
        return storage.Unpacked(self.values, self.chunks)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy leaves the temporary file behind, and makes its own if it needs one."""
        return Variable, (self.values, self.coords, self.chunks)

    def total(self) -> Array:
        """The sum of the elements, at each draw."""
        elements = tuple(range(2, self.values.ndim))
        if is_on_dask(self.values):
            return self.values.sum(axis=elements, dtype=float).compute().ravel()
        total = np.zeros(self.values.shape[:2])
        for place, tile in (
            storage.tiles(self.values, self.chunks or (1,) * self.values.ndim) if self.size else ()
        ):
            total[place[:2]] += tile.sum(axis=elements, dtype=float)
        return total.ravel()


def as_columns(slab: Any) -> Array:
    """A slab, read, with one row a draw and one column an element."""
    return storage.loaded(slab).reshape(slab.shape[0] * slab.shape[1], -1)


@dataclass(frozen=True, eq=False)
class Draws:
    posterior: Mapping[str, Variable]
    log_prior: Mapping[str, Variable]  # by the variable that it is the prior of
    summed_log_prior: Mapping[str, Variable]
    log_likelihood: Mapping[str, Variable]
    chains: int
    length: int
    divergences: int
    # The sampler's flags that `divergences` counts, where they are known draw by draw.
    diverging: Mapping[str, Variable] = field(default_factory=dict)
    # What shows that they are from an approximation, if anything does.
    approximation: str = ""
    # Those of the sampler's own statistics that may be weights.
    sample_stats: Mapping[str, Variable] = field(default_factory=dict)
    # In a table or a dict, parameters and the sampler's statistics come alike.
    form: Literal["sampler", "table", "dict"] = "sampler"
    # The source's order: each draw's row in a table, or the labels and order of a tree's dimensions.
    rows: Array | None = None
    labels: Mapping[str, Array] = field(default_factory=dict)
    is_draw_first: bool = False
    # If the file keeps its burn-in, the share of each chain that its program's own tools drop.
    customary_burn: float = 0
    # Parts of the summed log prior that were saved by themselves, and the sum, by their own names.
    prior_terms: Mapping[str, Variable] = field(default_factory=dict)
    # The package that built the model, if the file says.
    interface: str = ""
    # The model, if the file brings it. It is anything that `Fit` takes as one.
    model: Any = None
    # For exports: `log_likelihood` as stored, whatever an attached model puts in its place; the
    # source's data and predictions by group, which may be read from a file; and whether the draws
    # are still those that the predictions were made from.
    pointwise: Mapping[str, Variable] = field(default_factory=dict)
    other_groups: Callable[[], Mapping[str, Any]] = dict
    is_in_source_order: bool = True
    notes: tuple[Note, ...] = ()
    # The real numbers within Stan's complex and tuple quantities.
    passed_over: Mapping[str, Variable] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return self.chains * self.length

    def with_each_group(
        self, change: Callable[[Mapping[str, Variable]], Mapping[str, Variable]]
    ) -> "Draws":
        """With `change` made to every group of arrays that go draw by draw."""
        changed: dict[str, Any] = {name: change(getattr(self, name)) for name in _BY_DRAW}
        return replace(self, **changed)


_BY_DRAW = (
    "posterior",
    "log_prior",
    "summed_log_prior",
    "prior_terms",
    "log_likelihood",
    "diverging",
    "sample_stats",
    "pointwise",
    "passed_over",
)


def flagged(flags: Mapping[str, Variable]) -> int:
    return sum(int(np.nansum(variable.total())) for variable in flags.values())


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
    chains, length = next(iter(posterior.values())).values.shape[:2]
    _check_arrays(posterior, [*variables.items(), *log_prior.items(), *log_likelihood.items()])
    _check_size(chains, length, sum(variable.size for variable in posterior.values()))
    sums = [name for name in log_prior if name in _SUMMED_LOG_PRIORS or name not in posterior]
    summed = {name: log_prior.pop(name) for name in sums}
    diverging = _first_of(variables, _DIVERGENCES)
    return Draws(
        posterior,
        log_prior,
        summed or _first_of(variables, _SUMMED_LOG_PRIORS),
        log_likelihood or _first_of(variables, _LOG_LIKELIHOODS),
        chains,
        length,
        divergences=flagged(diverging),
        diverging=diverging,
        approximation=_sign_of_approximation(variables, posterior),
        sample_stats={
            k: v for k, v in variables.items() if k.endswith("__") and is_weight_statistic(k)
        },
    )


def _sign_of_approximation(
    variables: Mapping[str, Variable], posterior: Mapping[str, Variable]
) -> str:
    # rstanarm's variational methods leave it unset.
    for name, variable in _first_of(variables, ("log-posterior", "log.posterior")).items():
        if not variable.total().any():
            return f"a {name} of 0 throughout"
    if marked := _first_of(variables, _APPROXIMATIONS):
        return "".join(marked)
    for name in _PERHAPS_APPROXIMATIONS:
        if name in posterior and not posterior[name].shape:
            others = first_columns(posterior, but=(name, "log_p", "lp"))
            if signs.is_normal_log_density(posterior[name].total(), others):
                return (
                    f"a {name} that behaves as their log density; if it is a parameter, rename it"
                )
    return ""


def first_columns(variables: Mapping[str, Variable], but: Collection[str]) -> Array:
    """Some of the other variables' first elements, with one row an element."""
    rows = [np.empty((0, math.prod(next(iter(variables.values())).values.shape[:2])))]
    for name, variable in variables.items():
        room = min(signs.MOST_COLUMNS - sum(map(len, rows)), variable.size)
        if room and name not in but:
            rows += [as_columns(slab).T[at] for _, slab, at in variable.slabs(np.arange(room))]
    return np.vstack(rows)


def _check_arrays(posterior: Mapping[str, Variable], named: Sequence[tuple[str, Variable]]) -> None:
    first = next(iter(posterior))
    shape = posterior[first].values.shape[:2]
    for name, variable in named:
        if variable.values.dtype.kind not in "biuf":
            raise InputError(f"The draws of {name} are not real numbers.")
        if variable.values.shape[:2] != shape:
            raise InputError(
                f"Arrays must all be shaped (chain, draw, ...), but {first} has {shape} and {name} "
                f"has {variable.values.shape[:2]}."
            )


def _check_size(chains: int, length: int, quantities: int) -> None:
    if length < LEAST_DRAWS or chains > max(length, 256):
        raise InputError(
            f"The fit has {chains} chain(s) of {length} draw(s), and at least {LEAST_DRAWS} draws a "
            "chain are needed, and more draws than chains. Arrays must be shaped (chain, draw, ...)."
        )
    if chains * length > MOST_DRAWS or quantities > MOST_QUANTITIES:
        raise InputError(
            f"The fit has {chains * length:,} draws of {quantities:,} quantities; the limits are "
            f"{MOST_DRAWS:,} and {MOST_QUANTITIES:,}. Thin it, or keep fewer variables."
        )


def _first_of(variables: Mapping[str, Variable], names: Sequence[str]) -> dict[str, Variable]:
    return next(({name: variables[name]} for name in names if name in variables), {})


def from_array(name: str, values: Any) -> Variable:
    """Elements are numbered from 0. A flat array is one chain. Masked draws become NaN."""
    try:
        values = values.map_blocks(unmasked) if is_on_dask(values) else unmasked(values)
    except ValueError:
        raise InputError(
            f"The chains of {name} have unequal lengths. Cut them to one length."
        ) from None
    if values.ndim < 2:
        values = values.reshape(1, -1)
    return Variable(values, {f"{name}_dim_{i}": range(n) for i, n in enumerate(values.shape[2:])})


def unmasked(values: Any) -> Array:
    """An array with NaN for what is masked, be it in the whole or in a list of chains."""
    array = np.ma.asarray(values)
    masked = array.mask is not np.ma.nomask and array.dtype.kind in "biuf"
    return np.ma.filled(array.astype(float), np.nan) if masked else np.asarray(array.data)


def unequal_chains(lengths: Sequence[int]) -> InputError:
    return InputError(
        f"The chains have unequal lengths ({', '.join(map(str, lengths))}). A run may have been "
        "cut short: drop that chain, or cut them all to one length."
    )
