"""How an audit reads: its conclusion, its findings, and a methods paragraph for a paper."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from priorscope.analyses.audit.record import Audit
from priorscope.analyses.result import ratio_interval
from priorscope.report import figures
from priorscope.report.page import Block, describe
from priorscope.report.sentences import with_ratios
from priorscope.report.wording import count, listing

_CITATIONS = {
    "Ghaderinezhad and Ley": "Ghaderinezhad, F. and Ley, C. A general measure of the impact of priors in Bayesian "
    "statistics via Stein's Method.",
    "Lockhart": "Lockhart, R. Bayes factors with (overly) informative priors.",
    "Kallioinen et al., 2024": "Kallioinen, N., Paananen, T., Bürkner, P.-C. and Vehtari, A. (2024). Detecting and "
    "diagnosing prior and likelihood sensitivity with power-scaling. Statistics and Computing 34, 57.",
    "Evans and Moshonov, 2006": "Evans, M. and Moshonov, H. (2006). Checking for prior-data conflict. Bayesian "
    "Analysis 1, 893-914.",
    "Neuenschwander et al., 2020": "Neuenschwander, B., Weber, S., Schmidli, H. and O'Hagan, A. (2020). Predictively "
    "consistent prior effective sample sizes. Biometrics 76, 578-587.",
}
# By verb, what was done.
_METHODS = {
    "compare": "We measured each alternative prior's impact as the Wasserstein distance between posteriors "
    "(Ghaderinezhad and Ley), calling it negligible below 0.1 and large from 0.5 of the posterior's width (its "
    "standard deviation or, for draws and for heavy tails, half its central 68% interval).",
    "power_scale": "We screened the quantities by power-scaling (Kallioinen et al., 2024).",
    "check_iid": "We tested whether the data contradict the spread implied by independent priors (Lockhart).",
    "bayes_factor": "We computed the Bayes factor, checking any independent prior against the data (Lockhart).",
    "sweep": "We varied the prior's width from a tenth to ten times its value to find tipping points.",
    "worst_case": "We bounded the result over all priors whose ratio to ours changes at most twofold per prior "
    "standard deviation.",
    "conflict": "We checked for prior-data conflict with a prior-predictive p-value (Evans and Moshonov, 2006).",
    "prior_ess": "We computed the prior's effective sample size (Neuenschwander et al., 2020).",
}


def conclusion(audit: Audit) -> str:
    levels = Counter(finding.level for finding in audit.findings)
    if audit.level == "ok":
        return "No check that could be run found that the prior drives the result. That does not show that it is right."
    found = listing(
        [count(levels[level], level) for level in ("alarm", "warning") if levels[level]]
    )
    return f"The audit raises {found}. The most important concerns {audit.findings[0].subject}."


def methods(audit: Audit, version: str) -> tuple[str, list[str]]:
    """The paragraph, and its references."""
    verbs = {result.verb for result in audit.results.values()}
    sentences = [f"Prior sensitivity was assessed with priorscope {version}."]
    sentences += [sentence for verb, sentence in _METHODS.items() if verb in verbs]
    if used := sorted({r.method for r in audit.results.values() if r.verb == "compare"}):  # type: ignore[attr-defined]
        sentences.append(f"Distances were computed by {listing(used)}.")
    paragraph = " ".join(sentences)
    return paragraph, [full for short, full in _CITATIONS.items() if short in paragraph]


@describe.register
def _describe(audit: Audit) -> Iterator[Block]:
    yield conclusion(audit)
    for finding in audit.findings:
        if finding.level != "ok":
            yield f"{finding.level.capitalize()}: {finding}"
    if fine := [finding.text for finding in audit.findings if finding.level == "ok"]:
        yield " ".join(["Fine:", *fine])
    for name, prior in audit.priors:
        if ratio_interval(audit.model, prior):
            subject = name if name == "the prior" else f"the prior on {name}"
            yield f"{subject.capitalize()} is {with_ratios(prior, audit.model)}."
    if tried := [
        f"{name}: {with_ratios(prior, audit.model)}" for name, prior in audit.alternatives
    ]:
        yield f"Tried: {'; '.join(tried)}."
    for reason in audit.unchecked:
        yield f"Not checked. {reason}"


@figures.draw.register
def _draw(audit: Audit, figure: Any) -> None:
    shifts = [result for result in audit.results.values() if result.verb == "compare"]
    if shown := next(iter(shifts or audit.results.values()), None):
        figures.draw(shown, figure)
    else:
        figures.say_withheld(figure, audit.unchecked)


@figures.draw_chosen.register
def _draw_chosen(audit: Audit, figure: Any, var_names: Any) -> None:
    if not audit.model.by_quantity:
        raise figures.no_quantities(audit)
    results = audit.results.values()
    shown = [each for verb in ("compare", "power_scale") for each in results if each.verb == verb]
    if shown:
        figures.draw_chosen(shown[0], figure, var_names)
    else:
        figures.say_withheld(figure, audit.unchecked)
