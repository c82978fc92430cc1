"""Notes that the verbs add."""

from collections.abc import Sequence

from priorscope.report.wording import Words


def _distance_inaccurate(rows: int, first: str) -> str:
    where = f" in {rows} row(s), first {first}," if first else ""
    return (
        f"The result is withheld{where} because its numerical error is too large: the densities are "
        "too noisy or too extreme for double precision. Centre and rescale the parameter, and compute "
        "any function of your own in logs."
    )


def _too_close(roles: Sequence[str], draws: int) -> str:
    return (
        f"Under the {' and the '.join(roles)}, the decision is too close to call: it is within two "
        f"Monte Carlo errors of its threshold. About {draws:,} draws in all would settle it, or more "
        "if the exact value is closer still."
    )


WORDS: Words = {
    "prior_cut": "The prior {prior} reaches past the parameter's range, so it was cut to {low:g} to "
    "{high:g} and renormalised.",
    "distance_inaccurate": _distance_inaccurate,
    "decision_not_converged": "The decision is withheld where its integral did not converge.",
    "no_exact_mean": "{subject} is withheld: that mean does not exist, or lies too far out in a tail "
    "to be found. Decide on a probability, or on a bounded formula.",
    "no_mean_from_draws": "{subject} is withheld: its tails seem too heavy for a mean with a known "
    "error, as when a denominator can be near 0. Decide on a probability, or on a bounded formula.",
    "decision_on_unsound_draws": "{subject} is withheld: the draws of a quantity in it are not all "
    "finite, or have not converged. Mend those first.",
    "decision_not_recomputed": "{subject} is withheld: a quantity in it is missing from the other "
    "runs, or not finite there. Define it in derived=.",
    "too_close": _too_close,
    "sweep_too_close": "For {name} from {low:.3g} to {high:.3g} the decision is too close to call, so "
    "it may or may not tip there. Four times the draws would halve its Monte Carlo error.",
    "withheld": "The result is withheld. {cause}",
    "not_recomputed": "Withheld for {names}: the model can't recompute it for a new run. Define it "
    "in derived=.",
    "heavy_tailed": "Withheld for {names}: its tails seem too heavy for a mean, as when a denominator "
    "can be near 0. Use a decision, or a bounded function of it.",
    "no_evidence_ratio": "There is no evidence ratio. {cause}",
    "baseline_withheld": "Distances from the baseline are withheld. {cause}",
    "sweep_withheld": "Some stretches are withheld. {cause}",
    "sweep_unresolved": "Some stretches are withheld because the prior or the posterior changes too "
    "fast in them to be followed. Sweep a shorter range.",
    "scale_is_half_interval": "The prior's tails are heavy, so the scale is half its central 68% interval.",
    "tilt_out_of_reach": "Some answers are withheld: the tilt that they need is beyond reliable reach. "
    "{remedy}",
    "smaller_factor": "Use a smaller factor.",
    "evidence_not_converged": "A Bayes factor is withheld because its integral did not converge. Use a "
    "smoother or less extreme prior.",
    "independence_contradicted": "In the {role}, the data contradict the independent prior on "
    "{row[variable]}: its sd is {row[prior_sd]:.2g}, and they support {row[supported_sd]:.2g}. Use "
    "{row[hierarchical]}.",
}
