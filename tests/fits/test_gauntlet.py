"""Real Stan, PyMC, Bambi and NumPyro fits, against long refits."""

from functools import cache

import pytest

import priorscope as ps
from tests.support import gauntlet

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore")]


@cache
def verdicts(name):
    fit = gauntlet.fit(name, *gauntlet.draws_and_model(name))
    return {
        f"{name}: {label}": gauntlet.judge(
            ps.compare(fit, alternative=change["alternative"]), change
        )
        for label, change in gauntlet.changes(name).items()
    }


@pytest.mark.parametrize("name", gauntlet.FITS)
def test_none_is_wrong(name):
    assert not [label for label, verdict in verdicts(name).items() if verdict.wrong]


def test_nineteen_in_twenty_are_answered():
    """The centred eight schools need not be, since their own draws diverge."""
    found = [
        each
        for name in gauntlet.FITS
        if name != "stan/schools_c"
        for each in verdicts(name).items()
    ]
    missed = [label for label, verdict in found if not verdict.answered]
    assert len(missed) <= 0.05 * len(found), missed


@pytest.mark.parametrize("name", gauntlet.STAN)
def test_none_is_wrong_from_the_draws_alone(name):
    fit = gauntlet.fit(f"stan/{name}", gauntlet.stan_draws(f"stan/{name}"))
    for label, change in gauntlet.changes(f"stan/{name}").items():
        result = ps.compare(fit, alternative=change["alternative"])
        assert not gauntlet.judge(result, change).wrong, label
