"""The audit's findings, and what it could not check."""

from priorscope.report.wording import Words

WORDS: Words = {}
