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
from tests.support.fits import X, Y, regression_file, regression_tree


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


def exact_scores(draws, prior_power, likelihood_power):
    """The cumulative Jensen-Shannon distance to the exact scaled posterior, per doubling."""

    def marginals(on_prior, on_likelihood):
        covariance = np.linalg.inv(on_likelihood * X.T @ X + on_prior * np.diag([1 / 25, 1 / 0.09]))
        return stats.norm(on_likelihood * covariance @ X.T @ Y, np.sqrt(covariance.diagonal()))

    def distance(p, q):
        divergence = p * np.log2(2 * p / (p + q)) + q * np.log2(2 * q / (p + q))
        return np.sqrt(divergence.sum(axis=0) / (p + q).sum(axis=0))

    grid = np.linspace(draws.min(axis=1), draws.max(axis=1), 2001)
    base, scaled = marginals(1, 1), marginals(prior_power, likelihood_power)
    sides = distance(base.cdf(grid), scaled.cdf(grid)), distance(base.sf(grid), scaled.sf(grid))
    return np.maximum(*sides) / np.log2(prior_power * likelihood_power)


def test_scores_match_the_exact_scaled_posteriors():
    tree = regression_tree(sd=0.3)
    draws = tree["posterior"].to_dataset().to_dataarray().values.reshape(2, -1)
    result = ps.power_scale(ps.Fit(tree))
    assert result.prior.tolist() == approx(exact_scores(draws, 1.01, 1), rel=0.1)
    assert result.likelihood.tolist() == approx(exact_scores(draws, 1, 1.01), rel=0.1)
    assert result.diagnosis["b"] == "potential prior-data conflict"


def test_one_prior_of_a_file_on_the_command_line(cli, tmp_path):
    path = regression_file(tmp_path, sd=0.3)
    result = cli.json(f"power-scale fit --data {path.name} --only b --plot out.png")
    assert result["scaled"] == ["b"]
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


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
