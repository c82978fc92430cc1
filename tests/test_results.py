import dataclasses
import io
import pickle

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
