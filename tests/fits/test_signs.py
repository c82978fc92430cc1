"""Columns whose names could be a parameter's, and whose values show that they are not."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import priorscope as ps

SIZE = 2000


def variational(rng, size):
    """As Stan's full-rank ADVI writes them, with a positive parameter."""
    eta = rng.normal(size=(SIZE, size))
    theta = eta @ rng.normal(size=(size, size)) / size
    table = pd.DataFrame(theta).add_prefix("b").assign(b0=np.exp(theta[:, 0]))
    return table, -(eta**2).sum(axis=1) / 2


@pytest.mark.parametrize("size", [1, 5, 300])
@pytest.mark.parametrize("names", [["log_g"], ["log_p", "log_g"], ["log_q"], ["lp_approx"]])
def test_an_approximations_density_is_known_without_its_underscores(size, names):
    table, density = variational(np.random.default_rng(size), size)
    with pytest.raises(ps.InputError, match=f"approximation.*{names[-1]}"):
        ps.Fit(table.assign(**dict.fromkeys(names, density)))


def test_parameters_called_log_g_and_log_p_are_quantities():
    rng = np.random.default_rng(0)
    log_g, log_p = rng.normal(4.4, 1, (2, SIZE))
    for b in (log_g + rng.normal(size=SIZE), rng.normal(0, np.exp(log_g / 2))):
        assert ps.Fit(pd.DataFrame({"b": b, "log_g": log_g, "log_p": log_p})).quantities.count == 3


def importance_sample():
    """From normal(0, 1.5) for a posterior that is normal(1, 1), with the log weights."""
    table = pd.DataFrame(np.random.default_rng(0).normal(0, 1.5, (SIZE, 2)), columns=["a", "b"])
    return table, (stats.norm.logpdf(table, 1) - stats.norm.logpdf(table, 0, 1.5)).sum(axis=1)


@pytest.mark.parametrize("kept", [["a", "b"], ["a"]])
@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("w", lambda w: w / w.mean()),
        ("wt", lambda w: w / w.max()),
        ("iw", lambda w: 7 * w),
        ("log_iw", lambda w: np.log(7 * w)),
        ("log_ratio", lambda w: np.log(w / w.sum())),
        ("log_ratios", lambda w: np.log(w / w.max())),
    ],
)
def test_normalised_weights_are_asked_about_under_short_names(name, form, kept):
    table, logs = importance_sample()
    table = table[kept].assign(**{name: form(np.exp(logs))}).round(6)
    with pytest.raises(ps.InputError, match=f"{name!r} may hold the draws' weights"):
        ps.Fit(table)
    assert ps.Fit(table, weights=name).quantities.shaped("a").mean() == pytest.approx(1, abs=0.1)


def test_raw_weights_are_known_as_a_function_of_the_draws():
    table, logs = importance_sample()
    table["w"] = 7 * np.exp(logs)
    for draws in (table, {name: column.to_numpy() for name, column in table.items()}):
        with pytest.raises(ps.InputError, match="'w' may hold"):
            ps.Fit(draws)


def test_counts_of_repeats_and_a_samplers_own_column_are_asked_about():
    rng = np.random.default_rng(0)
    for name, w in {"w": rng.geometric(0.3, SIZE), "w__": rng.uniform(1, 2, SIZE)}.items():
        with pytest.raises(ps.InputError, match=f"{name!r} may hold"):
            ps.Fit(pd.DataFrame({"b": rng.normal(size=SIZE), name: w}))


@pytest.mark.parametrize(
    ("name", "message"),
    [("log_g", "approximation.*log_g"), ("lp_approx", "approximation"), ("w", "'w' may hold")],
)
def test_the_same_names_among_arvizs_sample_stats(name, message):
    b, other = np.random.default_rng(0).uniform(size=(2, 1, SIZE))
    groups = {"posterior": {"b": b}, "sample_stats": {name: other}}
    tree = xr.DataTree.from_dict(
        {
            group: xr.Dataset({key: (("chain", "draw"), v) for key, v in variables.items()})
            for group, variables in groups.items()
        }
    )
    with pytest.raises(ps.InputError, match=message):
        ps.Fit(tree)


@pytest.mark.parametrize("name", ["w", "wt", "log_ratio"])
def test_a_parameter_with_a_short_name_is_not_asked_about(name):
    rng = np.random.default_rng(0)
    b, noise = rng.normal(size=(2, SIZE))
    ridge, funnel = 5 - b + 0.003 * noise, np.abs(b * noise)
    for w in (rng.beta(2, 2, SIZE), rng.lognormal(0, 2, SIZE), 1 + 0.01 * noise, ridge, funnel, b):
        assert ps.Fit(pd.DataFrame({"b": b, name: w})).quantities.count == 2


@pytest.mark.parametrize("chains", [None, np.tile(np.repeat([1, 2], 100), 3)])
def test_a_long_table_in_blocks_is_refused(chains):
    value = np.random.default_rng(0).normal(size=600)  # alike, so R-hat would pass them
    table = pd.DataFrame({"school": np.repeat([3, 1, 2], 200), "theta": value})
    with pytest.raises(ps.InputError, match="'school' is constant in blocks"):
        ps.Fit(table if chains is None else table.assign(chain=chains))


def test_a_sticky_discrete_parameter_is_no_index():
    table = pd.DataFrame({"k": np.repeat([1, 2, 1], [150, 250, 200]), "x": np.arange(600) / 7})
    assert ps.Fit(table).quantities.count == 2
