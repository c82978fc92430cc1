"""ArviZ's layout, in and out: objects in memory, and netCDF and Zarr files."""

import math
import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from priorscope.errors import InputError, needs_extra
from priorscope.fits.files.draws import (
    APPROXIMATION_STATISTICS,
    Draws,
    Variable,
    as_columns,
    assemble,
)
from priorscope.fits.files.weight_names import is_weight_statistic
from priorscope.fits.files.weighted import EXPORTED
from priorscope.numerics.arrays import Array
from priorscope.tables.limits import require_fits_in_memory, require_modest_growth, zip_entry_sizes

DATA_GROUPS = ("observed_data", "constant_data")
PREDICTIVE = "posterior_predictive"
# Smaller fits are read at once, so that their files can be closed and replaced.
_LAZY_FROM_BYTES = 2**27
_GROUPS = ("posterior", "sample_stats", "log_prior", "log_likelihood")
# The group that pymc-extras adds to draws from a Laplace approximation.
_APPROXIMATIONS = ("optimizer_result",)
_RECHUNK = "Save the fit in smaller chunks."


def read_tree(path: Path, kind: str) -> Draws:
    """`kind` is "netcdf", "zarr" or "zip"."""
    try:
        if kind == "netcdf":
            _require_netcdf_fit(path)
        tree = _opened(path, kind)
        groups = [tree[group].dataset for group in _GROUPS if group in tree] or [tree.dataset]
        small = _checked_bytes(path, groups) < _LAZY_FROM_BYTES
        draws = from_tree(tree, load=small)
        if small:
            others = _other_groups(tree)
            tree.close()
            first = next(iter(draws.posterior.items()))
            reread = partial(_reread, path.absolute(), kind, *first) if others else dict
            draws = replace(draws, other_groups=reread)
    except InputError:
        raise
    except Exception as error:  # the backends raise many kinds
        raise InputError(f"Can't read {path} as a fit: {error}.") from None
    return draws


def _require_netcdf_fit(path: Path) -> None:
    """Many programs write HDF5, and xarray's errors don't tell their files from broken ones."""
    import h5py

    try:
        with h5py.File(path) as file:
            names, posterior = list(file), file.get("posterior", file)
            is_fit = isinstance(posterior, h5py.Group) and "draw" in posterior
            kind = "a netCDF" if "_NCProperties" in file.attrs else "an HDF5"
    except BlockingIOError:
        raise InputError(f"{path} is open in another program, which is writing to it.") from None
    except OSError as error:
        raise InputError(
            f"{path} is a netCDF or HDF5 file that is truncated or damaged ({error})."
        ) from None
    if not is_fit:
        raise InputError(
            f"{path} is {kind} file that is not a fit: it has no posterior group with chain and draw "
            f"dimensions. It holds {', '.join(names[:10]) or 'nothing'}. Convert it with ArviZ, or "
            "pass its draws as a dict of arrays."
        )


def _other_groups(tree: Any) -> dict[str, Any]:
    groups: dict[str, Any] = {n: getattr(tree, n, None) for n in (*DATA_GROUPS, PREDICTIVE)}
    return {
        name: group.to_dataset() if hasattr(group, "children") else group
        for name, group in groups.items()
        if getattr(group, "data_vars", None)
    }


def _reread(path: Path, kind: str, name: str, variable: Variable) -> dict[str, Any]:
    """A closed file's other groups; none if it no longer holds the fit that has this variable."""
    try:
        with _opened(path, kind) as tree:
            now = variables_of(tree["posterior"], True, name.__eq__)[name]
            if not np.array_equal(now.values, variable.values, equal_nan=True):
                return {}
            groups = _other_groups(tree)
            _checked_bytes(path, list(groups.values()))
            return {group: dataset.load() for group, dataset in groups.items()}
    except InputError:
        raise
    except Exception:  # the backends raise many kinds
        return {}


def _opened(path: Path, kind: str) -> Any:
    import xarray as xr

    source: Any = path
    if kind != "netcdf":
        with needs_extra("zarr"):
            from zarr.storage import ZipStore
    if kind == "zip":
        sizes = zip_entry_sizes(path)
        require_fits_in_memory(f"A part of {path}", max(sizes, default=0), _RECHUNK)
        require_modest_growth(path, sum(sizes))
        source = ZipStore(path, mode="r")
    engine = "h5netcdf" if kind == "netcdf" else "zarr"
    with warnings.catch_warnings(action="ignore"):  # about metadata that is not consolidated
        return xr.open_datatree(
            source, engine=engine, cache=False, decode_timedelta=False, create_default_indexes=False
        )


def _checked_bytes(path: Path, groups: list[Any]) -> int:
    """The size of the groups that will be read, once it is known that they can be."""
    arrays = [array for group in groups for array in group.variables.values()]
    size = sum(array.nbytes for array in arrays)
    require_modest_growth(path, size)
    largest = max((math.prod(_chunks(a) or ()) * a.dtype.itemsize for a in arrays), default=0)
    require_fits_in_memory(f"A chunk of {path}", largest, _RECHUNK)
    return size


def from_tree(tree: Any, load: bool = False) -> Draws:
    """From a DataTree, an InferenceData, or the posterior's Dataset alone."""
    groups: dict[str, Any] = {
        name: getattr(tree, name, None) for name in (*_GROUPS, *_APPROXIMATIONS)
    }
    groups = {name: group for name, group in groups.items() if hasattr(group, "data_vars")}
    if "posterior" not in groups:
        if "draw" not in getattr(tree, "dims", ()):
            raise InputError("The fit has no posterior group with chain and draw dimensions.")
        groups = {"posterior": tree}
    own = groups.get("sample_stats")
    stats = variables_of(own, load, lambda name: name == "diverging" or is_weight_statistic(name))
    diverging = {"diverging": stats.pop("diverging")} if "diverging" in stats else {}
    if groups["posterior"].attrs.get("weighted") and EXPORTED not in stats:
        raise InputError(
            "These draws have lost their weights, which were in sample_stats. Pass the whole tree."
        )
    draws = assemble(
        variables_of(groups["posterior"], load) | diverging,
        *(variables_of(groups.get(name), load) for name in ("log_prior", "log_likelihood")),
    )
    approximations = [f"the group {name}" for name in _APPROXIMATIONS if name in groups]
    approximations += [*variables_of(own, wanted=APPROXIMATION_STATISTICS.__contains__)]
    posterior = groups["posterior"]
    dims = posterior[next(iter(draws.posterior))].dims
    return replace(
        draws,
        other_groups=partial(dict, _other_groups(tree)),
        approximation=next(iter(approximations), draws.approximation),
        sample_stats={**draws.sample_stats, **stats},
        labels={dim: posterior[dim].values for dim in ("chain", "draw") if dim in posterior.coords},
        is_draw_first="chain" in dims[dims.index("draw") :],
        interface=str(posterior.attrs.get("modeling_interface", "")),
    )


def variables_of(
    group: Any, load: bool = False, wanted: Callable[[str], bool] = bool
) -> dict[str, Variable]:
    variables = {}
    for name in filter(wanted, map(str, () if group is None else group.data_vars)):
        if "draw" not in (array := group[name]).dims:
            continue
        array = array if "chain" in array.dims else array.expand_dims("chain")
        array = array.transpose("chain", "draw", ...)
        coords = {
            str(dim): array[dim].values.tolist() if dim in array.coords else range(array.sizes[dim])
            for dim in array.dims[2:]
        }
        if load or array.chunks:
            variables[name] = Variable(array.values if load else array.data, coords)
        else:  # a lazy xarray Variable reads only what is indexed
            variables[name] = Variable(array.variable, coords, _chunks(array))
    return variables


def _chunks(array: Any) -> tuple[int, ...] | None:
    stored = array.encoding.get("preferred_chunks")
    return tuple(stored.get(dim, 1) for dim in array.dims) if stored else None


def to_group(variables: Mapping[str, Variable], chosen: Array | None = None) -> Any:
    """A Dataset of the draws, or of those `chosen`. What is still in a file stays there."""
    import xarray as xr

    arrays: dict[str, Any] = {}
    coords: dict[str, Any] = {}
    for name, variable in variables.items():
        values, dims = variable.values, ("chain", "draw", *variable.coords)
        array = (
            values.copy(deep=False)
            if isinstance(values, xr.Variable)
            else xr.Variable(dims, values)
        )
        array.attrs, array.encoding, shape = {}, {}, array.shape[:2]
        if chosen is None:
            arrays[name] = array.copy()
        else:
            rows = (xr.Variable(dims[:2], i) for i in np.divmod(chosen.reshape(shape), shape[1]))
            arrays[name] = array[tuple(rows)]
        coords |= {dim: list(labels) for dim, labels in variable.coords.items()}
    return xr.Dataset(arrays, {**coords, "chain": range(shape[0]), "draw": range(shape[1])})


def to_tree(
    variables: Mapping[str, Variable],
    interface: str,
    weights: Array | None = None,
    chosen: Array | None = None,
) -> Any:
    """A DataTree of the draws, or of those `chosen`, with any weights in `sample_stats`."""
    import xarray as xr

    arrays: dict[str, Any] = {}
    coords: dict[str, Any] = {}
    for name, variable in variables.items():
        values = as_columns(variable.values)[slice(None) if chosen is None else chosen]
        arrays[name] = (
            ("chain", "draw", *variable.coords),
            values.reshape(variable.values.shape).copy(),
        )
        coords |= {dim: list(labels) for dim, labels in variable.coords.items()}
    shape = variable.values.shape[:2]
    places = {"chain": range(shape[0]), "draw": range(shape[1])}
    groups = {"posterior": xr.Dataset(arrays, {**coords, **places})}
    if interface:  # it shows where an intercept's prior lies
        groups["posterior"].attrs["modeling_interface"] = interface
    if weights is not None:
        groups["posterior"].attrs["weighted"] = 1  # so that it is not read back without them
        groups["sample_stats"] = xr.Dataset(
            {EXPORTED: (tuple(places), weights.reshape(shape))}, places
        )
    return xr.DataTree.from_dict(groups)
