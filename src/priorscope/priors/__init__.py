"""Priors: families, mixtures and truncation, from text or from other libraries' objects."""

# A prior registers its spellings when its module is imported.
from priorscope.priors import changes, families, g_priors, lkj, multivariate, zero_sum  # noqa: F401
