"""Notes on what was read from a file, and what was left out."""

from priorscope.report.wording import Words, listing


def _fixed_parameters(names: list[str]) -> str:
    return (
        "This is a fixed-parameter run, in which only generated quantities are drawn. What never "
        f"moved is left out: {listing(names[:10])}."
    )


def _log_likelihoods_left_out(names: list[str]) -> str:
    return (
        f"The log likelihood leaves out {listing(names[:10])}. If the model was fitted to those data "
        "too, save all its terms as log_lik."
    )


WORDS: Words = {
    "burn_in_dropped": (
        "The first {count:,} of each chain's {length:,} draws were dropped as burn-in, as the "
        "program's own tools do. To choose, pass burn= (--burn)."
    ),
    "burn_in_left": (
        "The log likelihood has not settled in the first {count:,} draw(s) kept, and they may distort "
        "every result. Raise burn= (--burn)."
    ),
    "fixed_parameters": _fixed_parameters,
    "log_likelihoods_left_out": _log_likelihoods_left_out,
    "empty_rows_left_out": "Left out {count} of {total} rows with a size of 0: no patients, trials or exposure.",
}
