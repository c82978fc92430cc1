"""Notes that the verbs add."""

from priorscope.report.wording import Words

WORDS: Words = {}
