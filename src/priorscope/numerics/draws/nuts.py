"""Chains of a gradient sampler on any density, on all cores. The sampler is nutpie's NUTS."""

import ctypes
import multiprocessing
import os
import sys
import threading
import warnings
from collections.abc import Callable
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor, wait
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from priorscope.numerics.arrays import Array
from priorscope.numerics.blocks import one_blas_thread

# From a point to the log density and its gradient. The density must be exact; the gradient only guides.
Gradient = Callable[[Array], tuple[float, Array]]
# How a density's calls can be spread over cores: by copies of the process, by threads, or not at all.
Sharing = Literal["processes", "threads", "none"]


class Effort(NamedTuple):
    """For each chain."""

    tune: int
    draws: int
    target_accept: float
    # The coordinates are whitened, so longer paths would only put off the verdict on a poor run.
    maxdepth: int = 8


class Chain(NamedTuple):
    points: Array
    divergences: int


# From a density, the effort, a call to make at each draw, a starting point and a seed.
ChainSampler = Callable[[Gradient, Effort, Callable[[], None], Array, int], Chain]


def nuts_sampler() -> ChainSampler:
    import nutpie.compiled_pyfunc  # here, so that forked workers need not each import it

    return partial(_nuts, nutpie)


def _nuts(
    nutpie: Any,
    density: Gradient,
    effort: Effort,
    tick: Callable[[], None],
    start: Array,
    seed: int,
) -> Chain:
    points, own = [], threading.local()

    def evaluate(point: Array) -> tuple[float, Array]:
        if not vars(own):
            # This is nutpie's thread. Python would build and free its state at every call, which
            # takes as long as a small model's gradient, so hold on to it.
            own.state = ctypes.pythonapi.PyGILState_Ensure()
            np.seterr(all="ignore")
        return density(point)

    def keep(point: Array) -> dict[str, Array]:
        tick()
        points.append(np.array(point))
        return {"x": points[-1]}

    model = nutpie.compiled_pyfunc.from_pyfunc(
        start.size,
        lambda: evaluate,
        lambda *_: keep,
        [np.dtype(float)],
        [start.shape],
        ["x"],
        make_initial_point_fn=lambda _: start,
    )
    trace = nutpie.sample(
        model, chains=1, seed=seed, save_warmup=False, progress_bar=False, **effort._asdict()
    )
    if len(points) < effort.tune + effort.draws:  # nutpie takes Ctrl-C as the end of the chain
        raise KeyboardInterrupt
    return Chain(np.array(points[-effort.draws :]), int(trace.sample_stats["diverging"].sum()))


def run_chains(
    sampler: ChainSampler,
    density: Gradient,
    effort: Effort,
    starts: Array,
    rng: np.random.Generator,
    sharing: Sharing,
    tell: Callable[[float], None],
) -> list[Chain]:
    """One from each start. The draws don't depend on how the work is shared."""
    seeds, counts = (
        rng.integers(2**31, size=len(starts)),
        multiprocessing.RawArray("i", len(starts)),
    )

    def one_chain(i: int) -> Chain:
        def tick() -> None:
            if counts[i] < 0:
                raise KeyboardInterrupt
            counts[i] += 1

        return sampler(density, effort, tick, starts[i], int(seeds[i]))

    executor, task = _workers(sharing, one_chain, min(len(starts), os.cpu_count() or 1))
    with one_blas_thread(), executor:
        try:
            with warnings.catch_warnings(action="ignore"):  # of forking beside idle threads
                jobs = [executor.submit(task, i) for i in range(len(starts))]
            while wait(jobs, timeout=0.5).not_done:
                tell(sum(counts) / len(starts) / (effort.tune + effort.draws))
            return [job.result() for job in jobs]
        finally:
            counts[:] = [-(2**30)] * len(starts)  # which stops any chain that is still running


def _workers(
    sharing: Sharing, task: Callable[[int], Chain], count: int
) -> tuple[Executor, Callable[[int], Chain]]:
    # Compiled models can't be pickled, so only a fork can hand them on, and only Linux's is safe.
    can_fork = sys.platform == "linux" and not multiprocessing.current_process().daemon
    if sharing == "processes" and can_fork:
        context = multiprocessing.get_context("fork")
        return ProcessPoolExecutor(count, context, partial(_TASK.append, task)), _inherited
    return ThreadPoolExecutor(count if sharing == "threads" else 1), task


# In a forked worker, what it is to do.
_TASK: list[Callable[[int], Chain]] = []


def _inherited(i: int) -> Chain:
    return _TASK[0](i)
