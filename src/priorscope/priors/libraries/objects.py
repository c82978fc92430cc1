"""PyMC's, Bambi's and NumPyro's distribution objects as priors."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from priorscope.language.syntax import Call
from priorscope.priors.dialects import PYMC, without_dialects
from priorscope.priors.foreign import require
from priorscope.priors.formula import from_tree
from priorscope.priors.libraries.library_object import literal
from priorscope.priors.prior import Prior

_BAMBI_RANKS = {"Dirichlet": {"a": 1}, "MvNormal": {"mu": 1, "cov": 2, "tau": 2, "chol": 2}}


def from_library(spec: Any) -> Prior | None:
    """None if it is not one of these libraries' objects."""
    packages = (kind.__module__.partition(".")[0] for kind in type(spec).__mro__)
    return next((_READERS[package](spec) for package in packages if package in _READERS), None)


def _from_pymc(variable: Any) -> Prior:
    from priorscope.priors.libraries.pymc_object import PyMCObject

    return PyMCObject(variable).as_prior()


def _from_numpyro(distribution: Any) -> Prior:
    from priorscope.priors.libraries.numpyro_object import NumPyroObject

    return NumPyroObject(distribution).as_prior()


def _from_bambi(prior: Any) -> Prior:
    require(type(prior).__name__ == "Prior", f"is Bambi's {type(prior).__name__}, not its Prior")
    is_nested = any(isinstance(value, type(prior)) for value in prior.args.values())
    if is_nested or (prior.dist is None and prior.name in PYMC):
        return from_tree(without_dialects(_bambi_tree(prior)))
    maker = getattr(prior.dist or getattr(import_module("pymc"), prior.name, None), "dist", None)
    require(maker is not None, f"is {prior.name}, which is none of PyMC's distributions")
    assert maker
    return _from_pymc(maker(**_bambi_arguments(prior)))


def _bambi_arguments(prior: Any) -> dict[str, Any]:
    return {k: v for k, v in prior.args.items() if v is not None and k not in ("shape", "dims")}


def _bambi_tree(prior: Any) -> Call:
    """A prior in an argument's place is a hyperprior."""
    require(prior.dist is None and prior.name in PYMC, f"has a {prior.name}, of no family here")
    ranks = _BAMBI_RANKS.get(prior.name, {})
    named = (
        (k, _bambi_tree(v) if isinstance(v, type(prior)) else literal(v, ranks.get(k, 0)))
        for k, v in _bambi_arguments(prior).items()
    )
    return Call(f"pm.{prior.name}", (), tuple(named))


_READERS: dict[str, Callable[[Any], Prior]] = {
    "pytensor": _from_pymc,
    "bambi": _from_bambi,
    "numpyro": _from_numpyro,
}
