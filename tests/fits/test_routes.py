"""One list of routes gives every verb its draws."""

import numpy as np
import pytest
from pytest import approx

import priorscope as ps
from priorscope.fits.pool.pool import Pool
from priorscope.fits.routes import change
from priorscope.fits.routes.route import Sample
from priorscope.fits.routes.scalings import Tilt
from priorscope.notes import Note
from priorscope.numerics.draws.weights import Weights
from tests.support.chains import normal_chains

SD = 0.5**0.5


def fit_with_prior_at(mean, **options):
    """A normal(mean, 1) prior and an estimate of −mean ± 1, so x is normal(0, SD)."""
    x = SD * normal_chains(np.random.default_rng(0))
    draws = {"x": x, "log_lik": -((x + mean) ** 2) / 2}
    return ps.Fit(draws, {"x": f"normal({mean}, 1)"}, **options)


def completing_the_square(target):
    """A route that is exact where the log ratio is a parabola in x."""
    x = target.run.quantities.shaped("x")
    bend, slope, _ = np.polyfit(x, target.weights.log_ratio, 2)
    precision = SD**-2 - 2 * bend
    moved = target.run.quantities_at({"x": slope / precision + x / SD / precision**0.5})
    weights = Weights(np.zeros(x.size), target.run.draws.chains)
    return Sample(moved, weights, moved=True, method="algebra", evidence=lambda: (np.nan, np.nan))


def add(route, monkeypatch):
    monkeypatch.setattr(change, "ROUTES", [*change.ROUTES, route])


def test_a_new_route_serves_compare(monkeypatch):
    fit, new = fit_with_prior_at(0), {"x": "normal(8, 1)"}
    assert not ps.compare(fit, alternative=new).reliable["x"]
    add(completing_the_square, monkeypatch)
    result = ps.compare(fit, alternative=new)
    assert (result.method, result.distance["x"]) == ("algebra", approx(4, abs=1e-3))
    assert ps.compare(fit, alternative={"x": "normal(0.1, 1)"}).method == "importance sampling"


def test_a_new_route_serves_sweep(monkeypatch):
    def distances():
        fit = fit_with_prior_at(0)
        found = ps.sweep(fit, {"x": "normal(m, 1)"}, {"m": [6, 7, 8]})
        return found.curve.get("distance", np.nan)

    monkeypatch.setattr(change, "ROUTES", change.ROUTES[:1])
    assert np.isnan(distances()).all()
    add(completing_the_square, monkeypatch)
    assert distances().tolist() == approx([3, 3.5, 4], abs=1e-3)


def test_a_new_route_serves_power_scale(monkeypatch):
    fit = fit_with_prior_at(400)
    assert not ps.power_scale(fit).prior_reliable["x"]
    add(completing_the_square, monkeypatch)
    result = ps.power_scale(fit)
    shift = np.mean([400 * (power - 1) / (power + 1) / np.log2(power) for power in (0.99, 1.01)])
    assert result.prior_shift["x"] == approx(shift, rel=1e-3)
    assert result.likelihood_shift["x"] == approx(shift, rel=1e-3)
    assert result.by_prior["x"]["x"] == approx(result.prior["x"])


def test_a_failure_holds_each_route_s_in_turn(monkeypatch):
    add(lambda target: Note("particles_stuck"), monkeypatch)
    found = change.Change(fit_with_prior_at(0), {"x": "normal(8, 1)"})
    assert found.outcome is None
    codes = [note.code for note in found.failure.values["failures"]]
    assert codes == ["weights_uneven", "next_step", "particles_stuck"]


def test_no_route_is_asked_to_mend_chains_that_have_not_converged(monkeypatch):
    add(completing_the_square, monkeypatch)
    stuck = normal_chains(np.random.default_rng(0)) + np.arange(4)[:, None]
    found = change.Change(ps.Fit({"x": stuck}, {"x": "normal(0, 1)"}), {"x": "normal(8, 1)"})
    assert (found.outcome, found.failure.code) == (None, "inputs_not_converged")


def test_vouching_overrides_an_earlier_judgement():
    found = change.Change(fit_with_prior_at(0), {"x": "normal(8, 1)"})
    assert found.failure
    found.vouch()
    assert found.failure is None
    assert found.outcome.weights is found.weights


@pytest.mark.parametrize(("slope", "answered"), [(0, True), (0.5, True), (2.7, False), (6, False)])
def test_a_tilt_needs_even_weights_and_enough_predicted_draws(slope, answered):
    fit = fit_with_prior_at(0)
    sample = change.draw(Tilt(Pool(fit), fit.quantities.select("x"), slope, None))
    assert isinstance(sample, Sample) == answered
    if answered:
        mean, error = sample.weights.expect(fit.quantities.shaped("x"))
        assert abs(mean - slope * SD**2) < 3 * error
