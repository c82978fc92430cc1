"""Commands are built from what each model declares."""

import re
from pathlib import Path

import pytest
from pytest import approx

import priorscope as ps
from priorscope.cli.source import Source
from priorscope.cli.verbs import VERBS
from priorscope.models.inputs import COMMANDS, Input
from tests.models.test_inputs import Renamed

PRIORS = "--prior flat --alternative 'beta(2, 2)'"


def options_in(text):
    return set(re.findall(r"^\W{1,6}(--\w[\w-]*)", text, re.MULTILINE))


def test_a_models_help_shows_only_its_own_options(cli):
    verbs = {"--prior", "--null", "--format", "--plot"}
    models = {"--successes", "--n", "--column", "--by", "--data", "--sheet", "--decimal"}
    assert options_in(cli.text("bayes-factor binomial --help")) == verbs | models
    assert "--null-attach" in cli.text("bayes-factor fit --help")
    assert "--exposure" in cli.text("compare difference --arms poisson --help")


def test_a_verbs_help_lists_its_models(cli):
    text = cli.text("conflict --help")
    assert ("poisson" in text, "one-way" in text, "--total" in text) == (True, False, False)
    assert "poisson" in cli.error("conflict --prior flat")


@pytest.mark.parametrize("verb", VERBS)
def test_every_verb_has_help(cli, verb):
    assert "--format" in cli.text(f"{verb} --help")


@pytest.mark.parametrize("model", list(COMMANDS))
def test_every_model_has_help(cli, model):
    assert f"audit {model}" in cli.text(f"audit {model} --help")


@pytest.mark.parametrize(
    "line",
    [
        f"{PRIORS} Binomial --successes 7 --n 20",
        f"--thresholds 0.1 0.5 --n=20 --successes 7 binomial {PRIORS}",
        f"--data in.csv --successes estimate --n fit binomial {PRIORS}",
    ],
)
def test_options_may_come_before_the_model(cli, line):
    Path("in.csv").write_text("estimate,fit\n7,20\n")
    (row,) = cli.rows(f"compare {line}")
    assert row["distance"] == approx(ps.compare(ps.Binomial(7, 20), "flat", "beta(2, 2)").distance)


@pytest.fixture
def registry():
    before = dict(COMMANDS)
    yield
    COMMANDS.clear()
    COMMANDS.update(before)


def test_a_new_model_has_a_command(cli, registry):
    class Published(Renamed, command="published"):
        """A model that the command line has never heard of."""

    Path("in.csv").write_text("x\n2\n4\n")
    line = "compare published --spread 1 --prior 'normal(0, 1)' --alternative 'normal(1, 1)'"
    assert cli.rows(f"{line} --centre -2")[0]["mean_before"] == approx(-1)
    rows = cli.rows(f"{line} --data in.csv --centre x")
    assert [row["mean_before"] for row in rows] == approx([1, 2])
    assert "Its standard error." in cli.text("compare published --help")


def test_an_input_may_not_share_a_verbs_option(cli, registry):
    class Clashing(Renamed, command="clashing"):
        spread = Input("Its standard error.", option="scale")

    assert "option=" in cli.error("worst-case clashing --centre 1 --scale 1 --prior flat")


def test_priors_go_by_order_or_by_name():
    priors = Source(ps.Difference, {}).priors
    assert priors(["flat", "jeffreys"], "--prior") == ("flat", "jeffreys")
    assert priors(["second ~ flat", "first~jeffreys"], "--prior") == {
        "first": "jeffreys",
        "second": "flat",
    }
    with pytest.raises(ps.InputError, match="once for each of first and second"):
        priors(["flat"], "--prior")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("one-way --data in.csv --means y --sizes n --sigma 1", "line 4 of in.csv"),
        ("t-test --data in.csv --column y --group g", "two groups; --group has 3"),
        ("t-test --data in.csv --column y --group g --paired-with n", "does not apply"),
        ("one-way --data in.csv --column y", "--group is missing"),
        (
            "difference --arms binomial --n 5 --first 'n=4 successes=1' --second successes=1",
            "twice",
        ),
    ],
)
def test_bad_options_for_groups(cli, options, message):
    Path("in.csv").write_text("Title\ng,y,n\na,1,5\nb,2,0\nc,4,5\n")
    assert message in cli.error(f"bayes-factor {options}")


def test_a_toml_file_may_list_a_number_for_each_group(cli):
    Path("a.toml").write_text('model = "one-way"\nmeans = [-1, 2]\nsizes = [5, 6]\nsigma = 1\n')
    typed = cli.json("audit one-way --means '-1 2' --sizes '5 6' --sigma 1")
    assert cli.rows("audit a.toml") == typed["rows"]
