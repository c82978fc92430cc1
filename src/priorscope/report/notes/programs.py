"""Words on models that are read from their text."""

from priorscope.report.wording import Words

WORDS: Words = {
    "declared_lacks_constant": "The model's prior on {name} does not integrate to 1 where it is sampled.",
}
