"""Text, tables, plots and files from results. Nothing here computes a statistic."""

from priorscope.report import comparison  # noqa: F401  (registers its result type)
from priorscope.report.figures import plot
from priorscope.report.page import as_html, as_text

__all__ = ["as_html", "as_text", "plot"]
