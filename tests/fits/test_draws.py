"""Draws that are weighted, repeated, masked, approximate or not converged."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from pytest import approx
from scipy import stats

import priorscope as ps
from priorscope.numerics.draws.ordered import health
from tests.support.chains import normal_chains

FITTED, NEW = {"a": "normal(0, 1)"}, {"a": "normal(0, 0.7)"}


def exact_distance():
    """For the posterior normal(0.8, 0.3) under FITTED."""
    precision = 1 / 0.09 - 1
    model = ps.Estimate(0.8 / 0.09 / precision, precision**-0.5)
    return ps.compare(model, FITTED["a"], NEW["a"]).distance


def importance_sample(rng):
    a = rng.normal(0, 1, 4000)
    return a, stats.norm.logpdf(a, 0.8, 0.3) - stats.norm.logpdf(a)


def nested_sample(rng):
    """In the sampler's order, for a likelihood of 1 ± 0.1 and the prior uniform(-4, 6)."""
    volume = np.cumprod(rng.beta(500, 1, 5000))
    m = 1 + 5 * volume * rng.choice([-1, 1], volume.size)
    return pd.DataFrame({"m": m, "w": stats.norm.pdf(m, 1, 0.1) * -np.diff(volume, prepend=1)})


@pytest.mark.parametrize("column", ["weights", "Weight", "logwt", "log_weight", "lw", "share"])
def test_a_column_that_may_be_weights_is_asked_about(column):
    a, logs = importance_sample(np.random.default_rng(0))
    table = pd.DataFrame({"a": a, column: logs if column[0] == "l" else np.exp(logs)})
    if column == "share":
        table[column] /= table[column].sum()
    with pytest.raises(ps.InputError, match=f"weights='{column}'"):
        ps.Fit(table)
    assert ps.Fit(table, weights=False).quantities.names == ["a", column]
    result = ps.compare(ps.Fit(table, FITTED, weights=column), alternative=NEW)
    assert list(result.distance.index) == ["a"]
    assert result.posteriors[0].loc["a", ["mean", "sd"]].tolist() == approx([0.8, 0.3], abs=0.02)
    assert "are weighted" in result.notes[0]


def test_parameters_that_only_sound_like_weights_are_left_alone():
    x = np.random.default_rng(0).normal(size=(1, 400))
    table = pd.DataFrame({"weight": x[0], "wt": 9 + x[0], "weights[1]": 9 + x[0], "w": 9 + x[0]})
    assert ps.Fit(table).quantities.count == 4
    assert ps.Fit({"weight": 9 + x}).quantities.count == 1


@pytest.mark.parametrize("kind", ["importance", "nested", "repeats"])
def test_errors_cover_the_truth_for_weighted_draws(kind):
    covered = []
    for seed in range(40):
        rng, name, new, exact = np.random.default_rng(seed), "a", NEW, exact_distance()
        if kind == "importance":
            a, logs = importance_sample(rng)
            fit = ps.Fit(pd.DataFrame({"a": a, ".log_weight": logs}), FITTED)
        elif kind == "repeats":
            a = 0.8 + 0.3 * normal_chains(rng, 0.6, (1, 3000))
            fit = ps.Fit({"a": a}, FITTED, weights=rng.geometric(0.3, 3000))
        else:
            fit = ps.Fit(nested_sample(rng), {"m": "uniform(-4, 6)"}, weights="w")
            name, new, exact = "m", {"m": "normal(0, 1, lower=-4, upper=6)"}, 1 - 1 / 1.01
        result = ps.compare(fit, alternative=new)
        assert result.reliable[name]
        assert result.error[name] < exact / 8
        covered.append(abs(result.distance[name] - exact) < 2 * result.error[name])
    assert np.mean(covered) >= 0.85


def test_whole_weights_are_repeats_and_equal_ones_change_nothing():
    rng = np.random.default_rng(0)
    a, counts = rng.normal(0.8, 0.3, 2000), rng.integers(0, 4, 2000)

    def found(values, weights=None):
        fit = ps.Fit({"a": values}, FITTED, weights=weights)
        return ps.compare(fit, alternative=NEW).to_dict()["rows"]

    assert found(a, counts) == found(np.repeat(a, counts))
    assert found(a, np.full(2000, 0.3)) == found(a, np.full(2000, 7)) == found(a)


def test_weights_do_not_hide_a_chain_that_drifts():
    rng = np.random.default_rng(0)
    a = rng.normal(0.8, 0.3, 2000) + np.linspace(0, 1, 2000)
    result = ps.compare(ps.Fit({"a": a}, FITTED, weights=np.exp(-a / 3)), alternative=NEW)
    assert "not converged" in result.notes[0]


def test_our_own_export_reads_back_weighted(tmp_path, cli):
    fit = ps.Fit({"x": np.random.default_rng(1).normal(size=(4, 1000))}, {"x": "flat"})
    tree = ps.compare(fit, alternative={"x": "normal(1, 1, lower=-1)"}).weighted_draws()
    tree.to_netcdf("weighted.nc", engine="h5netcdf")
    change = "--fitted 'x ~ normal(1, 1, lower=-1)' --alternative 'x ~ normal(1, 0.9, lower=-1)'"
    (row,) = cli.rows(f"compare fit --data weighted.nc {change}")
    assert row["mean_before"] == approx(
        stats.truncnorm(-1.5 * 2**0.5, np.inf, 0.5, 0.5**0.5).mean(), abs=0.03
    )
    assert ps.audit(ps.Fit(tree, {"x": "normal(1, 1, lower=-1)"})).findings[0].check != "sampler"
    with pytest.raises(ps.InputError, match="lost their weights"):
        ps.Fit(tree["posterior"].to_dataset())


def test_weights_on_the_command_line(cli):
    nested_sample(np.random.default_rng(0)).rename(columns={"w": "weight"}).to_csv("run.csv")
    line = "power-scale fit --data run.csv --fitted 'm ~ normal(0, 9)'"
    assert "--weights weight" in cli.error(line)
    assert [row["quantity"] for row in cli.rows(f"{line} --weights weight")] == ["m"]
    assert len(cli.rows(f"{line} --weights none")) == 2


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ("nothing", "no column 'nothing'"),
        (np.ones(9), "9 weights for 400"),
        (-np.ones(400), "not negative"),
        (np.r_[np.nan, np.ones(399)], "finite"),
        (np.exp(9 * np.random.default_rng(0).normal(size=400)), "A few draws carry"),
        (np.r_[0.7, np.zeros(399)], "A few draws carry"),
    ],
)
def test_bad_weights(weights, message):
    with pytest.raises(ps.InputError, match=message):
        ps.Fit({"a": np.arange(400.0).reshape(4, 100)}, weights=weights)


def test_polars_draws_read_as_pandas_ones_do():
    polars = pytest.importorskip("polars")
    columns = {
        "a": np.random.default_rng(0).normal(0.8, 0.3, 2000),
        ".chain": np.arange(2000) // 500,
    }
    first, second = (
        ps.compare(ps.Fit(kind(columns), FITTED), alternative=NEW).to_dict()
        for kind in (pd.DataFrame, polars.DataFrame)
    )
    assert first == second


@pytest.mark.parametrize("form", ["array", "chains", "dask", "derived"])
def test_masked_draws_are_withheld(form):
    a = np.random.default_rng(0).normal(0.8, 0.3, (4, 500))
    masked = np.ma.masked_greater(a, 1.6)
    if form == "dask":
        masked = pytest.importorskip("dask.array").from_array(masked, asarray=False)
    if form == "derived":
        fit = ps.Fit({"a": a}, FITTED, derived={"b": lambda d: np.ma.log(d["a"])})
    else:
        fit = ps.Fit({"a": a, "b": list(masked) if form == "chains" else masked}, FITTED)
    assert ps.compare(fit, alternative=NEW).reliable.to_dict() == {"a": True, "b": False}


@pytest.mark.parametrize("column", ["log_g__", "lp_approx__", "log_q__"])
def test_approximations_are_refused_unless_weighted(column):
    a, logs = importance_sample(np.random.default_rng(0))
    table = pd.DataFrame({"a": a, column: stats.norm.logpdf(a)})
    with pytest.raises(ps.InputError, match="approximation"):
        ps.Fit(table)
    result = ps.compare(ps.Fit(table, FITTED, weights=np.exp(logs)), alternative=NEW)
    assert abs(result.distance["a"] - exact_distance()) < 3 * result.error["a"]


def rank_normalised_r_hat(chains):
    """Straight from Vehtari and others (2021)."""
    half = chains.shape[1] // 2
    split = np.vstack([chains[:, :half], chains[:, -half:]])

    def of(values):
        z = stats.norm.ppf((stats.rankdata(values) - 3 / 8) / (values.size + 1 / 4))
        z = z.reshape(values.shape)
        within = z.var(axis=1, ddof=1).mean()
        return np.sqrt((half - 1) / half + z.mean(axis=1).var(ddof=1) / within) if within else 1

    return max(of(split), of(np.abs(split - np.median(split))))


@pytest.mark.parametrize("length", [20, 101, 1000])
@pytest.mark.parametrize(
    "shape", [np.positive, np.exp, np.round, lambda x: 1.0 * (x > 2), lambda x: 1e13 + x]
)
def test_r_hat_is_the_rank_normalised_one(length, shape):
    rng = np.random.default_rng(length)
    rows = shape(
        rng.normal(rng.normal(0, 0.3, (6, 4, 1)), rng.uniform(1, 2, (6, 4, 1)), (6, 4, length))
    )
    found = health(4, rows.reshape(6, -1))["r_hat"]
    assert found == approx([rank_normalised_r_hat(row) for row in rows], abs=2e-3 / length * 20)


def test_a_frozen_chain_of_a_skewed_quantity_is_withheld():
    rng = np.random.default_rng(0)
    tau = np.exp(1 + 2 * rng.normal(size=(4, 1000)))
    tau[0] = 0.02
    fit = ps.Fit({"a": rng.normal(0.8, 0.3, (4, 1000)), "tau": tau}, FITTED)
    assert ps.compare(fit, alternative=NEW).reliable.to_dict() == {"a": True, "tau": False}
    assert ps.power_scale(fit).diagnosis["tau"] == "unreliable"


def weighted_mean(source, weights):
    result = ps.compare(ps.Fit(source, FITTED, weights=weights), alternative=NEW)
    return result.posteriors[0].loc["a", "mean"]


def test_weights_follow_their_draws():
    a, logs = (v.reshape(4, -1) for v in importance_sample(np.random.default_rng(0)))
    places = {"chain": [3, 1, 2, 0], "draw": range(1000)}
    both = xr.Dataset({"a": (tuple(places), a), "w": (tuple(places), np.exp(logs))}, places)
    draw_first = both.transpose("draw", "chain")
    indexed = draw_first.to_dataframe()
    table = indexed.reset_index().sample(frac=1, random_state=0)
    bare, w = table.drop(columns="w"), both["w"]
    for source, weights in [
        (bare, table["w"]),
        (bare, table["w"].to_numpy()),
        (bare, w),
        (indexed[["a"]], indexed["w"]),
        (both[["a"]], indexed["w"]),
        (both[["a"]], w.T.sortby("chain")),
        (both[["a"]], w.stack(sample=("draw", "chain"))),
        (draw_first[["a"]], w.values.T),
        ({"a": a}, w.values.T),
    ]:
        assert weighted_mean(source, weights) == approx(0.8, abs=0.02)
    for source, weights, cause in [
        (bare, table["w"].sort_index(), "another order"),
        (draw_first[["a"]], w.values.T.ravel(), "can't be matched"),
        ({"a": a}, w.values.reshape(8, -1), "can't be matched"),
    ]:
        with pytest.raises(ps.InputError, match=cause):
            ps.Fit(source, weights=weights)


@pytest.mark.parametrize(
    ("column", "base"),
    [
        *((name, None) for name in ("weight__", "is_weight", "psis_weights", "weights_norm")),
        *((name, np.e) for name in ("log_weight__", "importanceLogWeight", "weightlog", "psis_lw")),
        ("log10_weight", 10),
    ],
)
def test_other_names_of_weights(column, base):
    a, logs = importance_sample(np.random.default_rng(0))
    values = (logs - logs.min()) / np.log(base) if base else np.exp(logs)
    columns = {"a": a, column: values}
    for source in [pd.DataFrame(columns), *([columns] if base else [])]:
        with pytest.raises(ps.InputError, match=f"weights='{column}'"):
            ps.Fit(source)
        assert weighted_mean(source, column) == weighted_mean({"a": a}, np.exp(logs))


def test_awkward_names_of_weights():
    a, logs = importance_sample(np.random.default_rng(0))
    with pytest.raises(ps.InputError, match="--weights 'log weight'"):
        ps.Fit(pd.DataFrame({"a": a, "log weight": logs}))
    with pytest.raises(ps.InputError, match="whether the weights are logs"):
        ps.Fit({"a": a, "catalog": np.exp(logs)}, weights="catalog")


def test_empty_chain_columns_are_one_chain_and_a_parameter_may_be_called_iter(tmp_path):
    a, other = np.random.default_rng(0).normal(size=(2, 400))
    columns = {".chain": np.nan, ".iteration": np.nan, ".draw": range(400), "a": a, "iter": other}
    pd.DataFrame(columns).to_csv(tmp_path / "tidy.csv", na_rep="NA", index=False)
    for source in (pd.DataFrame(columns), tmp_path / "tidy.csv"):
        fit = ps.Fit(source)
        assert (fit.draws.chains, fit.quantities.names) == (1, ["a", "iter"])


def test_rstanarms_variational_draws_are_refused():
    a = np.random.default_rng(0).normal(size=400)
    with pytest.raises(ps.InputError, match="approximation"):
        ps.Fit(pd.DataFrame({"a": a, "log-posterior": 0}))
    assert ps.Fit(pd.DataFrame({"a": a, "log-posterior": -(a**2)})).draws.size == 400
