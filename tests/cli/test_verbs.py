"""Every verb gives the same on the command line as in Python, in every format."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import priorscope as ps

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"y": RNG.normal(size=60), "x": RNG.normal(size=60)}).round(2)
TABLE = TABLE.assign(g=["a", "b"] * 30, hit=TABLE["y"] > 0, w=[10, 30] * 30)
DRAWS = pd.DataFrame(RNG.normal(0, 0.3, (400, 8)).round(2), columns=[f"b[{i}]" for i in range(8)])
FIT = "fit --data draws.csv --fitted 'b ~ normal(0, 1)'"


def fit():
    return ps.Fit(DRAWS, {"b": "normal(0, 1)"})


CALLS = {
    "bayes-factor t-test --t -2.8 --n 30 --null -0.1:0.1": lambda: ps.bayes_factor(
        ps.TTest(-2.8, 30), null=(-0.1, 0.1)
    ),
    "bayes-factor ttest --data in.csv --column y --group g": lambda: ps.bayes_factor(
        ps.TTest.from_data(TABLE.y[::2], TABLE.y[1::2])
    ),
    "bayes-factor t-test --data in.csv --column y --paired-with x": lambda: ps.bayes_factor(
        ps.TTest.from_data(TABLE.y, TABLE.x, True)
    ),
    "bayes-factor t-test --data in.csv --t y --n 30": lambda: ps.bayes_factor(
        ps.TTest(TABLE.y, 30, labels=range(1, 61))
    ),
    "bayes-factor binomial --successes 3 --n 12 --prior flat --null 0.5": lambda: ps.bayes_factor(
        ps.Binomial(3, 12), "flat", 0.5
    ),
    "bayes-factor one-way --data in.csv --column y --group g --sigma 1 --null-mean 0 --prior 'normal(0, 1)'": lambda: (
        ps.bayes_factor(ps.OneWay.from_data(TABLE.y, TABLE.g, 1, 0), "normal(0, 1)")
    ),
    "bayes-factor one-way --means '-1 2' --sizes 5 --sds '1 2'": lambda: ps.bayes_factor(
        ps.OneWay([-1, 2], 5, sds=[1, 2])
    ),
    "bayes-factor group-variances --data in.csv --column y --group g --prior 'gamma(2, 2)'": lambda: (
        ps.bayes_factor(ps.GroupVariances.from_data(TABLE.y, TABLE.g), "gamma(2, 2)")
    ),
    "bayes-factor regression --data in.csv --column y --predictors x w": lambda: ps.bayes_factor(
        ps.Regression.from_data(TABLE[["x", "w"]], TABLE.y)
    ),
    "bayes-factor-law --sizes 10 --groups 50 --sigma 1 --prior-sd 1 --true-sd 0.3": lambda: (
        ps.bayes_factor_law([10] * 50, 1, 1, 0.3)
    ),
    "select-variables --data in.csv --column y --predictors x w --inclusion 0.2": lambda: (
        ps.select_variables(TABLE[["x", "w"]], TABLE.y, 0.2)
    ),
    "survey-mean --successes 3 --n 4 --population 10": lambda: ps.survey_mean(
        successes=3, n=4, population=10
    ),
    "survey-mean --data in.csv --outcomes hit --weights w --strata g --fpc": lambda: ps.survey_mean(
        outcomes=TABLE.hit, weights=TABLE.w, strata=TABLE.g, fpc=True
    ),
    "compare difference --arms binomial --first 'successes=14 n=24' --second 'successes=1, n=6' --prior flat --prior flat --alternative flat --alternative '0.8*beta(11, 32) + 0.2*beta(1, 1)' --decision 'P(theta > 0) > 0.975'": lambda: (
        ps.compare(
            ps.Difference(ps.Binomial(14, 24), ps.Binomial(1, 6)),
            ("flat", "flat"),
            ("flat", "0.8*beta(11, 32) + 0.2*beta(1, 1)"),
            "P(theta > 0) > 0.975",
        )
    ),
    "sweep difference --arms binomial --data in.csv --column hit --group g --prior flat --prior 'beta(a, a)' --over a=1:9 --points 3 --decision 'P(theta > 0) > 0.5'": lambda: (
        ps.sweep(
            ps.Difference(
                ps.Binomial.from_data(TABLE.hit[::2]), ps.Binomial.from_data(TABLE.hit[1::2])
            ),
            ("flat", "beta(a, a)"),
            {"a": (1, 9)},
            "P(theta > 0) > 0.5",
            points=3,
        )
    ),
    "sweep t-test --t 2.8 --n 30 --prior 'jzs(r)' --over r=0.01:3 --points 9 --decision 'BF10 > 3'": lambda: (
        ps.sweep(ps.TTest(2.8, 30), "jzs(r)", {"r": (0.01, 3)}, "BF10 > 3", points=9)
    ),
    "sweep estimate --value 1 --se 0.5 --prior 'normal(m, s)' --over m=-1:1 --over 's=0.5 1 2' --decision 'P(theta > 0) > 0.95'": lambda: (
        ps.sweep(
            ps.Estimate(1, 0.5),
            "normal(m, s)",
            {"m": (-1, 1), "s": [0.5, 1, 2]},
            "P(theta > 0) > 0.95",
        )
    ),
    f"sweep {FIT} --prior 'b[0] ~ normal(m, 1)' --over m=-9:9 --points 25 --decision 'P(b[0] > 0) > 0.6'": lambda: (
        ps.sweep(fit(), {"b[0]": "normal(m, 1)"}, {"m": (-9, 9)}, "P(b[0] > 0) > 0.6", points=25)
    ),
    "worst-case binomial --successes 7 --n 20 --prior 'beta(2, 2)' --decision 'P(theta < 0.5) > 0.8'": lambda: (
        ps.worst_case(ps.Binomial(7, 20), "beta(2, 2)", decision="P(theta < 0.5) > 0.8")
    ),
    f"worst-case {FIT} --parameter b[1]": lambda: ps.worst_case(fit(), "b[1]"),
    "washout-size poisson --total 31 --n 10 --prior jeffreys --alternative 'gamma(9, 1)' --relative 0.1": lambda: (
        ps.washout_size(ps.Poisson(31, 10), "jeffreys", "gamma(9, 1)", relative=0.1)
    ),
    "prior-ess binomial --successes 7 --n 20 --prior 'beta(11, 32)'": lambda: ps.prior_ess(
        ps.Binomial(7, 20), "beta(11, 32)"
    ),
    "conflict poisson --total 31 --n 10 --prior 'gamma(9, 1)'": lambda: ps.conflict(
        ps.Poisson(31, 10), "gamma(9, 1)"
    ),
    "across-outcomes binomial --n 20 --prior flat --alternative 'beta(11, 32)'": lambda: (
        ps.across_outcomes(ps.Binomial, "flat", "beta(11, 32)", n=20)
    ),
    f"check-iid {FIT}": lambda: ps.check_iid(fit()),
    f"power-scale {FIT}": lambda: ps.power_scale(fit()),
}


@pytest.mark.parametrize("line", CALLS)
def test_a_verb(cli, line):
    TABLE.to_csv("in.csv", index=False)
    DRAWS.to_csv("draws.csv", index=False)
    result = CALLS[line]()
    assert cli.rows(line) == result.to_dict()["rows"]
    assert cli.text(f"{line} --plot out.png").startswith(str(result)[:30])
    assert Path("out.png").read_bytes().startswith(b"\x89PNG")
    assert len(cli.text(f"{line} --format csv").splitlines()) == len(result.to_frame()) + 1
    assert "<p>" in result._repr_html_()


def test_marginal_likelihood_as_a_table_and_a_plot(cli):
    draws = np.random.default_rng(0).normal(0.5, 0.5**0.5, 4000)
    np.savetxt("draws.csv", draws, header="x", comments="")
    Path("model.py").write_text("def f(d): return -(d['x'] - 1) ** 2 / 2")
    options = (
        "--data draws.csv --fitted 'x ~ normal(0, 1)' --log-likelihood model.py:f --plot a.svg"
    )
    (row,) = cli.rows(f"marginal-likelihood {options}")
    assert abs(row["log_value"] + 0.25 + np.log(2) / 2) < 3 * row["error"] < 0.01
    assert "<svg" in Path("a.svg").read_text()
