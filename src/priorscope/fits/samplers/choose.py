"""The backend for a user's model. A sampler is imported only when its model is met."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from priorscope.errors import InputError
from priorscope.fits.files.draws import Draws
from priorscope.fits.samplers.backend import Backend, Program
from priorscope.fits.samplers.from_stan import StanBackend


def _bambi(model: Any, draws: Draws) -> Backend:
    from priorscope.fits.samplers.from_bambi import BambiBackend

    return BambiBackend(model)


def _pymc(model: Any, draws: Draws) -> Backend:
    from priorscope.fits.samplers.from_pymc import PyMCBackend

    return PyMCBackend(model)


def _stan(model: Any, draws: Draws) -> Backend:
    return StanBackend(model)


def _numpyro(model: Any, draws: Draws) -> Backend:
    from priorscope.fits.samplers.from_numpyro import NumPyroBackend

    first = {name: np.asarray(v.values[0, 0], dtype=float) for name, v in draws.posterior.items()}
    return NumPyroBackend(model, first)


def _numpyro_mcmc(mcmc: Any, draws: Draws) -> Backend:
    return _numpyro(partial(mcmc.sampler.model, *mcmc._args, **mcmc._kwargs), draws)


# The first whose attributes a model has. Its class would need the sampler imported.
BACKENDS: list[tuple[tuple[str, ...], Callable[[Any, Draws], Program]]] = [
    (("declared", "as_sampled"), lambda program, _: program),
    (("backend", "formula"), _bambi),
    (("free_RVs",), _pymc),
    (("param_unconstrain",), _stan),
    (("sampler", "get_samples"), _numpyro_mcmc),
    (("__call__",), _numpyro),
]


def program_for(model: Any, draws: Draws) -> Program:
    for attributes, build in BACKENDS:
        if all(hasattr(model, name) for name in attributes):
            return build(model, draws)
    raise InputError(
        f"model must be a PyMC, Bambi, NumPyro or BridgeStan model; got {type(model).__name__}."
    )
