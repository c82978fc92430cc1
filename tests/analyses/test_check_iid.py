import numpy as np
import pytest
from pytest import approx

import priorscope as ps
from tests.support.files import shared
from tests.support.fits import one_way_draws


def one_way_fit(rng, spread, centre=0.0):
    means = rng.normal(centre, np.hypot(spread, 0.1**0.5), 50)
    return ps.Fit(
        {"mu": rng.normal(means * 10 / 11, 11**-0.5, (2, 250, 50))}, {"mu": "normal(0, 1)"}
    )


def test_it_flags_lockhart_s_case_and_seldom_a_right_prior():
    rng = np.random.default_rng(0)
    wrong, right = (
        [ps.check_iid(one_way_fit(rng, spread)) for _ in range(runs)]
        for spread, runs in ((0.3, 30), (1, 100))
    )
    assert all(result.flagged["mu"] for result in wrong)
    assert np.mean([result.supported_sd["mu"] for result in wrong]) == approx(0.3, abs=0.03)
    assert sum(result.flagged["mu"] for result in right) <= 7
    assert wrong[0].hierarchical["mu"] == "normal(0, half_cauchy(1))"
    assert (
        ps.check_iid(one_way_fit(rng, 1, centre=2)).hierarchical["mu"]
        == "normal(cauchy(0, 1), half_cauchy(1))"
    )


def test_a_vector_needs_a_known_prior():
    _, draws = one_way_draws(0.3)
    assert ps.check_iid(ps.Fit(draws, {"mu": "normal(0, 1)"})).prior_sd["mu"] == approx(1)
    with pytest.raises(ps.InputError, match="no vector"):
        ps.check_iid(ps.Fit(draws))


def test_real_fits():
    result = ps.check_iid(ps.Fit(shared("fits/oneway_pymc.nc"), {"mu": "normal(0, 1)"}))
    assert (result.flagged["mu"], result.prior_sd["mu"]) == (True, approx(1))
    assert result.supported_sd["mu"] == approx(0.3, abs=0.1)
    assert ps.check_iid(ps.Fit(shared("fits/eight_schools_pymc.nc"))).flagged.to_dict() == {
        "z": False
    }
    with pytest.raises(ps.InputError, match="no vector"):
        ps.check_iid(ps.Fit(shared("fits/oneway_pymc.nc")))


@pytest.mark.parametrize("spread", [0.32, 1])
def test_the_supported_spread_of_positive_parameters(spread):
    rng = np.random.default_rng(0)
    counts = rng.poisson(5 * rng.gamma(spread**-2, spread**2, 150))
    result = ps.check_iid(
        ps.Fit({"a": rng.gamma(1 + counts, 1 / 6, (2, 500, 150))}, {"a": "gamma(1, 1)"})
    )
    assert result.supported_sd["a"] == approx(spread, rel=0.25)
    assert result.flagged["a"] == (spread < 1)
