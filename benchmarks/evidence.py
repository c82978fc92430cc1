"""Bayes factors, variable selection and surveys. R needs BayesFactor, BMS and survey."""

import numpy as np

import priorscope as ps
from benchmarks import peers
from benchmarks.harness import Python, R, Race
from benchmarks.inputs import one_or_many, saved


def _reading(package, path):
    return f"suppressMessages(library({package})); d <- read.csv('{path}')"


def t_test(rng, folder):
    for rows in (1, 1000, 10_000):
        t = rng.normal(1, 2, rows)
        options = ("t", "--data", saved(folder / "t.csv", t=t)) if rows > 1 else (t[0],)
        yield Race(
            "`bayes_factor`, t test",
            f"{rows:,}",
            lambda: ps.bayes_factor(ps.TTest(t if rows > 1 else rng.normal(1, 2), 30)),
            Python("pingouin", peers.t_test),
            ["bayes-factor", "t-test", "--n", 30, "--t", *options],
            rows,
            10 if rows > 1 else 2,
        )


def one_way(rng, folder):
    for groups in (3, 20, 200):
        labels = np.repeat(np.arange(groups), 10)
        values = rng.normal(0, 0.3, groups)[labels] + rng.normal(size=labels.size)
        path = saved(folder / "groups.csv", y=values, g=labels)
        setup = f"{_reading('BayesFactor', path)}; d$g <- factor(d$g)"
        yield Race(
            "`bayes_factor`, one-way",
            f"{groups} groups",
            lambda: ps.bayes_factor(ps.OneWay.from_data(values, labels)),
            R("BayesFactor", setup, "anovaBF(y ~ g, d, progress=FALSE)"),
            ["bayes-factor", "one-way", "--data", path, "--column", "y", "--group", "g"],
            target=5,
        )


def regression(rng, folder):
    for rows in (1, 1000, 10_000):
        r2 = rng.uniform(0.05, 0.6, rows)
        path = saved(folder / "r2.csv", r2=r2)
        yield Race(
            "`bayes_factor`, regression",
            f"{rows:,}",
            lambda: ps.bayes_factor(ps.Regression(one_or_many(r2), 60, 3)),
            R("BayesFactor", _reading("BayesFactor", path), "linearReg.R2stat(60, 3, d$r2[1])"),
            ["bayes-factor", "regression", "--data", path, "--r2", "r2", "--n", 60, "--p", 3],
            rows,
        )


def bayes_factor_law(rng, folder):
    for groups in (5, 50, 500):
        sizes = rng.integers(5, 30, groups).tolist()
        yield Race(
            "`bayes_factor_law`",
            f"{groups} groups",
            lambda: ps.bayes_factor_law(sizes, 1, 1, true_sd=0.3),
            Python("10,000 draws", peers.law_by_draws, sizes),
            [
                "bayes-factor-law",
                "--sizes",
                " ".join(map(str, sizes)),
                "--sigma",
                1,
                "--prior-sd",
                1,
                "--true-sd",
                0.3,
            ],
        )


def select_variables(rng, folder):
    for count in (8, 17, 20):
        X = {f"x{j}": rng.normal(size=100) for j in range(count)}
        y = X["x0"] + X["x1"] + 2 * rng.normal(size=100)
        path = saved(folder / "predictors.csv", y=y, **X)
        yield Race(
            "`select_variables`",
            f"{count} predictors",
            lambda: ps.select_variables(X, y),
            R("BMS", _reading("BMS", path), "bms(d, mcmc='enumerate', g='UIP', user.int=FALSE)"),
            ["select-variables", "--data", path, "--column", "y"],
            target=50 if count == 20 else 2,
        )


def survey_mean(rng, folder):
    for units in (200, 10_000, 100_000):
        strata = rng.integers(5, size=units)
        y, weights = rng.binomial(1, 0.3 + 0.05 * strata), rng.uniform(5, 50, 5)[strata]
        path = saved(folder / "survey.csv", y=y, w=weights, s=strata)
        call = (
            "{s <- svydesign(~1, strata=~s, weights=~w, data=d); svymean(~y, s); svytotal(~y, s)}"
        )
        yield Race(
            "`survey_mean`",
            f"{units:,} units",
            lambda: ps.survey_mean(outcomes=y, weights=weights, strata=strata),
            R("survey", _reading("survey", path), call),
            ["survey-mean", "--data", path, "--outcomes", "y", "--weights", "w", "--strata", "s"],
        )


def growth(rng, folder):
    """Time should grow no faster than the work."""
    for task, function, size, smaller, factor in (
        ("`bayes_factor`, one-way", peers.many_groups, 100_000, 10_000, 10),
        ("`select_variables`", peers.many_predictors, 25, 20, 32),
    ):
        peer, unit = (
            Python(f"{factor} × itself at {smaller:,}", function, smaller),
            function.__name__[5:],
        )
        yield Race(task, f"{size:,} {unit}", lambda: function(size), peer, calls=factor, target=0.8)


TASKS = [t_test, one_way, regression, bayes_factor_law, select_variables, survey_mean, growth]
