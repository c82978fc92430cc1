"""How much of a Bayesian conclusion comes from the prior?"""

from priorscope.analyses.compare import compare
from priorscope.errors import InputError
from priorscope.models.conjugate import Binomial, Exponential, Poisson
from priorscope.models.likelihood import Likelihood
from priorscope.models.normal import Estimate, NormalMean, NormalSD, NormalVariance
from priorscope.priors.build import prior

__version__ = "0.1.0"

__all__ = [
    "Binomial",
    "Estimate",
    "Exponential",
    "InputError",
    "Likelihood",
    "NormalMean",
    "NormalSD",
    "NormalVariance",
    "Poisson",
    "compare",
    "prior",
]
