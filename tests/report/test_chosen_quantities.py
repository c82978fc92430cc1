"""Which quantities plots, tables and commands show."""

import json

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from pytest import approx
from scipy import stats

import priorscope as ps
from priorscope.cli import main
from priorscope.cli.options import null_value
from tests.models.test_recipe import DATA, PRIORS, cdf_of_mu

NARROWER = {"a": "normal(0, 0.5)"}


@pytest.fixture(scope="module")
def fit():
    """`long` moves with `a`, and so outranks the rest."""
    rng = np.random.default_rng(0)
    a = rng.normal(0.5, 0.3, (4, 1000))
    draws = {
        "a": a,
        "long": a[..., None] + rng.normal(0, 0.05, (4, 1000, 60)),
        "roas": rng.exponential(size=(4, 1000, 2)),
        "c": rng.normal(size=(4, 1000, 30)),
    }
    derived = {"count": lambda d: (d["c"][:, :3] > 0).sum(1), "$x$": lambda d: np.arange(4000.0)}
    return ps.Fit(draws, dict.fromkeys(["a", "c"], "normal(0, 1)"), derived=derived)


def rows(figure):
    return [label.get_text() for label in figure.axes[0].get_yticklabels()]


def panels(figure):
    figure.draw_without_rendering()
    return [axes.get_xlabel() for axes in figure.axes]


def test_a_long_vector_crowds_nothing_out(fit):
    found = ps.compare(fit, alternative=NARROWER, decision="P(c[17] > 0) > 0.9")
    worst = found.relative.idxmax()
    assert rows(found.plot(Figure()))[0] == worst
    for result, wanted in ((found, ["c[17]"]), (ps.power_scale(fit, "a"), [])):
        printed = [line.split(" ")[0] for line in str(result).splitlines()]
        for shown in (rows(result.plot(Figure())), printed):
            assert {"roas[0]", "roas[1]", "count", *wanted} <= set(shown)


def test_many_scalars_leave_room_for_derived_quantities():
    rng = np.random.default_rng(0)
    a = rng.normal(0.5, 0.3, (4, 500))
    draws = {"a": a, "z": rng.normal(size=a.shape)} | {f"b{i}": a + i for i in range(40)}
    fit = ps.Fit(draws, {"a": "normal(0, 1)"}, derived={"mine": "2 * z"})
    assert rows(ps.compare(fit, alternative=NARROWER).plot(Figure()))[-1] == "mine"


def test_densities_are_those_of_the_two_posteriors(fit):
    found = ps.compare(fit, alternative=NARROWER)
    points, before, after, _ = found.densities("a")
    precision = 1 / 0.09 + 3
    exact = stats.norm(0.5, 0.3), stats.norm(0.5 / 0.09 / precision, precision**-0.5)
    for heights, law in zip((before, after), exact, strict=True):
        # The area between the two exact curves is 0.31.
        assert np.abs(heights - law.pdf(points)).mean() * np.ptp(points) < 0.06
    bounded = found.densities("roas[0]")
    assert bounded.points.min() > 0
    assert bounded.before == approx(np.exp(-bounded.points), abs=0.15)
    assert found.densities("count").before == approx(np.array([1, 3, 3, 1]) / 8, abs=0.02)
    assert found.densities("$x$") is None
    exact, (mu, cdf) = ps.compare(DATA, PRIORS, {"mu": "flat"}).densities("mu"), cdf_of_mu(1)
    assert exact.before == approx(np.interp(exact.points, mu, np.gradient(cdf, mu)), abs=1e-3)


def test_plots_take_var_names(fit):
    found, few = ps.compare(fit, alternative=NARROWER), ["roas[0]", "roas[1]", "a"]
    assert panels(found.plot(Figure(), var_names=["roas", "a"])) == few
    assert panels(found.plot(Figure(), var_names=["count", "$x$"])) == ["count", r"\$x\$"]
    assert panels(ps.compare(fit, alternative=NARROWER, var_names=few).plot(Figure())) == few
    assert rows(found.plot(Figure(), var_names="c[1?]")) == [f"c[1{i}]" for i in range(10)]
    assert rows(ps.power_scale(fit).plot(Figure(), var_names=["roas", "a"])) == few
    assert rows(ps.check_iid(fit).plot(Figure(), var_names="c[3]")) == ["c"]
    assert panels(ps.audit(fit, None, NARROWER).plot(Figure(), var_names=few)) == few
    assert ps.worst_case(fit, "a").plot(Figure(), var_names="a").axes
    for result in (found, ps.worst_case(fit, "a"), ps.check_iid(fit)):
        with pytest.raises(ps.InputError, match="no quantity 'rose'"):
            result.plot(Figure(), var_names="rose")
    with pytest.raises(ps.InputError, match="no quantities to choose"):
        ps.compare(ps.Binomial(7, 20), "flat", "jeffreys").plot(Figure(), var_names="theta")


def test_a_sweep_follows_several_quantities(fit):
    def swept(**options):
        return ps.sweep(
            fit, {"a": "normal(0, s)"}, {"s": (0.5, 1)}, "E(a) > 0.4", points=5, **options
        )

    several, one = swept(var_names=["roas", "a"]), swept(quantity="a")
    table = several.to_frame()
    assert list(table["quantity"][:4]) == ["roas[0]", "roas[1]", "a", "roas[0]"]
    own = table[table["quantity"] == "a"].drop(columns="quantity").reset_index(drop=True)
    pd.testing.assert_frame_equal(own, one.to_frame())
    assert "roas[1]" in str(several)
    for figure in (several.plot(Figure()), one.plot(Figure(), var_names=["roas", "a"])):
        assert [axes.get_ylabel() for axes in figure.axes] == ["E(a)", "roas[0]", "roas[1]", "a"]
        assert figure.axes[-1].lines[0].get_ydata() == approx(own["estimate"].to_numpy())


@pytest.fixture
def draws_file(tmp_path):
    draws = np.random.default_rng(0).normal(0.3, 0.3, (2000, 3))
    pd.DataFrame(draws, columns=["a", "b", "c"]).to_csv(tmp_path / "draws.csv", index=False)
    return tmp_path / "draws.csv"


def printed(capsys, *words):
    assert not main([*map(str, words), "--format=json"])
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize(
    "command",
    [
        ["compare", "fit", "--alternative=a ~ normal(0, 0.5)"],
        ["sweep", "fit", "--prior=a ~ normal(0, s)", "--over=s=0.5:1", "--points=2"],
        ["power-scale"],
    ],
)
def test_commands_take_var_names_and_runs(command, draws_file, capsys):
    words = [*command, "--data", draws_file, "--fitted=a ~ normal(0, 1)"]
    for names in (["--var-names", "c", "a"], ["--var-names=c", "--var-names=a"]):
        found = printed(capsys, *words, *names, "--runs", 0)
        assert [row["quantity"] for row in found["rows"][:2]] == ["c", "a"]
    assert main([*map(str, words), "--runs=-1"]) == 2
    assert "whole number" in capsys.readouterr().err


def test_the_audits_file_takes_them(draws_file, capsys):
    settings = draws_file.with_name("audit.toml")
    text = 'model = "fit"\ndata = "draws.csv"\nfitted = {a = "normal(0, 0.5)"}\n'
    settings.write_text(text, encoding="utf-8")
    assert printed(capsys, "audit", settings)["level"] != "ok"
    settings.write_text(text + 'var_names = ["~a", "~c"]\nruns = 0\n', encoding="utf-8")
    texts = " ".join(row["text"] for row in printed(capsys, "audit", settings)["rows"])
    assert "moves b by" in texts
    assert printed(capsys, "audit", settings, "--var-names", "a")["level"] != "ok"


def test_the_command_line_reads_a_point_null():
    assert null_value("b[1,2]=-0.5, a = 0") == {"b[1,2]": -0.5, "a": 0}
