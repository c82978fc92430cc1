"""Notes on a fit's draws, its priors and its model."""

import math
from collections.abc import Callable, Sequence

from priorscope.notes import Note
from priorscope.report.wording import Words

_DECLARE = "If every prior does, pass normalised=True (--normalised)."
_COMPARE = "Use compare with a stated alternative, or refit."
_REFIT = "Refit under the new prior, and pass that fit as the alternative."
_RUN_LONGER = "Run the sampler for longer, or reparameterise."
_CENTRED_TWIN = "The intercept's prior is at the predictors' means, so put it on {twin}."
_NO_PARAMETER = "{name} is not one of the model's parameters, so it has no prior of its own."
# By a cause's code, what to try before a refit.
_EASIER = {
    "wider_support": (
        "If the parameter itself is bounded, say so, as in bounds={{'{name}': (0, None)}}."
    ),
    "few_effective_draws": "Draw more.",
    "run_diverged": "Raise the sampler's target acceptance rate, or reparameterise.",
}


def _resampled(draws: int, effective: float, independent: bool) -> str:
    how = " as independent points" if independent else ""
    return (
        f"The {draws:,} draws are weighted, and worth {effective:,.0f} equally weighted ones. They "
        f"were resampled{how}, and the errors allow for that."
    )


def _uncentred_intercept(name: str, package: str, slope: str, centred: str) -> str:
    define = "Attach the model, or define" if package == "Bambi" else "Define"
    formula = f"`{name}` + <mean of its predictor> * `{slope}`"
    return (
        f"{package} puts the intercept's prior at the predictors' means, and {name} is the "
        f"intercept where they are all 0. {define} the centred one from each slope and its "
        f"predictor's mean, as in derived={{'{centred}': '{formula}'}} "
        f"(--derived '{centred}={formula}'), and put the prior on {centred}. If the prior really "
        f"is on {name}, pass uncentred=True (--uncentred)."
    )


def _no_route(failures: Sequence[Note]) -> str:
    return str(failures[-1])


def _next_step(cause: Note, step: Note | None) -> str:
    if step and step.code == "refit" and cause.code in _EASIER:
        return f"{cause} {_EASIER[cause.code].format(**cause.values)} Otherwise: {step}"
    return f"{cause} {step or _REFIT}"


def _unstated_bound(name: str, low: float, high: float) -> str:
    return (
        f"The draws of {name} suggest a bound that its prior does not state, and the answer "
        f"depends on it. Say bounds={{'{name}': ({low:g}, {high if high < math.inf else None})}}, "
        "or (None, None) if it has none."
    )


def _with_names(template: str) -> Callable[..., str]:
    """Words in which `names` is a list, of which the first ten are shown."""
    return lambda names, **values: template.format(names=", ".join(names[:10]), **values)


_DRAWS: Words = {
    "divergences": (
        "The sampler had {count:,} divergent transition(s), so the draws may miss part of the "
        "posterior. Fix those before you rely on this result."
    ),
    "not_finite": "Withheld for {names}: some draws are NaN or infinite. Mend or remove them.",
    "not_converged": (
        "Withheld for {names}: the chains have not converged (R-hat up to {r_hat:.2f}), which "
        f"casts doubt on the other quantities too. {_RUN_LONGER}"
    ),
    "resampled": _resampled,
    "iid_withheld": "Withheld for {name}: its draws are NaN or constant, or have not converged.",
}

_PARAMETERS: Words = {
    "not_a_parameter": _with_names(_NO_PARAMETER + " Its parameters are {names}."),
    "not_the_sampled_intercept": f"{_NO_PARAMETER} {_CENTRED_TWIN}",
    "intercept_has_no_prior": (
        "{name} is the intercept where every predictor is 0, and has no prior. " + _CENTRED_TWIN
    ),
    "uncentred_intercept": _uncentred_intercept,
}

_ROUTES: Words = {
    "no_route": _no_route,
    "inputs_not_finite": "Some draws of {names} are NaN or infinite. Mend or remove them.",
    "inputs_not_converged": (
        "The chains have not converged for {names} (R-hat {r_hat:.2f}). " + _RUN_LONGER
    ),
    "unstated_bound": _unstated_bound,
    "wider_support": (
        "The new prior lets {name} take values that the fitted one ruled out, and there are no "
        "draws there."
    ),
    "weights_undefined": "A prior's density can't be computed at some of the draws.",
    "weights_all_zero": "No draw lies where the new prior has mass.",
    "weights_uneven": "A few draws carry the weight (Pareto k is {pareto_k:.2f}).",
    "few_effective_draws": "Only {draws:.0f} effective draws are left, and {needed} are needed.",
    "unreached_neck": (
        "About {share:.1%} of the new posterior lies where the elements are closer together, or "
        "farther apart, than in any draw."
    ),
    "few_predicted_draws": (
        "The new posterior reaches where there are few draws: a normal approximation predicts "
        "{draws:.0f} effective draws, and {needed} are needed."
    ),
    "far_mode": "The new posterior has mass far from every draw.",
    "unseen_mass": "Much of the new posterior may lie in a tail or a spike where there are no draws.",
    "thin": "The draws in hand would leave a large error.",
    "no_run_reaches": "No run's prior covers the new one.",
    "next_step": _next_step,
    "refit": (
        "Refit under the new prior and pass that fit as the alternative, or attach the model with "
        "Fit(..., model=...)."
    ),
}

_SAMPLING: Words = {
    "not_resampled": f"The model can't be sampled under this prior on {{name}}. {_REFIT}",
    "start_not_converged": f"The fit's chains have not converged. {_RUN_LONGER}",
    "no_runs_left": f"The call may make only {{runs}} new run(s). Raise runs= (--runs). Or: {_REFIT}",
    "no_nutpie": "To sample under the new prior, install the sampler: pip install nutpie",
    "sampling_failed": f"Sampling under it failed too. {{cause}} {_REFIT}",
    "run_diverged": "{share:.1%} of the sampler's transitions diverged, and the limit is {most:.0%}.",
    "run_too_far": "The run went too far from the fitted prior to be followed. The new posterior may be improper.",
    "run_met_wall": "The sampler diverged where the model's density drops to zero.",
    "run_not_converged": "The chains did not converge (R-hat {r_hat:.2f}).",
    "run_too_slow": "The chains gave only {draws:.0f} effective draws, and {needed} are needed.",
    "run_missed_mass": "The posterior has mass far from every draw of the new run.",
    "stand_in_failed": "A few of the new run's draws carry the weight.",
    "particles_stuck": "The particles did not mix.",
    "no_start": "No draw gives the sampler a place to start.",
    "sweep_sampled": "Where the fit's own draws were too thin, the model was sampled again.",
    "unsound_refit": "The refit can't be used. {cause}",
    "refit_prior_unknown": (
        "The prior on {name} is not known in both runs, so they can only be compared as separate "
        "samples. State it in each."
    ),
    "refit_prior_unchecked": (
        "The runs do not overlap, so they can't show whether the prior on {name} is the same in both, "
        "and can only be compared as separate samples. State it in the refit too."
    ),
    "refit_priors_alike": (
        "No prior is known to differ between the runs, so they can only be compared as separate "
        "samples. State those that do."
    ),
    "refit_disagrees": (
        "The runs' draws of {name} differ by more than their priors explain, so they can only be "
        "compared as separate samples. Check that every prior that differs is stated."
    ),
    "runs_apart": "The runs do not overlap, or their priors are not known.",
}

_EVIDENCE: Words = {
    "marginal_likelihood_withheld": "The marginal likelihood is withheld. {cause}",
    "renormalised_for_order": "The prior on {name} is renormalised for its order.",
    "potentials": (
        "Potentials and factors count as likelihood. One that belongs to the prior needs its "
        "normalising constant."
    ),
    "order_cuts_prior": (
        "Ordering {name} cuts its prior by an unknown share. Give its elements one prior, or build "
        "it from positive steps."
    ),
    "stan_hides_constants": (
        "Stan can't show that each prior integrates to 1 over its parameter's range: a "
        f"half-normal, for one, needs its `- normal_lccdf(0 | ...)`. {_DECLARE}"
    ),
    "ratio_of_improper_prior": "The prior {prior} is improper.",
    "parameter_has_improper_prior": "The prior on {name} is improper.",
    "stored_prior_lacks_constant": (
        "The stored log prior of {name} may lack its constant. State that prior."
    ),
    "constrained_values": (
        "The values of {name} are constrained, as by a fixed sum or an order, and what that leaves "
        "of each prior is not known. Refit, and compare the two marginal likelihoods."
    ),
    "potential_cuts_priors": (
        "{name} is 0 at every draw, so it is a constraint that cuts the priors. " + _DECLARE
    ),
    "unknown_constant": (
        "The prior on {name} is not known to integrate to 1 over its range. " + _DECLARE
    ),
    "bridge_not_converged": "The chains have not converged. Run the sampler for longer.",
    "bridge_discrete": "{name} is discrete, and bridge sampling needs continuous parameters.",
    "bridge_few_draws": (
        "About {draws:.0f} effective draws are too few for {parameters} parameter(s). Draw more."
    ),
    "bridge_far_from_normal": (
        "The posterior is too far from normal for these draws. Draw more, or reparameterise."
    ),
}

_POWER_SCALING: Words = {
    "no_log_likelihood": (
        "The fit has no log likelihood, so the likelihood was not scaled, and a conflict can't be "
        "told from a prior that outweighs weak data. Save the pointwise log likelihood (log_lik in "
        "Stan), or pass log_likelihood= to Fit."
    ),
    "log_density_not_finite": (
        "The log {density} is NaN or infinite at some draws, so it was not scaled."
    ),
    "log_density_not_converged": (
        "The chains have not converged in the log {density}, so it was not scaled."
    ),
    "log_density_flat": (
        "The {density} is flat over the draws, so power-scaling can't test it. That does not make "
        f"the result robust: its bounds may matter. {_COMPARE}"
    ),
    "scores_withheld": "The {density}'s scores are withheld. {cause}",
    "scaled_by_sampling": "For the {density}'s scores, the model was sampled again.",
    "flat_priors_not_scaled": _with_names(
        "Power-scaling can't test the flat prior on {names}. " + _COMPARE
    ),
    "stored_prior_not_scaled": "The stored log prior of {name} was not scaled. {cause}",
    "summed_prior_scaled": (
        "The summed log prior, {name}, was scaled as one. State all its terms to scale stated "
        "priors."
    ),
    "summed_prior_not_scaled": (
        "The summed log prior, {name}, is not scaled: part of it ties parameters together, as a "
        "level of a hierarchy does, or depends on some that were not saved. State each top-level "
        "prior; or, if it holds no others, pass only='{name}' (--only {name})."
    ),
    "lower_levels_not_scaled": _with_names(
        "The prior on {names} depends on other parameters, so it is a level of the hierarchy, and "
        "was not scaled."
    ),
    "unclear_levels_not_scaled": _with_names(
        "The prior on {names} was left out of the total, since it may be a level of a hierarchy, "
        "as standard normal offsets are. by_prior has its scores. If it is a choice of yours, name "
        "it in only=, or attach the model."
    ),
}

WORDS: Words = _DRAWS | _PARAMETERS | _ROUTES | _SAMPLING | _EVIDENCE | _POWER_SCALING
