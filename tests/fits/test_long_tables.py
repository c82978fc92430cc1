"""Tables with several rows a draw, as xarray and tidybayes make them."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import priorscope as ps
from tests.support.tables import read

RNG = np.random.default_rng(0)
DIMS = ("chain", "draw")
POSTERIOR = xr.Dataset(
    {
        "mu": (DIMS, RNG.normal(size=(2, 60))),
        "b": ((*DIMS, "city"), RNG.normal(size=(2, 60, 3))),
        "m": ((*DIMS, "city", "dose"), RNG.normal(size=(2, 60, 3, 2))),
        "d": ((*DIMS, "dose"), RNG.normal(size=(2, 60, 2))),
    },
    {"city": ["Oslo", "New York", "Évora"], "dose": [0.5, 2.5]},
)
EXPECTED = read(POSTERIOR)
LONG = POSTERIOR.to_dataframe()
TIDY = {"chain": ".chain", "draw": ".iteration"}


def gather_draws():
    """An index that a variable lacks is NA."""
    parts = [
        array.to_dataframe(".value").reset_index().assign(**{".variable": name})
        for name, array in POSTERIOR.items()
    ]
    return pd.concat(parts, ignore_index=True).rename(columns=TIDY)


def shuffled(table):
    return table.sample(frac=1, random_state=0)


TABLES = {
    "xarray": LONG,
    "without its index": LONG.reset_index(),
    "shuffled": shuffled(LONG.reset_index()),
    "categories": LONG.reset_index().astype({"city": "category", "chain": "category"}),
    "gather_draws": gather_draws(),
    "gather_draws shuffled": shuffled(gather_draws()),
    "melted": pd.DataFrame({k: np.ravel(v) for k, v in EXPECTED.items()})
    .assign(Chain=np.arange(120) // 60, Iteration=np.arange(120) % 60)
    .melt(["Iteration", "Chain"], var_name="Parameter"),
}


@pytest.mark.parametrize("table", TABLES.values(), ids=list(TABLES))
def test_long_tables_hold_the_same_draws(table, tmp_path):
    assert read(table) == EXPECTED
    for name, options in {
        "a.csv.gz": {},
        "a.txt": {"sep": " ", "na_rep": "NA"},
        "b.csv": {"sep": ";", "decimal": ","},
    }.items():
        table.to_csv(tmp_path / name, index=table is LONG, **options)
        assert read(tmp_path / name) == EXPECTED


@pytest.mark.parametrize("table", [LONG.reset_index(), gather_draws()])
def test_in_polars_arrow_and_parquet(table, tmp_path):
    polars, arrow = pytest.importorskip("polars"), pytest.importorskip("pyarrow")
    polars.from_pandas(table).write_parquet(tmp_path / "a.parquet")
    LONG.to_parquet(tmp_path / "b.parquet")
    frames = polars.from_pandas(table).lazy(), arrow.Table.from_pandas(table)
    for source in (*frames, tmp_path / "a.parquet", tmp_path / "b.parquet"):
        assert read(source) == EXPECTED


def test_a_column_of_lists_is_a_vector():
    polars = pytest.importorskip("polars")
    b = RNG.normal(size=(50, 3))
    for column in (b, b.tolist()):
        assert read(polars.DataFrame({"b": column})) == read({"b": b[None]})


@pytest.mark.parametrize("order", [["draw", "city"], ["city", "draw"]])
def test_without_a_column_of_chains(order):
    one = POSTERIOR[["mu", "b"]].isel(chain=0)
    assert read(one.to_dataframe(order)) == read(one)
    stacked = POSTERIOR["mu"].to_dataframe().reset_index().drop(columns="chain")
    assert read(stacked) == {"mu": EXPECTED["mu"]}


def test_a_groups_effect_is_not_counted_once_for_each_member():
    table = LONG.reset_index().query("dose == 0.5")[[*DIMS, "city", "b"]]
    table["land"] = np.where(table["city"] == "New York", "US", "Europe")
    table["a"] = table.groupby([*DIMS, "land"])["b"].transform("sum")
    assert list(read(table)) == ["b[Oslo]", "b[New York]", "b[Évora]", "a[Europe]", "a[US]"]


def test_ranks_are_no_index_and_padding_is_no_element():
    b = POSTERIOR["b"].drop_vars("city")
    ranks = b.copy(data=b.values.argsort().argsort())
    both = xr.Dataset({"rank": ranks, "b": b, "short": b.where(b["city"] < 2) + 1})
    table = both.to_dataframe().reset_index()[[*DIMS, "rank", "city", "b", "short"]]
    assert read(table) == {k: v for k, v in read(both).items() if k != "short[2]"}


def test_divergences_and_weights_count_once_a_draw():
    weights = np.exp(POSTERIOR["mu"] / 4)
    table = POSTERIOR.assign(divergent__=POSTERIOR["mu"] > 1, w=weights).to_dataframe()
    assert ps.Fit(table, weights="w").draws.divergences == (POSTERIOR["mu"] > 1).sum()
    assert read(table, weights="w") == read(POSTERIOR, weights=weights)


def test_a_random_subset_of_tidybayes_draws_is_one_chain():
    table = POSTERIOR["mu"].to_dataframe().reset_index().rename(columns=TIDY)
    table[".draw"] = table.index + 1
    some = table.sample(31, random_state=0)
    assert read(some) == {"mu": [some.sort_index()["mu"].tolist()]}
    with pytest.raises(ps.InputError, match="unequal lengths"):
        ps.Fit(table[:-9])


def two_fits(**columns):
    one = POSTERIOR["mu"].to_dataframe().reset_index()
    both = pd.concat([one, one.assign(mu=one["mu"] + 1)], ignore_index=True)
    return both.assign(**{name: np.repeat(pair, 120) for name, pair in columns.items()})


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (two_fits(), "Two fits may be stacked"),
        (two_fits(model=["tight", "wide"]), "'model' seems to tell runs or fits apart"),
        (POSTERIOR["mu"].rename(chain="chain_id").to_dataframe().reset_index(), "call it chain"),
        (two_fits(which=[1, 2]).eval("lp__ = -mu**2"), "differ in lp__"),
        (LONG[:-1], "6 rows for one chain and draw, and only 5"),
        (LONG.reset_index().drop(columns="city"), "no index that tells them apart"),
        (LONG.assign(sign=np.where(LONG["mu"] > 0, "up", "down")), "'sign' .* holds text"),
        (gather_draws().drop(columns=".iteration"), "no column that counts draws"),
        (LONG.reset_index().drop(columns=["draw", "city"]), "long form"),
    ],
)
def test_what_is_not_one_fits_long_table(table, message):
    with pytest.raises(ps.InputError, match=message):
        ps.Fit(table)
