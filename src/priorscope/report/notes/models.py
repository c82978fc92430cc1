"""Notes on a model's data, and on the planning verbs."""

from priorscope.report.wording import Words

WORDS: Words = {}
