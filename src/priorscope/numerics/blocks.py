"""Work in blocks: on this machine's cores, or on the user's Dask scheduler."""

import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import cache, partial
from typing import Any, TypeVar

import numpy as np

from priorscope.numerics.arrays import Numbers, quiet

T = TypeVar("T")
WORKERS = min(os.cpu_count() or 1, 8)


def is_on_dask(values: Any) -> bool:
    """For Dask's own collections, and for xarray objects that wrap one."""
    return getattr(values, "__dask_graph__", lambda: None)() is not None


def map_blocks(
    function: Callable[[slice], T], count: int, size: int, on_dask: bool = False
) -> list[T]:
    """`function` of consecutive slices. Blocks keep temporaries small and cached."""
    blocks = [slice(start, min(start + size, count)) for start in range(0, count, size)]
    if on_dask:
        import dask

        # As a task of its own, the function and the arrays it holds are sent only once.
        shared = dask.delayed(function, traverse=False)
        return list(dask.compute(*(dask.delayed(_apply)(shared, block) for block in blocks)))
    if len(blocks) < 2:
        return [_apply(function, block) for block in blocks]
    from concurrent.futures import ThreadPoolExecutor

    _keep_freed_memory()
    with ThreadPoolExecutor(WORKERS) as pool:
        return list(pool.map(partial(_apply, function), blocks))


def map_rows(
    function: Callable[..., Sequence[Numbers]],
    columns: Sequence[Numbers],
    size: int,
    on_dask: bool = False,
) -> Sequence[Numbers]:
    """The results of an elementwise function, in blocks for a batch and at once for single numbers."""
    if not any(isinstance(values, np.ndarray) for values in columns):
        return function(*columns)
    arrays = np.broadcast_arrays(*columns)
    flat = [values.ravel() for values in arrays]
    blocks = map_blocks(
        lambda rows: function(*(values[rows] for values in flat)), flat[0].size, size, on_dask
    )
    return [np.concatenate(parts).reshape(arrays[0].shape) for parts in zip(*blocks, strict=True)]


def one_blas_thread() -> AbstractContextManager[Any]:
    """For work that is already on every core, where BLAS's own threads would double the time."""
    return _thread_pools().limit(limits=1, user_api="blas")


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@cache
def _keep_freed_memory() -> None:
    """glibc returns freed memory to the system until it has seen one large array freed.

    Until then each block's temporaries are faulted in afresh, which doubles the time on a large
    fit. This array is never touched, so it takes no memory.
    """
    np.empty(30_000_000, dtype=np.uint8)


def _apply(function: Callable[[slice], T], block: slice) -> T:
    # A worker does not inherit its caller's floating-point settings.
    return quiet(function)(block)
