"""Notes on a survey."""

from priorscope.report.wording import Words

WORDS: Words = {
    "weights_miss_population": (
        "The weights sum to {total:,.0f}, far from the population. Are they 1/probability?"
    ),
    "stratum_of_one": "A sample or stratum of one unit gives no design-based standard error.",
    "improper_on_units": "An improper prior on each unit gives no independent estimate.",
    "continuous_weights": (
        "The Bayesian estimates are withheld: the weights vary continuously. "
        "Pass strata within which they barely vary."
    ),
}
