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
