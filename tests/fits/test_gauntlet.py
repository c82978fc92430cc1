"""Real Stan, PyMC, Bambi and NumPyro fits, against long refits."""

import pytest

import priorscope as ps
from tests.support import gauntlet

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore")]


@pytest.mark.parametrize("name", gauntlet.FITS)
def test_every_change_is_answered_and_none_is_wrong(name):
    draws, model = gauntlet.draws_and_model(name)
    fit = gauntlet.fit(name, draws, model)
    for label, change in gauntlet.changes(name).items():
        verdict = gauntlet.judge(ps.compare(fit, alternative=change["alternative"]), change)
        assert not verdict.wrong, label
        assert verdict.answered or name == "stan/schools_c", label  # whose own draws diverge


@pytest.mark.parametrize("name", gauntlet.STAN)
def test_none_is_wrong_from_the_draws_alone(name):
    fit = gauntlet.fit(f"stan/{name}", gauntlet.stan_draws(f"stan/{name}"))
    for label, change in gauntlet.changes(f"stan/{name}").items():
        result = ps.compare(fit, alternative=change["alternative"])
        assert not gauntlet.judge(result, change).wrong, label
