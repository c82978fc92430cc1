"""Text, tables, plots and files from results. Nothing here computes a statistic."""

from priorscope.report.documents import save
from priorscope.report.figures import plot
from priorscope.report.notes import in_words
from priorscope.report.page import as_html, as_text
from priorscope.report.verbs import (
    audit,
    check_iid,
    compare,
    evidence,
    planning,
    power_scale,
    select_variables,
    survey_mean,
    sweep,
    worst_case,
)

__all__ = ["as_html", "as_text", "in_words", "plot", "save"]
