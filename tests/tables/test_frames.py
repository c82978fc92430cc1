"""Frames and series of any library give the same answers, and only numbers count as numbers."""

import subprocess
import sys
from datetime import date, time, timedelta
from decimal import Decimal
from unicodedata import normalize

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xarray as xr
from pytest import approx
from scipy import stats

import priorscope as ps
from priorscope.tables.frames import as_numbers, columns_of, is_frame


def polars():
    return pytest.importorskip("polars")


def arrow():
    return pytest.importorskip("pyarrow")


SERIES = {
    "list": list,
    "objects": lambda v: np.array(v, dtype=object),
    "pandas": pd.Series,
    "pandas nullable": lambda v: pd.Series(v).convert_dtypes(),
    "pandas array": pd.array,
    "pandas index": pd.Index,
    "polars": lambda v: polars().Series(v),
    "arrow": lambda v: arrow().chunked_array([v]),
    "arrow array": lambda v: arrow().array(v),
}
CATEGORIES = {
    "pandas": lambda v: pd.Series(v, dtype="category"),
    "pandas ordered": lambda v: pd.Categorical(v, ordered=True),
    "pandas index": pd.CategoricalIndex,
    "polars": lambda v: polars().Series(v).cast(str).cast(polars().Categorical),
    "arrow": lambda v: arrow().chunked_array([v]).dictionary_encode(),
    "arrow array": lambda v: arrow().array(v).dictionary_encode(),
}
FRAMES = {
    "pandas": pd.DataFrame,
    "polars": lambda v: polars().DataFrame(v),
    "polars lazy": lambda v: polars().LazyFrame(v),
    "arrow": lambda v: arrow().table(v),
}
Y = [1.0, 2.5, 3.0, 5.5, 4.0, 7.0]
ENTRANCES = {
    "summary": lambda v: ps.Poisson(v, 10),
    "observations": ps.Exponential.from_data,
    "exposure": lambda v: ps.Poisson.from_data([1] * 6, exposure=v),
    "t test": ps.TTest.from_data,
    "groups": lambda v: ps.OneWay.from_data(v, list("aaabbb")),
    "X": lambda v: ps.Regression.from_data(v, Y),
    "named X": lambda v: ps.select_variables({"a": v}, Y),
    "y": lambda v: ps.Regression.from_data(Y, v),
    "weights": lambda v: ps.survey_mean(outcomes=[0, 1] * 3, weights=v),
}
CODES = [1, 2, 3, 1, 2, 3]
COMPOSED, DECOMPOSED = (normalize(form, "fève") for form in ("NFC", "NFD"))


def each(name, makers):
    return pytest.mark.parametrize(name, makers.values(), ids=list(makers))


def require_refused(values, cause):
    for enter in ENTRANCES.values():
        with pytest.raises(ps.InputError, match=cause):
            enter(values)


@each("series", SERIES)
@pytest.mark.parametrize(
    "given", [[1, None, 0], [True, None, False], [Decimal(1), None, Decimal(0)]]
)
def test_numbers_and_gaps(series, given):
    np.testing.assert_array_equal(as_numbers(series(given), "x"), [1, np.nan, 0])


@each("categories", CATEGORIES)
def test_categories_are_not_numbers(categories):
    require_refused(categories(CODES), "holds categories")


@pytest.mark.parametrize(
    "make",
    [
        lambda: xr.DataArray(pd.Categorical(CODES)),
        lambda: [pd.Categorical(CODES)],
        lambda: arrow().record_batch({"a": arrow().array(CODES).dictionary_encode()}),
    ],
)
def test_nor_are_categories_inside_something_else(make):
    with pytest.raises(ps.InputError, match="must be a number"):
        as_numbers(make(), "x")


@each("series", SERIES)
@pytest.mark.parametrize("make", [timedelta, lambda day: date(2020, 1, day), time])
def test_times_are_not_numbers(series, make):
    require_refused(series([make(code) for code in CODES]), "dates or durations")


@pytest.mark.parametrize("last", [np.timedelta64(1, "ns"), None, np.nan, 2])
def test_lists_of_numpy_durations_are_not_numbers(last):
    require_refused([*np.array(CODES[:5], dtype="m8[ns]"), last], "dates or durations")


@each("series", SERIES)
def test_codes_in_text_are_not_numbers(series):
    require_refused(series([str(code) for code in CODES]), "holds text")


def test_masked_values_are_missing():
    masked = np.ma.masked_equal([1, -99, 3], -99)
    for given in (masked, masked.astype(object), [masked]):
        np.testing.assert_array_equal(as_numbers(given, "x").ravel(), [1, np.nan, 3])
    words = np.ma.masked_equal(["yes", "no", "yes"], "no")
    assert ps.Binomial.from_data(words, missing="drop").n == 2
    assert ps.Poisson.from_data([1, 2, 4], by=words, missing="drop").total.tolist() == [5]


def test_the_users_array_is_neither_shared_nor_frozen():
    given = np.ones(3)
    read = as_numbers(given, "x")
    given[0] = 2
    assert read[0] == 1


@each("column", SERIES | {f"{name} categories": make for name, make in CATEGORIES.items()})
def test_outcomes_and_group_labels(column):
    by = column(["b", "a", "b", None, "a", "b"])
    for outcomes in ([1, 0, 1, 1, None, 0], ["yes", "no", "Yes", "yes", None, "no"]):
        model = ps.Binomial.from_data(column(outcomes), by=by, missing="drop")
        assert model.batch.labels == ["b", "a"]
        assert (model.successes.tolist(), model.n.tolist()) == ([2, 0], [3, 1])


@each("frame", FRAMES)
def test_a_frame_of_predictors(frame):
    columns = {"z": [1, 2, 4, 3, 7, 5], "a": [True, False, True, True, False, False]}
    design = np.column_stack([np.ones(6), *columns.values()])
    r2 = 1 - np.linalg.lstsq(design, Y)[1][0] / (6 * np.var(Y))
    assert is_frame(frame(columns))
    assert ps.Regression.from_data(frame(columns), Y).r2 == approx(r2)
    assert list(ps.select_variables(frame(columns), Y).predictors) == ["z", "a"]
    np.testing.assert_array_equal(as_numbers(frame(columns), "x"), design[:, 1:])


def test_a_categorical_predictor_is_refused_by_name_unless_it_is_an_indicator():
    with pytest.raises(ps.InputError, match="dose must .* holds categories.*0 and 1"):
        ps.Regression.from_data(pd.DataFrame({"dose": pd.Categorical(CODES)}), Y)
    treated = [0, 0, 1, 0, 1, 1]
    model = ps.Regression.from_data(pd.DataFrame({"treated": pd.Categorical(treated)}), Y)
    assert model.r2 == approx(np.corrcoef(treated, Y)[0, 1] ** 2)


def test_what_is_no_frame():
    result = ps.compare(ps.Binomial(7, 20), "flat", "jeffreys")
    assert not any(
        map(is_frame, [1, "a.csv", {"a": [1]}, np.eye(2), pd.Series({"columns": 1}), result])
    )


@pytest.mark.parametrize(
    "make",
    [
        lambda: pd.DataFrame(np.eye(2), columns=["1", "1"]),
        lambda: pd.DataFrame(np.eye(2), columns=[1, "1"]),
        lambda: arrow().table([[1], [2]], names=["1", "1"]),
    ],
)
def test_repeated_names_are_refused(make):
    assert is_frame(make())
    with pytest.raises(ps.InputError, match="repeats a column's name.*'1'"):
        columns_of(make())


def test_pandas_indexes_label_batches_and_must_agree():
    successes = pd.Series([3, 5], index=["x", "y"], dtype="Int64")
    assert ps.Binomial(successes, 10).batch.labels == ["x", "y"]
    y = pd.Series(Y)[::-1]
    for X in (pd.DataFrame({0: CODES}), pd.Series(CODES)):
        with pytest.raises(ps.InputError, match="different indexes"):
            ps.Regression.from_data(X, y)


def test_numbers_and_arrays_import_no_frame_library():
    code = (
        "import sys, numpy as np, priorscope as ps;"
        "ps.Binomial.from_data(['yes', 'no'], by=np.array([1, 2]));"
        "ps.Regression.from_data(np.array([1, 2, 4, 3]), [1, 2, 3, 5]);"
        "sys.exit(bool({'narwhals', 'pandas'} & {*sys.modules}))"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@each("series", SERIES)
def test_unicode_forms_are_one_group(series):
    by = series([DECOMPOSED, "x²", COMPOSED, "x2"])
    model = ps.Poisson.from_data([1, 2, 4, 8], by=by)
    assert (model.batch.labels, model.total.tolist()) == ([DECOMPOSED, "x²", "x2"], [5, 2, 8])


def test_unicode_forms_in_strata_and_compound_labels():
    found = ps.survey_mean(outcomes=[0, 1] * 10, weights=5, strata=[COMPOSED, DECOMPOSED] * 10)
    assert found.classes == (COMPOSED,)
    model = ps.Poisson.from_data([1, 2], by=[(COMPOSED, 1), (DECOMPOSED, 1)])
    assert model.total.tolist() == [3]


@pytest.mark.parametrize(("saved", "typed"), [(COMPOSED, DECOMPOSED), (DECOMPOSED, COMPOSED)])
@pytest.mark.parametrize("file", ["a.csv", "a.xlsx"])
def test_unicode_forms_in_files(cli, file, saved, typed):
    rows = [(saved, "\N{MICRO SIGN}g"), *zip([saved, typed, saved, "b", "b", "b"], Y, strict=True)]
    pd.DataFrame(rows).to_csv("a.csv", header=False, index=False)
    book = openpyxl.Workbook()
    book.active.title = saved
    for row in rows:
        book.active.append(row)
    book.save("a.xlsx")
    sheet = f"--sheet {typed}" * file.endswith("xlsx")
    options = f"--data {file} {sheet} --column \N{GREEK SMALL LETTER MU}g --group {typed}"
    expected = ps.bayes_factor(ps.TTest(stats.ttest_ind(Y[:3], Y[3:]).statistic, 3, 3))
    assert cli.rows(f"bayes-factor t-test {options}")[0]["log_bf10"] == approx(expected.log_bf10)
