import itertools

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import special, stats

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


def unit_information(r2, n, k):
    return (1 + n) ** ((n - 1 - k) / 2) / (1 + n * (1 - r2)) ** ((n - 1) / 2)


def hyper_g(r2, n, k):
    return special.hyp2f1((n - 1) / 2, 1, (k + 3) / 2, r2) / (k + 1)


@pytest.mark.parametrize(
    ("slab", "bayes_factor"), [("unit_information", unit_information), ("hyper_g(3)", hyper_g)]
)
def test_a_beta_prior_on_inclusion_against_least_squares(slab, bayes_factor):
    """With Liang and others' closed forms for each model's Bayes factor."""
    rng, n = np.random.default_rng(0), 30
    X = pd.DataFrame(rng.normal(size=(n, 4)) + rng.normal(size=(n, 1)), columns=list("abcd"))
    y = X @ [0.8, 0, 0.4, 0] + rng.normal(size=n)

    def explained(mask):
        design = np.column_stack([np.ones(n), X.loc[:, mask]])
        return 1 - np.var(y - design @ np.linalg.lstsq(design, y)[0]) / np.var(y)

    masks = np.array(list(itertools.product([False, True], repeat=4)))
    sizes, prior_size = masks.sum(axis=1), stats.betabinom(4, 1, 2)
    factors = bayes_factor(np.array([explained(mask) for mask in masks]), n, sizes)
    posterior = factors * prior_size.pmf(sizes) / special.comb(4, sizes)
    posterior /= posterior.sum()

    result = ps.select_variables(X, y, "beta(1, 2)", slab)
    assert result.inclusion.tolist() == approx(posterior @ masks, abs=1e-7)
    assert result.size.pmf(range(5)) == approx(np.bincount(sizes, posterior), abs=1e-7)
    assert result.prior_size.pmf(range(5)) == approx(prior_size.pmf(range(5)))
    assert result.top_models["predictors"][0] == tuple(X.columns[masks[posterior.argmax()]])


def test_selection_refuses_what_it_cannot_do():
    X = np.random.default_rng(0).normal(size=(40, 27))
    with pytest.raises(ps.InputError, match="26 predictors"):
        ps.select_variables(X[:, :26], X[:, 26])
    with pytest.raises(ps.InputError, match="collinear: c is"):
        ps.select_variables({"a": X[:, 0], "b": X[:, 1], "c": X[:, 0] - X[:, 1]}, X[:, 2])
