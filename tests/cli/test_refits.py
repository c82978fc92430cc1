"""Users' own refits on the command line, against exact normal posteriors."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import optimize, stats

FIT = "fit --data 0.3.csv --fitted 'a ~ normal(0, 0.3)'"
MIDDLE = "--refit 0.8.csv --refit-prior 'a ~ normal(0, 0.8)'"
WIDE = "--refit 5.csv --refit-prior 'a ~ normal(0, 5)'"


def exact(scale):
    """The data are 3 ~ normal(a, 1)."""
    kept = scale**2 / (scale**2 + 1)
    return stats.norm(3 * kept, kept**0.5)


def distance(scale):
    levels = (np.arange(10_000) + 0.5) / 10_000
    return np.abs(exact(scale).ppf(levels) - exact(0.3).ppf(levels)).mean()


@pytest.fixture(autouse=True)
def _files(cli):
    rng = np.random.default_rng(0)
    for scale in (0.3, 0.8, 5):
        table = pd.DataFrame({"a": exact(scale).rvs(4000, random_state=rng)})
        table.to_csv(f"{scale}.csv", index=False)


@pytest.mark.parametrize(
    ("line", "scale", "method"),
    [
        (f"{FIT} {MIDDLE}", 0.8, "pooled runs"),
        ("--refit 0.8.csv --data 0.3.csv --runs=0 fit", 0.8, "separate samples"),
        (f"{FIT} {MIDDLE} {WIDE} --alternative 'a ~ normal(0, 2)'", 2, "pooled runs"),
    ],
)
def test_compare(cli, line, scale, method):
    found = cli.json(f"compare {line}")
    (row,) = found["rows"]
    assert row["distance"] == approx(distance(scale), abs=3 * row["error"])
    assert found["method"] == method


def test_a_sweep_runs_across_the_pool(cli):
    sweep = "--prior 'a ~ normal(0, s)' --over s=0.3:5 --decision 'E(a) > 2' --points 10"
    assert not cli.json(f"sweep {FIT} {sweep}")["tipping_points"]
    found = cli.json(f"sweep {FIT} {WIDE} {MIDDLE} {sweep}")
    tip = optimize.brentq(lambda s: exact(s).mean() - 2, 0.3, 5)
    assert found["tipping_points"] == approx([tip], abs=3 * found["tipping_errors"][0])
    assert not found["withheld"]


def test_the_audits_file_lists_refits(cli):
    Path("a.toml").write_text(
        'model = "fit"\ndata = "0.3.csv"\nfitted = {a = "normal(0, 0.3)"}\n'
        '[[refit]]\ndata = "0.8.csv"\nfitted = {a = "normal(0, 0.8)"}\n'
        '[[refit]]\ndata = ["5.csv"]\nfitted = {a = "normal(0, 5)"}\n'
    )
    pooled = cli.rows("audit a.toml")
    assert pooled == cli.rows(f"audit {FIT} {MIDDLE} {WIDE}")
    assert pooled != cli.rows(f"audit {FIT}")
    assert cli.rows(f"audit a.toml {MIDDLE}") == cli.rows(f"audit {FIT} {MIDDLE}")
    Path("a.toml").write_text('model = "fit"\ndata = "0.3.csv"\nrefit = [{file = "5.csv"}]\n')
    assert "A refit is a path" in cli.error("audit a.toml")


def test_files_after_one_option_are_one_runs_chains(cli):
    draws = exact(0.8).rvs((2, 1000), random_state=1)
    for chain, values in enumerate(draws):
        text = "# num_samples = 1000\n# stan_version_major = 2\nlp__,a\n" + "".join(
            f"0,{value}\n" for value in values
        )
        Path(f"chain{chain}.csv").write_text(text)
    (row,) = cli.rows(f"compare {FIT} --refit chain0.csv chain1.csv")
    assert row["mean_after"] == approx(draws.mean())


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (FIT, "Give --alternative or --refit."),
        (f"{FIT} {MIDDLE} {WIDE}", "With several refits"),
        (f"{FIT} --refit-prior 'a ~ flat' --refit 5.csv", "after the --refit"),
        (f"{FIT} --refit 5.csv --refit-prior 'b ~ flat'", "In refit 1"),
        (f"{FIT} {MIDDLE} --refit 5.csv --alternative 'a ~ flat'", "Refit 2 can't be pooled"),
        (f"{FIT} --refit 0.8.csv --refit-prior 'a ~ normal(-3, 0.8)'", "not of one model"),
        ("binomial --successes 1 --n 2 --prior flat --refit 5.csv", "does not apply"),
        ("binomial --successes 1 --n 2 --prior flat", "Give --alternative."),
    ],
)
def test_refusals(cli, line, message):
    assert message in cli.error(f"compare {line}")
