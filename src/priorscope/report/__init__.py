"""Text, tables, plots and files from results. Nothing here computes a statistic."""

# Each of these modules registers how one kind of result reads and looks.
from priorscope.report import (
    audit,
    bayes_factor,
    check_iid,
    comparison,
    fit_comparison,
    planning,
    power_scale,
    selection,
    survey,
    sweep,
    worst_case,
)
from priorscope.report.documents import save
from priorscope.report.figures import plot
from priorscope.report.page import as_html, as_text

__all__ = ["as_html", "as_text", "plot", "save"]
