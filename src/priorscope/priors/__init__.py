"""Priors: families, mixtures and truncation, from text or from other libraries' objects."""

# A prior registers its spellings when its module is imported.
from priorscope.priors import (  # noqa: F401
    changes,
    cornish_fisher,
    families,
    g_priors,
    lkj,
    multi_normal,
    multivariate,
    zero_sum,
)
