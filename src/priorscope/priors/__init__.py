"""Priors: families, mixtures and truncation, from text or from other libraries' objects."""

# A prior registers its spellings when its module is imported.
from priorscope.priors import families, g_priors, lkj, multivariate  # noqa: F401
