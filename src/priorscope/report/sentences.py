"""Sentences that several results share."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from priorscope.analyses.compare import ROLES, VERDICTS, Comparison
from priorscope.analyses.result import ratio_context, ratio_interval
from priorscope.language.decisions import Condition
from priorscope.models.base import PriorTuple
from priorscope.numerics.arrays import Array
from priorscope.priors.prior import Prior
from priorscope.report.wording import listing, number, odds, span

CAUTION = "A small shift means that these two priors agree here, not that either is right."
_CALLS = {True: "holds", False: "fails"}


def with_interval(prior: Any, model: Any = None) -> str:
    """A prior as it was understood, so that a rate mistaken for a scale shows at once."""
    if isinstance(prior, PriorTuple):
        return " and ".join(
            f"{with_interval(own, model)} on {place}" for place, own in prior.items()
        )
    if not (isinstance(prior, Prior) and prior.scalar):
        return str(prior)
    reach = f"95% of it from {span(*prior.interval(0.95))}" if prior.proper else "improper"
    if model and (ratios := ratio_interval(model, prior)):
        return f"{prior} on the log ratio ({reach}, which is a ratio from {ratio_span(*ratios)})"
    return f"{prior} ({reach})"


def with_ratios(prior: Any, model: Any) -> str:
    """A prior's text alone, unless that would hide that it is on a log ratio."""
    return with_interval(prior, model) if ratio_context(model, prior) else str(prior)


def ratio_span(low: float, high: float) -> str:
    return span(low, high) if high < 2 * low else f"{number(low)} to {number(high)}"


def decision_sentences(result: Comparison) -> Iterator[str]:
    decision, values, holds = result.decision, result.decision_values, result.holds
    if not (decision and values and holds):
        return
    if result.model.shape:
        flips = np.sum(np.equal(result.flips, True))
        yield f"The decision {decision} flips in {flips:,} of {np.size(holds[0]):,} rows."
        return
    if result.draws_to_settle:
        calls = (
            f"{_CALLS[call]} under the {role}"
            for role, call in zip(ROLES, holds, strict=True)
            if call is not None
        )
        outcome = "is too close to call" + "".join(
            f": it {call}, and may not under the other" for call in calls
        )
    elif result.flips is None:
        yield f"The decision {decision} is withheld."
        return
    elif result.flips:
        outcome = f"flips: it holds only under the {ROLES[not holds[0]]}"
    else:
        outcome = f"{_CALLS[holds[0]]} under both priors"
    errors = np.reshape(result.probability_errors or 0 * np.nan_to_num(values), (2, -1)).max(axis=0)
    moves = map(_move, decision.conditions, *np.reshape(values, (2, -1)), errors)
    yield " ".join([f"The decision {decision} {outcome}.", *dict.fromkeys(moves)])


def _move(condition: Condition, before: float, after: float, error: float) -> str:
    if np.isnan([before, after]).any():
        return f"{condition.subject} is withheld."
    start, end = (odds(v) if condition.on_evidence else number(v, 4) for v in (before, after))
    scale = " in its log" if condition.on_evidence else ""
    noise = f" (Monte Carlo error {number(error, 1)}{scale})" if error else ""
    return f"{condition.subject} goes from {start} to {end}{noise}."


def evidence_sentence(log_ratio: float) -> str:
    if np.isnan(log_ratio):
        return ""
    favoured, other = ROLES[::-1] if log_ratio > 0 else ROLES
    if abs(log_ratio) < 0.005:
        return " The data are equally likely under the two priors."
    times = odds(abs(log_ratio))
    return f" The data are {times} times as likely under the {favoured} as under the {other}."


def tally(verdicts: Array) -> str:
    counts = Counter(verdicts.tolist())
    return listing([f"{word} in {counts[word]:,}" for word in VERDICTS[::-1] if counts[word]])
