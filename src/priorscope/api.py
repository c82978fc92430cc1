"""The public names. `priorscope` offers each of them."""

from priorscope.analyses.across_outcomes import AcrossOutcomes, across_outcomes
from priorscope.analyses.audit.record import Audit, Finding
from priorscope.analyses.audit.verb import audit
from priorscope.analyses.bayes_factor import BayesFactor, bayes_factor
from priorscope.analyses.bayes_factor_law import BayesFactorLaw, bayes_factor_law
from priorscope.analyses.check_iid import IndependenceCheck, check_iid
from priorscope.analyses.compare import Comparison, compare
from priorscope.analyses.conflict import Conflict, conflict
from priorscope.analyses.marginal_likelihood import MarginalLikelihood, marginal_likelihood
from priorscope.analyses.power_scale import PowerScaling, power_scale
from priorscope.analyses.prior_ess import PriorSize, prior_ess
from priorscope.analyses.select_variables import Selection, select_variables
from priorscope.analyses.survey_mean import SurveyEstimate, SurveyMean, survey_mean
from priorscope.analyses.sweep.result import Sweep
from priorscope.analyses.sweep.verb import sweep
from priorscope.analyses.washout_size import Washout, washout_size
from priorscope.analyses.worst_case import WorstCase, worst_case
from priorscope.errors import InputError
from priorscope.fits.fit import Fit
from priorscope.models.conjugate import Binomial, Exponential, Poisson
from priorscope.models.difference import Difference
from priorscope.models.groups.one_way import OneWay
from priorscope.models.groups.variances import GroupVariances
from priorscope.models.likelihood import Likelihood
from priorscope.models.normal import Estimate, NormalMean, NormalSD, NormalVariance
from priorscope.models.regression import Regression
from priorscope.models.t_test import TTest
from priorscope.priors.build import prior
from priorscope.priors.prior import Prior

__all__ = [
    "AcrossOutcomes",
    "Audit",
    "BayesFactor",
    "BayesFactorLaw",
    "Binomial",
    "Comparison",
    "Conflict",
    "Difference",
    "Estimate",
    "Exponential",
    "Finding",
    "Fit",
    "GroupVariances",
    "IndependenceCheck",
    "InputError",
    "Likelihood",
    "MarginalLikelihood",
    "NormalMean",
    "NormalSD",
    "NormalVariance",
    "OneWay",
    "Poisson",
    "PowerScaling",
    "Prior",
    "PriorSize",
    "Regression",
    "Selection",
    "SurveyEstimate",
    "SurveyMean",
    "Sweep",
    "TTest",
    "Washout",
    "WorstCase",
    "across_outcomes",
    "audit",
    "bayes_factor",
    "bayes_factor_law",
    "check_iid",
    "compare",
    "conflict",
    "marginal_likelihood",
    "power_scale",
    "prior",
    "prior_ess",
    "select_variables",
    "survey_mean",
    "sweep",
    "washout_size",
    "worst_case",
]
