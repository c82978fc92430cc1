"""What the verbs say of a decision that is withheld, or too close to call."""

import math
from collections.abc import Sequence

import numpy as np

from priorscope.language.decisions import CLOSE, Decision
from priorscope.models.base import Measured, Posterior
from priorscope.notes import Note

# A margin of this many errors is called five times in six.
_SETTLED = CLOSE + 1
# A margin much smaller than its error says nothing of the true one's size.
_LEAST_CLEARANCE = 1 / 3


def draws_to_settle(
    posterior: Posterior, decision: Decision, measured: Sequence[Measured]
) -> int | None:
    """About how many draws would make the call; None unless it is too close."""
    clearance = abs(float(decision.clearance(measured))) if posterior.model.has_draws else np.inf
    if not clearance <= CLOSE:
        return None
    # While no draw is on the other side, the error falls as the draws, and not as their root.
    is_unseen = decision.only and decision.event and measured[0].value in (0, 1)
    clearance = clearance if is_unseen else max(clearance, _LEAST_CLEARANCE) ** 2 / _SETTLED
    draws = posterior.draws * _SETTLED / clearance
    return int(round(draws, 1 - int(math.log10(draws))))


def withheld_notes(
    posterior: Posterior, decision: Decision, measured: Sequence[Measured]
) -> list[Note]:
    pairs = zip(decision.conditions, measured, strict=True)
    causes = (posterior.why_withheld(each) for each, found in pairs if np.isnan(found.value).any())
    return [cause for cause in causes if cause]
