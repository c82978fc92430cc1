"""Notes on a model's data, and on the planning verbs."""

from priorscope.analyses.prior_ess import PriorSize
from priorscope.report.wording import Words

_UNDEFINED = "The {definition} size is undefined: "


def _lopsided_interval(row: str | None) -> str:
    where = f" in {row}" if row else ""
    return (
        f"The interval{where} is not symmetric about the ratio on the log scale, so a "
        "normal likelihood fits it only roughly. Check the figures."
    )


def _groups_left_out(names: list[str]) -> str:
    return f"Groups with no usable rows were left out: {', '.join(names)}."


def worth(result: PriorSize) -> str:
    """The preferred size in words, as in "43 observations (ELIR), against 6 in the data"."""
    assert result.preferred
    definition, size = result.preferred
    shown = f"{size:.3g}" if size < 999.5 else f"{size:,.0f}"
    if not result.model.has_size:
        return f"{shown} times the study ({definition})"
    unit = "observation" if shown == "1" else "observations"
    return f"{shown} {unit} ({definition}), against {result.model.size:g} in the data"


WORDS: Words = {
    # Tables and observations
    "summary_line_skipped": "Skipped line {line}, which summarises the others.",
    "empty_rows_skipped": "Skipped {count} empty row(s), which may be missing values.",
    "rows_left_out": "Left out {count} of {total} rows for missing values.",
    "groups_differ_in_case": "Some group names differ only in letter case. They are kept apart.",
    "groups_left_out": _groups_left_out,
    # Models
    "lopsided_interval": _lopsided_interval,
    "se_taken_as_known": "The standard error is estimated from the data and treated as known.",
    "effect_order": "The effect is {first} minus {second}.",
    "difference_order": "The difference is {first} minus {second}.",
    # conflict
    "conflict_not_converged": "A p-value is withheld because its integral did not converge.",
    # prior_ess
    "ess_improper": _UNDEFINED + "the prior is improper.",
    "ess_not_smooth": _UNDEFINED + "it needs a named family with a smooth density.",
    "ess_no_integral": (
        _UNDEFINED + "its integral is negative or does not converge, as when a shape is below 1."
    ),
    "ess_no_conjugate": _UNDEFINED + "no conjugate prior has this mean and variance.",
    "ess_no_curvature": _UNDEFINED + "the prior has no mean, or is not curved at its mode.",
    "ess_has_edges": (
        "ELIR understates this prior: it measures curvature, and misses the edge at which a "
        "density stops. So what has an edge is counted by its place and spread."
    ),
    "ess_in_studies": "Sizes are in multiples of the whole study behind the estimate.",
    # washout_size
    "washout_too_noisy": (
        "The size is withheld: the distances near it are too noisy. Use a larger limit."
    ),
    "washout_in_studies": "n counts multiples of the whole study.",
    # across_outcomes
    "no_predictive_mean": "The first prior is improper, so it gives no prior-predictive mean.",
    "outcome_without_distance": "At {statistic} = {outcome:g} there is no distance. {cause}",
    "rare_outcomes_left_out": (
        "Outcomes less likely than {chance:g} are left out, and the distance may be larger there."
    ),
}
