"""How much of a Bayesian conclusion comes from the prior?"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from priorscope.api import *  # noqa: F403
else:
    # The names load on first use, so that the command line can catch a Ctrl-C while they do.

    def __getattr__(name):
        api = import_module("priorscope.api")
        globals().update({key: getattr(api, key) for key in ("__all__", *api.__all__)})
        if name not in globals():
            raise AttributeError(f"module 'priorscope' has no attribute {name!r}")
        return globals()[name]

    def __dir__():
        return [*__getattr__("__all__"), "__version__"]
