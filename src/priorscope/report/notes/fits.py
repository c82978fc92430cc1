"""Notes on a fit's draws, its priors and its model."""

from priorscope.report.wording import Words

WORDS: Words = {}
