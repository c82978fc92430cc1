"""The backend for a user's model. A sampler is imported only when its model is met."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from priorscope.errors import InputError
from priorscope.fits.files.draws import Draws
from priorscope.fits.samplers.backend import Backend, Program
from priorscope.fits.samplers.from_brms import BrmsProgram
from priorscope.fits.samplers.from_rstanarm import RstanarmProgram


def _bambi(model: Any, draws: Draws) -> Backend:
    from priorscope.fits.samplers.from_bambi import BambiBackend

    return BambiBackend(model)


def _pymc(model: Any, draws: Draws) -> Backend:
    from priorscope.fits.samplers.from_pymc import PyMCBackend

    return PyMCBackend(model)


def _bridgestan(model: Any, draws: Draws) -> Program:
    from priorscope.fits.samplers.stan_files import from_bridgestan

    return from_bridgestan(model)


def _numpyro(model: Any, draws: Draws) -> Backend:
    from priorscope.fits.samplers.from_numpyro import NumPyroBackend

    first = {name: np.asarray(v.values[0, 0], dtype=float) for name, v in draws.posterior.items()}
    return NumPyroBackend(model, first)


def _numpyro_mcmc(mcmc: Any, draws: Draws) -> Backend:
    return _numpyro(partial(mcmc.sampler.model, *mcmc._args, **mcmc._kwargs), draws)


# The first whose attributes a model has. Its class would need the sampler imported.
BACKENDS: list[tuple[tuple[str, ...], Callable[[Any, Draws], Program]]] = [
    (("declared", "as_sampled"), lambda program, _: program),
    (("stan_code", "correlations"), BrmsProgram),
    (("prior_info",), lambda fit, _: RstanarmProgram(fit)),
    (("backend", "formula"), _bambi),
    (("free_RVs",), _pymc),
    (("param_unconstrain",), _bridgestan),
    (("sampler", "get_samples"), _numpyro_mcmc),
    (("__call__",), _numpyro),
]


def program_for(model: Any, data: Any, draws: Draws) -> Program | None:
    """`data` goes with a Stan program, which is the one kind of model that does not hold its own."""
    if (is_path := isinstance(model, str | os.PathLike)) or hasattr(model, "stan_file"):
        from priorscope.fits.samplers.stan_files import from_cmdstanpy, from_path

        return from_path(model, data) if is_path else from_cmdstanpy(model, data)
    if data is not None:
        raise InputError("data goes with a Stan program, as in model='model.stan'.")
    if model is None:
        return None
    for attributes, build in BACKENDS:
        if all(hasattr(model, name) for name in attributes):
            return build(model, draws)
    raise InputError(
        "model must be a .stan file's path, or a PyMC, Bambi, NumPyro, CmdStanPy or BridgeStan "
        f"model; got {type(model).__name__}."
    )
