"""The backend for a user's model. A sampler is imported only when its model is met."""

from functools import partial
from typing import Any

import numpy as np

from priorscope.errors import InputError
from priorscope.fits.files.draws import Draws
from priorscope.fits.samplers.backend import Backend
from priorscope.fits.samplers.from_stan import StanBackend


def backend_for(model: Any, draws: Draws) -> Backend:
    if hasattr(model, "backend") and hasattr(model, "formula"):
        from priorscope.fits.samplers.from_bambi import BambiBackend

        return BambiBackend(model)
    if hasattr(model, "free_RVs"):
        from priorscope.fits.samplers.from_pymc import PyMCBackend

        return PyMCBackend(model)
    if hasattr(model, "param_unconstrain"):
        return StanBackend(model)
    if hasattr(model, "sampler") and hasattr(model, "get_samples"):  # NumPyro's MCMC
        model = partial(model.sampler.model, *model._args, **model._kwargs)
    if callable(model):
        from priorscope.fits.samplers.from_numpyro import NumPyroBackend

        return NumPyroBackend(
            model,
            {name: np.asarray(v.values[0, 0], dtype=float) for name, v in draws.posterior.items()},
        )
    raise InputError(
        f"model must be a PyMC, Bambi, NumPyro or BridgeStan model; got {type(model).__name__}."
    )
