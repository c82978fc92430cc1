"""The models' names on the command line."""

from typing import Any

from priorscope.errors import InputError, suggest
from priorscope.fits.fit import Fit
from priorscope.models.conjugate import Binomial, Exponential, Poisson
from priorscope.models.difference import Difference
from priorscope.models.groups.one_way import OneWay
from priorscope.models.groups.variances import GroupVariances
from priorscope.models.likelihood import Likelihood
from priorscope.models.normal import Estimate, NormalMean, NormalSD, NormalVariance
from priorscope.models.regression import Regression
from priorscope.models.t_test import TTest
from priorscope.priors.family import plain_name

MODELS: dict[str, Any] = {
    "binomial": Binomial,
    "poisson": Poisson,
    "exponential": Exponential,
    "normal-mean": NormalMean,
    "normal-variance": NormalVariance,
    "normal-sd": NormalSD,
    "estimate": Estimate,
    "likelihood": Likelihood,
    "t-test": TTest,
    "regression": Regression,
    "one-way": OneWay,
    "group-variances": GroupVariances,
    "difference": Difference,
    "fit": Fit,
}


def kind_named(name: str) -> Any:
    for known, kind in MODELS.items():
        if plain_name(known.replace("-", "")) == plain_name(name.replace("-", "")):
            return kind
    raise InputError(f"Unknown model {name!r}. {suggest(name, MODELS)}")
