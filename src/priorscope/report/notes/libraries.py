"""Words on the priors of PyMC, Bambi and NumPyro models."""

from priorscope.report.wording import Words

WORDS: Words = {
    "prior_not_read": "The model's {title} could not be written as a family with arguments.",
}
