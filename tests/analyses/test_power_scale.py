import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib.figure import Figure
from pytest import approx
from scipy import stats

import priorscope as ps
from tests.support.chains import normal_chains
from tests.support.files import shared


@pytest.mark.parametrize("number", range(11))
def test_scores_match_arviz(number):
    case = json.loads(shared("fits/arviz_psense_expected.json").read_text())["cases"][number]
    path, options = shared(f"fits/{case['file']}"), {}
    if case["file"] == "oneway_pymc.nc":
        y = xr.open_dataset(path, group="observed_data", engine="h5netcdf")["y"].values
        options["priors"] = {"mu": "normal(0, 1)"}
        options["log_likelihood"] = lambda d: -5 * ((d["mu"] - y.mean(axis=1)) ** 2).sum(axis=1)
    fit = ps.Fit(path, **options)
    # ArviZ scales every stored prior, offsets too.
    only = case["kwargs"].get("prior_var_names") or [*fit.draws.log_prior] or None
    result = ps.power_scale(fit, only=only)
    expected = pd.DataFrame(case["rows"]).T
    # ArviZ numbers Stan's elements from 0; the order is the same.
    found = result.to_frame() if "stan" in case["file"] else result.to_frame().loc[expected.index]
    for name in ("prior", "likelihood"):
        assert found[name].tolist() == approx(expected[name].tolist(), rel=0.01)
    assert found["diagnosis"].tolist() == expected["diagnosis"].tolist()


def test_scores_match_priorsense():
    result = ps.power_scale(ps.Fit(shared("data/draws_sleep_strong.csv")))
    assert result.prior.tolist() == approx([0.107286, 0.267499], rel=0.02)
    assert result.likelihood.tolist() == approx([0.0274907, 0.152052], rel=0.02)


def test_the_tight_prior_is_named_and_its_shift_is_in_units():
    rng = np.random.default_rng(1)
    # An estimate of 2 ± 1 under normal(0, 1): doubling the power moves the mean by log(2)/2.
    draws = {"tight": 1 + 0.5**0.5 * normal_chains(rng), "wide": normal_chains(rng)}
    result = ps.power_scale(ps.Fit(draws, {"tight": "normal(0, 1)", "wide": "normal(0, 50)"}))
    assert result.prior_shift["tight"] == approx(np.log(2) / 2, rel=0.08)
    assert result.by_prior.loc["tight"].idxmax() == "tight"
    assert result.by_prior["wide"].max() < 0.01
    assert result.scaled == ("tight", "wide")
    assert result.likelihood.isna().all()
    assert "no log likelihood" in result.notes[0]
    assert "mainly to the prior on tight" in " ".join(str(result).split())
    assert result.plot(Figure()).axes[0].get_yticklabels()[0].get_text() == "tight"


def test_a_flat_prior_is_not_called_robust():
    x = np.random.default_rng(2).random((4, 500))
    result = ps.power_scale(ps.Fit({"x": x}, {"x": "uniform(0, 1)"}))
    assert (result.diagnosis["x"], result.reliable["x"]) == ("not testable", False)
    assert "can't test" in str(result)


def test_prior_and_likelihood_are_judged_apart():
    rng = np.random.default_rng(3)
    x = normal_chains(rng)
    wild = -120 * stats.expon.rvs(size=x.shape, random_state=rng)
    result = ps.power_scale(ps.Fit({"x": x, "log_lik": wild}, {"x": "normal(0, 2)"}))
    assert (result.prior_reliable["x"], result.likelihood_reliable["x"]) == (True, False)
    assert result.pareto_k["likelihood"] > 0.7 > result.pareto_k["prior"]
    assert np.isnan(result.likelihood["x"])


def test_the_command_line(cli):
    path = shared("fits/stackloss_tight.nc")
    result = cli.json(f"power-scale fit --data {path} --only b_temp --plot out.png")
    assert result["scaled"] == ["b_temp"]
    assert "No prior is known" in cli.error(
        f"power-scale fit --data {shared('fits/eight_schools_pymc_bare.nc')}"
    )
