import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import priorscope as ps
from priorscope.cli import main
from tests.support.chains import normal_chains
from tests.support.files import shared
from tests.support.fits import one_way_draws, regression_file

NAMES = ["<script>alert(1)</script>", "$x$", "[bold]", "=1+1"]


def hostile_audit():
    rng = np.random.default_rng(0)
    draws = {name: 1 + 0.5 * normal_chains(rng) for name in [*NAMES, "a_name_that_goes_on" * 4]}
    return ps.audit(
        ps.Fit(
            {**draws, "mu": 0.3 * normal_chains(rng, shape=(4, 1000, 20))},
            dict.fromkeys([NAMES[1], NAMES[3], "mu"], "normal(0, 1)"),
        ),
        decision="P(`$x$` > 0) > 0.97",
    )


def test_a_prior_that_the_data_contradict_is_named_first(tmp_path):
    tight = ps.audit(ps.Fit(regression_file(tmp_path, sd=0.15)))
    assert (tight.level, tight.findings[0].subject) == ("alarm", "the prior on b")
    wide = ps.audit(ps.Fit(regression_file(tmp_path, sd=5)))
    assert wide.level == "ok"
    assert len(str(wide).splitlines()) < 25


@pytest.mark.parametrize(("spread", "alarms"), [(0.3, ["the prior on mu"]), (1, [])])
def test_lockhart_s_alarm_on_a_fit(spread, alarms):
    _, draws = one_way_draws(spread)
    findings = ps.audit(ps.Fit(draws, {"mu": "normal(0, 1)"})).findings
    raised = [f for f in findings if (f.level, f.check) == ("alarm", "independent prior")]
    assert [finding.subject for finding in raised] == alarms
    assert findings[: len(raised)] == tuple(raised)


def sampler_alarms(draws, name):
    # A flat prior and a missing likelihood each bring a note, and the first names the variable.
    findings = ps.audit(ps.Fit(draws, {"x": "normal(0, 50)", name: "uniform(0, 1)"})).findings
    return [finding.level for finding in findings if finding.check == "sampler"]


@pytest.mark.parametrize("name", ["share_converged", "NaN_count"])
def test_sampler_alarms_come_from_the_draws_and_not_their_names(name):
    rng = np.random.default_rng(0)
    draws = {"x": normal_chains(rng), name: rng.random((4, 1000))}
    assert sampler_alarms(draws, name) == []
    draws["x"][0] += 5
    assert set(sampler_alarms(draws, name)) == {"alarm"}


def test_a_fit_with_no_known_prior_says_so():
    result = ps.audit(ps.Fit({"x": normal_chains(np.random.default_rng(0))}))
    assert "No prior is known" in result.unchecked[0]


def test_the_reference_fits():
    tight = ps.audit(ps.Fit(shared("fits/stackloss_tight.nc")))
    assert (tight.level, tight.findings[0].subject) == ("alarm", "the prior on b_temp")
    one_way = ps.audit(ps.Fit(shared("fits/oneway_pymc.nc"), {"mu": "normal(0, 1)"})).findings[0]
    assert (one_way.level, one_way.check, one_way.subject) == (
        "alarm",
        "independent prior",
        "the prior on mu",
    )
    wide = ps.audit(ps.Fit(shared("fits/stackloss_refit_wide.nc")))
    assert wide.level == "ok"
    assert len(str(wide).splitlines()) < 25
    assert (
        "No prior is known"
        in ps.audit(ps.Fit(shared("fits/eight_schools_pymc_bare.nc"))).unchecked[0]
    )


@pytest.mark.parametrize(
    ("arguments", "level", "check"),
    [
        ((ps.Binomial(14, 24), "beta(11, 32)"), "alarm", "conflict"),
        ((ps.Binomial(700, 2000), "jeffreys"), "ok", None),
        (
            (
                ps.Estimate.from_ratio(0.75, 0.55, 1.02),
                "normal(0, 0.3)",
                None,
                "P(ratio < 1) > 0.95",
            ),
            "alarm",
            "decision",
        ),
        ((ps.Estimate(3, 0.1), "flat"), "ok", None),
        ((ps.NormalSD(90, 100), "half_cauchy(1)", ["half_normal(0.1)"]), "alarm", "distance"),
        ((ps.Poisson([3, 900], [1, 300]), "gamma(2, 1)"), "alarm", "distance"),
        ((ps.TTest(10, 2000),), "ok", None),
        ((ps.Regression(0.5, 50, 3),), "ok", None),
        (
            (ps.OneWay(np.linspace(-0.7, 0.7, 50), 10, 1, null_mean=0), "normal(0, 1)"),
            "alarm",
            "independent prior",
        ),
        ((ps.Likelihood(lambda t: -(t**2), (None, None)), "normal(3, 1)"), "alarm", "distance"),
        (
            (
                ps.Difference(ps.Binomial(14, 24), ps.Binomial(1, 6)),
                ("flat", "beta(11, 32)"),
                None,
                "P(theta > 0) > 0.975",
            ),
            "alarm",
            "decision",
        ),
    ],
)
def test_every_kind_of_model(arguments, level, check, tmp_path):
    result = ps.audit(*arguments)
    assert result.level == level
    assert check in (None, result.findings[0].check)
    assert result.alternatives
    for suffix in ("html", "md", "json"):
        result.save(tmp_path / f"report.{suffix}")
    assert result.input_hash in (tmp_path / "report.html").read_text()
    assert "Prior sensitivity was assessed" in (tmp_path / "report.md").read_text()
    assert (
        json.loads((tmp_path / "report.json").read_text(), parse_constant=pytest.fail)["level"]
        == level
    )


def test_a_stated_alternative_without_an_answer_is_no_reassurance():
    fit = ps.Fit({"x": normal_chains(np.random.default_rng(0))}, {"x": "normal(0, 100)"})
    result = ps.audit(
        fit, None, [{"x": "normal(9, 0.1)"}, {"x": "normal(0, 50)"}], "P(x < 3) > 0.9"
    )
    assert (result.level, result.findings[0].check) == ("warning", "coverage")
    assert not any("every alternative" in finding.text for finding in result.findings)


def test_bad_input_is_an_error_and_not_a_skipped_check():
    for arguments in [
        ("flat", None, "P(beta > 0) > 0.9"),
        ("flat", ["nromal(0, 1)"]),
        ("haldane",),
        (),
    ]:
        with pytest.raises(ps.InputError):
            ps.audit(ps.Binomial(0, 9), *arguments)


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failed_write_leaves_the_earlier_report(failure, tmp_path, monkeypatch):
    def fail(_):
        raise failure

    (tmp_path / "report.md").write_text("earlier")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises((KeyboardInterrupt, ps.InputError)):
        ps.audit(ps.Binomial(3, 9), "flat").save(tmp_path / "report.md")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [
        ("report.md", "earlier")
    ]


def test_a_toml_file_and_the_exit_status(cli):
    Path("study").mkdir()
    Path("study/arm.csv").write_text("cured\n" + "yes\n" * 14 + "no\n" * 10)
    settings = 'model = "binomial"\ndata = "arm.csv"\ncolumn = "cured"\nprior = "beta(11, 32)"\n'
    Path("study/audit.toml").write_text(
        settings + 'alternatives = ["flat", "jeffreys"]\noutput = "report.html"\n'
    )
    assert len(cli.json("audit study/audit.toml")["alternatives"]) == 2
    assert Path("study/report.html").exists()
    assert "bogus" in cli.error("audit study/audit.toml --bogus")
    assert main(["audit", "study/audit.toml", "--fail-on", "alarm"]) == 3
    assert main(["audit", "study/audit.toml", "--fail-on", "alarm", "--prior", "flat"]) == 0


@pytest.mark.parametrize("width", [1280, 375])
@pytest.mark.slow
def test_the_page_in_chromium(width, tmp_path):
    api, chromium = pytest.importorskip("playwright.sync_api"), shutil.which("chromium")
    if not chromium:
        pytest.skip("chromium is not on PATH")
    hostile_audit().save(path := tmp_path / "report.html")
    seen = []
    with api.sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(
            viewport={"width": width, "height": 800}
        )
        for event in ("console", "pageerror", "dialog", "request"):
            page.on(event, lambda item: seen.append(getattr(item, "url", item)))
        page.goto(path.as_uri())
        faults = page.evaluate(
            """() => {
              const box = element => element.getBoundingClientRect(), faults = [];
              for (const e of document.querySelectorAll('p, li, td, h2, table, figure')) {
                if (box(e).right > innerWidth || e.scrollWidth > e.clientWidth + 1)
                  faults.push('cut off: ' + e.textContent);
                const next = e.nextElementSibling;
                if (next && box(next).height && box(next).top < box(e).bottom - 1 && box(next).left < box(e).right - 1)
                  faults.push('overlap: ' + e.textContent);
              }
              for (const e of document.querySelectorAll('svg text')) {
                const frame = box(e.closest('svg'));
                if (box(e).left < frame.left - 1 || box(e).right > frame.right + 1)
                  faults.push('label cut off: ' + e.textContent);
              }
              return faults;
            }"""
        )
        assert (faults, seen, page.locator("script").count()) == ([], [path.as_uri()], 0)
        assert all(
            name in page.locator("table").nth(2).inner_text() + page.inner_text("main")
            for name in NAMES
        )
        assert "$x$" in page.locator("svg").first.text_content()


def test_a_wider_prior_keeps_its_cut_exactly():
    x = 1 / 3 + np.abs(np.random.default_rng(0).normal(0, 0.2, (4, 1000)))
    found = ps.audit(ps.Fit({"x": x}, {"x": "normal(0, 2, lower=1/3)"}))
    assert not [reason for reason in found.unchecked if "ruled out" in reason]
