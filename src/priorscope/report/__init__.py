"""Text, tables, plots and files from results. Nothing here computes a statistic."""

from priorscope.report.documents import save
from priorscope.report.figures import plot
from priorscope.report.page import as_html, as_text
from priorscope.report.verbs import (
    across_outcomes,
    audit,
    bayes_factor,
    bayes_factor_law,
    check_iid,
    compare_fit,
    compare_model,
    conflict,
    marginal_likelihood,
    power_scale,
    prior_ess,
    select_variables,
    survey_mean,
    sweep,
    washout_size,
    worst_case,
)

__all__ = ["as_html", "as_text", "plot", "save"]
