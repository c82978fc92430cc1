import dataclasses
import io
import json
import os
import pickle
import subprocess
import sys

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from pytest import approx

import priorscope as ps


def test_the_text_leads_with_the_verdict_in_units():
    text = " ".join(str(ps.compare(ps.Binomial(7, 20), "jeffreys", "beta(12, 8)")).split())
    assert text.startswith("The choice of prior has a large effect")
    for part in (
        "probability by 0.118",
        "1.2 posterior standard",
        "beta(alpha=12, beta=8)",
        "0.384 to 0.797",
    ):
        assert part in text


def test_thresholds_set_the_verdict():
    model = ps.Binomial(7, 20)
    verdicts = [
        ps.compare(model, "jeffreys", "beta(12, 8)", thresholds=t).verdict for t in ((1, 2), (2, 3))
    ]
    assert verdicts == ["moderate", "negligible"]


def test_results_are_immutable_and_do_not_share_the_input():
    successes = np.array([1.0, 2.0])
    result = ps.compare(ps.Binomial(successes, 5), "flat", "beta(2, 2)")
    successes[:] = 5
    assert result.posteriors[0].mean() == approx([2 / 7, 3 / 7])
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.distance = 0
    with pytest.raises(ValueError, match="read-only"):
        result.distance[0] = 0


def test_the_shaded_area_is_the_distance():
    settings = dict(matplotlib.rcParams)
    result = ps.compare(ps.Poisson(31, 10), "jeffreys", "lognormal(0, 0.5)")
    x, y = result.plot(Figure()).axes[1].collections[0].get_paths()[0].vertices.T
    assert abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2 == approx(result.distance, rel=0.01)
    assert dict(matplotlib.rcParams) == settings


def test_labels_stay_text():
    labels = ["<script>", r"$\nosuchsymbol$", "\x1b[31m"]
    result = ps.compare(ps.Binomial([1, 2, 3], 5, labels=labels), "flat", "jeffreys")
    assert "&lt;script&gt;" in result._repr_html_()
    assert "\x1b" not in str(result)
    result.plot(Figure()).savefig(io.BytesIO())
    assert list(result.to_frame().index) == labels


def test_a_prior_on_a_log_ratio_is_echoed_as_a_ratio(tmp_path):
    trial, prior = ps.Estimate.from_ratio(0.75, 0.55, 1.02), "normal(log(0.8), 0.2)"
    arms, pair = ps.Difference(trial, trial), ("flat", prior)
    with_json = [
        ps.compare(trial, "flat", prior),
        ps.compare(arms, ("flat", "flat"), pair),
        ps.bayes_factor(trial, prior),
        ps.prior_ess(trial, prior),
        ps.sweep(trial, "normal(0, s)", {"s": (0.1, 1)}, baseline=prior, points=2),
    ]
    audits = [ps.audit(trial, prior), ps.audit(arms, pair)]
    for result in [*with_json, *audits, ps.conflict(trial, prior)]:
        assert "a ratio from 0.541 to 1.18" in " ".join(str(result).split())
        assert "a ratio from 0.541 to 1.18" in result._repr_html_()
    for result in with_json:
        (ends,) = json.loads(json.dumps(result.to_dict()))["ratio_intervals"].values()
        assert ends == approx(0.8 * np.exp([-0.2 * 1.959964, 0.2 * 1.959964]))
    audits[0].save(tmp_path / "report.md")
    assert "a ratio from 0.541 to 1.18" in (tmp_path / "report.md").read_text("utf-8")
    assert "a ratio from" not in str(ps.compare(ps.Estimate(0, 1), "flat", prior))


@pytest.mark.parametrize("encoding", ["cp1252", "cp437", "ascii"])
def test_results_print_on_any_code_page(encoding, monkeypatch):
    name = "\N{GREEK SMALL LETTER THETA}"
    draws = np.random.default_rng(1).normal(0.1, 0.03, (4, 1000))
    result = ps.power_scale(ps.Fit({name: draws}, {name: "normal(0, 5)"}))
    assert result.columns()["diagnosis"].tolist() == ["\N{CHECK MARK}"]
    stream = io.TextIOWrapper(io.BytesIO(), encoding, write_through=True)
    monkeypatch.setattr(sys, "stdout", stream)
    print(result)
    assert b"insensitive" in stream.buffer.getvalue()
    assert b"\\u03b8" in stream.buffer.getvalue()


def test_csv_is_utf_8_on_any_code_page():
    script = (
        "import priorscope as ps; from priorscope.cli.options import Output;"
        "model = ps.Binomial([1, 2], 5, labels=[chr(952), chr(233)]);"
        "Output('csv').show(ps.compare(model, 'flat', 'jeffreys'))"
    )
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    output = subprocess.check_output([sys.executable, "-c", script], env=environment)
    assert [line[0] for line in output.decode("utf-8").splitlines()[1:]] == [chr(952), chr(233)]
