"""Words on models that are read from their text."""

from collections.abc import Callable

from priorscope.report.wording import Words


def _quoting(template: str) -> Callable[..., str]:
    return lambda line, text: template.format(line=line, text=text[:77] + "..." * bool(text[77:]))


WORDS: Words = {
    "declared_lacks_constant": "The model's prior on {name} may not integrate to 1 where it is sampled.",
    "declared_not_evaluated": "The model's prior on it can't be used: {cause}",
    "stan_prior_not_read": _quoting(
        "Line {line} of the program, {text}, could not be read as a prior on it."
    ),
    "stan_term_unclear": _quoting(
        "Line {line} of the program has {text}, which may be a prior on it."
    ),
    "stan_prior_on_transform": "Line {line} of the program puts a prior on {name}, which is made from it.",
    "stan_two_priors": "The program gives it a prior more than once, last on line {line}.",
    "stan_draws_lack": "In the program it depends on {name}, which the draws lack.",
    "stan_data_lacking": "{cause} It may need data that were not given ({names}): pass data= in Fit, or --stan-data.",
    "stan_not_real": "It is a part of a complex number or a tuple, whose priors are not read.",
    "stan_needs_data": "To sample under the new prior, give the program's data: data= in Fit, or --stan-data.",
    "no_bridgestan": (
        "To sample under the new prior, the Stan program must be compiled. Install a C++ compiler, "
        "make and BridgeStan: pip install 'priorscope[bridgestan]'"
    ),
    "stan_not_compiled": (
        "To sample under the new prior, the Stan program must be compiled, and that failed. It needs "
        "a C++ compiler, make, and BridgeStan's sources, which are downloaded unless BRIDGESTAN names "
        "their folder. The cause: {cause}"
    ),
}
