"""`compare` on models made from summaries. Sizes are rows."""

import priorscope as ps
from benchmarks import peers
from benchmarks.harness import Python, Race
from benchmarks.inputs import new_priors, one_or_many, saved

BY_DRAWS = Python("10,000 draws", peers.distance_by_draws)


def _binomial(rng, folder, task, components, targets):
    for rows, target in targets.items():
        n = rng.integers(10, 1000, rows)
        x, priors = rng.binomial(n, rng.uniform(0.05, 0.95, rows)), new_priors(rng, components)
        data = one_or_many(x), one_or_many(n)
        options = "--successes", data[0], "--n", data[1]
        if rows > 1:
            options = "--successes", "x", "--n", "n", "--data", saved(folder / "rows.csv", x=x, n=n)
        yield Race(
            task,
            f"{rows:,}",
            lambda: ps.compare(ps.Binomial(*data), "jeffreys", next(priors)).distance,
            BY_DRAWS,
            ["compare", "binomial", *options, "--prior", "jeffreys", "--alternative", next(priors)],
            rows,
            target,
        )


def conjugate(rng, folder):
    yield from _binomial(rng, folder, "`compare`, conjugate", 1, {1: 10, 10**5: 1000, 10**6: 1000})
    n = rng.integers(10, 200, 100_000)
    for name, model, *priors in (
        ("CDFs that all cross", ps.Binomial(rng.binomial(n, 0.6), n), "jeffreys", "beta(12, 8)"),
        ("Poisson", ps.Poisson(rng.poisson(3 * n), n), "jeffreys", "gamma(9, 3)"),
        ("variance", ps.NormalVariance(2 * rng.chisquare(n), n), "jeffreys", "inv_gamma(3, 4)"),
        ("normal", ps.Estimate(rng.normal(size=n.size), n**-0.5), "normal(0, 1)", "normal(0.2, 5)"),
    ):
        yield Race(
            f"`compare`, {name}",
            f"{n.size:,}",
            lambda: ps.compare(model, *priors),
            BY_DRAWS,
            (),
            n.size,
            1000,
        )


def mixture(rng, folder):
    yield from _binomial(
        rng, folder, "`compare`, robust mixture", 2, dict.fromkeys((1, 100, 1000), 2)
    )


def non_conjugate(rng, folder):
    for rows in (1, 100, 1000):
        path = saved(folder / "estimates.csv", value=rng.normal(size=rows))
        yield Race(
            "`compare`, Cauchy prior",
            f"{rows:,}",
            lambda: ps.compare(
                ps.Estimate(one_or_many(rng.normal(size=rows)), 0.3),
                "normal(0, 1)",
                f"cauchy(0, {rng.uniform(0.3, 1):.4f})",
            ),
            BY_DRAWS,
            [
                *("compare", "estimate", "--data", path, "--value", "value", "--se", 0.3),
                *("--prior", "normal(0, 1)", "--alternative", "cauchy(0, 0.707)"),
            ],
            rows,
        )


def two_arms(rng, folder):
    priors, decision = (("flat", "flat"), ("beta(5, 95)", "beta(5, 95)")), "P(theta > 0) > 0.95"
    for rows in (1, 1000, 10_000):
        n = rng.integers(500, 20_000, rows)
        a, b = rng.binomial(n, 0.052), rng.binomial(n, 0.05)

        def ours():
            arms = (ps.Binomial(one_or_many(x), one_or_many(n)) for x in (a, b))
            return ps.compare(ps.Difference(*arms), *priors, decision).probabilities

        command = ["compare", "difference", "--arms", "binomial", "--decision", decision]
        command += ["--data", saved(folder / "arms.csv", a=a, b=b, n=n)]
        command += ["--first", "successes=a n=n", "--second", "successes=b n=n"]
        command += 2 * ["--prior", priors[0][0], "--alternative", priors[1][0]]
        peer = Python("10,000 draws", peers.two_arms_by_draws)
        yield Race(
            "`compare`, A/B decisions",
            f"{rows:,}",
            ours,
            peer,
            command,
            rows,
            50 if rows > 1000 else 2,
        )


TASKS = [conjugate, mixture, non_conjugate, two_arms]
