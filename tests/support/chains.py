"""Simulated fits whose exact answers are known."""

import numpy as np
from scipy import signal, special

import priorscope as ps


def normal_chains(rng, correlation=0.0, shape=(4, 1000)):
    """Standard normal AR(1) chains along the second axis."""
    noise = rng.normal(size=shape)
    noise[:, 1:] *= np.sqrt(1 - correlation**2)
    return signal.lfilter([1], [1, -correlation], noise, axis=1)


def simulated_fit(rng, model, prior, correlation=0.0):
    """Draws of `theta` from the exact posterior, and of `other`, which is unrelated."""
    posterior = model.posterior(model.resolve(prior))
    theta = posterior.ppf(special.ndtr(normal_chains(rng, correlation)))
    draws = {"theta": theta, "other": normal_chains(rng, correlation)}
    return ps.Fit(draws, priors={"theta": prior}, bounds={"theta": model.support})


def scenarios():
    """(model, fitted prior, alternative): narrowed, widened and shifted, from weak to strong data."""
    for se in (0.1, 0.5, 1, 3):
        for value in (0, 1.5):
            for new in ("0, 0.5", "0, 0.2", "0, 1.3", "0, 2", "0, 10", "0.5, 1", "2, 1"):
                yield ps.Estimate(value, se), "normal(0, 1)", f"normal({new})"
            yield ps.Estimate(value, se), "normal(0, 1)", "cauchy(0, 1)"
    for successes, n in ((1, 5), (7, 20), (60, 200)):
        for new in ("16, 16", "2, 2", "1, 1", "0.5, 0.5", "2, 6", "8, 2"):
            yield ps.Binomial(successes, n), "beta(4, 4)", f"beta({new})"
    for total, n in ((0, 1), (5, 2), (60, 30)):
        for new in ("16, 8", "2, 1", "1, 0.5", "0.1, 0.05", "4, 1", "4, 4"):
            yield ps.Poisson(total, n), "gamma(4, 2)", f"gamma({new})"
