"""Bayes factors, variable selection and surveys. The R peers need r-cran-bayesfactor and r-cran-bms."""

import subprocess
import sys

import numpy as np
import pandas as pd

import priorscope as ps
from benchmarks.harness import COMMAND, Race, process


def in_r(setup, call, repeats):
    """R's own timing of one call, without its start-up."""
    code = f"{setup}; cat(system.time(for (i in 1:{repeats}) {call})[['elapsed']] / {repeats})"
    return lambda: subprocess.run(["Rscript", "-e", code], capture_output=True, check=True).stdout


def races(rng, folder):
    from pingouin import bayesfactor_ttest

    t = rng.normal(1, 2, 10_000)
    peer = "pingouin", lambda: bayesfactor_ttest(float(rng.choice(t[:9])), 30)
    yield Race(
        "bayes_factor, one t test",
        lambda: ps.bayes_factor(ps.TTest(float(rng.choice(t[:9])), 30)),
        *peer,
    )
    yield Race(
        "bayes_factor, 10,000 t tests", lambda: ps.bayes_factor(ps.TTest(t, 30)), *peer, 10, t.size
    )
    ours = process(COMMAND, "bayes-factor", "t-test", "--t", 2.8, "--n", 30)
    theirs = process(sys.executable, "-c", "import pingouin; pingouin.bayesfactor_ttest(2.8, 30)")
    yield Race("`priorscope bayes-factor`, t test", ours, "pingouin script", theirs)

    for groups in (3, 200):
        labels = np.repeat(np.arange(groups), 10)
        values = rng.normal(0, 0.3, groups)[labels] + rng.normal(size=labels.size)
        pd.DataFrame({"y": values, "g": labels}).to_csv(path := folder / f"{groups}.csv")
        setup = (
            f"suppressMessages(library(BayesFactor)); d <- read.csv('{path}'); d$g <- factor(d$g)"
        )
        theirs = in_r(
            setup + "; x <- anovaBF(y ~ g, d, progress=FALSE)",
            "anovaBF(y ~ g, d, progress=FALSE)",
            30,
        )
        yield Race(
            f"bayes_factor, one-way, {groups} groups",
            lambda values=values, labels=labels: ps.bayes_factor(
                ps.OneWay.from_data(values, labels)
            ),
            "BayesFactor `anovaBF`",
            theirs,
            5,
            self_timed=True,
        )

    def many(groups):
        means, sizes = rng.normal(0, 0.5, groups), rng.integers(2, 50, groups)
        return lambda: ps.bayes_factor(ps.OneWay(means, sizes, sds=1))

    yield Race(
        "bayes_factor, 100,000 groups",
        many(100_000),
        "10 × its time at 10,000",
        many(10_000),
        0.8,
        10,
    )

    X = rng.normal(size=(100, 25))
    y = X[:, :3].sum(axis=1) + 2 * rng.normal(size=100)
    np.savetxt(path := folder / "x.csv", np.column_stack([y, X[:, :20]]), delimiter=",")
    setup = f"library(BMS); d <- read.csv('{path}', header=FALSE)"
    theirs = in_r(setup, "bms(d, mcmc='enumerate', g='UIP', user.int=FALSE)", 1)
    yield Race(
        "select_variables, 20 predictors",
        lambda: ps.select_variables(X[:, :20], y),
        "BMS",
        theirs,
        50,
        self_timed=True,
    )
    yield Race(
        "select_variables, 25 predictors",
        lambda: ps.select_variables(X, y),
        "32 × its time at 20",
        lambda: ps.select_variables(X[:, :20], y),
        0.8,
        32,
    )
