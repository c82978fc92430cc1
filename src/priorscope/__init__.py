"""How much of a Bayesian conclusion comes from the prior?"""

from priorscope.analyses.compare import compare
from priorscope.analyses.power_scale import power_scale
from priorscope.errors import InputError
from priorscope.models.conjugate import Binomial, Exponential, Poisson
from priorscope.models.fits.fit import Fit
from priorscope.models.likelihood import Likelihood
from priorscope.models.normal import Estimate, NormalMean, NormalSD, NormalVariance
from priorscope.priors.build import prior

__version__ = "0.1.0"

__all__ = [
    "Binomial",
    "Estimate",
    "Exponential",
    "Fit",
    "InputError",
    "Likelihood",
    "NormalMean",
    "NormalSD",
    "NormalVariance",
    "Poisson",
    "compare",
    "power_scale",
    "prior",
]
