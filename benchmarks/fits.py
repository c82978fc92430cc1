"""The verbs on fits. Sizes are quantities of 4,000 draws each, unless they say otherwise."""

import runpy

import numpy as np
from scipy import special

import priorscope as ps
from benchmarks import peers
from benchmarks.harness import Python, Race
from benchmarks.inputs import saved, saved_tree

SIZES = (10, 1000, 10_000)


def _psense(path):
    return Python("ArviZ `psense_summary`", peers.psense, path)


def power_scale(rng, folder):
    for size in SIZES:
        tree, path = saved_tree(rng, folder, size)
        command, target = ["power-scale", "--data", path], 5 if size > 10 else 2
        yield Race(
            "`power_scale`",
            f"{size:,}",
            lambda: ps.power_scale(ps.Fit(tree)),
            _psense(path),
            command,
            1,
            target,
        )


def compare_fit(rng, folder):
    for size in SIZES:
        tree, path = saved_tree(rng, folder, size)
        yield Race(
            "`compare`, fit",
            f"{size:,}",
            lambda: ps.compare(ps.Fit(tree), alternative={"mu": "normal(0.3, 1)"}),
            Python("weighted SciPy loop", peers.weighted_loop, path)
            if size > 10
            else _psense(path),
            ["compare", "fit", "--data", path, "--alternative", "mu ~ normal(0.3, 1)"],
            target=4 if size > 10 else 2,
        )


def check_iid(rng, folder):
    for size in (10, 200, 2000):
        tree, path = saved_tree(rng, folder, size)
        yield Race(
            "`check_iid`",
            f"{size:,}",
            lambda: ps.check_iid(ps.Fit(tree, {"b": "normal(0, 3)"})),
            _psense(path),
            ["check-iid", "--data", path, "--fitted", "b ~ normal(0, 3)"],
        )


def audit(rng, folder):
    for size in SIZES:
        tree, path = saved_tree(rng, folder, size)
        yield Race(
            "`audit`, fit",
            f"{size:,}",
            lambda: ps.audit(ps.Fit(tree)),
            Python("ArviZ and three SciPy loops", peers.screen_and_compare, path),
            ["audit", "fit", "--data", path, "--output", folder / "report.html"],
        )
        if size == 1000:
            command = ["audit", "fit", "--data", path, "--output", folder / "report.html"]
            yield Race(
                "`audit`, fit",
                "1,000",
                lambda: ps.audit(ps.Fit(tree)),
                _psense(path),
                command,
                target=1,
            )


def marginal_likelihood(rng, folder):
    counts = rng.poisson(6, 5)
    (model := folder / "rates.py").write_text(
        f"import numpy as np\ndef f(d): return ({counts.tolist()} * np.log(d['r']) - d['r']).sum(axis=-1)"
    )
    log_likelihood = runpy.run_path(model)["f"]
    exact = np.sum(special.gammaln(counts + 2) - (counts + 2) * np.log(1.5) - np.log(4))

    def ours(rates):
        fit = ps.Fit({"r": rates[None]}, {"r": "gamma(2, 0.5)"}, log_likelihood=log_likelihood)
        return ps.marginal_likelihood(fit).log_value

    def new_rates(draws):
        return rng.gamma(counts + 2, 1 / 1.5, (draws, 5))

    def error(estimate):
        return np.mean([(estimate(new_rates(4000)) - exact) ** 2 for _ in range(10)]) ** 0.5

    for draws in (1000, 4000, 40_000):
        rates, task, peer = new_rates(draws), "`marginal_likelihood`", "morphZ"
        path = saved(folder / "rates.csv", **{f"r[{i}]": rates[:, i] for i in range(5)})
        if draws == 4000:
            task += f", error {error(ours):.4f}"
            peer += f", error {error(lambda r: peers.bridge_by_morphz(r, counts)):.4f}"
        yield Race(
            task,
            f"{draws:,} draws",
            lambda: ours(rates),
            Python(peer, peers.bridge_by_morphz, path, counts.tolist()),
            [
                "marginal-likelihood",
                "--data",
                path,
                "--fitted",
                "r ~ gamma(2, 0.5)",
                "--log-likelihood",
                f"{model}:f",
            ],
            target=5,
        )


TASKS = [power_scale, compare_fit, check_iid, audit, marginal_likelihood]
