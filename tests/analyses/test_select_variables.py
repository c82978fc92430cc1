import itertools

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import priorscope as ps
from priorscope.numerics import subsets
from tests.support.files import reference, shared


@pytest.mark.parametrize(
    "case", [c for c in reference("regression") if "g" in c], ids=lambda c: c["id"]
)
def test_selection_against_bms(case):
    table, p, size = (
        pd.read_csv(shared(f"data/{case['data']}")),
        len(case["predictors"]),
        case["prior_mean_size"],
    )
    inclusion = {"uniform": 0.5, "fixed": size / p, "random": f"beta(1, {(p - size) / size})"}[
        case["model_prior"]
    ]
    slab = f"hyper_g({case['hyper_a']})" if case["hyper_a"] else "unit_information"
    result = ps.select_variables(
        table[case["predictors"]], table[case["response"]], inclusion, slab
    )
    assert result.inclusion.tolist() == approx(case["inclusion"], abs=1e-7)
    assert result.size.pmf(range(p + 1)) == approx(case["posterior_size_pmf"], abs=1e-4)
    assert set(result.top_models["predictors"][0]) == set(np.ravel(case["top_model"]))


@pytest.mark.parametrize("slab", ["jzs", "hyper_g(3)", "g(50)"])
@pytest.mark.parametrize("n", [12, 20_000])
def test_selection_against_one_model_at_a_time(slab, n, monkeypatch):
    monkeypatch.setattr(subsets, "_BLOCK_PREDICTORS", 3)
    rng = np.random.default_rng(n)
    X = rng.normal(size=(n, 5)) + rng.normal(size=(n, 1))
    y = X @ [2, 3 / n**0.5, 0, 0, 0] + rng.normal(size=n)
    masks = np.array(list(itertools.product([False, True], repeat=5)))
    logs = np.array(
        [
            0,
            *(
                ps.bayes_factor(ps.Regression.from_data(X[:, m], y), slab).log_bf10
                for m in masks[1:]
            ),
        ]
    )
    weights = np.exp(logs - logs.max()) * 0.25 ** masks.sum(axis=1)
    result = ps.select_variables(X, y, 0.2, slab)
    assert result.inclusion.tolist() == approx(weights @ masks / weights.sum(), abs=1e-7)
    assert result.top_models["probability"][0] == approx(weights.max() / weights.sum())
    assert (result.prior_size.mean(), result.size.mean()) == approx((1, result.inclusion.sum()))


def test_selection_refuses_what_it_cannot_do():
    X = np.random.default_rng(0).normal(size=(40, 27))
    with pytest.raises(ps.InputError, match="26 predictors"):
        ps.select_variables(X[:, :26], X[:, 26])
    with pytest.raises(ps.InputError, match="collinear: c is"):
        ps.select_variables({"a": X[:, 0], "b": X[:, 1], "c": X[:, 0] - X[:, 1]}, X[:, 2])
