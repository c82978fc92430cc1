import csv
import io
import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest
from pytest import approx

import priorscope as ps

PRIORS = "--prior flat --alternative 'normal(1, 1)'"
MEANS = f"compare normal-mean --data in.csv --column 'dose mg' --by site --sigma 1 {PRIORS}"
CLEAN = "site,dose mg\nZürich,1.5\nGenève,-2.25\nZürich,1003.5\n"


@pytest.mark.parametrize(
    ("options", "model"),
    [
        ("binomial --successes 7 --n 20", ps.Binomial(7, 20)),
        ("poisson --total 7 --n 2.5", ps.Poisson(7, 2.5)),
        ("exponential --total 2.5 --n 7", ps.Exponential(2.5, 7)),
        ("normal-mean --mean -1e-1 --n 7 --sigma 2", ps.NormalMean(-0.1, 7, 2)),
        ("normal-variance --sum-sq 5 --n 7", ps.NormalVariance(5, 7)),
        ("normal-sd --sum-sq 5 --n 7", ps.NormalSD(5, 7)),
        ("estimate --value -2 --se 1", ps.Estimate(-2, 1)),
        ("estimate --ratio 0.8 --low 0.64 --high 1", ps.Estimate.from_ratio(0.8, 0.64, 1)),
    ],
)
def test_every_model_prints_what_python_returns(cli, options, model):
    assert (
        cli.json(f"compare {options} {PRIORS}")
        == ps.compare(model, "flat", "normal(1, 1)").to_dict()
    )


def test_a_likelihood_from_a_file(cli):
    Path("own.py").write_text("def f(t):\n    return -t * t / 2\n")
    (row,) = cli.rows(f"compare likelihood --log-likelihood own.py:f --support -inf inf {PRIORS}")
    assert row["mean_after"] == approx(0.5)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        f"{CLEAN}Total,1002.75\n".encode(),
        CLEAN.replace("\n", "\r\n").encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", ";").replace(".", ",").replace("1003", "1.003").encode(),
        ("Doses, by site\n\n" + CLEAN.replace("\n", "\n,\n")).encode(),
        CLEAN.replace("site,dose mg", " SITE , Dose_MG ").replace("1003.5", '"1,003.5"').encode(),
    ],
)
def test_files_as_people_save_them(cli, content):
    Path("in.csv").write_bytes(content)
    assert [(row["label"], row["mean"]) for row in cli.rows(MEANS)] == [
        ("Zürich", 502.5),
        ("Genève", -2.25),
    ]


def test_a_workbook_with_a_title_and_booleans(cli):
    book = openpyxl.Workbook()
    for row in (["Trial"], [], ["arm", "Cured"], [1, True], [1, "no"], [2, 1], [2, None]):
        book.active.append(row)
    book.save("in.xlsx")
    result = cli.json(f"compare binomial --data in.xlsx --column cured --by arm {PRIORS}")
    assert [(r["label"], r["successes"], r["n"]) for r in result["rows"]] == [
        ("1", 1, 2),
        ("2", 1, 1),
    ]
    assert "1 of 4" in result["notes"][0]


def test_one_column_with_decimal_commas_and_a_gap(cli):
    Path("in.csv").write_text("x\n1,5\n\nNA\n2,5\n")
    result = cli.json(f"compare normal-mean --data in.csv --column x --sigma 1 {PRIORS}")
    assert (result["rows"][0]["mean"], result["rows"][0]["n"], len(result["notes"])) == (2, 2, 2)


def test_summary_columns_by_row_and_by_group(cli):
    Path("in.csv").write_text("arm,r,n\na,1,10\nb,,10\na,3,20\n")
    line = f"compare binomial --data in.csv --successes r --n n {PRIORS}"
    assert [(row["label"], row["n"]) for row in cli.rows(line)] == [(1, 10), (3, 20)]
    assert [(row["successes"], row["n"]) for row in cli.rows(f"{line} --by arm")] == [(4, 30)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("site;dose mg\na;1,234\n", "--decimal"),
        ("site;dose mg\na;1.234\n", "--decimal"),
        ("site;dose mg\na;1,5\na;2.5\n", "decimal comma"),
        ("site,dose mg\na,1,5\n", "3 cells"),
        ("site,dose mg\na,1\n\na,<5\n", "Line 4"),
        ("site,dose\na,1\n", "Did you mean 'dose'"),
        ("site,dose mg,dose mg\na,1,2\n", "2 columns"),
        ('site,dose mg\n"a,1\nb,2\n', "line 3"),
        ("site,dose mg\n", "no rows"),
        ("site\tdose mg\na\t1.200\na\t950\n", "--decimal"),
        ("site,dose mg\na,1\nTotal,7\n", "does not add up"),
        ("", "empty"),
        ("\0\1\2\3", "not a table"),
    ],
)
def test_bad_files(cli, content, message):
    Path("in.csv").write_text(content)
    assert message in cli.error(MEANS)


def test_totals_are_told_from_groups_and_numbers_from_column_names(cli):
    Path("in.csv").write_text(
        "g,2020\nTotal deaths,13\nGood,1\nAverage,5\nPoor,3\nAverage,4\nSource: x,\n"
    )
    rows = cli.rows(f"compare poisson --data in.csv --total 2020 --n 1 --by g {PRIORS}")
    assert [(row["label"], row["total"]) for row in rows] == [
        ("Good", 1),
        ("Average", 9),
        ("Poor", 3),
    ]


def test_errors_name_the_line(cli):
    Path("in.csv").write_text("Title\nr,n\n1,10\n,3\n11,10\n")
    assert "line 5 of in.csv" in cli.error(
        f"compare binomial --data in.csv --successes r --n n {PRIORS}"
    )
    assert "line 5 of in.csv" in cli.error(f"compare binomial --data in.csv --column r {PRIORS}")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("binomal --successes 1 --n 2", "Did you mean 'binomial'"),
        ("binomial --successes 1", "--n is missing"),
        ("binomial --successes 1 --n 2 --sigma 1", "--sigma does not apply"),
        ("binomial --successes 1 --n 2 --bogus", "--bogus"),
        ("estimate --value 1,5 --se 1", "point for decimals"),
        ("poisson --data nowhere.csv --column x", "No such file"),
        ("poisson --total 1 --n 2 --plot nowhere/a.png", "Can't write"),
    ],
)
def test_bad_options(cli, options, message):
    assert message in cli.error(f"compare {options} {PRIORS}")


def test_csv_keeps_formulas_as_text_and_plots_are_written(cli):
    Path("in.csv").write_text("site,dose mg\n=1+1,1\n[bold],2\n")
    rows = csv.DictReader(io.StringIO(cli.text(f"{MEANS} --format csv --plot out.svg")))
    assert [row["label"] for row in rows] == ["'=1+1", "[bold]"]
    assert "<svg" in Path("out.svg").read_text()


def test_a_real_process_reads_standard_input_without_heavy_imports():
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "priorscope",
        "compare",
        "poisson",
        "--data",
        "-",
    ]
    command += ["--column", "x", "--prior", "flat", "--alternative", "half_normal(1)"]
    done = subprocess.run(command, input="x\n1\n2\n", text=True, capture_output=True, check=True)
    assert "Poisson(total=3, n=2)" in done.stdout
    assert not any(f" {name}\n" in done.stderr for name in ("scipy.stats", "pandas", "matplotlib"))


def test_merged_headers_and_numeric_labels(cli):
    book = openpyxl.Workbook()
    for row in (["year", "y"], [], [2020, 1], [None, 2], [2021, 4], [None, None], [2021, 8]):
        book.active.append(row)
    for cells in ("A1:A2", "B1:B2", "A3:A4", "A5:A6", "B5:B6"):
        book.active.merge_cells(cells)
    book.save("in.xlsx")
    rows = cli.rows(
        "compare poisson --data in.xlsx --column y --by year --prior flat --alternative jeffreys"
    )
    assert [(row["label"], row["total"], row["n"]) for row in rows] == [
        ("2020", 3, 2),
        ("2021", 12, 2),
    ]
