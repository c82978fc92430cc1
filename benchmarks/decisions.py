"""Sweeps, and the verbs about one prior's strength."""

import priorscope as ps
from benchmarks import peers
from benchmarks.harness import Python, Race
from benchmarks.inputs import beta_mixture, new_priors, saved_tree
from benchmarks.scalar import BY_DRAWS

DATA = 17, 50
MODEL, OPTIONS = ps.Binomial(*DATA), ("binomial", "--successes", DATA[0], "--n", DATA[1])


def _sweeps(task, model, options, prior, over, decision, peer, target, read=lambda result: result):
    ((name, (low, high)),) = over.items()
    text = "{} ~ {}".format(*next(iter(prior.items()))) if isinstance(prior, dict) else prior
    for points in (20, 200, 2000):
        yield Race(
            task,
            f"{points:,} points",
            lambda: read(ps.sweep(model(), prior, over, decision, points=points)),
            peer,
            [
                *("sweep", *options, "--prior", text, "--over", f"{name}={low}:{high}"),
                *("--decision", decision, "--points", points),
            ],
            points,
            target if points > 20 else 2,
        )


def sweep(rng, folder):
    t, peer = rng.uniform(2.7, 3), Python("pingouin", peers.t_test)
    options = "t-test", "--t", t, "--n", 30
    yield from _sweeps(
        "`sweep`, t test",
        lambda: ps.TTest(t, 30),
        options,
        "jzs(r)",
        {"r": (0.01, 3)},
        "BF10 > 3",
        peer,
        5,
    )

    parts, _ = beta_mixture(rng, 2)
    prior = f"w*beta({parts[0][1]}, {parts[0][2]}) + (1 - w)*beta(1, 1)"
    peer = Python("10,000 draws", peers.summary_by_draws, parts, *DATA)
    yield from _sweeps(
        "`sweep`, mixture weight",
        lambda: MODEL,
        OPTIONS,
        prior,
        {"w": (0, 1)},
        "P(theta > 0.3) > 0.7",
        peer,
        2,
        _curve,
    )

    tree, path = saved_tree(rng, folder, 10)
    yield from _sweeps(
        "`sweep`, fit",
        lambda: ps.Fit(tree),
        ("fit", "--data", path),
        {"mu": "normal(m, 1.5)"},
        {"m": (-1, 1)},
        "P(mu > 0) > 0.6",
        Python("`compare` at each", peers.compare_once, path),
        5,
        _curve,
    )


def _curve(result):
    return result.to_frame()


def _by_components(rng, verb, ours, peer, options=(), calls=1):
    """A plain prior, a robust mixture, and a mixture ten times as large."""
    for count in (1, 2, 20):
        (parts, text), priors = beta_mixture(rng, count), new_priors(rng, count)
        command = [verb.replace("_", "-"), *OPTIONS, "--prior", text, *options]
        size = f"{count} component{'s' * (count > 1)}"
        yield Race(f"`{verb}`", size, lambda: ours(next(priors)), peer(parts), command, calls)


def prior_ess(rng, folder):
    return _by_components(
        rng,
        "prior_ess",
        lambda prior: ps.prior_ess(MODEL, prior),
        lambda parts: Python("SciPy `quad`", peers.sizes_by_quad, parts),
    )


def conflict(rng, folder):
    return _by_components(
        rng,
        "conflict",
        lambda prior: ps.conflict(MODEL, prior),
        lambda parts: Python("SciPy `betabinom`", peers.conflict_by_scipy, parts, *DATA),
    )


def worst_case(rng, folder):
    decision = "P(theta > 0.2) > 0.5"
    return _by_components(
        rng,
        "worst_case",
        lambda prior: ps.worst_case(MODEL, prior, decision=decision),
        lambda parts: Python("SciPy `quad`", peers.worst_case_by_quad, parts, *DATA),
        ("--decision", decision),
    )


def washout_size(rng, folder):
    """The distance can rise before it falls, so the baseline too looks at 100 sizes."""
    return _by_components(
        rng,
        "washout_size",
        lambda prior: ps.washout_size(MODEL, prior, "jeffreys", relative=0.1),
        lambda parts: Python("10,000 draws", peers.summary_by_draws, parts, *DATA),
        ("--alternative", "jeffreys", "--relative", 0.1),
        calls=100,
    )


def across_outcomes(rng, folder):
    priors = new_priors(rng, 1)
    for n in (20, 200, 2000):
        yield Race(
            "`across_outcomes`",
            f"n = {n:,}",
            lambda: ps.across_outcomes(ps.Binomial, next(priors), "jeffreys", n=n),
            BY_DRAWS,
            [
                "across-outcomes",
                "binomial",
                "--n",
                n,
                "--prior",
                next(priors),
                "--alternative",
                "jeffreys",
            ],
            n + 1,
        )


TASKS = [sweep, prior_ess, conflict, worst_case, washout_size, across_outcomes]
