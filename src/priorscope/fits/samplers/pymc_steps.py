"""A chain by PyMC's own steps, for a density with discrete parameters. Its NUTS takes the others."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph import Apply, Op

from priorscope.numerics.arrays import Array
from priorscope.numerics.draws.nuts import Chain, Effort, Gradient

# The graphs around the density are tiny, so compiling them would take longer than it saves.
_UNCOMPILED = {"mode": "FAST_COMPILE"}


class _Density(Op):  # type: ignore[misc]
    def __init__(self, density: Gradient) -> None:
        self._density = density

    def make_node(self, row: Any) -> Any:
        return Apply(self, [row], [pt.dscalar(), row.type()])

    def perform(self, node: Any, inputs: Sequence[Array], outputs: Sequence[list[Any]]) -> None:
        with np.errstate(all="ignore"):
            value, outputs[1][0] = self._density(inputs[0])
        outputs[0][0] = np.asarray(value if value < np.inf else -np.inf)

    def L_op(self, inputs: Any, outputs: Any, output_gradients: Any) -> list[Any]:
        return [output_gradients[0] * outputs[1]]


def own_steps(
    discrete: Sequence[tuple[Any, slice]],
    density: Gradient,
    effort: Effort,
    tick: Callable[[], None],
    start: Array,
    seed: int,
) -> Chain:
    """`discrete` has each such parameter's random variable, and its columns."""
    places = np.arange(start.size)
    columns = {f"k{i}": places[own] for i, (_, own) in enumerate(discrete)}
    if (smooth := np.setdiff1d(places, np.hstack([*columns.values()]))).size:
        columns["x"] = smooth
    steps = {"target_accept": effort.target_accept, "max_treedepth": effort.maxdepth}
    order = np.argsort(np.hstack([*columns.values()]))
    with pm.Model(model=None):
        parts = [
            _like(rv, k, columns[k].size) for k, (rv, _) in zip(columns, discrete, strict=False)
        ]
        parts += [pm.Flat("x", shape=smooth.size)] if smooth.size else []
        pm.Potential("all", _Density(density)(pt.concatenate(parts).astype(float)[order])[0])
        logger = logging.getLogger("pymc")
        level = logger.level
        logger.setLevel(logging.CRITICAL)  # we judge the chain ourselves
        try:
            trace = pm.sample(
                2 * effort.draws,  # these steps mix more slowly
                tune=2 * effort.tune,
                chains=1,
                random_seed=seed,
                initvals={
                    k: start[c] if k == "x" else start[c].round() for k, c in columns.items()
                },
                compute_convergence_checks=False,
                progressbar=False,
                compile_kwargs=_UNCOMPILED,
                callback=lambda draw, **_: None if draw.draw_idx % 2 else tick(),
                **({"nuts": steps} if smooth.size else {}),
            )
        finally:
            logger.setLevel(level)
    points = np.hstack([trace.posterior[name].values[0] for name in columns])[:, order]
    if len(points) < 2 * effort.draws:  # PyMC takes Ctrl-C as the end of the chain
        raise KeyboardInterrupt
    return Chain(points.astype(float), int(np.sum(trace.sample_stats.get("diverging", 0))))


def _like(rv: Any, name: str, size: int) -> Any:
    """A flat variable to which PyMC gives the step that it would give this one."""
    kind = type(rv.owner.op).__name__
    if kind == "BernoulliRV":
        return pm.Bernoulli(name, 0.5, shape=size)
    if kind == "CategoricalRV":
        count = int(rv.owner.inputs[-1].shape[-1].eval(**_UNCOMPILED))
        return pm.Categorical(name, np.full(count, 1 / count), shape=size)
    return pm.DiscreteUniform(name, -(2**52), 2**52, shape=size)
