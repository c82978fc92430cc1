"""From options to a `Fit`."""

from priorscope.cli.data import Data
from priorscope.cli.values import interval, load_function, named, priors_by_name
from priorscope.errors import InputError
from priorscope.fits.fit import Fit


def fit_from(data: Data) -> Fit:
    if not data.data:
        raise InputError("A fit needs its draws: add --data FILE.")
    flags = ("uncentred", "normalised")
    data.allow(
        "a fit", "attach", "fitted", "bounds", "derived", "log_likelihood", "weights", *flags
    )
    return Fit(
        data.data,
        priors=priors_by_name(data.fitted),
        bounds={name: interval(ends) for name, ends in named(data.bounds, "=", "tau=0:").items()},
        log_likelihood=load_function(data.log_likelihood) if data.log_likelihood else None,
        model=load_function(data.attach) if data.attach else None,
        derived=named(data.derived, "=", "ratio=a/b"),
        weights=False if data.weights == "none" else data.weights,
        uncentred=bool(data.uncentred),
        normalised=bool(data.normalised),
    )
