"""Priors on a log ratio, as ratios: one that was meant for the ratio itself then shows at once."""

from typing import Any

import numpy as np

from priorscope.numerics.arrays import quiet
from priorscope.priors.prior import Prior


@quiet
def ratio_interval(model: Any, prior: Any) -> tuple[float, float] | None:
    """A proper prior's 95% interval as a ratio, if the model says that it is on a log ratio."""
    if not (getattr(model, "is_log_ratio", False) and isinstance(prior, Prior) and prior.proper):
        return None
    low, high = np.exp(prior.interval(0.95))
    return float(low), float(high)


def ratio_context(model: Any, *priors: Any) -> dict[str, Any]:
    """For JSON: those intervals by each prior's text. A pair of priors gives one for each arm."""
    arms = [arm for prior in priors for arm in (prior if isinstance(prior, tuple) else (prior,))]
    found = {str(arm): ends for arm in arms if (ends := ratio_interval(model, arm))}
    return {"ratio_intervals": found} if found else {}
