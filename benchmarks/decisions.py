"""Sweeps, two-arm tests, and the verbs that have no peer in Python."""

import numpy as np
from scipy import stats

import priorscope as ps
from benchmarks.fits import simulated_tree
from benchmarks.harness import Race


def races(rng, folder):
    from pingouin import bayesfactor_ttest

    t = float(rng.uniform(2.7, 3))
    yield Race(
        "sweep, 500-point t-test curve",
        lambda: ps.sweep(ps.TTest(t, 30), "jzs(r)", {"r": (0.01, 3)}, "BF10 > 3", points=500),
        "pingouin loop",
        lambda: [bayesfactor_ttest(t, 30, r=r) for r in np.geomspace(0.01, 3, 500)],
        5,
    )

    fit, decision = ps.Fit(simulated_tree(rng, 10)), "P(mu > 0) > 0.6"
    yield Race(
        "sweep, 200 points on a fit, whole curve",
        lambda: ps.sweep(
            fit, {"mu": "normal(m, 1.5)"}, {"m": (-1, 1)}, decision, points=200
        ).to_frame(),
        "200 calls of `compare`",
        lambda: ps.compare(
            fit, alternative={"mu": f"normal({rng.uniform(-1, 1)}, 1.5)"}, decision=decision
        ),
        5,
        200,
    )

    n = rng.integers(500, 20_000, 10_000)
    a, b = rng.binomial(n, 0.052), rng.binomial(n, 0.05)

    def tests():
        model = ps.Difference(ps.Binomial(a, n), ps.Binomial(b, n))
        return ps.compare(
            model, ("flat", "flat"), ("beta(5, 95)", "beta(5, 95)"), "P(theta > 0) > 0.95"
        ).probabilities

    def simulated():
        draws = [
            [rng.beta(x[0] + p, n[0] - x[0] + q, 10_000) for x in (a, b)]
            for p, q in ((1, 1), (5, 95))
        ]
        return [np.mean(first > second) for first, second in draws]

    yield Race(
        "compare, 10,000 A/B decisions", tests, "10,000-draw simulations", simulated, 50, n.size
    )

    def by_draws():
        return stats.wasserstein_distance(rng.beta(8, 14, 10_000), rng.beta(19, 21, 10_000))

    model, priors = ps.Binomial(7, 20), ("jeffreys", "beta(12, 8)")
    yield Race(
        "across_outcomes, n = 200",
        lambda: ps.across_outcomes(ps.Binomial, *priors, n=200),
        "10,000 draws an outcome",
        by_draws,
        2,
        201,
    )
    yield Race(
        "washout_size",
        lambda: ps.washout_size(model, *priors, relative=0.1),
        "10,000 draws at 100 sizes",
        by_draws,
        2,
        100,
    )
