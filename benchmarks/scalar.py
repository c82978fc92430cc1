"""`compare` on one-parameter models, against the published method.

That method draws 10,000 values from each posterior and calls `wasserstein_distance`. For priors
that are not conjugate it is still charged only for direct draws, though it would need a sampler.
"""

import sys

import numpy as np
from scipy import stats

import priorscope as ps
from benchmarks.harness import COMMAND, Race, process

PEER = "10,000 draws"


def races(rng, folder):
    def published():
        return stats.wasserstein_distance(rng.beta(8, 14, 10_000), rng.beta(19, 21, 10_000))

    def batch(name, model, *priors, target=1000):
        size = model.batch.shape[0]
        task = f"compare, {size:,} {name}"
        return Race(
            task, lambda: ps.compare(model, *priors).distance, PEER, published, target, size
        )

    for size in (100_000, 1_000_000):
        n = rng.integers(10, 1000, size)
        trials = ps.Binomial(successes=rng.binomial(n, rng.uniform(0.05, 0.95, size)), n=n)
        yield batch("binomial rows", trials, "jeffreys", "beta(12, 8)")
    n = rng.integers(10, 200, 100_000)
    crossing = ps.Binomial(successes=rng.binomial(n, 0.6), n=n)
    yield batch("binomial rows whose CDFs all cross", crossing, "jeffreys", "beta(12, 8)")
    yield batch(
        "Poisson rows", ps.Poisson(total=rng.poisson(3 * n), n=n), "jeffreys", "gamma(9, 3)"
    )
    variances = ps.NormalVariance(sum_sq=2 * rng.chisquare(n), n=n)
    yield batch("variance rows", variances, "jeffreys", "inv_gamma(3, 4)")
    estimates = ps.Estimate(value=rng.normal(size=n.size), se=1 / np.sqrt(n))
    yield batch("normal rows", estimates, "normal(0, 1)", "normal(0.2, 5)")
    huge = ps.Binomial(successes=rng.binomial(n * 10**6, 0.5), n=n * 10**6)
    yield batch("crossing rows at n near 1e8", huge, "flat", "beta(5, 5)", target=2)
    few = ps.Estimate(value=rng.normal(size=200), se=0.3)
    yield batch("non-conjugate rows", few, "normal(0, 1)", "cauchy(0, 0.707)", target=2)

    # Every call has new data and a new prior, so no cache can help.
    def conjugate():
        model = ps.Binomial(successes=int(rng.integers(1, 20)), n=20)
        return ps.compare(model, "jeffreys", f"beta({rng.uniform(5, 15):.4f}, 8)")

    def general():
        model = ps.NormalMean(mean=rng.normal(), n=20, sigma=1)
        return ps.compare(model, "normal(0, 1)", f"cauchy(0, {rng.uniform(0.3, 1):.4f})")

    def mixture():
        model, weight = ps.Binomial(successes=int(rng.integers(1, 20)), n=20), rng.integers(1, 999)
        robust = f"{weight}/1000*beta(11, 32) + {1000 - weight}/1000*beta(1, 1)"
        return ps.compare(model, "beta(11, 32)", robust)

    yield Race("compare, one conjugate call", lambda: conjugate().distance, PEER, published, 10)
    yield Race("compare, one non-conjugate call", lambda: general().distance, PEER, published)
    yield Race("compare, one robust mixture", lambda: mixture().distance, PEER, published)

    counts = folder / "counts.csv"
    counts.write_text(
        "site,count\n" + "".join(f"s{i % 20},{rng.poisson(3)}\n" for i in range(10_000))
    )
    priors = ["--prior", "jeffreys", "--alternative", "gamma(3, 1)"]
    for name, options in {
        "summaries": ["--total", 31, "--n", 10],
        "10,000-row file": ["--data", counts, "--column", "count", "--by", "site"],
    }.items():
        ours = process(COMMAND, "compare", "poisson", *options, *priors)
        theirs = process(sys.executable, "-c", "import scipy.stats")
        yield Race(f"`priorscope compare`, {name}", ours, "`import scipy.stats`", theirs, 1)
