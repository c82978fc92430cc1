"""Words on brms and rstanarm fits."""

from priorscope.report.wording import Words, listing

_REFIT = "Refit under the new prior, and pass that fit as the alternative."


def _lost(names: list[str]) -> str:
    return (
        f"The model can't be sampled again, since brms did not save {listing(names)}. Refit with "
        "save_pars = save_pars(all = TRUE), or under the new prior."
    )


WORDS: Words = {
    "rstanarm_not_resampled": f"An rstanarm model can't be sampled again from its file. {_REFIT}",
    "rstanarm_prior_not_read": "It comes from rstanarm's {source}, and is not read from the file.",
    "rstanarm_part_lost": (
        "rstanarm's prior on the {part} is not examined: it is on a transformed form, which could "
        "not be rebuilt from the file."
    ),
    "lower_level_from_r": "It is a lower level of the model, whose prior follows from other parameters.",
    "brms_parameters_lost": _lost,
    "brms_prior_not_mapped": "The Stan program has it on {name}, in a form that does not carry over to brms's names.",
    "brms_program_not_read": "The fit's Stan program could not be read. {cause}",
    "brms_data_lost": "The model can't be sampled again, since brms could not make its data: {cause}",
    "brms_density_differs": (
        "The model can't be sampled again, since its program and data don't give the log density that "
        f"was saved with the draws. {_REFIT}"
    ),
}
